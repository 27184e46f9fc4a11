"""The models of Gymnasium's toy-text environments."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from rlreturns.extras import require
from rlreturns.mdp import names
from rlreturns.mdp.grid import Grid, gridworld
from rlreturns.mdp.sources import Draft, from_nested
from rlreturns.mdp.system import Floats

_ACTIONS = {
    "FrozenLakeEnv": ("left", "down", "right", "up"),
    "CliffWalkingEnv": ("up", "right", "down", "left"),
    "TaxiEnv": ("south", "north", "east", "west", "pickup", "dropoff"),
}


def from_gymnasium(env: Any, options: dict[str, Any]) -> tuple[Draft, Floats | None, Grid | None]:
    """See `MDP.from_gymnasium`. Also return the start distribution and the map, where there are any."""
    if isinstance(env, str):
        gymnasium = require("gymnasium", extra="gymnasium")
        try:
            env = gymnasium.make(env, **options)
        except Exception as error:  # An environment may fail in any way on an option that it does not expect.
            given = f" with {', '.join(f'{key}={value!r}' for key, value in options.items())}" * bool(options)
            raise ValueError(f"Gymnasium cannot make {env}{given}. {type(error).__name__}: {error}") from None
    elif options:
        raise ValueError(f"{names.listed(options)} can only go with an environment's id, not with the environment.")
    core = getattr(env, "unwrapped", env)
    table = core if isinstance(core, Mapping) else getattr(core, "P", None)
    if not isinstance(table, Mapping) or not all(isinstance(row, Mapping) for row in table.values()):
        raise ValueError(
            f"{type(core).__name__} has no table P[state][action] of outcomes. FrozenLake, CliffWalking and Taxi do. "
            "For another environment, log its transitions and use MDP.from_episodes."
        )
    if getattr(core, "fickle_passenger", False):
        raise ValueError(
            "Taxi's table of outcomes leaves out the fickle passenger. Make it with fickle_passenger=False."
        )
    draft, kind = from_nested(table), type(core).__name__
    if len(_ACTIONS.get(kind, ())) == len(draft.actions):
        draft = draft._replace(actions=_ACTIONS[kind])
    return draft, getattr(core, "initial_state_distrib", None), _map(kind, core, draft)


def _map(kind: str, core: Any, draft: Draft) -> Grid | None:
    """Return the map to draw values on. The model itself always comes from the environment's own table."""
    if kind == "CliffWalkingEnv":
        text = "\n".join(["." * 12] * 3 + ["S" + "x" * 10 + "0"])
    elif kind == "FrozenLakeEnv":
        text = "\n".join(row.tobytes().decode() for row in core.desc)
    else:
        return None
    layout = gridworld(text).grid
    assert layout is not None
    prizes, paying = np.zeros(layout.shape), draft.terminated & (draft.rewards != 0)
    prizes.flat[draft.next_states[paying]] = draft.rewards[paying]
    return Grid(text, layout.kinds, prizes, layout.state_at, {})
