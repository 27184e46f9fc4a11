"""The first pass over a log, which finds its episodes. It keeps a few numbers for each run, and none for each step."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from rlreturns.episodes.arranging import marked
from rlreturns.episodes.columns import Columns
from rlreturns.episodes.dialects import Roles
from rlreturns.episodes.endings import TEXT_IDS, Endings
from rlreturns.episodes.episodes import totals_refusal
from rlreturns.episodes.joining import Evidence, join
from rlreturns.episodes.keys import Ints, Records
from rlreturns.episodes.overlap import overlapped
from rlreturns.episodes.regrouping import whole_if_shuffled, with_limits
from rlreturns.episodes.runs import ENDED, Cut, Job, cut
from rlreturns.episodes.scans import reduce_runs
from rlreturns.episodes.sources import ROW_BITS, Batch, LateColumns, Part, batches
from rlreturns.episodes.spilling import RunStore, Shelf
from rlreturns.files.schemas import merged, natural_schema
from rlreturns.files.streams import format_suffix

Progress = Callable[[float], None]

FLAGS_PER_ID = 1 << 16


@dataclass
class Piece:
    """What the first pass keeps of a batch."""

    part: Part
    cut: Cut
    rows: int
    progress: float


def part_batches(parts: list[Part], job: Job, *, first_pass: bool = False) -> Iterator[Batch]:
    """Yield the batches of each part in turn. Both passes get the same rows in each."""
    for part in parts:
        # Parquet shows its types unread, so only the second pass need read the columns that are merely copied.
        parquet = isinstance(part.source, Path) and format_suffix(part.source) in (".parquet", ".pq")
        keep = () if job.keep is None and first_pass and parquet else job.keep
        found = with_limits(batches(part, job.options, job.labels, keep), job)
        yield from whole_if_shuffled(found, job) if part.alone_in_memory else found


def survey(parts: list[Part], job: Job, more: Callable[[Batch, Cut], None] | None = None) -> Iterator[Piece]:
    """Cut each batch of the parts into runs. With `more`, which may add columns, the steps are kept as well."""

    def work(batch: Batch) -> tuple[Piece, Any]:
        if batch.roles.totals and job.gamma not in (None, 1) and not job.audit:
            raise ValueError(f"{batch.part.name}: {totals_refusal(job.gamma or 0)}")
        pieces = cut(batch, job)
        reduce_runs(pieces, job)
        if more:
            more(batch, pieces)
        else:
            pieces = replace(pieces, columns={}, run_returns=None, order=None, offsets=pieces.offsets[:0].copy())
        schema = natural_schema(batch.rows, job.typed) if job.keep is None else None
        return Piece(batch.part, pieces, len(batch.rows), batch.rows.progress), schema

    for piece, schema in overlapped(work, part_batches(parts, job, first_pass=True)):
        if schema is not None:
            piece.part.schema = merged(filter(None, [piece.part.schema, schema]))
        yield piece


class Log:
    """A log after the first pass: its parts, its episodes, and for each run what follows it. Close it after use."""

    def __init__(
        self,
        parts: list[Part],
        job: Job,
        progress: Progress = lambda done: None,
        surveyor: Callable[[list[Part], Job], Iterable[Piece]] = survey,
    ) -> None:
        self.job, self.parts = job, parts
        self._shelf = Shelf()
        try:
            while not self._gather(surveyor(self.parts, job), progress):
                pass
            self._join(progress)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        """Remove whatever was spilled to disk."""
        self._shelf.close()

    def _gather(self, pieces: Iterable[Piece], progress: Progress) -> bool:
        """Take in the runs. Returns False if a part must be read again."""
        self.lanes: dict[tuple[Roles, tuple[Any, ...]], int] = {}
        self.text_ids: dict[str, int] = {}
        self.pieces: list[Piece] = []
        self.tally: Counter[str] = Counter()
        self.largest_reward, self._flags = 0.0, 0
        self._store, self._counts = RunStore(self._shelf), []
        sizes = np.array([part.stamp[0] for part in self.parts], dtype=float)
        before = np.cumsum(sizes) - sizes
        try:
            for piece in pieces:
                index = piece.part.index
                self.parts[index] = piece.part
                self._store.add(self._renumbered(piece))
                self._counts.append(len(piece.cut.runs))
                self.largest_reward = max(self.largest_reward, piece.cut.largest_reward)
                self.tally += piece.cut.tally
                piece.cut = replace(piece.cut, runs=np.zeros(0), lanes=[], ids=None)
                self.pieces.append(piece)
                progress(0.9 * (before[index] + sizes[index] * piece.progress) / (before[-1] + sizes[-1]))
        except LateColumns as late:
            index, self.parts[index].names, self.parts[index].roles = late.args
            return False
        with_steps = {piece.part.argument for piece in self.pieces}
        outputs = [part for part in self.parts if part.earlier_output and part.argument not in with_steps]
        for part in outputs:  # In a folder with no other log, they are the log.
            self.parts[part.index] = replace(part, found=False, earlier_output=False, names=[], notes={})
        if outputs:
            return False
        if not self.pieces:
            notes = "".join(f" {note}" for part in self.parts[:3] for note in part.notes)
            raise ValueError(f"{self.name()} holds no steps.{notes or ' Check that it was written in full.'}")
        return True

    def _renumbered(self, piece: Piece) -> Records:
        """Turn a batch's own numbers for lanes and text ids into the log's."""
        runs, roles = piece.cut.runs, piece.part.roles
        assert roles is not None
        lanes = [self.lanes.setdefault((roles, lane), len(self.lanes)) for lane in piece.cut.lanes]
        runs["lane"] = np.array(lanes)[runs["lane"]]
        if not (roles.episode or roles.lanes or self.job.options.one_episode or self.job.options.filler):
            # With no id, all runs would have to be joined at once. But nothing crosses a flag, so one may part them.
            ends = marked(runs, ENDED) & ((runs["rows"] > 1) | (roles.step is None))
            runs["id"] = (self._flags + np.cumsum(ends) - ends) // FLAGS_PER_ID
            self._flags += int(ends.sum())
        if piece.cut.ids is not None:
            known = self.text_ids
            ids = [x if isinstance(x, int) else known.setdefault(x, TEXT_IDS + len(known)) for x in piece.cut.ids]
            runs["id"] = np.array(ids, dtype=np.int64)[runs["id"]]
        return runs

    def _join(self, progress: Progress) -> None:
        self.evidence = Evidence()
        self.rows = np.zeros(len(self.parts), dtype=np.int64)
        for piece in self.pieces:
            self.rows[piece.part.index] += piece.rows
        file_ends = (np.arange(len(self.parts)) << ROW_BITS) + self.rows - 1
        self._episodes: list[tuple[int, int]] = []
        for runs, done in self._store.partitions():
            with np.errstate(over="ignore", invalid="ignore"):  # The summary refuses such a log.
                links, self._last = join(Columns.of(runs), self.job, file_ends, self.evidence)
            self._store.link(links)
            if done < 1:
                self._episodes.append((self._shelf.write(self._last.records()), len(self._last)))
            progress(0.9 + 0.1 * done)
        self.endings = Endings(self._partitions(), self.evidence.lanes_share_ids)

    def _partitions(self) -> Iterator[Columns]:
        for address, count in self._episodes:
            yield Columns.of(self._shelf.read(address, np.empty(count, self._last[:0].records().dtype)))
        yield self._last

    def episodes(self) -> Iterator[Columns]:
        """Yield the episodes, a partition at a time, in no particular order."""
        for episodes in self._partitions():
            self.endings.settle(episodes)
            yield episodes

    def links(self) -> Iterator[Records]:
        """Yield the links of each batch's runs, with each `head` turned into the episode's number in the log."""
        heads = np.empty(sum(count for _, count in self._episodes) + len(self._last), dtype=np.int64)
        done = 0
        for episodes in self._partitions():
            heads[done : done + len(episodes)] = episodes["first_row"]
            done += len(episodes)
        heads.sort()
        for links in self._store.links(self._counts):
            links = links.copy()
            links["head"] = np.searchsorted(heads, links["head"])
            yield links

    def read_parts(self) -> list[Part]:
        """Return the parts that hold steps."""
        return [part for part in self.parts if self.rows[part.index]]

    def filler_rows(self) -> int:
        """Return how many rows were left out as no steps."""
        return self.evidence.filler + sum(part.filler for part in self.parts)

    def name(self) -> str:
        """Name the log for a message."""
        arguments = list(dict.fromkeys(part.argument for part in self.parts))
        return ", ".join(arguments) if len(arguments) <= 3 else f"{arguments[0]} and {len(arguments) - 1} more"

    def places(self, rows: Ints) -> tuple[tuple[str, int], ...]:
        """Return the file and the row number of each place."""
        found: list[tuple[str, int]] = []
        for index in dict.fromkeys((rows >> ROW_BITS).tolist()):
            part = self.parts[index]
            numbers = part.row_numbers(rows[rows >> ROW_BITS == index] - (index << ROW_BITS))
            found += [(part.name, number) for number in numbers.tolist()]
        return tuple(found)
