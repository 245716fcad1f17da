"""A URL as decoded path segments and parameters, for rules that read the words in it."""

import re
from typing import NamedTuple
from urllib.parse import unquote

from crawler.urls.syntax import local_part, site

_SCRIPT_EXTENSION = re.compile(r"(?i)\.(php\d?|as[phm]x?|jspa?|jsf|do|action|cgi|pl|py|cfm|[sx]?html?)$")
_EXTENSION = re.compile(r"\.(?=\d*[A-Za-z])[A-Za-z0-9]{2,5}$")


class UrlParts(NamedTuple):
    """The segments and parameters of a hash route follow those of the URL itself."""

    site: str
    segments: tuple[str, ...]
    parameters: tuple[tuple[str, str], ...]

    @classmethod
    def of(cls, url: str) -> "UrlParts":
        address, _, fragment = local_part(url).partition("#")
        route = fragment.lstrip("!") if fragment.startswith(("/", "!")) else ""
        segments: list[str] = []
        parameters = []
        for part in (address, route):
            path, _, query = part.partition("?")
            segments += [unquote(segment) for segment in path.split("/") if segment]
            for pair in filter(None, re.split("[&;]", query)):
                name, _, value = pair.partition("=")
                parameters.append((unquote(name), unquote(value)))
        return cls(site(url), tuple(segments), tuple(parameters))

    @property
    def names_a_file(self) -> bool:
        """Whether the path ends like report.pdf, and not like index.php."""
        name = self.segments[-1] if self.segments else ""
        return bool(_EXTENSION.search(name)) and not _SCRIPT_EXTENSION.search(name)


def without_script_extension(segment: str) -> str:
    return _SCRIPT_EXTENSION.sub("", segment)


def words(name: str) -> list[str]:
    """Split a name such as `postNew` or `post-new` into its words, in lower case."""
    return re.findall(r"[^\W_]+", split_camel_case(name))


def split_camel_case(name: str) -> str:
    """Turn `postNew` into `post new`."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()
