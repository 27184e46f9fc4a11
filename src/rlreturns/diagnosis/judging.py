"""Comparing what a function gives with the right answer, naming the difference, and making the input smaller."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from rlreturns.diagnosis import faults, flaws
from rlreturns.diagnosis.conventions import Call, Convention
from rlreturns.diagnosis.faults import FAULTS, Fault
from rlreturns.diagnosis.probes import FILLER, Probe
from rlreturns.diagnosis.rollouts import QUANTITIES, Rollout

LONG = 50  # Beyond this many steps, an input is only shortened.
_MOST_TRIES = 250
_LEAKS = {"termination": "leak", "time-limit": "time-limit-ignored"}


@dataclass(frozen=True)
class Output:
    """One of a function's results, and what it is meant to be."""

    name: str
    quantity: str
    first_only: bool = False
    normalised: bool = False

    def expected(self, convention: Convention, r: Rollout, flaw: flaws.Flaw | None = None) -> np.ndarray:
        """Return the right answer for a settled rollout, or the answer with this flaw."""

        def right(r: Rollout) -> np.ndarray:
            return QUANTITIES[self.quantity](flaws.dropped(r, r.cut) if convention.at_truncation == "drop" else r)

        with np.errstate(all="ignore"):
            answer = flaw(r, right) if flaw else right(r)
        return answer[:1] if self.first_only else answer

    def agrees(self, actual: np.ndarray, expected: np.ndarray, steps: np.ndarray, tolerance: float = 1e-4) -> bool:
        """Whether two answers are the same at `steps`."""
        if actual.shape != expected.shape:
            return False
        actual, expected = actual[steps[: len(actual)]], expected[steps[: len(actual)]]
        if self.normalised:
            if len(expected) < 3 or expected.std() < 1e-6:
                return True
            actual, expected = standardised(actual), standardised(expected)
        size = np.abs(expected).max(initial=1)
        return bool(np.all(np.abs(actual - expected) <= tolerance * (np.abs(expected) + size / 10)))


@dataclass(frozen=True)
class Mismatch:
    """A call that went wrong, and the fault that explains it."""

    fault: Fault
    rollout: Rollout
    """As it was before the convention settled it."""
    call: Call
    output: Output
    expected: np.ndarray
    explained: bool = False
    """Whether the fault reproduces the wrong answer, rather than being named after the input."""


def standardised(numbers: np.ndarray) -> np.ndarray:
    """Shift and scale to mean 0 and standard deviation 1."""
    with np.errstate(all="ignore"):
        return (numbers - numbers.mean()) / numbers.std()


def judge(convention: Convention, outputs: Sequence[Output], probe: Probe, call: Call | None = None) -> Mismatch | None:
    """Try one input, and return what is wrong with the first output that is wrong."""
    r = convention.settle(probe.rollout)
    call = call or convention.call([r])
    for output in outputs:
        expected = output.expected(convention, r)
        if (call.error and probe.may_raise) or np.isnan(expected).any():
            return None
        if call.error or output.name not in call.outputs:
            name = "both-flags" if probe.otherwise == "both-flags" else "raises" if call.error else "wrong-shape"
            return Mismatch(FAULTS[name], probe.rollout, call, output, expected)
        actual = call.outputs[output.name][0]
        at_filler = (convention.autoreset or probe.topic == FILLER.topic) and output is outputs[0]
        steps = r.mask | (at_filler and not output.normalised)
        if output.agrees(actual, expected, steps, probe.tolerance):
            continue
        for fault in [faults.FILLER] * convention.autoreset + list(probe.suspects):
            if any(output.agrees(actual, output.expected(convention, r, flaw), steps) for flaw in fault.flaws):
                return Mismatch(fault, probe.rollout, call, output, expected, explained=True)
        if probe.otherwise in _LEAKS and _next_episode_counts(convention, r, output, actual):
            return Mismatch(FAULTS[_LEAKS[probe.otherwise]], probe.rollout, call, output, expected)
        return Mismatch(FAULTS[_by_look(probe, actual, expected)], probe.rollout, call, output, expected)
    return None


def _next_episode_counts(convention: Convention, r: Rollout, output: Output, actual: np.ndarray) -> bool:
    """Whether other rewards after the first episode change the results within it."""
    later = np.cumsum(r.done) > r.done
    again = convention.call([r.where(later & r.mask, rewards=r.rewards + 8)]).outputs.get(output.name)
    return again is not None and not output.agrees(again[0], actual, ~later)


def _by_look(probe: Probe, actual: np.ndarray, expected: np.ndarray) -> str:
    """Name a wrong answer that no flaw reproduces."""
    if actual.shape != expected.shape:
        return "wrong-shape"
    if probe.otherwise == "long-sequence" and not (np.isfinite(actual).all() and actual.all()):
        return "powers-of-gamma-underflow"
    if probe.otherwise in ("wrong-numbers", "long-sequence") and np.isfinite(actual).all():
        if not (actual % 1).any() and (expected % 1).any() and np.abs(actual - expected).max() < 2:
            return "integer-rewards"
        if not (np.frexp(actual)[0] * 2**11 % 1).any() and np.allclose(actual, expected, rtol=0.02, atol=0.02):
            return "half-precision"
    return probe.otherwise


def shrink(convention: Convention, outputs: Sequence[Output], probe: Probe, found: Mismatch) -> Mismatch:
    """Drop steps and simplify numbers for as long as the same fault shows."""

    def same_fault(r: Rollout) -> Mismatch | None:
        again = judge(convention, outputs, replace(probe, rollout=r)) if r.mask.any() else None
        return again if again and again.fault is found.fault and again.call.error == found.call.error else None

    if len(found.rollout) > LONG:
        return _shortest(found, same_fault)
    tries = _MOST_TRIES
    while True:
        for simpler in _simpler(found.rollout):
            tries -= 1
            if tries and (again := same_fault(simpler)):
                found = again
                break
            if not tries:
                return found
        else:
            return found


def _shortest(found: Mismatch, same_fault: Callable[[Rollout], Mismatch | None]) -> Mismatch:
    passing = 0
    while len(found.rollout) - passing > 1:
        length = (passing + len(found.rollout)) // 2
        if again := same_fault(found.rollout.take(slice(length))):
            found = again
        else:
            passing = length
    return found


def _simpler(r: Rollout) -> Iterator[Rollout]:
    steps = np.arange(len(r))
    for length in range(1, min(len(r), 3)):  # Shortest first, since JAX compiles afresh for each length tried.
        yield from (r.take(slice(start, start + length)) for start in range(len(r) - length + 1))
    if len(r) > 6:
        yield from (r.take(slice(len(r) // 2)), r.take(slice(len(r) // 2, None)))
    yield from (r.take(steps != step) for step in steps if len(r) > 2)
    for name in ("log_ratios", "terminated", "truncated", "values", "finals", "rewards"):
        entries = getattr(r, name)
        if np.count_nonzero(entries) > 1:
            yield r.but(**{name: np.zeros_like(entries)})
        yield from (r.where(steps == step, **{name: entries.dtype.type(0)}) for step in np.flatnonzero(entries))
