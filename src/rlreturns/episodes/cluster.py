"""Both passes on a Dask cluster, one task for each file. Only runs and links travel, and the client joins them.

Tasks change nothing but their own part file, which appears whole, so Dask may repeat them when a worker dies.
"""

import shutil
import tempfile
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from rlreturns import extras
from rlreturns.episodes.keys import Records
from rlreturns.episodes.log import Log, Piece, survey
from rlreturns.episodes.runs import Job
from rlreturns.episodes.sources import Part
from rlreturns.episodes.steps import Layout, encoded_steps
from rlreturns.files.atomic import replacing
from rlreturns.files.writing import Format

CONNECT_SECONDS = 10
WORKER_SECONDS = 120


def connected(scheduler: Any, parts: list[Part]) -> AbstractContextManager[Cluster | None]:
    """Return a context with the cluster at an address, or with None if there is no address."""
    return nullcontext() if scheduler is None else closing(Cluster(scheduler, parts))


class Cluster:
    """A connection to a scheduler, whose workers see the input files and the output's folder under the same paths."""

    def __init__(self, scheduler: Any, parts: list[Part]) -> None:
        if not all(isinstance(part.source, Path) for part in parts):
            raise ValueError("A cluster shares out files. Save the table to files, or leave the scheduler out.")
        self._dask = extras.require("distributed", extra="dask")
        self._owned = not isinstance(scheduler, self._dask.Client)
        try:
            self._client = (
                self._dask.Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
                if self._owned
                else scheduler
            )
        except (OSError, ValueError) as error:
            raise ValueError(
                f"No Dask scheduler answers at {scheduler} ({error}). Start one with `dask scheduler`, and pass the "
                "address that it prints."
            ) from None

    def close(self) -> None:
        """Disconnect, unless the client is the caller's own."""
        if self._owned:
            self._client.close()

    def survey(self, parts: list[Part], job: Job) -> Iterator[Piece]:
        """Run the first pass."""
        tasks = ((_survey, replace(part, source=part.source.absolute()), job) for part in list(parts))
        for part, pieces in self._results(tasks):
            parts[part.index] = part
            yield from pieces

    def encoded(self, log: Log, columns: Layout, form: Format, draft: Path) -> Generator[tuple[Any, int]]:
        """Run the second pass into part files beside the output, and yield their contents in order."""
        parts, links = log.read_parts(), log.links()
        batches = np.bincount([piece.part.index for piece in log.pieces])
        folder = Path(tempfile.mkdtemp(prefix=f"{draft.name}.", dir=draft.parent))
        folder.chmod(draft.parent.stat().st_mode)  # Workers may run as another user.

        def tasks() -> Iterator[tuple[Any, ...]]:
            for part in parts:
                its_links = [next(links) for _ in range(batches[part.index])]
                yield _write, part, log.job, columns, its_links, form, part is parts[0], folder / str(part.index)

        try:
            for part, path in zip(parts, self._results(tasks()), strict=True):
                rows = int(log.rows[part.index])
                for data in form.reread(path):
                    yield data, rows
                    rows = 0
                path.unlink()
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def _results(self, tasks: Iterable[tuple[Any, ...]]) -> Iterator[Any]:
        """Run tasks, each a function and its arguments, and yield the results in order. Only a few wait at a time."""
        ahead: deque[Any] = deque()
        width = 4 * max(sum(self._client.nthreads().values()), 4)
        try:
            for task in tasks:
                ahead.append(self._client.submit(_run, _Sealed(task), pure=False))
                if len(ahead) > width:
                    yield self._result(ahead[0])
                    ahead.popleft()
            while ahead:
                yield self._result(ahead[0])
                ahead.popleft()
        finally:
            for future in ahead:
                future.release()

    def _result(self, future: Any) -> Any:
        idle = 0
        while idle < WORKER_SECONDS:
            try:
                return future.result(timeout=1)
            except TimeoutError:
                idle = 0 if self._client.nthreads() else idle + 1
            except FileNotFoundError as error:
                raise ValueError(
                    f"A worker cannot find {error.filename}. Put the files where all can see them."
                ) from None
            except (self._dask.KilledWorker, self._dask.client.FutureCancelledError) as error:
                raise ValueError(f"The cluster gave up on a file: {error} Check its log, and run again.") from None
        raise ValueError(
            f"The cluster has had no worker for {WORKER_SECONDS} s. Start some with `dask worker ADDRESS`."
        )


class _Sealed:
    """Keeps Dask from searching a task's arguments for more tasks."""

    def __init__(self, task: tuple[Any, ...]) -> None:
        self.task = task


def _run(sealed: _Sealed) -> Any:
    function, *arguments = sealed.task
    return function(*arguments)


def _survey(part: Part, job: Job) -> tuple[Part, list[Piece]]:
    part = replace(part, notes={})
    return part, list(survey([part], job))


def _write(part: Part, job: Job, columns: Layout, links: list[Records], form: Format, first: bool, path: Path) -> Path:
    with replacing(path) as draft:
        form.write(draft, (data for data, _ in encoded_steps([part], job, columns, links, form, header=first)))
    return path
