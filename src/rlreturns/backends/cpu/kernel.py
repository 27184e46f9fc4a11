"""The Numba kernel for one `Spec`: loops over units of work, passes and tiles, with the recurrence traced inside."""

import hashlib
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from rlreturns import recurrences
from rlreturns.backends.cpu.lanes import BIT, BYTE, INT, LONG, Lanes
from rlreturns.backends.cpu.layout import Access, Place, Sizes, Spec
from rlreturns.backends.cpu.objects import BODY, ITEMS, OBJECT, WORD
from rlreturns.backends.cpu.tile import Frame, Inside, Stream, Tile
from rlreturns.backends.jit import compiled, intrinsic
from rlreturns.recurrences.sweep import Pass

# Takes the address of a table, the tuple of arguments, the tuple of constants and outputs, and a range of units of
# work. Returns whether it met invalid contents.
Kernel = Callable[[int, tuple[Any, ...], tuple[Any, ...], int, int], bool]

_SIGNATURE = types.int64, OBJECT, OBJECT, types.int64, types.int64
_specs: dict[str, Spec] = {}


@cache
def kernel_for(spec: Spec) -> Kernel:
    """Compile the kernel, or load it from the disk cache."""
    key = hashlib.sha256(repr(spec).encode()).hexdigest()[:24]
    _specs[key] = spec

    def kernel(table: int, arguments: Any, others: Any, first: int, stop: int) -> bool:
        return _traced(key, table, arguments, others, first, stop)

    kernel.__qualname__ = f"{spec.form.estimator}_{key}"  # Symbols are named after it, and must not collide.
    uses = [recurrences, sys.modules["rlreturns.backends.cpu"]]
    return compiled(uses=uses, _nrt=False, no_cfunc_wrapper=True)(kernel).compile(_SIGNATURE)


@intrinsic(prefer_literal=True)
def _traced(context: Any, key: Any, table: Any, arguments: Any, others: Any, first: Any, stop: Any) -> Any:
    def generate(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        return _Writer(builder, _specs[key.literal_value], *values[1:4]).units(*values[4:])

    return types.boolean(key, table, arguments, others, first, stop), generate


class _Writer:
    """Emits one kernel's instructions."""

    def __init__(self, builder: ir.IRBuilder, spec: Spec, table: ir.Value, arguments: ir.Value, others: ir.Value):
        self.builder, self.spec, self.tiling = builder, spec, spec.tiling
        self.table = builder.inttoptr(table, LONG.as_pointer())
        entries = (self._entry(LONG(index)) for index in range(sys.maxsize))
        self.sizes = Sizes(*(next(entries) for _ in Sizes._fields))
        self.places = [Place(*(next(entries) for _ in Place._fields)) for _ in spec.accesses]
        self.data = [self._data(place, arguments, others) for place in self.places]
        self.faults = cgutils.alloca_once_value(builder, ir.VectorType(BIT, self.tiling.lanes)(None))

    def _entry(self, index: ir.Value) -> ir.Value:
        return self.builder.load(self.builder.gep(self.table, [index]))

    def _data(self, place: Place, arguments: ir.Value, others: ir.Value) -> ir.Value:
        """Find an array's first byte, or a float's. A negative item counts into `others`, as `~item`."""
        b = self.builder
        is_other = b.icmp_signed("<", place.item, LONG(0))
        items = b.add(b.ptrtoint(b.select(is_other, others, arguments), LONG), LONG(ITEMS))
        index = b.select(is_other, b.not_(place.item), place.item)
        item = b.load(b.inttoptr(b.add(items, b.mul(index, LONG(WORD))), LONG.as_pointer()))
        body = b.add(item, LONG(BODY))
        data = b.select(b.trunc(place.is_array, BIT), b.load(b.inttoptr(body, LONG.as_pointer())), body)
        return b.inttoptr(b.add(data, place.offset), BYTE.as_pointer())

    def _stream(self, access: Access, place: Place, data: ir.Value, outer: ir.Value) -> Stream:
        b = self.builder
        offset = self._entry(b.add(place.outer, outer)) if access.listed else b.mul(place.outer, outer)
        if access.pattern is None:
            column = b.gep(self.table, [place.column])
        else:  # The pattern implies the stride, and a constant keeps a register free.
            column = LONG(access.pattern[1] * np.dtype(access.dtype).itemsize) if self.tiling.wide else place.column
        return Stream(access, b.gep(data, [offset]), place.time, column)

    @contextmanager
    def _count(self, stop: ir.Value, *, forward: bool = True) -> Iterator[ir.Value]:
        with cgutils.for_range(self.builder, stop) as loop:
            yield loop.index if forward else self.builder.add(stop, self.builder.not_(loop.index))

    def units(self, first: ir.Value, stop: ir.Value) -> ir.Value:
        """Emit the loop over units of work, and return whether any had a fault."""
        b, sizes = self.builder, self.sizes
        with self._count(b.sub(stop, first)) as index:
            outer, start, width = b.add(first, index), LONG(0), sizes.width
            if self.tiling.wide:
                outer, start = b.udiv(outer, sizes.chunks), b.mul(b.urem(outer, sizes.chunks), sizes.chunk)
                left = b.sub(sizes.width, start)
                width = b.select(b.icmp_signed("<", left, sizes.chunk), left, sizes.chunk)
            arrays = zip(self.spec.accesses, self.places, self.data, strict=True)
            streams = {array[0].name: self._stream(*array, outer) for array in arrays}
            for sweep in recurrences.program(self.spec.form).passes:
                self._pass(sweep, streams, start, width)
        return Lanes(b, b.load(self.faults)).any()

    def _pass(self, sweep: Pass, streams: dict[str, Stream], start: ir.Value, width: ir.Value) -> None:
        b, tiling = self.builder, self.tiling
        frame = Frame(b, self.spec, streams, {}, self.sizes.length, self.faults, [], sweep.forward)
        corner = Tile(frame, LONG(0), start, LONG(0), self._below(self.sizes.length, tiling.columns))
        frame.steady.update({name: corner.load(stream) for name, stream in streams.items() if stream.access.steady})
        if not tiling.wide:

            def rows(index: ir.Value, inside: Inside) -> None:
                sweep.run(Tile(frame, b.mul(index, LONG(tiling.rows)), LONG(0), LONG(0), inside))

            self._tiles(self.sizes.length, tiling.rows, tiling.columns, sweep.forward, rows)
            return
        with self._count(self.sizes.length, forward=sweep.forward) as time:

            def columns(index: ir.Value, inside: Inside) -> None:
                sweep.run(Tile(frame, time, b.add(start, b.mul(index, LONG(tiling.lanes))), index, inside))

            self._tiles(width, tiling.lanes, 1, sweep.forward, columns)

    def _tiles(self, extent: ir.Value, size: int, lanes_each: int, forward: bool, emit: Callable[..., None]) -> None:
        """Cover `extent` rows or columns with whole tiles of `size`, and one partial tile at the far end."""
        b = self.builder
        whole, rest = b.udiv(extent, LONG(size)), b.urem(extent, LONG(size))
        for partial in (False, True) if forward else (True, False):
            if not partial:
                with self._count(whole, forward=forward) as index:
                    emit(index, None)
            elif size > 1 and self.tiling.rest != 0:
                with b.if_then(cgutils.is_not_null(b, rest)):
                    emit(whole, self.tiling.rest or self._below(rest, lanes_each))

    def _below(self, limit: ir.Value, lanes_each: int) -> Lanes:
        """Mark the lanes of the first `limit` rows or columns."""
        limits = Lanes.splat(self.builder, self.builder.trunc(limit, INT), self.tiling.lanes)
        return Lanes.constant(self.builder, INT, [lane // lanes_each for lane in range(self.tiling.lanes)]) < limits
