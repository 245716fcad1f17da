"""Finds the keys that a page shows to its signed-in user, such as an API token on a settings page."""

import re

from lxml import etree

from crawler import tree
from crawler.rules.forgery_tokens import looks_random
from crawler.urls.parts import words

# The word ends the label, so "Token address" and "Key fingerprint" do not match.
_KEY_LABEL = re.compile(
    r"(?:token|secret|password|(?:api|access|secret|private|licen[cs]e|signing|stream|recovery|app) ?key)$"
)
_CHINESE_KEY_LABEL = re.compile(r"(?:令牌|密钥|秘钥|密码|金鑰|密碼)\W*$")
_MIN_KEY_LENGTH = 16
_MAX_KEY_LENGTH = 2000
_MAX_LABEL_LENGTH = 60


def shown_keys(root: tree.Element) -> set[str]:
    """Return the random values in fields and code elements whose name, label or preceding text calls them a key."""
    keys = set()
    labels = {label.get("for"): tree.text_of(label) for label in root.iter("label") if label.get("for")}
    last_text = ""
    for event, element in etree.iterwalk(root, events=("start", "end")):
        if event == "start" and _could_be_key(value := _value_of(element)):
            own_names = (element.get(name, "") for name in ("name", "id", "aria-label", "placeholder"))
            if any(map(_names_a_key, (*own_names, labels.get(element.get("id"), ""), last_text))):
                keys.add(value)
        text = (element.text if event == "start" else element.tail) or ""
        if re.search(r"\w", text):
            last_text = text.strip()
    return keys


def _value_of(element: tree.Element) -> str:
    if element.tag == "input" and element.get("type", "text").lower() in ("text", "password"):
        return element.get("value", "").strip()
    if element.tag in ("textarea", "code", "pre", "kbd", "samp"):
        return (element.text or "").strip()
    return ""


def _could_be_key(value: str) -> bool:
    # A value that starts with 0x is the public address of a currency's token.
    return _MIN_KEY_LENGTH <= len(value) <= _MAX_KEY_LENGTH and not value.startswith("0x") and looks_random(value)


def _names_a_key(label: str) -> bool:
    if len(label) > _MAX_LABEL_LENGTH:
        return False
    return bool(_KEY_LABEL.search(" ".join(words(label))) or _CHINESE_KEY_LABEL.search(label))
