"""Grouping rows by several integer columns, at the speed of one vectorised sort."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from rlreturns.files import cells

Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Floats = NDArray[np.float64]
Records = NDArray[Any]

WORTH_COMPILING = 1 << 15
"""Fewer rows than this are left to NumPy, so that a small log never waits for Numba."""


def packed(columns: Sequence[NDArray[Any]], length: int) -> Ints:
    """Return one number for each row, equal where all columns are, and small enough for `stable_order`."""
    room = 1 << (62 - length.bit_length())
    key, size = np.zeros(length, dtype=np.int64), 1
    for column in columns if length else ():
        low, high = int(column.min()), int(column.max())
        if low == high:
            continue
        codes, count = (
            (np.subtract(column, low, dtype=np.int64), high - low + 1) if high - low < 1 << 31 else _dense(column)
        )
        key, size = (key * count + codes if size > 1 else codes), size * count
        if size > min(room, 1 << 31):
            key, size = _dense(key)
    return key


def _dense(column: NDArray[Any]) -> tuple[Ints, int]:
    """Replace values by their ranks. Hashing first leaves only the distinct values to sort."""
    encoded = pc.dictionary_encode(cells.to_arrow(column))
    distinct = cells.to_numpy(encoded.dictionary)
    ranks = np.empty(len(distinct), dtype=np.int64)
    ranks[np.argsort(distinct)] = np.arange(len(distinct))
    return ranks[cells.to_numpy(encoded.indices)], len(distinct)


def sort_rows(key: Ints) -> tuple[Ints, Bools]:
    """Return the order that sorts a `packed` key, keeping equal keys as they come, and where the key then changes."""
    largest = int(key.max(initial=0))
    if len(key) >= WORTH_COMPILING and largest < len(key) < 1 << 32 and "numba" in sys.modules:  # Not worth its import.
        from rlreturns.episodes.counting import count_into_order

        order, ends = np.empty(len(key), dtype=np.int64), np.zeros(largest + 1, dtype=np.uint32)
        count_into_order(key.view(np.uint64), ends, order)
        changed = np.zeros(len(key) + 1, dtype=bool)
        changed[0] = changed[ends] = True
        return order, changed[:-1]
    # Sorting the keys with each row's index in their low bits is several times faster than a stable argsort.
    bits = max(len(key) - 1, 0).bit_length()
    kind = np.uint32 if largest.bit_length() + bits <= 32 else np.int64
    tagged: NDArray[Any] = key.astype(kind)
    tagged <<= bits
    tagged |= np.arange(len(key), dtype=kind)
    tagged.sort()
    return (tagged & (1 << bits) - 1).astype(np.int64, copy=False), changes([tagged >> bits], len(key))


def stable_order(key: Ints) -> Ints:
    """Return the order that sorts a `packed` key."""
    return sort_rows(key)[0]


def taken(values: NDArray[Any], order: Ints) -> NDArray[Any]:
    """Return `values[order]`, for an order that is known to be in range."""
    return values.take(order, axis=0, mode="clip")


def changes(columns: Sequence[NDArray[Any]], length: int) -> Bools:
    """Return which rows differ from the row before in any column. The first row does."""
    changed = np.zeros(length, dtype=bool)
    changed[:1] = True
    for column in columns:
        changed[1:] |= column[1:] != column[:-1]
    return changed


def previous(values: NDArray[Any], first: Any = 0) -> NDArray[Any]:
    """Return each entry's predecessor."""
    return np.concatenate([np.full(min(len(values), 1), first, values.dtype), values[:-1]])


def following(values: NDArray[Any], last: Any = 0) -> NDArray[Any]:
    """Return each entry's successor."""
    return np.concatenate([values[1:], np.full(min(len(values), 1), last, values.dtype)])
