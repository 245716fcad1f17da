"""Fetching without a browser."""
