"""Keeping pictures in the storage, once for each content."""

import threading
from datetime import timedelta
from typing import TYPE_CHECKING

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.utils import timezone

from orchestration.models import Picture, Run

if TYPE_CHECKING:
    from PIL.Image import Image

UNUSED_FOR = timedelta(minutes=10)  # A picture is stored before the row that names it.
_one_upload = threading.Lock()  # A small file can hold a gigabyte of pixels.


def keep_upload(content: bytes) -> Picture:
    from orchestration.formats import pixels

    with _one_upload:
        return keep(pixels.decode(content))


def keep(image: "Image", around: int = 0) -> Picture:
    """Only the pixels are written, so nothing else that a file held is ever served. Keep this out of transactions."""
    from orchestration.formats import pixels

    picture = Picture(pixels.name_of(image), image.width, image.height, pixels.is_blank(image))
    known = Picture.objects.filter(pk=picture.pk).update(used_at=timezone.now())
    if not known or not default_storage.exists(picture.file_name()):  # A restored row can outlive its file.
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
    taking = Run.objects.filter(kind=Run.Kind.CAPTURE).exclude(lease_until=None).values_list("started_at", flat=True)
    before = min([timezone.now(), *filter(None, taking)]) - UNUSED_FOR
    unused = Picture.objects.filter(shown=None, based=None, highlighted=None, designed=None, used_at__lt=before)
    for picture in list(unused):
        if unused.filter(pk=picture.pk).delete()[0]:
            for small in (False, True):
                default_storage.delete(picture.file_name(thumbnail=small))
