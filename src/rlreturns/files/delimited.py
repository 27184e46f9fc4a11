"""CSV and its kin, as programs and spreadsheets save them."""

import csv
import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from io import TextIOWrapper
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from rlreturns.files import cells
from rlreturns.files.rows import CUT_SHORT, NoTable, Request, Rows, distinct_names, plain_name
from rlreturns.files.streams import open_text

BLOCK_CHARACTERS = 8 << 20
LONGEST_ROW = 64 << 20
HEADER_LINES = 200
_NUMBER = re.compile(r"[+-]?[0-9]+([.,][0-9]*)?([eE][+-]?[0-9]+)?")
_SEPARATORS = ";,\t|"  # A lone column takes the first, which leaves its commas to be decimal ones.


@dataclass(frozen=True)
class _Header:
    names: list[str]
    separator: str
    line: int


def read(path: Path, request: Request) -> Iterator[Rows]:
    """Yield a text table's rows, with every column as text."""
    with open_text(path, request.encoding) as (text, progress):
        top = list(itertools.islice(iter(lambda: text.readline(LONGEST_ROW), ""), HEADER_LINES))
        header = _find_header(top, path, request)
        number, notation = header.line + 1, None
        gap: Rows | None = None
        titled = any(line.strip() and not line.startswith("#") for line in top[: header.line - 1])
        notes = (f"The header is row {header.line}, and what stands above it was passed over.",) if titled else ()
        for block in _blocks("".join(top[header.line :]), text):
            rows, number = _parse(block, header, str(path), number)
            notation = notation or cells.Notation(request.decimal, _likely_mark(rows.table, header.separator), True)
            rows = replace(rows, progress=progress(), notes=notes, notation=notation)
            filled = _filled(rows)
            if len(header.names) == 1:  # An empty row among the cells of a lone column is a hole in it.
                if gap and filled.any():
                    yield gap
                filled = np.logical_or.accumulate(filled[::-1])[::-1]
                gap = rows.only(~filled)
            yield rows.only(filled)


def _find_header(lines: list[str], path: Path, request: Request) -> _Header:
    best, best_score = None, (False, False, 0, 0)
    for number, line in enumerate(lines, start=1):
        if line.lstrip().startswith("#{"):
            continue
        splits = [(_split(line, separator), separator) for separator in _SEPARATORS]
        for names, separator in sorted(splits, key=lambda split: -len(split[0])):
            plain = set(map(plain_name, names)) - {""}
            known = len(plain.intersection(request.known))
            score = (not plain.isdisjoint(request.anchors), not any(map(_NUMBER.fullmatch, names)), known, len(plain))
            if known and score > best_score:
                best, best_score = _Header(names, separator, number), score
        if best_score >= (True, True, 2):
            break
    if best is not None:
        _refuse_rows_above(best, lines, path)
        return replace(best, names=distinct_names(best.names))
    first = next((line.strip() for line in lines if line.strip()), None)
    if first is None:
        raise ValueError(f"{path} is empty. Check that it was written in full.")
    if "\0" in first:
        raise UnicodeError
    raise NoTable(
        f"{path} has no header that names a known column: it begins with {first[:120]!r}. "
        "Put the column names on top, separated by commas, semicolons or tabs"
    )


def _refuse_rows_above(header: _Header, lines: list[str], path: Path) -> None:
    """A title is passed over, but not a row of numbers: sorting a sheet can move its header below some."""
    for number, line in enumerate(lines[: header.line - 1], start=1):
        row = _split(line, header.separator)
        if len(row) == len(header.names) and all(row) and sum(map(bool, map(_NUMBER.fullmatch, row))) > len(row) / 2:
            raise ValueError(
                f"{path}, row {number} looks like data, but stands above the header in row {header.line}. "
                "Move the header to the top, or remove the row."
            )


def _split(line: str, separator: str) -> list[str]:
    try:
        return [name.strip() for name in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])]
    except csv.Error:
        return []


def _blocks(start: str, text: TextIOWrapper) -> Iterator[str]:
    """Cut the text into blocks of whole rows. A line end between an odd and an even quote lies inside a cell."""
    while True:
        parts = [start, text.read(BLOCK_CHARACTERS), text.readline()]
        quotes = sum(part.count('"') for part in parts if '"' in part)
        extra = 0
        while quotes % 2 and extra < LONGEST_ROW and (line := text.readline()):
            parts.append(line)
            quotes, extra = quotes + line.count('"'), extra + len(line)
        yield "".join(parts)
        if not parts[2]:
            return
        start = ""


def _parse(block: str, header: _Header, origin: str, first: int) -> tuple[Rows, int]:
    """Return a block's rows, and the number of the row after them."""
    blank: list[int] = []
    ragged: list[pyarrow.csv.InvalidRow] = []

    def judge(row: pyarrow.csv.InvalidRow) -> str:
        if row.text.strip(f' \t"{header.separator}'):
            ragged.append(row)
            return "error"
        blank.append(row.number - 1)
        return "skip"

    # The closing empty row is lost only if a quote that never closes swallows it, along with the rows before it.
    data = (block + ("\n" if block.endswith("\n") else "\n\n")).encode()
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(column_names=header.names, use_threads=False, block_size=len(data) + 1),
            pyarrow.csv.ParseOptions(
                delimiter=header.separator, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=judge
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(header.names, pa.string()),
                null_values=["", " "],
                strings_can_be_null=True,
                check_utf8=False,
            ),
        )
    except pa.ArrowInvalid:
        if not ragged:
            raise
        row = ragged[0]
        remedy = f"Correct the row: quote a cell that holds {header.separator!r}, and leave a missing one empty."
        if row.actual_columns < row.expected_columns and block.endswith(row.text):
            remedy = CUT_SHORT
        raise ValueError(
            f"{origin}, row {first + row.number - 1} has {row.actual_columns} cell{'s' * (row.actual_columns != 1)}, "
            f"but the header has {row.expected_columns}: {row.text[:80]!r}. {remedy}"
        ) from None
    count = table.num_rows + len(blank)
    rows = Rows(table, origin, np.delete(np.arange(count), blank) + first if blank else first)
    if any(column[-1].is_valid for column in table.columns):
        raise ValueError(f"{rows.where(-1)} opens a quote that never closes. Close it, or remove it.")
    numbering = first if isinstance(rows.numbering, int) else rows.numbering[:-1]
    return Rows(table.slice(0, table.num_rows - 1), origin, numbering), first + count - 1


def _filled(rows: Rows) -> np.ndarray:
    if any(not column.null_count for column in rows.table.columns):
        return np.ones(len(rows), dtype=bool)
    return np.any([cells.to_numpy(rows.column(name).is_valid()) for name in rows.names], axis=0)


def _likely_mark(table: pa.Table, separator: str) -> str:
    """Tell from the first rows whether the file has decimal commas. With no sign of either, semicolons suggest it."""
    if separator == ",":
        return "."
    sample = pa.concat_arrays([pc.utf8_trim_whitespace(column[:1000].combine_chunks()) for column in table.columns])
    point, comma = cells.matches(sample, cells.WITH_POINT), cells.matches(sample, cells.WITH_COMMA)
    points, commas = np.count_nonzero(point & ~comma), np.count_nonzero(comma & ~point)
    if points or commas:
        return "." if points >= commas else ","
    return "," if separator == ";" and table.num_columns > 1 and cells.matches(sample, r"\d,\d").any() else "."
