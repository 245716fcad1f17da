"""The fixture that starts shared crawls."""

import pytest

from tests.support.crawls import settings
from tests.support.fleet import Fleet

RULES = [{"name": "page", "match": "/p/*", "fields": {"n": {"css": "h1", "type": "int"}}}]


@pytest.fixture
def fleet_for(tmp_path, postgres, monkeypatch):
    """Returns a function that makes a `Fleet` for a site. Its workers are killed when the test ends.

    Blobs go to a folder, because the S3 server is slow to start. For a bucket, pass the `storage` fixture as `storage`.
    """
    monkeypatch.setenv("PGPASSWORD", postgres.password)
    storage = {"database": postgres.new_database(), "blobs": str(tmp_path / "blobs"), "lease": 3}
    fleets = []

    def make(site, **config):
        full_config = {"render": "http", "rules": RULES, **config, "storage": storage | config.get("storage", {})}
        fleets.append(Fleet(tmp_path, settings(site, **full_config)))
        return fleets[-1]

    yield make
    for fleet in fleets:
        fleet.close()
