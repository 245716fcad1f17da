"""Links and buttons that would end a session, or change something, if a crawl used them."""

import re
from urllib.parse import unquote

from crawler import urls

_VERBS = "log ?(out|off)|sign ?(out|off)|delete|remove|destroy|unsubscribe|revoke|deactivate"
_IN_A_LABEL = re.compile(
    rf"(?i)^\W*({_VERBS}|cancel|abmelden|löschen|(se )?déconne\w+|supprimer|cerrar sesión)\b"
    r"|^\W*(安全)?(退出|登出|注销|註銷|删除|刪除|移除|清空|取消|解绑|ログアウト)"
)
_IN_A_URL = re.compile(rf"(?:do |user )?({_VERBS}|del|exit|quit|tuichu)(?: \w+)?")
# "Delete" and "Sign out of this device" are commands; a longer text is a title.
_LONGEST_LABEL = 30


def is_destructive_label(label: str) -> bool:
    return len(label) <= (_LONGEST_LABEL if label.isascii() else 12) and bool(_IN_A_LABEL.search(label))


def is_destructive_url(url: str) -> bool:
    """Whether a path segment, a parameter or a value is such a verb, with at most one word after it."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|[-_+]", " ", unquote(urls.local_part(url))).lower()
    return any(_IN_A_URL.fullmatch(part) for part in re.split(r"[/?&=#;.!]", spaced))
