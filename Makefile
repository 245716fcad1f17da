PYTHON ?= python3
BIN := .venv/bin

.PHONY: setup demo test test-quick lint docs bench faults endurance growth scaling searching listing

setup: .venv/installed
	@$(BIN)/python -m crawler.fetch.browser.launch

.venv/installed: pyproject.toml requirements.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: make PYTHON=python3.12")'
	@test -x $(BIN)/pip || $(PYTHON) -m venv .venv \
		|| { test "$$(id -u)" = 0 && apt-get update -qq && apt-get install -qq -y python3-venv && $(PYTHON) -m venv .venv; } \
		|| { echo "Python cannot make a virtual environment. On Debian: sudo apt-get install python3-venv"; exit 1; }
	$(BIN)/pip install --quiet --disable-pip-version-check --constraint requirements.txt --editable '.[dev]'
	@touch $@

demo: setup
	$(BIN)/crawler demo

# Browser tests spend much of their time waiting, so four processes are faster than two, even on two cores.
test: setup
	$(BIN)/pytest --numprocesses 4 --dist loadfile -rs

# No program is called "none", so a test that starts a browser without the `browser` marker fails.
test-quick: .venv/installed
	CRAWLER_BROWSER=none $(BIN)/pytest --numprocesses 2 --dist loadfile -m "not browser and not slow"

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/installed
	$(BIN)/python -m crawler.config.reference docs

faults: setup
	$(BIN)/python -m benchmarks.kills

bench: setup
	$(BIN)/python -m benchmarks.speed

endurance: setup
	$(BIN)/python -m benchmarks.endurance

growth: .venv/installed
	$(BIN)/python -m benchmarks.growth

scaling: .venv/installed
	$(BIN)/python -m benchmarks.scaling

listing: .venv/installed
	$(BIN)/python -m benchmarks.page_lists

searching: .venv/installed
	$(BIN)/python -m benchmarks.search
