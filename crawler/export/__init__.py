"""Views of an archive. Each can be deleted, and built again with no network."""
