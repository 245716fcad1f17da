"""The file name extension for a media type."""

import mimetypes

# For a file on disk, a browser needs the right extension for these types. It recognises other images and fonts by their
# content.
_EXTENSIONS = {"text/css": ".css", "image/svg+xml": ".svg", "text/html": ".html"}
_MEDIA_TYPES = ("audio/flac", "audio/mp3", "audio/mp4", "audio/ogg", "audio/wav", "audio/webm", "video/ogg")
_TYPES = mimetypes.MimeTypes(filenames=())
for _type in ("image/webp", "image/avif", "font/woff", "font/woff2", "font/ttf", "font/otf", *_MEDIA_TYPES):
    _TYPES.add_type(_type, f".{_type.partition('/')[2]}")


def extension_of(media_type: str) -> str | None:
    return _EXTENSIONS.get(media_type) or _TYPES.guess_extension(media_type)
