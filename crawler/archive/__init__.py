"""The catalogue and its blobs: all SQL for reading and writing an archive. docs/archive.md gives the format."""
