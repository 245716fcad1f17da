"""Login sessions, and keeping their secrets out of the archive."""
