"""Putting runs in order and deciding where episodes begin. Every rule about ids, flags, counters and files is here."""

from dataclasses import dataclass, replace

import numpy as np

from rlreturns.episodes.columns import Columns
from rlreturns.episodes.keys import Bools, Ints, Records, changes, packed, previous, stable_order
from rlreturns.episodes.options import LogOptions
from rlreturns.episodes.runs import ENDED, FIRST, HAS_ENDS, HAS_ID, HAS_STEP, JOINED, SHUFFLED
from rlreturns.episodes.sources import ROW_BITS


@dataclass(frozen=True)
class Arranged:
    """Runs in episode order. Each mask says something of a run, in relation to the run before it.

    Attributes:
        order: where each run stood in the input.
        new_key: it has another id or lane, or is in another file that is read by itself.
        opens: it begins an episode.
        repeats: its first step number is already taken in its episode.
        rises: how far the step counter rises from the run before.
        file_cuts: pairs of input runs that look like one episode, but lie in files that are read apart.
    """

    runs: Columns
    order: Ints
    new_key: Bools
    opens: Bools
    repeats: Bools
    rises: Ints
    file_cuts: tuple[Ints, Ints] = (np.zeros(0, dtype=np.int64), np.zeros(0, dtype=np.int64))


def marked(records: Columns | Records, marks: int) -> Bools:
    """Return which runs or episodes have any of these marks."""
    return records["marks"] & marks != 0


def arrange(runs: Columns, options: LogOptions, file_ends: Ints) -> Arranged:
    """Order runs into episodes. Files are parts of one log if most ids that they share count straight on."""
    files = runs["first_row"] >> ROW_BITS
    join_files = bool(options.join_files) if options.one_episode else options.join_files
    if join_files is False or (files == files[0]).all():
        return _arrange(runs, [files], options.interleaved)
    joined = _arrange(runs, [], options.interleaved)
    both = joined.runs
    across = ~joined.new_key & changes([files[joined.order]], len(runs))
    after_end = previous(marked(both, ENDED))
    stride = np.maximum((both["last_step"] - both["first_step"]) // np.maximum(both["rows"] - 1, 1), 1)
    counts_on = across & ~joined.opens & ~after_end & (joined.rises == np.maximum(stride, previous(stride)))
    breaks = across & ~counts_on & (marked(both, HAS_ID) | ~joined.opens)
    if join_files or np.count_nonzero(counts_on) > np.count_nonzero(breaks):
        both["marks"] |= JOINED
        return joined
    # Without a counter, all there is to go by is an id that closes one file, unflagged, and opens the next.
    touching = (both["first_row"] % (1 << ROW_BITS) == 0) & np.isin(previous(both["last_row"]), file_ends)
    whole_file = previous(both["first_row"]) % (1 << ROW_BITS) == 0
    touching &= across & ~after_end & marked(both, HAS_ID) & ~marked(both, HAS_STEP) & ~whole_file
    doubtful = np.flatnonzero(counts_on | touching)
    apart = _arrange(runs, [files], options.interleaved)
    return replace(apart, file_cuts=(joined.order[doubtful - 1], joined.order[doubtful]))


def _arrange(runs: Columns, apart: list[Ints], interleaved: bool | None) -> Arranged:
    key = packed([*apart, runs["lane"], runs["id"]], len(runs))
    order = stable_order(key)
    new_key = changes([key[order]], len(runs))
    if interleaved is False:
        first, before = runs["first_row"][order], previous(runs["last_row"][order])
        new_key |= marked(runs, HAS_ID)[order] & (first - before > 1) & (first % (1 << ROW_BITS) > 0)
    counted = ~new_key & marked(runs, HAS_STEP)[order]
    restarts = np.zeros(len(runs), dtype=bool)
    shuffled = restarts
    if (counted & (_rises(runs, order) <= 0)).any():
        order, restarts, shuffled = _untangle(runs, order, new_key, counted)
    rises = _rises(runs, order)
    runs = runs[order]
    runs["marks"] |= shuffled * np.int32(SHUFFLED)
    flagged = previous(marked(runs, ENDED)) | marked(runs, FIRST)
    repeats = counted & (rises <= 0) & ~restarts
    comes_back = _comes_back(runs) & ~shuffled & (~counted | (rises > 1)) & (not interleaved)
    opens = new_key | restarts | (flagged & ~repeats & (~marked(runs, HAS_ID) | comes_back))
    return Arranged(runs, order, new_key, opens, repeats, rises)


def _rises(runs: Columns, order: Ints) -> Ints:
    return runs["first_step"][order] - previous(runs["last_step"][order])


def _untangle(runs: Columns, order: Ints, new_key: Bools, counted: Bools) -> tuple[Ints, Bools, Bools]:
    """Tell, for each key whose counter falls, a restart from a shuffle: only in a restart do step numbers repeat.

    Returns the better order, which runs restart the counter, and which belong to a shuffled key.
    """
    group = np.cumsum(new_key) - 1
    first, rises = runs["first_step"][order], _rises(runs, order)
    by_step = order[stable_order(packed([group, first], len(runs)))]
    origin = runs["first_step"][by_step[new_key]][group]
    marks = runs["marks"][order]
    # The same number twice in a row is a repeated row, unless the first of them can be a whole episode.
    apart = (marks & HAS_ID == 0) | (runs["first_row"][order] - previous(runs["last_row"][order]) > 1)
    whole = previous(marks & ENDED != 0) | (marks & FIRST != 0) | (apart & (marks & HAS_ENDS == 0))
    # Counting from 1 after a first episode from 0 is a restart, but under an unended id it is steps logged again.
    from_one = (first == 1) & (runs["rows"][order] > 1) & ((marks & HAS_ID == 0) | whole)
    falls = counted & (rises <= 0)
    restarts = falls & np.where(rises < 0, (first == origin) | from_one, (first == origin) & whole)

    def each(which: Bools) -> Ints:
        return np.bincount(group[which], minlength=group[-1] + 1)

    overlaps, strays = each(counted & (_rises(runs, by_step) <= 0)), each(falls & ~restarts)
    tidier = (strays > 0) & (overlaps < strays + each(counted & (rises > 1)))
    shuffled = ((each(falls) > 0) & ((overlaps == 0) | tidier))[group]
    return np.where(shuffled, by_step, order), restarts & ~shuffled, shuffled


def _comes_back(runs: Columns) -> Bools:
    """Return which runs take up an id again after other episodes, in a log that does not interleave its episodes."""
    away = runs["first_row"] - previous(runs["last_row"]) > 1
    solid = runs["last_row"] - runs["first_row"] < runs["rows"]
    neighbours = ~away & ~changes([runs["id"], runs["lane"]], len(runs))
    long = solid & ((runs["rows"] > 1) | neighbours | np.append(neighbours[1:], False))
    return away & solid & previous(solid) & (long | previous(long) | solid.all())
