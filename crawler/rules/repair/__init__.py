"""Finds new selectors for broken ones, by looking on a site's new pages for what its old pages gave."""
