"""Gets the library ready in the background, and spares the first questions the wait for it."""

import gc
import sys
import threading
from contextlib import AbstractContextManager, suppress

from rlreturns.explorer.answers import data, sampling, worlds
from rlreturns.explorer.settings import Settings
from rlreturns.explorer.shelf import Shelf
from rlreturns.mdp.kernels import interpreted

_QUICK_IN_PYTHON = ("world", "cell", "breakpoints", "race", "step", "check")
_SMALL_MAP = 200  # Characters, or about 100 cells.
_ready = threading.Event()


def warm_up(shelf: Shelf) -> None:
    """Read the named logs, which the page opens on. Then ask about a small world, which compiles the kernels."""
    sys.setswitchinterval(0.0002)  # An answer gives way at many NumPy calls, and would wait 5 ms for each turn.
    state = worlds.presets(Settings({}))["slippery"][0]["state"]
    settings = Settings(state | {"policy": "best", "seed": "1", "lam": "0.5"})
    with suppress(ValueError, OSError, MemoryError):  # The page will ask the same, and be told why not.
        data.policies(shelf, settings)
    for answer in (sampling.episodes, sampling.learners, worlds.changes):
        answer(settings)
    _ready.set()
    gc.freeze()  # Numba leaves so many objects that a full collection would stall a slider move.


def without_waiting(question: str, settings: Settings) -> AbstractContextManager[None]:
    """Until the kernels are ready, run them as plain Python, to the same results, for a small world without slip."""
    small = len(settings.text("map")) <= _SMALL_MAP and settings.text("slip") in ("", "0")
    return interpreted(small and question in _QUICK_IN_PYTHON and not _ready.is_set())
