"""Results as a data frame. A frame's own columns never leave it, since Arrow would alter categories and objects."""

from typing import Any

import pyarrow as pa

from rlreturns.episodes.sources import Part
from rlreturns.episodes.steps import Layout
from rlreturns.files.reading import library_of, without_named_index
from rlreturns.files.rows import distinct_names


def only_frame(parts: list[Part]) -> Any:
    """Return the log's Polars or pandas frame if it is just that, or else None."""
    source, library = parts[0].source, library_of(parts[0].source)
    if len(parts) > 1 or library not in ("pandas", "polars") or not hasattr(source, "columns"):
        return None
    return without_named_index(source) if library == "pandas" else source


def names(frame: Any) -> list[str]:
    """Return a frame's column names as the reader gives them."""
    return distinct_names(list(map(str, frame.columns)))


def to_polars(table: pa.Table) -> Any:
    """Return a table as a Polars frame, without copying it."""
    import polars as pl

    names = table.column_names
    numbered = table.rename_columns([str(index) for index in range(len(names))])  # Arrow cuts a name at a NUL.
    plain = [(field.name, getattr(field.type, "storage_type", field.type)) for field in numbered.schema]
    frame: Any = pl.from_arrow(numbered.cast(pa.schema(plain)), rechunk=False)
    frame.columns = names
    return frame


def beside(results: pa.Table, frame: Any, columns: Layout) -> Any:
    """Return the results, and then the frame's other columns, as a frame of its kind."""
    rows = results["row"].to_numpy() - 1 if columns.numbered else slice(None)
    results = results.select([name for name in columns.computed if name in results.column_names])
    pandas = library_of(frame) == "pandas"
    frame = frame.iloc[rows] if pandas else frame[rows]
    made = results.to_pandas().set_axis(frame.index) if pandas else to_polars(results)
    joined = {name: made[name] if name in results.column_names else None for name in columns.computed}
    for index, (name, label) in enumerate(zip(names(frame), frame.columns, strict=True)):
        if name not in (columns.own.get("step"), columns.own.get("reward")):
            label = columns.renamed.get(name, label if name == str(label) else name)
            column = frame.iloc[:, index] if pandas else frame.to_series(index)
            joined["episode" if name == columns.own.get("episode") else label] = column
    return type(made)(joined, copy=False) if pandas else type(made)(joined)
