"""Writing a file so that it appears whole or not at all."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: str | Path, *, inputs: Iterable[str | Path] = ()) -> Iterator[Path]:
    """Yield a draft path to write to, which takes the place of `path` only if the block finishes.

    Refuses a `path` that is one of `inputs`, under any name.
    """
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise ValueError(f"Cannot write {path}: the folder {target.parent} does not exist. Create it first.")
    if target.exists():
        if not target.is_file():
            raise ValueError(f"Cannot write {path}: it is not a regular file. Name a file to write.")
        if any(Path(source).exists() and target.samefile(source) for source in inputs):
            raise ValueError(f"Will not overwrite the input {path}. Name another file to write.")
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
