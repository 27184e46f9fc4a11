"""Sweeps over whole arrays with time first, in the operations that PyTorch and JAX share."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any

from rlreturns import recurrences
from rlreturns.backends.call import Call, storage
from rlreturns.recurrences.sweep import Scanned, Span, Sweep, Value, join

_LARGEST_EXPONENT = {"float32": 88.0, "float64": 709.0}


class ArraySweep(Sweep):
    """Runs a call's passes. `xp` is the array library, and a subclass adds what the libraries spell differently."""

    xp: Any

    def __init__(self, call: Call, precision: str) -> None:
        self.call, self.form, self.precision = call, call.form, precision
        self.length = call.shape[call.axis]
        self.shape = (self.length, *call.shape[: call.axis], *call.shape[call.axis + 1 :])
        self.arrays = {
            name: self.move(operand, call.axis, 0) if getattr(operand, "ndim", 0) else operand
            for name, operand in call.operands.items()
        }
        self.position = self.count(self.length).reshape((self.length,) + (1,) * (len(self.shape) - 1))
        self.forward = False

    @abstractmethod
    def move(self, array: Value, axis: int, to: int) -> Value:
        """Return a view with one axis moved."""

    @abstractmethod
    def count(self, stop: int) -> Value:
        """Return the integers below `stop`."""

    @abstractmethod
    def cast(self, value: Value, dtype: str) -> Value:
        """Return an array or a number as an array of this type."""

    @abstractmethod
    def take(self, array: Value, slot: Value) -> Value:
        """Return `array[slot[t]]` for each step t of each sequence."""

    @abstractmethod
    def put(self, value: Value, slot: Value) -> Value:
        """Return zeros with `value[t]` at `slot[t]`. A slot equal to the length is nowhere."""

    def outputs(self) -> tuple[Value, ...]:
        """Compute the call."""
        program = recurrences.program(self.form)
        for sweep in program.passes if 0 not in self.shape else ():
            self.forward = sweep.forward
            self.make(sweep.run)
        return tuple([self._finish(name, kind) for name, kind in program.outputs.items()])

    def make(self, run: Callable[[Sweep], None]) -> None:
        """Make one pass."""
        run(self)

    def _finish(self, name: str, kind: str) -> Value:
        result = self.cast(self.arrays.get(name, 0), storage(kind, self.precision))
        return self.move(self._full(result), 0, self.call.axis)

    def _full(self, value: Value) -> Value:
        return self.xp.broadcast_to(value, self.shape)

    def select(self, condition: Value, yes: Value, no: Value) -> Value:
        if isinstance(yes, float) and isinstance(no, float):
            yes = self.cast(yes, self.precision)
        return self.xp.where(condition, yes, no)

    def exp(self, x: Value) -> Value:
        limit = _LARGEST_EXPONENT[self.precision]  # A ratio that is clipped later must not make its gradient 0 * inf.
        return self.xp.exp(self.xp.where(x > limit, limit, x))

    def read(self, name: str, kind: str = "real", *, when: Value = True, slot: Value = None) -> Value:
        value = self.arrays[name]
        if slot is not None:
            value = self.take(value, self._full(self.where(when, slot, 0)))
        if isinstance(value, (int, float)):
            return value if kind == "integer" else self.cast(value, self.precision)
        return self.cast(value, self.precision) if kind == "real" else value

    def write(self, name: str, value: Value) -> None:
        self.arrays[name] = value

    def send(self, name: str, value: Value, *, slot: Value, when: Value) -> None:
        n, value = self.arrays["n"], self._full(value)
        if slot is None:
            self.arrays[name] = self.xp.roll(value, -n, 0)
        else:
            self.arrays[name] = self.put(value, self._full(self.select(when & (slot >= n), slot - n, self.length)))

    def report(self, fault: Value) -> None:
        """Looking would stall a device or break a trace. The recurrences make the steps affected NaN."""

    def previous(self, value: Value) -> Value:
        """Return each step's neighbour that the sweep visits before it. That of the first is unspecified."""
        return self.xp.roll(value, 1 if self.forward else -1, 0) if getattr(value, "ndim", 0) else value

    def scan(self, b: Value, a: Value, cut: Value) -> Scanned:
        here = self._full(b) if cut is True else self.accumulate(Span(self._full(b), a, cut))
        return Scanned(here, self.previous(here))

    def entering(self, b: Value, a: Value, cut: Value, instead: Value) -> Value:
        return self.scan(self.select(cut, instead, self.previous(b)), self.previous(a), cut).here

    def accumulate(self, steps: Span) -> Value:
        """Return the recurrence's result at each step."""
        b, a, cut = steps
        if a is not None:  # A product that ran on past a cut could overflow, and spoil a gradient.
            a = self._along(self.select(cut, 0 if isinstance(a, int) else 0.0, a))
        return self._halve(Span(b, a, self._along(cut)))

    def _along(self, value: Value) -> Value:
        return self.xp.broadcast_to(value, (self.length, *value.shape[1:]))

    def _halve(self, steps: Span) -> Value:
        """Scan in logarithmic depth and linear work.

        Neighbours are joined in pairs, the half as long problem is solved, and the steps in between follow from it.
        """
        length = steps.b.shape[0]
        if length == 1:
            return steps.b
        pairs, odd = length // 2, length % 2
        # In the order of the sweep, a pair is a `far` step and then a `near` one, and an odd step out comes last.
        far, near = (
            (slice(0, length - odd, 2), slice(1, None, 2))
            if self.forward
            else (slice(odd + 1, None, 2), slice(odd, None, 2))
        )
        at_near = self._halve(join(self.select, _part(steps, near), _part(steps, far)))
        if self.forward:
            rest, entering = slice(0, None, 2), self.xp.concatenate([at_near[:1], at_near[: pairs + odd - 1]])
        else:
            rest, entering = slice(1 - odd, None, 2), self.xp.concatenate([at_near[1 - odd :], at_near[:1]])
        others = _part(steps, rest)
        at_rest = join(self.select, others, Span(entering, others.a, others.cut)).b
        even, uneven = (at_rest, at_near) if rest.start == 0 else (at_near, at_rest)
        woven = self.xp.stack([even[:pairs], uneven], 1).reshape((2 * pairs, *even.shape[1:]))
        return self.xp.concatenate([woven, even[pairs:]]) if odd else woven


def _part(steps: Span, which: slice) -> Span:
    return Span(steps.b[which], None if steps.a is None else steps.a[which], steps.cut[which])


def with_gradient(targets: tuple[Value, ...], sweep: ArraySweep) -> tuple[Value, ...]:
    """Return `targets` again, as functions of the operands of a `sweep` that has not yet run.

    Selecting away an unread NaN would leave 0 * NaN in a gradient, so the sweep runs on zeros in its place.
    """
    xp = sweep.xp
    for name, operand in list(sweep.arrays.items()):
        if "float" in str(getattr(operand, "dtype", "")):
            may_be_infinite = name == "log_ratios" or name.startswith("clip")
            sweep.arrays[name] = xp.where(xp.isnan(operand) if may_be_infinite else ~xp.isfinite(operand), 0, operand)
    pairs = zip(sweep.outputs(), targets, strict=True)
    return tuple([output + xp.where(xp.isfinite(target), 0, target) for output, target in pairs])
