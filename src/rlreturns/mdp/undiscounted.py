"""Optimal values at gamma 1, where a loop can make a value unbounded, or tie with the action that collects it.

Each set of states that an episode can roam for nothing becomes one state, with one more action: stay for ever, for 0.
What is left is a shortest-path problem, solved by policy iteration over the policies that end.
"""

import numpy as np

from rlreturns.mdp import loops
from rlreturns.mdp.backups import Backup, largest, rounding
from rlreturns.mdp.discounted import Answer, Problem, corrected
from rlreturns.mdp.iteration import policy_iteration
from rlreturns.mdp.system import EPS, Flags, Floats, Ints, System, linear_solver

GAINS = "gains reward each time round, so the value is unbounded"
TRAPS = "never ends and goes on earning or losing reward, so the value is unbounded or has no limit"
SWINGS = "can go on for ever, with a total that swings above what ending would pay, so the value has no limit"


class EndlessLoopError(Exception):
    """A loop that leaves some value without a finite limit: its rows, and the end of a sentence on why."""

    def __init__(self, rows: Ints, reason: str) -> None:
        self.rows, self.reason = rows, reason


def solve_undiscounted(problem: Problem, tol: float) -> Answer:
    """Solve at gamma 1, or raise `EndlessLoopError`."""
    system, rewards = problem.system, problem.rewards
    _refuse(system, rewards >= 0, rewards > 0, GAINS)
    free, labels = loops.end_components(system, rewards == 0)
    small, sources = loops.merged(system, labels, np.flatnonzero(~free), np.unique(labels[system.owners[free]]))

    def kept(per_row: Floats, resting: Floats | float) -> Floats:
        return np.where(sources >= 0, per_row[sources], resting)

    def precise(gamma: float, values: Floats) -> tuple[Floats, float]:
        advantages, error = problem.advantages(gamma, values[labels])
        return kept(advantages, -values[small.owners]), error

    try:
        answer = _shortest_paths(Problem(small, kept(rewards, 0.0), problem.reward_error, precise), tol)
    except EndlessLoopError as loop:
        usable = free.copy()
        usable[sources[loop.rows]] = True
        _refuse(system, usable, rewards != 0, loop.reason)
        raise
    values = answer.values[labels]
    tied = free.copy()
    tied[sources[answer.optimal & (sources >= 0)]] = True
    rests = np.logical_or.reduceat(answer.optimal & (sources < 0), small.first[:-1])[labels]
    optimal = _without_delays(system, tied, free & rests[system.owners])
    q = rewards + system.matrix @ values
    return Answer(values, system.best(np.where(optimal, q, -np.inf)), q, optimal, answer.error_bound, answer.method)


def _refuse(system: System, usable: Flags, paying: Flags, reason: str) -> None:
    """Raise if usable rows can repeat for ever with a paying one among them."""
    if (paying & usable & (system.ending == 0)).any():
        inside, labels = loops.end_components(system, usable)
        if (inside & paying).any():
            raise EndlessLoopError(loops.one_loop(system, inside, labels, paying), reason)


def _flags(system: System, rows: Ints) -> Flags:
    flags = np.zeros(len(system.ending), bool)
    flags[rows] = True
    return flags


def _best_ending(system: System, rewards: Floats, rows: Ints | None = None) -> Backup:
    """Return the best values among the policies that end. `rows`, if given, is one of those."""
    if rows is None:
        steps = loops.steps_to_end(system, np.ones(len(rewards), bool))
        _refuse(system, np.isinf(steps)[system.owners], np.ones(len(rewards), bool), TRAPS)
        rows = loops.way_out(system, steps)

    def admits(rows: Ints, certain: bool) -> bool:
        taken = _flags(system, rows)
        if np.isfinite(loops.steps_to_end(system, taken)).all():
            return True
        if certain:
            _refuse(system, taken, _gaining(system, rewards, taken), GAINS)
        return False

    return policy_iteration(system, rewards, 1.0, rows, admits=admits)


def _gaining(system: System, rewards: Floats, taken: Flags) -> Flags:
    """Return the rows of a policy's loops whose rewards, over one trip round, add up to more than rounding."""
    inside, labels = loops.end_components(system, taken)
    rows = np.flatnonzero(taken)
    _, homes = np.unique(labels, return_index=True)
    stops = ~inside[rows]
    stops[homes] = True
    chain = system.matrix[rows]
    until_home = System(np.arange(system.size + 1), chain.multiply(~stops[None, :]).tocsr(), np.zeros(system.size))
    solve = linear_solver(until_home, np.arange(system.size), 1.0)
    gains = solve(rewards[rows])[homes] > 1e-13 * solve(np.abs(rewards[rows]))[homes]
    return inside & gains[labels[system.owners]] & (rewards > 0)


def _shortest_paths(problem: Problem, tol: float) -> Answer:
    system = problem.system
    backup = _best_ending(system, problem.rewards)
    residual = backup.residual + largest(backup.q[backup.rows] - backup.values)
    noise = residual + rounding(system, backup.values) + problem.reward_error
    bound, optimal, circling = _certify(system, backup, noise)
    if circling.any():
        _refuse(system, circling, backup.values[system.owners] < -bound, SWINGS)
    answer = Answer(backup.values, backup.rows, backup.q, optimal, bound, "policy iteration")
    if bound <= tol or circling.any():
        return answer
    advantages, error = problem.advantages(1.0, answer.values)
    fix = _best_ending(system, advantages, backup.rows)
    noise = fix.residual + largest(fix.q[fix.rows] - fix.values) + rounding(system, fix.values) + error
    return corrected(system, answer, fix, _certify(system, fix, noise)[0])


def _certify(system: System, backup: Backup, noise: float) -> tuple[float, Flags, Flags]:
    """Return a bound on the error, the rows that tie within it, and those of them that can repeat for ever.

    If no row is off by more than `noise`, the error is at most that times the longest that tied rows can keep an
    episode going. Rows that fall short by more than the product cannot add to it.
    """
    gaps = backup.values[system.owners] - backup.q
    bound = 100 * noise
    while True:
        tied = gaps <= 2 * bound
        circling, labels = loops.end_components(system, tied)
        bound = noise * _longest_episode(system, tied & ~circling, labels) if noise else 0.0
        if np.isinf(bound):
            return bound, tied, circling
        if np.count_nonzero(gaps <= 2 * bound) <= np.count_nonzero(tied):
            return bound, gaps <= 2 * max(bound, noise), circling


def _longest_episode(system: System, usable: Flags, labels: Ints) -> float:
    """Bound the expected number of usable rows taken, which cannot repeat for ever once each label is one state."""
    small, _ = loops.merged(system, labels, np.flatnonzero(usable), np.zeros(0, np.int64))
    ones = np.ones(len(small.ending))
    try:
        times = policy_iteration(small, ones, 1.0, small.first[:-1].astype(np.int64), target=0.5)
    except ValueError:
        return np.inf
    shortfall = max(0.0, float((times.new - times.values).max())) + rounding(small, times.values)
    usable_bound = shortfall < 1 and times.values.min() > 0
    return float(times.values.max() / (1 - shortfall) * (1 + 4 * EPS)) if usable_bound else np.inf


def _without_delays(system: System, tied: Flags, resting: Flags) -> Flags:
    """Of the tied rows that could put off the end for ever, keep the quickest, and those where never ending is best.

    Any choice among the rows that remain is then an optimal policy.
    """
    circling, _ = loops.end_components(system, tied)
    if not (circling & ~resting).any():
        return tied
    rows = np.flatnonzero(tied)
    among_tied = system.keep(rows)
    moving = among_tied.matrix.multiply(~resting[rows][:, None]).tocsr()
    moving.eliminate_zeros()
    race = System(among_tied.first, moving, np.where(resting[rows], 1.0, among_tied.ending))
    times = _best_ending(race, np.full(len(rows), -1.0))
    quickest = times.q >= times.new[race.owners] - np.minimum(1e-9 * np.abs(times.new[race.owners]), 0.25)
    return (tied & ~circling) | resting | _flags(system, rows[quickest])
