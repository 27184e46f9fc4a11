"""From runs to episodes: what follows each run, each episode's totals, and what looks wrong on the way."""

from dataclasses import dataclass, field

import numpy as np

from rlreturns.episodes.arranging import Arranged, arrange, marked
from rlreturns.episodes.columns import Columns
from rlreturns.episodes.episodes import End
from rlreturns.episodes.findings import MOST_ROWS
from rlreturns.episodes.keys import Bools, Floats, Ints, Records, following, previous
from rlreturns.episodes.runs import (
    BAD_REWARD,
    DONE,
    ENDED,
    FIRST,
    HAS_ENDS,
    HAS_FIRST,
    HAS_ID,
    HAS_STEP,
    STARTS_UNPAID,
    TERMINATED,
    TOTALS,
    TRUNCATED,
    Job,
)
from rlreturns.episodes.scans import chain_runs
from rlreturns.episodes.sources import ROW_BITS

UNDECIDED = len(End)
"""The end of an episode with no end flag, until the whole log shows whether anything came after it."""


@dataclass
class Suspects:
    """The places of one kind of fault: how many, the first of them, and the largest effect on a return."""

    count: int = 0
    places: Ints = field(default_factory=lambda: np.zeros(0, dtype=np.int64))
    effect: float | None = None

    def add(self, places: Ints, effects: Floats | None = None, count: int | None = None) -> None:
        """Record more places, with the effect of each if that is known."""
        self.count += len(places) if count is None else count
        self.places = np.sort(np.concatenate([self.places, places]))[:MOST_ROWS]
        if effects is not None and len(effects):
            self.effect = max(self.effect or 0.0, float(np.abs(effects).max()))


@dataclass
class Evidence:
    """What joining has noticed, over all the partitions of a log."""

    suspects: dict[str, Suspects] = field(default_factory=dict)
    filler: int = 0
    blank_advantages: int = 0
    counts_past_one: bool = False
    ids_come_back: bool = False
    ids_shared: bool = False
    lanes_share_ids: bool = False
    lane_changes: dict[tuple[int, int], int] = field(default_factory=dict)
    """For each pair of lanes, a place where an episode seems to pass from one to the other."""

    def of(self, kind: str) -> Suspects:
        """Return the record of one kind of fault."""
        return self.suspects.setdefault(kind, Suspects())


def join(runs: Columns, job: Job, file_ends: Ints, evidence: Evidence) -> tuple[Records, Columns]:
    """Return a link for each run, in the order given, and the episodes. All runs of an id must be among `runs`.

    A link holds the place of the episode's first row (`head`), the run's `position` in the episode or -1 for filler,
    and what follows the run: `return`, `tail_weight` and, for advantages, `value` and `advantage`.
    """
    arranged = arrange(runs, job.options, file_ends)
    ordered, opens = arranged.runs, arranged.opens
    _note_lane_changes(ordered, opens, evidence)
    filler = _filler(arranged, job)
    ends = _ends(ordered, arranged)
    evidence.filler += int(filler.sum())
    evidence.ids_come_back |= bool((opens & ~arranged.new_key & marked(ordered, HAS_ID)).any())
    if job.lam is not None:
        ordered["next_value"] = np.where(following(filler & ~opens), following(ordered["value"]), ordered["next_value"])

    number = np.cumsum(opens) - 1
    live = np.flatnonzero(~filler) if filler.any() else slice(None)
    steps, number = ordered[live], number[live]
    first = np.flatnonzero(np.diff(number, prepend=-1))
    last = np.diff(number, append=-1) != 0
    episodes = _episodes(steps, first, last)
    episodes["end"] = ends[number[first]]
    episodes["marks"] = ordered["marks"][following(opens, True)][number[first]] & ~STARTS_UNPAID
    episodes["marks"] |= steps["marks"][first] & STARTS_UNPAID
    evidence.counts_past_one |= bool((runs["last_step"] > 1).any())

    sizes = np.diff(first, append=len(steps))
    before = np.cumsum(steps["rows"]) - steps["rows"]
    columns = {"head": np.repeat(episodes["first_row"], sizes), "position": before - np.repeat(before[first], sizes)}
    returns = np.zeros(len(runs))
    if job.gamma is not None:
        returns[live], after = chain_runs(steps, last, ends[number] == End.TERMINATED, job)
        episodes["start"] = returns[live][first]
        columns |= after
        evidence.blank_advantages += int(np.isnan(after.get("value", 0.0)).sum())
    links = np.zeros(len(runs), [(name, column.dtype) for name, column in columns.items()])
    links["position"] = -1
    for name, column in columns.items():
        links[name][arranged.order[live]] = column
    _note_faults(arranged, runs, filler, returns, job, evidence)
    _note_shared_ids(episodes, evidence)
    return links, episodes


def _filler(arranged: Arranged, job: Job) -> Bools:
    runs, opens = arranged.runs, arranged.opens
    if job.options.filler == "last":
        return following(opens, True) & (marked(runs, ENDED) | ~marked(runs, HAS_ENDS) | following(~arranged.new_key))
    if job.options.filler == "first":
        return opens & (marked(runs, FIRST) | ~marked(runs, HAS_FIRST))
    if job.options.filler == "padding":
        ended = marked(runs, ENDED)
        return ended & previous(ended) & (runs["rows"] == 1) & ~arranged.new_key
    return opens & ~arranged.new_key & (job.options.filler == "autoreset")


def _ends(runs: Columns, arranged: Arranged) -> Ints:
    closes = following(arranged.opens, True)
    marks, followed = runs["marks"][closes], following(~arranged.new_key)[closes]
    return np.select(
        [marks & TERMINATED != 0, marks & TRUNCATED != 0, (marks & DONE != 0) | (marks & HAS_ENDS == 0) | followed],
        [End.TERMINATED, End.TRUNCATED, End.UNKNOWN],
        np.where(marks & HAS_ID, UNDECIDED, End.UNFINISHED),
    )


def _episodes(runs: Columns, first: Ints, last: Bools) -> Columns:
    rows = np.add.reduceat(runs["rows"].astype(np.int64), first)
    waits = np.where(previous(last, True), 0, runs["first_row"] - previous(runs["last_row"]))
    return Columns(
        id=runs["id"][first],
        lane=runs["lane"][first],
        first_row=np.minimum.reduceat(runs["first_row"], first),
        last_row=runs["last_row"][last],
        rows=rows,
        steps=np.where(marked(runs, TOTALS)[first], runs["span"][first].astype(np.int64), rows),
        total=np.add.reduceat(runs["total"], first),
        pause=np.maximum.reduceat(np.maximum(waits, runs["pause"]), first),
        start=np.zeros(len(first)),
    )


def _note_faults(
    arranged: Arranged, given: Columns, filler: Bools, returns: Floats, job: Job, evidence: Evidence
) -> None:
    """Record each fault, with the most that its other reading would move a return."""
    runs, inside, gamma = arranged.runs, ~arranged.opens, job.gamma or 0.0
    here, before = runs["first_row"], previous(runs["last_row"])

    def note(kind: str, which: Bools, places: Ints, effects: Floats | None) -> None:
        evidence.of(kind).add(places[which], effects[which] if job.audit and effects is not None else None)

    # In an audit, the run before a fault is one step long, so its weight is that step's discount.
    carried = previous(gamma ** runs["span"]) * returns if job.audit else returns
    after_end = previous(marked(runs, ENDED))
    flagged = inside & ~arranged.repeats & (after_end | marked(runs, FIRST)) & ~filler
    note("flag_inside_episode", flagged & ~marked(runs, TOTALS), np.where(after_end, before, here), carried)
    unannounced = ~inside & marked(runs, HAS_ID) & marked(runs, HAS_FIRST) & ~marked(runs, FIRST)
    note("start_without_flag", unannounced & (here % (1 << ROW_BITS) > 0), here, gamma * returns)
    note("repeated_total", inside & marked(runs, TOTALS), here, None)
    note("duplicate_step", arranged.repeats, here, previous(returns) - returns)
    note("missing_reward", marked(runs, BAD_REWARD) & ~filler, here, None)
    note("paying_filler", filler & (runs["total"] != 0), here, None)

    skipped = np.where(inside, arranged.rises - 1, _late_start(runs, arranged.opens)) * marked(runs, HAS_STEP)
    lost = np.where(inside, carried, returns) * (1 - gamma ** np.maximum(skipped, 0)) if job.audit else None
    note("step_gap", skipped > 0, here, lost)
    strided = runs[runs["last_step"] - runs["first_step"] >= runs["rows"]]
    evidence.of("step_gap").add(strided["last_row"], count=int((strided["rows"] - 1).sum()))

    stopped, resumed = arranged.file_cuts
    if len(stopped):
        unsorted = np.empty_like(returns)
        unsorted[arranged.order] = returns
        evidence.of("cut_by_file").add(given["last_row"][stopped], gamma * unsorted[resumed] if job.audit else None)


def _late_start(runs: Columns, opens: Bools) -> Ints | int:
    """Return how many steps each run lies after the first step, if most episodes agree on counting from 0 or 1."""
    for origin in (0, 1):
        if (runs["first_step"][opens] == origin).mean() > 0.5:
            return runs["first_step"] - origin
    return 0


def _note_lane_changes(runs: Columns, opens: Bools, evidence: Evidence) -> None:
    """Find episodes that carry straight on from the row above, under another label."""
    if (runs["lane"] == runs["lane"][0]).all():
        return
    by_end = np.argsort(runs["last_row"])
    new = runs[opens]
    old = runs[by_end[np.searchsorted(runs["last_row"][by_end], new["first_row"] - 1).clip(max=len(runs) - 1)]]
    touching = (old["last_row"] + 1 == new["first_row"]) & (old["id"] == new["id"]) & (old["lane"] != new["lane"])
    solid = (old["rows"] > 1) & (old["last_row"] - old["first_row"] < old["rows"])
    unflagged = marked(new, HAS_ID) & marked(new, HAS_ENDS) & solid
    goes_on = np.where(marked(new, HAS_STEP), new["first_step"] == old["last_step"] + 1, unflagged)
    for index in np.flatnonzero(touching & goes_on & ~marked(old, ENDED) & ~marked(new, FIRST))[:MOST_ROWS]:
        evidence.lane_changes.setdefault((old["lane"][index], new["lane"][index]), new["first_row"][index])


def _note_shared_ids(episodes: Columns, evidence: Evidence) -> None:
    named = marked(episodes, HAS_ID)
    ids, lanes = episodes["id"][named], episodes["lane"][named]
    order = np.argsort(ids, kind="stable")
    shared = np.diff(ids[order]) == 0
    evidence.ids_shared |= bool(shared.any())
    evidence.lanes_share_ids |= bool((shared & (np.diff(lanes[order]) != 0)).any())
