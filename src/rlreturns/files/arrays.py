"""Named arrays as a table: HDF5 files, npz files and dicts."""

import math
import re
import tokenize
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from rlreturns.files import cells
from rlreturns.files.columnar import resized
from rlreturns.files.paths import natural_order
from rlreturns.files.rows import NoTable, Request, Rows, batch_rows, listed, plain_name
from rlreturns.files.streams import seekable

_EPISODE = re.compile(r"(?i)(?:^|/)(episode|ep|demo|trajectory|traj|rollout)?[_ -]?([0-9]{1,18})$")


@contextmanager
def _as_damage() -> Iterator[None]:
    """Report as an OSError, which the caller words, whatever h5py, zipfile and NumPy make of a damaged file."""
    try:
        yield
    except (RuntimeError, KeyError, ValueError, TypeError, SyntaxError, tokenize.TokenError) as error:
        raise OSError(str(error)) from None


def read_hdf5(path: Path, request: Request) -> Iterator[Rows]:
    """Yield an HDF5 file's rows. Groups such as `episode_3` give an `episode` column, and others an `array_group`."""
    import h5py

    with seekable(path) as plain, h5py.File(plain, "r") as file:
        yield from _read(_datasets(file, path), str(path), request)


@_as_damage()
def _datasets(file: Any, path: Path) -> dict[str, Any]:
    """Find the file's own datasets. Visiting follows no link to another file, and external storage is refused."""
    import h5py

    found, handle = {}, file.id

    def visit(name: bytes, info: Any) -> None:
        if info.type == h5py.h5o.TYPE_DATASET:
            found[name.decode(errors="backslashreplace")] = _Dataset(handle, name, path)

    h5py.h5o.visit(handle, visit, info=True)
    return found


class _Dataset:
    """An HDF5 dataset that is open only while it is read: thousands of open ones would fill the memory."""

    def __init__(self, file: Any, name: bytes, path: Path) -> None:
        import h5py

        opened = h5py.h5d.open(file, name)
        self.shape: tuple[int, ...] = opened.shape or ()
        self.dtype = opened.dtype
        self._file, self._name, self._path = file, name, path

    def __getitem__(self, rows: slice) -> NDArray[Any]:
        import h5py

        opened = h5py.h5d.open(self._file, self._name)
        storage = opened.get_create_plist()
        if storage.get_external_count() or storage.get_layout() == h5py.h5d.VIRTUAL:
            name = self._name.decode(errors="backslashreplace")
            raise ValueError(f"{self._path}: {name!r} is stored in other files. Copy its data into this one.")
        with _as_damage():
            if self.dtype.kind in "biuf" and rows.start == 0 and rows.stop >= max(self.shape[0] - 1, 1):
                whole = np.empty(self.shape, self.dtype)  # Skips h5py's slicing, which is slow on many small groups.
                opened.read(h5py.h5s.ALL, h5py.h5s.ALL, whole)
                return whole[rows]
            return h5py.Dataset(opened, readonly=True)[rows]


def read_npz(path: Path, request: Request) -> Iterator[Rows]:
    """Yield an npz file's rows. Nothing is unpickled."""
    with seekable(path) as plain, plain.open("rb") as file:
        with _as_damage():
            archive = zipfile.ZipFile(file)
            names = [name for name in archive.namelist() if name.endswith(".npy")]
            members = {name.removesuffix(".npy"): _Member(archive.open(name)) for name in names}
        for name, member in members.items():
            if member.dtype.hasobject:
                if plain_name(name) in request.known:
                    raise ValueError(
                        f"{path}: {name!r} is a pickled array, which could run code and is never loaded. "
                        "Save it as a flat array of numbers or text."
                    )
                member.shape = ()
        yield from _read(members, str(path), request)


class _Member:
    """An array inside an npz file, read a slice at a time, in order."""

    def __init__(self, stream: IO[bytes]) -> None:
        first = np.lib.format.read_magic(stream) == (1, 0)
        read_header = np.lib.format.read_array_header_1_0 if first else np.lib.format.read_array_header_2_0
        self.shape, self._by_columns, self.dtype = read_header(stream)
        self._stream = stream
        self._whole: NDArray[Any] | None = None

    @_as_damage()
    def __getitem__(self, rows: slice) -> NDArray[Any]:
        if self._by_columns:
            if self._whole is None:
                self._whole = np.frombuffer(self._stream.read(), self.dtype).reshape(self.shape, order="F")
            return self._whole[rows]
        shape = (rows.stop - rows.start, *self.shape[1:])
        return np.frombuffer(self._stream.read(math.prod(shape) * self.dtype.itemsize), self.dtype).reshape(shape)


def read_mapping(columns: Mapping[Any, Any], origin: str, request: Request) -> Iterator[Rows]:
    """Yield the rows of a dict of arrays or lists, which may be nested."""
    return _read(dict(_flattened(columns, "")), origin, request)


def _flattened(columns: Mapping[Any, Any], prefix: str) -> Iterator[tuple[str, NDArray[Any]]]:
    for name, values in columns.items():
        if isinstance(values, Mapping):
            yield from _flattened(values, f"{prefix}{name}/")
        elif isinstance(values, list | tuple):
            yield f"{prefix}{name}", np.fromiter(values, dtype=object, count=len(values))
        else:
            array = np.asarray(values.detach().cpu() if hasattr(values, "detach") else values)
            yield f"{prefix}{name}", np.array(values.tolist(), dtype=object) if np.ma.is_masked(values) else array


def _read(arrays: dict[str, Any], origin: str, request: Request) -> Iterator[Rows]:
    groups = _groups(arrays, origin, request)
    lengths = {name: _length(group, origin, request) for name, group in groups.items()}
    left_out: dict[str, None] = {}
    numbers = [_EPISODE.search(name) for name in groups]
    numbered = all(numbers) and len({int(number[2]) for number in numbers if number}) == len(groups)

    def tables() -> Iterator[pa.Table]:
        for (name, group), number in zip(groups.items(), numbers, strict=True):
            if number and "episode" not in group:
                group["episode"] = np.array(int(number[2]) if numbered else name)
            elif len(groups) > 1:
                group["array_group"] = np.array(name)
            yield from _tables(group, lengths[name], left_out, origin, request)

    done, total = 0, max(sum(lengths.values()), 1)
    for table in resized(tables()):
        notes = (f"Left out, as they are no plain arrays with an entry for each step: {listed(left_out)}.",)
        yield Rows(table, origin, done + 1, (done + table.num_rows) / total, notes if left_out else ())
        done += table.num_rows


def _groups(arrays: dict[str, Any], origin: str, request: Request) -> dict[str, dict[str, Any]]:
    """Split the arrays among the outermost groups that hold an anchor."""
    homes = {name.rpartition("/")[0] for name in arrays if plain_name(name.rpartition("/")[2]) in request.anchors}
    if "" in homes or any(plain_name(name) in request.anchors for name in arrays):
        return {"": arrays}
    if not homes:
        raise NoTable(f"{origin} lacks the array that is needed: it has {listed(arrays) or 'none'}")
    depth = min(home.count("/") for home in homes) + 1
    outermost = sorted((home for home in homes if home.count("/") + 1 == depth), key=natural_order)
    groups: dict[str, dict[str, Any]] = {home: {} for home in outermost}
    kinds = {re.sub(r"\d+", "0", home) for home in groups}
    for name, array in arrays.items():
        *parents, rest = name.split("/", depth)
        home = "/".join(parents)
        if home in groups:
            groups[home][rest] = array
        elif re.sub(r"\d+", "0", home) in kinds:
            raise ValueError(f"{origin}: the group {home!r} lacks an array that the groups beside it have. Add it.")
    return groups


def _length(group: dict[str, Any], origin: str, request: Request) -> int:
    name = next(name for name in group if plain_name(name) in request.anchors)
    shape = group[name].shape
    if not shape or math.prod(shape[1:]) != 1:
        raise ValueError(
            f"{origin}: {name!r} has the shape {shape}, but should have one number for each step. Flatten every array "
            "alike, and add one that names each entry's environment (env) or episode (episode)."
        )
    return shape[0]


def _tables(
    group: dict[str, Any], length: int, left_out: dict[str, None], origin: str, request: Request
) -> Iterator[pa.Table]:
    columns = {}
    for name, array in group.items():
        known = plain_name(name) in request.known
        if known and array.shape and array.shape[0] != length:
            raise ValueError(
                f"{origin}: {name!r} has {array.shape[0]} entries for {length} steps. Give one for each step."
            )
        # Observations often have one more entry than there are steps: the state that the last step reached.
        fits = array.shape[0] - length in (0, 1) if array.shape else known and isinstance(array, np.ndarray)
        if fits and array.dtype.kind in "biufUSOMm":
            flag = not array.shape and plain_name(name) in request.once
            array = np.array(request.spread(name, array.item(), length)) if flag else array
            columns[name] = array if array.shape else np.broadcast_to(array, length)
        else:
            left_out[name] = None
    size = batch_rows(sum(math.prod(array.shape[1:]) * array.dtype.itemsize for array in columns.values()))
    wanted = request.select(list(columns))
    for start in range(0, max(length, 1), size):
        rows = slice(start, min(start + size, length))
        yield pa.table({name: _column(columns[name][rows]) for name in wanted})


def _column(array: NDArray[Any]) -> pa.Array:
    if array.ndim > 1 and math.prod(array.shape[1:]) == 1:
        array = array.reshape(-1)
    if array.ndim > 1 and array.size:
        inner = _column(array.reshape(-1))
        for width in array.shape[:0:-1]:
            inner = pa.FixedSizeListArray.from_arrays(inner, width)
        return inner
    if array.ndim == 1 and array.dtype.kind in "biuf":
        native = array.dtype.newbyteorder("=") if array.dtype.kind != "f" or array.itemsize in (4, 8) else np.float64
        return cells.to_arrow(array.astype(native, copy=False))
    column = cells.from_values(array.tolist())
    try:
        return column.cast(pa.string()) if pa.types.is_binary(column.type) else column
    except pa.ArrowInvalid:
        return column
