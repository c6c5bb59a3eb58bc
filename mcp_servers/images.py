"""Turns an image into one that every model server takes: a PNG or JPEG of a modest size."""

import io
import math
import re

from mcp_servers.errors import ToolFailure

MAX_BYTES = 20_000_000
_MAX_PIXELS = 64_000_000
# Hosted models scale a larger image down to this themselves. It is about 1,500 tokens.
_MAX_SENT_PIXELS = 1_150_000
_MAX_SENT_SIDE = 1568
_MAX_PNG_BYTES = 1_000_000
_SIGNATURE = re.compile(
    rb"(?P<png>\x89PNG\r\n)|(?P<jpeg>\xff\xd8\xff)|(?P<gif>GIF8[79]a)|(?P<webp>RIFF....WEBP)",
    re.DOTALL,
)
_FORMATS = ("PNG", "JPEG", "GIF", "WEBP")


def media_type(content: bytes) -> str | None:
    """None if the content is not an image."""
    found = _SIGNATURE.match(content)
    return f"image/{found.lastgroup}" if found else None


def size_of(content: bytes) -> tuple[int, int]:
    from PIL import Image  # slow to load, and rarely needed

    with Image.open(io.BytesIO(content), formats=_FORMATS) as image:
        return image.size


def prepared(content: bytes) -> tuple[bytes, str]:
    """The image, upright, scaled down and without its metadata, and the name of its format."""
    from PIL import Image, ImageOps

    if len(content) > MAX_BYTES:
        raise ToolFailure(f"the image is over {MAX_BYTES // 10**6} MB")
    Image.MAX_IMAGE_PIXELS = None  # Pillow would print a warning before the check below
    try:
        with Image.open(io.BytesIO(content), formats=_FORMATS) as opened:
            if opened.width * opened.height > _MAX_PIXELS:
                raise ToolFailure(f"the image has over {_MAX_PIXELS // 10**6} million pixels")
            image = ImageOps.exif_transpose(opened).convert("RGBA")
    except (OSError, ValueError, SyntaxError):
        raise ToolFailure("the image is damaged, or is not a PNG, JPEG, GIF or WebP") from None
    scale = math.sqrt(_MAX_SENT_PIXELS / (image.width * image.height))
    side = min(int(max(image.size) * scale), _MAX_SENT_SIDE)
    image.thumbnail((side, side))
    # Servers drop transparency, which would turn dark lines on a clear ground into a black square.
    flat = Image.new("RGB", image.size, "white")
    flat.paste(image, mask=image)
    flat.save(png := io.BytesIO(), "png")
    if png.tell() <= _MAX_PNG_BYTES:
        return png.getvalue(), "png"
    flat.save(jpeg := io.BytesIO(), "jpeg", quality=85)
    return jpeg.getvalue(), "jpeg"
