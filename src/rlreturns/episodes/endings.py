"""Whether an episode with no end flag was ended by the next one, or is unfinished because the log stops."""

from collections.abc import Iterable

import numpy as np

from rlreturns.episodes.arranging import marked
from rlreturns.episodes.episodes import End
from rlreturns.episodes.joining import UNDECIDED
from rlreturns.episodes.keys import Bools, Ints, Records
from rlreturns.episodes.runs import HAS_ENV, JOINED, SHUFFLED
from rlreturns.episodes.sources import ROW_BITS

TEXT_IDS = -(1 << 63)
"""Ids that are text get the numbers from here upward."""

_LARGEST = ("first_row", "last_row", "id", "pause")
_SUMS = ("shuffled", "long")


def streams(episodes: Records, by_lane: bool) -> Ints:
    """Return the stream of each episode: those of one stream follow one another in a file."""
    files = np.where(marked(episodes, JOINED), 0, (episodes["first_row"] >> ROW_BITS) + 1)
    return files << 32 | np.where(marked(episodes, HAS_ENV) | by_lane, episodes["lane"], 0)


class Endings:
    """How far each stream of a log reaches. `by_lane` says that each label, such as a seed, has its own stream."""

    def __init__(self, partitions: Iterable[Records], by_lane: bool) -> None:
        self._by_lane = by_lane
        self._reach = _reduced(np.concatenate([_reduced(self._facts(episodes)) for episodes in partitions]))

    def _facts(self, episodes: Records) -> Records:
        facts = np.zeros(len(episodes), [(name, "i8") for name in ("stream", "origin", *_LARGEST, *_SUMS)])
        for name in _LARGEST:
            facts[name] = episodes[name]
        facts["stream"], facts["origin"] = streams(episodes, self._by_lane), episodes["first_row"]
        facts["shuffled"], facts["long"] = marked(episodes, SHUFFLED), episodes["rows"] > 1
        return facts

    def _reach_of(self, episodes: Records) -> Records:
        return self._reach[np.searchsorted(self._reach["stream"], streams(episodes, self._by_lane))]

    def leading(self, episodes: Records) -> Bools:
        """Return which episodes are the first of their stream."""
        return self._reach_of(episodes)["origin"] == episodes["first_row"]

    def settle(self, episodes: Records) -> None:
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


def _reduced(facts: Records) -> Records:
    if not len(facts):
        return facts
    order = np.argsort(facts["stream"], kind="stable")
    first = np.flatnonzero(np.diff(facts["stream"][order], prepend=-1))
    reduced = facts[order[first]]
    for name in (*_LARGEST, *_SUMS):
        reduced[name] = (np.add if name in _SUMS else np.maximum).reduceat(facts[name][order], first)
    reduced["origin"] = np.minimum.reduceat(facts["origin"][order], first)
    return reduced
