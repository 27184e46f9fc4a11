"""The two questions: what is each policy worth, and which is better?"""

from collections.abc import Iterable, Sequence
from numbers import Real
from typing import Any

import numpy as np

from rlreturns.episodes.episodes import totals_refusal
from rlreturns.evaluation.contrasts import matched
from rlreturns.evaluation.grouping import Roles, split
from rlreturns.evaluation.results import Comparison, Evaluation
from rlreturns.evaluation.sample import Reach, Sample
from rlreturns.parameters import count, fraction

MOST_EVALUATED = 10_000
MOST_COMPARED = 200
MOST_RESAMPLES = 10_000_000


def evaluate(
    episodes: Any,
    *,
    gamma: float | Iterable[float],
    by: str | Sequence[str] | None = None,
    run: str | None = None,
    task: str | None = None,
    ignore: str | Sequence[str] = (),
    confidence: float = 0.95,
    resamples: int | None = None,
    **options: Any,
) -> Evaluation:
    """Estimate each policy's expected discounted return, with an interval.

    Args:
        episodes: `Episodes`, anything that `read_episodes` reads, or a dict from each policy's name to its episodes
            or to a list of its runs.
        gamma: the discount factor, or several.
        by: the column or columns that name the policy. By default a policy column, or else each file or directory
            given. "file" makes each file a policy.
        run: the column of training seeds or runs, if its name does not give it away. Without one, a policy's
            files are its runs. Where there are several, the run is the unit of the interval, not the episode.
        task: the column of tasks, likewise. Several tasks count equally, and add the interquartile mean.
        ignore: any of "run", "task" and "value", to proceed as if the log had no such column.
        confidence: the level of the intervals.
        resamples: the size of the bootstrap over tasks. By default 50,000, and fewer above 1,000 scores.
        options: passed on to `read_episodes`.

    >>> evaluate([[1, 2], [2, 2], [3, 2]], gamma=0.5).policies[0].mean
    3.0
    """
    asked, level, resamples = _checked(gamma, confidence, resamples)
    roles = Roles(_listed(by), run, task, _listed(ignore))
    return Evaluation(_samples(episodes, asked, roles, options, MOST_EVALUATED), asked, level, resamples)


def compare(
    episodes: Any,
    *,
    gamma: float | Iterable[float],
    by: str | Sequence[str] | None = "policy",
    run: str | None = None,
    task: str | None = None,
    ignore: str | Sequence[str] = (),
    paired: bool = False,
    confidence: float = 0.95,
    resamples: int | None = None,
    **options: Any,
) -> Comparison:
    """Evaluate two or more policies, and give each pair a difference, a verdict and the gammas where its order flips.

    The arguments are those of `evaluate`. At each gamma, the intervals of all pairs hold together at `confidence`.
    Where all policies met the same seeds, `paired` takes their differences seed by seed.

    >>> compare({"now": [[1]] * 2, "later": [[0, 0, 4]] * 2}, gamma=0.9).pairs[0].crossovers
    [0.5]
    """
    asked, level, resamples = _checked(gamma, confidence, resamples)
    roles = Roles(_listed(by), run, task, _listed(ignore))
    samples = _samples(episodes, asked, roles, options, MOST_COMPARED)
    if len(samples) < 2:
        raise ValueError(
            f"There is only one policy, {samples[0].name!r}, and a comparison needs two. Give one file or directory "
            "for each, as in logs/*, or name the column that tells them apart with --by (by= in Python). --by file "
            "makes each file a policy."
        )
    _require_same_tasks(samples)
    if paired:
        _require_same_seeds(samples)
    return Comparison(samples, asked, level, resamples, paired)


def _checked(gamma: Any, confidence: Any, resamples: Any) -> tuple[list[float], float, int | None]:
    gamma = gamma.tolist() if hasattr(gamma, "tolist") else gamma
    several = gamma if isinstance(gamma, Iterable) and not isinstance(gamma, str) else [gamma]
    asked = list(dict.fromkeys(fraction("gamma", one) for one in several))
    if not asked:
        raise ValueError("gamma is empty. Pass a number in [0, 1], or a list of them.")
    if not isinstance(confidence, Real) or not 0.5 <= float(confidence) < 1:
        raise ValueError(f"confidence must be at least 0.5 and below 1, but got {confidence!r}. Pass, say, 0.95.")
    if resamples is not None and count("resamples", resamples, least=100) > MOST_RESAMPLES:
        raise ValueError(f"resamples may be at most {MOST_RESAMPLES:,}, but got {resamples:,}. 50,000 is plenty.")
    return asked, float(confidence), resamples


def _listed(names: str | Sequence[str] | None) -> list[str]:
    return [names] if isinstance(names, str) else list(names or ())


def _samples(source: Any, asked: list[float], roles: Roles, options: dict[str, Any], most: int) -> list[Sample]:
    groups = split(source, roles, options, most=most)
    if min(asked) < 1 and any(group.log.totals_only for group in groups):
        raise ValueError(totals_refusal(min(asked)))
    samples = [Sample(group) for group in groups]
    least, most_paid, earliest = zip(*(sample.reach for sample in samples), strict=True)
    reach = Reach(min(least), max(most_paid), min(earliest))
    for sample in samples:
        sample.reach = reach
    return samples


def _require_same_tasks(samples: list[Sample]) -> None:
    """Refuse to compare means over different tasks: the gap would be between the tasks, not the policies."""
    met = {
        one.name: {one.group.tasks.names[task] for task in np.unique(one.tasks)}
        for one in samples
        if one.group.tasks.names
    }
    every = set().union(*met.values())
    for sample in samples:
        missing = sorted(every - met.get(sample.name, every if len(every) == 1 else set()))
        if missing:
            raise ValueError(
                f"{sample.name!r} has no finished episode of the task {missing[0]!r}, so its mean is not comparable. "
                'Leave that task out of the log, or pool the tasks with --ignore task (ignore="task" in Python).'
            )


def _require_same_seeds(samples: list[Sample]) -> None:
    for other in samples[1:]:
        if not matched(samples[0], other):
            raise ValueError(
                f"Pairing needs the same two or more seeds for every policy, and {samples[0].name!r} and "
                f"{other.name!r} do not have that. Name the column of seeds with --run (run= in Python), or leave out "
                "--paired."
            )
