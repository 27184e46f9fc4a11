"""The second pass over a log: a table with each step's results beside the input's own columns."""

from collections.abc import Callable, Generator, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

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


@dataclass(frozen=True)
class Layout:
    """The columns of the output.

    Attributes:
        computed: the names of the columns that come first.
        own: for `episode`, `step` and `reward`, the input's column of that name, where it plays that role.
        kept: the input's other columns, and its `episode`. None where the caller will add those itself.
        renamed: new names for those whose own are taken by a computed column.
        numbered: whether to add the column `row`, with each step's row number in the input.
    """

    computed: tuple[str, ...]
    own: dict[str, str]
    kept: pa.Schema | None
    renamed: dict[str, str]
    numbered: bool = False

    def notes(self) -> list[str]:
        """Say what became of names that were taken."""
        notes = [f"The input's column {old!r} is kept as {new!r}." for old, new in self.renamed.items()]
        if "episode_number" in self.computed:
            notes.append("The ids in 'episode' recur, so 'episode_number' tells the episodes apart.")
        return notes


def layout(log: Log, names: Sequence[str] | None = None) -> Layout:
    """Decide the output's columns, so that none of the input's is lost. Given their `names`, those are not copied."""
    parts = log.read_parts()
    own = {}
    for role in ("episode", "step", "reward"):
        name, *others = {getattr(part.roles, role) for part in parts}
        if name and not others and name.casefold() == role:
            own[role] = name
    kept = None
    if names is None:
        schema = merged(part.schema for part in parts)
        kept = pa.schema([field for field in schema if field.name not in (own.get("step"), own.get("reward"))])
        names = schema.names
    computed = ["episode", "step", "reward", "return", "tail_weight"]
    computed += ["td_error", "advantage"] * (log.job.lam is not None)
    computed += ["episode_number"] * ("episode" in own and log.evidence.ids_shared) + ["file"] * (len(parts) > 1)
    taken = {name.casefold() for name in (*names, *computed)}
    renamed = {}
    for name in names:
        if name.casefold() in computed and name not in own.values():
            renamed[name] = name
            while renamed[name].casefold() in taken:
                renamed[name] = "input_" + renamed[name]
            taken.add(renamed[name].casefold())
    return Layout(tuple(computed), own, kept, renamed)


def step_tables[T](
    parts: list[Part],
    job: Job,
    columns: Layout,
    links: Iterable[Records],
    finish: Callable[[pa.Table, Batch], T],
    cuts: Iterable[Cut] = (),
) -> Generator[T]:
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
) -> Generator[tuple[Any, int]]:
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
    if columns.numbered:
        found["row"] = rows.row_numbers()

    arrays: dict[str, Any] = {name: cells.to_arrow(column) for name, column in found.items()}
    for name in found.keys() & {"td_error", "advantage"}:
        arrays[name] = cells.to_arrow(found[name], valid=~np.isnan(found[name]))
    if "file" in columns.computed:
        arrays["file"] = pa.repeat(batch.part.name, len(rows))
    live = arrays.pop("live", None)
    if columns.kept is not None:
        kept, new_names = conformed(rows, columns.kept), columns.renamed | {columns.own.get("episode", ""): "episode"}
        arrays |= {new_names.get(name, name): kept[name] for name in kept.column_names}
    arrays = {name: arrays[name] for name in columns.computed if name in arrays} | arrays
    # Columns that are declared never to be empty are faster to write.
    fields = [pa.field(name, array.type, name not in columns.computed[:5]) for name, array in arrays.items()]
    table = pa.Table.from_arrays(list(arrays.values()), schema=pa.schema(fields))
    return table if live is None else table.filter(live)
