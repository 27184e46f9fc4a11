"""Reads the shelf's logs for the Your data view, once for each set of options."""

import threading
import warnings
from dataclasses import Field, fields
from functools import lru_cache
from typing import Any

import numpy as np

from rlreturns import episodes as reader
from rlreturns.episodes import Episodes, LogOptions, LogWarning
from rlreturns.explorer import limits
from rlreturns.explorer.settings import Settings
from rlreturns.explorer.shelf import Log, Shelf

_reading = threading.Lock()  # The view asks three questions at once, and they can share one reading.


def _kind(option: Field[Any]) -> str:
    return "text" if option.metadata["metavar"] else "flag"


def option_fields() -> list[dict[str, str]]:
    """The page's inputs for `LogOptions`, named as on the command line, since the reader's messages name them so."""
    described = [(option.name, option.metadata["help"], _kind(option)) for option in fields(LogOptions)]
    described.append(("separate_files", "Read each file by itself.", "flag"))
    return [
        {"name": name, "flag": "--" + name.replace("_", "-"), "help": meaning, "kind": kind}
        for name, meaning, kind in described
    ]


def read_options(settings: Settings) -> LogOptions:
    """The options that the page has filled in."""
    given: dict[str, Any] = {
        option.name: text if _kind(option) == "text" else True
        for option in fields(LogOptions)
        if (text := settings.text(option.name).strip())
    }
    if "episode_length" in given:
        given["episode_length"] = settings.whole("episode_length", "--episode-length", 1, limits.LOG_STEPS)
    if settings.text("separate_files"):
        given["join_files"] = False
    return LogOptions(**given)


def audit(log: Log, options: LogOptions, gamma: float) -> Any:
    """The log's `Audit`, or the reason why it cannot be read at all. Gamma only sizes the findings' effects."""
    found = _audit(log, options, 1.0)
    return found if isinstance(found, str) or not found.findings else _audit(log, options, gamma)


@lru_cache(maxsize=4 * limits.FILES)
def _audit(log: Log, options: LogOptions, gamma: float) -> Any:
    try:
        return reader.check_log(log.path, gamma=gamma, **options.given())
    except (ValueError, OSError) as error:
        return str(error)


@lru_cache(maxsize=4 * limits.FILES)
def _survey(log: Log, options: LogOptions) -> int | str:
    """The log's number of steps, or the reason why it has no episodes to show."""
    found = _audit(log, options, 1.0)
    if isinstance(found, str):
        return found
    if (steps := found.summary.steps + found.summary.unfinished_steps) > limits.LOG_STEPS:
        return _too_long(steps)
    try:
        return _read((log,), options).steps
    except (ValueError, OSError) as error:
        return str(error)


def _too_long(steps: int) -> str:
    return (
        f"That is {steps:,} steps, and the explorer holds up to {limits.LOG_STEPS:,}. Choose fewer logs, or use "
        "rlreturns returns and rlreturns compare."
    )


@lru_cache(maxsize=1)
def _read(logs: tuple[Log, ...], options: LogOptions) -> Episodes:
    with warnings.catch_warnings(action="ignore", category=LogWarning):  # The audit shows these.
        episodes = reader.read_episodes([log.path for log in logs], **options.given())
    names = {str(log.path): log.name for log in logs}
    for label in ("file", "source"):
        episodes.labels[label] = np.array([names.get(path, path) for path in episodes.labels[label]], dtype=object)
    return episodes


def problem(log: Log, options: LogOptions) -> str | None:
    """Why this log is left out of the comparison, if it is."""
    with _reading:
        found = _survey(log, options)
    return found if isinstance(found, str) else None


def chosen(shelf: Shelf, settings: Settings) -> Episodes | None:
    """The episodes of every log that is ticked and readable, or None if there is none."""
    options, skipped = read_options(settings), settings.text("skip").split()
    with _reading:
        surveyed = {log: _survey(log, options) for log in shelf.logs if log.id not in skipped}
        steps = {log: count for log, count in surveyed.items() if isinstance(count, int)}
        if sum(steps.values()) > limits.LOG_STEPS:
            raise ValueError(_too_long(sum(steps.values())))
        return _read(tuple(steps), options) if steps else None
