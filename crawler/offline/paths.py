"""Where a page goes in the offline copy. The paths are known before the page is written."""

import posixpath
import re
from urllib.parse import unquote, urlsplit

from crawler import urls
from crawler.archive.layout import slug, snapshot_path
from crawler.archive.writer import OfflinePaths
from crawler.mime.headers import file_name
from crawler.model import Fetched
from crawler.offline.assets import extension_of

# A browser or a web server would run the scripts in a file that has one of these extensions.
_EXECUTABLE_EXTENSION = re.compile(r"\.([sx]?html?|xht|mht(ml)?|hta|php|aspx?|jsp|do|action|cgi)")


def offline_paths(identity: urls.Identity, fetched: Fetched) -> OfflinePaths:
    snapshot = snapshot_path(identity.key(fetched.final_url))
    return OfflinePaths(snapshot, None if fetched.captures else _file_path(fetched))


def download_name(fetched: Fetched) -> str:
    return file_name(fetched.document.headers) or unquote(posixpath.basename(urlsplit(fetched.final_url).path))


def _file_path(fetched: Fetched) -> str:
    stem, extension = posixpath.splitext(download_name(fetched).lower())
    if not re.fullmatch(r"\.[a-z0-9]{1,8}", extension) or _EXECUTABLE_EXTENSION.fullmatch(extension):
        extension = extension_of(fetched.document.media_type) or ".bin"
    if _EXECUTABLE_EXTENSION.fullmatch(extension):
        extension += ".txt"
    digest = fetched.document.digest or ""
    return f"files/{digest[:2]}/{slug(stem) or 'file'}-{digest[2:14]}{extension}"
