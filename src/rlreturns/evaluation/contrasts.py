"""One policy against another: the estimate of their gap, and what could explain it away."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import stdtrit

from rlreturns.episodes import End
from rlreturns.evaluation import intervals
from rlreturns.evaluation.intervals import Estimate, Floats
from rlreturns.evaluation.sample import Sample, over_runs

Sides = tuple[Estimate, Estimate]


def sides(a: Sample, b: Sample, of_a: Estimate, of_b: Estimate, gammas: Any, *, paired: bool) -> Sides:
    """Return two independent estimates whose difference is the gap between the policies at `gammas`."""
    if paired or task_by_task(a, b):
        least, most = a.reach.at(gammas)
        reach = least - most, most - least
        if paired:
            gap = over_runs(a.units, a.units.scores(a.returns(gammas)) - b.units.scores(b.returns(gammas)), reach)
        else:
            gaps = a.units.task_means(a.returns(gammas)) - b.units.task_means(b.returns(gammas))
            gap = intervals.of_sample(gaps, reach=reach)
        if a.prizes and b.prizes:  # Either may have missed a rare failure.
            theirs = tuple(count._replace(size=-count.size) for count in b.unseen(gammas))
            gap = replace(gap, counts=gap.counts + a.unseen(gammas) + theirs)
        return replace(gap, mean=of_a.mean), Estimate(of_b.mean)
    if is_lone_run(a, b):
        return of_a, of_b.beside_one_more()
    return (of_a.beside_one_more(), of_b) if is_lone_run(b, a) else (of_a, of_b)


def gap(a: Sample, b: Sample, of_a: Estimate, of_b: Estimate, gammas: Any, *, paired: bool) -> Estimate:
    """Return the estimate of `a - b` at `gammas`."""
    return intervals.difference(*sides(a, b, of_a, of_b, gammas, paired=paired))


def task_by_task(a: Sample, b: Sample) -> bool:
    """Say whether an interval would come from how the tasks differ, which cancels between policies that share them."""
    return (a.across_tasks or b.across_tasks) and not (a.units.are_runs or b.units.are_runs)


def is_lone_run(one: Sample, other: Sample) -> bool:
    """Say whether `one` is a single training run, whose luck the several runs of `other` can size."""
    return bool(one.group.runs.names) and not one.units.are_runs and other.units.are_runs


def matched(a: Sample, b: Sample) -> bool:
    """Say whether two policies met the same several seeds on each task."""
    return (
        a.units.are_runs
        and a.group.runs.names == b.group.runs.names
        and np.array_equal(a.units.per_task, b.units.per_task)
        and np.array_equal(a.units.runs, b.units.runs)
    )


def share_luck(a: Sample, b: Sample, of_a: Floats, of_b: Floats) -> bool:
    """Say whether the returns of two policies rise and fall with the seed, by far more than chance allows."""
    if not matched(a, b):
        return False
    x, y = (
        np.concatenate([task - task.mean() for task in a.units.by_task(one.units.scores(returns))])
        for one, returns in ((a, of_a), (b, of_b))
    )
    freedom = len(x) - len(a.units.per_task) - 1
    if freedom < 1 or not (x.any() and y.any()):
        return False
    t = stdtrit(freedom, 0.999)
    return bool(np.corrcoef(x / np.ptp(x), y / np.ptp(y))[0, 1] > max(t / np.sqrt(freedom + t**2), 0.3))


def withheld(cut: Sample, other: Sample, gamma: float) -> float:
    """Return what `cut` would gain if its episodes had gone on beyond its time limit as those of `other` did.

    That is 0 where both have the same limit, and a value column fills both or neither.
    """
    stopped = (cut.ends == End.TRUNCATED) & ~cut.filled
    if not stopped.any() or len(cut.durations) or cut.group.log.totals_only or other.group.log.totals_only:
        return 0.0
    ours, theirs = (np.unique(sample.tasks, return_inverse=True)[1] for sample in (cut, other))
    limits = np.maximum.reduceat(cut.spans, np.searchsorted(ours, range(ours[-1] + 1)))
    shares = np.bincount(ours, cut.weights * (stopped & (cut.spans == limits[ours])))
    went_on = other.weights * (other.spans + other.filled > limits[theirs])
    if not went_on.any():
        return 0.0
    late = other.returns([gamma])[0] - other.observed(gamma, limits[theirs].astype(np.int64))
    weights = np.bincount(theirs, went_on)
    return float(shares @ (np.bincount(theirs, went_on * late) / np.where(weights > 0, weights, 1)))
