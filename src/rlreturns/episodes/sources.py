"""The parts of a log, each a file or a table in memory, and their rows in batches."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from rlreturns.episodes.dialects import (
    ALIASES,
    BOUNDARIES,
    FLAGS,
    Roles,
    find_roles,
    flag_places,
    known_names,
    named_columns,
)
from rlreturns.episodes.episodes import Episodes
from rlreturns.episodes.options import LogOptions
from rlreturns.files import cells, columnar
from rlreturns.files.paths import find_files
from rlreturns.files.reading import READERS, read_batches
from rlreturns.files.rows import NoTable, Request, Rows, plain_name
from rlreturns.files.streams import format_suffix

ROW_BITS = 40
"""A row's place in a log is one integer: its part's index above these bits, and its count within the part below."""

_MARKS = {alias for role in BOUNDARIES for alias in ALIASES[role]}
_PER_STEP = {alias for role in ("reward", "total", "step", "value", *FLAGS) for alias in ALIASES[role]}


@dataclass
class Part:
    """One file or table of a log, and what reading it has shown so far."""

    index: int
    source: Any
    name: str
    argument: str
    found: bool = False
    """Whether it was found in a folder, where files that are no log are passed over."""
    constants: dict[str, int | str] = field(default_factory=dict)
    """Columns that the folder names give, as in `policy=ppo/part-0.parquet`."""
    alone_in_memory: bool = False
    earlier_output: bool = False
    """Whether it was passed over for holding computed returns."""
    names: list[str] = field(default_factory=list)
    roles: Roles | None = None
    schema: pa.Schema | None = None
    notes: dict[str, None] = field(default_factory=dict)
    filler: int = 0
    jumps: list[NDArray[np.int64]] = field(default_factory=list)
    """Each pair is a row's count and its number in the file, wherever their difference changes."""
    stamp: tuple[int, int] = (1, 0)
    """The file's size and time of last change."""

    def row_numbers(self, counts: NDArray[np.int64]) -> NDArray[np.int64]:
        """Return the numbers that the file gives to the rows that were read in these positions."""
        known, numbers = np.concatenate(self.jumps, axis=1)
        return counts + (numbers - known)[np.searchsorted(known, counts, side="right") - 1]


@dataclass(frozen=True)
class Batch:
    """Rows of a part. `start` is the place of the first, and `limits` marks steps that reach `--episode-length`."""

    part: Part
    rows: Rows
    roles: Roles
    start: int
    limits: NDArray[np.bool_] | None = None
    whole: bool = False
    """Whether these are all the rows of the log."""


class LateColumns(Exception):
    """A column with a role first appeared deep in a file, so reading must start again. Holds the part and its names."""


def find_parts(source: Any) -> list[Part]:
    """Return the parts of anything that `read_episodes` takes."""
    several = isinstance(source, list | tuple) and len(source) > 0 and all(map(_is_source, source))
    parts: list[Part] = []
    seen: set[Path] = set()
    for number, item in enumerate(source if several else [source], start=1):
        if not isinstance(item, str | os.PathLike):
            name = f"table {number}" if several else "the table"
            parts.append(Part(len(parts), _from_lists(item), name, name, alone_in_memory=not several))
            continue
        folder = Path(item) if Path(item).is_dir() else None
        for path in find_files(item, READERS):
            if path.resolve() in seen:
                raise ValueError(f"{path} is given twice, so its episodes would count twice. Give it once.")
            seen.add(path.resolve())
            constants = {} if Path(item).is_file() else _folder_columns(path)
            parts.append(Part(len(parts), path, str(path), str(item), bool(folder), constants, stamp=stamp(path)))
    return parts


def stamp(path: Path) -> tuple[int, int]:
    """Return what changes when a file does."""
    status = path.stat()
    return status.st_size, status.st_mtime_ns


def _is_source(item: Any) -> bool:
    return isinstance(item, str | os.PathLike) or hasattr(item, "columns") or hasattr(type(item), "collect_schema")


def _from_lists(source: Any) -> Any:
    """Turn a list of reward lists into a table of completed episodes. A table passes through."""
    if isinstance(source, Episodes):
        raise ValueError("These are episodes already. Call their step_returns(gamma), or pass their to_columns().")
    if hasattr(type(source), "collect_schema"):  # A lazy frame need not give the same rows twice.
        return source.lazy().collect()
    if isinstance(source, np.ndarray) and not source.dtype.names:
        if source.ndim > 1:
            raise ValueError(
                f"An array of shape {source.shape} does not say which axis is time. "
                "Pass list(array) if each row is an episode, or list(array.T) if each column is."
            )
    elif not isinstance(source, list | tuple) or any(isinstance(item, Mapping) for item in source[:1]):
        return source
    if not len(source) or not hasattr(source[0], "__len__"):
        return {"reward": source}
    lengths = np.array([len(rewards) if hasattr(rewards, "__len__") else 0 for rewards in source])
    if not lengths.all():
        raise ValueError(f"Episode {lengths.argmin()} is not a list of one or more rewards. Leave it out.")
    terminated = np.zeros(lengths.sum(), dtype=bool)
    terminated[np.cumsum(lengths) - 1] = True
    episode = np.repeat(np.arange(len(lengths)), lengths)
    return {"episode": episode, "reward": np.concatenate(list(map(np.asarray, source))), "terminated": terminated}


def _folder_columns(path: Path) -> dict[str, int | str]:
    pairs = [folder.partition("=") for folder in path.parent.parts]
    pairs = [pair for pair in pairs if plain_name(pair[0]) not in _PER_STEP]  # `step=1000` names a checkpoint.
    return {name: value for name, _, text in pairs if name and (value := cells.as_name(unquote(text))) is not None}


def batches(part: Part, options: LogOptions, labels: Sequence[str], keep: Sequence[str] | None) -> Iterator[Batch]:
    """Yield a part's rows with their roles. Of the other columns, `keep` names those needed, or is None for all."""
    known, anchors = known_names(options, labels)
    wanted = known | {alias for name in keep or () for alias in ALIASES.get(name, [plain_name(name)])}
    named = set(map(plain_name, [*named_columns(options), *labels])) - {"none"}
    marked = options.one_episode or options.episode_length

    def select(names: list[str]) -> list[str]:
        plain = set(map(plain_name, names))
        enough = plain & anchors and (marked or plain & _MARKS) and plain >= named  # Else a message lists them all.
        return [name for name in names if plain_name(name) in wanted] if keep is not None and enough else names

    part.jumps, part.filler, count = [], 0, 0
    try:
        for rows in _rows(
            part, Request(known, anchors, options.encoding, options.decimal, select, flag_places(options))
        ):
            if not rows.names and not len(rows):
                continue
            if not set(rows.names) <= set(part.names) or part.roles is None:
                _learn_roles(part, rows, options, labels, count)
            assert part.roles is not None
            rows = _without_coach_filler(part, rows, part.roles)
            _refuse_open_lists(rows, part.roles, options)
            part.notes.update(dict.fromkeys(f"{part.name}: {note}" for note in rows.notes))
            if len(rows):
                part.jumps.append(_jumps(rows, count))
                yield Batch(part, rows, part.roles, (part.index << ROW_BITS) + count)
                count += len(rows)
    except NoTable as problem:
        if not part.found or count:
            raise ValueError(f"{problem}. Name the reward column with --reward.") from None
        part.notes[f"Passed over a file that is no log: {problem}."] = None


def _learn_roles(part: Part, rows: Rows, options: LogOptions, labels: Sequence[str], count: int) -> None:
    part.names = list(dict.fromkeys([*part.names, *rows.names]))
    if part.found and {"return", "tail_weight"} <= set(part.names):
        part.earlier_output = True
        raise NoTable(f"{part.name} holds returns that were computed earlier")
    roles = find_roles(rows, part.names, options, labels)
    if count and roles != part.roles:
        raise LateColumns(part.index, part.names, roles)
    part.roles = roles


def _rows(part: Part, request: Request) -> Iterator[Rows]:
    for rows in _minari_rows(part, request) if _is_minari_episode(part.source) else read_batches(part.source, request):
        table = rows.table
        for name, value in part.constants.items():
            if name not in rows.names:
                table = table.append_column(name, pa.repeat(value, len(rows)))
        yield replace(rows, table=table, origin=part.name)


def _is_minari_episode(source: Any) -> bool:
    if not isinstance(source, Path) or format_suffix(source) not in (".arrow", ".parquet"):
        return False
    folder = source.absolute().parent
    return folder.name.isdecimal() and source.name.startswith("part-") and (folder / "metadata.json").is_file()


def _minari_rows(part: Part, request: Request) -> Iterator[Rows]:
    """Minari's Arrow and Parquet storages name the episode by its folder, and add a row for the last observation."""
    episode = int(part.source.absolute().parent.name)
    tables = [rows.table for rows in read_batches(part.source, replace(request, select=list))]
    table = pa.concat_tables(tables)
    if {"rewards", "terminations", "truncations"} <= set(table.column_names) and table.num_rows:
        table = table.slice(0, table.num_rows - 1)
        table = table.append_column("episode", cells.to_arrow(np.full(table.num_rows, episode)))
        part.filler += 1
    return columnar.read_memory(table, part.name)


def _without_coach_filler(part: Part, rows: Rows, roles: Roles) -> Rows:
    """Coach closes each episode with a row that holds the last state, but no reward and no step number."""
    if roles.step is None or plain_name(roles.step) != "transitionnumber":
        return rows
    blank = np.isnan(rows.numbers(roles.step)) & ~cells.to_numpy(rows.column(roles.reward).is_valid())
    part.filler += int(blank.sum())
    return rows.only(~blank)


def _refuse_open_lists(rows: Rows, roles: Roles, options: LogOptions) -> None:
    """With only end flags to go by, a list of steps that stops unflagged may be a whole episode, or just a batch."""
    flags = roles.terminated + roles.truncated + roles.done
    settled = roles.episode or roles.step or roles.first or options.one_episode or options.episode_length
    if rows.list_ends is None or not flags or settled or options.episode is not None:
        return
    ended = np.any([rows.flags(name) for name in flags], axis=0)
    open_ = rows.list_ends[:-1][~ended[rows.list_ends[:-1]]]
    if len(open_) and ended.sum() == ended[rows.list_ends].sum():
        raise ValueError(
            f"{rows.where(open_[0])} ends a list of steps, but has no end flag. Pass --episode line if each list is "
            "an episode, or --episode none if episodes run on from one list into the next."
        )


def _jumps(rows: Rows, count: int) -> NDArray[np.int64]:
    if isinstance(rows.numbering, int):
        return np.array([[count], [rows.numbering]])
    at = np.flatnonzero(np.diff(rows.numbering, prepend=-1) != 1)
    return np.array([at + count, rows.numbering[at]])
