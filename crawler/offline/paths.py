"""Where a page goes in the offline copy. The paths are known before the page is written."""

from crawler import urls
from crawler.archive.file_paths import file_path
from crawler.archive.layout import OfflinePaths, snapshot_path
from crawler.model import Fetched


def offline_paths(identity: urls.Identity, fetched: Fetched) -> OfflinePaths:
    snapshot = snapshot_path(identity.key(fetched.final_url))
    return OfflinePaths(snapshot, None if fetched.captures else file_path(fetched.document, fetched.final_url))
