"""Whatever the user passes, as `Episodes`: one log, or one for each policy."""

from collections.abc import Mapping, Sequence
from numbers import Real
from os import PathLike
from typing import Any

import numpy as np

from rlreturns.episodes import Episodes

_MISSING = {"next_value": np.nan, "value": np.nan, "duration": 1.0}


def by_policy(source: Any, options: Mapping[str, Any]) -> Mapping[Any, Any] | None:
    """Return each policy's source, if `source` is a dict of them or a list of `Episodes`, and not one log."""
    if _several(source):
        return dict(enumerate(source, start=1))
    if not isinstance(source, Mapping) or not source:
        return None
    if all(map(_is_log, source.values())):
        return source
    from rlreturns.episodes.dialects import ALIASES, BOUNDARIES
    from rlreturns.files.rows import plain_name

    flat = any(_depth(part) == 1 and not isinstance(part[0], str) for part in source.values())
    columns = {alias for role in ("reward", "total", *(BOUNDARIES if flat else ())) for alias in ALIASES[role]}
    columns.add(plain_name(str(options.get("reward", "reward"))))
    return None if any(plain_name(str(name)) in columns for name in source) else source


def is_read(source: Any) -> bool:
    """Say whether `source` is `Episodes` already, or a list of them."""
    return isinstance(source, Episodes) or _several(source)


def load(source: Any, columns: Mapping[str, Any], options: Mapping[str, Any]) -> Episodes:
    """Return `source` as Episodes. If it has yet to be read, `columns` and `options` say how."""
    if is_read(source):
        if options:
            raise ValueError(f"These episodes are already read. Pass {', '.join(options)} to read_episodes instead.")
        return source if isinstance(source, Episodes) else _joined(source)
    if isinstance(source, Mapping) and any(isinstance(part, Episodes | PathLike) for part in source.values()):
        raise ValueError("A dict of logs may be runs or tasks. Pass runs as a list, and tasks in a column named task.")
    if isinstance(source, list | tuple) and _depth(source) == 3:
        return _joined([load(run, columns, options) for run in source])
    if _depth(source) == 1 and isinstance(source[0], Real) and not options:
        raise ValueError(
            "A flat list of numbers may be episodes or steps. Pass totals=True if each is an episode's total, or else "
            "a list of rewards for each episode."
        )
    from rlreturns.episodes import read_episodes

    return read_episodes(source, **columns, **options)


def _several(source: Any) -> bool:
    return isinstance(source, list | tuple) and bool(source) and all(isinstance(log, Episodes) for log in source)


def _is_log(source: Any) -> bool:
    if isinstance(source, list | tuple):
        return bool(source) and all(isinstance(log, PathLike) or hasattr(log, "columns") for log in source)
    return isinstance(source, str | PathLike | Mapping) or hasattr(source, "columns")


def _depth(source: Any) -> int:
    """Return how deeply lists or arrays nest, going by their first entries."""
    nests = isinstance(source, list | tuple) or (isinstance(source, np.ndarray) and source.ndim > 0)
    return 1 + _depth(source[0]) if nests and len(source) else 0


def _joined(logs: Sequence[Episodes]) -> Episodes:
    """Lay one policy's logs end to end. Each is a run, unless all of them label their runs themselves."""

    def chain(name: str) -> Any:
        return np.concatenate([getattr(log, name) for log in logs])

    labels = {
        name: np.concatenate([log.labels[name].astype(object) for log in logs])
        for name in logs[0].labels
        if all(name in log.labels for log in logs)
    }
    labels.setdefault("run", np.repeat(np.arange(len(logs)), list(map(len, logs))))
    columns = {
        name: np.concatenate([log.columns.get(name, np.full(len(log.rewards), missing)) for log in logs])
        for name, missing in _MISSING.items()
        if any(name in log.columns for log in logs)
    }
    offsets = np.concatenate([[0], *(np.diff(log.offsets) for log in logs)]).cumsum()
    notes = [note for log in logs for note in log.notes]
    whole = Episodes(chain("rewards"), offsets, chain("ends"), labels=labels, columns=columns, notes=notes)
    whole.lengths, whole.totals_only = chain("lengths"), any(log.totals_only for log in logs)
    return whole
