"""The filter on one field. What its text means depends on whether the field holds numbers, dates or text."""

import operator
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

from crawler.analysis.field_values import as_text, format_value, is_number
from crawler.analysis.filter_operands import currency_codes, date_in, number_in, read_number, read_period
from crawler.analysis.filter_syntax import Condition, normalize, parse
from crawler.errors import ConfigError
from crawler.model import Row
from crawler.rules.detect.money import currency_sign_of
from crawler.rules.fields import BOOLEANS
from crawler.text.tokens import fold

_COMPARE: dict[str, Callable[[Any, Any], bool]] = {
    ">=": operator.ge,
    "<=": operator.le,
    ">": operator.gt,
    "<": operator.lt,
    "=": operator.eq,
    "!=": operator.ne,
}
_NUMBER_WORDS = {">=": "at least", "<=": "at most", ">": "over", "<": "under", "=": "equal to", "!=": "not"}
_ORDER_WORDS = {">=": "from", "<=": "up to", ">": "after", "<": "before", "=": "in", "!=": "not in"}
_HELP = {
    "number": "a number or a range of numbers. Write, for example, 100-500, >100, ..500 or =250",
    "date": "a date or a range of dates. Write the year first, as in 2024-03, >=2024-03-15 or 2024-01-01..2024-06-30",
    "bool": "yes or no",
}
_LEADING_OPERATOR = re.compile(r"\s*([=＝≠]|[!！][=＝])(.*)", re.DOTALL)
_SAMPLE_SIZE = 500

# It is called again for each pass, so that an export need not hold the records in memory.
Rows = Callable[[], Iterable[Row]]


class FieldFilter(NamedTuple):
    """`meaning` says how the text was read, as in "is over 100"."""

    field: str
    meaning: str
    matches: Callable[[Row], bool]

    def __str__(self) -> str:
        return f"{self.field or 'the record'} {self.meaning}"


def _items(value: Any) -> list[Any]:
    if isinstance(value, list):
        return [item for item in value if item not in (None, "")]
    return [] if value in (None, "") else [value]


class Column:
    """The values of one field. Each item of a list counts as a value."""

    def __init__(self, name: str, rows: Rows) -> None:
        self.name = name
        self._rows = rows

    def _values(self) -> Iterator[Any]:
        return (item for row in self._rows() for item in _items(row.get(self.name)))

    @cached_property
    def _sample(self) -> list[Any]:
        return list(islice(self._values(), _SAMPLE_SIZE))

    @cached_property
    def kind(self) -> str:
        """One of "number", "date", "bool" and "text"."""
        if any(map(is_number, self._sample)):
            return "number"
        if any(isinstance(value, bool) for value in self._sample):
            return "bool"
        return "date" if 2 * sum(date_in(value) is not None for value in self._sample) > len(self._sample) else "text"

    @cached_property
    def _has_numbers(self) -> bool:
        return any(number_in(value) is not None for value in self._sample)

    @cached_property
    def _is_money(self) -> bool:
        if any(isinstance(value, str) and ("万" in value or currency_sign_of(value)) for value in self._sample):
            return True
        return any(f"{self.name}_currency" in row for row in islice(self._rows(), _SAMPLE_SIZE))

    def sort_key(self, value: Any) -> tuple[int, Any]:
        """Numbers and dates are in their own order, also where they are stored as text."""
        if self.kind == "date":
            return (0, day) if (day := date_in(value)) else (1, format_value(value))
        if self._has_numbers and (number := number_in(value)) is not None:
            return 0, number
        return 1, fold(format_value(value))

    def describe(self) -> str:
        """Say which values the field has, for a person whose filter has matched none."""
        if not self._sample:
            return f"No record has a value for {self.name}."
        if self.kind in ("number", "date"):
            values = [
                value
                for value in map(date_in if self.kind == "date" else number_in, self._values())
                if value is not None
            ]
            return f"Its values run from {format_value(min(values))} to {format_value(max(values))}."
        examples = islice(dict.fromkeys(_quoted(format_value(value)) for value in self._sample), 3)
        return f"Its values include {', '.join(examples)}."

    def filter(self, text: str) -> FieldFilter:
        """Raise ConfigError, with advice, if the text makes no sense for this field."""
        text = text.strip()
        if match := _LEADING_OPERATOR.fullmatch(text):
            exact = self._exactly(match[2], is_negated=normalize(match[1]) != "=")
            # A group's link has this form, so a text that looks like a range must stay a text.
            if self.kind == "text" or not match[2] or self._has_text(match[2]):
                return exact
            return self._typed(text) or self._refuse(text)
        if not self._sample:
            return FieldFilter(self.name, f"matches {_quoted(text)}", lambda row: False)
        if self.kind != "text":
            return self._typed(text) or self._containing_if_any(text) or self._refuse(text)
        if normalize(text).startswith(("<", ">")):
            return self._numbers_in_text(text) or self._by_alphabet(text)
        return self._containing_if_any(text) or self._numbers_in_text(text) or self._containing(*text.split("|"))

    def _refuse(self, text: str) -> FieldFilter:
        raise ConfigError(f"The filter {_quoted(text)} on {self.name} is not {_HELP[self.kind]}.")

    def _of_items(self, meaning: str, test: Callable[[Any], bool]) -> FieldFilter:
        name = self.name

        def matches(row: Row) -> bool:
            value = row.get(name)
            return any(map(test, _items(value))) if isinstance(value, list) else value is not None and test(value)

        return FieldFilter(name, meaning, matches)

    def _has_text(self, text: str) -> bool:
        """Whether a field of numbers or dates has this value as a text, such as "on request"."""
        return text in self._values()

    def _exactly(self, text: str, *, is_negated: bool) -> FieldFilter:
        # A text box cannot hold a line break, so white space is not compared.
        wanted = "".join(text.split())
        if not wanted:
            meaning = "is not empty" if is_negated else "is empty"
            return FieldFilter(self.name, meaning, lambda row: bool(_items(row.get(self.name))) == is_negated)
        meaning = f"is {'not ' if is_negated else ''}{_quoted(text.strip())}"
        equal = self._of_items(meaning, lambda value: "".join(as_text(value).split()) == wanted)
        return equal._replace(matches=lambda row: not equal.matches(row)) if is_negated else equal

    def _containing(self, *texts: str) -> FieldFilter:
        choices = [text.strip() for text in texts if text.strip()] or ["|"]
        pattern = re.compile("|".join(re.escape(fold(choice)) for choice in choices))

        def test(value: Any) -> bool:
            shown = value if isinstance(value, str) else f"{as_text(value)} {format_value(value)}"
            return pattern.search(fold(shown)) is not None

        return self._of_items(f"contains {' or '.join(map(_quoted, choices))}", test)

    def _containing_if_any(self, text: str) -> FieldFilter | None:
        containing = self._containing(text)
        return containing if any(map(containing.matches, self._rows())) else None

    def _typed(self, text: str) -> FieldFilter | None:
        if self.kind == "bool":
            wanted = BOOLEANS.get(normalize(text).lower().removeprefix("!").removeprefix("=").strip())
            if wanted is None:
                return None
            wanted = wanted != normalize(text).startswith("!")
            return self._of_items(f"is {as_text(wanted)}", lambda value: value is wanted)
        with suppress(ValueError):
            return self._dates(text) if self.kind == "date" else self._numbers(text)
        return None

    def _dates(self, text: str) -> FieldFilter:
        alternatives = parse(text, read_period)

        def compare(day: str, condition: Condition) -> bool:
            # Comparing only the length that both have makes `<=2024-03` include all of March.
            period = condition.operand
            return _COMPARE[condition.operator](day[: len(period)], period[: len(day)])

        def test(value: Any) -> bool:
            day = date_in(value)
            return day is not None and any(all(compare(day, one) for one in group) for group in alternatives)

        return self._of_items(_meaning(alternatives, _ORDER_WORDS) + self._left_out(date_in), test)

    def _numbers(self, text: str) -> FieldFilter:
        # In a price, 1W is 1万. Anywhere else the capital letter is more likely to mean watts.
        alternatives = parse(re.sub(r"(?<=\d)[WＷ]", "w", text) if self._is_money else text, read_number)
        tests = [[(_COMPARE[sign], operand) for sign, operand in group] for group in alternatives]

        def test(value: Any) -> bool:
            number = number_in(value)
            return number is not None and any(all(holds(number, bound) for holds, bound in group) for group in tests)

        found = self._of_items(_meaning(alternatives, _NUMBER_WORDS) + self._left_out(number_in), test)
        if re.fullmatch(r"[\d.,]+", text) and ".." not in text:
            # Digits alone also find the numbers that contain them, as they do in any other field.
            containing = self._containing(text)
            return containing._replace(matches=lambda row: found.matches(row) or containing.matches(row))
        return self._in_currency(found, currency_sign_of(unicodedata.normalize("NFKC", text).upper()))

    def _left_out(self, read: Callable[[Any], Any]) -> str:
        """Tell of the values that a comparison cannot read, such as "on request" or an ambiguous date."""
        example = next((value for value in self._sample if read(value) is None), None)
        return "" if example is None else f" (values such as {_quoted(format_value(example))} cannot be compared)"

    def _in_currency(self, found: FieldFilter, sign: str | None) -> FieldFilter:
        """Where the prices are in several currencies, a filter that names one selects only those prices."""
        name = f"{self.name}_currency"
        if sign is None:
            return found
        used = {as_text(row[name]) for row in self._rows() if row.get(name)}
        if len(used) < 2:
            return found
        wanted = [currency for currency in used if currency_codes(currency) & currency_codes(sign)]
        meaning = f"{found.meaning}, in {sign}"
        return FieldFilter(self.name, meaning, lambda row: row.get(name) in wanted and found.matches(row))

    def _numbers_in_text(self, text: str) -> FieldFilter | None:
        if self._has_numbers:
            with suppress(ValueError):
                return self._numbers(text)
        return None

    def _by_alphabet(self, text: str) -> FieldFilter:
        sign, bound = re.split(r"(?<=[<>=])(?!=)", normalize(text), maxsplit=1)
        bound = bound.strip()
        if sign not in _COMPARE or not bound or re.match(r"\W?\d", bound):
            raise ConfigError(
                f"The filter {_quoted(text)} compares numbers or dates, but {self.name} holds text. {self.describe()}"
            )
        compare = _COMPARE[sign]
        meaning = f"is {_ORDER_WORDS[sign]} {_quoted(bound)}"
        return self._of_items(meaning, lambda value: compare(as_text(value), bound))


def _meaning(alternatives: list[list[Condition]], words: dict[str, str]) -> str:
    def phrase(group: list[Condition]) -> str:
        operands = [f"{operand:,}" if is_number(operand) else operand for _, operand in group]
        if [condition.operator for condition in group] == [">=", "<="]:
            return f"from {operands[0]} to {operands[1]}"
        return " and ".join(f"{words[one.operator]} {shown}" for one, shown in zip(group, operands, strict=True))

    return "is " + re.sub(r"\bin(?= \d{4}-\d\d-\d\d)", "on", ", or ".join(map(phrase, alternatives)))


def _quoted(text: str) -> str:
    return f"“{text[:40]}…”" if len(text) > 40 else f"“{text}”"
