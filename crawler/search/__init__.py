"""Full-text search: the text of each page, the index, and queries. docs/search.md describes them."""
