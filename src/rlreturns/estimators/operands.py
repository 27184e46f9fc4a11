"""Turning lists, NumPy scalars and other array-likes into what the checks and kernels take."""

import reprlib
from numbers import Real
from typing import Any

import numpy as np

_TEXT = ("estimator", "at_truncation")
_AS_THEY_ARE = frozenset(np.dtype(code) for code in "?bhilqBHILQfd")


def plain(name: str, value: Any) -> Any:
    """Return None, a Python number, or a NumPy array of booleans, integers, float32 or float64."""
    kind = type(value)
    if value is None or kind is float or kind is int or kind is bool or name in _TEXT:
        return value
    if kind is np.ndarray and value.dtype in _AS_THEY_ARE:
        return value
    if isinstance(value, np.ma.MaskedArray) and value.mask.any():
        raise ValueError(f"{name} is a NumPy masked array. Pass {name}.filled(0), and mask=~{name}.mask.")
    try:
        array = np.asarray(value)
    except ValueError:
        raise ValueError(
            f"{name} has rows of different lengths. Pad them with zeros and pass a mask, "
            "or join them into one sequence and pass terminated."
        ) from None
    if array.dtype not in _AS_THEY_ARE:
        array = _converted(name, value, array)
    return array.item() if array.ndim == 0 else array


def _converted(name: str, value: Any, array: np.ndarray) -> np.ndarray:
    if (
        array.dtype.kind in "biuf" or "float" in array.dtype.name
    ):  # Half or extended precision, or the other byte order.
        return array.astype(np.float32 if "float" in array.dtype.name and array.itemsize <= 4 else np.float64)
    if array.dtype.kind == "O" and all(isinstance(item, Real | np.bool_) for item in array.flat):
        return array.astype(np.float64)
    raise ValueError(f"{name} must hold real numbers, but got {reprlib.repr(value)}. Pass numbers or booleans.")
