"""Judges a control by its label and its icon: whether a click on it may change the site, or only shows something."""

import re

from crawler.rules.destructive import is_destructive_label, without_padding
from crawler.urls.parts import split_camel_case

_CHANGING_LABEL = re.compile(
    r"(?i)\W*(del|erase|trash|discard|purge|drop|clear|reset|approve|reject|publish|disable|enable|ban|block|submit"
    r"|save|send|pay|confirm|ok|yes)(\W+(all|it|this|now|selected|item|row))?\W*"
    r"|\W*(批量|彻底|立即|确认)?(删除|作废|撤销|撤回|驳回|停用|禁用|启用|提交|保存|重置|确[定认]|支付|削除)\W*"
    r"|\W*[🗑❌✖✕×]\W*"
)
_CHANGING_HINT = re.compile(
    r"(?<![a-z])(del|delete|remove|destroy|trash|(?<!cgi-)bin|erase|danger|logout|confirm)(?![a-z])|删除"
)
_SHOWING = re.compile(
    r"(?i)(?<![a-z])(view|details?|open|show|more|read|preview|see|info|expand|eye|visibility|go|visit)(?![a-z])"
    r"|查看|详情|詳情|詳細|详细|更多|预览|展开|进入|阅读"
)
# A longer text is a title or a whole row, and the hints then describe its parts.
_MAX_BUTTON_LABEL_LENGTH = 12


def may_change_site(label: str, hints: str) -> bool:
    """`hints` holds the class names, titles and inline handlers of the control and its icon."""
    if is_destructive_label(label) or _CHANGING_LABEL.fullmatch(without_padding(label)):
        return True
    return len(label) <= _MAX_BUTTON_LABEL_LENGTH and bool(_CHANGING_HINT.search(split_camel_case(hints)))


def only_shows(label: str, hints: str) -> bool:
    """Whether a button says that it shows something, as "View" does. An icon is judged by its names."""
    if may_change_site(label, hints) or label.lower().startswith("mark"):
        return False
    return bool(_SHOWING.search(without_padding(label) or split_camel_case(hints)))
