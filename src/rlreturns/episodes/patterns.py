"""Faults that no one row shows, only a pattern among all the episodes of a log."""

from collections import Counter

import numpy as np

from rlreturns.episodes.arranging import marked
from rlreturns.episodes.columns import Columns
from rlreturns.episodes.episodes import End
from rlreturns.episodes.joining import Suspects
from rlreturns.episodes.keys import Floats
from rlreturns.episodes.log import Log
from rlreturns.episodes.runs import ENDED, HAS_ENDS, HAS_ENV, HAS_FIRST, HAS_ID, HAS_STEP, JOINED, STARTS_UNPAID

_CHANCE = 0.01


def ambiguities(log: Log) -> dict[str, Suspects]:
    """Find what would give wrong returns if it were read at face value, unless an option has settled it."""
    options = log.job.options
    found = {}
    if options.filler is None and log.tally["zeros"]:
        found["autoreset_filler"] = _autoreset_filler(log)
    if options.filler is None:
        found["padding"] = _padding(log)
    if options.interleaved is None and 4 * log.tally["lone"] < log.tally["blocks"]:
        found["returning_id"] = _returning_ids(log)
    return found


def _autoreset_filler(log: Log) -> Suspects:
    """Every episode but an environment's first begins with a reward of 0, which other steps seldom pay."""
    suspects, gamma = Suspects(), log.job.gamma
    leaders = unpaid_leaders = 0
    for episodes in log.episodes():
        leading, unpaid = log.endings.leading(episodes), marked(episodes, STARTS_UNPAID)
        if not (leading | unpaid).all() or not marked(episodes, HAS_ENDS).all():
            return Suspects()
        leaders, unpaid_leaders = leaders + int(leading.sum()), unpaid_leaders + int((leading & unpaid).sum())
        later = episodes[~leading]
        suspects.add(later["first_row"], later["start"] * (1 / gamma - 1) if gamma else None)
    share = (log.tally["zeros"] - suspects.count + 1) / (log.rows.sum() - suspects.count + 2)
    likely = suspects.count > 1 and unpaid_leaders < leaders and share**suspects.count < _CHANCE
    return suspects if likely else Suspects()


def _padding(log: Log) -> Suspects:
    """Most episodes are one flagged row, none of those pays, and hardly any is just a little longer."""
    suspects, longer, short, returns = Suspects(), 0, 0, 0.0
    for episodes in log.episodes():
        single = (episodes["rows"] == 1) & marked(episodes, ENDED)
        if marked(episodes, HAS_ID).any() or episodes["total"][single].any():
            return Suspects()
        suspects.add(episodes["first_row"][single])
        longer, short = longer + (~single).sum(), short + (episodes["rows"] == 2).sum()
        returns += episodes["start"][~single].sum()
    if not 0 < longer < suspects.count >= 4 * (short + 1):
        return Suspects()
    suspects.effect = abs(returns / longer)
    return suspects


def _returning_ids(log: Log) -> Suspects:
    """Ids come in blocks, as when one run is appended to another, and no flag bears out that they are interleaved."""
    suspects = Suspects()
    for episodes in log.episodes():
        split = episodes[(episodes["pause"] > 1) & ~marked(episodes, HAS_ENV | HAS_STEP | HAS_FIRST | JOINED)]
        if marked(split, ENDED).any():
            return Suspects()
        suspects.add(split["last_row"][marked(split, HAS_ID)])
    return suspects


def looks_like_totals(log: Log) -> bool:
    """Tell whether each id has one row, with no flag or step number to show that the row is a step."""
    count = 0
    for episodes in log.episodes():
        if (episodes["rows"] > 1).any() or marked(episodes, HAS_ENDS | HAS_FIRST).any():
            return False
        if not marked(episodes, HAS_ID).all() or (
            marked(episodes, HAS_STEP).any() and not log.evidence.counts_past_one
        ):
            return False
        count += len(episodes)
    return count > 1 and not log.job.options.one_episode


def hidden(episodes: Columns, gamma: float) -> Floats:
    """Return what each episode's last step would gain if rewards went on at the episode's average.

    At gamma 1 that has no bound, so it is taken for as many steps again.
    """
    return episodes["total"] if gamma == 1 else episodes["total"] / episodes["rows"] * gamma / (1 - gamma)


def time_limits(log: Log) -> dict[int, Suspects]:
    """Find terminations that pile up at the greatest length, in each task, by that length."""
    names: dict[object, int] = {}
    tasks = np.array(
        [names.setdefault(roles.task and lane[roles.lanes.index(roles.task)], len(names)) for roles, lane in log.lanes]
    )
    lengths: list[Counter[int]] = [Counter() for _ in names]
    longest = np.zeros(len(names), dtype=np.int64)
    for episodes in log.episodes():
        terminated = episodes["end"] == End.TERMINATED
        # A log that truncates some episodes at a length knows its time limit, and may also terminate there by chance.
        np.maximum.at(longest, tasks[episodes["lane"]], episodes["rows"] + (episodes["end"] == End.TRUNCATED))
        keys = tasks[episodes["lane"][terminated]] << 40 | episodes["rows"][terminated]
        for key, count in zip(*map(np.ndarray.tolist, np.unique(keys, return_counts=True)), strict=True):
            lengths[key >> 40][key % (1 << 40)] += count
    limits = np.array(
        [length * _piles_up(counts, length) for counts, length in zip(lengths, longest.tolist(), strict=True)]
    )
    suspects = {limit: Suspects() for limit in limits[limits > 0].tolist()}
    for episodes in log.episodes() if suspects else ():
        at_limit = (episodes["end"] == End.TERMINATED) & (episodes["rows"] == limits[tasks[episodes["lane"]]])
        for limit, record in suspects.items():
            found = episodes[at_limit & (episodes["rows"] == limit)]
            record.add(found["last_row"], hidden(found, log.job.gamma or 0.0))
    return suspects


def _piles_up(counts: Counter[int], longest: int) -> bool:
    """Tell whether more episodes have the greatest length than chance would give it."""
    rivals = max(
        (count for length, count in counts.items() if length != longest and length >= 0.8 * longest - 1), default=0
    )
    enough = 2 if longest >= 50 else 3 if longest >= 10 or len(counts) == 1 else 5
    return longest > 1 and counts[longest] >= max(enough, 3 * rivals)
