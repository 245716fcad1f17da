"""Which values in links are anti-forgery tokens, and which are ids or signatures."""

import pytest

from crawler import tree
from crawler.fetch.http.served_html import parse_document
from crawler.model import Response
from crawler.rules.forgery_tokens import (
    has_token,
    tokens_in_page,
    tokens_in_scripts,
    tokens_in_source,
    tokens_only_in_forms,
)
from tests.support.server import links

SITE = "http://site.test"
VALUE = "9f2a61c0de47b3a8"


@pytest.mark.parametrize(
    "path",
    [
        f"/c.php?action=trash&c=4&_wpnonce={VALUE}",
        f"/w.php?title=A&action=rollback&token={VALUE}%2B%5C",
        f"/vote?id=4&authenticity_token={VALUE}",
        f"/course/mod.php?hide=4&sesskey={VALUE}",
        f"/cart/add/form_key/{VALUE}/",
        f"/index.php?task=publish&{VALUE * 2}=1",
        f"/#/posts/4/pin?csrfToken={VALUE}",
        f"/files/a.pdf?action=archive&token={VALUE}",
        f"/posts/4/pin.json?token={VALUE}",
        "/viewtopic.php?t=4&watch=topic&hash=1a2b3c4d",
        "/index.php?hash=1a2b3c4d&mark=forums",
        f"/vote?id=4&how=up&auth={VALUE}",
        f"/action/comments?do=spam&coid=4&_={VALUE}",
    ],
)
def test_a_name_shows_a_token(path):
    assert has_token(SITE + path)


@pytest.mark.parametrize(
    "path",
    [
        f"/item?id={VALUE}",
        f"/list?pageToken={VALUE}",
        "/prices?token=ethereum",
        f"/news?announcement={VALUE}",
        f"/files/report.pdf?token={VALUE}",
        f"/download/7?token={VALUE}",
        "/fetch.php?w=128&tok=5c0689&media=logo.png",
        f"/x/7?download=1&token={VALUE}",
        f"/torrent?hash={VALUE}&tab=files",
        f"/git?a=commit&hash={VALUE}",
        f"/x/7?expires=1900000000&nonce={VALUE}&signature={VALUE}",
        f"/authorize?client_id=app&nonce={VALUE}",
    ],
)
def test_ids_cursors_and_signatures_are_no_tokens(path):
    assert not has_token(SITE + path)


@pytest.mark.parametrize(
    ("html", "is_token"),
    [
        (f"<input type=hidden name=k value={VALUE}>" + links(f"/pin?post=4&k={VALUE}"), True),
        (f"<meta name=csrf-token content={VALUE}>" + links(f"/pin/4/{VALUE}"), True),
        (links(f"/pin?post=4&h={VALUE}", f"/hide?post=4&h={VALUE}"), True),
        (links(f"/x?do=pin&post=4&h={VALUE}", f"/x?do=hide&post=5&h={VALUE}"), True),
        (links(f"/purge?k={VALUE}", f"/reindex?k={VALUE}"), True),
        (links(f"/list?k={VALUE}", f"/pin?post=4&k={VALUE}"), True),
        (links(f"/list?approve=4&k={VALUE}", f"/list?spam=4&k={VALUE}"), True),
        (links(f"/x?do=view&d={VALUE}", f"/x?do=cite&d={VALUE}&page=2"), False),
        (f"<input type=hidden name=entry value={VALUE}>" + links(f"/history?entry={VALUE}"), False),
        (links("/x?tab=about&plugin=wpcat2tag-importer", "/x?do=install&plugin=wpcat2tag-importer"), False),
        (f"<input type=hidden name=product_id value={VALUE}>" + links(f"/reviews?product_id={VALUE}"), False),
        (f"<input type=hidden name=entry value={VALUE}>" + links(f"/show/{VALUE}"), False),
        (links(f"/view?d={VALUE}", f"/print?d={VALUE}"), False),
        (links(f"/view?id={VALUE}&tab=1", f"/print?id={VALUE}&tab=1"), False),
        (links(f"/a.pdf?v=1&s={VALUE}", f"/b.zip?v=1&s={VALUE}"), False),
    ],
)
def test_a_value_that_forms_or_different_actions_repeat_is_a_token(html, is_token):
    # The links get another text, because a value that the page shows is no token.
    body = html.replace('">/', '" title="').replace("</a>", '">go</a>').encode()
    root = parse_document(Response(SITE, 200, {"content-type": "text/html"}, "Document", body), f"{SITE}/", 100).root
    assert tokens_in_page(root, f"{SITE}/") == ({VALUE} if is_token else set())


def test_tokens_in_scripts():
    assert tokens_in_source(f'{{"ajaxNonce": "{VALUE}", "nonceField": "_wpnonce"}}'.encode()) == {VALUE}
    assert not tokens_in_source(b'{"nonce": 1234567890}; nonce: a1b2Settings.nonce; csrf = "getCookieValue"')
    assert tokens_in_source(f'{{"nonces": {{"update": "{VALUE}", "edit": false}}}}'.encode()) == {VALUE}
    script = f'{{"editToken": "{VALUE}"}}'.encode()
    assert tokens_in_scripts(script, b"<p/>") == {VALUE}
    assert not tokens_in_scripts(script, f'<a href="/a.pdf?t={VALUE}"/>'.encode())


def test_a_hash_that_only_a_hidden_field_holds():
    field = f'<!-- a comment --><input type="hidden" name="_guard" value="{VALUE}"/>'
    assert tokens_only_in_forms(tree.parse(f"<html>{field}</html>".encode()), SITE) == {"_guard": VALUE}
    assert not tokens_only_in_forms(tree.parse(f'<html>{field}<img src="/{VALUE}.png"/></html>'.encode()), SITE)
    checkbox = tree.parse(f'<input type="checkbox" name="_quick_edit" value="{VALUE}"/>'.encode())
    assert tokens_only_in_forms(checkbox, f"{SITE}/edit.php") == {"_quick_edit": VALUE}
