"""Where logs, images and the machines' packs are kept."""

import os
import tempfile
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from django.core.files import File
from django.core.files.storage import FileSystemStorage

from orchestration.rules.errors import BadInput


class Folder(FileSystemStorage):
    """A file appears whole or not at all, and is on disk before a row names it. Django's own promises neither."""

    def _save(self, name: str, content: "File[Any]") -> str:
        path = Path(self.path(name))
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=path.parent, prefix=".") as draft:
            draft.writelines(content.chunks())
            draft.flush()
            os.fsync(draft.fileno())
            while True:
                try:
                    os.link(draft.name, self.path(name))
                    break
                except FileExistsError:
                    name = self.get_available_name(name)
        folder = os.open(path.parent, os.O_RDONLY)
        os.fsync(folder)
        os.close(folder)
        return name


def storage(url: str, default: Path) -> dict[str, Any]:
    parts = urlsplit(url)
    if parts.scheme != "s3":
        return {"BACKEND": f"{__name__}.Folder", "OPTIONS": {"location": Path(unquote(parts.path)) if url else default}}
    if not find_spec("storages"):
        raise BadInput("STORAGE_URL names a bucket, which needs more libraries. Install them: pip install '.[s3]'.")
    query = dict(parse_qsl(parts.query))
    if unknown := set(query) - {"endpoint", "region"}:
        raise BadInput(f"STORAGE_URL has no option {min(unknown)!r}. Use endpoint or region.")
    options = {
        "bucket_name": parts.hostname,
        "location": unquote(parts.path).strip("/"),
        "access_key": unquote(parts.username or ""),
        "secret_key": unquote(parts.password or ""),
        "endpoint_url": query.get("endpoint"),
        "region_name": query.get("region"),
    }
    given = {name: value for name, value in options.items() if value}
    # Without a size, a download of any length is held in memory.
    return {"BACKEND": "storages.backends.s3.S3Storage", "OPTIONS": given | {"max_memory_size": 8 * 1024 * 1024}}
