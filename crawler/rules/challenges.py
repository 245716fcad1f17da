"""Recognises a challenge or block page, so that it is reported and never saved as content."""

import re

from crawler import tree
from crawler.model import Fetched

_PHRASES = re.compile(
    r"^just a moment|^attention required|checking (your browser|if the site connection)|^access denied"
    r"|verify(ing)? (that )?you are (a )?human|are you a (robot|human)|^robot check|pardon our interruption"
    r"|unusual traffic from|you have been blocked|(complete|solve) the (captcha|security check)|^captcha$"
    r"|^(百度|网站)?安全验证|^人机(身份)?验证|^访问验证|^滑动验证|请完成.{0,6}验证|请(按住|拖动)滑块"
    r"|(访问|请求|操作)(过于|太)频繁|访问被(拒绝|阻断|拦截)|异常(访问|流量|请求)|验证码拦截",
    re.IGNORECASE,
)
_VENDORS = {
    "Cloudflare": rb"_cf_chl_opt|cf-browser-verification|id=\"challenge-form\"|cf-error-details",
    "DataDome": rb"captcha-delivery\.com/(captcha|interstitial|c\.js|i\.js)",
    "HUMAN": rb"id=\"px-captcha\"",
    "Imperva": rb"Incapsula incident ID",
    "Anubis": rb"id=\"anubis_challenge\"",
    "Alibaba": rb"_____tmd_____/punish",
}
# An article may mention the same phrases. So only a short page with few links can be a challenge.
_MAX_TEXT_LENGTH = 800
_MAX_LINKS = 5


def challenge_in_error(headers: dict[str, str], body: bytes) -> str | None:
    """Return the reason to report if this error response is a challenge, or else None."""
    if headers.get("cf-mitigated") == "challenge":
        return _reason("Cloudflare")
    if headers.get("x-amzn-waf-action"):
        return _reason("AWS WAF")
    pieces = re.findall(r">([^<]+)", body.decode(errors="replace"))
    return _by_vendor(body) or _by_phrase(pieces)


def challenge_in_page(fetched: Fetched) -> str | None:
    """Return the reason to report if this page, which loaded without an error, is a challenge, or else None."""
    if not fetched.captures or len(fetched.captures[0].xml) > 500_000:
        return None
    root = fetched.captures[0].root
    if sum(1 for _ in root.iter("a")) > _MAX_LINKS or len(tree.text_of(root)) > _MAX_TEXT_LENGTH:
        return None
    if any(field.get("type") == "password" for field in root.iter("input")):
        return None
    headings = [tree.text_of(heading) for heading in root.iter("h1", "h2")] or [tree.text_of(root)[:120]]
    return _by_vendor(fetched.captures[0].xml) or _by_phrase([fetched.title or "", *headings[:2]])


def _by_vendor(markup: bytes) -> str | None:
    return next((_reason(name) for name, pattern in _VENDORS.items() if re.search(pattern, markup)), None)


def _by_phrase(texts: list[str]) -> str | None:
    match = next(filter(None, (_PHRASES.search(text.strip()) for text in texts)), None)
    if match is None:
        return None
    return _reason(f'"{match[0]}"')


def _reason(evidence: str) -> str:
    return f"blocked: a challenge or block page ({evidence})"
