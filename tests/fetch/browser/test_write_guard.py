"""Which requests count as reads while the crawler chooses what to click."""

import pytest

from crawler.fetch.browser.write_guard import WriteGuard

LOADING = [
    ("/api/page", '{"pageNum": 1}'),
    ("/ajax.php", "action=list&page=1"),
    ("/rpc", '{"method": "notices.list", "params": {"page": 1}}'),
    ("/graphql", '{"query": "query { notices(page: 1) { id } }"}'),
]


def allows(method, path, body=None, resource_type="Fetch", **options):
    guard = WriteGuard(**options)
    for loading_path, loading_body in LOADING:
        guard.learn("POST", f"http://site.test{loading_path}", loading_body)
    guard.is_active = True
    return guard.allows(method, f"http://site.test{path}", body, resource_type)


@pytest.mark.parametrize(
    "request_",
    [
        ("POST", "/api/page?t=5", '{"pageNum": 2, "region": "北京"}'),
        ("POST", "/ajax.php", "page=2&action=list"),
        ("POST", "/rpc", '{"method": "notices.list", "params": {"page": 2}}'),
        ("POST", "/graphql", '{"query": "query { notices(page: 2) { id } }"}'),
        ("GET", "/api/notice/3"),
        ("GET", "/archive/list?page=2"),
        ("GET", "/icons/delete.png", None, "Image"),
    ],
)
def test_a_read_is_allowed(request_):
    assert allows(*request_)


@pytest.mark.parametrize(
    "request_",
    [
        ("POST", "/api/detail", "{}"),
        ("PUT", "/api/page", '{"pageNum": 1}'),
        ("POST", "/api/page", '{"what": "delete"}'),
        ("POST", "/api/page", '{"pageNum": 1}', "Document"),
        ("POST", "/ajax.php", "action=sc&id=1"),
        ("POST", "/rpc", '{"method": "notices.drop"}'),
        ("POST", "/graphql", '{"query": "mutation { drop(id: 1) { id } }"}'),
        ("GET", "/notice/3/delete"),
        ("GET", "/notice/publish/3"),
        ("GET", "/index.php?act=del&id=3", None, "Image"),
    ],
)
def test_anything_else_is_blocked(request_):
    assert not allows(*request_)


def test_a_name_that_says_it_reads_can_be_trusted():
    assert allows("POST", "/api/notice/getDetail", "{}", trusts_names=True)
    assert not allows("POST", "/api/list/remove", "{}", trusts_names=True)
