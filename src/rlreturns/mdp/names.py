"""Names of states and actions: how they are numbered, found and shown."""

import difflib
from collections.abc import Hashable, Iterable, Sequence
from itertools import islice
from typing import Any

import numpy as np

from rlreturns.display.tables import printable
from rlreturns.mdp.system import Ints


def text(name: Hashable) -> str:
    """Return a name as a JSON key or the command line has it: the cell `(2, 3)` is `2,3`."""
    return ",".join(map(str, name)) if isinstance(name, tuple) else str(name)


def shown(name: Hashable) -> str:
    """Return a name for use in a sentence."""
    return f"'{printable(name)}'" if isinstance(name, str) else printable(str(name))


def listed(names: Iterable[Hashable], most: int = 8) -> str:
    """Return the first few names, for use in a sentence."""
    few = list(islice(names, most + 1))
    return ", ".join(map(shown, few[:most])) + (", ..." if len(few) > most else "")


class Finder:
    """Finds a name's position, given the name or its text."""

    def __init__(self, kind: str, names: Sequence[Hashable]) -> None:
        self._kind, self._names = kind, names
        self._positions: dict[Hashable, int] = {}

    def __call__(self, name: Any) -> int:
        name = tuple(name) if isinstance(name, list) else name
        if isinstance(self._names, range) and isinstance(name, int | np.integer) and int(name) in self._names:
            return self._names.index(int(name))
        if not self._positions:
            positions: dict[Hashable, int] = {text(known): i for i, known in enumerate(self._names)}
            self._positions = positions | {known: i for i, known in enumerate(self._names)}
        for key in (name, str(name).replace(" ", "").strip("()")):
            if isinstance(key, Hashable) and key in self._positions:
                return self._positions[key]
        near = difflib.get_close_matches(str(name), [text(known) for known in islice(self._names, 1000)], 1)
        hint = f"Did you mean {printable(near[0])}? " if near and isinstance(self._names[0], str) else ""
        raise ValueError(f"There is no {self._kind} {shown(name)}. {hint}The {self._kind}s are {listed(self._names)}.")


def numbered(labels: Any, *, own_numbers: bool = False) -> tuple[Sequence[Hashable], Ints]:
    """Return the distinct labels and each label's position: numbers in order, anything else as it first appears.

    With `own_numbers`, small whole numbers are their own positions, even if some go unused.
    """
    if not isinstance(labels, np.ndarray):
        labels = list(labels)
        if all(isinstance(label, int | float | np.number) for label in labels):
            labels = np.array(labels)
    if isinstance(labels, np.ndarray) and labels.ndim == 1 and labels.dtype.kind in "biuf":
        if labels.dtype.kind == "f" and (np.abs(labels) < 2**53).all() and (labels == np.round(labels)).all():
            labels = labels.astype(np.int64)
        if own_numbers and labels.dtype.kind in "iu" and labels.size and 0 <= labels.min() <= labels.max() < 1000:
            return range(int(labels.max()) + 1), labels
        names, positions = np.unique(labels, return_inverse=True)
        return names.tolist(), positions
    found: dict[Hashable, int] = {}
    items = labels.tolist() if isinstance(labels, np.ndarray) else labels
    codes = [found.setdefault(_hashable(item), len(found)) for item in items]
    return list(found), np.array(codes, np.int64)


def _hashable(item: Any) -> Hashable:
    if isinstance(item, np.ndarray | np.generic):
        item = item.tolist()
    return tuple(map(_hashable, item)) if isinstance(item, list) else item
