"""The fixture that opens writers, on SQLite and on PostgreSQL."""

from contextlib import ExitStack, closing
from itertools import count

import pytest

from crawler.archive.database import create_catalogue, open_to_write
from crawler.archive.writer import ArchiveWriter
from crawler.config import load_config
from crawler.config.schema import Storage
from crawler.distributed.connection import connect
from crawler.model import Link


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.slow)])
def new_writer(request, tmp_path, monkeypatch):
    numbers, opened = count(), {}
    with ExitStack() as stack:

        def new(after=None, refresh=False, **config):
            root = after.root if after else tmp_path / str(next(numbers))
            if not after:
                opened[root] = stack.enter_context(open_to_write(root))
            if not after and request.param == "postgresql":
                postgres = request.getfixturevalue("postgres")
                monkeypatch.setenv("PGPASSWORD", postgres.password)
                storage = Storage(database=postgres.new_database(), blobs="unused")
                opened[root] = stack.enter_context(closing(connect(storage, "REPEATABLE READ")))
                with opened[root].begin():
                    create_catalogue(opened[root])
            writer = ArchiveWriter(
                opened[root], root, load_config({"seeds": ["http://h/0"], **config}), refresh=refresh
            )
            writer.reopen(retry_failed=False, rules_changed=False)
            writer.add_seeds([Link("http://h/0", cost=0)])
            return writer

        yield new
