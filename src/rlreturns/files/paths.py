"""Finding the files behind a path, a directory or a glob."""

import errno
import glob
import os
import re
from collections.abc import Collection
from pathlib import Path

from rlreturns.files.streams import format_suffix

_NO_STEPS = {"meta", "videos", "metadata.json"}


def natural_order(name: object) -> list[int | str]:
    """A sort key under which `episode_2` comes before `episode_10`."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"([0-9]+)", str(name)))]


def find_files(source: str | os.PathLike[str], suffixes: Collection[str]) -> list[Path]:
    """Return the file itself, a directory's files that have one of the suffixes, or what a glob matches."""
    path = Path(source).expanduser()
    if path.is_file():
        return [path]
    if path.is_dir():
        found = _inside(path, suffixes)
        if not found:
            raise ValueError(f"The folder {source} holds no table. Files are known by {', '.join(suffixes)}.")
        return found
    if path.exists():
        raise ValueError(f"{source} is not a regular file, so it cannot be read twice. Save it to a file first.")
    matches = [Path(match) for match in sorted(glob.glob(str(path), recursive=True), key=natural_order)]
    files = [file for match in matches for file in (_inside(match, suffixes) if match.is_dir() else [match])]
    if not files:
        raise FileNotFoundError(errno.ENOENT, "No such file, and no file matches it as a pattern", str(source))
    return list(dict.fromkeys(files))


def _inside(folder: Path, suffixes: Collection[str]) -> list[Path]:
    def refuse(error: OSError) -> None:
        raise error

    found, visited = [], set()
    for parent, folders, files in os.walk(folder, onerror=refuse, followlinks=True):
        visited.add(os.path.realpath(parent))
        folders[:] = [name for name in folders if _counts(name) and os.path.realpath(Path(parent, name)) not in visited]
        found += [Path(parent, name) for name in files if _counts(name) and format_suffix(Path(name)) in suffixes]
    return sorted(found, key=natural_order)


def _counts(name: str) -> bool:
    return not name.startswith((".", "_", "~$")) and name not in _NO_STEPS
