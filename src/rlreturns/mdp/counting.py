"""A model counted from logged transitions."""

import warnings
from typing import Any

import numpy as np

from rlreturns import episodes as logs
from rlreturns.episodes import End, Episodes
from rlreturns.mdp import names
from rlreturns.mdp.sources import Draft, from_outcomes
from rlreturns.mdp.system import Flags, Floats, Ints

_ROLES = ("state", "action", "next_state")


def counted(
    source: Any, unknown_ends: str | None, named: dict[str, str], options: dict[str, Any]
) -> tuple[Draft, Floats]:
    """See `MDP.from_episodes`. Also return the share of episodes that started in each state."""
    if unknown_ends not in (None, "terminated", "truncated"):
        raise ValueError(f'unknown_ends must be "terminated" or "truncated", but got {unknown_ends!r}.')
    source, kept = _read(source, named, options)
    steps, filled = source.steps, source.lengths > 0
    firsts, lasts, ends = source.offsets[:-1][filled], source.offsets[1:][filled] - 1, source.ends[filled]
    logged = [kept[role] for role in ("state", "next_state") if role in kept]
    if len({column.dtype.kind in "OU" for column in logged}) > 1:
        logged = [column.astype(str) for column in logged]
    states, codes = names.numbered(_discrete("state", np.concatenate(logged)))
    actions, taken = names.numbered(_discrete("action", kept["action"]), own_numbers=True)
    here, there = codes[:steps], codes[steps:] if len(logged) > 1 else np.roll(codes, -1)
    terminated, usable = np.zeros(steps, bool), np.ones(steps, bool)
    terminated[lasts] = (ends == End.TERMINATED) | ((ends == End.UNKNOWN) & (unknown_ends != "truncated"))
    if len(logged) == 1:  # Then the log does not show where a cut episode's last step led.
        there[lasts], usable[lasts] = here[lasts], terminated[lasts]
    active = np.bincount(here[usable], minlength=len(states)) > 0
    if unknown_ends is None and active[there[lasts[ends == End.UNKNOWN]]].any():
        raise ValueError(
            "This log does not say whether its episodes really ended or were cut by a time limit. Add a terminated "
            'column, or say "terminated" or "truncated" with --unknown-ends or, in Python, unknown_ends=.'
        )
    unexplored = np.unique(there[usable & ~terminated & ~active[there]])
    if len(unexplored):
        warnings.warn(
            f"The log reaches {names.listed(states[s] for s in unexplored)} but never shows what follows, so the model "
            "ends there, with value 0. Log more steps to learn better.",
            RuntimeWarning,
            stacklevel=3,
        )
    columns: list[Any] = [column[usable] for column in (here, taken, there, source.rewards, terminated)]
    draft = from_outcomes(states, actions, *_tally(len(actions), *columns))
    return draft, np.bincount(here[firsts], minlength=len(states)) / len(firsts)


def _read(source: Any, named: dict[str, str], options: dict[str, Any]) -> tuple[Episodes, dict[str, Any]]:
    """Return the log, and its columns by role. Any other role in `named`, such as the reward, is the reader's."""
    for role in named:
        names.Finder("column role", [*_ROLES, "reward", "terminated", "truncated", "done", "episode", "step"])(role)
    options = options | {role: name for role, name in named.items() if role not in _ROLES}
    wanted = {role: named.get(role, role) for role in _ROLES}
    while True:
        try:
            log = logs.read_episodes(source, keep=list(wanted.values()), **options)
            missing = next((role for role, name in wanted.items() if name not in log.columns), None)
        except ValueError as error:
            missing = next((role for role, name in wanted.items() if f"no column {name!r}" in str(error)), None)
            if missing is None or missing in named:
                raise
        if missing is None:
            break
        if missing != "next_state" or missing in named:
            raise ValueError(
                f"Counting a model needs each step's state and action, and this log has no {wanted[missing]} column. "
                f"Name it with --column {missing}=NAME or, in Python, columns=."
            )
        del wanted[missing]
    if not log.steps:
        raise ValueError("The log has no steps to count a model from.")
    return log, {role: log.columns[name] for role, name in wanted.items()}


def _discrete(role: str, column: Any) -> Any:
    if column.dtype.kind == "f" and not np.isfinite(column).all():
        raise ValueError(f"The log has a step with no {role}. Fill it in, or leave that episode out.")
    return column


def _tally(actions: int, here: Ints, taken: Ints, there: Ints, rewards: Floats, terminated: Flags) -> tuple[Any, ...]:
    """Merge equal transitions into one outcome with their share of the pair's steps. Unequal rewards stay apart."""
    pairs, targets = here.astype(np.int64) * actions + taken, there.astype(np.int64) * 2 + terminated
    order = np.lexsort((rewards, targets, pairs))
    fresh = np.ones(len(order), bool)
    fresh[1:] = (np.diff(pairs[order]) != 0) | (np.diff(targets[order]) != 0) | (np.diff(rewards[order]) != 0)
    leaders, counts = order[fresh], np.diff(np.flatnonzero(fresh), append=len(order))
    _, pair = np.unique(pairs[leaders], return_inverse=True)
    shares = counts / np.bincount(pair, counts)[pair]
    return here[leaders], taken[leaders], there[leaders], shares, rewards[leaders], terminated[leaders]
