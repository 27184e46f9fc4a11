"""Opening a file that may be compressed, as bytes or as text."""

import codecs
import io
import lzma
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa

COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd", ".lz4": "lz4", ".xz": "xz"}


def format_suffix(path: Path) -> str:
    """Return the suffix that names a file's format, in lower case: `.csv` for `LOG.CSV.gz`."""
    return (Path(path.stem) if path.suffix.lower() in COMPRESSIONS else path).suffix.lower()


@contextmanager
def open_bytes(path: Path) -> Iterator[tuple[Any, Callable[[], float]]]:
    """Yield a file's decompressed bytes as a stream, and a function that tells the share read so far."""
    compression = COMPRESSIONS.get(path.suffix.lower())
    size = max(path.stat().st_size, 1)
    with (
        path.open("rb") as raw,
        lzma.LZMAFile(raw) if compression == "xz" else pa.input_stream(raw, compression=compression) as stream,
    ):
        yield stream, lambda: raw.tell() / size


@contextmanager
def open_text(path: Path, encoding: str) -> Iterator[tuple[io.TextIOWrapper, Callable[[], float]]]:
    """Like `open_bytes`, but decoded, without a byte-order mark, and with every line ending in a newline."""
    try:
        codec = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
        "".encode(codec)
    except LookupError:
        raise ValueError(f"There is no text encoding {encoding!r}. Try utf-8, utf-16 or cp1252.") from None
    with open_bytes(path) as (stream, progress):
        try:
            yield io.TextIOWrapper(stream, encoding=codec), progress
        except UnicodeError:
            raise ValueError(
                f"{path} is not {encoding} text. Name its encoding, such as --encoding cp1252 or --encoding utf-16, "
                "or, if it is not text, give it the suffix of its format."
            ) from None


@contextmanager
def seekable(path: Path) -> Iterator[Path]:
    """Yield the path itself or, if the file is compressed as a whole, that of a temporary plain copy."""
    with path.open("rb") as file:
        parquet = file.read(4) == b"PAR1"  # `.parquet.gz` often means only that the pages inside use gzip.
    if parquet or path.suffix.lower() not in COMPRESSIONS:
        yield path
        return
    with tempfile.TemporaryDirectory(prefix="rlreturns-") as folder:
        copy = Path(folder, path.stem)
        with open_bytes(path) as (stream, _), copy.open("wb") as target:
            shutil.copyfileobj(stream, target)
        yield copy
