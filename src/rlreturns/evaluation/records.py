"""The rows of a result. A number that the data cannot give is None."""

from dataclasses import dataclass
from typing import NamedTuple

from rlreturns.evaluation.intervals import Floats

BETTER, WORSE, UNDECIDED = "better", "worse", "can't tell yet"


@dataclass(frozen=True)
class PolicyValue:
    """What one policy is worth at one gamma. Everything but `unfinished` is about its finished episodes."""

    name: str
    gamma: float
    episodes: int
    steps: int
    mean: float
    """The mean discounted return. Tasks count equally, and so do the runs on a task."""
    low: float | None
    high: float | None
    undiscounted_mean: float
    """The mean plain total of the logged rewards, weighted as `mean` is."""
    median: float
    worst_tenth: float
    """The mean return of the worst tenth of the episodes, rounded up to a whole number of them."""
    terminated: int
    truncated: int
    unknown: int
    unfinished: int
    unseen_weight: float
    """The share of the discount weight that lies beyond a truncation, averaged as `mean` is."""
    tail_weight: float
    """The same if the episodes that ended for an unknown reason were cut too."""
    filled: int
    """How many truncated episodes a value column completed."""
    unit: str
    """What the interval takes as independent: "run" or "episode"."""
    runs: int | None
    tasks: int | None
    iqm: float | None = None
    """With several tasks, the interquartile mean of the units' scores."""
    iqm_low: float | None = None
    iqm_high: float | None = None


@dataclass(frozen=True)
class Pair:
    """Policy `a` against policy `b` at one gamma. The intervals of all pairs hold together."""

    a: str
    b: str
    gamma: float
    difference: float
    """The mean of `a` less the mean of `b`."""
    low: float | None
    high: float | None
    verdict: str
    """What `a` is: "better", "worse" or "can't tell yet"."""
    more: int | None
    """If undecided, roughly how many more of `unit` each needs for a gap this large to show four times in five."""
    unit: str
    crossovers: list[float]
    """Every gamma in (0, 1) at which the order of the two means flips."""
    cut_short: str | None = None
    """The policy whose earlier or unfilled truncations could explain the gap, which leaves the pair undecided."""
    spanned_by: str | None = None
    """Another policy whose runs reach both means. The interval allows these few runs as much scatter as it shows."""
    improvement: float | None = None
    """With several tasks, the probability that a unit of `a` beats one of `b` on a random task."""
    improvement_low: float | None = None
    improvement_high: float | None = None


@dataclass(frozen=True)
class Flip:
    """A gamma at which two means cross: `below` leads just below it, and `above` just above."""

    gamma: float
    below: str
    above: str
    clear: bool
    """Whether the pair's interval excludes 0 somewhere on each side, before any other crossing."""


class Curve(NamedTuple):
    """A policy's mean and its interval at each `x`, a gamma or a number of episodes. Missing limits are NaN."""

    name: str
    x: Floats
    mean: Floats
    low: Floats
    high: Floats
