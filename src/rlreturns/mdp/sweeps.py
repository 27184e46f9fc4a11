"""The kernels that apply Bellman's equation. `arrays` is always `System.arrays`."""

from typing import Any

import numpy as np

from rlreturns.mdp.kernels import helper, kernel
from rlreturns.mdp.system import Floats, Ints

Arrays = tuple[Any, ...]


@helper
def _expected(indptr: Ints, indices: Ints, data: Floats, row: Any, values: Floats) -> float:
    total = 0.0
    for k in range(indptr[row], indptr[row + np.uint32(1)]):
        total += data[k] * values[indices[k]]
    return total


@kernel
def back_up(arrays: Arrays, rewards: Floats, gamma: float, values: Floats, q: Floats, rows: Ints, new: Floats) -> None:
    """Fill in every row's action value, and each state's best row and its action value."""
    first, indptr, indices, data = arrays
    for s in range(len(values)):
        best, chosen = -np.inf, first[s]
        for row in range(first[s], first[s + 1]):
            value = rewards[row] + gamma * _expected(indptr, indices, data, row, values)
            q[row] = value
            chosen = row if value > best else chosen
            best = max(best, value)
        new[s], rows[s] = best, chosen


@kernel
def copy_rows(arrays: Arrays, rows: Ints, chain: Arrays) -> None:
    """Copy one row for each state into `chain`, so that sweeps of that policy read nothing else."""
    _, indptr, indices, data = arrays
    starts, targets, chances = chain
    at = 0
    for s in range(len(rows)):
        for k in range(indptr[rows[s]], indptr[rows[s] + 1]):
            targets[at], chances[at] = indices[k], data[k]
            at += 1
        starts[s + 1] = at


@kernel
def follow(chain: Arrays, rewards: Floats, gamma: float, values: Floats, new: Floats) -> tuple[float, float, float]:
    """Back up one policy. Return the lowest change, the highest, and the sum of all."""
    indptr, indices, data = chain
    low, high, total = np.inf, -np.inf, 0.0
    for s in range(np.uint32(0), np.uint32(len(values))):
        new[s] = rewards[s] + gamma * _expected(indptr, indices, data, s, values)
        change = new[s] - values[s]
        low, high, total = min(low, change), max(high, change), total + change
    return low, high, total


@kernel
def sweep(
    arrays: Arrays, rewards: Floats, gamma: float, repeats: Floats, stride: int, turn: int, values: Floats
) -> tuple[float, float]:
    """Improve `values` in place, by Gauss-Seidel. Return the largest change, absolute and relative to the value.

    States go in blocks of `stride`, and `turn` reverses the blocks, the states within them, or both. On a grid, four
    turns carry news along every diagonal. `repeats` is `1 / (1 - gamma * staying)`, which solves a self-loop at once.
    """
    first, indptr, indices, data = arrays
    size = len(values)
    blocks = (size + stride - 1) // stride
    largest, relative = 0.0, 0.0
    for count in range(blocks):
        low = stride * (blocks - 1 - count if turn & 1 else count)
        high = min(low + stride, size)
        for step in range(high - low):
            s = np.uint32(high - 1 - step if (turn ^ (turn >> 1)) & 1 else low + step)
            old, best = values[s], -np.inf
            values[s] = 0.0
            for row in range(first[s], first[s + np.uint32(1)]):
                value = (rewards[row] + gamma * _expected(indptr, indices, data, row, values)) * repeats[row]
                best = value if value > best else best
            values[s] = best if abs(best) > 1e-290 else 0.0  # Subnormal numbers are a hundred times slower.
            change = abs(best - old)
            largest = max(largest, change)
            if change > relative * abs(best) + 1e-280:
                relative = change / (abs(best) + change)
    return largest, relative


@helper
def _sum(a: float, b: float) -> tuple[float, float]:
    """Knuth's sum: the rounded result, and exactly what the rounding lost."""
    total = a + b
    part = total - a
    return total, (a - (total - part)) + (b - part)


@helper
def _product(a: float, b: float) -> tuple[float, float]:
    """Dekker's product: the rounded result, and exactly what the rounding lost."""
    a_big, b_big = a * 134217729.0, b * 134217729.0
    a_high, b_high = a_big - (a_big - a), b_big - (b_big - b)
    a_low, b_low = a - a_high, b - b_high
    return a * b, ((a_high * b_high - a * b) + a_high * b_low + a_low * b_high) + a_low * b_low


@kernel
def precise_advantages(outcomes: Arrays, states: Ints, gamma: float, values: Floats, advantages: Floats) -> None:
    """Fill in each pair's `Q - V`, carrying twice the usual digits so that the subtraction loses none that matter."""
    first, next_states, chances, rewards, terminated = outcomes
    for pair in range(len(states)):
        total, lost = -values[states[pair]], 0.0
        for k in range(first[pair], first[pair + 1]):
            future, future_lost = _product(gamma, 0.0 if terminated[k] else values[next_states[k]])
            target, target_lost = _sum(rewards[k], future)
            term, term_lost = _product(chances[k], target)
            total, total_lost = _sum(total, term)
            lost += total_lost + term_lost + chances[k] * (future_lost + target_lost)
        advantages[pair] = total + lost
