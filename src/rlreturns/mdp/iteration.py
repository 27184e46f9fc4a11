"""The three methods that find optimal values, and the choice between them.

Each method runs only while it is making good progress. Policy iteration, which cannot stall, finishes what is left.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rlreturns.mdp import sweeps
from rlreturns.mdp.system import EPS, Floats, Ints, System, linear_solver

TINY = 50
"""Up to this many states, a direct solve costs no more than the sweeps that it saves."""


class Backup(NamedTuple):
    """One application of Bellman's equation to `values`."""

    values: Floats
    q: Floats
    rows: Ints
    new: Floats

    @property
    def residual(self) -> float:
        """The most that any value changed."""
        return largest(self.new - self.values)


def largest(numbers: Floats) -> float:
    """Return the largest absolute value."""
    return float(max(numbers.max(), -numbers.min()))


def back_up(system: System, rewards: Floats, gamma: float, values: Floats) -> Backup:
    """Return the action values, best rows and new values that follow from `values`."""
    result = Backup(values, np.empty(len(rewards)), np.empty(system.size, np.int64), np.empty(system.size))
    sweeps.back_up(system.arrays, rewards, gamma, *result)
    return result


def rounding(system: System, values: Floats) -> float:
    """Bound what rounding adds to a residual. An action in contention has a reward of at most twice the top value."""
    return (system.longest_row + 4) * 2 * EPS * largest(values)


def converge(system: System, rewards: Floats, gamma: float, target: float) -> tuple[Backup, str]:
    """Return values with a residual of at most `target`, or as small as rounding allows, and the method's name.

    A `target` of 0 also asks that values far smaller than the largest have their own digits right.
    """
    values = np.zeros(system.size)
    if gamma == 0:
        return back_up(system, rewards, gamma, np.maximum.reduceat(rewards, system.first[:-1])), "one step"
    if system.size > TINY:
        methods = [(_modified_policy_iteration, "modified policy iteration"), (_gauss_seidel, "Gauss-Seidel")]
        for method, name in methods[system.is_local :]:
            backup, finished = method(system, rewards, gamma, target, values)
            if finished:
                return backup, name
            values = backup.new
    rows = back_up(system, rewards, gamma, values).rows
    return policy_iteration(system, rewards, gamma, rows, target=target), "policy iteration"


def _close_enough(system: System, backup: Backup, target: float) -> bool:
    return backup.residual <= max(target, rounding(system, backup.values) / 2)


def _modified_policy_iteration(
    system: System, rewards: Floats, gamma: float, target: float, values: Floats
) -> tuple[Backup, bool]:
    """Where states mix fast, a few sweeps of one policy leave an error common to all states, which one shift removes."""
    room = int(min(system.matrix.nnz, system.size * system.longest_row))
    chain = np.zeros(system.size + 1, np.uint32), np.empty(room, np.uint32), np.empty(room)
    backup = back_up(system, rewards, gamma, values)
    rows, slow_rounds = np.full(system.size, -1), 0
    for _ in range(60):
        if _close_enough(system, backup, target) or slow_rounds == 3:
            break
        changed, rows = np.count_nonzero(backup.rows != rows) / system.size, backup.rows
        if changed:
            sweeps.copy_rows(system.arrays, rows, chain)
        earned, leak = rewards[rows], system.size * (1 - gamma) + gamma * system.ending[rows].sum()
        values, spare = backup.new, backup.values
        # There is no use in evaluating a policy much more finely than the next improvement will change it.
        enough = max(target, rounding(system, values) / 4, backup.residual * min(changed, 0.2) / 2)
        spread = np.inf
        for count in range(40):
            low, high, total = sweeps.follow(chain, earned, gamma, values, spare)
            values, spare, spread, before = spare, values, high - low, spread
            if spread <= enough or (count >= 4 and spread > 0.9 * before):
                break
        slow_rounds += spread > enough and _is_uneven(values - spare)
        values += total / leak - total / system.size
        backup = back_up(system, rewards, gamma, values)
    return backup, _close_enough(system, backup, target)


def _is_uneven(changes: Floats) -> bool:
    """Whether what is left of the error differs too much between states for a shift to remove it."""
    return bool(changes.std() > 0.5 * abs(changes.mean()))


def _gauss_seidel(system: System, rewards: Floats, gamma: float, target: float, values: Floats) -> tuple[Backup, bool]:
    """Where episodes flow towards an end, sweeps in place carry values the whole way back at once."""
    sweep = sweeper(system, rewards, gamma, values)
    for turn in range(100 + 4 * int(np.sqrt(system.size))):  # About what a few direct solves would cost.
        change, relative = sweep(turn)
        if (target and change <= target) or relative <= 64 * EPS:
            backup = back_up(system, rewards, gamma, values)
            if _close_enough(system, backup, target):
                return backup, True
    return back_up(system, rewards, gamma, values), False


def sweeper(system: System, rewards: Floats, gamma: float, values: Floats) -> Callable[[int], tuple[float, float]]:
    """Return a function that improves `values` in place by one sweep, in the direction that its argument picks."""
    with np.errstate(divide="ignore"):
        repeats = 1 / np.maximum(1 - gamma * system.staying, 0)
    return lambda turn: sweeps.sweep(system.arrays, rewards, gamma, repeats, system.stride, turn, values)


def policy_iteration(
    system: System,
    rewards: Floats,
    gamma: float,
    rows: Ints,
    *,
    target: float = 0.0,
    admits: Callable[[Ints, bool], bool] = lambda rows, certain: True,
) -> Backup:
    """Improve the policy `rows` until nothing beats it by more than `target`, or by more than rounding could explain.

    `admits` can reject a policy. It is told whether that policy is certain to be better, or only a guess from sweeps.
    """
    seen: set[int] = set()
    while True:
        solve = linear_solver(system, rows, gamma)
        backup = back_up(system, rewards, gamma, solve(rewards[rows]))
        seen.add(hash(rows.tobytes()))
        if len(rewards) == system.size:
            return backup
        mixed = rewards[rows].min() < 0 < rewards[rows].max()
        sizes = solve(np.abs(rewards[rows])) if mixed else np.abs(backup.values)
        sizes = np.abs(rewards) + gamma * (system.matrix @ sizes)
        margin = (system.longest_row + 4) * 2 * EPS * (sizes[rows] + sizes[backup.rows]) + target / 2
        better = np.where(backup.new > backup.q[rows] + margin, backup.rows, rows)
        if hash(better.tobytes()) in seen or not admits(better, True):  # Only rounding can bring a policy back.
            return backup._replace(rows=rows)
        rows = better
        if system.size > TINY:
            guess = _look_ahead(system, rewards, gamma, backup.new, rows, margin)
            if hash(guess.tobytes()) not in seen and admits(guess, False):
                rows = guess


def _look_ahead(system: System, rewards: Floats, gamma: float, values: Floats, rows: Ints, margin: Floats) -> Ints:
    """Spread an improvement by sweeps, which would otherwise take one linear solve for each step of distance."""
    sweep = sweeper(system, rewards, gamma, values)
    for turn in range(8 + int(np.sqrt(system.size)) // 4):
        sweep(turn)
    ahead = back_up(system, rewards, gamma, values)
    return np.where(ahead.new > ahead.q[rows] + margin, ahead.rows, rows)
