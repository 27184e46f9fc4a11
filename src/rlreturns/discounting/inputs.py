"""Checks of the reward sequences and plain numbers that this package takes."""

import math
import reprlib
from collections.abc import Iterator
from numbers import Real
from typing import Any

import numpy as np


def sequence(name: str, rewards: Any) -> np.ndarray:
    """Return one sequence of finite rewards as an array. Floats keep their type; anything else becomes float64."""
    if hasattr(rewards, "detach"):
        rewards = rewards.detach().cpu()
        rewards = rewards.float() if rewards.element_size() < 4 else rewards
    try:
        array = np.asarray(list(rewards) if isinstance(rewards, Iterator) else rewards)
        if array.dtype not in (np.float16, np.float32, np.float64):
            array = array.astype(np.float64, casting="unsafe" if array.dtype == object else "same_kind")
    except (TypeError, ValueError, OverflowError):
        raise ValueError(
            f"{name} must be a sequence of numbers, but got {reprlib.repr(rewards)}. Pass, for example, [-1, 0, 4]."
        ) from None
    if array.ndim != 1:
        raise ValueError(f"{name} must be one sequence, such as [-1, 0, 4], but got shape {array.shape}.")
    if (bad := np.flatnonzero(~np.isfinite(array))).size:
        raise ValueError(f"{name} must be finite, but entry {bad[0]} is {array[bad[0]]}. Replace or remove it.")
    return array


def number(name: str, value: Any, *, least: float | None = None) -> float:
    """Return `value` as a float: any finite one or, with `least`, one from there up to infinity."""
    if getattr(value, "shape", None) == ():
        value = value.item()
    usable = isinstance(value, Real) and not isinstance(value, bool)
    if usable and (math.isfinite(value) if least is None else value >= least):
        return float(value)
    wanted = "a finite number" if least is None else f"a number of at least {least:g}"
    raise ValueError(f"{name} must be {wanted}, but got {reprlib.repr(value)}.")
