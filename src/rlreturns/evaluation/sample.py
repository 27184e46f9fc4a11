"""One policy's finished episodes, and the estimate of its value that their runs and tasks allow."""

from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rlreturns.episodes import End, Episodes
from rlreturns.evaluation import intervals, kernels
from rlreturns.evaluation.grouping import Group, Indices, numbered
from rlreturns.evaluation.intervals import Count, Estimate, Floats

_NO_DURATIONS = np.empty(0)
_ALIKE = 0.1  # Returns that differ by less than this share of their size count, in part, as equal.


class Reach(NamedTuple):
    """The least and greatest of some rewards and 0, and the earliest time at which any was paid."""

    least: float
    most: float
    earliest: float

    def at(self, gammas: Any) -> tuple[Floats, Floats]:
        """Return the least and most that one such reward can be worth at each gamma."""
        weights = np.asarray(gammas) ** self.earliest
        return self.least * weights, self.most * weights


class Units:
    """How episodes, sorted by task and run, make up independent units: the runs on each task, or else the episodes."""

    def __init__(self, tasks: Indices, runs: Indices) -> None:
        task_starts, run_starts = _starts(tasks), _starts(tasks, runs)
        self.are_runs = len(run_starts) > len(task_starts)
        self.starts = run_starts if self.are_runs else np.arange(len(tasks))
        self.sizes = np.diff(self.starts, append=len(tasks))
        self.task_starts = np.searchsorted(self.starts, task_starts)
        self.per_task = np.diff(self.task_starts, append=len(self.starts))
        self.runs = runs[self.starts]

    def scores(self, returns: Floats) -> Floats:
        """Return each unit's mean, along the last axis."""
        return np.add.reduceat(returns, self.starts, axis=-1) / self.sizes if self.are_runs else returns

    def task_means(self, returns: Floats) -> Floats:
        """Return each task's mean, along the last axis."""
        return np.add.reduceat(self.scores(returns), self.task_starts, axis=-1) / self.per_task

    def by_task(self, scores: NDArray[Any]) -> list[NDArray[Any]]:
        """Split the last axis into one array for each task."""
        return np.split(scores, self.task_starts[1:], axis=-1)

    def weights(self) -> Floats:
        """Return each episode's weight in the mean, in which tasks count equally, as do the units of a task."""
        of_unit = np.repeat(1 / (len(self.per_task) * self.per_task), self.per_task)
        return np.repeat(of_unit / self.sizes, self.sizes)


class Sample:
    """A policy's finished episodes, sorted by their contents so that no result depends on the order of the log.

    `reach` describes its rewards. Widened to that of all policies, it sizes what a sample of zeros missed.
    """

    def __init__(self, group: Group) -> None:
        self.name, self.group = group.name, group
        log = group.log
        finished = log.ends[group.members] != End.UNFINISHED
        picked, runs, tasks = group.members[finished], group.runs.codes[finished], group.tasks.codes[finished]
        if not len(picked):
            raise ValueError(f"{self.name!r} has no finished episode, so there is nothing to average. Log more steps.")
        self.unfinished = len(group.members) - len(picked)
        durations = log.columns.get("duration", _NO_DURATIONS)
        self._steps = np.ascontiguousarray(log.rewards), np.ascontiguousarray(durations, dtype=np.float64)
        hashes, paid, totals, spans, reach = kernels.survey(*self._steps, log.offsets[picked], log.offsets[picked + 1])
        self.reach = Reach(*reach)
        if not np.isfinite(totals).all():
            raise ValueError(f"{self.name!r} has rewards that are not finite. `rlreturns check` finds their rows.")
        stops, fills, filled = _fills(log, picked, group.value)
        order = np.lexsort((filled, fills, hashes, runs, tasks))
        self.picked, self.totals, self.filled = picked[order], totals[order], filled[order]
        self.spans = log.lengths[self.picked] if log.totals_only else spans[order]
        self._episodes = log.offsets[self.picked], stops[order], fills[order]
        self.ends, self.tasks, self.runs = log.ends[self.picked], tasks[order], runs[order]
        self.units = Units(self.tasks, self.runs)
        # A task of one episode shows no scatter of its own. That between the tasks includes it.
        self.across_tasks = not self.units.are_runs and len(self.units.per_task) > 1 and self.units.per_task.min() == 1
        self.prizes = None if filled.any() else _prizes(totals, paid, spans)
        firsts = log.rewards[log.offsets[picked][log.offsets[picked] < log.offsets[picked + 1]]]
        same_start = len(firsts) == len(picked) and firsts.min() == firsts.max() != 0
        self._part_later = same_start and hashes.min() < hashes.max() and not self.prizes and tasks.min() == tasks.max()

    def __len__(self) -> int:
        return len(self.picked)

    @cached_property
    def weights(self) -> Floats:
        """Each episode's weight in the policy's mean."""
        return self.units.weights()

    @cached_property
    def turns(self) -> Indices:
        """Each episode's place in a running mean: by file and id within a run and task, and those taking turns."""
        labels = self.group.log.labels
        keys = [_sortable(labels[name][self.picked]) for name in ("id", "file") if name in labels]
        cells = _starts(self.tasks, self.runs)
        rounds = np.empty(len(self), np.int64)
        rounds[np.lexsort((*(keys or [self.picked]), self.runs, self.tasks))] = np.arange(len(self)) - np.repeat(
            cells, np.diff(cells, append=len(self))
        )
        return np.lexsort((self.tasks, self.runs, rounds)).argsort()

    @property
    def durations(self) -> Floats:
        """How long each step of the log lasts. Empty where all last 1."""
        return self._steps[1]

    def returns(self, gammas: Any) -> Floats:
        """Return the episodes' returns, as gammas x episodes."""
        return kernels.first_returns(*self._steps, *self._episodes, np.array(gammas, dtype=np.float64))

    def observed(self, gamma: float, steps: Indices) -> Floats:
        """Return what the episodes' logged rewards are worth, within so many `steps` of each."""
        starts = self._episodes[0]
        stops = np.minimum(starts + steps, self.group.log.offsets[self.picked + 1])
        return kernels.first_returns(*self._steps, starts, stops, np.zeros(len(self)), np.array([gamma]))[0]

    def means(self, gammas: Any) -> Floats:
        """Return the policy's mean return at each gamma."""
        return (self.returns(gammas) * self.weights).sum(axis=1)

    def stream(self, tick: float, ticks: int) -> Floats:
        """Return the mean reward at each tick of time: the coefficients of the policy's value in `gamma ** tick`."""
        return kernels.mean_stream(*self._steps, *self._episodes, self.weights, tick, ticks)

    def estimate(self, gammas: Any, returns: Floats, among: Indices | None = None) -> Estimate:
        """Estimate the value at `gammas` from their `returns`, or just the episodes at the rising indices `among`."""
        units, won, reach = self.units, self.totals != 0, self.reach.at(gammas)
        if among is not None:
            units, won, returns = Units(self.tasks[among], self.runs[among]), won[among], returns[:, among]
        if len(won) in (len(units.per_task), units.per_task[0]) and (self.across_tasks or len(units.per_task) == 1):
            estimate = self._over_episodes(returns, won, reach)  # Each episode is a task, a run, or just itself.
        elif units.are_runs or self.across_tasks:
            if units.are_runs:
                estimate = over_runs(units, units.scores(returns), reach)
            else:
                estimate = intervals.of_sample(units.task_means(returns), reach=reach)
            if self.prizes:
                estimate = replace(estimate, counts=estimate.counts + _unseen(returns, won))
        else:
            tasks = zip(units.by_task(returns), units.by_task(won), strict=True)
            estimate = _average([self._over_episodes(*task, reach) for task in tasks])
        if len(won) > 1 and (alike := self.alike(returns)).any():
            others = (count._replace(size=count.size * (alike == 0)) for count in estimate.counts)
            estimate = replace(estimate, counts=(*others, Count(0, len(won), -alike), Count(0, len(won), alike)))
        if self.prizes:
            least, most = self.prizes
            limit = most if least == most else np.copysign(np.inf, most)
            estimate = replace(estimate, floor=min(limit, 0.0), ceiling=max(limit, 0.0))
        return replace(estimate, of_runs=units.are_runs)

    def alike(self, returns: Floats) -> Floats:
        """Return, at each gamma, how much an unseen episode may differ from ones that start alike and part late.

        A pole that stood for 300 to 500 steps gives all but equal returns, which say little about an early fall.
        """
        if not self._part_later:
            return np.zeros(len(returns))
        return np.maximum(np.abs(returns.mean(axis=1)) - np.ptp(returns, axis=1) / _ALIKE, 0)

    def unseen(self, gammas: Any) -> tuple[Count, ...]:
        """Return the allowance for prizes and failures too rare to have shown."""
        return _unseen(self.returns(gammas), self.totals != 0)

    def _over_episodes(self, returns: Floats, won: NDArray[np.bool_], reach: tuple[Floats, Floats]) -> Estimate:
        if self.prizes and won.any() and len(won) > 1:
            return intervals.of_prizes(returns.compress(won, axis=1), trials=len(won))
        return intervals.of_sample(returns, reach=reach)


def over_runs(units: Units, scores: Floats, reach: tuple[Floats, Floats]) -> Estimate:
    """Estimate the mean over tasks from the gammas x runs' scores."""
    _, run_of = np.unique(units.runs, return_inverse=True)
    runs, per_task = run_of.max() + 1, units.per_task
    if runs == len(run_of) or per_task.min() == 1:
        return _average([intervals.of_sample(task, reach=reach) for task in units.by_task(scores)])
    # A run that meets several tasks carries its luck to all of them, so its deviations add up before they are
    # squared. Where every run meets every task, this comes to each run's mean over the tasks.
    means = np.add.reduceat(scores, units.task_starts, axis=1) / per_task
    scales = np.sqrt(runs * (runs - 1) / (per_task * (per_task - 1))) / len(per_task)
    deviations = (scores - np.repeat(means, per_task, axis=1)) * np.repeat(scales, per_task)
    of_runs = means.mean(axis=1)[:, None] + np.array([np.bincount(run_of, row) for row in deviations])
    return intervals.of_sample(of_runs, reach=reach, freedom=int(per_task.max()) - 1)


def _unseen(returns: Floats, won: NDArray[np.bool_]) -> tuple[Count, ...]:
    """Runs that all but agree can still have missed a rare failure, or success."""
    if not won.any():
        return ()
    worth = returns.sum(axis=1) / won.sum()
    return Count(0, len(won), -worth), Count(0, len(won), worth * (not won.all()))


def _average(tasks: list[Estimate]) -> Estimate:
    return tasks[0] if len(tasks) == 1 else intervals.total(tasks).times(1 / len(tasks))


def _starts(*keys: Indices) -> Indices:
    """Return where any of the sorted keys takes a new value."""
    changes = np.logical_or.reduce([key[1:] != key[:-1] for key in keys])
    return np.flatnonzero(np.concatenate([[True], changes]))


def _sortable(labels: NDArray[Any]) -> NDArray[Any]:
    return labels if labels.dtype.kind in "iuf" else numbered(labels)[1]


def _fills(log: Episodes, picked: Indices, column: str | None) -> tuple[Indices, Floats, NDArray[np.bool_]]:
    """Return where each episode's rewards stop, the value that stands for all that follows, and which have one.

    The last row's `next_value` follows its reward. Its `value` already includes that reward, so takes its place.
    """
    stops, fills = log.offsets[picked + 1], np.zeros(len(picked))
    filled = np.zeros(len(picked), dtype=bool)
    if column:
        cut = np.flatnonzero((log.ends[picked] == End.TRUNCATED) & (stops > log.offsets[picked]))
        values = np.asarray(log.columns[column][stops[cut] - 1], dtype=np.float64)
        cut, values = cut[np.isfinite(values)], values[np.isfinite(values)]
        fills[cut], filled[cut] = values, True
        stops[cut] -= column == "value"
    return stops, fills, filled


def _prizes(totals: Floats, paid: Indices, spans: Floats) -> tuple[float, float] | None:
    """Return the least and greatest prize, if every episode pays one prize or nothing.

    Amounts that differ are scores, not prizes, unless some episodes paid nothing or the amount shrinks with time.
    """
    if paid.max() != 1:
        return None
    prizes = totals[paid == 1]
    least, most = float(prizes.min()), float(prizes.max())
    if (least > 0) != (most > 0):
        return None
    if least < most and paid.all():
        order = np.lexsort((np.abs(totals), spans))
        if (np.diff(np.abs(totals[order])) > 0).any():
            return None
    return least, most
