"""The fixture that starts shared crawls."""

import pytest

from tests.support.crawls import settings
from tests.support.fleet import Fleet

RULES = [{"name": "page", "match": "/p/*", "fields": {"n": {"css": "h1", "type": "int"}}}]


@pytest.fixture
def fleet_for(tmp_path, storage):
    """Returns a function that makes a `Fleet` for a site. Its workers are killed when the test ends."""
    fleets = []

    def make(site, **config):
        full_config = {"render": "http", "rules": RULES, **config, "storage": storage | config.get("storage", {})}
        fleets.append(Fleet(tmp_path, settings(site, **full_config)))
        return fleets[-1]

    yield make
    for fleet in fleets:
        fleet.close()
