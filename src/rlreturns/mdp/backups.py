"""Bellman's equation applied once: to all actions, in place, or to one policy."""

from typing import NamedTuple

import numpy as np

from rlreturns.backends.threads import in_parallel
from rlreturns.mdp import sweeps
from rlreturns.mdp.system import EPS, Floats, Ints, System, unsigned


class Backup(NamedTuple):
    """One application of Bellman's equation to `values`. `residual` is the most that any of them changed."""

    values: Floats
    q: Floats
    rows: Ints
    new: Floats
    residual: float


def largest(numbers: Floats) -> float:
    """Return the largest absolute value."""
    return float(max(numbers.max(), -numbers.min()))


def rounding(system: System, values: Floats) -> float:
    """Bound what rounding adds to a residual. An action in contention has a reward of at most twice the top value."""
    return (system.longest_row + 4) * 2 * EPS * largest(values)


def back_up(system: System, rewards: Floats, gamma: float, values: Floats) -> Backup:
    """Return the action values, best rows and new values that follow from `values`."""
    arrays = values, np.empty(len(rewards)), np.empty(system.size, np.int32), np.empty(system.size)
    if system.dense is not None:
        rewards, gamma = rewards + gamma * (system.dense @ values) if gamma else rewards, 0.0
    parts = 1 + min((system.matrix.nnz if gamma else len(rewards)) // 200_000, 15)

    def work(part: int) -> float:
        low, high = system.size * part // parts, system.size * (part + 1) // parts
        return sweeps.back_up(low, high, system.arrays, rewards, gamma, *arrays)

    return Backup(*arrays, max(in_parallel(work, parts)) if parts > 1 else work(0))


class Sweeper:
    """Improves `values` in place by one Gauss-Seidel sweep at each call, in the next of four directions."""

    def __init__(self, system: System, rewards: Floats, gamma: float, values: Floats) -> None:
        with np.errstate(divide="ignore"):
            repeats = 1 / np.maximum(1 - gamma * system.staying, 0)
        self._model, self._values, self._turn = (system.arrays, rewards, gamma, repeats, system.stride), values, -1

    def __call__(self, times: int = 1) -> float:
        """Sweep, and return the last sweep's largest change relative to its value."""
        for _ in range(times):
            self._turn += 1
            change = sweeps.sweep(*self._model, self._turn, self._values)
        return change


class PolicyRows:
    """One row for each state, copied side by side. If that wastes little they get one length, which is quickest."""

    def __init__(self, system: System, rewards: Floats, gamma: float) -> None:
        self._system, self._model = system, (system.arrays, rewards, gamma)
        self._even = system.longest_row <= 2 + 1.5 * system.matrix.nnz / len(rewards)
        self._starts = np.arange(system.size + 1, dtype=np.uint32) * np.uint32(system.longest_row)
        room = system.size * system.longest_row if self._even else system.matrix.nnz
        self._chain = self._starts, np.empty(room, np.uint32), np.empty(room), np.empty(system.size)

    def take(self, rows: Ints, changed: Ints) -> None:
        """Copy these rows. Those of the `changed` states differ from the last ones."""
        self._copy(changed if self._even else np.arange(len(rows)), rows, rows, rows[:0])

    def take_in_order(self, rows: Ints, order: Ints) -> None:
        """Copy these rows, with the states renumbered so that they come in `order`."""
        states, places = np.arange(len(rows), dtype=np.int32), np.empty(len(rows), np.int32)
        places[order] = states
        self._copy(states, rows, rows if self._even else rows[order], places)

    def _copy(self, states: Ints, rows: Ints, placed: Ints, places: Ints) -> None:
        if not self._even:
            self._starts[1:] = np.cumsum(self._system.matrix.indptr[placed + 1] - self._system.matrix.indptr[placed])
        sweeps.copy_rows(*self._model, unsigned(states), unsigned(rows), unsigned(places), self._chain)

    def sweep(self, values: Floats, level: float = 0.0) -> tuple[float, float]:
        """Improve `values`, which are measured from `level`, in place. Return the largest change and the mean one."""
        return sweeps.follow(self._chain, level, values)


class DenseRows:
    """`PolicyRows` for a matrix with no zeros, on which one BLAS product is far quicker than a sweep in place."""

    def __init__(self, dense: Floats, rewards: Floats, gamma: float) -> None:
        self._dense, self._rewards, self._gamma = dense, rewards, gamma
        self._chain, self._earned = np.empty((dense.shape[1],) * 2), np.empty(dense.shape[1])

    def take(self, rows: Ints, changed: Ints) -> None:
        """See `PolicyRows.take`."""
        self._chain[changed], self._earned[changed] = self._dense[rows[changed]], self._rewards[rows[changed]]

    def sweep(self, values: Floats, level: float) -> tuple[float, float]:
        """See `PolicyRows.sweep`."""
        changes = self._earned + self._gamma * (self._chain @ (values + level)) - level - values
        values += changes
        return largest(changes), float(changes.mean())
