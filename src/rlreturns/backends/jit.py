"""Numba compilation with the options and the disk cache that every kernel shares."""

import contextlib
import hashlib
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

import numba
from numba.core.caching import FunctionCache


class _Cache(FunctionCache):
    """Numba's cache, which watches only the kernel's own file, with other files' source added to its key."""

    def __init__(self, function: Callable[..., Any], sources: tuple[str, ...]) -> None:
        super().__init__(function)
        self._sources = sources

    def _index_key(self, sig: Any, codegen: Any) -> Any:
        return super()._index_key(sig, codegen), self._sources

    def save_overload(self, sig: Any, data: Any) -> None:
        with contextlib.suppress(OSError):  # A full disk costs the next process a compilation, not this one its result.
            super().save_overload(sig, data)


@cache
def _digest(module: ModuleType) -> str:
    return hashlib.sha256(Path(str(module.__file__)).read_bytes()).hexdigest()


def compiled(*, uses: Iterable[ModuleType] = (), **options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Return a decorator like `numba.njit`: it releases the GIL, keeps NaN's meaning, and caches where it can.

    `uses` lists the other modules whose functions are compiled into the kernel, so that editing them renews the cache.
    """
    options = {"nogil": True, "fastmath": {"contract"}, "error_model": "numpy", **options}

    def decorate(function: Callable[..., Any]) -> Any:
        kernel = numba.njit(**options)(function)
        with contextlib.suppress(RuntimeError):  # Raised where no cache folder is writable.
            kernel._cache = _Cache(function, tuple(map(_digest, uses)))
        return kernel

    return decorate
