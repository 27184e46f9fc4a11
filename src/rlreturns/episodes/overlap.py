"""Reading, computing and writing batches at the same time, with only a few in memory."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

_MOST_WORKERS = 6


def overlapped[T, R](work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """Yield `work(item)` in order, while one thread fetches the next items and others work on them."""
    count = min(os.process_cpu_count() or 1, _MOST_WORKERS)
    source = iter(items)
    reader, workers = ThreadPoolExecutor(1), ThreadPoolExecutor(count)

    def fetch() -> Future[R] | None:
        return next((workers.submit(work, item) for item in source), None)

    try:
        ahead = deque(reader.submit(fetch) for _ in range(count + 1))
        while (working := ahead.popleft().result()) is not None:
            ahead.append(reader.submit(fetch))
            yield working.result()
    finally:
        reader.shutdown(cancel_futures=True)
        workers.shutdown(cancel_futures=True)
