name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  lint:
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
      - run: make lint

  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      # Without PostgreSQL, SeaweedFS, Xvfb or full Chromium, the tests that need them are skipped.
      - name: Install the servers and the browser
        run: |
          sudo apt-get update -qq
          sudo apt-get install -qq -y --no-install-recommends postgresql xvfb fonts-dejavu-core
          micromamba create --yes --quiet --prefix "$PWD/.tools" --channel conda-forge seaweedfs
          make .venv/installed
          .venv/bin/playwright install --with-deps chromium
      - run: make test

  # Windows has no make and no .venv/bin, so this job installs into the runner's Python and calls it directly.
  quick:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 20
    steps:
      # Some tests compare generated files with the committed ones.
      - name: Keep line endings as they are committed
        run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
      - name: Install
        run: python -m pip install --constraint requirements.txt --editable ".[dev]"
      - name: Run the quick tests
        run: python -m pytest --numprocesses 2 --dist loadfile -m "not browser and not slow"
        env:
          # No program has this name, so a test that starts a browser without the `browser` marker fails.
          CRAWLER_BROWSER: none
      - name: Run the demo
        run: crawler demo
