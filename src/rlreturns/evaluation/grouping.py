"""From whatever the user passes to each policy's episodes, with their runs and tasks."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rlreturns.episodes import Episodes

Indices = NDArray[np.int64]

IGNORABLE = ("run", "task", "value")
_FILE = "file"  # A label that every log read from files has, without being a column of it.
_SUFFIXES = re.compile(r"(\.monitor)?\.[A-Za-z][A-Za-z0-9]*(\.(gz|bz2|zst|lz4|xz))?$")


@dataclass(frozen=True)
class Group:
    """The episodes `members` of `log` belong to the policy `name`. `runs` and `tasks` number the whole log's labels."""

    name: str
    log: Episodes
    members: Indices
    runs: Indices
    tasks: Indices
    task_names: list[str]
    has_runs: bool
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


def load(source: Any, roles: Roles, options: Mapping[str, Any]) -> Episodes:
    """Return `source` as Episodes, read with the columns that `roles` names."""
    if isinstance(source, Episodes):
        if options:
            raise ValueError(f"These episodes are already read. Pass {', '.join(options)} to read_episodes instead.")
        return source
    import pyarrow

    from rlreturns.episodes import read_episodes

    named = {role: name for role, name in (("run", roles.run), ("task", roles.task)) if name and name != _FILE}
    log = read_episodes(source, labels=[name for name in roles.named_by if name != _FILE], **named, **options)
    pyarrow.default_memory_pool().release_unused()  # Reading leaves it holding about as much as the rewards take.
    return log


def split(source: Any, roles: Roles, options: Mapping[str, Any], *, most: int) -> list[Group]:
    """Return at most `most` policies, in the natural order of their names."""
    if _names_policies(source):
        logs = {str(name): load(part, roles, options) for name, part in source.items()}
        members = {name: np.arange(len(log)) for name, log in logs.items()}
        shared = {
            name: _describe(log, roles, read=log is not part)
            for (name, log), part in zip(logs.items(), source.values(), strict=True)
        }
    else:
        log = load(source, roles, options)
        if not len(log):
            raise ValueError("There are no episodes to evaluate. Pass a log with at least one.")
        names, codes = _policies(log, roles.named_by)
        members = dict(zip(names, np.split(np.argsort(codes), np.cumsum(np.bincount(codes))[:-1]), strict=True))
        shared = dict.fromkeys(names, _describe(log, roles, read=log is not source))
    if len(members) > most:
        raise ValueError(
            f"There are {len(members)} policies, and the limit is {most}. Name their column with by (--by)."
        )
    return [Group(name, members=members[name], **shared[name]) for name in sorted(members, key=natural)]


def natural(text: str) -> tuple[list[Any], str]:
    """Return a sort key under which "run2" comes before "run10"."""
    return [(len(part), part) if index % 2 else part for index, part in enumerate(re.split(r"([0-9]+)", text))], text


def numbered(labels: NDArray[Any]) -> tuple[list[str], Indices]:
    """Return the distinct labels as text in natural order, and each entry's place among them."""
    firsts = np.flatnonzero(np.concatenate([[True], labels[1:] != labels[:-1]]))[: len(labels)]
    texts = [str(label) for label in labels[firsts].tolist()]
    names = sorted(set(texts), key=natural)
    places = {name: place for place, name in enumerate(names)}
    return names, np.repeat(np.array([places[text] for text in texts], np.int64), np.diff(firsts, append=len(labels)))


def _names_policies(source: Any) -> bool:
    """Tell a dict of policies' logs from one log given as a dict of columns."""
    if not isinstance(source, Mapping) or not source:
        return False
    if all(isinstance(log, Episodes | str | PathLike | Mapping) or hasattr(log, "columns") for log in source.values()):
        return True
    nested = all(isinstance(log, list | tuple) and log and np.ndim(log[0]) == 1 for log in source.values())
    return nested and not any("reward" in str(name).lower() for name in source)


def _describe(log: Episodes, roles: Roles, *, read: bool) -> dict[str, Any]:
    """Return the fields that all groups of one log share. If it was `read` here, named columns are under their role."""

    def number(role: str, name: str | None) -> tuple[list[str], Indices]:
        if role in roles.ignore or (name or "").lower() == "none" or (name is None and role not in log.labels):
            return [], np.zeros(len(log), np.int64)
        return numbered(_label(log, role if name is None or (read and name != _FILE) else name))

    (run_names, runs), (task_names, tasks) = number("run", roles.run), number("task", roles.task)
    values = [column for column in ("next_value", "value") if column in log.columns and "value" not in roles.ignore]
    value = values[0] if values else None
    return dict(log=log, runs=runs, tasks=tasks, task_names=task_names, has_runs=bool(run_names), value=value)  # noqa: C408


def _label(log: Episodes, name: str) -> NDArray[Any]:
    for known in sorted(log.labels, key=lambda known: known != name):
        if known.casefold() == name.casefold():
            return log.labels[known]
    raise ValueError(
        f"These episodes have no label {name!r}. They have: {', '.join(log.labels) or 'none'}. "
        f"To keep a column as a label, read the log with read_episodes(..., labels=[{name!r}])."
    )


def _policies(log: Episodes, by: Sequence[str]) -> tuple[list[str], Indices]:
    """Return the policies' names and each episode's policy: from `by`, a policy column, or the files given."""
    paths = [_FILE] if by else ["source"]
    by = by or [name for name in ("policy", "source") if name in log.labels][:1]
    if not by:
        return ["policy"], np.zeros(len(log), np.int64)
    columns = []
    for label in by:
        names, codes = numbered(_label(log, label))
        columns.append((_short_names(names) if label in paths else names, codes))
    if len(columns) == 1:
        return columns[0]
    keys, codes = np.unique(np.stack([codes for _, codes in columns], axis=1), axis=0, return_inverse=True)
    rows = [[names[code] for (names, _), code in zip(columns, key, strict=True)] for key in keys]
    joined = [", ".join(row) for row in rows]
    return joined if len(set(joined)) == len(joined) else list(map(repr, rows)), codes.ravel()


def _short_names(paths: list[str]) -> list[str]:
    """Name each path by what sets it apart: `runs/ppo/log.csv` beside `runs/dqn/log.csv` is `ppo`."""
    rows = [list(Path(path if Path(path).is_dir() else _SUFFIXES.sub("", path)).absolute().parts) for path in paths]
    for end in (0, -1):
        while min(map(len, rows)) > 1 and len({row[end] for row in rows}) == 1:
            for row in rows:
                row.pop(end)
    names = [Path(*row).as_posix() for row in rows]
    return names if len(set(names)) == len(names) else paths
