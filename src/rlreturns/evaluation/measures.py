"""A policy's row and a pair's row, computed from their samples."""

import math
from typing import Any

import numpy as np
from scipy.special import ndtri, stdtrit

from rlreturns.episodes import End
from rlreturns.evaluation import bootstrap, contrasts
from rlreturns.evaluation.intervals import Estimate, Floats, difference
from rlreturns.evaluation.records import BETTER, UNDECIDED, WORSE, Pair, PolicyValue
from rlreturns.evaluation.sample import Sample

_POWER = 0.8
_FEW_RUNS = 5
_HOPELESS = 10**12


class Measure:
    """One sample at one gamma."""

    def __init__(self, sample: Sample, gamma: float) -> None:
        self.sample, self.gamma = sample, gamma
        self.returns: Floats = sample.returns([gamma])[0]
        self.estimate: Estimate = sample.estimate([gamma], self.returns[None])
        self.scores = sample.units.by_task(sample.units.scores(self.returns))
        several = sample.units.are_runs and len(self.scores) > 1
        self.luck = bootstrap.shared_luck(self.scores, sample.units.runs) if several else ()
        self.runs = len(np.unique(sample.runs))
        self.unit = "run" if sample.units.are_runs else "episode"
        self.units = int(sample.units.per_task.max()) if sample.units.are_runs else len(sample)


def policy_value(measure: Measure, alpha: float, resamples: int | None) -> PolicyValue:
    """Return a policy's row, with intervals at confidence `1 - alpha`."""
    sample, ranked = measure.sample, np.sort(measure.returns)
    low, high = measure.estimate.interval(alpha)
    ends = np.bincount(sample.ends, minlength=len(End)).tolist()
    tails = sample.weights * measure.gamma**sample.spans
    iqm = (
        bootstrap.interquartile_mean(measure.scores, alpha, resamples, measure.luck) if len(measure.scores) > 1 else ()
    )
    return PolicyValue(
        name=sample.name,
        gamma=measure.gamma,
        episodes=len(sample),
        steps=int(sample.group.log.lengths[sample.picked].sum()),
        mean=float(measure.estimate.mean[0]),
        low=_number(low[0]),
        high=_number(high[0]),
        undiscounted_mean=float(sample.units.task_means(sample.totals).mean()),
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
        runs=measure.runs if sample.group.runs.names else None,
        tasks=len(measure.scores) if sample.group.tasks.names else None,
        **_with_limits("iqm", iqm),
    )


def pair(
    a: Measure,
    b: Measure,
    among: list[Measure],
    crossovers: list[float],
    alpha: float,
    resamples: int | None,
    paired: bool,
) -> Pair:
    """Return the row of one pair `among` the policies, with intervals at confidence `1 - alpha`."""
    sides = contrasts.sides(a.sample, b.sample, a.estimate, b.estimate, [a.gamma], paired=paired)
    estimate = difference(*sides)
    gap, low, high = (float(x[0]) for x in (estimate.mean, *estimate.interval(alpha)))
    decided = low > 0 or high < 0
    more = _more(a, b, sides, gap, alpha) if not decided and gap and low < high else None
    spanning = _spanning(a, b, among) if decided and not paired else None
    if spanning is not None:
        error = float(spanning.scores[0].std(ddof=1)) * math.sqrt(1 / a.units + 1 / b.units)
        margin = -float(stdtrit(spanning.units - 1, alpha / 2)) * error
        low, high = min(low, gap - margin), max(high, gap + margin)
        more = _FEW_RUNS + 1 - min(a.units, b.units) if low <= 0 <= high else None
    verdict = BETTER if low > 0 else WORSE if high < 0 else UNDECIDED
    cut_short = None
    if verdict != UNDECIDED:
        gains = [contrasts.withheld(x.sample, y.sample, a.gamma) for x, y in ((a, b), (b, a))]
        shift = gains[0] - gains[1]
        if (low + shift <= 0) if verdict == BETTER else (high + shift >= 0):
            verdict, cut_short = UNDECIDED, (a if abs(gains[0]) > abs(gains[1]) else b).sample.name
    luck = a.luck + b.luck
    chance = bootstrap.probability_of_improvement(a.scores, b.scores, alpha, resamples, luck) if a.scores[1:] else ()
    return Pair(
        a=a.sample.name,
        b=b.sample.name,
        gamma=a.gamma,
        difference=gap,
        low=_number(low),
        high=_number(high),
        verdict=verdict,
        more=more,
        unit="run" if "run" in (a.unit, b.unit) else "episode",
        crossovers=crossovers,
        cut_short=cut_short,
        spanned_by=None if spanning is None else spanning.sample.name,
        **_with_limits("improvement", chance),
    )


def _spanning(a: Measure, b: Measure, among: list[Measure]) -> Measure | None:
    """Return another policy whose runs reach both means, if `a` or `b` has few enough runs to agree by luck.

    Where seeds either learn or collapse, some policy of many will have had only good seeds, and another only bad.
    """
    if not (a.unit == b.unit == "run" and len(a.scores) == 1 and min(a.units, b.units) <= _FEW_RUNS):
        return None
    least, most = sorted([a.estimate.mean[0], b.estimate.mean[0]])
    slack = 0.1 * (most - least)
    others = (one for one in among if one.unit == "run" and one not in (a, b))
    wide = (one for one in others if one.scores[0].min() <= least + slack and one.scores[0].max() >= most - slack)
    return max(wide, key=lambda one: one.scores[0].std(ddof=1), default=None)


def _more(a: Measure, b: Measure, sides: contrasts.Sides, gap: float, alpha: float) -> int:
    """Return how many units to add to the smaller sample, and to bring the other up to, to detect a true `gap`."""
    sizes, fewer = (a.units, b.units), min(a.units, b.units)
    if a.unit != b.unit:  # The policy without runs grows in step with the other.
        many, other = (a, b) if a.unit == "run" else (b, a)
        sizes, fewer = (many.units, many.units), many.units
        if contrasts.is_lone_run(other.sample, many.sample):  # Its runs are taken to differ as the other's do.
            sides, fewer = (many.estimate, many.estimate), 1

    def needs(units: int) -> float:
        """Return the least gap that shows often enough, as a multiple of `gap`."""
        grown = difference(*(side.grown(max(units / size, 1)) for side, size in zip(sides, sizes, strict=True)))
        low, high = grown.interval(alpha)
        margin = grown.mean - low if gap > 0 else high - grown.mean
        return float((margin + ndtri(_POWER) * grown.standard_error())[0]) / abs(gap)

    # Start from the normal approximation, which asks for too few. With few units the margin falls much faster than
    # the square root, so each step goes only part of the way.
    spread = (ndtri(_POWER) - ndtri(alpha / 2)) / gap
    (_, small), (larger, large) = sorted(
        (size, size * float(side.standard_error()[0] * spread) ** 2) for side, size in zip(sides, sizes, strict=True)
    )
    start = small + large if small + large >= larger else small / (1 - large / larger)
    units = max(fewer + 1, math.ceil(min(start, _HOPELESS)))
    while (ratio := needs(units)) > 1 and units < _HOPELESS:
        units = math.ceil(units * min(max(ratio if units > 20 else 1, 1.03), 100))
    step = 10 ** max(len(str(units - fewer)) - 2, 0)
    return round((units - fewer) / step) * step


def _with_limits(name: str, numbers: tuple[float, ...]) -> dict[str, Any]:
    return dict(zip((name, f"{name}_low", f"{name}_high"), map(_number, numbers), strict=False))


def _number(value: float) -> float | None:
    return None if math.isnan(value) else float(value)
