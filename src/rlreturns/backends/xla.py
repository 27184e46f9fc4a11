"""JAX arrays under a trace.

An accelerator launches a kernel for each turn of a loop, so there the scan has logarithmic depth. On the CPU a loop is
faster. It does nothing but the scan, in place, and leaves the other arithmetic to XLA's threads, unless the batch is so
small that one loop for everything costs less.
"""

from collections.abc import Callable
from math import prod
from typing import Any

import jax
import jax.numpy as jnp

from rlreturns.backends.arrays import ArraySweep
from rlreturns.backends.call import Call
from rlreturns.recurrences.sweep import Scanned, Span, Sweep, Value, join

# XLA compiles a loop over short rows into one function, and dispatches each operation of a wider one.
NARROW, SMALL = 8, 1 << 14  # The most sequences, and the most steps in all, for which the loop does the whole pass.


def loops_are_cheap() -> bool:
    """Tell whether traces will run on the CPU."""
    return jax.default_backend() == "cpu"


class JaxSweep(ArraySweep):
    """A call whose arrays are JAX's."""

    xp = jnp

    def __init__(self, call: Call, precision: str, *, for_gradient: bool = False) -> None:
        super().__init__(call, precision)
        self.for_gradient = for_gradient  # The gradient of reading row by row would cost a whole array at each step.

    def move(self, array: Value, axis: int, to: int) -> Value:
        return jnp.moveaxis(array, axis, to)

    def count(self, stop: int) -> Value:
        return jnp.arange(stop, dtype=jnp.int32)

    def cast(self, value: Value, dtype: str) -> Value:
        return jnp.asarray(value, jax.dtypes.canonicalize_dtype(dtype))

    def take(self, array: Value, slot: Value) -> Value:
        return jnp.take_along_axis(array, slot, 0, mode="promise_in_bounds")

    def put(self, value: Value, slot: Value) -> Value:
        return jnp.put_along_axis(jnp.zeros_like(value), slot, value, 0, inplace=False, mode="drop")

    def previous(self, value: Value) -> Value:
        if not getattr(value, "ndim", 0) or len(value) == 1:
            return value
        ends = (1, -1, 0) if self.forward else (-1, 1, 0)
        return jax.lax.pad(value, jnp.zeros((), value.dtype), [ends] + [(0, 0, 0)] * (value.ndim - 1))  # XLA fuses it.

    def accumulate(self, steps: Span) -> Value:
        if not loops_are_cheap():
            return super().accumulate(steps)
        start = jnp.zeros_like(steps.b[0])
        if self.for_gradient:
            steps = jax.tree.map(self._along, jax.tree.map(jnp.asarray, steps))
            return jax.lax.scan(lambda y, step: (_advance(step, y),) * 2, start, steps, reverse=not self.forward)[1]

        def turn(time: Value, state: tuple[Value, Value]) -> tuple[Value, Value]:
            y, b = state
            y = _advance(Span(*(_row_of(part, time) for part in steps._replace(b=b))), y)
            return y, _with_row(b, y, time)

        return self._loop(turn, (start, steps.b))[1]

    def make(self, run: Callable[[Sweep], None]) -> None:
        chains = self.form.estimator not in ("td_errors", "autoreset_mask") or "mask" in self.form.given
        small = prod(self.shape[1:]) <= NARROW and prod(self.shape) <= SMALL
        if small and chains and loops_are_cheap() and not self.for_gradient and "n" not in self.form.given:
            self.arrays.update(self._row_by_row(run))
        else:
            run(self)

    def _row_by_row(self, run: Callable[[Sweep], None]) -> dict[str, Value]:
        """Make a whole pass inside one loop, and return what it writes."""

        def visit(time: Value, carried: list[Value] | None) -> tuple[list[Value], dict[str, Value]]:
            row = _Row(self, {name: _row_of(array, time) for name, array in self.arrays.items()}, time, carried)
            run(row)
            return row.leaving, row.written

        def turn(time: Value, state: Any) -> Any:
            leaving, rows = visit(time, state[0])
            return leaving, {name: _with_row(state[1][name], row, time) for name, row in rows.items()}

        carries, rows = jax.eval_shape(visit, jnp.int32(0), None)
        blanks = {name: jnp.zeros(self.shape, row.dtype) for name, row in rows.items()}
        return self._loop(turn, (jax.tree.map(jnp.zeros_like, carries), blanks))[1]

    def _loop(self, turn: Callable[[Value, Any], Any], state: Any) -> Any:
        """Visit each time in the sweep's order. It is not `lax.scan`, whose second counter slows each turn."""

        def counted(count: Value, state: Any) -> Any:
            return turn(jnp.int32(count if self.forward else self.length - 1 - count), state)

        return jax.lax.fori_loop(0, self.length, counted, state)


def _row_of(array: Value, time: Value) -> Value:
    """Return an operand at one time. The index is clamped, so a time axis of length 1 serves for every time."""
    if not getattr(array, "ndim", 0):
        return array
    return jax.lax.dynamic_index_in_dim(array, time, 0, keepdims=False, allow_negative_indices=False)


def _with_row(array: Value, row: Value, time: Value) -> Value:
    return jax.lax.dynamic_update_index_in_dim(array, row, time, 0, allow_negative_indices=False)


class _Row(JaxSweep):
    """One step of every sequence. `carried` holds each scan's result at the step before, or is None to find types."""

    def __init__(self, whole: JaxSweep, arrays: dict[str, Value], position: Value, carried: list[Value] | None):
        vars(self).update(vars(whole), arrays=arrays, position=position, shape=whole.shape[1:])
        self.carried = carried
        self.leaving: list[Value] = []
        self.written: dict[str, Value] = {}

    def write(self, name: str, value: Value) -> None:
        self.written[name] = self._full(value)

    def scan(self, b: Value, a: Value, cut: Value) -> Scanned:
        b = self._full(b)
        previous = b if self.carried is None else self.carried[len(self.leaving)]
        self.leaving.append(_advance(Span(b, a, cut), previous))
        return Scanned(self.leaving[-1], previous)

    def entering(self, b: Value, a: Value, cut: Value, instead: Value) -> Value:
        x = self.select(cut, instead, self.scan(b, None, True).previous)
        self.leaving[-1] = b + a * x  # One step at a time needs no spans, and shares x with the outputs.
        return x


def _advance(step: Span, y: Value) -> Value:
    return join(jnp.where, step, step._replace(b=y)).b
