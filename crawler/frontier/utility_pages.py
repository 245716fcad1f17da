"""Recognising links to utility pages: those that operate on content, or show it again in another form.

They are the pages for editing, history, diffs, logins, printing, replying, feeds, sorting and filtering.
"""

import re
from functools import lru_cache
from urllib.parse import parse_qsl, unquote

from crawler import urls

# These words name a utility page wherever they stand as a whole path segment or as the value of a command parameter.
_UTILITY_WORDS = (
    r"(user[-_]?)?(log|sign)[-_]?(in|on|out|up)|register|create[-_]?account|(forgot|lost|reset)[-_]?password"
    r"|edit|diff|blame|print|printable|reply|newreply|rss|atom|feed|trackback|what[-_]?links[-_]?here"
)
# These words may also be the subject of an article, so they count only in a link that is about the page it is on.
_ACTION_WORDS = r"history|revisions?|versions?|compare|raw|source|share|quote|info|export|cite"
_UTILITY_SEGMENT = re.compile(rf"(?i)(\w+[:-])?({_UTILITY_WORDS})(\.(php|aspx?|jsp|do|action|html?))?")
_ACTION_SEGMENT = re.compile(rf"(?i){_ACTION_WORDS}")
_UTILITY_EXTENSION = re.compile(r"(?i)\.(rss|atom|diff|patch)$")
_COMMAND_PARAMETER = re.compile(r"(?i)action|act|do|mode?|op|cmd|task|view|tab|layout|tmpl|format|output|title")
_COMMAND_VALUE = re.compile(rf"(?i)[_\W]?({_ACTION_WORDS})")
_VARIANT_PARAMETER = re.compile(
    r"(?i)(\w+_)?(sort|order)([-_]?(by|dir|field|order|type))?|dir(ection)?|filter([-_\[].*)?|(min|max)[-_]?price"
    r"|per[-_]?page|page[-_]?size|display|style|skin|theme|print(able)?|share|feed"
    r"|old[-_]?id|diff|rev(ision)?|reply[-_]?to\w*|return[-_]?(to|url)|redirect[-_]?(to|url|uri)"
)
# A parameter with one of these names selects different content, and not another view of the same content.
_CONTENT_PARAMETER = re.compile(r"(?i).*(id|page[ds]?|page_?(no|num|index)|offset|start|cursor|after|before)|pn?|title")
_UTILITY_LABEL = re.compile(
    r"(?i)\W*(log ?in|sign ?(in|up)|register|create (an )?account|edit( (this )?page| source)?|view (history|source)"
    r"|(page|revision) history|print(able version| this page)?|reply|permalink|permanent link"
    r"|登录|登入|注册|註冊|编辑|編輯|查看历史|历史版本|打印(本页|页面)?|回复|回覆)\W*"
)


def utility_pattern(url: str, link_text: str, source: str) -> str | None:
    """If a link on the page `source` leads to a utility page, return a `scope.exclude` pattern for its kind."""
    path, parameters = _split(url)
    source_path, source_parameters = _split(source)
    if pattern := _pattern_in_path(path):
        return pattern
    # A list that the user seeded with `?sort=new` keeps that parameter on its later pages, which are content.
    changed = [pair for pair in parameters if path != source_path or pair not in source_parameters]
    for name, value in changed:
        if _VARIANT_PARAMETER.fullmatch(name):
            return f"re:[?&]{re.escape(name)}="
        is_command = _UTILITY_SEGMENT.fullmatch(value) or (name != "title" and _COMMAND_VALUE.fullmatch(value))
        if is_command and _COMMAND_PARAMETER.fullmatch(name):
            return f"re:[?&]{re.escape(name)}={re.escape(value)}"
    if pattern := _action_on_source(path, source_path):
        return pattern
    if path == source_path and len(parameters) > 1 and changed and _only_filters(parameters):
        return f"{path}?*"
    if _UTILITY_LABEL.fullmatch(link_text):
        return path + ("?*" if parameters else "")
    return None


@lru_cache(maxsize=8192)
def _split(url: str) -> tuple[str, tuple[tuple[str, str], ...]]:
    path, _, query = urls.local_part(url).partition("?")
    return unquote(path), tuple(parse_qsl(query))


@lru_cache(maxsize=8192)
def _pattern_in_path(path: str) -> str | None:
    if extension := _UTILITY_EXTENSION.search(path):
        return f"*{extension[0]}"
    for segment in path.split("/"):
        match = _UTILITY_SEGMENT.fullmatch(segment)
        # A prefix is a namespace, as in `Special:Login`, or a short one of a script's name. `fine-print` has neither.
        if match and (not match[1] or match[1].endswith(":") or match[0].endswith(".php")):
            return _segment_pattern(segment)
    return None


@lru_cache(maxsize=8192)
def _has_action_segment(path: str) -> bool:
    return any(map(_ACTION_SEGMENT.fullmatch, path.split("/")))


def _action_on_source(path: str, source_path: str) -> str | None:
    """Recognise `/doc/history` and `/repo/raw/a.txt` on the pages `/doc` and `/repo/src/a.txt`."""
    if not _has_action_segment(path):
        return None
    segments, source_segments = path.strip("/").split("/"), source_path.strip("/").split("/")
    for position, segment in enumerate(segments):
        if position and _ACTION_SEGMENT.fullmatch(segment) and segment not in source_segments:
            is_last = position == len(segments) - 1
            has_same_subject = segments[:-1] == source_segments if is_last else segments[-1] == source_segments[-1]
            # `/about/history` is an article. A page with a history of its own is deeper in the site, or has a number.
            is_about_an_item = position > 1 or not is_last or segments[0].isdigit()
            if has_same_subject and is_about_an_item:
                return _segment_pattern(segment)
    return None


def _segment_pattern(segment: str) -> str:
    return f"re:/{re.escape(segment)}([/?]|$)"


def _only_filters(parameters: tuple[tuple[str, str], ...]) -> bool:
    return not any(_CONTENT_PARAMETER.fullmatch(name) for name, _ in parameters)
