"""What js/tracker.js reports about a frame."""

from typing import TypedDict


class SourceReport(TypedDict):
    """What a frame has shown about its task sources. js/tracker.js explains the term."""

    useful: list[tuple[str, int]]  # The sources that brought content, each with the runs that this took.
    endless: list[tuple[str, str, int, bool]]  # The sources that were given up on, as ReadinessStats records them.
    skipped: list[str]  # The known endless sources that are not waited for, and have brought no content here.
    hasLateTimer: bool  # A timer is long overdue, because the page keeps the browser busy.
    isStillGrowing: bool  # A source is still adding content.


class FrameStatus(TypedDict):
    """The state of one frame, as tracker.js reports it."""

    isBusy: bool  # A timer, a connection, an asynchronous call or an animation is being waited for.
    hasNewTimer: bool  # One of these is a timer that has not run before, so it may well bring content.
    skippableMs: int  # If all of these are timers that may run early, the time until the next one. Otherwise 0.
    secondsToNextTimer: float  # The same as `skippableMs`, but in seconds and for timers that may not run early.
    runCount: int  # The number of runs so far.
    waits: list[tuple[str, float]]  # What has been waited for since the last status, each with its seconds.
    hasBackgroundWork: bool  # Something may still run, whether or not it is being waited for.
    readyState: str  # The value of `document.readyState`.
    secondsSinceGrowth: float | None  # The time since content was last added.
    edits: int  # The number of changes to the DOM so far.
    awaitsFirstInput: bool  # One handler listens to several input devices, as a script that delays others does.
    reactsToScrolling: bool
    sources: SourceReport
