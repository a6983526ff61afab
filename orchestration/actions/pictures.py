"""Keeping pictures in the storage, once for each content."""

from datetime import timedelta
from typing import TYPE_CHECKING

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.utils import timezone

from orchestration.models import Picture

if TYPE_CHECKING:
    from PIL.Image import Image

UNUSED_FOR = timedelta(days=2)  # Longer than any run, which stores its pictures before the rows that name them.


def keep(image: "Image", around: int = 0) -> Picture:
    """Only the pixels are written, so nothing else that a file held is ever served. Keep this out of transactions."""
    from orchestration.formats import pixels

    picture = Picture(pixels.name_of(image), image.width, image.height, pixels.is_blank(image))
    if not Picture.objects.filter(pk=picture.pk).update(used_at=timezone.now()):
        for small, content in ((False, pixels.as_png(image)), (True, pixels.thumbnail(image, around))):
            _write(picture.file_name(thumbnail=small), content)
        Picture.objects.bulk_create([picture], ignore_conflicts=True)
    return picture


def _write(name: str, content: bytes) -> None:
    if default_storage.exists(name) and default_storage.size(name) != len(content):  # A crash left half of it.
        default_storage.delete(name)
    if (saved := default_storage.save(name, ContentFile(content))) != name:  # Another worker has just written it.
        default_storage.delete(saved)


def tidy() -> None:
    """Delete what only a removed project showed."""
    unused = Picture.objects.filter(
        shown=None, based=None, highlighted=None, designed=None, used_at__lt=timezone.now() - UNUSED_FOR
    )
    for picture in list(unused):
        if unused.filter(pk=picture.pk).delete()[0]:
            for small in (False, True):
                default_storage.delete(picture.file_name(thumbnail=small))
