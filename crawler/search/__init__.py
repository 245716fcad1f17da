"""Views for finding things: main text, the link graph, and the index. docs/search.md describes them."""
