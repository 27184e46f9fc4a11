"""A recurrence's view of one SIMD tile: its loads and stores, and the scan within a vector."""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba.core import cgutils

from rlreturns.backends.cpu.lanes import BIT, BYTE, FLOATS, INT, LONG, Lanes
from rlreturns.backends.cpu.layout import CARRY_BYTES, Access, Spec
from rlreturns.recurrences.sweep import Scanned, Span, Sweep, Value, both, join

_AHEAD = 128  # Elements.

Inside = Lanes | int | None


class Stream(NamedTuple):
    """One array within one unit of work: the address of its first step, and its run-time strides."""

    access: Access
    start: ir.Value
    time: ir.Value
    column: ir.Value  # A stride, or the address of a gather's offsets.


class Frame(NamedTuple):
    """What the tiles of one sweep share."""

    builder: ir.IRBuilder
    spec: Spec
    streams: dict[str, Stream]
    steady: dict[str, Lanes]
    length: ir.Value
    faults: ir.Value
    carries: list[ir.Value]  # One buffer for each scan of the recurrence, in the order of its calls.
    forward: bool


class Tile(Sweep):
    """The tile at step `time` and column `column`, which is the `index`-th of its chunk's row.

    `inside` marks the lanes that lie within the arrays, or counts them. It is None where all do.
    """

    def __init__(self, frame: Frame, time: ir.Value, column: ir.Value, index: ir.Value, inside: Inside) -> None:
        self.frame, self.builder, self.form, self.tiling = frame, frame.builder, frame.spec.form, frame.spec.tiling
        self.time, self.column, self.index = time, column, index
        self.used = self.tiling.rows * self.tiling.columns
        self.filled, self.inside = (inside, None) if isinstance(inside, int) else (self.used, inside)
        self.position = self._splat(time).to(INT) + self._constant(INT, lambda lane: lane // self.tiling.columns)
        self.length = self._splat(frame.length).to(INT)
        self._whole = self.inside is None and self.filled == self.tiling.lanes
        self._masked = not self._whole and (self.inside is not None or self.tiling.masks)
        self._scans = 0

    def _splat(self, scalar: ir.Value) -> Lanes:
        return Lanes.splat(self.builder, scalar, self.tiling.lanes)

    def _constant(self, element: ir.Type, number: Any) -> Lanes:
        return Lanes.constant(self.builder, element, [number(lane) for lane in range(self.tiling.lanes)])

    def _lanes(self, value: Value, other: Value = None) -> Lanes:
        if isinstance(other, Lanes):
            return other.like(value)
        if isinstance(value, Lanes):
            return value
        return self._constant(INT if isinstance(value, int) else FLOATS[self.frame.spec.precision], lambda _: value)

    def _mask(self, when: Value = True) -> Lanes:
        real = self._constant(BIT, lambda lane: lane < self.filled)
        return both(both(real, True if self.inside is None else self.inside), when)

    def _blank(self, stream: Stream) -> Lanes:
        return self._constant(_element(stream), lambda _: 0)

    def select(self, condition: Value, yes: Value, no: Value) -> Value:
        yes = self._lanes(yes, no)
        return condition.select(yes, yes.like(no))

    def exp(self, x: Value) -> Value:
        return x.exp()

    def report(self, fault: Value) -> None:
        if fault is not False:
            seen = fault.wrap(self.builder.load(self.frame.faults))
            self.builder.store((seen | self._mask(fault)).value, self.frame.faults)

    def read(self, name: str, kind: str = "real", *, when: Value = True, slot: Value = None) -> Value:
        stream = self.frame.streams[name]
        if name in self.frame.steady:
            raw = self.frame.steady[name]
        elif slot is not None:
            raw = self._blank(stream).load(self._addresses(stream, slot), self._mask(when))
        elif when is True:
            raw = self.load(stream)
        else:  # Wanted rarely, as a bootstrap is. Even an empty masked load would fetch its cache line.
            result = cgutils.alloca_once_value(self.builder, self._blank(stream).value)
            with self.builder.if_then(when.any(), likely=False):
                self.builder.store(self.load(stream).value, result)
            raw = when.wrap(self.builder.load(result))
        if stream.access.dtype == "bool":
            raw = raw != 0
        if kind == "raw":
            return raw
        element = FLOATS[self.frame.spec.precision] if kind == "real" else INT
        return raw.to(element, unsigned=stream.access.dtype.startswith("u"))

    def load(self, stream: Stream) -> Lanes:
        """Load the tile's elements of one array, in the array's own type."""
        pattern, size = stream.access.pattern, np.dtype(stream.access.dtype).itemsize
        blank = self._blank(stream)
        if pattern is None:
            listed = self._constant(LONG, lambda _: 0).load(self.builder.gep(stream.column, [self.column]))
            row = self.builder.gep(stream.start, [self.builder.mul(self.time, stream.time)])
            return blank.load(self._splat(self.builder.ptrtoint(row, LONG)) + listed, self._mask())
        address = self._address(stream, self.time)
        if pattern == tuple(range(self.used)):
            return blank.load(address, self._mask()) if self._masked else blank.load_first(address, self.filled)
        # Any other pattern is a short run of memory, rearranged. It reaches no element that no lane needs.
        low, span = min(pattern), max(pattern) - min(pattern) + 1
        count = 1 << (span - 1).bit_length()
        users = [pattern.index(low + i) if low + i in pattern else self.tiling.lanes for i in range(count)]
        plain = span == 1 or (span == count and self.inside is None and self.filled == self.used)
        run = blank.shuffle([0] * count).load(
            self.builder.gep(address, [LONG(low * size)]), None if plain else self._mask().shuffle(users)
        )
        return run.shuffle([pattern[lane % self.used] - low for lane in range(self.tiling.lanes)])

    def write(self, name: str, value: Value) -> None:
        stream = self.frame.streams[name]
        address = self._address(stream, self.time)
        self._store(value.to(_element(stream)), address)
        self._claim_ahead(stream, address)

    def send(self, name: str, value: Value, *, slot: Value, when: Value) -> None:
        stream, n = self.frame.streams[name], self.read("n", "integer")
        value, sent = value.to(_element(stream)), both(when, (self.position if slot is None else slot) >= n)
        if slot is not None:
            value.store(self._addresses(stream, slot - n), self._mask(sent))
            return
        address = self._address(stream, self.builder.sub(self.time, n.to(LONG).first()))
        self._claim_ahead(stream, address)
        by_mask = BIT(1) if self.tiling.masks else self._mask(~sent).any()
        with self.builder.if_else(by_mask) as (some, every):
            with some:
                value.store(address, self._mask(sent))
            with every:
                self._store(value, address)

    def _store(self, value: Lanes, address: ir.Value) -> None:
        if self._masked:
            value.store(address, self._mask())
        else:
            value.store_first(address, self.filled)

    def _claim_ahead(self, stream: Stream, address: ir.Value) -> None:
        """Ask for a cache line that will soon be written. A Xeon otherwise spends half its time on stores."""
        distance = _AHEAD * np.dtype(stream.access.dtype).itemsize * (1 if self.frame.forward else -1)
        signature = ir.FunctionType(ir.VoidType(), [address.type, INT, INT, INT])
        prefetch = cgutils.get_or_insert_function(self.builder.module, signature, "llvm.prefetch.p0")
        for_writing, in_every_cache, as_data = INT(1), INT(3), INT(1)
        self.builder.call(prefetch, [self.builder.gep(address, [LONG(distance)]), for_writing, in_every_cache, as_data])

    def _address(self, stream: Stream, time: ir.Value) -> ir.Value:
        offset = self.builder.add(self.builder.mul(time, stream.time), self.builder.mul(self.column, stream.column))
        return self.builder.gep(stream.start, [offset])

    def _addresses(self, stream: Stream, slot: Lanes) -> Lanes:
        start = self._splat(self.builder.ptrtoint(self._address(stream, LONG(0)), LONG))
        across = self._constant(LONG, lambda lane: lane % self.tiling.columns) * self._splat(stream.column)
        return start + across + slot.to(LONG) * self._splat(stream.time)

    def scan(self, b: Value, a: Value, cut: Value) -> Scanned:
        b = self._lanes(b)
        carry = self._carry(b)
        entering = b.load(carry)
        here = b
        if cut is not True:
            span = Span(b, None if a is None else b.like(a), cut)
            for doubling in range((self.tiling.rows - 1).bit_length()):
                shift = self._shift(1 << doubling)
                far = Span(span.b.shuffle(shift), span.a and span.a.shuffle(shift, 1), span.cut.shuffle(shift))
                span = join(self.select, span, far)
            here = join(self.select, span, span._replace(b=entering)).b
        columns = self.tiling.columns
        edge = self.used - columns if self.frame.forward else 0
        here.shuffle([edge + lane % columns for lane in range(self.tiling.lanes)]).store(carry)
        return Scanned(here, here.shuffle(self._shift(1), entering))

    def _shift(self, rows: int) -> list[int]:
        """Return the shuffle that gives each lane the one visited `rows` steps before, or else a filler's lane."""
        lanes, distance = self.tiling.lanes, rows * self.tiling.columns * (-1 if self.frame.forward else 1)
        return [lane + distance if 0 <= lane + distance < self.used else lanes + lane for lane in range(lanes)]

    def _carry(self, like: Lanes) -> ir.Value:
        """Return where the next scan keeps this tile's columns from one row of tiles to the next."""
        if self._scans == len(self.frame.carries):
            most = CARRY_BYTES // np.dtype(self.frame.spec.precision).itemsize // self.tiling.lanes
            buffer = ir.ArrayType(like.value.type, most if self.tiling.wide else 1)
            self.frame.carries.append(cgutils.alloca_once(self.builder, buffer))
        self._scans += 1
        return self.builder.gep(self.frame.carries[self._scans - 1], [LONG(0), self.index])


def _element(stream: Stream) -> ir.Type:
    dtype = stream.access.dtype
    return FLOATS.get(dtype) or (BYTE if dtype == "bool" else ir.IntType(8 * np.dtype(dtype).itemsize))
