"""Loops that Numba compiles on first use, and that a one-off run on a small model can leave to Python instead."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Any

import numpy as np

_interpreting = ContextVar("interpreting", default=False)
_unregistered: list[Callable[..., Any]] = []
_lock = threading.Lock()


@contextmanager
def interpreted(wanted: bool = True) -> Iterator[None]:
    """Run kernels as plain Python within the block: the same results, without the wait for Numba."""
    token = _interpreting.set(wanted)
    try:
        yield
    finally:
        _interpreting.reset(token)


def helper[F: Callable[..., Any]](function: F) -> F:
    """Mark a function that kernels in the same file call."""
    _unregistered.append(function)
    return function


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Mark a loop over arrays that Python calls."""
    machine_code: list[Callable[..., Any]] = []

    @wraps(function)
    def run(*arguments: Any) -> Any:
        if _interpreting.get():
            with np.errstate(all="ignore"):
                return function(*arguments)
        if not machine_code:
            machine_code.append(_compile(function))
        return machine_code[0](*arguments)

    return run


def _compile(function: Callable[..., Any]) -> Callable[..., Any]:
    from numba.extending import register_jitable

    from rlreturns.backends.jit import compiled

    # No fused multiply-adds: error-free sums rely on each rounding, and Python must get the same bits.
    with _lock:
        while _unregistered:
            register_jitable(fastmath=False, error_model="numpy", forceinline=True)(_unregistered.pop())
    return compiled(fastmath=False)(function)
