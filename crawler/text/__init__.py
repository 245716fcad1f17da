"""Reads a tree or a file, and returns its main text, its search terms and its fingerprint."""
