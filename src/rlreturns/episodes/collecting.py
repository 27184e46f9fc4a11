"""`collect`: episodes from a Gymnasium environment, single or vector."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rlreturns import extras
from rlreturns.episodes.episodes import End, Episodes
from rlreturns.parameters import count

_COLUMNS = ("state", "action", "next_state")


@dataclass
class _Record:
    """The episodes of one environment, which is to supply `quota` of them."""

    quota: int
    max_steps: int
    rewards: list[float] = field(default_factory=list)
    moves: list[tuple[Any, Any, Any]] = field(default_factory=list)
    lengths: list[int] = field(default_factory=list)
    ends: list[End] = field(default_factory=list)
    length: int = 0

    def add(self, reward: Any, terminated: Any, truncated: Any, move: tuple[Any, Any, Any] | None) -> None:
        number = np.asarray(reward, dtype=np.float64)
        if number.size != 1 or not np.isfinite(number).all():
            raise ValueError(f"The environment gave the reward {reward}. Each step's must be one finite number.")
        self.rewards.append(number.item())
        self.moves += [move] if move else []
        self.length += 1
        if terminated or truncated:
            self.lengths.append(self.length)
            self.ends.append(End.TERMINATED if terminated else End.TRUNCATED)
            self.length = 0
        elif self.length >= self.max_steps:
            raise ValueError(
                f"An episode has not ended after {self.max_steps} steps. Give the environment a time limit, as in "
                "gymnasium.make(..., max_episode_steps=1000), or raise max_steps."
            )

    @property
    def full(self) -> bool:
        return len(self.ends) >= self.quota


def collect(
    env: Any,
    policy: Any = None,
    *,
    episodes: int,
    seed: int | None = None,
    states: bool | None = None,
    max_steps: int = 1_000_000,
) -> Episodes:
    """Run a policy for so many complete episodes.

    Each environment of a vector supplies a share that is fixed beforehand. Taking the first episodes to finish would
    favour short ones. Every autoreset mode gives the same steps: filler is left out, and final observations are used.

    Args:
        env: A Gymnasium environment or vector environment, or the id of one.
        policy: A function from an observation to an action (for a vector, from a batch to a batch), a model with
            Stable-Baselines3's `predict`, a table of actions for each state, or None for random actions.
        episodes: How many episodes to return.
        seed: Seeds the environment and its action space.
        states: Keep the `state`, `action` and `next_state` columns. By default, where observations are discrete.
        max_steps: An episode that grows longer is an error, where otherwise the call might never return.
    """
    gymnasium = extras.require("gymnasium", extra="gymnasium")
    episodes, max_steps = count("episodes", episodes), count("max_steps", max_steps)
    seed = None if seed is None else count("seed", seed, least=0)
    if isinstance(env, str):
        with gymnasium.make(env) as made:
            return collect(made, policy, episodes=episodes, seed=seed, states=states, max_steps=max_steps)
    vector = isinstance(env, gymnasium.vector.VectorEnv)
    if not vector and not isinstance(env, gymnasium.Env):
        raise ValueError(f"env must be a Gymnasium environment or vector environment, but got {type(env).__name__}.")
    if states is None:
        states = isinstance(
            env.single_observation_space if vector else env.observation_space, gymnasium.spaces.Discrete
        )
    width = env.num_envs if vector else 1
    records = [_Record(len(range(index, episodes, width)), max_steps) for index in range(width)]
    if seed is not None:  # The same seed for both would make the actions copy the environment's own random numbers.
        env.action_space.seed(int(np.random.SeedSequence([seed, 1]).generate_state(1)[0]))
    (_run_vector if vector else _run_single)(env, _actor(policy, env, vector), records, seed, states)
    return _assembled(records, vector, states)


def _actor(policy: Any, env: Any, vector: bool) -> Callable[[Any], Any]:
    if policy is None:
        return lambda observation: env.action_space.sample()
    if hasattr(policy, "predict"):
        return lambda observation: policy.predict(observation, deterministic=True)[0][()]
    if callable(policy):
        return policy
    if isinstance(policy, dict) or np.ndim(policy) == 1:
        return (lambda batch: np.array([policy[state] for state in batch])) if vector else policy.__getitem__
    raise ValueError("policy must be a function, a model with predict, one action for each state, or None.")


def _run_single(env: Any, act: Callable[[Any], Any], records: list[_Record], seed: int | None, states: bool) -> None:
    (record,) = records
    while not record.full:
        observation, _ = env.reset(seed=None if record.ends else seed)
        terminated = truncated = False
        while not (terminated or truncated):
            action = act(observation)
            before = deepcopy((observation, action)) if states else None
            observation, reward, terminated, truncated, _ = env.step(action)
            record.add(reward, terminated, truncated, before and (*before, deepcopy(observation)))


def _autoreset_mode(env: Any) -> str:
    # The attribute comes first: vector environments of one class may share their metadata.
    mode = getattr(env.unwrapped, "autoreset_mode", None) or env.metadata.get("autoreset_mode")
    if mode is None:
        raise ValueError(
            "The vector environment does not say when it resets. Set env.metadata['autoreset_mode'] to a member of "
            "gymnasium.vector.AutoresetMode."
        )
    return str(getattr(mode, "value", mode))


def _run_vector(env: Any, act: Callable[[Any], Any], records: list[_Record], seed: int | None, states: bool) -> None:
    from gymnasium.vector.utils import iterate

    def each(space: Any, batch: Any) -> list[Any]:
        return list(iterate(space, deepcopy(batch))) if states else []

    mode = _autoreset_mode(env)
    observations, _ = env.reset(seed=seed)
    filler = np.zeros(len(records), dtype=bool)
    while wanted := [index for index, record in enumerate(records) if not record.full]:
        actions = act(observations)
        if isinstance(actions, int | float | np.generic):
            raise ValueError(f"For a vector environment, the policy must return {len(records)} actions, not one.")
        before, taken = each(env.observation_space, observations), each(env.action_space, actions)
        observations, *outcome, info = env.step(actions)
        rewards, terminated, truncated = map(np.asarray, outcome)
        after, ended = each(env.observation_space, observations), np.logical_or(terminated, truncated)
        for index in wanted:
            if states and mode == "SameStep" and ended[index]:
                after[index] = deepcopy(info["final_obs"][index])
            if not filler[index]:
                move = (before[index], taken[index], after[index]) if states else None
                records[index].add(rewards[index], terminated[index], truncated[index], move)
        if mode == "NextStep":
            filler = ended
        elif mode == "Disabled" and ended.any():
            observations, _ = env.reset(options={"reset_mask": ended})


def _assembled(records: list[_Record], vector: bool, states: bool) -> Episodes:
    lengths = [length for record in records for length in record.lengths]
    labels = {"id": np.arange(len(lengths))}
    if vector:
        labels["env"] = np.repeat(np.arange(len(records)), [record.quota for record in records])
    moves = [move for record in records for move in record.moves]
    return Episodes(
        [reward for record in records for reward in record.rewards],
        np.cumsum([0, *lengths]),
        [end for record in records for end in record.ends],
        labels=labels,
        columns={name: np.array([move[at] for move in moves]) for at, name in enumerate(_COLUMNS) if states},
    )
