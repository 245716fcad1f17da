"""Errors that are meant for people: each message names the cause and, where there is one, the fix."""


class CrawlerError(Exception):
    """Base of every error that this package raises on purpose."""


class ConfigError(CrawlerError):
    """A config, a seed list or an option is wrong."""


class ArchiveError(CrawlerError):
    """A folder is not an archive, is of a newer format, or is in use."""


class DamagedBlob(ArchiveError):
    """A blob is missing, or its content does not match its name."""


class DamagedCatalogue(ArchiveError):
    """SQLite cannot read a part of the catalogue."""


class BrowserError(CrawlerError):
    """No browser could be found or started."""


class StopCrawl(CrawlerError):
    """The crawl cannot go on for now, and can be resumed."""


class WorkerDied(CrawlerError):
    """A piece of work ended its worker process twice, for example by a crash or by using too much memory."""


class Refused(CrawlerError):
    """A rule forbids requesting `url`. `reason` is the rule's name."""

    def __init__(self, reason: str, url: str) -> None:
        super().__init__(f"{reason}: {url}")
        self.reason = reason
        self.url = url


class FetchError(CrawlerError):
    """One attempt at a page failed. If the error is `retryable`, another attempt may succeed.

    If it `is_host_error`, the host is down or overloaded, so its other pages would fail too.
    """

    def __init__(
        self,
        message: str,
        *,
        retryable: bool = False,
        status: int | None = None,
        retry_after: float | None = None,
        unreachable: bool = False,
    ) -> None:
        super().__init__(message)
        self.retryable = retryable
        self.status = status
        self.retry_after = retry_after
        self.is_host_error = retryable and (unreachable or status in (429, 503))


class RetryWithoutPenalty(FetchError):
    """The page itself is not the cause, as when the browser dies, so trying it again uses up none of its attempts."""

    def __init__(self, message: str) -> None:
        super().__init__(message, retryable=True)


class HookError(FetchError):
    """A hook has raised or hung. The first line of the message says how, and the rest is the traceback."""


def over_limit(what: str, key: str, limit: int) -> str:
    return f"{what} is over limits.{key} ({limit:,})"
