"""How far two screenshots agree."""

import io

from PIL import Image, ImageChops

# Two pixels agree if no colour channel differs by more than this, out of 255. Anti-aliasing varies between renderings.
_TOLERANCE = 24


def compare_screenshots(first: bytes, second: bytes) -> tuple[float, bytes]:
    """Return the percentage of pixels that agree, and a PNG in which the others are black."""
    pictures = [Image.open(io.BytesIO(data)).convert("RGB") for data in (first, second)]
    width, height = (max(sizes) for sizes in zip(*(picture.size for picture in pictures), strict=True))
    red, green, blue = ImageChops.difference(*(picture.crop((0, 0, width, height)) for picture in pictures)).split()
    differing = ImageChops.lighter(red, ImageChops.lighter(green, blue)).point(lambda level: 255 * (level > _TOLERANCE))
    ImageChops.invert(differing).convert("1").save(difference := io.BytesIO(), "PNG")
    return 100 * differing.histogram()[0] / (width * height), difference.getvalue()
