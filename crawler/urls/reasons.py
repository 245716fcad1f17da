"""The reasons why a link is not followed or a URL is not saved. Most name the config key that decides."""

OTHER_HOST = "scope.hosts"
INCLUDE = "scope.include"
EXCLUDE = "scope.exclude"
MAX_DEPTH = "scope.max_depth"
MAX_PAGES = "scope.max_pages"
MAX_BYTES = "scope.max_bytes"
TRAP = "scope.traps"
UTILITY_PAGE = "scope.skip_utility_pages"
DUPLICATES = "scope.duplicates"
DESTRUCTIVE = "looks like logout or delete (scope.allow_destructive)"
TOKEN = "carries an anti-forgery token (scope.allow_destructive)"
EDITOR = "looks like an editor (name it in scope.include)"
ADMIN_AREA = "looks like an admin area (name it in scope.include)"
SECRET = "holds a secret that only the run which found the link knew"
PRIVATE = "private address (scope.allow_private)"
URL_LENGTH = "limits.url_length"
ROBOTS = "robots.txt"
ROBOTS_UNREACHABLE = "robots.txt is unreachable"
NOFOLLOW = "nofollow"
NOT_SELECTED = "not selected by follow"
NOT_WEB = "not http or https"
EMBEDDED = "saved inside this page"
FIELD_FILE = "saved by a field of type file"
GONE = "gone"
GONE_STATUSES = (404, 410)


def depends_on_link(reason: str) -> bool:
    """Whether the same URL may still be accepted through another link, or as a seed."""
    return (
        reason.startswith((INCLUDE, EXCLUDE, TRAP, UTILITY_PAGE, DESTRUCTIVE, SECRET, EDITOR, ADMIN_AREA, MAX_DEPTH))
        and "(redirect to " not in reason
    )


def is_gone(status: int | None, reason: str | None) -> bool:
    """Whether the page no longer exists, according to its status or to a rule's `gone_if`."""
    return status in GONE_STATUSES or (reason or "").startswith(GONE)
