"""`render: auto`: for each kind of page, use the cheapest method that gives the same result as a full browser load."""

from crawler.fetch.auto.auto_fetcher import AutoFetcher
from crawler.fetch.auto.route_fetcher import RouteFetcher

__all__ = ["AutoFetcher", "RouteFetcher"]
