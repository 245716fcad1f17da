"""The pattern of a URL: what is left when the parts that vary from page to page are replaced by `*`.

Pages with one pattern are usually made from one template. Each caller starts with `UrlPattern.of` and then makes
the pattern as wide as its job needs. For `https://example.com/news/2024/item-7.html?page=2&sort=new`:

    UrlPattern.of(url)      example.com/news/*/item-*.html?page=*&sort=new
    .without_values()       example.com/news/*/item-*.html?page&sort
    .with_any_values()      example.com/news/*/item-*.html?page=*&sort=*
    .without_query()        example.com/news/*/item-*.html
    .without_ids()          example.com/news/*/*.html?page=*&sort=new
    .with_first_word()      example.com/news/*/item?page=*&sort=new
    .with_any_name()        example.com/news/*/*?page=*&sort=new
    .with_first_folder()    example.com/news/*/*?page=*&sort=new
"""

import re
from dataclasses import dataclass, replace
from typing import Self

from crawler import urls

MONTHS = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_MONTH_NAMES = (
    "jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?|oct(ober)?|(nov|dec)(ember)?"
)
# A minus sign belongs to the number only at the start of a value, as in `?offset=-3`.
_NUMBER_OR_MONTH = re.compile(rf"(?i)(?<=[/=])-\d+|\d+|(?<=[/=-])({_MONTH_NAMES})(?![a-z])")
_WORD = re.compile(r"[\w*-]+")
_MAX_PATTERN_LENGTH = 300


@dataclass(frozen=True)
class UrlPattern:
    """`folders` and `name` are the segments of the path, with those of a hash route. `query` holds its parameters."""

    site: str
    folders: tuple[str, ...]
    name: str
    query: tuple[str, ...]

    @classmethod
    def of(cls, url: str) -> Self:
        """Make the narrowest pattern, in which only numbers and the names of months vary."""
        local = _NUMBER_OR_MONTH.sub("*", urls.local_part(url).replace("/#", "#", 1))
        path, _, query = local.partition("?")
        *folders, name = path.strip("/").split("/")
        return cls(urls.site(url), tuple(folders), name, tuple(query.split("&")) if query else ())

    def without_values(self) -> Self:
        """Keep only the names of the query parameters, in sorted order."""
        return replace(self, query=tuple(sorted({pair.partition("=")[0] for pair in self.query})))

    def with_any_values(self) -> Self:
        """Keep the parameters in their order, so that the pattern can be used in `scope.exclude`."""
        return replace(self, query=tuple(f"{pair.partition('=')[0]}=*" for pair in self.query))

    def without_query(self) -> Self:
        return replace(self, query=())

    def without_ids(self) -> Self:
        """Treat each word of the path that holds a number as an id, such as a hash or a UUID."""

        def widen(segment: str) -> str:
            return _WORD.sub(lambda word: "*" if "*" in word[0] else word[0], segment)

        return replace(self, folders=tuple(map(widen, self.folders)), name=widen(self.name))

    def with_first_word(self) -> Self:
        """Keep only the first word of the last segment."""
        return replace(self, name=re.split(r"[._~-]", self.name)[0])

    def with_any_name(self) -> Self:
        return replace(self, name="*")

    def with_first_folder(self) -> Self:
        """Keep only the first folder and the number of segments."""
        return replace(self, folders=(*self.folders[:1], *("*" for _ in self.folders[1:])), name="*")

    @property
    def varies(self) -> bool:
        """Whether more than one URL has this pattern."""
        return "*" in self.local_part

    @property
    def local_part(self) -> str:
        """The pattern without its site, cut to a length that is cheap to keep in memory."""
        text = "/" + "/".join((*self.folders, self.name))
        if self.query:
            text += "?" + "&".join(self.query)
        return text[:_MAX_PATTERN_LENGTH]

    def __str__(self) -> str:
        return self.site + self.local_part
