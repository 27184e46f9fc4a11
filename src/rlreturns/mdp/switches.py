"""Every switch of the optimal policy in floating point, by walking gamma through windows (see `windows`).

The walk starts at a high gamma and goes outward. Going down, the advantages of distant prizes fade and the action held
stays. Going up from 0 they would emerge from below the tolerance, and look like switches.
"""

import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from rlreturns.backends.threads import in_parallel
from rlreturns.mdp import levels, windows
from rlreturns.mdp.iteration import converge, policy_iteration
from rlreturns.mdp.system import EPS, Floats, Ints, System, factorise, unsigned

LOWEST, START, HIGHEST = 1e-12, 0.9012345678, 1 - 1e-9
MOST_SWITCHES = 24
"""The rank-one corrections that one factorisation takes."""
THREADED = 400
"""From this many states, the two walks spend enough of their time outside Python to run side by side."""


class Switch(NamedTuple):
    """One state's change of row. The last two fields mark the optimal rows on each side, as packed bits.

    `error` is infinite if the two rows could not be told apart on one side, so that there may be no crossing.
    """

    gamma: float
    error: float
    below: int
    above: int
    tied_below: Any
    tied_above: Any


def find_switches(
    system: System, rewards: Floats, tol: float, progress: Callable[[float], None]
) -> tuple[Ints, list[Switch]]:
    """Return the optimal rows at the lowest gamma, and the switches from there to the highest, in order."""
    levelled = levels.levelled(system, rewards, tol)
    first = system, levelled.at(START)[0], START
    rows = policy_iteration(*first, converge(*first, 0.0)[0].rows).rows
    down = _Walk(system, rewards, levelled, rows, tol, LOWEST)
    up = _Walk(system, rewards, levels.as_given(rewards), rows, tol, HIGHEST)  # Near 1, levelling would cost digits.
    while walks := [walk for walk in (down, up) if not walk.finished]:
        if system.size < THREADED:
            walks[0].advance(0.0)
        else:
            in_parallel(lambda part: walks[part].advance(0.25), len(walks))
        progress(_share_done(down.gamma, up.gamma))
    turned = [Switch(gamma, error, new, old, after, before) for gamma, error, old, new, before, after in down.switches]
    return down.rows, turned[::-1] + up.switches


def _share_done(low: float, high: float) -> float:
    """Most switches come at moderate gammas, and most windows near the ends."""
    downward = 0.55 * (1 - low / START) + 0.1 * np.log(low / START) / np.log(LOWEST / START)
    return float(downward + 0.35 * np.log((1 - high) / (1 - START)) / np.log((1 - HIGHEST) / (1 - START)))


class _Walk:
    """A walk from `START` to `goal`. In `switches`, "below" means before and "above" after."""

    def __init__(
        self, system: System, rewards: Floats, paid: levels.Rewards, rows: Ints, tol: float, goal: float
    ) -> None:
        self.system, self.rewards, self.rows, self.tol, self.goal = system, rewards, rows.copy(), tol, goal
        self.paid = paid
        self.switches: list[Switch] = []
        self.gamma, self.downward = START, goal < START
        self.terms = np.empty((windows.MOST_TERMS + 2, system.size))
        self.columns = np.empty((MOST_SWITCHES, system.size))
        self.tied = np.zeros(len(rewards), bool)
        self.last_worse = np.full(len(rewards), np.inf)
        self.pending: tuple[float, float, int, int, Any] | None = None
        self.share = 0.02  # A window's width, as a share of the distance to 0 or to 1.
        self.places: Ints | None = None  # An order of the states that keeps the factors sparse,
        self.ordered_at = 0  # and how many switches there had been when it was found.
        self.finished = False

    def advance(self, seconds: float) -> None:
        """Cross at least one window, and go on for about this long."""
        deadline = time.monotonic() + seconds
        while not self.finished:
            width = self.share * (self.gamma if self.downward else 1 - self.gamma)
            if width < 1e-15 * self.gamma:
                raise ValueError(f"The search stalled at gamma {self.gamma}. Raise tol, or use exact=True.")
            self.share = min(0.5, self.share * self._window(min(width, abs(self.goal - self.gamma))))
            arrived = self.gamma == self.goal or (self.downward and self._next_reward_decides())
            self.finished = arrived and not self.pending
            if time.monotonic() >= deadline:
                break

    def _next_reward_decides(self) -> bool:
        """Whether each row held leads by more, at once, than the whole future could make up at any lower gamma."""
        future = self.gamma / (1 - self.gamma) * (max(self.rewards.max(), 0) - min(self.rewards.min(), 0))
        rivals = self.rewards >= self.rewards[self.rows][self.system.owners] - future
        return np.count_nonzero(rivals) == self.system.size

    def _window(self, width: float) -> float:
        """Cross as much of one window as a factorisation serves for, and return the factor for the next one's width."""
        last = width == abs(self.goal - self.gamma)
        end = self.goal if last else self.gamma + (-width if self.downward else width)
        top, here = (self.gamma, 0.0) if self.downward else (end, 1.0)
        factors, switched = self._factors(top), np.empty((MOST_SWITCHES, 2), np.int64)
        slack, paid = np.zeros(self.system.size), (*self.paid.at(top), self.paid.slope)
        tol = self.tol * (1 - top) if self.downward else self.tol  # Levelling scales the advantages by that much.
        for count in range(MOST_SWITCHES):
            inverse = (*factors, switched[:count], self.columns)
            terms, growth = self._series(inverse, paid, width, tol, slack)
            if growth > 32:  # The series is too long, or the values vary too much for one tolerance to serve.
                return 0.5
            window = top, width, here, 1.0 if self.downward else -1.0, tol
            arguments = paid, self.rows, terms, slack, window, self.tied, self.last_worse
            row, here, root, error = windows.scan(self.system.arrays, *arguments)
            if self.pending:
                self.switches.append(Switch(*self.pending, np.packbits(self.tied)))
                self.pending = None
            if row < 0:
                self.gamma = end
                length = terms.shape[1]
                easy, fair = length <= 15 and growth < 5, length <= 21 and growth < 14
                return 1.0 if count >= 8 else 2.0 if easy else 1.2 if fair else 0.8 if length > 23 else 1.0
            self.gamma = min(max(top - width * here, LOWEST), HIGHEST)
            old = self._switch(row, top - width * root, width * error)
            switched[count] = old, row
            if not self._correct(inverse, top, old, row, self.columns[count]):
                return 1.0
        return 0.7

    def _factors(self, top: float) -> tuple[Any, ...]:
        if len(self.switches) > self.ordered_at + 8:
            self.places, self.ordered_at = None, len(self.switches)
        lu = factorise(self.system, self.rows, top, self.places)
        self.places = lu.perm_c.copy() if self.places is None else lu.perm_c[self.places]
        lower, upper = lu.U, lu.L  # These factor the transpose, so their columns are the rows that are needed.
        triangles = [(unsigned(part.indptr), unsigned(part.indices), part.data) for part in (lower, upper)]
        return *triangles, 1 / lower.diagonal(), unsigned(self.places), np.empty(self.system.size)

    def _series(
        self, inverse: tuple[Any, ...], paid: tuple[Floats, ...], width: float, tol: float, slack: Floats
    ) -> tuple[Floats, float]:
        """Raise `slack` to each state's tolerance. Return the terms, and their sum as a multiple of the values."""
        self.terms[0], sizes, slopes = (part[self.rows] for part in paid)
        windows.apply_inverse(self.system.arrays, inverse, sizes)
        conditioning = sizes.copy()
        windows.apply_inverse(self.system.arrays, inverse, conditioning)
        np.maximum(slack, tol * sizes + 4 * EPS * conditioning, out=slack)
        length = windows.expand(self.system.arrays, inverse, self.rows, slopes, width, slack, self.terms)
        terms = self.terms[:length]
        growth = tol * (np.abs(terms).sum(axis=0) / (slack + windows.FLOOR)).max() if length else np.inf
        return np.ascontiguousarray(terms.T), growth

    def _switch(self, row: int, root: float, error: float) -> int:
        """Take `row` from here on, and return the row that it replaces."""
        state = self.system.owners[row]
        old, self.rows[state] = int(self.rows[state]), row
        if np.isnan(root):  # No clean zero: it lies between here and the last gamma at which the row was worse.
            root, error = self.gamma, abs(self.gamma - self.last_worse[row])
        self.last_worse[old] = self.gamma
        self.pending = root, error + 4 * EPS * root, old, row, np.packbits(self.tied)
        return old

    def _correct(self, inverse: tuple[Any, ...], top: float, old: int, new: int, column: Floats) -> bool:
        """Fill in the column of Sherman and Morrison's correction for a switch. Return whether it is safe to use."""
        _, indptr, indices, data = self.system.arrays
        column[:] = 0
        column[self.system.owners[new]] = 1
        windows.apply_inverse(self.system.arrays, inverse, column)
        before, after = (data[span] @ column[indices[span]] for span in (slice(*indptr[r : r + 2]) for r in (old, new)))
        pivot = 1 - top * (after - before)
        if not 0.03 < pivot < 30:
            return False
        column *= top / pivot
        return True
