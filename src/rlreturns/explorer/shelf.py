"""The only files that the explorer reads: those named on its command line, and those dropped on its page."""

import filecmp
import itertools
import re
import shutil
from collections.abc import AsyncIterable, Sequence
from pathlib import Path
from typing import NamedTuple

from rlreturns.explorer import limits
from rlreturns.files.paths import find_files

TOO_LARGE = (
    f"a dropped file can be up to {limits.UPLOAD_BYTES // 10**6} MB. Name a larger one on the command line: "
    "rlreturns explore FILE"
)


class Log(NamedTuple):
    """A file or folder, with the name under which the page shows it."""

    id: str
    name: str
    path: Path
    dropped: bool
    stamp: int = 0
    """Differs once its files have changed, so that what was read from them is not used again."""


def _stamp(path: Path) -> int:
    from rlreturns.files.reading import READERS  # This loads PyArrow, which only logs need.

    return hash(tuple((file, file.stat().st_size, file.stat().st_mtime_ns) for file in find_files(path, READERS)))


class Shelf:
    """The open logs. The page refers to them by id, and never by path. Dropped ones are kept under `uploads`."""

    def __init__(self, named: Sequence[Path], uploads: Path) -> None:
        self._uploads, self._ids = uploads, map(str, itertools.count(1))
        self._logs: dict[str, Log] = {}
        for path in dict.fromkeys(named):
            self._make_room()
            log = Log(next(self._ids), str(path), path, dropped=False, stamp=_stamp(path))
            self._logs[log.id] = log

    @property
    def logs(self) -> list[Log]:
        """Every open log, oldest first."""
        return list(self._logs.values())

    def refresh(self) -> None:
        """Look again at the named logs, which a running job may have added to."""
        for log in self.logs:
            if not log.dropped:
                try:
                    self._logs[log.id] = log._replace(stamp=_stamp(log.path))
                except ValueError, OSError:  # Reading it will say what is wrong.
                    self._logs[log.id] = log._replace(stamp=0)

    async def receive(self, name: str, chunks: AsyncIterable[bytes]) -> str:
        """Keep a copy of a dropped file, and return its id. Its name tells the format, and never the place."""
        self._make_room()
        number = next(self._ids)
        kept = re.sub(r"[^\w.+ -]", "_", name)[-60:].strip(". ") or "log"
        log = Log(number, self._unique(name or kept), self._uploads / number / kept, dropped=True)
        log.path.parent.mkdir()
        try:
            with log.path.open("xb") as file:
                async for chunk in chunks:
                    if file.tell() + len(chunk) > limits.UPLOAD_BYTES:
                        raise ValueError(f"{log.name}: {TOO_LARGE}")
                    file.write(chunk)
            for other in self.logs:
                if (
                    other.path.name in (name, kept)
                    and other.path.is_file()
                    and filecmp.cmp(other.path, log.path, False)
                ):
                    raise ValueError(f"{other.name} is open already. A second copy would count its episodes twice.")
        except BaseException:
            shutil.rmtree(log.path.parent)
            raise
        self._logs[number] = log
        return number

    def remove(self, number: str) -> None:
        """Delete the copy of a dropped file. A file that was named on the command line is never touched."""
        if number in self._logs and self._logs[number].dropped:
            shutil.rmtree(self._logs.pop(number).path.parent)

    def without_copies(self, text: str) -> str:
        """Rewrite a message so that it names each dropped file, and not its copy."""
        for log in self.logs:
            text = text.replace(str(log.path), log.name)
        return text

    def _unique(self, name: str) -> str:
        """Files with one name would be taken for one policy, so the later ones are numbered."""
        stem, dot, suffixes = name.partition(".")
        numbered = (f"{stem} ({copy}){dot}{suffixes}" for copy in itertools.count(2))
        taken = {log.name for log in self.logs}
        return next(free for free in itertools.chain([name], numbered) if free not in taken)

    def _make_room(self) -> None:
        if len(self._logs) >= limits.FILES:
            raise ValueError(f"Up to {limits.FILES} logs can be open. Remove one, or name their folder instead.")
