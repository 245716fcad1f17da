"""Fetching in Chromium. `visit.py` has the steps of one page; the code that runs in the page is in `js/`."""
