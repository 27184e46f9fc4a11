"""Whether an episode with no end flag was ended by the next one, or is unfinished because the log stops."""

from collections.abc import Iterable

import numpy as np

from rlreturns.episodes.arranging import marked
from rlreturns.episodes.columns import Columns
from rlreturns.episodes.episodes import End
from rlreturns.episodes.joining import UNDECIDED
from rlreturns.episodes.keys import Bools, Ints
from rlreturns.episodes.runs import HAS_ENV, JOINED, SHUFFLED
from rlreturns.episodes.sources import ROW_BITS

TEXT_IDS = -(1 << 63)
"""Ids that are text get the numbers from here upward."""

_LARGEST = ("first_row", "last_row", "id", "pause")
_SUMS = ("shuffled", "long")


def streams(episodes: Columns, by_lane: bool) -> Ints:
    """Return the stream of each episode: those of one stream follow one another in a file."""
    files = np.where(marked(episodes, JOINED), 0, (episodes["first_row"] >> ROW_BITS) + 1)
    return files << 32 | np.where(marked(episodes, HAS_ENV) | by_lane, episodes["lane"], 0)


class Endings:
    """How far each stream of a log reaches. `by_lane` says that each label, such as a seed, has its own stream."""

    def __init__(self, partitions: Iterable[Columns], by_lane: bool) -> None:
        self._by_lane = by_lane
        reaches = [_reduced(self._facts(episodes)).records() for episodes in partitions]
        self._reach = _reduced(Columns.of(np.concatenate(reaches)))

    def _facts(self, episodes: Columns) -> Columns:
        return Columns(
            stream=streams(episodes, self._by_lane),
            origin=episodes["first_row"],
            shuffled=marked(episodes, SHUFFLED).astype(np.int64),
            long=(episodes["rows"] > 1).astype(np.int64),
            **{name: episodes[name] for name in _LARGEST},
        )

    def _reach_of(self, episodes: Columns) -> Columns:
        return self._reach[np.searchsorted(self._reach["stream"], streams(episodes, self._by_lane))]

    def leading(self, episodes: Columns) -> Bools:
        """Return which episodes are the first of their stream."""
        return self._reach_of(episodes)["origin"] == episodes["first_row"]

    def settle(self, episodes: Columns) -> None:
        """Decide the ends that are undecided."""
        undecided = episodes["end"] == UNDECIDED
        open_ = episodes[undecided]
        reach = self._reach_of(open_)
        last = reach["first_row"] <= open_["last_row"]
        # Interleaved with no column to say how: it may still be running if it has waited no longer than others did.
        waiting = ~marked(open_, HAS_ENV) & (reach["last_row"] - open_["last_row"] < reach["pause"])
        # Shuffled rows say nothing of what came last, so the ids must.
        highest = (open_["id"] == reach["id"]) | (open_["id"] < TEXT_IDS + (1 << ROW_BITS))
        unfinished = np.where(2 * reach["shuffled"] > reach["long"], highest, last | waiting)
        episodes["end"][undecided] = np.where(unfinished, End.UNFINISHED, End.UNKNOWN)


def _reduced(facts: Columns) -> Columns:
    order = np.argsort(facts["stream"], kind="stable")
    first = np.flatnonzero(np.diff(facts["stream"][order], prepend=-1))
    reduced = facts[order[first]]
    for name in (*_LARGEST, *_SUMS):
        reduced[name] = (np.add if name in _SUMS else np.maximum).reduceat(facts[name][order], first)
    reduced["origin"] = np.minimum.reduceat(facts["origin"][order], first)
    return reduced
