"""Telling a picture by its content. SVG is text that can act, so it is never one."""

from io import BytesIO
from typing import NamedTuple

TYPES = {"PNG": "image/png", "JPEG": "image/jpeg", "MPO": "image/jpeg", "GIF": "image/gif", "WEBP": "image/webp"}


class Picture(NamedTuple):
    content_type: str
    width: int
    height: int


def picture(content: bytes) -> Picture | None:
    from PIL import Image  # Several megabytes that a server without pictures never needs.

    try:
        with Image.open(BytesIO(content), formats=("PNG", "JPEG", "GIF", "WEBP")) as image:
            image.verify()
            return Picture(TYPES[image.format or ""], *image.size)
    except (OSError, SyntaxError, ValueError, IndexError, Image.DecompressionBombError):
        return None
