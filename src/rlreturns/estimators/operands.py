"""Turning lists, NumPy scalars and other array-likes into what the checks and kernels take."""

import reprlib
from collections.abc import Callable
from numbers import Real
from typing import Any

import numpy as np

_TEXT = ("estimator", "at_truncation")
_NUMBERS = ("n", "axis", "clip_rho", "clip_c", "clip_pg_rho")
_AS_THEY_ARE = frozenset(np.dtype(code) for code in "?bhilqBHILQfd")


def plain(name: str, value: Any) -> Any:
    """Return None, a Python number, or a NumPy array of booleans, integers, float32 or float64."""
    kind = type(value)
    if value is None or kind is float or kind is bool or name in _TEXT:
        return value
    if kind is int:
        return value if abs(value) < 2**63 else float(value)  # A call's fingerprint holds 64 bits of an int.
    if kind is np.ndarray and value.dtype in _AS_THEY_ARE and name not in _NUMBERS:
        return value
    if isinstance(value, np.ma.MaskedArray) and value.mask.any():
        raise ValueError(f"{name} is a NumPy masked array. Pass {name}.filled(0), and mask=~{name}.mask.")
    try:
        array = np.asarray(value)
    except ValueError:
        raise _ragged(name) from None
    except (TypeError, RuntimeError) as error:  # A tensor or a tracer, deep in a list, that NumPy cannot read.
        raise ValueError(
            f"{name} is a {kind.__name__} of items that do not make one array. "
            "Pass one array, from torch.stack or jax.numpy.stack if they are tensors."
        ) from error
    if array.dtype not in _AS_THEY_ARE:
        array = _converted(name, value, array)
    return array.item() if array.ndim == 0 else array


def is_list_of(kind: Any, value: Any) -> bool:
    """Tell a list with one of a framework's arrays for each step, as a loop that appends them leaves it."""
    return type(value) in (list, tuple) and len(value) > 0 and isinstance(value[0], kind)


def stacked(name: str, rows: list[Any], stack: Callable[[list[Any]], Any]) -> Any:
    """Join a framework's arrays along a new first axis."""
    if any(row.shape != rows[0].shape for row in rows):
        raise _ragged(name)
    return stack(rows)


def _ragged(name: str) -> ValueError:
    return ValueError(
        f"{name} has rows of different lengths. Pad them with zeros and pass a mask, "
        "or join them into one sequence and pass terminated."
    )


def _converted(name: str, value: Any, array: np.ndarray) -> np.ndarray:
    # Half or extended precision, or the other byte order.
    if array.dtype.kind in "biuf" or "float" in array.dtype.name:
        return array.astype(np.float32 if "float" in array.dtype.name and array.itemsize <= 4 else np.float64)
    if array.dtype.kind == "O" and all(isinstance(item, Real | np.bool_) for item in array.flat):
        return array.astype(np.float64)
    raise ValueError(f"{name} must hold real numbers, but got {reprlib.repr(value)}. Pass numbers or booleans.")
