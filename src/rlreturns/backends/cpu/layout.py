"""How a call's arrays lie in memory, as a kernel needs to know it. Nothing is transposed or copied.

Axes that vary more slowly than time are *outer*, and those that vary faster are *columns*. A kernel works on one SIMD
tile at a time: several steps of one sequence, one step of many, or a few steps of a few.
"""

from functools import cache
from itertools import pairwise
from math import prod
from typing import NamedTuple

import numpy as np
from numba.core.registry import cpu_target

from rlreturns.recurrences.sweep import Form

VECTOR_BYTES = 64  # A cache line. Narrower processors use several registers, which beats one at a time.
_FEW_TILES = 32  # In a longer row one slow tile does not matter, and all widths share a kernel.
CARRY_BYTES = 16384  # Wide batches are swept in chunks of columns whose carried row stays in the first-level cache.


class Access(NamedTuple):
    """How a kernel reaches one array."""

    name: str
    dtype: str
    pattern: tuple[int, ...] | None  # Each lane's element, counted from lane 0's. None if they must be gathered.
    steady: bool  # The same for every tile of a sweep.
    listed: bool  # The outer axes have no single stride, so their offsets are listed.


class Tiling(NamedTuple):
    """A tile of `rows` steps by `columns` sequences, in a vector of `lanes`. A wide batch has more columns than fit."""

    lanes: int
    rows: int
    columns: int
    wide: bool
    masks: bool  # Whether to use masked loads and stores where there is a choice.
    rest: int | None  # The columns of a wide row's partial tile, if the kernel is compiled for that many.


class Spec(NamedTuple):
    """All that a kernel is compiled for."""

    form: Form
    precision: str
    tiling: Tiling
    accesses: tuple[Access, ...]


class Sizes(NamedTuple):
    """The head of a kernel's table. One unit of work is a chunk of columns at one outer index."""

    length: int
    width: int
    chunk: int
    chunks: int


class Place(NamedTuple):
    """One array's entry in a kernel's table. Strides and offsets are in bytes."""

    item: int  # Which of the call's objects holds it.
    is_array: int
    offset: int
    outer: int  # A stride, or where in the table its offsets are listed.
    time: int
    column: int  # A stride, or where in the table a gather's offsets are listed.


@cache
def masks_are_quick() -> bool:
    """Tell whether the processor loads and stores part of a vector as quickly as a whole one."""
    return "+avx512bw" in cpu_target.target_context.codegen().magic_tuple()[2]


class Layout:
    """The order of a call's axes, and the table of sizes and places that its kernel reads."""

    def __init__(self, leader: np.ndarray, axis: int, precision: str) -> None:
        self.shape, self.axis = leader.shape, axis
        slowest_first = sorted(range(leader.ndim), key=lambda a: -abs(leader.strides[a]) if all(leader.strides) else a)
        if self.shape[axis] == 1:
            slowest_first = [axis, *(a for a in slowest_first if a != axis)]
        self.order = slowest_first
        self.outer = [a for a in self.order[: self.order.index(axis)] if self.shape[a] > 1]
        self.inner = [a for a in self.order[self.order.index(axis) + 1 :] if self.shape[a] > 1]
        self.width = prod(self.shape[a] for a in self.inner)
        self.sequences = prod(self.shape[a] for a in self.outer)
        lanes = VECTOR_BYTES // np.dtype(precision).itemsize
        columns = min(self.width, lanes)
        masks = masks_are_quick()
        rest = self.width % lanes if not masks and lanes < self.width < _FEW_TILES * lanes else None
        self.tiling = Tiling(lanes, lanes // columns, columns, self.width > lanes, masks, rest)
        self._most_columns = CARRY_BYTES // np.dtype(precision).itemsize

    def sizes(self, threads: int) -> Sizes:
        """Cut the columns into equal chunks, enough to keep `threads` busy.

        Threads share a row only if each gets two pages of it: on less, their prefetchers fight and two lose to one.
        """
        lanes = self.tiling.lanes
        share = max(1, min(-(-threads // self.sequences), 2 * self.width // self._most_columns))
        chunks = -(-self.width // (self._most_columns * share)) * share
        chunk = -(-self.width // (chunks * lanes)) * lanes
        return Sizes(self.shape[self.axis], self.width, chunk, -(-self.width // chunk))

    def reach(
        self, name: str, array: np.ndarray, lists: list[np.ndarray], start: int
    ) -> tuple[Access, tuple[int, int, int]]:
        """Return how to reach `array`, and its outer, time and column entries.

        Offsets that no stride describes are added to `lists`, which will follow the table's first `start` entries.
        """
        strides = [stride if size > 1 else 0 for size, stride in zip(array.shape, array.strides, strict=True)]
        strides = strides or [0] * len(self.shape)
        outer, time, column = self._stride(self.outer, strides), strides[self.axis], self._stride(self.inner, strides)
        pattern = None if column is None else _pattern(self.tiling, time, column, array.itemsize)
        steady = time == 0 and (column == 0 or not self.tiling.wide)
        access = Access(name, array.dtype.name, pattern, steady, listed=outer is None)

        def listed(offsets: np.ndarray) -> int:
            lists.append(offsets)
            return start + sum(map(len, lists[:-1]))

        if outer is None:
            outer = listed(self._offsets(self.outer, strides))
        if column is None or pattern is None:
            tile = np.add.outer(np.arange(self.tiling.rows) * time, self._offsets(self.inner, strides))
            column = listed(np.append(tile, np.zeros(self.tiling.lanes, np.int64)))
        return access, (outer, time, column)

    def _stride(self, axes: list[int], strides: list[int]) -> int | None:
        """Return the one stride that steps through all of `axes`, if there is one."""
        if any(strides[slow] != strides[fast] * self.shape[fast] for slow, fast in pairwise(axes)):
            return None
        return strides[axes[-1]] if axes else 0

    def _offsets(self, axes: list[int], strides: list[int]) -> np.ndarray:
        offsets = np.zeros(1, np.int64)
        for axis in axes:
            offsets = np.add.outer(offsets, np.arange(self.shape[axis]) * strides[axis]).ravel()
        return offsets


@cache
def _pattern(tiling: Tiling, time: int, column: int, itemsize: int) -> tuple[int, ...] | None:
    offsets = [row * time + index * column for row in range(tiling.rows) for index in range(tiling.columns)]
    if any(offset % itemsize for offset in offsets) or max(offsets) - min(offsets) >= 2 * tiling.lanes * itemsize:
        return None
    return tuple(offset // itemsize for offset in offsets)
