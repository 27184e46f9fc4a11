"""The second pass over a log: a table with each step's results beside the input's own columns."""

from collections.abc import Callable, Generator, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from rlreturns.episodes.keys import Ints, Records
from rlreturns.episodes.log import Log, part_batches
from rlreturns.episodes.overlap import overlapped
from rlreturns.episodes.runs import Cut, Job, cut, step_numbers
from rlreturns.episodes.scans import step_columns
from rlreturns.episodes.sources import ROW_BITS, Batch, Part, stamp
from rlreturns.files import cells
from rlreturns.files.schemas import conformed, merged
from rlreturns.files.writing import Format

T = TypeVar("T")


@dataclass(frozen=True)
class Layout:
    """The columns of the output.

    Attributes:
        computed: the names of the columns that come first.
        own: for `episode`, `step` and `reward`, the input's column of that name, where it plays that role.
        kept: the input's other columns, and its `episode`.
        renamed: new names for those whose own are taken by a computed column.
    """

    computed: tuple[str, ...]
    own: dict[str, str]
    kept: pa.Schema
    renamed: dict[str, str]

    def notes(self) -> list[str]:
        """Say what became of names that were taken."""
        notes = [f"The input's column {old!r} is kept as {new!r}." for old, new in self.renamed.items()]
        if "episode_number" in self.computed:
            notes.append("The ids in 'episode' recur, so 'episode_number' tells the episodes apart.")
        return notes


def layout(log: Log, copying: bool = True) -> Layout:
    """Decide the output's columns, so that none of the input's is lost, if `copying` them."""
    parts = log.read_parts()
    own = {}
    for role in ("episode", "step", "reward"):
        name, *others = {getattr(part.roles, role) for part in parts}
        if name and not others and name.casefold() == role:
            own[role] = name
    ids = [(own["episode"], pa.large_string())] if "episode" in own else []
    schema = merged(part.schema for part in parts) if copying else pa.schema(ids)
    computed = ["episode", "step", "reward", "return", "tail_weight"]
    computed += ["td_error", "advantage"] * (log.job.lam is not None)
    computed += ["episode_number"] * ("episode" in own and log.evidence.ids_shared) + ["file"] * (len(parts) > 1)
    taken = {name.casefold() for name in (*schema.names, *computed)}
    renamed = {}
    for name in schema.names:
        if name.casefold() in computed and name not in own.values():
            renamed[name] = name
            while renamed[name].casefold() in taken:
                renamed[name] = "input_" + renamed[name]
            taken.add(renamed[name].casefold())
    kept = pa.schema([field for field in schema if field.name not in (own.get("step"), own.get("reward"))])
    return Layout(tuple(computed), own, kept, renamed)


def step_tables(
    parts: list[Part],
    job: Job,
    columns: Layout,
    links: Iterable[Records],
    finish: Callable[[pa.Table, Batch], T],
    cuts: Iterable[Cut] = (),
) -> Generator[T, None, None]:
    """Read the parts again, and yield `finish(table, batch)` for each batch. `cuts` saves cutting them again."""

    def work(item: tuple[Batch, Records | None, Cut | None]) -> T:
        batch, its_links, its_cut = item
        its_cut = its_cut or cut(batch, job)
        if its_links is None or len(its_links) != len(its_cut.offsets) - 1:
            raise _changed(batch.part)
        return finish(_table(batch, its_cut, its_links, columns, job), batch)

    links, cuts = iter(links), iter(cuts)
    fresh = [replace(part, notes={}) for part in parts]
    yield from overlapped(work, ((batch, next(links, None), next(cuts, None)) for batch in part_batches(fresh, job)))
    for part in parts:
        if isinstance(part.source, Path) and stamp(part.source) != part.stamp:
            raise _changed(part)


def encoded_steps(
    parts: list[Part], job: Job, columns: Layout, links: Iterable[Records], form: Format, *, header: bool
) -> Generator[tuple[Any, int], None, None]:
    """Yield each batch ready to write, with the number of rows that it covers."""

    def finish(table: pa.Table, batch: Batch) -> tuple[Any, int]:
        return form.encode(table, header and batch.start == parts[0].index << ROW_BITS), len(batch.rows)

    return step_tables(parts, job, columns, links, finish)


def _changed(part: Part) -> ValueError:
    return ValueError(f"{part.name} changed while it was being read. Wait until it is complete, or read a copy.")


def _unsorted(column: NDArray[Any], order: Ints) -> NDArray[Any]:
    restored = np.empty_like(column)
    restored[order] = column
    return restored


def _table(batch: Batch, pieces: Cut, links: Records, columns: Layout, job: Job) -> pa.Table:
    rows, sizes = batch.rows, np.diff(pieces.offsets)
    found = step_columns(pieces, links, job)
    if "episode" not in columns.own or "episode_number" in columns.computed:
        found["episode_number" if "episode" in columns.own else "episode"] = np.repeat(links["head"], sizes)
    if "step" not in columns.own:
        found["step"] = np.repeat(links["position"] - pieces.offsets[:-1], sizes)
        found["step"] += np.arange(len(rows))
    if (links["position"] < 0).any():
        found["live"] = np.repeat(links["position"] >= 0, sizes)
    if pieces.order is None:
        found["reward"] = pieces.columns["reward"]
    else:
        found = {name: _unsorted(column, pieces.order) for name, column in found.items()}
        found["reward"] = rows.numbers(batch.roles.reward)
    found.setdefault("tail_weight", np.zeros(len(rows)))
    if "step" in columns.own:
        found["step"] = step_numbers(rows, columns.own["step"])

    kept = conformed(rows, columns.kept)
    arrays: dict[str, Any] = {name: cells.to_arrow(column) for name, column in found.items()}
    for name in found.keys() & {"td_error", "advantage"}:
        arrays[name] = cells.to_arrow(found[name], valid=~np.isnan(found[name]))
    if "episode" in columns.own:
        arrays["episode"] = kept[columns.own["episode"]]
    if "file" in columns.computed:
        arrays["file"] = pa.repeat(batch.part.name, len(rows))
    others = {
        columns.renamed.get(name, name): kept[name] for name in kept.column_names if name != columns.own.get("episode")
    }
    names = [*columns.computed, *others]
    table = pa.Table.from_arrays([arrays[name] for name in columns.computed] + list(others.values()), names=names)
    never_empty = [field.with_nullable(index >= 5) for index, field in enumerate(table.schema)]  # Faster to write.
    table = pa.Table.from_arrays(table.columns, schema=pa.schema(never_empty))
    return table.filter(arrays["live"]) if "live" in arrays else table
