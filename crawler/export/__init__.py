"""Exports of an archive as tables, WARC and WACZ. Each can be built again with no network."""
