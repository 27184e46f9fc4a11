"""The return at every step of a log: as a table in memory, or streamed to a file."""

import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa

from rlreturns.display.tables import Table
from rlreturns.episodes import frames
from rlreturns.episodes.cluster import connected
from rlreturns.episodes.findings import counted
from rlreturns.episodes.log import Log, Progress, survey
from rlreturns.episodes.options import LogOptions
from rlreturns.episodes.runs import Job
from rlreturns.episodes.scans import AT_TRUNCATION
from rlreturns.episodes.sources import Part, find_parts
from rlreturns.episodes.steps import Layout, encoded_steps, layout, step_tables
from rlreturns.episodes.summary import Summary, summarise, time_limit_findings
from rlreturns.files.atomic import refuse_inputs, replacing
from rlreturns.files.writing import Format
from rlreturns.parameters import fraction

PREVIEW_ROWS = 30


def _job(gamma: float, lam: float | None, at_truncation: str, options: dict[str, Any], **more: Any) -> Job:
    given = LogOptions.of(options)
    if at_truncation not in AT_TRUNCATION:
        raise ValueError(f"--at-truncation must be one of {', '.join(AT_TRUNCATION)}, but got {at_truncation!r}.")
    if str(given.value).lower() in ("none", ""):
        if lam is not None or at_truncation != "bootstrap" or given.next_value not in (None, "none"):
            raise ValueError("--lam, --next-value and --at-truncation are for advantages, which need --value COLUMN.")
        given = replace(given, value="none", next_value="none")
    else:
        lam = fraction("lam", 0.95 if lam is None else lam)
    return Job(given, fraction("gamma", gamma), lam, at_truncation, **more)


def _summary(log: Log, columns: Layout | None) -> Summary:
    summary = summarise(log)
    notes = columns.notes() if columns else []
    if log.job.lam is not None:
        notes.append(f"Advantages use lambda {log.job.lam}.")
    if log.evidence.blank_advantages and log.job.at_truncation == "bootstrap":
        notes.append(
            f"{counted(log.evidence.blank_advantages, 'episode')} did not terminate, and the value after the last step "
            "is not known, so that step's TD error and advantage are blank and earlier advantages stop at its value. "
            "Pass --next-value COLUMN, or --at-truncation own_value, drop or zero."
        )
    return replace(summary, notes=summary.notes + tuple(notes))


def _with_time_limits(summary: Summary, log: Log) -> Summary:
    return replace(summary, findings=(*summary.findings, *time_limit_findings(log)))


def returns_table(
    source: Any, *, gamma: float, lam: float | None = None, at_truncation: str = "bootstrap", **options: Any
) -> Any:
    """Return one row for each step of a log, in input order: its results, and then the input's other columns.

    The result is a Polars frame, or a pandas frame or an Arrow table if `source` is one. Its first columns are
    `episode`, `step`, `reward`, `return` and `tail_weight`, and with `value=` also `td_error` and `advantage`.

    Args:
        source: Anything that `read_episodes` takes.
        gamma: The discount factor, in [0, 1].
        lam: The lambda of the advantages, 0.95 by default.
        at_truncation: The value after an episode that did not terminate, for advantages: "bootstrap" reads the
            `next_value` column, "own_value" takes the last step's value, "drop" gives that step 0, "zero" takes 0.
        options: The fields of `LogOptions`.

    >>> returns_table({"episode": [0, 1, 0], "reward": [1, 5, 2]}, gamma=0.5)["return"].to_list()
    [2.0, 5.0, 2.0]
    """
    parts = find_parts(source)
    frame = frames.only_frame(parts)
    job = _job(gamma, lam, at_truncation, options, keep=None if frame is None else (), typed=True)
    with closing(Log(parts, job, surveyor=partial(survey, more=lambda batch, cut: None))) as log:
        if frame is None:
            columns = layout(log)
        else:
            columns = replace(layout(log, frames.names(frame)), numbered=log.filler_rows() > 0)
        _with_time_limits(_summary(log, columns), log).warn()
        cuts = (log.pieces.pop(0).cut for _ in range(len(log.pieces)))  # Each one's memory serves the next results.
        table = pa.concat_tables(step_tables(log.read_parts(), job, columns, log.links(), lambda table, _: table, cuts))
    if frame is not None:
        return frames.beside(table, frame, columns)
    return table if isinstance(source, pa.Table) else frames.to_polars(table)


def write_returns(
    source: Any,
    out: str | Path | None = None,
    *,
    gamma: float,
    lam: float | None = None,
    at_truncation: str = "bootstrap",
    scheduler: Any = None,
    progress: Progress = lambda done: None,
    **options: Any,
) -> Summary:
    """Stream the table of `returns_table` to a CSV, TSV, JSON Lines or Parquet file, and return the log's summary.

    The file appears whole or not at all. With no `out`, the summary has the first rows as its `preview`.

    Args:
        scheduler: The address of a Dask scheduler, or a `Client`, whose workers then share the files.
        progress: Called with the share of the work that is done.
    """
    form = None if out is None else Format.of(Path(out))
    job = _job(gamma, lam, at_truncation, options, keep=None if form else (), typed=bool(form and form.typed))
    share = 0.3 if form else 1.0
    with ExitStack() as stack:
        parts = find_parts(source)
        if out is not None:
            draft = stack.enter_context(replacing(out, inputs=_files(part for part in parts if not part.found)))
        cluster = stack.enter_context(connected(scheduler, parts))
        log = Log(parts, job, lambda done: progress(share * done), cluster.survey if cluster else survey)
        stack.enter_context(closing(log))
        if form is None or out is None:
            summary = replace(_summary(log, None), preview=_preview(log))
            return _with_time_limits(summary, log)
        refuse_inputs(out, _files(part for part in parts if not part.earlier_output))  # Known only now, in a folder.
        columns = layout(log)
        summary = _with_time_limits(_summary(log, columns), log)
        if cluster:
            encoded = cluster.encoded(log, columns, form, draft)
        else:
            encoded = encoded_steps(log.read_parts(), job, columns, log.links(), form, header=True)

        def reported() -> Iterator[Any]:
            done, total = 0, log.rows.sum()
            for data, rows in encoded:
                yield data
                done += rows
                progress(share + (1 - share) * done / total)

        with closing(encoded), _naming(out):
            form.write(draft, reported())
    return summary


def _files(parts: Iterable[Part]) -> list[Path]:
    return [part.source for part in parts if isinstance(part.source, Path)]


@contextmanager
def _naming(out: Any) -> Iterator[None]:
    """Say which file a full disk has stopped."""
    try:
        yield
    except OSError as error:
        if error.filename or not error.errno:
            raise
        raise OSError(error.errno, f"{os.strerror(error.errno)}. Nothing was written", str(out)) from None


def _preview(log: Log) -> Table:
    """Return the results for the first rows."""
    columns = layout(log, names=())
    ids = [(columns.own["episode"], pa.large_string())] if "episode" in columns.own else []
    columns = replace(columns, kept=pa.schema(ids))
    rows: list[Any] = []
    with closing(step_tables(log.read_parts(), log.job, columns, log.links(), lambda table, _: table)) as tables:
        for table in tables:
            rows += zip(*(column[:PREVIEW_ROWS].to_pylist() for column in table.columns), strict=True)
            if len(rows) >= min(PREVIEW_ROWS, int(log.rows.sum())):
                break
    return Table(columns.computed, rows[:PREVIEW_ROWS])
