"""Cells as numbers, flags, names and text, however they were typed."""

import base64
import json
import math
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

_GROUP_SPACES = " \u00a0\u202f\u2009'"
_SHAPE = r"^[+-]?((\d+|[1-9]\d{{0,2}}([{groups}]\d{{3}})+)({mark}\d*)?|{mark}\d+)([eE][+-]?\d+)?$"
WITH_POINT = _SHAPE.format(groups="," + _GROUP_SPACES, mark=r"\.")
WITH_COMMA = _SHAPE.format(groups="." + _GROUP_SPACES, mark=",")
_WHOLE = re.compile(r"(0|-?[1-9][0-9]*)([.,]0{1,2}|\.0+)?")
_TRUTHS = dict.fromkeys(["true", "t", "yes", "y", "wahr", "vrai", "verdadero"], 1.0) | dict.fromkeys(
    ["false", "f", "no", "n", "falsch", "faux", "falso"], 0.0
)


@dataclass(frozen=True)
class Notation:
    """What is known of how a file writes numbers.

    Attributes:
        decimal: the decimal mark, where the user named it.
        likely: the mark that the file's other cells or its separator suggest.
        untyped: whether every cell arrives as text.
    """

    decimal: str | None = None
    likely: str = "."
    untyped: bool = False


class AmbiguousNumber(ValueError):
    """A cell such as `1,234`, in a column that does not show which mark is the decimal one."""

    def __init__(self, index: int) -> None:
        self.index = index


def to_numpy(column: pa.Array) -> NDArray[Any]:
    """Return numbers or flags with no nulls as an array. Arrow's own conversion would first import pandas."""
    if pa.types.is_boolean(column.type):
        bits = np.frombuffer(column.buffers()[1] or b"", np.uint8)[column.offset // 8 :]
        skipped = column.offset % 8
        return np.unpackbits(bits, count=skipped + len(column), bitorder="little")[skipped:].view(bool)
    return np.from_dlpack(column)


def to_arrow(array: NDArray[Any], valid: NDArray[np.bool_] | None = None) -> pa.Array:
    """Return a flat array of numbers or flags as a column, likewise without importing pandas."""
    data = np.packbits(array, bitorder="little") if array.dtype == bool else np.ascontiguousarray(array)
    validity = None if valid is None else to_arrow(valid).buffers()[1]
    return pa.Array.from_buffers(pa.from_numpy_dtype(array.dtype), len(array), [validity, pa.py_buffer(data)])


def is_text(kind: pa.DataType) -> bool:
    """Tell whether a column of this type holds text."""
    return pa.types.is_string(kind) or pa.types.is_large_string(kind) or pa.types.is_string_view(kind)


def is_list(kind: pa.DataType) -> bool:
    """Tell whether a column of this type holds a list in each cell."""
    return pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind)


def is_number(kind: pa.DataType) -> bool:
    """Tell whether a column of this type holds numbers."""
    return pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)


def unwrapped(column: pa.Array) -> pa.Array:
    """Return the plain values behind categories, extension types and lists of one item."""
    if isinstance(column, pa.ExtensionArray):
        return unwrapped(column.storage)
    if pa.types.is_dictionary(column.type):
        return unwrapped(column.dictionary).take(column.indices)
    if is_list(column.type) and not column.null_count and (to_numpy(pc.list_value_length(column)) == 1).all():
        return unwrapped(column.flatten())
    return column.cast(pa.large_string()) if pa.types.is_string_view(column.type) else column


def numbers(column: pa.Array, notation: Notation) -> NDArray[np.float64]:
    """Return a column as float64, with NaN wherever a cell is empty or no number."""
    if is_text(column.type):
        column = _parsed(column, notation)
    elif not (is_number(column.type) or pa.types.is_boolean(column.type)):
        return np.full(len(column), np.nan)
    column = column.cast(pa.float64(), safe=False)
    return to_numpy(column.fill_null(math.nan) if column.null_count else column)


def _cast(column: pa.Array, kind: pa.DataType) -> pa.Array | None:
    """Cast exactly, or return None. A few cells go first, since Arrow words an error for every cell that fails."""
    if column.type == kind:
        return column
    try:
        column[:16].cast(kind)
        return column.cast(kind)
    except pa.ArrowInvalid, pa.ArrowNotImplementedError:
        return None


def _parsed(column: pa.Array, notation: Notation) -> pa.Array:
    if (notation.decimal or notation.likely) == ".":
        plain = _cast(column, pa.float64())
    else:
        plain = None if matches(column, r"\.").any() else _cast(pc.replace_substring(column, ",", "."), pa.float64())
    if plain is not None:
        return plain
    column = pc.replace_substring_regex(column, r"^\s*\[([^,]*)\]\s*$", r"\1")  # NumPy prints an array of one as [1.].
    column = pc.replace_substring(pc.utf8_trim_whitespace(column), "\u2212", "-")
    point, comma = matches(column, WITH_POINT), matches(column, WITH_COMMA)
    mark = notation.decimal or _decimal_mark(column, point, comma, notation.likely)
    column = pc.replace_substring_regex(column, f"[{'.' if mark == ',' else ','}{_GROUP_SPACES}]", "")
    readable = to_arrow(comma if mark == "," else point)
    return pc.if_else(readable, pc.replace_substring(column, ",", "."), pa.nulls(len(column), column.type)).cast("f8")


def _decimal_mark(column: pa.Array, point: NDArray[np.bool_], comma: NDArray[np.bool_], likely: str) -> str:
    """Choose between 1,234.5 and 1.234,5 by the cells that fit only one. Cells of the rarer style become NaN."""
    points, commas = np.count_nonzero(point & ~comma), np.count_nonzero(comma & ~point)
    if points or commas:
        return "." if points >= commas else ","
    doubtful = point & comma & matches(column, "[.]" if likely == "," else ",")
    if doubtful.any():
        raise AmbiguousNumber(int(doubtful.argmax()))
    return likely


def matches(column: pa.Array, pattern: str) -> NDArray[np.bool_]:
    """Return which cells of a text column hold a match."""
    return to_numpy(pc.and_kleene(pc.match_substring_regex(column, pattern), column.is_valid()))


def truths(column: pa.Array) -> NDArray[np.float64]:
    """Return a column of flags as 1 and 0. Any other cell gives some other number, or NaN."""
    if not is_text(column.type):
        return numbers(column, Notation())
    encoded = pc.dictionary_encode(column, null_encoding="encode")
    words = [
        (word or "").strip().removeprefix("[").removesuffix("]").strip().casefold()
        for word in encoded.dictionary.to_pylist()
    ]
    meanings = [float(word[0]) if re.fullmatch(r"[01]([.,]0*)?", word) else _TRUTHS.get(word, np.nan) for word in words]
    return np.array(meanings)[to_numpy(encoded.indices)]


def whole_numbers(column: pa.Array) -> NDArray[np.int64] | None:
    """Return a column as int64, if that loses nothing: `007` is a name, not 7."""
    if column.null_count or not (is_number(column.type) or is_text(column.type)):
        return None
    if (whole := _cast(column, pa.int64())) is None:
        return None
    if is_text(column.type) and not whole.cast(column.type).equals(column):
        return None
    if pa.types.is_floating(column.type) and np.abs(to_numpy(whole)).max(initial=0) >= 2**53:
        return None
    return to_numpy(whole)


def as_name(value: object) -> int | str | None:
    """Return a cell as the name of something, or None if it is blank or a float too large to be exact."""
    if isinstance(value, float) and not abs(value) < 2**53:
        return None
    text = (value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)).strip()
    text = unicodedata.normalize("NFC", text)
    whole = _WHOLE.fullmatch(text) if len(text) < 40 else None
    return int(whole[1]) if whole and abs(int(whole[1])) < 2**63 else text or None


def name_array(names: Sequence[int | str]) -> NDArray[Any]:
    """Return names as integers if all are, otherwise as text."""
    if all(isinstance(name, int) for name in names):
        return np.array(names, dtype=np.int64)
    return np.array([str(name) for name in names], dtype=str)


def as_text(column: pa.Array) -> pa.Array:
    """Return any column as text: nested cells as JSON, and bytes in Base64."""
    if isinstance(column, pa.ExtensionArray):
        return as_text(column.storage)
    if not pa.types.is_nested(column.type) and "binary" not in str(column.type):
        return column.cast(pa.large_string())
    texts = [value if value is None else _spelled(value) for value in column.to_pylist()]
    return pa.array(texts, pa.large_string())


def _spelled(value: object) -> str:
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    return json_text(value) if isinstance(value, list | dict | tuple) else str(value)


def json_text(value: object) -> str:
    """Return any value as JSON."""
    return json.dumps(
        value,
        ensure_ascii=False,
        separators=(",", ":"),
        default=lambda item: item.tolist() if hasattr(item, "tolist") else _spelled(item),
    )


def from_values(values: list[Any]) -> pa.Array:
    """Return Python values as a column. Values that no one type holds as they are become JSON text."""
    try:
        column = pa.array(values)
        if "struct" not in str(column.type) or ("struct<>" not in str(column.type) and column.to_pylist() == values):
            return column
    except pa.ArrowException, OverflowError, TypeError, ValueError:
        pass
    if not any(isinstance(value, list | dict | tuple | np.ndarray) for value in values):
        return pa.array([None if value is None else str(value) for value in values], pa.string())
    texts = pa.array([None if value is None else json_text(value) for value in values], pa.string())
    return pa.ExtensionArray.from_storage(pa.json_(), texts)
