"""The `Episodes` type: rewards grouped by episode, with how each episode ended."""

from collections.abc import Iterable, Iterator, Mapping
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rlreturns.parameters import fraction


class End(IntEnum):
    """How an episode ended."""

    TERMINATED = 0
    """It reached a terminal state: nothing follows."""
    TRUNCATED = 1
    """It was cut, by a time limit say: the task goes on."""
    UNKNOWN = 2
    """It is over, but the log does not say why (a lone `done`, a change of id)."""
    UNFINISHED = 3
    """The log stops in the middle of it. Averages leave it out."""


class Episodes:
    """Episodes laid end to end: episode `i` has the rewards `rewards[offsets[i]:offsets[i + 1]]`, in step order.

    Attributes:
        rewards: float64, one for each step. If `totals_only`, one total for each episode.
        offsets: int64, from 0 to `len(rewards)`, one more than there are episodes.
        ends: uint8, each episode's `End`.
        labels: arrays over episodes: `id`, `file`, `source`, `policy`, `run`, `task`, and any column asked for.
        columns: arrays over steps: `value`, `next_value`, `duration`, `state`, `action`, `next_state`.
        lengths: each episode's number of steps.
        totals_only: whether only each episode's total is known, as in a Monitor file. Then only gamma 1 is possible.
        notes: sentences on how a log was read, for showing to the user.

    >>> episodes = Episodes([1, 1, 0, 4], [0, 2, 4], [End.TERMINATED, End.TRUNCATED])
    >>> episodes.returns(0.5).tolist(), episodes.tail_weights(0.5).tolist()
    ([1.5, 2.0], [0.0, 0.25])
    """

    def __init__(
        self,
        rewards: ArrayLike,
        offsets: ArrayLike,
        ends: ArrayLike = End.TERMINATED,
        *,
        labels: Mapping[str, ArrayLike] | None = None,
        columns: Mapping[str, ArrayLike] | None = None,
        notes: Iterable[str] = (),
    ) -> None:
        self.rewards: NDArray[np.float64] = np.asarray(rewards, dtype=np.float64)
        self.offsets: NDArray[np.int64] = np.asarray(offsets, dtype=np.int64)
        if self.rewards.ndim != 1 or self.offsets.ndim != 1:
            raise ValueError("rewards and offsets must be flat arrays. For a list of reward lists, use read_episodes.")
        self.lengths: NDArray[np.int64] = np.diff(self.offsets)
        if self.offsets[:1].tolist() != [0] or self.offsets[-1] != len(self.rewards) or (self.lengths < 0).any():
            raise ValueError(f"offsets must rise from 0 to the number of rewards, {len(self.rewards)}.")
        codes = _one_each("ends", ends, len(self), "episode")
        if not np.isin(codes, list(End)).all():
            raise ValueError("ends must hold members of rlreturns.episodes.End.")
        self.ends: NDArray[np.uint8] = codes.astype(np.uint8)
        self.labels = {name: _one_each(name, x, len(self), "episode") for name, x in (labels or {}).items()}
        self.columns = {name: _one_each(name, x, len(self.rewards), "step") for name, x in (columns or {}).items()}
        self.notes = tuple(notes)
        self.totals_only = False

    @classmethod
    def from_totals(cls, totals: ArrayLike, lengths: ArrayLike, ends: ArrayLike = End.UNKNOWN, **more: Any) -> Episodes:
        """Build episodes of which only the total reward and the number of steps are known."""
        episodes = cls(totals, np.arange(np.size(totals) + 1), ends, **more)
        episodes.lengths = _one_each("lengths", lengths, len(episodes), "episode").astype(np.int64)
        episodes.totals_only = True
        return episodes

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, index: int) -> NDArray[np.float64]:
        """Return one episode's rewards."""
        if not isinstance(index, int | np.integer):
            raise TypeError(f"An index picks one episode, but got {index!r}. For several, use select(indices).")
        index = range(len(self))[index]
        return self.rewards[self.offsets[index] : self.offsets[index + 1]]

    def __iter__(self) -> Iterator[NDArray[np.float64]]:
        return map(self.__getitem__, range(len(self)))

    def __repr__(self) -> str:
        ends = "".join(f", {count} {name}" for name, count in self.end_counts().items() if count)
        return f"<Episodes: {len(self)} episodes, {self.steps} steps{ends}>"

    @property
    def steps(self) -> int:
        """The number of steps in all episodes."""
        return int(self.lengths.sum())

    @property
    def finished(self) -> NDArray[np.bool_]:
        """Which episodes count in averages: all but the unfinished ones."""
        return self.ends != End.UNFINISHED

    def end_counts(self) -> dict[str, int]:
        """Return how many episodes are `terminated`, `truncated`, `unknown` and `unfinished`."""
        counts = np.bincount(self.ends, minlength=len(End))
        return {end.name.lower(): int(counts[end]) for end in End}

    def select(self, which: ArrayLike) -> Episodes:
        """Return the episodes that a boolean mask or an array of indices picks, in that order."""
        picked = np.arange(len(self))[np.asarray(which) if np.size(which) else slice(0)]
        sizes = np.diff(self.offsets)[picked]
        offsets = np.concatenate([[0], np.cumsum(sizes)])
        rows = np.arange(offsets[-1]) + np.repeat(self.offsets[picked] - offsets[:-1], sizes)
        labels = {name: label[picked] for name, label in self.labels.items()}
        columns = {name: column[rows] for name, column in self.columns.items()}
        chosen = Episodes(
            self.rewards[rows], offsets, self.ends[picked], labels=labels, columns=columns, notes=self.notes
        )
        chosen.lengths, chosen.totals_only = self.lengths[picked], self.totals_only
        return chosen

    def times(self) -> NDArray[Any]:
        """Return each step's time since its episode began, the power of gamma that weighs its reward.

        That is 0, 1, 2, ... as integers, or the sum of the earlier steps' `duration` where there is that column.
        """
        sizes = np.diff(self.offsets)
        if "duration" not in self.columns:
            return np.arange(len(self.rewards)) - np.repeat(self.offsets[:-1], sizes)
        from rlreturns.estimators import eligibility_traces

        first = np.zeros(len(self.rewards), dtype=bool)
        first[self.offsets[:-1][sizes > 0]] = True
        earlier = np.where(first, 0.0, np.roll(self.columns["duration"], 1))
        return eligibility_traces(earlier, decay=1, reset=first)

    def spans(self) -> NDArray[Any]:
        """Return how long each episode lasted: its number of steps, or the sum of its `duration` column."""
        return self.sums(self.columns["duration"]) if "duration" in self.columns else self.lengths

    def sums(self, per_step: ArrayLike) -> NDArray[np.float64]:
        """Add up an array with one entry for each step, within each episode."""
        totals = np.zeros(len(self))
        filled = np.diff(self.offsets) > 0
        totals[filled] = np.add.reduceat(np.asarray(per_step, dtype=np.float64), self.offsets[:-1][filled])
        return totals

    def returns(self, gamma: float) -> NDArray[np.float64]:
        """Return each episode's observed return from its first step, unfinished episodes included."""
        if self._usable(gamma) == 1:
            return self.sums(self.rewards)
        times = self.times()
        if times.dtype.kind == "i":
            weights = (float(gamma) ** np.arange(self.lengths.max(initial=0)))[times]
        else:
            weights = float(gamma) ** times
        return self.sums(np.multiply(weights, self.rewards, out=weights))

    def step_returns(self, gamma: float) -> NDArray[np.float64]:
        """Return the observed return at every step, lined up with `rewards`."""
        from rlreturns.estimators import discounted_returns

        gamma = self._usable(gamma)
        last = np.zeros(len(self.rewards), dtype=bool)
        last[self.offsets[1:][np.diff(self.offsets) > 0] - 1] = True
        discounts = gamma ** self.columns["duration"] if "duration" in self.columns else gamma
        return discounted_returns(self.rewards, gamma=discounts, terminated=last, bootstrap=0)

    def tail_weights(self, gamma: float) -> NDArray[np.float64]:
        """Return the weight of what the log did not see: 0 if terminated, otherwise gamma to the episode's span.

        An episode's full return is `returns + tail_weights * V(final state)`.
        """
        return np.where(self.ends == End.TERMINATED, 0.0, self._usable(gamma) ** self.spans())

    def to_columns(self) -> dict[str, NDArray[Any]]:
        """Return one row for each step, as a dict of arrays that a data frame or `write_returns` takes."""
        if self.totals_only:
            return {
                "episode": np.arange(len(self)),
                **self.labels,
                "total_reward": self.rewards,
                "length": self.lengths,
            }
        episode = np.repeat(np.arange(len(self)), self.lengths)
        step = np.arange(len(episode)) - self.offsets[episode]
        last, end = step == self.lengths[episode] - 1, self.ends[episode]
        flags = {
            "terminated": last & (end == End.TERMINATED),
            "truncated": last & (end == End.TRUNCATED),
            "done": last & (end != End.UNFINISHED),
        }
        own = {"episode": episode, "step": step, "reward": self.rewards, **flags}
        others = {name: label[episode] for name, label in self.labels.items()} | self.columns
        return own | {name: column for name, column in others.items() if name not in own}

    def _usable(self, gamma: float) -> float:
        gamma = fraction("gamma", gamma)
        if self.totals_only and gamma != 1:
            raise ValueError(totals_refusal(gamma))
        return gamma


def totals_refusal(gamma: float) -> str:
    """Say why a log of totals cannot be discounted."""
    return (
        f"This log holds only each episode's total reward, and discounting by {gamma} needs the reward of each step. "
        "Use gamma 1, or log the rewards step by step."
    )


def _one_each(name: str, values: ArrayLike, count: int, unit: str) -> NDArray[Any]:
    array = np.asarray(values)
    if array.ndim == 0:
        return np.broadcast_to(array, count)
    if len(array) != count:
        raise ValueError(f"{name} must have one entry for each {unit}, {count} in all, but has {len(array)}.")
    return array
