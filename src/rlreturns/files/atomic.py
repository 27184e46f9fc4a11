"""Writing a file so that it appears whole or not at all."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path


def refuse_inputs(path: str | Path, inputs: Iterable[str | Path]) -> None:
    """Raise an error if `path` is one of `inputs`, under any name."""
    if Path(path).exists() and any(Path(source).exists() and Path(path).samefile(source) for source in inputs):
        raise ValueError(f"Will not overwrite the input {path}. Name another file to write.")


@contextmanager
def replacing(path: str | Path, *, inputs: Iterable[str | Path] = ()) -> Iterator[Path]:
    """Yield a draft path to write to, which takes the place of `path` only if the block finishes."""
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise ValueError(f"Cannot write {path}: the folder {target.parent} does not exist. Create it first.")
    if target.exists() and not target.is_file():
        raise ValueError(f"Cannot write {path}: it is not a regular file. Name a file to write.")
    refuse_inputs(path, inputs)
    draft = target.with_name(f".{target.name}.{os.urandom(4).hex()}.part")
    try:
        draft.touch(exist_ok=False)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    try:
        if target.exists():
            shutil.copymode(target, draft)
        yield draft
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
