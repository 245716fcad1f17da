"""Recognises links and buttons that would end the session or change the site if a crawl used them."""

import re
from urllib.parse import unquote

from crawler import urls
from crawler.urls.parts import split_camel_case

_VERBS = "log ?(out|off)|sign ?(out|off)|delete|remove|destroy|unsubscribe|revoke|deactivate"
_IN_A_LABEL = re.compile(
    rf"(?i)^\W*({_VERBS}|cancel|abmelden|löschen|(se )?déconne\w+|supprimer|cerrar sesión)\b"
    r"|^\W*(安全)?(退出|登出|注销|註銷|删除|刪除|移除|清空|取消|解绑|ログアウト)"
)
_IN_A_URL = re.compile(rf"(?:do |user )?({_VERBS}|del|exit|quit|tuichu)(?: \w+)?")
# A short text, such as "Sign out of this device", is a command. A longer one is probably the title of a page.
_MAX_LABEL_LENGTH = 30
_MAX_NON_ASCII_LABEL_LENGTH = 12
_HAN = r"[\u3400-\u9fff]"
_PADDING = re.compile(rf"(?<=(?<!{_HAN}){_HAN})\s+(?={_HAN}(?!{_HAN}))")


def without_padding(label: str) -> str:
    """A short Chinese label is often drawn with a space between its characters, as in 查 看."""
    return _PADDING.sub("", label)


def is_destructive_label(label: str) -> bool:
    label = without_padding(label)
    max_length = _MAX_LABEL_LENGTH if label.isascii() else _MAX_NON_ASCII_LABEL_LENGTH
    return len(label) <= max_length and bool(_IN_A_LABEL.search(label))


def is_destructive_url(url: str) -> bool:
    """Whether a path segment, a parameter or a value is a verb such as "delete", with at most one word after it."""
    spaced = re.sub("[-_+]", " ", split_camel_case(unquote(urls.local_part(url))))
    return any(_IN_A_URL.fullmatch(part) for part in re.split(r"[/?&=#;.!]", spaced))
