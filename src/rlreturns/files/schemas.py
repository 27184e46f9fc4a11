"""One type for each column, over batches and files that disagree."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rlreturns.files import cells
from rlreturns.files.rows import Rows


def natural_schema(rows: Rows, typed: bool = True) -> pa.Schema:
    """Return the schema of the rows' file. If `typed`, or if it has decimal commas, text is typed by what it holds."""
    if rows.notation.untyped and (typed or "," in (rows.notation.decimal, rows.notation.likely)):
        return pa.schema([(name, _natural_type(rows.column(name), rows.notation)) for name in rows.names])
    return merged(filter(None, [rows.whole_schema, rows.table.schema]))


def _natural_type(column: pa.Array, notation: cells.Notation) -> pa.DataType:
    column = column.drop_null()
    if not len(column):
        return pa.null()
    if cells.whole_numbers(column) is not None:
        return pa.int64()
    if cells.matches(column[:1], "(?i)^(true|false)$")[0]:
        return pa.bool_() if cells.matches(column, "(?i)^(true|false)$").all() else pa.string()
    return pa.float64() if _are_floats(column[:8], notation) and _are_floats(column, notation) else pa.string()


def _are_floats(column: pa.Array, notation: cells.Notation) -> bool:
    try:
        unread = np.isnan(cells.numbers(column, notation))
    except cells.AmbiguousNumber:
        return False
    if unread.any() and (unread & ~cells.matches(column, "(?i)^nan$")).any():
        return False
    return not cells.matches(column, r"^\s*[+-]?(0\d|\d{16,}\s*$)").any()  # A float would alter 007, or a long id.


def merged(schemas: Iterable[pa.Schema]) -> pa.Schema:
    """Return a schema that holds every column of all these. A column whose types clash becomes text."""
    kinds: dict[str, pa.DataType] = {}
    for schema in schemas:
        for name, kind in zip(schema.names, schema.types, strict=True):
            kind = kind.value_type if pa.types.is_dictionary(kind) else kind
            kinds[name] = _wider(kinds.get(name, kind), kind)
    return pa.schema(kinds.items())


def _wider(a: pa.DataType, b: pa.DataType) -> pa.DataType:
    if a == b or pa.types.is_null(b):
        return a
    if pa.types.is_null(a):
        return b
    if cells.is_list(a) and cells.is_list(b):
        inner = _wider(a.value_type, b.value_type)
        return pa.json_() if cells.is_text(inner) or inner == pa.json_() else pa.list_(inner)
    if cells.is_number(a) and cells.is_number(b):
        return pa.int64() if pa.types.is_integer(a) and pa.types.is_integer(b) else pa.float64()
    nested = [pa.types.is_nested(kind) or kind == pa.json_() for kind in (a, b)]
    return pa.json_() if all(nested) else pa.large_string()


def conformed(rows: Rows, schema: pa.Schema) -> pa.Table:
    """Return the rows with exactly the columns and types of a schema that `merged` gave."""
    if rows.table.schema == schema:
        return rows.table
    return pa.table([_converted(rows, field.name, field.type) for field in schema], schema=schema)


def _converted(rows: Rows, name: str, kind: pa.DataType) -> pa.Array:
    if name not in rows.names or rows.table[name].null_count == len(rows):
        return pa.nulls(len(rows), kind)
    if rows.table[name].type == kind:
        return rows.table[name]
    column = rows.table[name].combine_chunks()
    if kind == pa.json_():
        return pa.ExtensionArray.from_storage(kind, cells.as_text(column).cast(pa.string()))
    if cells.is_text(kind):
        return cells.as_text(column).cast(kind)
    if cells.is_text(column.type) and pa.types.is_floating(kind):
        numbers = cells.to_arrow(rows.numbers(name))
        return pc.if_else(column.is_valid(), numbers, pa.nulls(len(rows), kind))
    return column.cast(kind, safe=not pa.types.is_floating(kind))
