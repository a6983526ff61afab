"""What Django's storage holds."""

import posixpath
from collections.abc import Iterator

from django.core.files.storage import default_storage


def under(folder: str = "", *, without: tuple[str, ...] = ()) -> Iterator[str]:
    try:
        folders, names = default_storage.listdir(folder)
    except FileNotFoundError:
        return
    yield from (posixpath.join(folder, name) for name in names)
    for name in folders:
        if name not in without:
            yield from under(posixpath.join(folder, name))
