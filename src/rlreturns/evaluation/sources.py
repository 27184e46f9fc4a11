"""Whatever the user passes, as `Episodes`: one log, or one for each policy."""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any

import numpy as np

from rlreturns.episodes import Episodes

_MISSING = {"next_value": np.nan, "value": np.nan, "duration": 1.0}


def by_policy(source: Any) -> Mapping[Any, Any] | None:
    """Return each policy's source, if `source` is a dict of them or a list of `Episodes`, and not one log."""
    if _several(source):
        return dict(enumerate(source, start=1))
    if not isinstance(source, Mapping) or not source:
        return None
    if all(map(_is_log, source.values())):
        return source
    logs = all(_is_log(log) or _reward_lists(log) for log in source.values())
    return source if logs and not any("reward" in str(name).lower() for name in source) else None


def is_read(source: Any) -> bool:
    """Say whether `source` is `Episodes` already, or a list of them."""
    return isinstance(source, Episodes) or _several(source)


def load(source: Any, columns: Mapping[str, Any], options: Mapping[str, Any]) -> Episodes:
    """Return `source` as Episodes. If it has yet to be read, `columns` and `options` say how."""
    if is_read(source):
        if options:
            raise ValueError(f"These episodes are already read. Pass {', '.join(options)} to read_episodes instead.")
        return source if isinstance(source, Episodes) else _joined(source)
    import pyarrow

    from rlreturns.episodes import read_episodes

    log = read_episodes(source, **columns, **options)
    pyarrow.default_memory_pool().release_unused()  # Reading leaves it holding about as much as the rewards take.
    return log


def _several(source: Any) -> bool:
    return isinstance(source, list | tuple) and bool(source) and all(isinstance(log, Episodes) for log in source)


def _is_log(source: Any) -> bool:
    if isinstance(source, list | tuple):
        return bool(source) and all(isinstance(log, PathLike) or hasattr(log, "columns") for log in source)
    return isinstance(source, str | PathLike | Mapping) or hasattr(source, "columns")


def _reward_lists(source: Any) -> bool:
    """Say whether `source` is a list of reward lists or of paths, as a column of a log could also be."""
    return isinstance(source, list | tuple) and bool(source) and (isinstance(source[0], str) or np.ndim(source[0]) == 1)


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
