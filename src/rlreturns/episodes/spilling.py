"""Tables that may outgrow memory: a shuffled log has as many runs as rows."""

import errno
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO

import numpy as np

from rlreturns.episodes.keys import Ints, Records, stable_order
from rlreturns.episodes.runs import HAS_ID

PAGE_RUNS = 1 << 20
"""How many runs are held in memory before they go to disk."""
PARTITION_RUNS = 1 << 16
"""How many of those on disk are joined at a time: few enough to stay in the processor's cache."""

_BUCKET_BITS = 12


class Shelf:
    """A temporary file of records. It has no name, so nothing is left of it however the process ends."""

    def __init__(self) -> None:
        self._file: IO[bytes] | None = None
        self._size = 0

    def reserve(self, size: int) -> int:
        """Return the address of `size` fresh bytes."""
        self._size += size
        return self._size - size

    def write(self, records: Records, address: int | None = None) -> int:
        """Store records, at the end unless an address is given, and return their address."""
        address = self.reserve(records.nbytes) if address is None else address
        try:
            self._file = self._file or tempfile.TemporaryFile(prefix="rlreturns-")  # noqa: SIM115
            self._file.seek(address)
            self._file.write(records.view(np.uint8).data)
            self._file.flush()
        except OSError as error:
            remedy = "Free some space there, or set TMPDIR to a larger disk"
            raise OSError(error.errno or errno.EIO, f"{error.strerror}. {remedy}", tempfile.gettempdir()) from None
        return address

    def read(self, address: int, records: Records) -> Records:
        """Fill `records` from an address."""
        assert self._file is not None
        self._file.seek(address)
        self._file.readinto(records.view(np.uint8).data)  # type: ignore[attr-defined]
        return records

    def close(self) -> None:
        """Give the space back."""
        if self._file is not None:
            self._file.raw.close()  # type: ignore[attr-defined]


@dataclass
class _Page:
    """Consecutive runs on the shelf, sorted into buckets by id, with the order that sorted them and their links."""

    bounds: Ints
    runs: int
    order: int
    links: int = -1


class RunStore:
    """Takes runs in reading order, serves them in partitions that keep each id whole, and gives links back in order."""

    def __init__(self, shelf: Shelf) -> None:
        self._shelf = shelf
        self._held: list[Records] = []
        self._count = 0
        self._pages: list[_Page] = []
        self._links: Records = np.zeros(0)

    @property
    def spilled(self) -> bool:
        """Whether the runs were too many to hold."""
        return bool(self._pages)

    def add(self, runs: Records) -> None:
        """Append runs."""
        if self._count >= PAGE_RUNS:
            self._spill()
        self._held.append(runs)
        self._count += len(runs)
        self._kind = runs.dtype

    def _take(self) -> Records:
        runs = np.concatenate([runs.view(np.uint8) for runs in self._held]).view(self._kind)
        self._held, self._count = [], 0
        return runs

    def _spill(self) -> None:
        runs = self._take()
        key = np.where(runs["marks"] & HAS_ID, runs["id"], runs["id"] + runs["lane"]).astype(np.uint64)
        buckets = (key * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(64 - _BUCKET_BITS)).astype(np.int64)
        order = stable_order(buckets)
        bounds = np.searchsorted(buckets[order], np.arange((1 << _BUCKET_BITS) + 1))
        self._pages.append(_Page(bounds, self._shelf.write(runs.take(order)), self._shelf.write(order.astype("i4"))))

    def partitions(self) -> Iterator[tuple[Records, float]]:
        """Yield each partition with the share done after it. Call `link` for each before taking the next."""
        if not self.spilled:
            yield self._take(), 1.0
            return
        self._spill()
        before = np.sum([page.bounds for page in self._pages], axis=0)
        low = 0
        while before[low] < before[-1]:
            high = int(np.searchsorted(before, before[low] + PARTITION_RUNS, side="right")) - 1
            high = max(high, int(np.searchsorted(before, before[low], side="right")))
            self._buckets = low, high
            runs = np.empty(before[high] - before[low], self._kind)
            for page, start, piece in self._pieces(runs):
                self._shelf.read(page.runs + start * runs.itemsize, piece)
            yield runs, before[high] / before[-1]
            low = high

    def _pieces(self, records: Records) -> Iterator[tuple[_Page, int, Records]]:
        """Split the records of the current partition by page, each with its position there."""
        done = 0
        for page in self._pages:
            start, stop = (int(page.bounds[bucket]) for bucket in self._buckets)
            yield page, start, records[done : done + stop - start]
            done += stop - start

    def link(self, links: Records) -> None:
        """Store a link for each run of the current partition."""
        self._links = links
        for page, start, piece in self._pieces(links):
            if page.links < 0:
                page.links = self._shelf.reserve(int(page.bounds[-1]) * links.itemsize)
            self._shelf.write(piece, page.links + start * links.itemsize)

    def links(self, counts: list[int]) -> Iterator[Records]:
        """Yield the links in reading order, so many at a time. The counts are those of the calls to `add`."""
        pages, links = iter(self._pages), self._links[:0] if self.spilled else self._links
        for count in counts:
            if not len(links):
                page = next(pages)
                order = self._shelf.read(page.order, np.empty(page.bounds[-1], "i4"))
                back = np.empty(len(order), np.int64)
                back[order] = np.arange(len(order))
                links = self._shelf.read(page.links, np.empty(len(order), links.dtype)).take(back)
            yield links[:count]
            links = links[count:]
