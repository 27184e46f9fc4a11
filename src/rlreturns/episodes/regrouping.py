"""What is done to batches before they are cut: marking fixed lengths, and joining those of a shuffled table."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from rlreturns.episodes.runs import ENDED, FIRST, Job, cut
from rlreturns.episodes.sources import Batch
from rlreturns.files.schemas import conformed, merged

_SAMPLE = 1 << 14


def whole_if_shuffled(batches: Iterator[Batch], job: Job) -> Iterator[Batch]:
    """Make one batch of a log in memory whose rows are scattered: sorting it once is far faster than joining them."""
    first = next(batches, None)
    if first is None:
        return
    if not _scattered(first, job):
        yield first
        yield from batches
        return
    pieces = [first.rows, *(batch.rows for batch in batches)]
    schema = merged(rows.table.schema for rows in pieces)
    table = pa.concat_tables(conformed(rows, schema) for rows in pieces)
    numbering = np.concatenate([rows.row_numbers() for rows in pieces])
    yield replace(first, rows=replace(pieces[-1], table=table, numbering=numbering), whole=True)


def _scattered(batch: Batch, job: Job) -> bool:
    roles = batch.roles
    if not (roles.episode and roles.step) or roles.first or job.options.interleaved is False:
        return False
    sample = replace(batch, rows=replace(batch.rows, table=batch.rows.table.slice(0, _SAMPLE)))
    return len(cut(sample, replace(job, lam=None)).runs) > 0.9 * len(sample.rows)


def with_limits(batches: Iterable[Batch], job: Job) -> Iterator[Batch]:
    """Mark the steps at which `--episode-length` cuts, counting in each lane from its last end."""
    length = job.options.episode_length
    if length is None:
        yield from batches
        return
    length += job.options.filler in ("first", "last")
    plain = Job(replace(job.options, filler="none"), audit=True)
    counts: dict[tuple[Any, ...], int] = {}
    for batch in batches:
        pieces = cut(batch, plain)
        before = []
        for lane, rows, marks in pieces.runs[["lane", "rows", "marks"]].tolist():
            key = pieces.lanes[lane]
            before.append(0 if marks & FIRST else counts.get(key, 0))
            counts[key] = 0 if marks & ENDED else before[-1] + rows
        seen = np.arange(1, len(batch.rows) + 1) + np.repeat(before - pieces.offsets[:-1], pieces.runs["rows"])
        limits = np.empty(len(seen), dtype=bool)
        limits[slice(None) if pieces.order is None else pieces.order] = seen % length == 0
        yield replace(batch, limits=limits)
