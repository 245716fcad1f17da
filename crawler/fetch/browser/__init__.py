"""Fetches pages in Chromium, through Playwright and the Chrome DevTools Protocol (CDP).

A "visit" is one page in one tab. `visit.py` has its steps, and is the best place to start reading.

- Browsers and tabs: `browser_fetcher`, `pool`, `tab`, `launch`.
- Loading the main document: `page_loader`, `navigation_interceptor`, `document_reader`, `navigation`,
  `navigation_state`.
- The page's other requests: `traffic`, `response_recorder`, `interception`.
- Waiting until the page is ready: `readiness`, `readiness_stats`, `readiness_limits`, `site_histories`, `deadline`,
  `frame_status`, `fast_forward`, `wait_log`.
- Working on the loaded page: `preparation`, `scroller`, `capture`, `capture_log`.
- Operating its controls: `controls`, `control_list`, `pager`, `selects`, `steps`, `state_path`, `click_pacer`.
- Running a config's actions: `action_runner`, `step_runner`, `row_clicker`, `state_capturer`, `action_context`,
  `action_warnings`.
- Choosing what to operate without actions: `discover`, under the `write_guard`.

`page_events` passes the tab's events to these parts. The code that runs inside the page is in `js/`.
"""
