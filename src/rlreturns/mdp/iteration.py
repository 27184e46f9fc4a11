"""The methods that find optimal values, and the choice between them.

Each method runs only while it is making good progress. Policy iteration, which cannot stall, finishes what is left.
"""

from collections.abc import Callable

import numpy as np

from rlreturns.mdp.backups import Backup, DenseRows, PolicyRows, Sweeper, back_up, rounding
from rlreturns.mdp.system import EPS, NARROW, Floats, Ints, System, linear_solver

TINY = 50
"""Up to this many states, a direct solve costs no more than the sweeps that it saves."""


def converge(system: System, rewards: Floats, gamma: float, target: float) -> tuple[Backup, str]:
    """Return values with a residual of at most `target`, or as small as rounding allows, and the method's name.

    A `target` of 0 also asks that values far smaller than the largest have their own digits right.
    """
    values = np.zeros(system.size)
    if gamma == 0:
        return back_up(system, rewards, gamma, np.maximum.reduceat(rewards, system.first[:-1])), "one step"
    if (system.size > 500 or system.matrix.nnz > 20_000) and system.band:  # A direct solve costs only a few sweeps.
        Sweeper(system, rewards, gamma, values)(2)
    elif system.size > TINY:
        in_place = _ordered_sweeps if target else _gauss_seidel
        methods = [(_modified_policy_iteration, "modified policy iteration"), (in_place, "Gauss-Seidel")]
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
    """Where states mix fast, sweeps soon leave only an error common to all states, which a moving level takes up."""
    policy: PolicyRows | DenseRows
    if system.dense is None:  # A sweep in place takes about two steps, so to trust its whole trend would overshoot.
        policy, trust, coarsest = PolicyRows(system, rewards, gamma), 0.4, 0.2
    else:
        policy, trust, coarsest = DenseRows(system.dense, rewards, gamma), gamma, 1e-4
    slow_rounds, turning = 0, list[int]()
    rows: Ints = np.full(system.size, -1, np.int32)
    backup = back_up(system, rewards, 0.0, values)  # The values start at zero.
    for _ in range(60):
        if _close_enough(system, backup, target) or slow_rounds == 2:
            break
        changed, rows = np.flatnonzero(backup.rows != rows), backup.rows
        turning.append(len(changed))
        if len(turning) > 5 and turning[-1] > max(0.5 * turning[-5], 20):  # News is creeping across the states.
            break
        policy.take(rows, changed)
        leak = 1 - gamma + (gamma * system.ending[rows].mean() if system.can_end else 0)
        # There is no use in evaluating a policy much more finely than the next improvement will change it.
        enough = max(target / 2, backup.residual * min(len(changed) / system.size, coarsest))
        values, level, floor, earlier = backup.new, 0.0, rounding(system, backup.new) / 4, np.inf
        for count in range(40):
            change, mean = policy.sweep(values, level)
            level += trust * mean / leak
            if change <= max(enough, floor + 4 * EPS * abs(level)):
                break
            if count % 8 == 0:
                if change > 0.7 * earlier:
                    slow_rounds += 1
                    break
                earlier = change
        backup = back_up(system, rewards, gamma, values + level)
    return backup, _close_enough(system, backup, target)


def _gauss_seidel(system: System, rewards: Floats, gamma: float, target: float, values: Floats) -> tuple[Backup, bool]:
    """Where episodes flow towards an end, sweeps in place carry values the whole way back at once."""
    sweep = Sweeper(system, rewards, gamma, values)
    for _ in range(100 + 4 * int(np.sqrt(system.size))):  # About what a few direct solves would cost.
        if sweep() <= 64 * EPS:
            backup = back_up(system, rewards, gamma, values)
            if _close_enough(system, backup, target):
                return backup, True
    return back_up(system, rewards, gamma, values), False


def _ordered_sweeps(
    system: System, rewards: Floats, gamma: float, target: float, values: Floats
) -> tuple[Backup, bool]:
    """Between sweeps of all actions, sweep the policy alone, from high values to low, as news travels."""
    sweep, policy = Sweeper(system, rewards, gamma, values), PolicyRows(system, rewards, gamma)
    sweep(2)
    for _ in range(10 + int(np.sqrt(system.size)) // 8):  # About what a few direct solves would cost.
        sweep(2)
        backup = back_up(system, rewards, gamma, values)
        if _close_enough(system, backup, target):
            return backup, True
        order = np.argsort(-backup.new)
        policy.take_in_order(backup.rows, order)
        enough = max(target / 2, rounding(system, values) / 4, backup.residual / 50)
        values[order] = _evaluate(policy, backup.new[order], enough)
    return back_up(system, rewards, gamma, values), False


def _evaluate(policy: PolicyRows, values: Floats, enough: float) -> Floats:
    """Sweep a policy until no value changes by more than `enough`, or for a while.

    Loops leave errors that fade only as fast as gamma. Anderson's method removes them: it continues from the blend of
    the last few results whose changes most nearly cancel.
    """
    results, changes = np.empty((2, 4, len(values)))
    products, last = np.zeros((4, 4)), 11
    for count in range(last + 1):
        slot, known = count % 4, min(count + 1, 4)
        changes[slot] = values
        if any(policy.sweep(values)[0] <= enough for _ in range(4 if count else 8)) or count == last:
            break
        results[slot] = values
        changes[slot] -= values
        products[slot, :known] = products[:known, slot] = np.einsum("ij,j", changes[:known], changes[slot])
        weights = np.linalg.lstsq(products[:known, :known], np.ones(known))[0]
        if count and weights.sum() > 0:
            np.einsum("i,ij", weights / weights.sum(), results[:known], out=values)
    return values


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
    rows = rows.astype(np.int32)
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
        if system.size > TINY and system.band <= NARROW:  # In a wide band, a sweep costs as much as a solve.
            guess = _look_ahead(system, rewards, gamma, backup.new, rows, margin)
            if hash(guess.tobytes()) not in seen and admits(guess, False):
                rows = guess


def _look_ahead(system: System, rewards: Floats, gamma: float, values: Floats, rows: Ints, margin: Floats) -> Ints:
    """Spread an improvement by sweeps, which would otherwise take one linear solve for each step of distance."""
    Sweeper(system, rewards, gamma, values)(4 if system.band else 8 + int(np.sqrt(system.size)) // 4)
    ahead = back_up(system, rewards, gamma, values)
    return np.where(ahead.new > ahead.q[rows] + margin, ahead.rows, rows)
