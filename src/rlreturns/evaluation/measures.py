"""A policy's row and a pair's row, computed from their samples."""

import math
from typing import Any

import numpy as np
from scipy.special import ndtri

from rlreturns.episodes import End
from rlreturns.evaluation import bootstrap
from rlreturns.evaluation.intervals import Estimate, Floats, binomial_limits, difference
from rlreturns.evaluation.records import BETTER, UNDECIDED, WORSE, Pair, PolicyValue
from rlreturns.evaluation.sample import Sample

_POWER = 0.8


class Measure:
    """One sample at one gamma."""

    def __init__(self, sample: Sample, gamma: float) -> None:
        self.sample, self.gamma = sample, gamma
        self.returns: Floats = sample.returns([gamma])[0]
        self.estimate: Estimate = sample.estimate(self.returns[None])
        self.scores = sample.units.by_task(sample.units.scores(self.returns))
        self.runs = len(np.unique(sample.runs))
        self.unit = "run" if sample.units.are_runs else "episode"
        self.units = int(sample.units.per_task.max()) if sample.units.are_runs else len(sample)


def policy_value(measure: Measure, alpha: float, resamples: int | None) -> PolicyValue:
    """Return a policy's row, with intervals at confidence `1 - alpha`."""
    sample, ranked = measure.sample, np.sort(measure.returns)
    low, high = measure.estimate.interval(alpha)
    ends = np.bincount(sample.ends, minlength=len(End)).tolist()
    tails = sample.weights * measure.gamma**sample.spans
    iqm = bootstrap.interquartile_mean(measure.scores, alpha, resamples) if len(measure.scores) > 1 else ()
    return PolicyValue(
        name=sample.name,
        gamma=measure.gamma,
        episodes=len(sample),
        steps=int(sample.group.log.lengths[sample.picked].sum()),
        mean=float(measure.estimate.mean[0]),
        low=_number(low[0]),
        high=_number(high[0]),
        undiscounted_mean=float(
            np.mean([task.mean() for task in sample.units.by_task(sample.units.scores(sample.totals))])
        ),
        median=float((ranked[len(ranked) // 2] + ranked[(len(ranked) - 1) // 2]) / 2),
        worst_tenth=float(ranked[: -(-len(ranked) // 10)].mean()),
        terminated=ends[End.TERMINATED],
        truncated=ends[End.TRUNCATED],
        unknown=ends[End.UNKNOWN],
        unfinished=sample.unfinished,
        unseen_weight=min(float(tails[sample.ends == End.TRUNCATED].sum()), 1.0),
        tail_weight=min(float(tails[sample.ends != End.TERMINATED].sum()), 1.0),
        filled=int(sample.filled.sum()),
        unit=measure.unit,
        runs=measure.runs if sample.group.has_runs else None,
        tasks=len(measure.scores) if sample.group.task_names else None,
        **_with_limits("iqm", iqm),
    )


def pair(a: Measure, b: Measure, crossovers: list[float], alpha: float, resamples: int | None) -> Pair:
    """Return a pair's row, with intervals at confidence `1 - alpha`."""
    estimate = difference(a.estimate, b.estimate)
    gap, low, high = (float(x[0]) for x in (estimate.mean, *estimate.interval(alpha)))
    verdict = BETTER if low > 0 else WORSE if high < 0 else UNDECIDED
    margin = gap - low if gap > 0 else high - gap
    chance = bootstrap.probability_of_improvement(a.scores, b.scores, alpha, resamples) if len(a.scores) > 1 else ()
    return Pair(
        a=a.sample.name,
        b=b.sample.name,
        gamma=a.gamma,
        difference=gap,
        low=_number(low),
        high=_number(high),
        verdict=verdict,
        more=_more(a, b, abs(gap), margin, alpha) if verdict == UNDECIDED and gap and margin > 0 else None,
        unit="run" if "run" in (a.unit, b.unit) else "episode",
        crossovers=crossovers,
        **_with_limits("improvement", chance),
    )


def _more(a: Measure, b: Measure, gap: float, margin: float, alpha: float) -> int:
    """Return how many units to add to the smaller sample, and to bring the other up to, to detect a true `gap`."""
    z = -ndtri(alpha / 2)
    # Each sample's variance of one unit, as a share of the variance that the difference may have.
    sides = [
        (side.units, side.units * float(side.estimate.standard_error()[0] * (z + ndtri(_POWER)) / gap) ** 2)
        for side in (a, b)
    ]
    if a.unit != b.unit:  # One policy has a single run, and its runs may be taken to differ as the other's do.
        fewer, needed = 1, 2 * sides[b.unit == "run"][1]
    else:
        (fewer, variance), (larger, other) = sorted(sides)
        needed = variance + other if variance + other >= larger else variance / (1 - other / larger)
    needed += z**2 / 4
    if a.estimate.counts or b.estimate.counts:  # The allowance for unseen outcomes is no variance, but must shrink too.
        needed = max(needed, math.log(alpha / 2) / math.log1p(-binomial_limits(0, fewer, alpha)[1] * gap / margin))
    more = math.ceil(min(max(needed - fewer, 1), 1e15))
    step = 10 ** max(len(str(more)) - 2, 0)
    return -(-more // step) * step


def _with_limits(name: str, numbers: tuple[float, ...]) -> dict[str, Any]:
    return dict(zip((name, f"{name}_low", f"{name}_high"), map(_number, numbers), strict=False))


def _number(value: float) -> float | None:
    return None if math.isnan(value) else float(value)
