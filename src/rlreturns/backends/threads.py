"""Helper threads for kernels that release the GIL.

Numba's own threading layers each fail after a fork or when called from two threads, so these are plain Python threads.
"""

import os
import threading
from collections.abc import Callable
from queue import SimpleQueue

_jobs: SimpleQueue[Callable[[], None]] = SimpleQueue()
_helpers: list[threading.Thread] = []


def thread_count() -> int:
    """Return how many threads may work at once: the usable cores, or `NUMBA_NUM_THREADS`."""
    from numba import config

    return int(config.NUMBA_NUM_THREADS)  # type: ignore[attr-defined]


def in_parallel[T](work: Callable[[int], T], parts: int) -> list[T]:
    """Return `[work(0), ..., work(parts - 1)]`, computed by the caller and by whichever helpers are free."""
    unclaimed = iter(range(parts))
    results: dict[int, T] = {}
    errors: list[BaseException] = []
    running: list[threading.Lock] = []

    def claim() -> None:
        busy = threading.Lock()
        with busy:
            running.append(busy)
            try:
                for part in unclaimed:
                    results[part] = work(part)
            except BaseException as error:
                errors.append(error)
                list(unclaimed)

    for index in range(min(parts, thread_count()) - 1):
        if index >= len(_helpers):
            _helpers.append(threading.Thread(target=_serve, args=(_jobs,), name="rlreturns", daemon=True))
            _helpers[-1].start()
        _jobs.put(claim)
    claim()
    for busy in running:  # A helper that has not started by now finds nothing left, so nobody waits for it.
        with busy:
            pass
    if errors:
        raise errors[0]
    return [results[part] for part in range(parts)]


def _serve(jobs: SimpleQueue[Callable[[], None]]) -> None:
    while True:
        jobs.get()()


def _forget_helpers() -> None:
    global _jobs
    _jobs = SimpleQueue()
    _helpers.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_helpers)
