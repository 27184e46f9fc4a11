"""Numba compilation with the options and the disk cache that every kernel shares."""

import contextlib
import hashlib
import pickle
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

import numba
import numba.extending
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.runtime import rtsys

intrinsic: Any = numba.extending.intrinsic  # Its own annotation counts the typing context as an argument of each call.


class _Files(IndexDataCacheFile):
    """One file for each kernel, named by its key.

    Numba numbers its files and lists them in an index, so two processes that compile different kernels at once can
    take the same number, and one then loads the other's code.
    """

    def _name(self, key: Any) -> str:
        return f"{self._index_name}.{_digest(repr((key, self._source_stamp, self._version)).encode())}.nbc"

    def save(self, key: Any, data: Any) -> None:
        with contextlib.suppress(OSError):  # A full disk costs the next process a compilation, not this one its result.
            self._save_data(self._name(key), data)

    def load(self, key: Any) -> Any:
        with contextlib.suppress(OSError, EOFError, pickle.UnpicklingError):
            return self._load_data(self._name(key))
        return None


class _Cache(FunctionCache):
    """Numba's cache, which watches only the kernel's own file, made to watch other files too."""

    def __init__(self, function: Callable[..., Any], sources: tuple[str, ...]) -> None:
        super().__init__(function)
        stamp = self._impl.locator.get_source_stamp(), sources
        self._cache_file = _Files(self.cache_path, self._impl.filename_base, stamp)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """Load with Numba's runtime alone. By default it first imports its whole compiler, and SciPy with it."""
        rtsys.initialize(target_context)
        return self._load_overload(sig, target_context)


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:24]


@cache
def _source_digest(module: ModuleType) -> str:
    path = Path(str(module.__file__))
    files = sorted(path.parent.glob("*.py")) if hasattr(module, "__path__") else [path]
    return _digest(b"".join(file.read_bytes() for file in files))


def compiled(*, uses: Iterable[ModuleType] = (), **options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Return a decorator like `numba.njit`: it releases the GIL, keeps NaN's meaning, and caches where it can.

    `uses` lists the other modules or packages that are compiled into the kernel, so that editing them renews the cache.
    """
    options = {"nogil": True, "fastmath": {"contract"}, "error_model": "numpy", **options}

    def decorate(function: Callable[..., Any]) -> Any:
        kernel = numba.njit(**options)(function)
        with contextlib.suppress(RuntimeError):  # Raised where no cache folder is writable.
            kernel._cache = _Cache(function, tuple(map(_source_digest, uses)))
        return kernel

    return decorate
