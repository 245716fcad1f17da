"""Views that answer questions about an archive: what changed, why a URL was saved, how pages link."""
