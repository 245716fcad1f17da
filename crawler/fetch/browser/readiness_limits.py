"""The time limits that decide how long the crawler waits for a page to become ready."""

import json
from dataclasses import dataclass


@dataclass(frozen=True)
class ReadinessLimits:
    """All values are in seconds. They are not config keys: only tests change them, to run faster."""

    no_progress_timeout: float = 5.0
    """Requests and timers that go on for this long without adding content are taken to be endless."""
    max_growth_time: float = 10.0
    """Added content counts as progress only for this long, because a live feed adds content for ever."""
    quick_response_time: float = 1.0
    """A request that is probably a heartbeat or a long poll is waited for only this long."""
    max_timer_delay: float = 4.0
    """Timers and animations that take longer than this are not waited for."""
    next_message_timeout: float = 0.4
    """The wait for another message from a socket or a worker, after one that changed the page."""
    reply_timeout: float = 1.5
    """The wait for a reply to a message that the page sent to a socket or a worker that is known to be endless."""
    min_script_timeout: float = 5.0
    """A call into the page may take this long even if `browser.timeout` is shorter, because a large capture is slow."""

    def as_script(self) -> str:
        """Returns the JavaScript that gives tracker.js its limits, in milliseconds."""
        limits = {
            "maxTimerDelay": self.max_timer_delay * 1000,
            "nextMessageTimeout": self.next_message_timeout * 1000,
            "replyTimeout": self.reply_timeout * 1000,
        }
        return f"globalThis.readinessLimits = {json.dumps(limits)};"


DEFAULT_READINESS_LIMITS = ReadinessLimits()
