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
def back_up(
    low: int,
    high: int,
    arrays: Arrays,
    rewards: Floats,
    gamma: float,
    values: Floats,
    q: Floats,
    rows: Ints,
    new: Floats,
) -> float:
    """Fill in the action values of these states, and each one's best row and its value. Return the largest change."""
    first, indptr, indices, data = arrays
    residual = 0.0
    for block in range(low, high, 256):  # Comparing apart from adding lets the loads from `values` overlap.
        end = min(block + 256, high)
        for row in range(first[block], first[end]):
            q[row] = rewards[row] + (gamma * _expected(indptr, indices, data, row, values) if gamma else 0.0)
        for s in range(np.uint32(block), np.uint32(end)):
            best, chosen = -np.inf, np.int64(first[s])
            for row in range(first[s], first[s + np.uint32(1)]):
                value = q[row]
                chosen += (np.int64(row) - chosen) & -np.int64(value > best)  # A branch here would be mispredicted.
                best = value if value > best else best
            new[s], rows[s] = best, chosen
            change = abs(best - values[s])
            residual = change if change > residual else residual
    return residual


@kernel
def copy_rows(
    arrays: Arrays, rewards: Floats, gamma: float, states: Ints, rows: Ints, places: Ints, chain: Arrays
) -> None:
    """Copy these states' rows into `chain`, or to their `places` in it, discounted and with self-loops solved."""
    _, indptr, indices, data = arrays
    starts, targets, weights, earned = chain
    for s in states:
        row, place = rows[s], places[s] if len(places) else s
        at, staying = starts[place], 0.0
        for k in range(indptr[row], indptr[row + np.uint32(1)]):
            staying += data[k] * (indices[k] == s)
        repeats = 1 / (1 - gamma * staying)
        earned[place] = rewards[row] * repeats
        for k in range(indptr[row], indptr[row + np.uint32(1)]):
            targets[at] = places[indices[k]] if len(places) else indices[k]
            weights[at] = gamma * data[k] * repeats * (indices[k] != s)
            at += np.uint32(1)
        for k in range(at, starts[place + np.uint32(1)]):
            targets[k], weights[k] = 0, 0.0


@kernel
def follow(chain: Arrays, level: float, values: Floats) -> tuple[float, float]:
    """Sweep one policy in place, where each value is `level + values[s]`. Return the largest and mean change."""
    starts, targets, weights, earned = chain
    most, total = 0.0, 0.0
    for s in range(np.uint32(0), np.uint32(len(values))):
        value = earned[s] - level
        for k in range(starts[s], starts[s + np.uint32(1)]):
            value += weights[k] * (values[targets[k]] + level)
        change, values[s] = value - values[s], value
        most, total = max(most, abs(change)), total + change
    return most, total / len(values)


@kernel
def sweep(
    arrays: Arrays, rewards: Floats, gamma: float, repeats: Floats, stride: int, turn: int, values: Floats
) -> float:
    """Improve `values` in place, by Gauss-Seidel. Return the largest change, relative to the value.

    States go in blocks of `stride`, and `turn` reverses the blocks, the states within them, or both. On a grid, four
    turns carry news along every diagonal. `repeats` is `1 / (1 - gamma * staying)`, which solves a self-loop at once.
    """
    first, indptr, indices, data = arrays
    size = len(values)
    blocks = (size + stride - 1) // stride
    relative = 0.0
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
            if change > relative * abs(best) + 1e-280:
                relative = change / (abs(best) + change)
    return relative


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
