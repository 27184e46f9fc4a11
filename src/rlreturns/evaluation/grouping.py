"""Each policy's episodes, with their runs and tasks."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rlreturns.episodes import Episodes
from rlreturns.evaluation import paths, sources

Indices = NDArray[np.int64]

IGNORABLE = ("run", "task", "value")
_FILE = "file"  # A label that every log read from files has, without being a column of it.


class Numbered(NamedTuple):
    """Distinct labels as text in natural order, and each entry's place among them. Without labels, no names."""

    names: list[str]
    codes: Indices


@dataclass(frozen=True)
class Group:
    """The episodes `members` of `log` belong to the policy `name`. `runs` and `tasks` have an entry for each member."""

    name: str
    log: Episodes
    members: Indices
    runs: Numbered
    tasks: Numbered
    runs_are_files: bool
    """Whether the runs were taken from the paths, with nothing to say that they are runs."""
    value: str | None
    """The column that fills truncated episodes."""


@dataclass(frozen=True)
class Roles:
    """The labels or columns that the user named for policies, runs and tasks, and the roles to leave empty."""

    by: Sequence[str]
    run: str | None
    task: str | None
    ignore: Collection[str]

    def __post_init__(self) -> None:
        for role in self.ignore:
            if role not in IGNORABLE:
                raise ValueError(f"Cannot ignore {role!r}. Choose from {', '.join(IGNORABLE)}.")

    @property
    def named_by(self) -> Sequence[str]:
        """`by`, unless it only says "policy", which is what is looked for anyway."""
        return [] if list(self.by) == ["policy"] else self.by

    @property
    def columns(self) -> dict[str, Any]:
        """The keywords that make `read_episodes` keep the columns named."""
        named = {role: name for role, name in (("run", self.run), ("task", self.task)) if name and name != _FILE}
        return {"labels": [name for name in self.named_by if name != _FILE], **named}


def split(source: Any, roles: Roles, options: Mapping[str, Any], *, most: int) -> list[Group]:
    """Return at most `most` policies, in the natural order of their names."""
    given = sources.by_policy(source, options)
    groups: list[Group] = []
    for key, part in (given or {None: source}).items():
        try:
            log = sources.load(part, roles.columns, options)
        except ValueError as error:
            if given:
                raise ValueError(f"Policy {str(key)!r}: {error}") from None
            raise
        if not len(log):
            whose = f" of {str(key)!r}" if given else ""
            raise ValueError(f"There are no episodes{whose} to evaluate. Pass a log with at least one.")
        names, codes = _policies(log, roles.named_by, by_source=not given)
        if given:  # An entry that holds several policies is never pooled.
            names = [f"{key}, {name}" for name in names] if len(names) > 1 else [str(key)]
        if (count := max(len(groups) + len(names), len(given or ()))) > most:
            raise ValueError(
                f"There are {count:,} policies, and the limit is {most:,}. Give fewer, or name the column that tells "
                "them apart with --by (by= in Python)."
            )
        members = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])
        groups += [_group(*one, log, roles, read=not sources.is_read(part)) for one in zip(names, members, strict=True)]
    if len({group.name for group in groups}) < len(groups):
        raise ValueError("Two policies have the same name once it is written as text. Rename one.")
    return sorted(groups, key=lambda group: natural(group.name))


def natural(text: str) -> tuple[list[Any], str]:
    """Return a sort key under which "run2" comes before "run10"."""
    return [(len(part), part) if index % 2 else part for index, part in enumerate(re.split(r"([0-9]+)", text))], text


def numbered(labels: NDArray[Any] | Sequence[str]) -> Numbered:
    """Return the distinct labels as text in natural order, and each entry's place among them."""
    labels = labels if isinstance(labels, np.ndarray) else np.array(labels, dtype=object)
    if labels.dtype.kind in "iu" and labels.min(initial=0) == 0:
        distinct, codes = np.unique(labels, return_inverse=True)
        return Numbered(list(map(str, distinct.tolist())), codes)
    firsts = np.flatnonzero(np.concatenate([[True], labels[1:] != labels[:-1]]))[: len(labels)]
    texts = [str(label) for label in labels[firsts].tolist()]
    names = sorted(set(texts), key=natural)
    places = {name: place for place, name in enumerate(names)}
    codes = np.array([places[text] for text in texts], np.int64)
    return Numbered(names, np.repeat(codes, np.diff(firsts, append=len(labels))))


def _renamed(labels: Numbered, names: list[str]) -> Numbered:
    """Return the labels under new names, of which some may coincide."""
    merged = numbered(names)
    return Numbered(merged.names, merged.codes[labels.codes])


def _group(name: str, members: Indices, log: Episodes, roles: Roles, *, read: bool) -> Group:
    """Find a policy's runs and tasks. If the log was `read` here, the columns named are under their roles."""
    nothing = Numbered([], np.zeros(len(members), np.int64))

    def number(role: str, column: str | None) -> Numbered:
        if role in roles.ignore or (column or "").lower() == "none" or (column is None and role not in log.labels):
            return nothing
        found = numbered(_label(log, role if column is None or (read and column != _FILE) else column)[members])
        if column == _FILE:  # `ppo/pong.csv` and `dqn/pong.csv` are the same task.
            names = paths.short_names(found.names)
            return _renamed(found, list(map(paths.without_runs, names)) if role == "task" else names)
        return nothing if found.names == [""] else found

    runs, supposed = number("run", roles.run), False
    if roles.run is None and "run" not in roles.ignore and _FILE in log.labels:
        files = numbered(log.labels[_FILE][members])
        named = paths.named_runs(files.names)
        # Inside files that are named as runs, a column called only "seed" may hold the seeds of the evaluation.
        if named and (not runs.names or (len(set(named)) > 1 and _runs_are_seeds(log, members))):
            runs = _renamed(files, named)
        elif not runs.names and roles.task != _FILE:
            guess = _renamed(files, paths.supposed_runs(files.names))
            if supposed := 1 < len(guess.names) < len(members):
                runs = guess
    values = [column for column in ("next_value", "value") if column in log.columns and "value" not in roles.ignore]
    return Group(name, log, members, runs, number("task", roles.task), supposed, values[0] if values else None)


def _runs_are_seeds(log: Episodes, members: Indices) -> bool:
    seeds = [values[members] for label, values in log.labels.items() if label.casefold() == "seed"]
    return bool(seeds) and np.array_equal(seeds[0], log.labels["run"][members])


def _label(log: Episodes, name: str) -> NDArray[Any]:
    for known in sorted(log.labels, key=lambda known: known != name):
        if known.casefold() == name.casefold():
            return log.labels[known]
    raise ValueError(
        f"These episodes have no label {name!r}. They have: {', '.join(log.labels) or 'none'}. "
        f"To keep a column as a label, read the log with read_episodes(..., labels=[{name!r}])."
    )


def _policies(log: Episodes, by: Sequence[str], *, by_source: bool) -> Numbered:
    """Return the policies' names and each episode's policy: from `by`, a policy column, or the files given."""
    columns = [numbered(_label(log, label)) for label in by]
    if not by:
        found = numbered(log.labels["policy"]) if "policy" in log.labels else Numbered([""], np.zeros(len(log), int))
        if "" not in found.names:
            return found
        if not by_source or "source" not in log.labels:
            return _renamed(found, [name or "policy" for name in found.names])
        given = numbered(log.labels["source"])
        given = _renamed(given, paths.policy_names(given.names))
        # Episodes with no policy of their own go by their file, also beside files that have the column.
        unnamed = found.codes == found.names.index("")
        used, codes = np.unique(np.where(unnamed, len(found.names) + given.codes, found.codes), return_inverse=True)
        return _renamed(Numbered([], codes), np.array(found.names + given.names, dtype=object)[used].tolist())
    names = [
        paths.short_names(one.names) if label == _FILE else one.names for label, one in zip(by, columns, strict=True)
    ]
    if len(columns) == 1:
        return Numbered(names[0], columns[0].codes)
    keys, codes = np.unique(np.stack([one.codes for one in columns], axis=1), axis=0, return_inverse=True)
    rows = [[known[code] for known, code in zip(names, key, strict=True)] for key in keys]
    joined = [", ".join(row) for row in rows]
    return Numbered(joined if len(set(joined)) == len(joined) else list(map(repr, rows)), codes.ravel())
