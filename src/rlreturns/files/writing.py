"""Writing a table as CSV, TSV, JSON Lines or Parquet, batch by batch."""

import gzip
import io
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa

from rlreturns.files import cells
from rlreturns.files.rows import batch_rows

FORMATS = {".csv": "csv", ".tsv": "tsv", ".jsonl": "jsonl", ".ndjson": "jsonl", ".parquet": "parquet", ".pq": "parquet"}
_FORMULA = r"^\s*[=+\-@]|^[\t\r]"
_NUMBER = r"(?i)^\s*[+-]?((\d[\d.,]*|[.,]\d+)(e[+-]?\d+)?|inf|infinity|nan)\s*$"


@dataclass(frozen=True)
class Format:
    """An output format. Batches are encoded one by one, on any thread or machine, and then written in order."""

    name: str
    gzipped: bool = False

    @classmethod
    def of(cls, path: Path) -> Format:
        """Return the format that a file name asks for."""
        gzipped = path.suffix.lower() == ".gz"
        name = FORMATS.get((Path(path.stem) if gzipped else path).suffix.lower())
        if name is None or (gzipped and name == "parquet"):
            raise ValueError(f"Cannot tell what to write to {path}. End its name in .csv, .tsv, .jsonl or .parquet.")
        return cls(name, gzipped)

    @property
    def typed(self) -> bool:
        """Whether it tells numbers from text."""
        return self.name in ("jsonl", "parquet")

    def encode(self, table: pa.Table, header: bool) -> pa.Table | bytes:
        """Prepare one batch. The first of a file has the `header`."""
        if self.name == "parquet":
            empty = [name for name in table.column_names if "struct<>" in str(table[name].type)]
            return _replaced(table, {name: cells.as_text(table[name].combine_chunks()) for name in empty})
        data = (
            _json_lines(table)
            if self.name == "jsonl"
            else _delimited(table, "," if self.name == "csv" else "\t", header)
        )
        return gzip.compress(data, compresslevel=3, mtime=0) if self.gzipped else data

    def write(self, path: Path, batches: Iterable[Any]) -> None:
        """Write batches that `encode` gave into an empty file."""
        # After truncating a file, even an empty one, ext4 makes closing it wait. Arrow's own file needs no GIL.
        with pa.OSFile(str(path), "ab") as file:
            if self.name == "parquet":
                _write_parquet(file, iter(batches))
            else:
                file.writelines(batches)

    def reread(self, path: Path) -> Iterator[pa.Table | bytes]:
        """Yield what `write` wrote, fit to be written again as part of a larger file."""
        with path.open("rb") as file:
            if self.name == "parquet":
                import pyarrow.parquet as pq

                parquet = pq.ParquetFile(file)
                yield from map(parquet.read_row_group, range(parquet.num_row_groups))
            else:
                yield from iter(lambda: file.read(1 << 24), b"")


def _write_parquet(file: Any, tables: Iterator[pa.Table]) -> None:
    import pyarrow.parquet as pq

    table = next(tables)
    schema = table.schema
    # Dictionaries pay only for text. Building them for numbers would double the time, and statistics add a quarter.
    with pq.ParquetWriter(
        file,
        schema,
        use_dictionary=[field.name for field in schema if cells.is_text(field.type)],
        write_statistics=[field.name for field in schema if field.name == "episode" or cells.is_text(field.type)],
        write_batch_size=1 << 13,
        max_rows_per_page=1 << 17,
    ) as writer:
        held, count = [table], table.num_rows
        for table in tables:
            if count >= batch_rows(held[0].nbytes / max(held[0].num_rows, 1)) / 4:
                writer.write_table(pa.concat_tables(held))
                held, count = [], 0
            held.append(table)
            count += table.num_rows
        writer.write_table(pa.concat_tables(held))


def _replaced(table: pa.Table, columns: dict[str, Any]) -> pa.Table:
    for name, column in columns.items():
        table = table.set_column(table.column_names.index(name), name, column)
    return table


def _series(column: pa.ChunkedArray) -> Any:
    """Return a column for Polars to write. What it cannot spell becomes text first."""
    import polars as pl

    if any(word in str(column.type) for word in ("binary", "extension", "duration", "map<", "union", "struct<>")):
        column = cells.as_text(column.combine_chunks())
    return pl.Series("cell", column)


def _json(series: Any) -> Any:
    return series.to_frame().to_struct().struct.json_encode().str.slice(len('{"cell":')).str.head(-1)


def _as_text_in_a_spreadsheet(texts: Any) -> Any:
    """Put an apostrophe before each cell that a spreadsheet would run as a formula."""
    risky = texts.str.contains(_FORMULA)
    if not risky.any():
        return texts
    risky &= ~texts.str.contains(_NUMBER)
    return ("'" + texts).zip_with(risky.fill_null(False), texts) if risky.any() else texts


def _delimited(table: pa.Table, separator: str, header: bool) -> bytes:
    import polars as pl

    columns = []
    for index, series in enumerate(map(_series, table.columns)):
        if series.dtype.is_nested():
            series = _json(series).set(series.is_null(), None)
        series = _as_text_in_a_spreadsheet(series) if series.dtype == pl.String else series
        columns.append(series.alias(str(index)))
    text = io.BytesIO()
    if header:
        names = _as_text_in_a_spreadsheet(pl.Series(table.column_names))
        names.to_frame().transpose().write_csv(text, separator=separator, include_header=False)
    pl.DataFrame(columns).write_csv(text, separator=separator, include_header=False)
    return text.getvalue()


def _json_lines(table: pa.Table) -> bytes:
    import polars as pl

    plain, nested = [], []
    for name, column in zip(table.column_names, table.columns, strict=True):
        if column.type == pa.json_() or (pa.types.is_nested(column.type) and _series(column).dtype == pl.String):
            nested.append(f",{cells.json_text(name)}:" + _series(column).fill_null("null"))
        else:
            plain.append(_series(column).alias(name))
    text = io.BytesIO()
    if nested:  # These are JSON already, and go in as they are.
        lines = sum(nested, pl.DataFrame(plain).to_struct().struct.json_encode().str.head(-1)) + "}"
        lines.to_frame().write_csv(text, include_header=False, quote_style="never")
    else:
        pl.DataFrame(plain).write_ndjson(text)
    return text.getvalue()
