"""A view's settings. They arrive as the text of the page's address, so each is read and checked here."""

import reprlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from rlreturns.course.typed import read_number, read_numbers
from rlreturns.explorer import limits


@contextmanager
def about(label: str) -> Iterator[None]:
    """Put `label` before the message of any refusal, so that the reader knows which input to change."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{label}: {error}") from error


def _within(value: float, low: float, high: float) -> float:
    if not low <= value <= high:
        raise ValueError(f"{value:g} is out of range. Type a number from {low:g} to {high:g}.")
    return value


class Settings:
    """Named pieces of text, read as the types that a view needs. `label` is the input's name on the page."""

    def __init__(self, given: object) -> None:
        if not isinstance(given, dict) or not all(isinstance(text, str) for text in given.values()):
            raise ValueError("The settings must be one JSON object whose values are text.")
        self._given: dict[str, str] = given

    def text(self, name: str) -> str:
        """The text as it came, or "" if there is none."""
        return self._given.get(name, "")

    def number(self, name: str, label: str, low: float = -limits.MAGNITUDE, high: float = limits.MAGNITUDE) -> float:
        """A number from `low` to `high`."""
        with about(label):
            return _within(read_number(self.text(name)), low, high)

    def fraction(self, name: str, label: str) -> float:
        """A number from 0 to 1."""
        return self.number(name, label, 0, 1)

    def whole(self, name: str, label: str, low: int, high: int) -> int:
        """A whole number from `low` to `high`."""
        value = self.number(name, label, low, high)
        if not value.is_integer():
            raise ValueError(f"{label}: {value:g} is not a whole number. Type one from {low} to {high}.")
        return int(value)

    def rewards(self, name: str, label: str) -> tuple[float, ...]:
        """A list of rewards."""
        with about(label):
            values = read_numbers(self.text(name))
            if not 1 <= len(values) <= limits.REWARDS:
                raise ValueError(f"there are {len(values)}. Type from 1 to {limits.REWARDS} rewards, such as -1, 0, 4.")
            return tuple(_within(value, -limits.MAGNITUDE, limits.MAGNITUDE) for value in values)

    def choice(self, name: str, label: str, choices: Collection[str]) -> str:
        """One of `choices`."""
        if self.text(name) not in choices:
            raise ValueError(f"{label}: {reprlib.repr(self.text(name))} is not one of {', '.join(choices)}.")
        return self.text(name)
