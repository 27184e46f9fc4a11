"""The interquartile mean and the probability of improvement over tasks, with stratified bootstrap intervals.

Scores come as one array for each task. A resample redraws each task's scores from that task. Scores are sorted once, so
a resample is only counts of draws, and its random numbers follow from its index, whichever thread computes it.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import betaincinv, ndtri, stdtrit

from rlreturns.backends.jit import compiled
from rlreturns.backends.threads import in_parallel, thread_count
from rlreturns.evaluation import kernels
from rlreturns.evaluation.intervals import ROUNDING, Floats
from rlreturns.evaluation.kernels import scramble

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_HALF = np.uint64(32)
_LOW = np.uint64(0xFFFFFFFF)
_ENOUGH = 10  # Scores on a task, from which the plain percentile interval covers well.
_BY_CHANCE = 0.01  # How often independent tasks may be taken to share luck.
_BEYOND = 10  # Resamples that must lie beyond a percentile for it to be read off.

Interval = tuple[float, float, float]
"""A statistic, and its low and high limits. They are NaN where resampling cannot move it."""


class Luck(NamedTuple):
    """What some `runs` carry from task to task: a sum over tasks has `ratio` times the variance of independent ones."""

    ratio: float
    runs: int

    def quantile(self, alpha: float) -> float:
        """Return the lower limit, in standard errors of a bootstrap that redraws each task on its own."""
        return float(stdtrit(self.runs - 1, alpha / 2) * np.sqrt(self.ratio * self.runs / (self.runs - 1)))


def shared_luck(scores: Sequence[Floats], runs: Any) -> tuple[Luck, ...]:
    """Return the luck of the `runs` behind the scores, if the same ones rank high on each task (Friedman's test)."""
    _, run_of = np.unique(runs, return_inverse=True)
    count = int(run_of.max()) + 1
    if count == len(run_of):
        return ()
    ranks = [
        (np.searchsorted(ranked, task, "left") + np.searchsorted(ranked, task, "right")) / len(task) - 1
        for task, ranked in zip(scores, map(np.sort, scores), strict=True)
    ]
    flat = np.concatenate(ranks)
    met = np.bincount(run_of, flat != 0)
    if met.max() < 2:
        return ()
    tasks = (met**2).sum() / met.sum()
    ratio = (np.bincount(run_of, flat) ** 2).sum() / (flat**2).sum()
    chance = tasks * betaincinv((count - 1) / 2, (count - 1) * (tasks - 1) / 2, 1 - _BY_CHANCE)
    return (Luck(float(ratio), count),) if ratio > chance else ()


def interquartile_mean(
    scores: Sequence[Floats], alpha: float = 0.05, resamples: int | None = None, luck: Sequence[Luck] = ()
) -> Interval:
    """Return the mean of the middle half of all tasks' scores, with its percentile interval."""
    flat, edges = _sorted_within_tasks(scores)
    order = np.argsort(flat, kind="stable").astype(np.uint32)
    ranked = flat[order]
    cut = len(flat) // 4
    draws = _resample(lambda first, out: _middle_means(ranked, order, edges, first, out), resamples, len(flat))
    return _percentiles(float(ranked[cut : len(flat) - cut].mean()), draws, alpha, scores, luck)


def probability_of_improvement(
    a: Sequence[Floats],
    b: Sequence[Floats],
    alpha: float = 0.05,
    resamples: int | None = None,
    luck: Sequence[Luck] = (),
) -> Interval:
    """Return the chance that a score of `a` beats one of `b` on a random task, with its percentile interval.

    A tie counts half.
    """
    (flat_a, edges_a), (flat_b, edges_b) = _sorted_within_tasks(a), _sorted_within_tasks(b)
    beaten, reached = np.empty(len(flat_a), np.uint32), np.empty(len(flat_a), np.uint32)
    chances = []
    for task in range(len(a)):
        own = slice(*edges_a[task : task + 2])
        ours, theirs = flat_a[own], flat_b[edges_b[task] : edges_b[task + 1]]
        beaten[own] = np.searchsorted(theirs, ours - ROUNDING * np.abs(ours), side="left")
        reached[own] = np.searchsorted(theirs, ours + ROUNDING * np.abs(ours), side="right")
        chances.append((beaten[own].mean() + reached[own].mean()) / (2 * len(theirs)))
    draws = _resample(
        lambda first, out: _win_rates(beaten, reached, edges_a, edges_b, first, out),
        resamples,
        len(flat_a) + len(flat_b),
    )
    fewer = min(a, b, key=lambda scores: sum(map(len, scores)))
    chance, low, high = _percentiles(float(np.mean(chances)), draws, alpha, fewer, luck)
    return chance, float(np.maximum(low, 0)), float(np.minimum(high, 1))


def _sorted_within_tasks(scores: Sequence[Floats]) -> tuple[Floats, Any]:
    return np.concatenate([np.sort(task) for task in scores]), np.cumsum([0, *map(len, scores)])


def _resample(fill: Callable[[int, Floats], None], resamples: int | None, scores: int) -> Floats:
    """Have `fill(first, out)` compute the resamples: 50,000 by default, falling to 1,000 for very many scores."""
    draws = np.empty(resamples or min(max(50_000_000 // scores, 1_000), 50_000))
    cuts = np.linspace(0, len(draws), 4 * thread_count() + 1).astype(int).tolist()
    in_parallel(lambda part: fill(cuts[part], draws[cuts[part] : cuts[part + 1]]), len(cuts) - 1)
    return draws


def _percentiles(point: float, draws: Floats, alpha: float, scores: Sequence[Floats], luck: Sequence[Luck]) -> Interval:
    """Return the percentile interval, stretched where the scores or the resamples are too few, or runs share luck.

    Resamples of n scores vary less than samples do, by (n - 1) / n in variance, and that variance is itself uncertain.
    """
    tail = max(alpha / 2, min(_BEYOND / len(draws), 0.025))
    sizes = np.array([len(task) for task in scores])
    wanted, freedom = ndtri(alpha / 2), (sizes - 1).sum()
    if sizes.min() < _ENOUGH and freedom:
        wanted = stdtrit(freedom, alpha / 2) * np.sqrt(sizes.sum() / freedom)
    wanted = min([wanted, *(one.quantile(alpha) for one in luck)])
    low, high = (point + (np.quantile(draws, [tail, 1 - tail]) - point) * wanted / ndtri(tail)).tolist()
    return (point, low, high) if high - low > ROUNDING * abs(point) else (point, np.nan, np.nan)


@compiled(uses=[kernels])
def _draw(counts: Any, edges: Any, state: Any) -> Any:
    """Count how often one resample draws each score, two draws to a random number. Return the generator's state."""
    counts[:] = 0
    for task in range(len(edges) - 1):
        start, size = np.uint64(edges[task]), np.uint64(edges[task + 1] - edges[task])
        for left in range(edges[task + 1] - edges[task], 0, -2):
            state += _GOLDEN
            bits = scramble(state)
            counts[start + (((bits >> _HALF) * size) >> _HALF)] += 1
            counts[start + (((bits & _LOW) * size) >> _HALF)] += left > 1
    return state


@compiled(uses=[kernels])
def _middle_means(ranked: Any, order: Any, edges: Any, first: int, out: Any) -> None:
    """Fill `out` with the interquartile means of the resamples from number `first` on."""
    counts = np.empty(len(ranked), np.int32)
    cut = len(ranked) // 4
    end = len(ranked) - cut
    for resample in range(len(out)):
        _draw(counts, edges, scramble(np.uint64(first + resample + 1)))
        seen, taken, total = 0, cut, 0.0
        for rank in range(len(ranked)):
            seen += counts[order[rank]]
            upto = min(max(seen, cut), end)
            total += (upto - taken) * ranked[rank]
            taken = upto
            if upto == end:
                break
        out[resample] = total / (end - cut)


@compiled(uses=[kernels])
def _win_rates(beaten: Any, reached: Any, edges_a: Any, edges_b: Any, first: int, out: Any) -> None:
    """Fill `out` with probabilities of improvement. Each score of a beats `beaten` of b, and ties up to `reached`."""
    counts_a, counts_b = np.empty(edges_a[-1], np.int32), np.empty(edges_b[-1], np.int32)
    below = np.zeros(edges_b[-1] + 1, np.int32)
    tasks = len(edges_a) - 1
    for resample in range(len(out)):
        _draw(counts_b, edges_b, _draw(counts_a, edges_a, scramble(np.uint64(first + resample + 1))))
        total = 0.0
        for task in range(tasks):
            seen, half_wins = 0, 0
            for j in range(np.uint64(edges_b[task + 1] - edges_b[task])):
                seen += counts_b[np.uint64(edges_b[task]) + np.uint64(j)]
                below[j + 1] = seen
            for i in range(np.uint64(edges_a[task]), np.uint64(edges_a[task + 1])):
                half_wins += counts_a[i] * (below[beaten[i]] + below[reached[i]])
            total += half_wins / (2 * seen * (edges_a[task + 1] - edges_a[task]))
        out[resample] = total / tasks
