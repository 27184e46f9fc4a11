"""Checks of the reward sequences and plain numbers that this package takes."""

import math
import reprlib
from collections.abc import Iterator
from numbers import Real
from typing import Any

import numpy as np

from rlreturns.parameters import fraction


def sequence(name: str, rewards: Any) -> np.ndarray:
    """Return one sequence of finite rewards as an array. Floats keep their type; anything else becomes float64."""
    if isinstance(rewards, np.ndarray) and np.any(getattr(rewards, "mask", False)):
        raise ValueError(f"{name} has masked entries. Pass {name}.compressed() to skip them, or {name}.filled(0).")
    rewards = list(rewards) if isinstance(rewards, Iterator) else rewards
    try:
        tensors = isinstance(rewards, list | tuple) and any(hasattr(item, "detach") for item in rewards)
        array = np.asarray([_untracked(item) for item in rewards] if tensors else _untracked(rewards))
        if array.dtype not in (np.float16, np.float32, np.float64):
            array = array.astype(np.float64, casting="unsafe" if array.dtype == object else "same_kind")
    except TypeError, ValueError, OverflowError:
        raise ValueError(
            f"{name} must be a sequence of numbers, but got {reprlib.repr(rewards)}. Pass, for example, [-1, 0, 4]."
        ) from None
    if array.ndim != 1:
        raise ValueError(f"{name} must be one sequence, such as [-1, 0, 4], but got shape {array.shape}.")
    if (bad := np.flatnonzero(~np.isfinite(array))).size:
        raise ValueError(f"{name} must be finite, but entry {bad[0]} is {array[bad[0]]}. Replace or remove it.")
    return array


def _untracked(value: Any) -> Any:
    """Return a PyTorch tensor as NumPy can read it, and anything else as it is."""
    if not hasattr(value, "detach"):
        return value
    return (value.float() if "bfloat" in str(value.dtype) else value).numpy(force=True)


def _scalar(value: Any) -> Any:
    return value.item() if getattr(value, "shape", None) == () else value


def factor(gamma: Any) -> float:
    """Return gamma as a float. It may be an array or a tensor without axes, as a learned one is."""
    return fraction("gamma", _scalar(gamma))


def number(name: str, value: Any, *, least: float | None = None) -> float:
    """Return `value` as a float: any finite one or, with `least`, one from there up to infinity."""
    value = _scalar(value)
    usable = isinstance(value, Real) and not isinstance(value, bool)
    if usable and (math.isfinite(value) if least is None else value >= least):
        return float(value)
    wanted = "a finite number" if least is None else f"a number of at least {least:g}"
    raise ValueError(f"{name} must be {wanted}, but got {reprlib.repr(value)}.")
