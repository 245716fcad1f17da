"""The cache of static assets."""

from crawler.fetch.asset_cache import AssetCache
from crawler.model import Response


def asset(url, size=10_000):
    return Response(url, 200, {}, "Image", bytes(size))


def test_the_least_recently_used_asset_is_evicted():
    cache = AssetCache(max_bytes=25_000)
    cache.put(asset("a"))
    cache.put(asset("b"))
    cache.get("a")
    cache.put(asset("c"))
    assert [url for url in "abc" if cache.get(url)] == ["a", "c"]


def test_an_asset_larger_than_the_cache_only_removes_its_old_version():
    cache = AssetCache(max_bytes=25_000)
    for response in (asset("a"), asset("b"), asset("a", 30_000)):
        cache.put(response)
    assert cache.get("a") is None and cache.get("b")


def test_a_confirmation_is_for_one_version_of_an_asset():
    cache = AssetCache()
    cache.confirm(asset("a"))
    assert ("a", asset("a").digest) in cache.confirmed and ("a", asset("a", 1).digest) not in cache.confirmed
