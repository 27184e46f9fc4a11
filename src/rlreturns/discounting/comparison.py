"""The gammas at which one stream of rewards overtakes another."""

from bisect import bisect_left
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from rlreturns.discounting.inputs import sequence
from rlreturns.discounting.polynomials import Polynomial, sign_changes


def crossovers(rewards_a: ArrayLike, rewards_b: ArrayLike) -> list[float]:
    """Return every gamma in (0, 1) at which the better of two reward sequences changes, ascending.

    The shorter one continues with zeros. A gamma at which the returns only touch is not a crossover. Nor is a lead
    that rounding the rewards to floats could explain, so `[0.1, 0.2]` never overtakes `[0.3]`. Whole numbers, halves,
    quarters and so on are exact, and there any lead counts.

    >>> crossovers([-1, 0, 4], [0])
    [0.5]
    """
    given = sequence("rewards_a", rewards_a), sequence("rewards_b", rewards_b)
    rewards, slack = np.zeros((2, 2, max(map(len, given))))
    for row, stream in enumerate(given):
        rewards[row, : len(stream)], slack[row, : len(stream)] = stream, _slack(stream)
    same = rewards[0] == rewards[1]
    if same.all():
        return []
    rewards[:, same] = slack[:, same] = 0
    scale = int(np.frexp(np.abs(rewards).max())[1])
    lead = _difference(rewards[0], rewards[1], scale)
    slack = np.ldexp(slack.sum(axis=0)[lead.terms], -scale - lead.exponent)
    return _beyond_rounding(*sign_changes(lead, slack), lead, slack)


def _slack(rewards: np.ndarray) -> np.ndarray:
    """Return how far each reward may be from the number it stands for: its last bit, unless it is plainly exact."""
    bits = np.finfo(rewards.dtype).nmant
    mantissas, exponents = np.frexp(rewards.astype(np.float64))
    exact = (rewards % 1 == 0) | (np.ldexp(mantissas, bits * 4 // 5) % 1 == 0)
    return np.where(exact, 0, np.ldexp(1.0, exponents - bits - 1))


def _difference(a: np.ndarray, b: np.ndarray, scale: int) -> Polynomial:
    """Return the lead of `a` over `b` as a polynomial in gamma, divided by `2 ** scale` so that it cannot overflow."""

    def exact() -> tuple[list[int], int]:
        mantissas, exponents = np.frexp(np.stack([a, b]))
        lowest = int(exponents.min())
        integers = np.ldexp(mantissas, 53).astype(np.int64).astype(object) << (exponents - lowest).astype(object)
        return (integers[0] - integers[1]).tolist(), 53 - lowest + scale

    return Polynomial(np.ldexp(a, -scale) - np.ldexp(b, -scale), (a > b).astype(np.int8) - (a < b), exact)


def _beyond_rounding(roots: list[float], peaks: list[float], lead: Polynomial, slack: np.ndarray) -> list[float]:
    """Keep one root wherever a clear lead gives way to a clear lead for the other side."""
    if not roots or not slack.any():
        return roots
    middles = [(low + high) / 2 for low, high in pairwise([0.0, *roots, 1.0])]
    clear = (gamma for gamma in (0.0, *middles, *peaks, 1.0) if abs(lead(gamma)) > lead.weigh(slack, gamma))
    stretches = {bisect_left(roots, gamma) for gamma in clear}
    return [roots[(first + last) // 2] for first, last in pairwise(sorted(stretches)) if (last - first) % 2]
