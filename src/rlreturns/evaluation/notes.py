"""The sentences that say what an interval stands on, and what it leaves out."""

from collections.abc import Iterator

import numpy as np

from rlreturns.evaluation import contrasts
from rlreturns.evaluation.intervals import binomial_limits
from rlreturns.evaluation.measures import Measure
from rlreturns.evaluation.records import UNDECIDED, Pair, PolicyValue

_NOTABLE_WEIGHT = 0.01


def notes(measures: list[Measure], rows: list[PolicyValue], alpha: float) -> list[str]:
    """Return each sentence once, after the names of the policies that it is about unless that is all of them."""
    about: dict[str, dict[str, None]] = {}
    for measure, row in zip(measures, rows, strict=True):
        for sentence in (*_on_units(measure, row), *_on_outcomes(measure, row, alpha), *_on_ends(measure, row)):
            about.setdefault(sentence, {})[row.name] = None
    everyone = len({row.name for row in rows})
    said = [text if len(names) == everyone else f"{', '.join(names)}: {text}" for text, names in about.items()]
    if doubtful := [row for row in rows if row.tail_weight - row.unseen_weight >= _NOTABLE_WEIGHT]:
        said.append(
            "Episodes that ended for an unknown reason count as complete. If a time limit cut them, up to "
            f"{percent(max(row.tail_weight for row in doubtful))} of a policy's discount weight is unseen."
        )
    return said


def on_pair(a: Measure, b: Measure, row: Pair, *, paired: bool) -> Iterator[str]:
    """Yield what a pair's interval and verdict stand on, beyond the notes on each policy."""
    if paired:
        yield "Differences are taken seed by seed, so luck that a seed brings to both policies cancels."
    elif contrasts.task_by_task(a.sample, b.sample):
        yield "Differences are taken task by task, so how hard each task is cancels."
    elif row.verdict == UNDECIDED and contrasts.share_luck(a.sample, b.sample, a.returns, b.returns):
        yield "Policies met the same seeds, and did well on the same ones. --paired would cancel that shared luck."
    for one, other in ((a, b), (b, a)):
        if contrasts.is_lone_run(one.sample, other.sample):
            yield f"{one.sample.name} has one run. Its differences allow for as much luck as the other's runs show."
    if row.spanned_by is not None:
        yield (
            f"The runs of {row.spanned_by} differ by as much as some other policies do. A few runs can agree by luck, "
            "so those differences allow for that much scatter."
        )
    if row.cut_short is not None:
        yield (
            f"{row.cut_short} was cut with nothing to fill the rest, where another policy's episodes went on or were "
            "filled. For a verdict, give both the same time limit, and a value column to both or neither."
        )


def percent(share: float) -> str:
    """Format a share as a percentage with up to three digits."""
    return "<0.01%" if 0 < share < 1e-4 else f"{100 * share:.3g}%"


def _on_units(measure: Measure, row: PolicyValue) -> Iterator[str]:
    sample = measure.sample
    per_task = sample.units.per_task
    if row.episodes == 1:
        yield "One episode is an observation, and gives no interval."
    elif sample.across_tasks:
        yield "Where a task has only one episode, the interval comes from how the tasks differ."
        if row.runs == 1:
            yield "With one run, the interval speaks for that run alone, not for other seeds."
    elif per_task.min() == 1:
        task = sample.group.tasks.names[np.unique(sample.tasks)[per_task.argmin()]]
        yield f"Task {task!r} has one run, so the mean has no interval. Add another, or pass --ignore task."
    elif row.unit == "run" and sample.group.runs_are_files:
        yield (
            "Each file or folder is taken as a training run, and the interval comes from how the runs differ. If they "
            "are pieces of one run, pass --ignore run."
        )
    elif row.unit == "run":
        yield "The run is the unit: each run counts once, and the interval comes from how the runs differ."
    elif row.runs:
        each = " on each task" if row.runs > 1 else ""
        yield f"With one run{each}, the interval is over episodes. It speaks for that run alone, not for other seeds."
    if len(per_task) > 1:
        yield "Tasks count equally, and their returns are not rescaled."
    if measure.luck:
        yield "The same runs do well on every task, so the bootstrap's intervals are lengthened for that shared luck."


def _on_outcomes(measure: Measure, row: PolicyValue, alpha: float) -> Iterator[str]:
    scatters, units = measure.estimate.scatters, measure.units
    equal = bool(scatters) and all(scatter.error[0] == 0 for scatter in scatters)
    if measure.sample.prizes and row.episodes > 1:
        yield "Every episode pays one prize or nothing, so the interval allows for failures that were not seen."
        equal &= row.unit == "run" or bool(measure.sample.totals.all())
    if measure.sample.alike(measure.returns[None]).any():
        yield "Episodes start alike and return nearly the same, so the interval allows for one that would not."
    elif equal:
        same = "the same on each task" if len(measure.scores) > 1 else "the same"
        missed = percent(binomial_limits(0, units, alpha)[1])
        if row.low is None:
            remedy = "The log does not say what that would be worth, so there is no interval."
        elif measure.sample.prizes:
            remedy = "The interval allows for that."
        else:
            size = "the return's own size" if row.mean else "the largest reward in the log"
            remedy = f"The interval supposes that it differs by no more than {size}."
        yield (
            f"All {units} {row.unit}s returned {same}. So few could have missed an outcome that comes up in "
            f"{missed} of them. {remedy}"
        )


def _on_ends(measure: Measure, row: PolicyValue) -> Iterator[str]:
    column = measure.sample.group.value
    if row.filled:
        how = "follows the last reward" if column == "next_value" else "takes the place of the last reward"
        yield (
            f"The unseen weight of truncated episodes is filled: the last row's {column} {how}. That estimate was "
            "made for one gamma and is used at all, and its error is not in the interval. --ignore value leaves it out."
        )
    if row.filled < row.truncated:
        why = f"Some have no finite {column} in their last row." if column else "A value column would fill it."
        yield f"The unseen weight of truncated episodes counts as reward 0. {why}"
    if row.unfinished:
        yield "Unfinished episodes are left out."
    if measure.sample.group.log.totals_only:
        yield "The log holds only totals, so it says nothing about other gammas."
