"""JSON Lines, with one row or one batch of lists on each line, and whole JSON documents of the same shapes."""

import json
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice, pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.json

from rlreturns.files import cells
from rlreturns.files.rows import CUT_SHORT, NoTable, Request, Rows, listed, plain_name
from rlreturns.files.streams import open_text

BLOCK_CHARACTERS = 8 << 20
LONGEST_DOCUMENT = 256 << 20


def read(path: Path, request: Request) -> Iterator[Rows]:
    """Yield a JSON file's rows. A key that first appears late becomes a column from there on."""
    with open_text(path, request.encoding) as (text, progress):
        line, row, flat = 1, 1, True
        while lines := text.readlines(BLOCK_CHARACTERS):
            if line == 1 and _is_document(lines):
                yield from_records(_document("".join(lines) + text.read(LONGEST_DOCUMENT), path), str(path), request)
                return
            table = _flat_table(lines) if flat else None
            if table is not None:
                rows = Rows(table, str(path), line)
            else:
                flat = False
                numbers = np.array([line + index for index, text in enumerate(lines) if not text.isspace()], dtype=int)
                records = [_record(lines[number - line], path, number) for number in numbers.tolist()]
                rows = from_records(records, str(path), request, line)
                rows = replace(rows, numbering=numbers if len(rows) == len(records) and row <= line else row)
            yield replace(rows, progress=progress())
            line, row = line + len(lines), row + len(rows)


def _is_document(lines: list[str]) -> bool:
    first, second, *_ = *islice(filter(None, map(str.strip, lines)), 2), "", ""
    if first.startswith("["):
        return not (first.endswith("]") and second.startswith("["))
    return first.startswith("{") and first.endswith(("{", "[", ",")) and first[-2:] != "},"


def _document(text: str, path: Path) -> list[dict[str, Any]]:
    if len(text) >= LONGEST_DOCUMENT:
        raise ValueError(
            f"{path} is one JSON document of over 256 MB. Write it as JSON Lines, one object on each line."
        )
    found = _loads(text, path, 1)
    records = found if isinstance(found, list) else [found]
    if records and all(isinstance(record, list) for record in records):
        return [{"episode": number, "reward": rewards} for number, rewards in enumerate(records)]
    if not all(isinstance(record, dict) for record in records):
        raise NoTable(f"{path} is not a list of JSON objects. Write one object for each row")
    return records


def _record(line: str, path: Path, number: int) -> dict[str, Any]:
    record = _loads(line, path, number)
    if not isinstance(record, dict):
        raise ValueError(f"{path}, row {number} is not a JSON object. Write one {{...}} on each line.")
    return record


def _loads(text: str, path: Path, first: int) -> Any:
    try:
        return json.loads(text.rstrip())
    except json.JSONDecodeError as error:
        where = f"{path}, row {first + error.lineno - 1}"
        remedy = "Correct the line." if text.endswith("\n") or text.rstrip().endswith(("}", "]")) else CUT_SHORT
        raise ValueError(f"{where} is not JSON ({error.msg}, at character {error.colno}). {remedy}") from None
    except RecursionError:
        raise ValueError(f"{path}, row {first} is nested too deeply. Flatten it.") from None


def _flat_table(lines: list[str]) -> pa.Table | None:
    """Let Arrow read lines of plain values, which it does ten times faster. It would alter dates and nested values."""
    data = "".join(lines).encode()
    try:
        options = pyarrow.json.ReadOptions(use_threads=False, block_size=len(data) + 1)
        table = pyarrow.json.read_json(pa.BufferReader(data), options)
    except pa.ArrowException:
        return None
    altered = any(pa.types.is_nested(kind) or pa.types.is_temporal(kind) for kind in table.schema.types)
    floats = [
        cells.numbers(column.combine_chunks(), cells.Notation()) for column in table.columns if column.type == "f8"
    ]
    rounded = any((np.abs(numbers) >= 2**53).any() for numbers in floats)
    return None if altered or rounded or table.num_rows != len(lines) else table


def from_records(records: list[dict[str, Any]], origin: str, request: Request, first: int = 1) -> Rows:
    """Make a table of objects. One whose anchor is a list stands for that many rows, and its other values repeat."""
    if any("policy_batches" in record for record in records):
        records = [batch for record in records for batch in _policy_batches(record)]
    names = list(dict.fromkeys(name for record in records for name in record))
    anchor = next((name for name in names if plain_name(name) in request.anchors), None)
    if names and anchor is None and not any(plain_name(name) in request.known for name in names):
        raise NoTable(f"{origin} has none of the known keys, only {listed(names)}")
    sizes = [_size(record.get(anchor or "")) for record in records]
    list_ends = None
    if all(size in (None, 1) for size in sizes):
        columns = {name: [record.get(name) for record in records] for name in names}
    else:
        if len(set(sizes)) == 1 and _are_single_steps(records, str(anchor), request):
            raise ValueError(f"{origin}: {anchor!r} holds {sizes[0]} numbers for each step. Add a key that holds one.")
        names = list(dict.fromkeys([*names, "line"]))  # Often nothing else tells the lists apart.
        records = [{"line": number} | record for number, record in enumerate(records, first)]
        list_ends = np.cumsum([size or 1 for size in sizes if size != 0], dtype=np.int64) - 1
        columns = {name: [] for name in names}
        for record, size in zip(records, sizes, strict=True):
            for name, column in columns.items():
                column += _spread(record.get(name), size, name, origin, request)
    table = pa.table({name: cells.from_values(values) for name, values in columns.items()})
    return Rows(table, origin, list_ends=list_ends)


def _are_single_steps(records: list[dict[str, Any]], anchor: str, request: Request) -> bool:
    """Tell lists of objectives from lists of steps: lines of one step repeat their ids, and most set no flag."""
    marks = [{k: v for k, v in record.items() if k != anchor and plain_name(k) in request.known} for record in records]
    if any(isinstance(value, list) for value in marks[0].values()):
        return False
    flags = [[value for name, value in line.items() if plain_name(name) in request.once] for line in marks]
    unflagged = [line for line in flags[:-1] if line and not any(line)]
    return bool(unflagged) if any(flags) else any(a == b != {} for a, b in pairwise(marks))


def _policy_batches(record: dict[str, Any]) -> list[dict[str, Any]]:
    """Take apart RLlib's line for several agents, which holds one batch for each policy."""
    batches = record.get("policy_batches")
    if not isinstance(batches, dict) or not all(isinstance(batch, dict) for batch in batches.values()):
        return [record]
    return [{"policy_id": policy, **batch} for policy, batch in batches.items()]


def _size(value: object) -> int | None:
    return len(value) if isinstance(value, list) else None


def _spread(value: Any, size: int | None, name: str, origin: str, request: Request) -> list[Any]:
    if size is None:
        return [value]
    if not isinstance(value, list):
        return request.spread(name, value, size)
    if len(value) == size:
        return value
    if plain_name(name) in request.known:
        raise ValueError(
            f"{origin}: a line has {len(value)} entries under {name!r} for {size} steps. Give one for each step."
        )
    return value[:-1] if len(value) == size + 1 else [value] * size
