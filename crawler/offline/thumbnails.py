"""Small pictures of the top of a page's screenshot, for lists of pages."""

import io

from crawler.offline.assets import asset_path

MEDIA_TYPE = "image/jpeg"
# A list shows it at half this size, so it is sharp on a dense screen.
_WIDTH, _HEIGHT = 240, 150


def thumbnail_path(screenshot_digest: str) -> str:
    return asset_path(screenshot_digest, MEDIA_TYPE)


def thumbnail_of(screenshot: bytes) -> bytes | None:
    """Return None if the screenshot cannot be read."""
    from PIL import Image, ImageOps

    try:
        with Image.open(io.BytesIO(screenshot)) as image:
            top = image.crop((0, 0, image.width, min(image.height, image.width * _HEIGHT // _WIDTH))).convert("RGB")
    except (OSError, Image.DecompressionBombError):
        return None
    buffer = io.BytesIO()
    ImageOps.pad(top, (_WIDTH, _HEIGHT), color="white", centering=(0.5, 0)).save(buffer, "JPEG", quality=75)
    return buffer.getvalue()
