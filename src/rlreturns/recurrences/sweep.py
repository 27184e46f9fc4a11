"""What a recurrence may ask of a back end, and the one rule by which partial scans combine."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

# Some steps of some sequences, in a back end's own type: SIMD lanes, a Triton block, a row, or a whole array. It has
# Python's arithmetic, comparisons, `abs`, `&`, `|` and `~`. A condition that is known in advance is a plain bool.
Value = Any


class Form(NamedTuple):
    """All that decides which arithmetic a call needs."""

    estimator: str
    given: tuple[str, ...]
    unchecked: tuple[str, ...]  # Operands whose contents may be invalid: flags that are not boolean, arrays of gamma.
    at_truncation: str
    full_bootstrap: bool


class Scanned(NamedTuple):
    """A recurrence's result at each step, and at the step that the sweep visited just before it."""

    here: Value
    previous: Value


class Span(NamedTuple):
    """A run of steps, as what it makes of the value y that enters it: `b` if `cut`, else `b + a * y`.

    With `a` None, y passes through unchanged unless `cut`.
    """

    b: Value
    a: Value
    cut: Value


def join(where: Callable[..., Value], near: Span, far: Span) -> Span:
    """Combine two neighbouring spans, where `far` feeds `near`. A cut selects, since zero times NaN is NaN."""
    if near.a is None:
        return Span(where(near.cut, near.b, far.b), None, near.cut | far.cut)
    return Span(where(near.cut, near.b, near.b + near.a * far.b), near.a * far.a, near.cut | far.cut)


def either(*conditions: Value) -> Value:
    """`|` that also takes plain bools."""
    result: Value = False
    for condition in conditions:
        if condition is True:
            return True
        if condition is not False:
            result = condition if result is False else result | condition
    return result


def both(one: Value, other: Value) -> Value:
    """`&` that also takes plain bools."""
    if one is False or other is False:
        return False
    return other if one is True else one if other is True else one & other


def negate(condition: Value) -> Value:
    """`~` that also takes plain bools."""
    return not condition if isinstance(condition, bool) else ~condition


class Sweep(ABC):
    """One pass along time, backward or forward. A recurrence is a function that reads, scans and writes through it."""

    form: Form
    position: Value  # Each step's index in time.
    length: Value

    def where(self, condition: Value, yes: Value, no: Value) -> Value:
        """Choose for each step. Two plain ints give integers, two plain floats give floats."""
        if isinstance(condition, bool):
            return yes if condition else no
        return self.select(condition, yes, no)

    @abstractmethod
    def select(self, condition: Value, yes: Value, no: Value) -> Value:
        """`where` for a condition that is not a plain bool."""

    @abstractmethod
    def exp(self, x: Value) -> Value:
        """The exponential function."""

    @abstractmethod
    def read(self, name: str, kind: str = "real", *, when: Value = True, slot: Value = None) -> Value:
        """Read an array as "real", "integer" or "raw" (its own type), at each step or else at time index `slot`.

        Where `when` is false the result is unspecified.
        """

    @abstractmethod
    def write(self, name: str, value: Value) -> None:
        """Write an array at each step."""

    @abstractmethod
    def send(self, name: str, value: Value, *, slot: Value, when: Value) -> None:
        """Write an array `n` places before time index `slot` (None for each step's own), if there is such a place."""

    @abstractmethod
    def scan(self, b: Value, a: Value, cut: Value) -> Scanned:
        """Run `Span(b, a, cut)` of each step along the sweep.

        `cut` must hold at the step that the sweep visits first, whose `previous` is unspecified.
        """

    def entering(self, b: Value, a: Value, cut: Value, instead: Value) -> Value:
        """Return the x that enters each step: `b + a * x` of the step visited before, or `instead` at a cut.

        `instead` must be 0 where there is no cut.
        """
        return self.where(
            cut, instead, self.scan(b if isinstance(instead, float) else b + a * instead, a, cut).previous
        )

    @abstractmethod
    def report(self, fault: Value) -> None:
        """Note the steps whose contents are invalid, if the back end is able to look."""


class Pass(NamedTuple):
    """A recurrence, and the direction in which it is swept."""

    run: Callable[[Sweep], None]
    forward: bool = False


class Program(NamedTuple):
    """The passes that make an estimator, and the arrays that they write: "real", "integer", "index" or "flag"."""

    passes: tuple[Pass, ...]
    outputs: dict[str, str]
    scratch: dict[str, str]
