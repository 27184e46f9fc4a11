"""One reader for every table: it picks the format, and words whatever goes wrong."""

import errno
import lzma
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from rlreturns.files import arrays, cells, columnar, delimited, json_lines
from rlreturns.files.rows import Request, Rows, plain_name
from rlreturns.files.schemas import conformed, merged
from rlreturns.files.streams import format_suffix

READERS: dict[str, Callable[[Path, Request], Iterator[Rows]]] = {
    **dict.fromkeys([".csv", ".tsv"], delimited.read),
    **dict.fromkeys([".parquet", ".pq"], columnar.read_parquet),
    **dict.fromkeys([".arrow", ".arrows", ".feather", ".ipc"], columnar.read_arrow),
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], json_lines.read),
    **dict.fromkeys([".hdf5", ".h5", ".hdf"], arrays.read_hdf5),
    ".npz": arrays.read_npz,
}
_FOREIGN = {".xlsx", ".xls", ".ods", ".zip", ".tar", ".pkl", ".pickle", ".pt", ".npy", ".tfrecord"}
_DAMAGE = (pa.ArrowException, OSError, EOFError, zipfile.BadZipFile, zlib.error, lzma.LZMAError)


def read_batches(source: Any, request: Request) -> Iterator[Rows]:
    """Yield the rows of a file, a data frame, a dict of arrays or a list of dicts, some megabytes at a time."""
    try:
        for rows in _file(Path(source), request) if isinstance(source, str | Path) else _memory(source, request):
            yield replace(rows, notation=replace(rows.notation, decimal=request.decimal))
    except _DAMAGE as error:
        if isinstance(error, MemoryError) or (getattr(error, "errno", None) not in (None, 0, errno.EINVAL)):
            raise
        name = source if isinstance(source, str | Path) else "the table"
        reason = str(error).partition("\n")[0].rstrip(".")
        raise ValueError(f"Cannot read {name}: {reason}. Check that it is whole, and that its suffix fits.") from None


def _file(path: Path, request: Request) -> Iterator[Rows]:
    suffix = format_suffix(path)
    if suffix in _FOREIGN:
        raise ValueError(f"{path}: {suffix} files are not read. Save the table as one of {', '.join(READERS)}.")
    if not path.stat().st_size:
        raise ValueError(f"{path} is empty. Check that it was written in full.")
    return READERS.get(suffix, delimited.read)(path, request)


def library_of(source: Any) -> str:
    """Return the name of the package that an object's type comes from, without importing any."""
    return type(source).__module__.partition(".")[0]


def _memory(source: Any, request: Request) -> Iterator[Rows]:
    library = library_of(source)
    if isinstance(source, Mapping):
        return arrays.read_mapping(source, "the table", request)
    if isinstance(source, list | tuple) and all(isinstance(record, dict) for record in source):
        records = [{str(name): _plain(value) for name, value in record.items()} for record in source]
        return iter([json_lines.from_records(records, "the table", request)])
    if isinstance(source, np.ndarray) and source.dtype.names:
        return arrays.read_mapping({name: source[name] for name in source.dtype.names}, "the table", request)
    if library == "pandas" and hasattr(source, "columns"):
        return columnar.read_memory(_from_pandas(source, request), "the table")
    if library == "polars" and hasattr(source, "collect_schema"):
        frame = source.lazy().select(request.select(source.collect_schema().names())).collect()
        return columnar.read_memory(frame.to_arrow(), "the table")
    if isinstance(source, pa.Table | pa.RecordBatch):
        return columnar.read_memory(pa.table(source), "the table")
    raise ValueError(f"Cannot read a {type(source).__name__}. Pass a path, a data frame or a dict of arrays.")


def _plain(value: Any) -> Any:
    """Return an array, a tensor or a tuple as JSON would have it."""
    return value.tolist() if hasattr(value, "tolist") else list(value) if isinstance(value, tuple) else value


def without_named_index(frame: Any) -> Any:
    """Return a pandas frame with the named levels of its index as columns."""
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    return frame.reset_index(named) if named else frame


def _from_pandas(frame: Any, request: Request) -> pa.Table:
    frame = without_named_index(frame)
    names = list(map(str, frame.columns))
    wanted = set(request.select(names))
    picked = [index for index, name in enumerate(names) if name in wanted]
    columns = []
    for series in (frame.iloc[:, index] for index in picked):
        try:
            columns.append(pa.array(series))
        except pa.ArrowException, OverflowError:
            columns.append(cells.from_values(series.tolist()))
    return pa.table(columns, names=[names[index] for index in picked])


def read_table(
    source: Any,
    known: Collection[str],
    *,
    anchors: Collection[str],
    encoding: str = "utf-8",
    decimal: str | None = None,
) -> Rows:
    """Read a whole table, given the names of the columns that it may have, and of one (`anchors`) that it must."""
    request = Request(set(map(plain_name, known)), set(map(plain_name, anchors)), encoding, decimal)
    batches = list(read_batches(source, request))
    if not batches:
        return Rows(pa.table({}), str(source))
    schema = merged(rows.table.schema for rows in batches)
    table = pa.concat_tables(conformed(rows, schema) for rows in batches)
    return replace(batches[0], table=table, numbering=np.concatenate([rows.row_numbers() for rows in batches]))
