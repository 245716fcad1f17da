"""Names for sheets, tables and columns, in formats that ignore case."""


class UniqueNames:
    def __init__(self, max_length: int | None = None) -> None:
        self._max_length = max_length
        self._taken: set[str] = set()

    def take(self, name: str) -> str:
        """Return the name, with a number after it if it is taken."""
        unique, number = name[: self._max_length], 1
        while unique.lower() in self._taken:
            number += 1
            suffix = f" {number}"
            unique = name[: self._max_length and self._max_length - len(suffix)] + suffix
        self._taken.add(unique.lower())
        return unique
