"""Policies' values over all gammas: the grid that curves are drawn on, and the roots at which two curves cross."""

from itertools import combinations, pairwise

import numpy as np

from rlreturns.discounting import crossovers
from rlreturns.evaluation.intervals import Estimate, Floats
from rlreturns.evaluation.sample import Sample

_POINTS = 64
_AT_ONCE = 32  # Gammas in one pass over the steps, which holds as many returns for each episode.
_TICKS = 1 << 14
_NOISE = 1e-11  # More than rounding does to a mean over millions of episodes.


def grid(samples: list[Sample], asked: list[float]) -> list[Floats]:
    """Return rising gammas from 0 to 1, in batches. They crowd towards 1 as far as the longest episode can tell."""
    reach = 1 / max(1.0, *(sample.spans.max() for sample in samples))
    inner = 1 + reach - np.geomspace(1 + reach, reach, _POINTS - min(len(asked), _POINTS // 2))[1:-1]
    gammas = np.unique(np.concatenate([[0.0, 1.0], inner, asked]))
    return np.array_split(gammas, -(-len(gammas) // _AT_ONCE))


def limits(estimates: list[Estimate], alpha: float) -> Floats:
    """Return the means, lows and highs of consecutive estimates, as three rows."""
    return np.concatenate([(estimate.mean, *estimate.interval(alpha)) for estimate in estimates], axis=1)


def crossings(samples: list[Sample]) -> dict[tuple[str, str], list[tuple[float, bool]]]:
    """Return, for each pair of names, the gammas at which their means cross, and whether the first leads above.

    A policy's mean is a polynomial in gamma, whose coefficients are its mean reward at each step. Where steps last a
    fractional time, a polynomial on a fine lattice of times brackets the roots, and the true means settle them.
    """
    longest = max(1.0, *(sample.spans.max() for sample in samples))
    steps = max(int(sample.group.log.lengths.max()) for sample in samples)
    whole = longest <= max(steps, 64 * _TICKS) and not any((sample.durations % 1).any() for sample in samples)
    tick, ticks = (1.0, int(longest)) if whole else (longest / _TICKS, _TICKS)
    streams = {sample.name: sample.stream(tick, ticks) for sample in samples}
    found = {}
    for a, b in combinations(samples, 2):
        largest = max(-a.reach.least, a.reach.most)
        roots = _roots(streams[a.name], streams[b.name], largest)
        found[a.name, b.name] = roots if whole else _settled(a, b, [root for root, _ in roots], tick)
    return found


def _roots(a: Floats, b: Floats, largest_reward: float) -> list[tuple[float, bool]]:
    """Return the crossovers of two mean streams, less those that only the rounding of the means could have made."""
    sizes = np.abs(a) + np.abs(b)
    lead = np.where(np.abs(a - b) > _NOISE * sizes + 1e-15 * largest_reward, a - b, 0.0)
    times = np.flatnonzero(lead)
    if not len(times) or not (roots := crossovers(lead, [0.0])):
        return []
    sides = []
    for stretch, (low, high) in enumerate(pairwise([0.0, *roots, 1.0])):
        powers = ((low + high) / 2) ** (times - times[0])
        if abs(value := (lead[times] * powers).sum()) > _NOISE * (sizes[times] * powers).sum():
            sides.append((stretch, bool(value > 0)))
    return [(roots[(i + j) // 2], above) for (i, below), (j, above) in pairwise(sides) if below != above]


def _settled(a: Sample, b: Sample, guesses: list[float], tick: float) -> list[tuple[float, bool]]:
    """Return the roots of the true difference of means that lie near these guesses at `gamma ** tick`."""
    from scipy.optimize import brentq

    def lead(x: float) -> float:
        return float(a.means([x ** (1 / tick)])[0] - b.means([x ** (1 / tick)])[0])

    middles = [(low + high) / 2 for low, high in pairwise([0.0, *guesses, 1.0])]
    sides = [(x, value > 0) for x in middles if (value := lead(x))]
    brackets = [(x, y, above) for (x, below), (y, above) in pairwise(sides) if below != above]
    roots = [(brentq(lead, x, y, xtol=1e-16) ** (1 / tick), above) for x, y, above in brackets]
    return [(gamma, above) for gamma, above in roots if 1e-300 < gamma < 1]
