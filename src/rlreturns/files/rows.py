"""`Rows`, a stretch of a table that knows where it came from, and `Request`, what a reader is asked for."""

import unicodedata
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rlreturns.files import cells

BATCH_ROWS = 1 << 19
BATCH_BYTES = 32 << 20
CUT_SHORT = "The file stops there, as if half written. Wait until it is complete, or remove that row."


def batch_rows(row_bytes: float) -> int:
    """Return how many rows of this width make a batch."""
    return max(1, min(BATCH_ROWS, int(BATCH_BYTES / max(row_bytes, 1))))


@lru_cache(maxsize=4096)
def plain_name(name: str) -> str:
    """Reduce a column name to its letters and digits: `Next State`, `next_state` and `nextState` are one name."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", name).casefold()))


def distinct_names(names: list[str]) -> list[str]:
    """Name the nameless columns, and add underscores to repeated names, which leaves their plain names equal."""
    taken: dict[str, None] = {}
    for number, name in enumerate(names, start=1):
        name = name or f"column_{number}"
        while name in taken:
            name += "_"
        taken[name] = None
    return list(taken)


def listed(names: Collection[str], most: int = 20) -> str:
    """Quote names for a message."""
    shown = ", ".join(repr(name[:60]) for name in list(names)[:most])
    return shown + (f" and {len(names) - most} more" if len(names) > most else "")


class NoTable(ValueError):
    """The file holds none of the columns asked for. The message has no full stop, so that a remedy can follow."""


@dataclass(frozen=True)
class Request:
    """What to read.

    Attributes:
        known: plain names of the caller's columns. A text file's header is the line that holds most of them.
        anchors: plain names of the column that must be there. Arrays as long as it make up the table.
        encoding: of text files.
        decimal: "." or ",", for numbers in text that could be read either way.
        select: picks, from all column names, those that are needed. Readers that can skip the others do.
        once: plain names of flags that, as one value beside lists, belong to the first (0) or last (-1) entry alone.
    """

    known: Collection[str]
    anchors: Collection[str]
    encoding: str = "utf-8"
    decimal: str | None = None
    select: Callable[[list[str]], list[str]] = list
    once: Mapping[str, int] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"The decimal mark must be '.' or ',', but got {self.decimal!r}.")

    def spread(self, name: str, value: Any, size: int) -> list[Any]:
        """Return a column for one value that stands beside lists of this size."""
        if not size or value is None or plain_name(name) not in self.once:
            return [value] * size
        column = [False] * size
        column[self.once[plain_name(name)]] = value if isinstance(value, str) or value not in (0, 1) else bool(value)
        return column


@dataclass(frozen=True)
class Rows:
    """Consecutive rows of a table.

    Attributes:
        table: the cells. Every column of a text file is text, and an empty cell is null.
        origin: the file's name, for messages.
        numbering: the first row's number, or each row's. Rows count from 1, and in a text file as a spreadsheet does.
        progress: the share of the file that has been read.
        notes: sentences on whatever the reader left out.
        notation: how the file writes numbers, if it is text with no types of its own.
        whole_schema: every column of the file, where `table` holds only those selected.
        list_ends: where the rows were given as lists, the index of each list's last one.
    """

    table: pa.Table
    origin: str
    numbering: int | NDArray[np.int64] = 1
    progress: float = 1.0
    notes: tuple[str, ...] = ()
    notation: cells.Notation = field(default_factory=cells.Notation)
    whole_schema: pa.Schema | None = None
    list_ends: NDArray[np.int64] | None = None

    def __len__(self) -> int:
        return self.table.num_rows

    @property
    def names(self) -> list[str]:
        """The column names, as the file spells them."""
        return self.table.column_names

    def row_numbers(self) -> NDArray[np.int64]:
        """Return each row's number in its file."""
        return np.arange(len(self)) + self.numbering if isinstance(self.numbering, int) else self.numbering

    def where(self, index: int) -> str:
        """Name a row for a message: `log.csv, row 7`."""
        return f"{self.origin}, row {self.row_numbers()[index]}"

    def only(self, kept: NDArray[np.bool_]) -> Rows:
        """Return the rows that a mask keeps."""
        if kept.all():
            return self
        return replace(self, table=self.table.filter(cells.to_arrow(kept)), numbering=self.row_numbers()[kept])

    def column(self, name: str) -> pa.Array:
        """Return a column as one array, all null if these rows lack it. Lists of one item give that item."""
        if name not in self.names:
            return pa.nulls(len(self))
        chunks = self.table.column(name)
        return cells.unwrapped(chunks.chunk(0) if chunks.num_chunks == 1 else chunks.combine_chunks())

    def refusal(self, name: str, index: int, wanted: str, remedy: str = "Correct the cell.") -> ValueError:
        """Return the error for a cell that is not what it should be."""
        cell = self.column(name)[int(index)].as_py()
        if cell == name:
            return ValueError(f"{self.where(index)} repeats the header. Remove it, or give each table its own file.")
        found = "is empty" if cell is None or cell == "" else f"holds {repr(cell)[:60]}"
        return ValueError(f"{self.where(index)}: column {name!r} {found}, but should hold {wanted}. {remedy}")

    def numbers(self, name: str) -> NDArray[np.float64]:
        """Return a column as float64, with NaN wherever a cell is empty or no number."""
        try:
            return cells.numbers(self.column(name), self.notation)
        except cells.AmbiguousNumber as doubt:
            wanted, remedy = "a number that reads only one way", "Name the decimal mark: --decimal . or --decimal ,"
            raise self.refusal(name, doubt.index, wanted, remedy) from None

    def finite(self, name: str, remedy: str = "Correct the cell.") -> NDArray[np.float64]:
        """Return a column as float64, or refuse its first cell that is no finite number."""
        numbers = self.numbers(name)
        good = np.isfinite(numbers)
        if not good.all():
            raise self.refusal(name, int(good.argmin()), "a finite number", remedy)
        return numbers

    def flags(self, name: str, remedy: str = "Correct the cell.") -> NDArray[np.bool_]:
        """Return a column of true and false, in any usual spelling. Empty is false if nothing else says false."""
        column = self.column(name)
        if pa.types.is_boolean(column.type) and not column.null_count:
            return cells.to_numpy(column)
        truth = cells.truths(column)
        bad = (truth != 0) & (truth != 1)
        if bad.any() and not (truth == 0).any():
            bad &= cells.to_numpy(column.is_valid())
        if bad.any():
            raise self.refusal(name, int(bad.argmax()), "true or false (or 1 or 0)", remedy)
        return truth == 1

    def codes(self, name: str, remedy: str = "Correct the cell.") -> tuple[NDArray[np.int64], list[Any] | None]:
        """Return a column of names as integers, and the names that they stand for, or None if they are themselves.

        Spaces around a name do not count, and `3`, `3.0` and `"3"` are the same name.
        """
        column = self.column(name)
        if column.null_count:
            raise self.refusal(name, int(cells.to_numpy(column.is_null()).argmax()), "a name or a number", remedy)
        if (whole := cells.whole_numbers(column)) is not None:
            return whole, None
        encoded = pc.dictionary_encode(cells.as_text(column) if pa.types.is_nested(column.type) else column)
        found = cells.to_numpy(encoded.indices)
        names = [cells.as_name(value) for value in encoded.dictionary.to_pylist()]
        if None in names:
            raise self.refusal(name, int((found == names.index(None)).argmax()), "a name or an exact number", remedy)
        distinct = {value: code for code, value in enumerate(dict.fromkeys(names))}
        return np.array([distinct[value] for value in names], dtype=np.int64)[found], list(distinct)

    def labels(self, name: str, remedy: str = "Correct the cell.") -> NDArray[Any]:
        """Return a column of names: as integers if all are whole numbers, otherwise as text."""
        codes, names = self.codes(name, remedy)
        return codes if names is None else cells.name_array(names)[codes]
