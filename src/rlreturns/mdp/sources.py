"""The forms in which people have models, each turned into the one draft that `MDP` checks."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from rlreturns.mdp import names
from rlreturns.mdp.system import Flags, Floats, Ints, owners

Names = Sequence[Hashable]


class Draft(NamedTuple):
    """An unchecked model, whose arrays `MDP` takes over. Pair i has the outcomes `first[i]:first[i + 1]`."""

    states: Names
    actions: Names
    pair_states: Ints
    pair_actions: Ints
    first: Ints
    next_states: Ints
    probabilities: Floats
    rewards: Floats
    terminated: Flags
    place: Callable[[Any], str] = lambda pair: ""
    """Where the user will find a pair, for a message."""


def from_outcomes(
    states: Names, actions: Names, state: Ints, action: Ints, next_state: Ints, chance: Any, reward: Any, ends: Any
) -> Draft:
    """Group outcomes, given in any order, by state and action."""
    keys = state.astype(np.int64) * len(actions) + action
    order = np.argsort(keys, kind="stable")
    starts = np.flatnonzero(np.diff(keys[order], prepend=-1))
    leaders = order[starts]
    numbers = np.asarray(chance, np.float64)[order], np.asarray(reward, np.float64)[order]
    outcomes = next_state[order], *numbers, np.asarray(ends, bool)[order]
    return Draft(states, actions, state[leaders], action[leaders], np.append(starts, len(order)), *outcomes)


def from_pairs(
    transitions: Any, rewards: Any, states: Any, actions: Any, terminated: Any, state_names: Names | None
) -> Draft:
    """See `MDP.from_pairs`."""
    if not sparse.issparse(transitions):
        transitions = _numbers("transitions", transitions)
    if transitions.ndim != 2:
        raise ValueError(
            f"transitions must be a pairs x states matrix, but has shape {transitions.shape}. "
            "For three dimensions, use MDP.from_arrays."
        )
    matrix = sparse.csr_array(transitions, dtype=np.float64, copy=True)
    count, size = matrix.shape
    ends = np.zeros(count, bool) if terminated is None else _numbers("terminated", terminated)
    rewards = _numbers("rewards", rewards)
    for name, column in {"rewards": rewards, "states": states, "actions": actions, "terminated": ends}.items():
        shape = np.shape(column) if name in ("rewards", "terminated") or np.isscalar(column) else (len(column),)
        if shape != (count,):
            raise ValueError(f"{name} must have one entry for each of the {count} rows of transitions, not {shape}.")
    if not np.isin(ends, (0, 1)).all():
        raise ValueError(
            "terminated must be true or false for each pair. For a chance of ending, use a terminal state."
        )
    known, positions = _pair_states(states, size, state_names)
    action_names, pair_actions = names.numbered(actions, own_numbers=True)
    empty = np.flatnonzero((ends != 0) & (np.diff(matrix.indptr) == 0))
    if len(empty):
        matrix = matrix + sparse.csr_array((np.ones(len(empty)), (empty, positions[empty])), shape=matrix.shape)
    lengths = np.diff(matrix.indptr)
    outcomes = matrix.indptr, matrix.indices, matrix.data, np.repeat(rewards, lengths), np.repeat(ends != 0, lengths)
    return Draft(known, action_names, positions, pair_actions, *outcomes, lambda pair: f" (row {pair})")


def _pair_states(states: Any, size: int, state_names: Names | None) -> tuple[Names, Ints]:
    known = _names("state_names", state_names, size)
    numbers = np.asarray(states) if np.isscalar(next(iter(states), 0)) else np.zeros(0, object)
    if numbers.dtype.kind in "iuf" and not (state_names is not None and isinstance(known[0], int | float)):
        wrong = ~((numbers >= 0) & (numbers < size) & (numbers == np.round(numbers)))
        if wrong.any():
            raise ValueError(
                f"Row {wrong.argmax()} is for state {numbers[wrong.argmax()]}, but transitions has columns for the "
                f"states 0 to {size - 1}. Number the states from 0, or pass state_names."
            )
        return known, numbers.astype(np.int32)
    distinct, positions = names.numbered(states)
    if state_names is None:
        if len(distinct) != size or list(map(str, distinct)) != sorted(map(str, distinct)):
            raise ValueError("states holds names, so pass state_names: the name of each column of transitions.")
        return distinct, positions
    return known, np.array(list(map(names.Finder("state", known), distinct)))[positions]


def from_arrays(
    transitions: Any, rewards: Any, layout: str | None, state_names: Names | None, action_names: Names | None
) -> Draft:
    """See `MDP.from_arrays`."""
    if layout is not None and str(layout).upper() not in ("SAS", "ASS"):
        raise ValueError(f'layout must be "SAS", for transitions[s, a, s\'], or "ASS", but got {layout!r}.')
    matrix, layout = _stacked("transitions", transitions, layout and layout.upper())
    size = matrix.shape[1]
    count = matrix.shape[0] // size
    rows = np.arange(size * count)
    state, action = np.divmod(rows, count) if layout == "SAS" else np.divmod(rows, size)[::-1]
    if _is_sparse_list(rewards) or np.ndim(rewards) == 3:
        table, _ = _stacked("rewards", rewards, layout)
        if table.shape != matrix.shape:
            raise ValueError("rewards has three dimensions, so it must be shaped like transitions.")
        paid = table[owners(matrix.indptr), matrix.indices]
        available = np.bincount(owners(table.indptr), np.isneginf(table.data), len(rows)) == 0
    else:
        per_pair = _pair_rewards(_numbers("rewards", rewards), size, count)[state, action]
        paid, available = np.repeat(per_pair, np.diff(matrix.indptr)), ~np.isneginf(per_pair)
    paid, matrix = paid[np.repeat(available, np.diff(matrix.indptr))], matrix[np.flatnonzero(available)]
    states, actions = _names("state_names", state_names, size), _names("action_names", action_names, count)
    outcomes: tuple[Any, ...] = matrix.indptr, matrix.indices, matrix.data, paid, np.zeros(matrix.nnz, bool)
    return Draft(states, actions, state[available], action[available], *outcomes)


def _is_sparse_list(array: Any) -> bool:
    listed = isinstance(array, list | tuple) or (isinstance(array, np.ndarray) and array.dtype == object)
    return listed and len(array) > 0 and all(map(sparse.issparse, array))


def _stacked(name: str, array: Any, layout: str | None) -> tuple[sparse.csr_array, str]:
    """Return a three-dimensional array as a matrix with a column for each next state, and its layout."""
    if _is_sparse_list(array):
        if len({(*matrix.shape, *matrix.shape[::-1]) for matrix in array} | {array[0].shape * 2}) > 1:
            raise ValueError(f"{name} must hold one states x states matrix for each action, all of one size.")
        return sparse.csr_array(sparse.vstack(list(array)), dtype=np.float64, copy=True), "ASS"
    dense = _numbers(name, array)
    fits = [kind for kind, axis in (("SAS", 0), ("ASS", 1)) if dense.ndim == 3 and dense.shape[axis] == dense.shape[2]]
    if not fits or not dense.size or (layout and layout not in fits):
        wanted = {"SAS": "(S, A, S)", "ASS": "(A, S, S)"}.get(layout or "", "(S, A, S) or (A, S, S)")
        raise ValueError(f"{name} must have the shape {wanted}, for S states and A actions, but has {dense.shape}.")
    if len(fits) == 2 and not layout and dense.size > 1:
        raise ValueError(
            f"With as many actions as states, the shape {dense.shape} does not show which axis is which. Pass "
            'layout="SAS" for transitions[s, a, s\'] (QuantEcon), or layout="ASS" for transitions[a, s, s\'] '
            "(pymdptoolbox)."
        )
    return sparse.csr_array(dense.reshape(-1, dense.shape[2])), layout or fits[0]


def _pair_rewards(rewards: Floats, size: int, count: int) -> Floats:
    if rewards.shape == (size,):
        return np.broadcast_to(rewards[:, None], (size, count))
    if rewards.shape not in ((size, count), (count, size)):
        raise ValueError(
            f"For {size} states and {count} actions, rewards must have the shape ({size},), ({size}, {count}) or that "
            f"of transitions, but has {rewards.shape}."
        )
    return rewards if rewards.shape == (size, count) else rewards.T


def _numbers(name: str, array: Any) -> Floats:
    try:
        return np.asarray(array, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be a rectangular array of numbers: {error}") from None


def _names(argument: str, given: Names | None, count: int) -> Names:
    if given is None:
        return range(count)
    listed = given.tolist() if isinstance(given, np.ndarray) else list(given)
    if len(listed) != count or len(set(map(names.text, listed))) != count:
        raise ValueError(f"{argument} must hold {count} different names, but got {names.listed(listed)}.")
    return listed


def from_nested(table: Mapping[Any, Mapping[Any, Any]]) -> Draft:
    """Read `table[state][action]`, a list of `(probability, next_state, reward, terminated)`."""
    rows = [
        (state, action, outcome[1], outcome[0], outcome[2], outcome[3])
        for state, choices in table.items()
        for action, outcomes in choices.items()
        for outcome in outcomes or [(0.0, state, 0.0, False)]
    ]
    state, action, next_state, *rest = zip(*rows, strict=True) if rows else [()] * 6
    states, positions = names.numbered([*table, *state, *next_state])
    actions, action_positions = names.numbered(action, own_numbers=True)
    here, there = np.split(positions[len(table) :], 2)
    return from_outcomes(states, actions, here, action_positions, there, *rest)
