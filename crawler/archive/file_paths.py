"""Where a downloaded file goes in an archive. The path follows from its name and its content."""

import posixpath
import re
from urllib.parse import unquote, urlsplit

from crawler.archive.layout import slug
from crawler.mime.extensions import extension_of
from crawler.mime.headers import file_name
from crawler.model import Response

# A browser or a web server would run the scripts in a file that has one of these extensions.
_EXECUTABLE_EXTENSION = re.compile(r"\.([sx]?html?|xht|mht(ml)?|hta|php|aspx?|jsp|do|action|cgi)")


def download_name(response: Response, url: str) -> str:
    return file_name(response.headers) or unquote(posixpath.basename(urlsplit(url).path))


def name_to_save_as(response: Response, url: str) -> str:
    """Return the name that the site gave a file, with an extension that opens it."""
    name = download_name(response, url) or "file"
    stem, extension = posixpath.splitext(name)
    if file_name(response.headers) or (extension and not _EXECUTABLE_EXTENSION.fullmatch(extension.lower())):
        return name
    # The URL names a script, such as download.php, or has no extension.
    return stem + (extension_of(response.media_type) or extension)


def file_path(response: Response, url: str) -> str:
    stem, extension = posixpath.splitext(download_name(response, url).lower())
    if not re.fullmatch(r"\.[a-z0-9]{1,8}", extension) or _EXECUTABLE_EXTENSION.fullmatch(extension):
        extension = extension_of(response.media_type) or ".bin"
    if _EXECUTABLE_EXTENSION.fullmatch(extension):
        extension += ".txt"
    digest = response.digest or ""
    return f"files/{digest[:2]}/{slug(stem) or 'file'}-{digest[2:14]}{extension}"
