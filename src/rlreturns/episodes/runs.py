"""Cutting a batch of rows into runs: stretches of steps that belong together however the log is read.

A run has one id, a counter that rises evenly, and no flag inside. Whatever needs the whole log (is this a restart or
a shuffle? does the episode go on in another batch?) is then decided between runs, which are few.
"""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rlreturns.episodes.dialects import Roles
from rlreturns.episodes.keys import (
    Bools,
    Floats,
    Ints,
    Records,
    changes,
    following,
    packed,
    previous,
    sort_rows,
    stable_order,
    taken,
)
from rlreturns.episodes.options import LogOptions
from rlreturns.episodes.sources import Batch
from rlreturns.files import cells
from rlreturns.files.rows import Rows

# A run's marks: the flags on its last row, those on its first, and what kind of log it comes from.
TERMINATED, TRUNCATED, DONE, FIRST, BAD_REWARD = 1, 2, 4, 8, 16
ENDED = TERMINATED | TRUNCATED | DONE
HAS_ID, HAS_STEP, HAS_ENDS, HAS_FIRST, HAS_ENV, TOTALS, JOINED, SHUFFLED = (1 << bit for bit in range(5, 13))
STARTS_UNPAID = 1 << 13  # Its first reward is 0, in a log that may come from a vector environment.

_FIELDS = [
    *((name, "i8") for name in ("id", "first_row", "last_row", "first_step", "last_step")),
    *((name, "f8") for name in ("total", "span", "start")),
    *((name, "i4") for name in ("lane", "rows", "pause", "marks")),
]
_VALUE_FIELDS = [(name, "f8") for name in ("value", "next_value", "advantage")]
_SHORT_RUN = 64
_LONG_BATCH = 10_000
_CACHED = 1 << 16  # Rows whose temporaries stay in the processor's cache.
_SUMMARY_ROWS = {"total", "totals", "grandtotal", "sum", "mean", "average"}


@dataclass(frozen=True)
class Job:
    """What a log is read for.

    Attributes:
        gamma: None where only the episodes are wanted.
        lam: None where no advantages are wanted.
        at_truncation: what follows a cut, for advantages.
        audit: faults become findings, where otherwise they are errors.
        labels: more columns that separate episodes.
        keep: more columns to read, or None for all.
        typed: work out types for the columns of text files.
    """

    options: LogOptions
    gamma: float | None = None
    lam: float | None = None
    at_truncation: str = "bootstrap"
    audit: bool = False
    labels: tuple[str, ...] = ()
    keep: tuple[str, ...] | None = ()
    typed: bool = False


@dataclass
class Cut:
    """A batch in runs. Run `i` is the entries `offsets[i]:offsets[i + 1]` of each column, or of the rows in `order`.

    A run's `lane` indexes `lanes`, the values of the lane columns. Its `id` indexes `ids`, if that is a list.
    `tally` counts `zeros` among the rewards, `blocks` of adjacent rows with one id, and the `lone` rows among those.
    `run_returns` is each step's return within its run, once that has been computed.
    """

    runs: Records
    lanes: list[tuple[Any, ...]]
    ids: list[Any] | None
    order: Ints | None
    offsets: Ints
    columns: dict[str, NDArray[Any]] = field(default_factory=dict)
    largest_reward: float = 0.0
    tally: Counter[str] = field(default_factory=Counter)
    run_returns: Floats | None = None

    def ends(self) -> Bools:
        """Return which entries are the last of a run."""
        last = np.zeros(self.offsets[-1], dtype=bool)
        last[self.offsets[1:] - 1] = True
        return last


def cut(batch: Batch, job: Job) -> Cut:
    """Cut a batch into runs, and check each cell that has a role."""
    rows, roles = batch.rows, batch.roles
    columns = _numbers(rows, roles, job)
    marks = _marks(batch, columns["reward"], job)
    if (marks & BAD_REWARD).any() if job.audit or job.options.filler else False:
        columns["reward"] = np.where(marks & BAD_REWARD, 0.0, columns["reward"])
    keys, names = _keys(rows, roles)
    order, opens, tally = None, changes(keys, len(rows)), Counter[str]()
    if roles.episode and not roles.step:
        tally.update(blocks=int(np.count_nonzero(opens)), lone=int(np.count_nonzero(opens & following(opens, True))))
    steps = step_numbers(rows, roles.step) if roles.step else None
    by_step = _by_step(keys, steps) if batch.whole and steps is not None else None
    if job.options.interleaved is not False:
        order, opens = by_step or _grouped(keys, opens)
    if order is not None:
        columns = {name: taken(column, order) for name, column in columns.items()}
        marks, steps = taken(marks, order), None if steps is None else taken(steps, order)
    offsets = _offsets(opens, marks, steps, roles, job)
    first, last = offsets[:-1], offsets[1:] - 1
    first_row, last_row = (first, last) if order is None else (order[first], order[last])

    runs = np.zeros(len(first), _FIELDS + (_VALUE_FIELDS if job.lam is not None else []))
    runs["first_row"], runs["last_row"] = first_row + batch.start, last_row + batch.start
    runs["rows"] = runs["span"] = np.diff(offsets)
    runs["marks"] = (marks[last] & ENDED | marks[first] & (FIRST | BAD_REWARD)).astype(np.int32) | _kind(roles, job)
    if job.options.filler is None and (roles.env or (roles.terminated and roles.truncated)):
        runs["marks"][columns["reward"][first] == 0] |= STARTS_UNPAID
        tally["zeros"] = int(np.count_nonzero(columns["reward"] == 0))
    if steps is not None:
        runs["first_step"], runs["last_step"] = steps[first], steps[last]
    if by_step:
        _mark_shuffled(runs, first, *by_step)
    if order is not None and not roles.env:
        pauses = np.empty(len(order), dtype=np.int32)
        np.subtract(order[1:], order[:-1], out=pauses[1:], casting="unsafe")
        pauses[first] = 0
        runs["pause"] = np.maximum.reduceat(pauses, first)
    ids = None
    if roles.episode:
        runs["id"], ids = keys.pop()[first_row], names.pop()
    runs["lane"], lanes = _lanes([key[first_row] for key in keys], names, len(runs))
    largest = float(np.abs(columns["reward"]).max()) if job.audit else 0.0
    return Cut(runs, lanes, ids, order, offsets, columns, largest, tally)


def _numbers(rows: Rows, roles: Roles, job: Job) -> dict[str, Floats]:
    columns = {"reward": rows.numbers(roles.reward)}
    for role in ("duration", "length"):
        if name := getattr(roles, role):
            columns[role] = rows.finite(name)
            if (negative := columns[role] < 0).any():
                raise rows.refusal(name, int(negative.argmax()), f"a {role} of 0 or more")
    if job.lam is not None or job.gamma is None:
        if roles.value:
            columns["value"] = rows.finite(roles.value) if job.options.value else rows.numbers(roles.value)
        if roles.next_value:
            columns["next_value"] = rows.numbers(roles.next_value)
    return columns


def _marks(batch: Batch, rewards: Floats, job: Job) -> NDArray[np.uint8]:
    rows, roles = batch.rows, batch.roles
    marks = np.full(len(rows), DONE if roles.totals else 0, dtype=np.uint8)
    done = TRUNCATED if roles.terminated else TERMINATED if roles.truncated else DONE
    for role, mark in (("terminated", TERMINATED), ("truncated", TRUNCATED), ("done", done), ("first", FIRST)):
        for name in getattr(roles, role):
            flags = rows.flags(name, f"Correct the cell, or pass --{role} none to ignore the column.")
            if role == "done":  # It says why only where the other flags are silent, and only beside just one of them.
                flags, mark = flags & (marks == 0), DONE if roles.terminated and roles.truncated else mark
            marks |= flags.view(np.uint8) * np.uint8(mark)
    if batch.limits is not None:
        marks[batch.limits] |= TRUNCATED
    if not (finite := np.isfinite(rewards)).all():
        if cells.is_list(rows.column(roles.reward).type):
            remedy = (
                "Give each step its own row, as a data frame's `explode` does, or name another column with --reward."
            )
            raise rows.refusal(roles.reward, int(finite.argmin()), "one number", remedy)
        if not job.audit and job.options.filler in (None, "none"):
            raise rows.refusal(roles.reward, int(finite.argmin()), "a finite number", MISSING_REWARD)
        marks[~finite] |= BAD_REWARD
    return marks


MISSING_REWARD = (
    "Correct the cell, or name another column with --reward. If each episode has a row that is no step, pass "
    "--filler first or --filler last. `rlreturns check` lists every such row."
)


def _keys(rows: Rows, roles: Roles) -> tuple[list[Ints], list[list[Any] | None]]:
    """Return the codes and the names of each lane column, and then of the id."""
    keys, names = [], []
    for name in (*roles.lanes, *filter(None, [roles.episode])):
        role = "episode" if name == roles.episode else dict(roles.guessed).get(name, "env")
        codes, spelled = rows.codes(name, f"Correct the cell, or pass --{role} none to ignore the column.")
        if spelled and role == "episode" and str(spelled[codes[-1]]).casefold().replace(" ", "") in _SUMMARY_ROWS:
            raise rows.refusal(name, len(rows) - 1, "an episode's id", "Remove this row of totals.")
        keys.append(codes)
        names.append(spelled)
    return keys, names


def step_numbers(rows: Rows, name: str) -> Ints:
    """Return a step counter, however its whole numbers are written."""
    if (steps := cells.whole_numbers(rows.column(name))) is not None:
        return steps
    numbers = rows.numbers(name)
    if not (whole := (numbers == np.rint(numbers)) & (np.abs(numbers) < 2**53)).all():
        remedy = "Correct the cell, or pass --step none to take the rows in file order."
        raise rows.refusal(name, int(whole.argmin()), "a whole step number", remedy)
    return numbers.astype(np.int64)


def _grouped(keys: list[Ints], opens: Bools) -> tuple[Ints | None, Bools]:
    """Return the order that brings equal keys together, or None if they mostly are, and where the key then changes."""
    length = len(opens)
    if np.count_nonzero(opens) * _SHORT_RUN <= length:
        return None, opens
    key = packed(keys, length)
    return (None, opens) if (key[1:] >= key[:-1]).all() else sort_rows(key)


def _by_step(keys: list[Ints], steps: Ints) -> tuple[Ints, Bools] | None:
    """Sort a whole log by key and step, if each key's steps then count on by one, which leaves no doubt about them."""
    key = packed(keys, len(steps))
    order = stable_order(packed([key, steps], len(steps)))
    opens = changes([taken(key, order)], len(steps))
    return (order, opens) if (opens[1:] | (np.diff(taken(steps, order)) == 1)).all() else None


def _mark_shuffled(runs: Records, first: Ints, order: Ints, opens: Bools) -> None:
    """Mark the runs of each key whose rows were out of order, and place each run where any of its rows comes first."""
    falls = np.logical_or.reduceat(~opens & (order < previous(order)), np.flatnonzero(opens))
    runs["marks"][falls[np.cumsum(opens[first]) - 1]] |= SHUFFLED
    runs["first_row"] += np.minimum.reduceat(order, first) - order[first]


def _offsets(opens: Bools, marks: NDArray[np.uint8], steps: Ints | None, roles: Roles, job: Job) -> Ints:
    opens = np.append(opens, True)
    opens[1:] |= marks & (ENDED | BAD_REWARD) != 0
    opens[:-1] |= marks >= FIRST
    if steps is not None:
        stride = _stride(np.diff(steps[: _LONG_BATCH + 1]))
        for start in range(0, len(steps), _CACHED):
            opens[1:-1][start : start + _CACHED] |= np.diff(steps[start : start + _CACHED + 1]) != stride
    # A row that may turn out to be filler, or the end of an episode that needs a bootstrap, becomes a run by itself.
    if job.options.filler in ("first", "autoreset"):
        opens[1:] |= opens[:-1].copy()
    if job.options.filler == "last" or job.lam is not None or job.audit:
        opens[:-1] |= opens[1:].copy()
    return np.flatnonzero(opens)


def _stride(rises: Ints) -> int:
    """Return the counter's usual rise. Without this, a log that skips frames would have as many runs as rows."""
    if len(rises) < _LONG_BATCH:
        return 1
    sample = rises[:_LONG_BATCH:10]
    usual = int(np.sort(sample)[len(sample) // 2])
    return usual if usual > 1 and (sample == usual).mean() > 0.7 else 1


def _kind(roles: Roles, job: Job) -> int:
    return (
        HAS_ID * bool(roles.episode or job.options.one_episode)
        | HAS_STEP * bool(roles.step)
        | HAS_ENDS * bool(roles.terminated or roles.truncated or roles.done or job.options.episode_length)
        | HAS_FIRST * bool(roles.first)
        | HAS_ENV * bool(roles.env)
        | TOTALS * roles.totals
    )


def _lanes(keys: list[Ints], names: list[list[Any] | None], count: int) -> tuple[Ints | int, list[tuple[Any, ...]]]:
    """Number the distinct combinations of lane columns, and spell each one out."""
    if not keys:
        return 0, [()]
    _, examples, lanes = np.unique(packed(keys, count), return_index=True, return_inverse=True)
    spelled = [
        [code if known is None else known[code] for code in key[examples].tolist()]
        for key, known in zip(keys, names, strict=True)
    ]
    return lanes, list(zip(*spelled, strict=True))
