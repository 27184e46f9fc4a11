"""Optimal values below gamma 1, with a bound on their error and the rows that tie."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rlreturns.mdp.backups import Backup, Sweeper, back_up, largest, rounding
from rlreturns.mdp.iteration import converge
from rlreturns.mdp.system import EPS, Flags, Floats, Ints, System

THOROUGH = 2500
"""Up to this many states and 100 times as many transitions, values converge fully, whatever the tolerance."""


class Problem(NamedTuple):
    """What a solver is given.

    `reward_error` bounds the rounding in `rewards` beyond their last digits. `advantages` gives each row's `Q - V` for
    some values, in extended precision, and a bound on its error beyond the last digits.
    """

    system: System
    rewards: Floats
    reward_error: float
    advantages: Callable[[float, Floats], tuple[Floats, float]]


class Answer(NamedTuple):
    """What a solver finds: for each state a value and a best row, and for each row its value and whether it is best."""

    values: Floats
    rows: Ints
    q: Floats
    optimal: Flags
    error_bound: float
    method: str


def solve_discounted(problem: Problem, gamma: float, tol: float) -> Answer:
    """Solve to within `tol`, or as near to it as floating point allows."""
    system = problem.system
    slack = 1 - gamma * (1 + (system.longest_row + 4) * EPS)  # Rounded probabilities may add up to just over 1.
    if slack <= 0:
        raise ValueError(f"gamma {gamma!r} is too near 1 for floating point to tell. Use 1, or a lower gamma.")
    steps, thorough = 1 / slack, system.size <= THOROUGH and system.matrix.nnz <= 100 * THOROUGH
    background, rewards = _without_background(system, problem.rewards, gamma)
    backup, method = converge(system, rewards, gamma, 0.0 if thorough else 0.8 * tol / steps)
    if not thorough:
        backup = _sharpened(system, rewards, gamma, backup, backup.residual * steps)
    noise = rounding(system, backup.values) + problem.reward_error + 16 * EPS * abs(background)
    bound = _amplified(backup.residual + noise, steps)
    optimal = _ties(system, rewards, gamma, backup, bound, problem.reward_error)
    if background:
        q = problem.rewards + gamma * (system.matrix @ (backup.values + background))
        answer = Answer(np.maximum.reduceat(q, system.first[:-1]), backup.rows, q, optimal, bound, method)
    else:
        answer = Answer(backup.new, backup.rows, backup.q, optimal, bound, method)
    # An action that only seems to tie can be taken at every step, and then what it loses adds up.
    doubtful = thorough and (backup.new[system.owners] - backup.q)[optimal].max() * steps > tol
    for _ in range(3):
        if not doubtful and answer.error_bound <= max(tol, 2 * EPS * largest(answer.values)):
            break
        advantages, error = problem.advantages(gamma, answer.values)
        fix, _ = converge(system, advantages, gamma, 0.0 if doubtful else 0.25 * tol / steps)
        answer = corrected(system, answer, fix, (fix.residual + rounding(system, fix.values) + error) * steps)
        doubtful = False
    return answer


def corrected(system: System, answer: Answer, fix: Backup, fix_bound: float) -> Answer:
    """Add `fix`, the error in `answer.values`: it solves the model whose rewards are their advantages."""
    values = answer.values + fix.values
    bound = fix_bound + EPS / 2 * largest(values)
    optimal = answer.optimal & (fix.q >= fix.new[system.owners] - 2 * fix_bound - rounding(system, values))
    optimal[fix.rows] |= ~np.logical_or.reduceat(optimal, system.first[:-1])
    rows = system.best(np.where(optimal, fix.q, -np.inf))
    return Answer(values, rows, answer.values[system.owners] + fix.q, optimal, bound, answer.method)


def _commonest(rewards: Floats) -> float:
    """Return the reward that most rows share, such as a step cost, or 0 if there is none."""
    sample = np.sort(rewards[:: len(rewards) // 1000 | 1])
    shares = np.searchsorted(sample, sample + 8 * EPS * np.abs(sample), "right") - np.arange(len(sample))
    top = int(shares.argmax())
    return float(sample[top + shares[top] // 2]) if shares[top] > max(1, len(sample) / 4) else 0.0


def _amplified(residual: float, steps: float) -> float:
    return residual * steps * (1 + 4 * EPS) if residual else 0.0


def _without_background(system: System, rewards: Floats, gamma: float) -> tuple[float, Floats]:
    """Return the value of earning the commonest reward for ever, and rewards that give each value less that.

    Beside a step cost, a prize that is `gamma ** 100` away would be lost in rounding, and so would the way to it.
    """
    common = _commonest(rewards) if 0 < gamma <= 0.9999 else 0.0
    if not common or (gamma > 0.99 and system.size <= THOROUGH):  # There the background would cost more digits.
        return 0.0, rewards
    background = common / (1 - gamma)
    shifted = rewards - common
    shifted[np.abs(shifted) <= 8 * EPS * abs(common)] = 0  # Only rounding made these differ.
    return background, shifted - gamma * background * system.ending


def _sharpened(system: System, rewards: Floats, gamma: float, backup: Backup, bound: float) -> Backup:
    """Far from any prize, values are smaller than the error allowed. Sweep on until they show the way all the same."""
    faint = np.abs(backup.new) <= 100 * bound
    if not faint.any() or not bound or faint.all():
        return backup
    close = faint[system.owners] & (backup.new[system.owners] - backup.q <= 2 * bound)
    if np.count_nonzero(close) == np.count_nonzero(faint):
        return backup
    values = backup.new.copy()
    sweep = Sweeper(system, rewards, gamma, values)
    for _ in range(25 + int(np.sqrt(system.size))):
        if max(sweep(), sweep()) <= 1e-3 * (1 - gamma):
            break
    sharper = back_up(system, rewards, gamma, values)
    return sharper if sharper.residual <= backup.residual + rounding(system, values) else backup


def _ties(system: System, rewards: Floats, gamma: float, backup: Backup, bound: float, reward_error: float) -> Flags:
    """Return the rows that cannot be told from their state's best, judging small values by their own small errors."""
    gaps = backup.new[system.owners] - backup.q
    close = gaps <= 2 * bound
    if np.count_nonzero(close) == system.size:
        return close
    sizes = np.abs(rewards) + gamma * (system.matrix @ np.abs(backup.values))
    errors = (system.longest_row + 4) * 2 * EPS * sizes + reward_error
    errors += np.abs(backup.new - backup.values)[system.owners]
    gathered = np.zeros(system.size)
    Sweeper(system, np.where(close, errors, -np.inf), gamma, gathered)(4)
    return close & (gaps <= (4 / (1 - gamma) * gathered)[system.owners])
