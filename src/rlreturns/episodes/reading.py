"""`read_episodes`: a log, in memory, as `Episodes`."""

from collections.abc import Sequence
from contextlib import closing
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from rlreturns.episodes.arranging import marked
from rlreturns.episodes.dialects import ALIASES, LABELS, Roles, find_column
from rlreturns.episodes.endings import TEXT_IDS
from rlreturns.episodes.episodes import Episodes
from rlreturns.episodes.keys import Ints, Records
from rlreturns.episodes.log import Log, survey
from rlreturns.episodes.options import LogOptions
from rlreturns.episodes.patterns import looks_like_totals
from rlreturns.episodes.runs import HAS_ID, TOTALS, Cut, Job
from rlreturns.episodes.sources import ROW_BITS, Batch, find_parts
from rlreturns.episodes.summary import summarise
from rlreturns.files import cells
from rlreturns.files.rows import Rows, plain_name

_MISSING = {"duration": 1.0, "value": np.nan, "next_value": np.nan}
_NAMES = ("state", "action", "next_state")


def read_episodes(source: Any, *, labels: Sequence[str] = (), keep: Sequence[str] = (), **options: Any) -> Episodes:
    """Read a log into memory. Columns are recognised by name, and `.notes` says what was taken for what.

    Args:
        source: A file, folder or glob; a Polars, pandas or Arrow table; a list of those; a dict of arrays; a list of
            dicts; or a list of reward lists, each a completed episode.
        labels: More columns to keep for each episode. Rows that differ in one belong to different episodes.
        keep: More columns to keep for each step. "state", "action" and "next_state" are also found by their aliases.
        options: The fields of `LogOptions`, such as `reward="gain"` or `one_episode=True`.

    >>> episodes = read_episodes({"episode": [7, 7, 8], "reward": [1, 2, 5]})
    >>> episodes.returns(0.5).tolist(), episodes.labels["id"].tolist()
    ([2.0, 5.0], [7, 8])
    """
    if isinstance(source, Episodes):
        return source
    labels, keep = ((names,) if isinstance(names, str) else tuple(names) for names in (labels, keep))
    job = Job(LogOptions.of(options), labels=tuple(labels), keep=tuple(keep))
    if job.options.filler == "first" and set(keep) & set(_NAMES):
        raise ValueError("With --filler first, a row's state is the one after its reward. Move the states down a row.")
    with closing(Log(find_parts(source), job, surveyor=partial(survey, more=partial(_add_kept, keep)))) as log:
        summary = summarise(log)
        found = np.concatenate([episodes.records() for episodes in log.episodes()])
        found = found.take(np.argsort(found["first_row"]))
        offsets = np.concatenate([[0], np.cumsum(found["rows"])])
        columns = _gathered(log, offsets)
        totals = marked(found, TOTALS).any() or (looks_like_totals(log) and len(columns) == 1)
        more: dict[str, Any] = {"labels": _labels(log, found), "notes": summary.messages()}
    summary.warn()
    episodes = Episodes(columns.pop("reward"), offsets, found["end"], columns=columns, **more)
    if totals:
        return Episodes.from_totals(episodes.sums(episodes.rewards), found["steps"], found["end"], **more)
    return episodes


def _add_kept(keep: Sequence[str], batch: Batch, cut: Cut) -> None:
    names = batch.part.names
    for wanted in keep:
        aliased = (name for alias in ALIASES.get(wanted, ()) for name in names if plain_name(name) == alias)
        name = next(aliased, None) or find_column(wanted, names, batch.part.name, "keep")
        column = _array(batch.rows, name, wanted in _NAMES)
        cut.columns.setdefault(wanted, column if cut.order is None else column[cut.order])


def _array(rows: Rows, name: str, is_name: bool) -> NDArray[Any]:
    """Return a column as numbers where it holds numbers, with one row of an array for each list of them."""
    column = rows.column(name)
    if cells.is_list(column.type):
        try:
            return np.array(column.to_pylist())
        except ValueError:
            return np.fromiter(column.to_pylist(), dtype=object, count=len(column))
    if (whole := cells.whole_numbers(column)) is not None and (is_name or not pa.types.is_floating(column.type)):
        return whole
    if cells.is_number(column.type) or cells.is_text(column.type):
        numbers = rows.numbers(name)
        if np.isnan(numbers).sum() == column.null_count or cells.is_number(column.type):
            return numbers
    return rows.labels(name) if is_name else column.to_numpy(zero_copy_only=False)


def _gathered(log: Log, offsets: Ints) -> dict[str, NDArray[Any]]:
    """Move each batch's steps to their places in episode order, letting go of the batch as soon as that is done."""
    columns = {}
    for name in dict.fromkeys(name for piece in log.pieces for name in piece.cut.columns):
        found = [piece.cut.columns[name] for piece in log.pieces if name in piece.cut.columns]
        if len({column.shape[1:] for column in found}) > 1:
            raise ValueError(f"The cells of {name!r} differ in shape from row to row. Leave it out of keep.")
        columns[name] = np.empty((offsets[-1], *found[0].shape[1:]), np.result_type(*{x.dtype for x in found}))
        del found
    for piece, links in zip(log.pieces, log.links(), strict=True):
        cut = piece.cut
        shifts = offsets[links["head"]] + links["position"] - cut.offsets[:-1]
        live: Any = slice(None)
        if (links["position"] < 0).any():
            live = np.repeat(links["position"] >= 0, np.diff(cut.offsets))
        target: Any = slice(shifts[0], shifts[0] + piece.rows)
        if not isinstance(live, slice) or (shifts != shifts[0]).any():
            target = (np.arange(piece.rows) + np.repeat(shifts, np.diff(cut.offsets)))[live]
        for name, column in columns.items():
            column[target] = cut.columns.pop(name)[live] if name in cut.columns else _MISSING.get(name, 0)
        cut.order = None
        pa.default_memory_pool().release_unused()  # Arrow would otherwise keep what each batch has freed.
    return columns


def _labels(log: Log, episodes: Records) -> dict[str, NDArray[Any]]:
    labels = {}
    lanes = [_lane_labels(roles, values, log.job) for roles, values in log.lanes]
    for name in dict.fromkeys(name for lane in lanes for name in lane):
        labels[name] = _light([lane.get(name, "") for lane in lanes])[episodes["lane"]]
    ids = np.where(
        marked(episodes, HAS_ID) & (not log.job.options.one_episode), episodes["id"], np.arange(len(episodes))
    )
    if log.text_ids:
        texts = list(log.text_ids)
        ids = _light([texts[x - TEXT_IDS] if x < TEXT_IDS + len(texts) else x for x in ids.tolist()])
    own = {"id": ids}
    if len(log.parts) > 1 or log.parts[0].stamp[1]:
        parts = episodes["first_row"] >> ROW_BITS
        own["file"] = _light([part.name for part in log.parts])[parts]
        own["source"] = _light([part.argument for part in log.parts])[parts]
    return own | labels


def _lane_labels(roles: Roles, values: tuple[Any, ...], job: Job) -> dict[str, Any]:
    """Return a lane's values under their columns' names, under their roles, and under the names that were asked for."""
    labels = dict(zip(roles.lanes, values, strict=True))
    by_role = {role: labels[name] for role in LABELS if (name := getattr(roles, role))}
    asked = {label: labels[find_column(label, roles.lanes, "", "")] for label in job.labels}
    return labels | by_role | asked


def _light(names: list[Any]) -> NDArray[Any]:
    """Return integers, or else strings that all episodes share."""
    if all(isinstance(name, int) for name in names):
        return np.array(names, dtype=np.int64)
    return np.array([str(name) for name in names], dtype=object)
