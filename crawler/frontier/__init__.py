"""Decides which URL is next, and why another is not allowed: scope, robots.txt, seeds, pacing and order."""
