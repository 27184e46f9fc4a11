"""Checks of the plain numbers that every part of the library takes."""

import reprlib
from numbers import Integral, Real


def fraction(name: str, value: object) -> float:
    """Return `value` as a float, if it is a number in [0, 1] as gamma and lam must be."""
    if isinstance(value, Real) and not isinstance(value, bool) and 0 <= float(value) <= 1:
        return float(value)
    shown = value if isinstance(value, Real) else reprlib.repr(value)
    example = 0.99 if "gamma" in name.lower() else 0.5
    raise ValueError(f"{name} must be a number in [0, 1], but got {shown}. Pass, for example, {example}.")


def count(name: str, value: object, *, least: int = 1) -> int:
    """Return `value` as an int, if it is a whole number of at least `least`."""
    if isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= least:
        return int(value)
    raise ValueError(f"{name} must be a whole number of at least {least}, but got {reprlib.repr(value)}.")
