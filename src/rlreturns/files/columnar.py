"""Parquet and Arrow files, and tables that are already in memory."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import pyarrow as pa

from rlreturns.files.rows import Request, Rows, batch_rows, distinct_names
from rlreturns.files.streams import seekable


def read_parquet(path: Path, request: Request) -> Iterator[Rows]:
    """Yield a Parquet file's rows, in the same batches whichever columns are selected."""
    import pyarrow.parquet as pq

    with seekable(path) as plain, pq.ParquetFile(plain, buffer_size=1 << 20, pre_buffer=False) as file:
        meta, names = file.metadata, file.schema_arrow.names
        if not meta.num_rows:
            yield Rows(file.schema_arrow.empty_table(), str(path))
            return
        group = meta.row_group(0)
        parts = [group.column(index) for index in range(group.num_columns)]
        width = sum(max(part.total_uncompressed_size, 8 * part.num_values) for part in parts) / max(group.num_rows, 1)
        wanted = request.select(distinct_names(names))
        columns = wanted if set(wanted) < set(names) else None
        batches = file.iter_batches(batch_rows(width), columns=columns, use_threads=meta.num_rows > 10_000)
        whole = pa.schema(zip(distinct_names(names), file.schema_arrow.types, strict=True))
        for rows in _numbered((pa.Table.from_batches([batch]) for batch in batches), str(path), meta.num_rows):
            yield replace(rows, whole_schema=whole)


def read_arrow(path: Path, request: Request) -> Iterator[Rows]:
    """Yield the rows of an Arrow file or stream."""
    with seekable(path) as plain, pa.OSFile(str(plain)) as file:
        is_stream = file.read(6) != b"ARROW1"
        file.seek(0)
        if is_stream:
            batches = pa.ipc.open_stream(file)
        else:
            reader = pa.ipc.open_file(file)
            batches = map(reader.get_batch, range(reader.num_record_batches))
        first = 1
        for table in resized(map(_validated, batches)):
            yield Rows(_renamed(table), str(path), first, progress=file.tell() / file.size())
            first += table.num_rows


def _validated(batch: pa.RecordBatch) -> pa.Table:
    """Arrow takes a file's offsets on trust, so a damaged one would have it read beyond its buffers."""
    batch.validate(full=True)
    return pa.Table.from_batches([batch])


def read_memory(table: pa.Table, origin: str) -> Iterator[Rows]:
    """Yield the rows of a table in memory."""
    return _numbered(resized([table]), origin, table.num_rows)


def resized(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """Join small tables and cut large ones, to the size of a batch."""
    held: list[pa.Table] = []
    count = 0
    for table in tables:
        if held and table.schema != held[0].schema:
            yield pa.concat_tables(held)
            held, count = [], 0
        size = batch_rows(table.nbytes / max(table.num_rows, 1))
        for start in range(0, max(table.num_rows, 1), size):
            held.append(table.slice(start, size))
            count += held[-1].num_rows
            if count >= size / 2:
                yield pa.concat_tables(held)
                held, count = [], 0
    if held:
        yield pa.concat_tables(held)


def _numbered(tables: Iterable[pa.Table], origin: str, total: int) -> Iterator[Rows]:
    done = 0
    for table in tables:
        yield Rows(_renamed(table), origin, done + 1, progress=(done + table.num_rows) / max(total, 1))
        done += table.num_rows


def _renamed(table: pa.Table) -> pa.Table:
    return table.rename_columns(distinct_names(table.column_names))
