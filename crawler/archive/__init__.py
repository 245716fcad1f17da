"""The catalogue and its blobs: the only code that writes the ledger. docs/archive.md gives the format."""
