"""Writes the offline copy: pages that open from disk, run no scripts and make no network requests."""
