"""The ways to write a policy, each turned into the probability of every state-action pair."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from rlreturns.mdp import names
from rlreturns.mdp.model import MDP, ROW_SUM_TOLERANCE
from rlreturns.mdp.solving import Solution
from rlreturns.mdp.system import Floats, Ints


def pair_chances(mdp: MDP, policy: Any) -> Floats:
    """Return the probability of each pair in its state. A state with no choice needs no entry in the policy."""
    counts = np.diff(mdp.system.first)
    if isinstance(policy, Solution):
        if policy.schedule is not None and (policy.schedule != policy.policy).any():
            raise ValueError(
                "This solution has a horizon, and its actions change as the steps run out. "
                "Pass its .policy to follow the first step's actions throughout."
            )
        if policy.mdp is not mdp and (list(policy.mdp.states), policy.mdp.actions) != (list(mdp.states), mdp.actions):
            raise ValueError("This solution is for a model with other states or actions. Solve this model instead.")
        return _gathered(mdp, np.arange(mdp.n_states), policy.policy, np.ones(mdp.n_states))
    if isinstance(policy, str) and policy == "uniform" and policy not in mdp.actions:
        return 1 / counts[mdp.pair_states]
    if callable(policy):
        policy = {state: policy(state) for state, over in zip(mdp.states, mdp.terminal, strict=True) if not over}
    if isinstance(policy, Mapping):
        return _gathered(mdp, *_from_mapping(mdp, policy))
    if np.isscalar(policy):
        choosing = np.flatnonzero(counts > 1)
        return _gathered(mdp, choosing, np.full(len(choosing), _action(mdp, policy)), np.ones(len(choosing)))
    return _gathered(mdp, *_from_array(mdp, policy))


def _action(mdp: MDP, action: Any) -> int:
    """Find an action by its name, or by its position where names are not numbers."""
    if isinstance(action, int | np.integer) and isinstance(mdp.actions[0], str) and 0 <= action < mdp.n_actions:
        return int(action)
    return mdp.action_index(action)


def _from_mapping(mdp: MDP, policy: Mapping[Any, Any]) -> tuple[Ints, Ints, Floats]:
    entries = []
    for name, choice in policy.items():
        state = mdp.index(name)
        if isinstance(choice, list):
            choice = dict.fromkeys(choice, 1 / max(len(choice), 1))
        if not mdp.terminal[state]:
            chances = choice if isinstance(choice, Mapping) else {choice: 1.0}
            entries += [(state, _action(mdp, action), chance) for action, chance in chances.items()]
    table = np.array(entries, np.float64).reshape(-1, 3)
    return table[:, 0].astype(np.int64), table[:, 1].astype(np.int64), table[:, 2]


def _from_array(mdp: MDP, policy: Any) -> tuple[Ints, Ints, Floats]:
    array = policy if isinstance(policy, np.ndarray) else np.array(policy, dtype=object)
    if array.shape == (mdp.n_states, mdp.n_actions):
        states, actions = np.nonzero(array.astype(np.float64))
        return states, actions, array[states, actions].astype(np.float64)
    if array.shape != (mdp.n_states,):
        raise ValueError(
            f"A policy needs one action for each of the {mdp.n_states} states, or a {mdp.n_states} x {mdp.n_actions} "
            f"array of probabilities, but this one has the shape {array.shape}. "
            'A dict, one action or "uniform" serves too.'
        )
    states = np.flatnonzero(~mdp.terminal)
    if array.dtype == object:
        states = states[[action is not None for action in array[states]]]
    distinct, codes = names.numbered(array[states].tolist() if array.dtype == object else array[states])
    if list(mdp.actions) != list(range(mdp.n_actions)) and isinstance(mdp.actions[0], int | float):
        raise ValueError(
            f"This model's actions are the numbers {names.listed(mdp.actions)}, so an array could hold either those or "
            "their positions. Pass a dict from state to action, or a Solution."
        )
    return states, np.array([_action(mdp, action) for action in distinct], np.int64)[codes], np.ones(len(states))


def _gathered(mdp: MDP, states: Ints, actions: Ints, chances: Floats) -> Floats:
    """Check a policy given as the probability of some actions in some states, and spread it over the pairs."""
    first = mdp.system.first
    keys = mdp.pair_states.astype(np.int64) * (mdp.n_actions + 1) + mdp.pair_actions
    wanted = states.astype(np.int64) * (mdp.n_actions + 1) + actions
    pairs = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
    no_choice = np.diff(first) == 1
    ignored = no_choice[states] & (mdp.system.ending[first[states]] == 1) | (chances == 0)
    lacking = (keys[pairs] != wanted) & ~ignored
    if lacking.any():
        state, action = mdp.states[states[lacking.argmax()]], mdp.actions[actions[lacking.argmax()]]
        raise ValueError(
            f"The policy takes action {names.shown(action)} in state {names.shown(state)}, "
            f"which has only {names.listed(mdp.actions_in(state))}."
        )
    if not (chances >= 0).all():
        bad = (~(chances >= 0)).argmax()
        raise ValueError(f"The policy gives {mdp.describe(pairs[bad])} the probability {chances[bad]}. Use 0 to 1.")
    result = np.bincount(pairs[~ignored], chances[~ignored], len(keys)).astype(np.float64)
    result[first[:-1][no_choice & (result[first[:-1]] == 0)]] = 1
    sums = np.add.reduceat(result, first[:-1])
    wrong = np.abs(sums - 1) > ROW_SUM_TOLERANCE
    if wrong.any():
        state = mdp.states[int(wrong.argmax())]
        raise ValueError(
            f"In state {names.shown(state)}, the policy's probabilities add up to {sums[wrong.argmax()]:.9g}, not 1. "
            f"Share 1 among its actions: {names.listed(mdp.actions_in(state))}."
        )
    return result / sums[mdp.pair_states]
