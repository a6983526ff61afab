"""Screenshots as pixels: decoding, naming and comparing them. Import this late, since NumPy costs 15 MB."""

import hashlib
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageOps

from orchestration.rules.errors import BadInput
from orchestration.rules.limits import limit, require_within, setting_name

BAND = 64  # Rows are compared in bands, which keeps the copies small and in the processor's cache.
CELL = 24  # Differences this close together get one outline.
MARK = (230, 0, 60)
LONGEST_SIDE = 200_000
THUMBNAIL = (480, 300)
# A picture is blank unless this much of it stands out from its usual colour. A short word has 200 pixels.
INK_CONTRAST, INK_SHARE, INK_ENOUGH = 16, 0.001, 100

Image.MAX_IMAGE_PIXELS = max(limit("pixels"), Image.MAX_IMAGE_PIXELS or 0)


class Difference(NamedTuple):
    pixels: int
    mask: np.ndarray  # as large as the two pictures laid on each other


def decode(content: bytes) -> Image.Image:
    """What a person would see: upright, and on white. The content decides, never a file's name."""
    require_within("screenshot", len(content))
    try:
        image: Image.Image = Image.open(BytesIO(content), formats=("PNG", "JPEG", "WEBP"))
        require_within("pixels", image.width * image.height)
        if max(image.size) > LONGEST_SIDE:
            raise BadInput(f"A screenshot's sides are limited to {LONGEST_SIDE:,} pixels. Make it smaller.")
        ImageOps.exif_transpose(image, in_place=True)
        if image.has_transparency_data:
            layer = image if image.mode == "RGBA" else image.convert("RGBA")
            image = Image.new("RGB", image.size, "white")
            image.paste(layer, mask=layer)
        image = image if image.mode == "RGB" else image.convert("RGB")
    except Image.DecompressionBombError:
        message = f"A screenshot is limited to {limit('pixels'):,} pixels ({setting_name('pixels')})"
        raise BadInput(f"{message}, and this has more than twice that. Make it smaller.", code="too_large") from None
    except (OSError, SyntaxError, ValueError, IndexError):
        raise BadInput("This is not a whole PNG, JPEG or WebP picture. Take it again.", code="not_a_picture") from None
    return image


def decode_pair(one: bytes, other: bytes) -> tuple[Image.Image, Image.Image]:
    with ThreadPoolExecutor(1) as pool:  # Pillow decodes without holding the interpreter's lock.
        first = pool.submit(decode, one)
        second = decode(other)
        return first.result(), second


def _band(image: Image.Image, top: int, width: int, height: int) -> bytes:
    """Four bytes a pixel, as Pillow holds them, so that one number stands for each."""
    return image.crop((0, top, width, min(top + BAND, height))).tobytes("raw", "RGBX")


def name_of(image: Image.Image) -> str:
    """The SHA-256 of the size and the pixels."""
    found = hashlib.sha256(f"{image.width}x{image.height}\n".encode())
    for top in range(0, image.height, BAND):
        found.update(image.crop((0, top, image.width, min(top + BAND, image.height))).tobytes())
    return found.hexdigest()


def difference(base: Image.Image, head: Image.Image) -> Difference:
    """Exact, with no tolerance. Where only one of them reaches, they differ."""
    width, height = min(base.width, head.width), min(base.height, head.height)
    size = max(base.height, head.height), max(base.width, head.width)
    require_within("pixels", size[0] * size[1])
    mask = np.zeros(size, bool)
    mask[height:] = mask[:, width:] = True
    changed = mask.size - width * height
    for top in range(0, height, BAND):
        if (old := _band(base, top, width, height)) != (new := _band(head, top, width, height)):
            unlike = (np.frombuffer(old, np.uint32) != np.frombuffer(new, np.uint32)).reshape(-1, width)
            mask[top : top + len(unlike), :width] = unlike
            changed += int(np.count_nonzero(unlike))
    return Difference(changed, mask)


def highlighted(head: Image.Image, mask: np.ndarray) -> tuple[Image.Image, tuple[int, int]]:
    """The new picture, faded, with what differs marked and outlined; and where the first difference is."""
    height, width = mask.shape
    marks = Image.fromarray(mask)
    picture = Image.new("RGB", (width, height), "white")
    picture.paste(head.convert("L").point(lambda shade: 150 + shade * 105 // 255))
    picture.paste(MARK, mask=marks)
    # One changed letter is lost in a thumbnail, so the cells that hold a difference are outlined.
    rows = np.logical_or.reduceat(mask, np.arange(0, height, CELL), axis=0)
    cells = np.pad(np.logical_or.reduceat(rows, np.arange(0, width, CELL), axis=1), 1)
    draw = ImageDraw.Draw(picture)
    for row, column in np.argwhere(cells[1:, 1:-1] != cells[:-1, 1:-1]) * CELL:
        draw.line([(column, row), (column + CELL, row)], MARK, 3)
    for row, column in np.argwhere(cells[1:-1, 1:] != cells[1:-1, :-1]) * CELL:
        draw.line([(column, row), (column, row + CELL)], MARK, 3)
    y, x = divmod(int(mask.argmax()), width)
    return picture, (x, y)


def is_blank(image: Image.Image) -> bool:
    counts = np.array(image.histogram()).reshape(3, 256)
    far = np.abs(np.arange(256) - counts.argmax(axis=1)[:, None]) > INK_CONTRAST
    return bool((counts * far).sum(axis=1).max() < min(image.width * image.height * INK_SHARE, INK_ENOUGH))


def as_png(image: Image.Image) -> bytes:
    image.save(file := BytesIO(), "PNG", compress_level=3, icc_profile=None)
    return file.getvalue()


def thumbnail(image: Image.Image, around: int = 0) -> bytes:
    """The top of a long page, or the part of it around one row."""
    height = min(image.height, max(image.width * THUMBNAIL[1] // THUMBNAIL[0], 400))
    top = 0 if around < height * 0.9 else min(around - height // 3, image.height - height)
    small = image.crop((0, top, image.width, top + height))
    small.thumbnail(THUMBNAIL)
    small.save(file := BytesIO(), "WEBP", quality=80, method=2)
    return file.getvalue()
