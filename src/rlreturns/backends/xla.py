"""JAX arrays under a trace.

An accelerator launches a kernel for each turn of a loop, so there the scan has logarithmic depth. On the CPU a loop is
faster, and fastest when it does all the arithmetic of a step, so that no intermediate array is ever stored.
"""

from collections.abc import Callable
from functools import partial
from math import prod
from typing import Any

import jax
import jax.numpy as jnp

from rlreturns.backends.arrays import ArraySweep
from rlreturns.backends.call import Call
from rlreturns.recurrences.sweep import Scanned, Span, Sweep, Value, join

NARROW = 8  # XLA compiles a loop over rows this short into one function, and dispatches each operation of a wider one.
LONG = 16384  # One or two sequences are halved until they are this short.


def loops_are_cheap() -> bool:
    """Tell whether traces will run on the CPU."""
    return jax.default_backend() == "cpu"


class JaxSweep(ArraySweep):
    """A call whose arrays are JAX's."""

    xp = jnp

    def __init__(self, call: Call, precision: str, *, for_gradient: bool = False) -> None:
        super().__init__(call, precision)
        self.for_gradient = for_gradient  # The gradient of reading row by row would cost a whole array at each step.
        self.kept: dict[str, Value] = {}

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

    def _loops(self, length: int) -> bool:
        return loops_are_cheap() and (length <= LONG or prod(self.shape[1:]) > 2)

    def resolve(self, steps: Span) -> Value:
        if not self._loops(len(steps.b)):
            return super().resolve(steps)
        start = jnp.zeros_like(steps.b[0])
        return jax.lax.scan(lambda y, step: (_advance(step, y),) * 2, start, steps, reverse=not self.forward)[1]

    def make(self, run: Callable[[Sweep], None]) -> None:
        chains = self.form.estimator not in ("td_errors", "autoreset_mask") or "mask" in self.form.given
        if self.for_gradient or "n" in self.form.given or not chains or not self._loops(self.length):
            run(self)
            return
        written, self.kept = self._row_by_row(run)
        self.arrays.update(written)
        if self.kept and prod(self.shape[1:]) > NARROW:
            run(self)  # The other outputs are cheaper to derive after the loop. XLA drops what is then unused.

    def keep(self, name: str, value: Value) -> Value:
        return super().keep(name, self.kept.get(name, value))

    def _row_by_row(self, run: Callable[[Sweep], None]) -> tuple[dict[str, Value], dict[str, Value]]:
        """Return what the pass writes and what it keeps. It is not `lax.scan`, whose second counter slows each turn."""

        def visit(time: Value, carried: list[Value] | None) -> tuple[list[Value], Any]:
            rows = {name: _row_of(array, time) for name, array in self.arrays.items()}
            row = _Row(self, rows, time, carried)
            run(row)
            return row.leaving, (row.written, row.kept)

        def turn(count: Value, state: Any) -> Any:
            time = jnp.int32(count if self.forward else self.length - 1 - count)
            leaving, rows = visit(time, state[0])
            place = partial(jax.lax.dynamic_update_index_in_dim, index=time, axis=0, allow_negative_indices=False)
            return leaving, jax.tree.map(place, state[1], rows)

        carries, rows = jax.eval_shape(visit, jnp.int32(0), None)
        blanks = jax.tree.map(lambda row: jnp.zeros(self.shape, row.dtype), rows)
        return jax.lax.fori_loop(0, self.length, turn, (jax.tree.map(jnp.zeros_like, carries), blanks))[1]


def _row_of(array: Value, time: Value) -> Value:
    if not getattr(array, "ndim", 0):
        return array
    return jax.lax.dynamic_index_in_dim(
        array, time, 0, keepdims=False, allow_negative_indices=False
    )  # Clamps to length 1.


class _Row(JaxSweep):
    """One step of every sequence. `carried` holds each scan's result at the step before, or is None to find types."""

    def __init__(self, whole: JaxSweep, arrays: dict[str, Value], position: Value, carried: list[Value] | None):
        vars(self).update(vars(whole), arrays=arrays, position=position, shape=whole.shape[1:], kept={})
        self.carried = carried
        self.leaving: list[Value] = []
        self.written: dict[str, Value] = {}

    def write(self, name: str, value: Value) -> None:
        self.written[name] = self._full(value)

    def keep(self, name: str, value: Value) -> Value:
        self.kept[name] = value
        return super().keep(name, value)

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
