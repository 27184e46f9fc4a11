"""Reads the shelf's logs for the Your data view, once for each set of options."""

import threading
import warnings
from dataclasses import Field, fields
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from rlreturns import episodes as reader
from rlreturns.episodes import Episodes, LogOptions, LogWarning
from rlreturns.episodes.episodes import totals_refusal
from rlreturns.explorer import limits
from rlreturns.explorer.settings import Settings
from rlreturns.explorer.shelf import Log, Shelf

_reading = threading.Lock()  # The view asks three questions at once, and they can share one reading.
_USUAL_GAMMA = 0.99  # The view opens on it, so its first audit serves twice.


class _Survey(NamedTuple):
    steps: int
    totals_only: bool


def _kind(option: Field[Any]) -> str:
    return "text" if option.metadata["metavar"] else "flag"


def option_fields() -> list[dict[str, str]]:
    """The page's inputs for `LogOptions`, named as on the command line, since the reader's messages name them so."""
    described = [(option.name, option.metadata["help"], _kind(option)) for option in fields(LogOptions)]
    described += [
        ("separate_files", "Read each file by itself.", "flag"),
        ("by", 'The columns that name the policy, or "file".', "text"),
        ("ignore", "Any of run, task and value: pool the runs or the tasks, or leave truncations unfilled.", "text"),
    ]
    return [
        {"name": name, "flag": "--" + name.replace("_", "-"), "help": meaning, "kind": kind}
        for name, meaning, kind in described
    ]


def grouping(settings: Settings) -> dict[str, Any]:
    """The options that are for `evaluate` and `compare`, and not for the reader."""
    listed = {
        name: [word.strip() for word in settings.text(name).split(",") if word.strip()] for name in ("by", "ignore")
    }
    files = {role: "file" for role in ("run", "task") if settings.text(role).strip() == "file"}
    return {name: words for name, words in listed.items() if words} | files


def read_options(settings: Settings) -> LogOptions:
    """The options that the page has filled in."""
    given: dict[str, Any] = {
        option.name: text if _kind(option) == "text" else True
        for option in fields(LogOptions)
        if (text := settings.text(option.name).strip()) and option.name not in grouping(settings)
    }
    if "episode_length" in given:
        given["episode_length"] = settings.whole("episode_length", "--episode-length", 1, limits.LOG_STEPS)
    if settings.text("separate_files"):
        given["join_files"] = False
    return LogOptions(**given)


def audit(log: Log, options: LogOptions, gamma: float) -> Any:
    """The log's `Audit`, or the reason why it cannot be read at all. Gamma only sizes the findings' effects."""
    with _reading:
        found = _audit(log, options, _USUAL_GAMMA)
    return found if isinstance(found, str) or not found.findings else _audit(log, options, gamma)


@lru_cache(maxsize=4 * limits.FILES)
def _audit(log: Log, options: LogOptions, gamma: float) -> Any:
    try:
        return reader.check_log(log.path, gamma=gamma, **options.given())
    except (ValueError, OSError) as error:
        return str(error)


@lru_cache(maxsize=4 * limits.FILES)
def _survey(log: Log, options: LogOptions) -> _Survey | str:
    """What the log holds, or the reason why it has no episodes to show."""
    found = _audit(log, options, _USUAL_GAMMA)
    if isinstance(found, str):
        return found
    if (steps := found.summary.steps + found.summary.unfinished_steps) > limits.LOG_STEPS:
        return _too_long(steps)
    try:
        episodes = _read((log,), options, ())
    except (ValueError, OSError) as error:
        return str(error)
    return _Survey(episodes.steps, episodes.totals_only)


def _too_long(steps: int) -> str:
    return (
        f"That is {steps:,} steps, and the explorer holds up to {limits.LOG_STEPS:,}. Choose fewer logs, or use "
        "rlreturns returns and rlreturns compare."
    )


@lru_cache(maxsize=1)
def _read(logs: tuple[Log, ...], options: LogOptions, labels: tuple[str, ...]) -> Episodes:
    with warnings.catch_warnings(action="ignore", category=LogWarning):  # The audit shows these.
        episodes = reader.read_episodes([log.path for log in logs], labels=labels, **options.given())
    names = {str(log.path): log.name for log in logs}
    for label in ("file", "source"):
        episodes.labels[label] = np.array([names.get(path, path) for path in episodes.labels[label]], dtype=object)
    return episodes


def _usable(shelf: Shelf, settings: Settings) -> tuple[dict[Log, _Survey], dict[Log, str]]:
    """The ticked logs that can be shown together, and the reason for each log that cannot."""
    options, skipped = read_options(settings), settings.text("skip").split()
    surveyed = {log: _survey(log, options) for log in shelf.logs}
    problems = {log: found for log, found in surveyed.items() if isinstance(found, str)}
    ticked = {log: found for log, found in surveyed.items() if isinstance(found, _Survey) and log.id not in skipped}
    gamma = settings.fraction("gamma", "Gamma")
    if gamma < 1 and not all(found.totals_only for found in ticked.values()):
        problems |= {log: totals_refusal(gamma) for log, found in ticked.items() if found.totals_only}
    return {log: found for log, found in ticked.items() if log not in problems}, problems


def problems(shelf: Shelf, settings: Settings) -> dict[Log, str]:
    """Why each log that is left out of the comparison is left out."""
    with _reading:
        return _usable(shelf, settings)[1]


def chosen(shelf: Shelf, settings: Settings) -> Episodes | None:
    """The episodes of every log that is ticked and usable, or None if there is none."""
    labels = tuple(column for column in grouping(settings).get("by", ()) if column != "file")
    with _reading:
        usable, _ = _usable(shelf, settings)
        if (steps := sum(found.steps for found in usable.values())) > limits.LOG_STEPS:
            raise ValueError(_too_long(steps))
        return _read(tuple(usable), read_options(settings), labels) if usable else None
