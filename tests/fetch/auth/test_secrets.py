"""Which values count as secrets, and how they are redacted."""

from dataclasses import replace

import pytest

from crawler.config import load_config
from crawler.fetch.auth.redactor import Redactor
from crawler.fetch.auth.secrets import Secrets, public_headers
from crawler.model import Capture, Fetched, Response, timestamp

TOKEN = "0123456789abcdef"


def secrets_with(*values):
    secrets = Secrets()
    for value in values:
        secrets.add(value)
    return secrets


@pytest.mark.parametrize(
    "text", ['a&b "c>', "a%26b+%22c%3E", "a%26b%20%22c%3E", "a&amp;b &quot;c&gt;", "a&amp;b &quot;c>", 'a&b \\"c>']
)
def test_a_secret_is_found_in_urls_html_xml_and_json(text):
    assert secrets_with('a&b "c>').redact(f"[{text}]") == "[redacted]"


def test_a_short_secret_is_redacted_only_as_a_whole_word():
    assert secrets_with("pas5", "abc").redact("pas5 pas5port abc") == "redacted pas5port abc"


def test_an_ordinary_word_is_redacted_only_after_a_label():
    text = '/admin/ admin ?pwd=admin {"password": "admin"}'
    assert secrets_with("admin").redact(text) == '/admin/ admin ?pwd=redacted {"password": "redacted"}'


def test_a_secret_that_contains_another_is_redacted_whole():
    assert secrets_with(TOKEN, f"{TOKEN}-more").redact(f"{TOKEN}-more") == "redacted"


@pytest.mark.parametrize(
    ("config", "is_secret"),
    [
        ({"headers": {"Authorization": f"Bearer {TOKEN}"}}, True),
        ({"headers": {"X-Client": "${VALUE}"}}, True),
        ({"headers": {"X-Client": TOKEN}}, False),
        ({"proxy": "http://ann:${VALUE}@proxy.test:8080"}, True),
        ({"login": {"basic": {"username": "ann", "password": "${VALUE}"}}}, True),
        ({"login": {"check": "a", "steps": [{"fill": "#password", "value": TOKEN}]}}, True),
        ({"login": {"check": "a", "steps": [{"fill": "#user", "value": "${VALUE}"}]}}, False),
        ({"actions": [{"fill": "#token", "value": "${VALUE}"}]}, True),
        ({"actions": [{"fill": "#keyword", "value": TOKEN}]}, False),
        ({"actions": [{"fill": "#apiKey", "value": "${VALUE}"}]}, True),
        *[
            ({"actions": [{"fill": field, "value": "${VALUE}"}]}, False)
            for field in ("#keyword", "#searchKey", "#author", "#passenger", "#shipping")
        ],
    ],
)
def test_the_secrets_of_a_config(monkeypatch, config, is_secret):
    monkeypatch.setenv("VALUE", TOKEN)
    secrets = Secrets.of(load_config({"seeds": ["http://site.test/"], **config}))
    assert secrets.redact(TOKEN) == ("redacted" if is_secret else TOKEN)


@pytest.mark.parametrize(
    ("cookie", "is_secret"),
    [
        ({"name": "sessionid", "value": TOKEN}, True),
        ({"name": "x", "value": TOKEN, "httpOnly": True}, True),
        ({"name": "last_viewed", "value": TOKEN}, False),
        ({"name": "cookie_consent", "value": "accepted"}, False),
        ({"name": "sessionid", "value": "12345"}, False),
        ({"name": "siteUserName", "value": "Ada_Lovelace", "httpOnly": True}, False),
    ],
)
def test_the_secrets_among_the_cookies_that_pages_set(cookie, is_secret):
    secrets = Secrets()
    secrets.add_cookies([cookie])
    assert secrets.redact(cookie["value"]) == ("redacted" if is_secret else cookie["value"])


def test_the_tokens_of_a_session_stay_secret_when_they_are_renewed():
    secrets = Secrets()
    secrets.add_state(
        {
            "cookies": [{"name": "x", "value": TOKEN}],
            "origins": [{"localStorage": [{"name": "jwt", "value": "local-111"}]}],
            "sessionStorage": {"http://site.test": {"token": "session-222"}},
        }
    )
    secrets.add_cookies([{"name": "x", "value": "renewed-333"}])
    assert secrets.redact(f"{TOKEN} local-111 session-222 renewed-333").split() == ["redacted"] * 4


def test_old_tokens_are_forgotten_but_configured_secrets_are_not():
    secrets = secrets_with(TOKEN)
    secrets.add_cookies({"name": "sid", "value": f"token-{number:04}"} for number in range(301))
    assert secrets.redact(f"{TOKEN} token-0000 token-0001") == "redacted token-0000 redacted"


def test_every_part_of_a_page_is_redacted_except_binary_bodies():
    url = f"http://site.test/?key={TOKEN}"
    text = Response(url, 200, {"content-type": "application/json", "link": url}, "XHR", url.encode(), request_body=url)
    image = Response("http://site.test/a.png", 200, {"content-type": "image/png"}, "Image", TOKEN.encode())
    capture = Capture(f"<p>{TOKEN}</p>".encode())
    page = Fetched(text, url, timestamp(), (capture,), (text, image), redirects=(url,), routes=(url,), warnings=(url,))
    redacted = Redactor(load_config(url), secrets_with(TOKEN)).redact_page(page)
    assert redacted.responses[1] == image
    assert TOKEN not in repr(replace(redacted, responses=redacted.responses[:1]))


def test_headers_that_carry_credentials_are_not_public():
    headers = {"Set-Cookie": "a=1", "Cookie": "a=1", "Authorization": "x", "Proxy-Authorization": "x", "ETag": "1"}
    assert public_headers(headers) == {"etag": "1"}
