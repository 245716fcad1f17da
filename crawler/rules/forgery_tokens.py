"""Recognises anti-forgery tokens. A site puts one in a link exactly when following the link changes something."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from urllib.parse import unquote

from crawler import tree, urls
from crawler.urls.identity import is_tracking_parameter
from crawler.urls.parts import UrlParts, without_script_extension, words

# A token is replaced with this before its page is stored. So a stored link still shows that it had one.
TOKEN_MASK = "redacted-token"

_CERTAIN = "csrf|xsrf|(?<!an)(?<!pro)(?<!re)(?<!de)nonce|forgery|authenticity|requestverification"
_CERTAIN_NAME = re.compile(rf"{_CERTAIN}|^(sess(ion)?key|sectok(en)?|crumb|(my)?(form|post|request)(key|hash|token))$")
# Sites also use these names to sign a download.
_LIKELY_NAME = re.compile(r"token$|^tok$|^tokenauth$")
# Sites also use these names for ids, so they count only in a link that names an action.
_POSSIBLE_NAME = re.compile(r"hash$|^(auth(key|code)?|security|verify|checksum|)$")
_PAGING_NAME = re.compile("page|paging|pagination|next|prev|continu|cursor|skip|sync|scroll|share|invite|preview")
_SIGNATURE_NAME = re.compile(r"expir|^exp$|^e$|deadline|signature|^sig$|^sign$|^policy$")
_ACTION_NAME = re.compile(r"action|^(act|do|op|cmd|task|mode|method)$")
_DOWNLOAD_WORD = re.compile(
    r"(download|attachment|file|document|asset|image|video|blob)s?|dl|media|raw|export|get|getfile|pdf"
)
_READING_WORD = re.compile(
    r"(view|show|display|read|detail|preview|print|history|info|browse|list|search|comment|log|diff|tree|commit)s?"
    r"|(view|show)\w+"
)
# These name a thing or a way to show it, so their values may be repeated without being tokens.
_ID_WORD = re.compile(
    r"\w*ids?|slug|sku|isbn|code|number|no|name|title|ref|rev|revision|commit|sha|branch|tag|v|ver|version|q|query"
    r"|search|keyword|cursor|after|before|url|path|file|doc|document|item|product|order|user|account|project|post"
    r"|article|story|category|folder|group|team|workspace|org|tenant|session|page|sort|tab|view|lang|locale|filter"
)
_VIEW_NAME = re.compile(r"(?i)paged?|p|sort|order(by)?|tab|limit|offset|start|size|lang|v|ver|version")
_WORD_OR_NUMBER = re.compile(r".{0,5}|\d{6,9}|[A-Z]?[a-z]{1,12}")
_TOKEN_CHARACTERS = re.compile(r"[A-Za-z0-9][\w+/=\\.,:~|-]{7,}|[_+-][\w+/=-]{15,}", re.ASCII)
_HEXADECIMAL = re.compile(r"(?=.*\d)(?=.*[a-f])[0-9a-f]{8,}")
_CHANGE_OF_KIND = re.compile(r"(?<=[A-Za-z])\d|(?<=\d)[A-Za-z]|(?<=[a-z])[A-Z]")
_LETTERS = re.compile(r"(?:(?<!\d)[A-Z][a-z]{3,}|(?<![A-Za-z\d])[a-z]{5,})(?![a-z\d])")
# The value is a quoted string, or is in a query. Anything else in a script is a variable or a number.
_IN_SOURCE = re.compile(
    rb"""(?:csrf|xsrf|(?<!an)nonce|sesskey|sectok|formhash)[\w-]{0,30}"""
    rb"""(?:(?:\\?["']|&quot;)?\s{0,3}[:=]\s{0,3}(?:\\?["']|&quot;)|=|%3d)([\w+/=-]{8,})""",
    re.IGNORECASE,
)
_GROUP_IN_SOURCE = re.compile(rb"""(?i)(?:nonces?|csrf_?tokens?)["']?\s{0,3}:\s{0,3}\{([^{}]{1,2000})\}""")
_QUOTED_VALUE = re.compile(rb""":\s{0,3}["']([\w+/=-]{8,})""")
_LIKELY_IN_SOURCE = re.compile(rb"""\b(\w{0,30}[Tt]oken)["']?\s{0,3}[:=]\s{0,3}["']([\w+/=-]{16,})""")
_URL_ATTRIBUTES = {"a": "href", "area": "href", "iframe": "src", "frame": "src", "form": "action"}


def has_token(url: str, *, by_any_name: bool = True) -> bool:
    """Whether the URL alone shows that it carries a token. Without `by_any_name`, a plain `token=` does not count."""
    if not by_any_name:
        return any(is_token_name(name) for name, _ in UrlParts.of(url).parameters)
    return TOKEN_MASK in url or bool(_named_tokens(UrlParts.of(url)))


def tokens_in_url(url: str) -> set[str]:
    return _named_tokens(UrlParts.of(url))


def tokens_in_source(source: bytes) -> set[str]:
    """Return the tokens that a script, JSON or an attribute names, as in `"csrfToken": "..."`."""
    in_groups = [value for group in _GROUP_IN_SOURCE.findall(source) for value in _QUOTED_VALUE.findall(group)]
    values = (value.decode() for value in (*_IN_SOURCE.findall(source), *in_groups))
    return {value for value in values if looks_random(value) or re.fullmatch("[0-9a-f]{10,}", value)}


def tokens_in_scripts(html: bytes, shown: bytes) -> set[str]:
    """Return the values that a page's scripts keep under a name such as `editToken`.

    Such a value may also sign a download or an image. So it does not count if a URL in the capture `shown` has it.
    """
    pairs = {(name.decode(), value) for name, value in _LIKELY_IN_SOURCE.findall(html)}
    in_urls = b" ".join(re.findall(rb'(?:href|src)="[^"]*', shown)) if pairs else b""
    values = (value.decode() for name, value in pairs if _is_likely_token_name(name) and value not in in_urls)
    return set(filter(looks_random, values))


def tokens_in_page(root: tree.Element, page_url: str, other_urls: Iterable[str] = ()) -> set[str]:
    """Return the values that are tokens, by their names or by how the page repeats them."""
    links = [UrlParts.of(url) for url in {*_urls_in(root, page_url), *other_urls} if urls.is_web(url)]
    tokens = {token for link in links for token in _named_tokens(link)}
    fields: dict[str, set[str]] = defaultdict(set)
    for name, value in _hidden_values(root):
        if is_token_name(name) or (_is_likely_token_name(name) and looks_random(value)):
            tokens.add(value)
        elif looks_random(value) and not _is_id_name(name, page_url):
            fields[name].add(value)
    own_links = [link for link in links if link.site == urls.site(page_url) and not is_download(link)]
    # A field with several values on one page holds the ids of a list's rows.
    in_forms = {value for values in fields.values() if len(values) == 1 for value in values}
    repeated = _repeated_values(own_links, in_forms, page_url)
    if repeated:
        # The page's own address and its visible text hold ids, and never tokens.
        public = unquote(page_url) + " " + tree.text_of(root)
        tokens |= {value for value in repeated if value not in public}
    return tokens


def tokens_only_in_forms(root: tree.Element, page_url: str) -> dict[str, str]:
    """Return, by field name, the hashes that only forms hold. Most are tokens, but nothing proves it."""
    fields: dict[str, set[str]] = defaultdict(set)
    for field in root.iter("input"):
        name, value = field.get("name", ""), field.get("value", "")
        is_hash = re.fullmatch(r"[0-9a-f]{10,}\W{0,2}", value) and looks_random(value)
        if is_hash and field.get("type", "").lower() in ("hidden", "checkbox") and not _is_id_name(name, page_url):
            fields[name].add(value)
    single = {name: values.pop() for name, values in fields.items() if len(values) == 1}
    if not single:
        return {}
    references = (element.get(name, "") for element in root.iter("*") for name in ("href", "src"))
    public = " ".join([page_url, tree.text_of(root), *references])
    return {name: value for name, value in single.items() if value not in public}


def looks_random(value: str) -> bool:
    """Whether letters and digits alternate more often than they do in words, dates, slugs and names of variables."""
    if not _TOKEN_CHARACTERS.fullmatch(value) or "://" in value:
        return False
    if _HEXADECIMAL.fullmatch(value):
        return True
    if len(value) < 20 and not re.search("[A-Za-z0-9]{8}", value):
        return False
    return len(_CHANGE_OF_KIND.findall(value)) >= max(2, len(value) // 10) and not _is_made_of_words(value)


def _is_made_of_words(value: str) -> bool:
    """Whether much of the value is letters that can be pronounced, as in `wpcat2tag-importer` or `apiSettings`."""
    runs = (run.lower() for run in _LETTERS.findall(value))
    in_words = sum(len(run) for run in runs if 4 * len(re.findall("[aeiouy]", run)) >= len(run) and run.strip("abcdef"))
    return in_words > 0.4 * len(value) and len(re.findall(r"\d+", value)) < 3


def is_token_name(name: str) -> bool:
    """Whether a parameter, field or cookie with this name can only hold an anti-forgery token."""
    return bool(_CERTAIN_NAME.search("".join(words(name))))


def _is_likely_token_name(name: str) -> bool:
    joined = "".join(words(name))
    return bool(_LIKELY_NAME.search(joined)) and not _PAGING_NAME.search(joined)


def _is_id_name(name: str, url: str) -> bool:
    """Whether the name is that of an id, such as `product`, or is a word of the path, as `ledger` is in /ledgers/."""
    last_word = (words(name) or [""])[-1]
    if _ID_WORD.fullmatch(last_word) or _PAGING_NAME.search(name.lower()) or is_tracking_parameter(name):
        return True
    # Frameworks start the names of their own fields with an underscore.
    is_own_word = len(last_word) > 3 and not name.startswith("_")
    return is_own_word and last_word in urls.local_part(url).partition("?")[0].lower()


def _named_tokens(link: UrlParts) -> set[str]:
    # Some frameworks write parameters as path segments: /cart/add/form_key/VALUE.
    in_path = [pair for pair in zip(link.segments, link.segments[1:], strict=False) if looks_random(pair[1])]
    tokens = set()
    for name, value in (*link.parameters, *in_path):
        if _is_token_parameter(name, value, link):
            tokens.add(value)
        elif value == "1" and re.fullmatch("[0-9a-f]{32}", name):
            # Here the token is the parameter's name.
            tokens.add(name)
    return tokens


def _is_token_parameter(name: str, value: str, link: UrlParts) -> bool:
    if value and is_token_name(name):
        return name.lower() != "nonce" or not _has_own_nonce(link)
    if _is_likely_token_name(name):
        return not _WORD_OR_NUMBER.fullmatch(value) and not is_download(link)
    return bool(_POSSIBLE_NAME.search("".join(words(name)))) and looks_random(value) and _names_an_action(link, name)


def _names_an_action(link: UrlParts, token_name: str) -> bool:
    """Whether another parameter has a word as its value, as in `mark=forums`, and the link does not only read."""
    others = [pair for pair in link.parameters if pair[0] != token_name]
    has_verb = any(re.fullmatch("[A-Za-z_-]+", value) and not _is_id_name(name, "") for name, value in others)
    return has_verb and not is_download(link) and not _only_reads(link)


def _only_reads(link: UrlParts) -> bool:
    """Whether the link's action, or else the end of its path, is a word such as `view` or `history`."""
    verbs = [value for name, value in link.parameters if _ACTION_NAME.search(name.lower()) or name == "a"]
    # Any other parameter may be the real action, as in /list?approve=4.
    others = [name for name, value in link.parameters if not looks_random(value) and not _VIEW_NAME.fullmatch(name)]
    if not verbs and all(_is_id_name(name, "") for name in others):
        verbs = [without_script_extension(segment) for segment in link.segments[-1:]]
    return any(_READING_WORD.fullmatch(verb.lower()) for verb in verbs)


def _has_own_nonce(link: UrlParts) -> bool:
    """A signed download and a request for single sign-on have a nonce that is not an anti-forgery token."""
    return (_is_signed(link) and is_download(link)) or any(name == "client_id" for name, _ in link.parameters)


def _is_signed(link: UrlParts) -> bool:
    return any(_SIGNATURE_NAME.search(name.lower()) for name, _ in link.parameters)


def is_download(link: UrlParts) -> bool:
    actions = [value.lower() for name, value in link.parameters if _ACTION_NAME.search(name.lower())]
    if actions:
        return all(_DOWNLOAD_WORD.fullmatch(action) or action in ("get", "view") for action in actions)
    if any(name in ("download", "dl") for name, _ in link.parameters):
        return True
    # An action in an API often ends in .json.
    if _is_signed(link) or (link.names_a_file and not link.segments[-1].endswith((".json", ".js"))):
        return True
    names = [words(segment.partition(".")[0]) for segment in link.segments if not re.search(r"\d", segment)]
    if any("download" in name for name in names):
        return True
    last_word = names[-1][-1] if names and names[-1] else ""
    if last_word in ("fetch", "serve", "stream", "thumb"):
        return any(re.search(r"\.\w{2,4}$", value) for _, value in link.parameters)
    return bool(_DOWNLOAD_WORD.fullmatch(last_word))


def _urls_in(root: tree.Element, page_url: str) -> Iterator[str]:
    for element in root.iter(*_URL_ATTRIBUTES):
        reference = element.get(_URL_ATTRIBUTES[str(element.tag)])
        if reference and (url := urls.resolve(reference.strip(), root.get("_base") or page_url)):
            yield url


def _hidden_values(root: tree.Element) -> Iterator[tuple[str, str]]:
    """Yield the name and value of each hidden field, and of each meta tag that may hold a token."""
    for element in root.iter("input", "meta"):
        name = element.get("name") or element.get("id") or ""
        if element.tag == "meta":
            value = element.get("content", "")
            # One tag may give the name of the token's parameter, and another its value.
            if looks_random(value):
                yield name, value
        elif element.get("type", "").lower() == "hidden" and element.get("value"):
            yield name, element.get("value", "")


def _repeated_values(links: list[UrlParts], in_forms: set[str], page_url: str) -> set[str]:
    """Return the values of links that a form has too, or that links to different actions share."""
    actions: dict[str, set[tuple[str, ...]]] = defaultdict(set)
    alternatives: dict[tuple[object, ...], set[str]] = defaultdict(set)
    is_read, with_object = set(), set()
    for link in links:
        for name, value in link.parameters:
            if not looks_random(value) or _is_id_name(name, page_url):
                continue
            others = tuple(pair for pair in link.parameters if pair[0] != name)
            actions[value].add(_action_of(link, others))
            alternatives[link.segments, others, name].add(value)
            if _only_reads(link):
                is_read.add(value)
            elif _has_object(link.segments, others):
                with_object.add(value)
    # A value is an id if a link only reads it, and no action names another object beside it.
    ids = is_read - with_object
    # If two links differ in one value alone, that value is the object too.
    varying = {value for values in alternatives.values() if len(values) > 1 for value in values}
    shared = {value for value in actions if len(actions[value]) > 1} - varying
    return (shared | (in_forms & actions.keys())) - ids


def _has_object(segments: Iterable[str], parameters: Iterable[tuple[str, str]]) -> bool:
    if any(segment.isdigit() for segment in segments):
        return True
    return any(
        (value.isdigit() or _is_id_name(name, "")) and not _VIEW_NAME.fullmatch(name) for name, value in parameters
    )


def _action_of(link: UrlParts, parameters: Iterable[tuple[str, str]]) -> tuple[str, ...]:
    """Return what a link does, without the ids of what it does it to."""
    verbs = [f"{name}={value}" for name, value in parameters if not _is_id_name(name, "")]
    return tuple(re.sub(r"[^=]*\d.*", "", part) for part in (*link.segments, *sorted(verbs)))
