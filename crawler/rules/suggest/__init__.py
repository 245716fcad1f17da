"""Selectors and fields suggested from what a page shows, for `init` and the debugger."""
