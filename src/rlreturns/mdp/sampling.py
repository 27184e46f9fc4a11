"""`simulate`: episodes drawn from a model under a policy."""

from collections.abc import Hashable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from rlreturns.mdp import loops
from rlreturns.mdp.expectation import Chain
from rlreturns.mdp.kernels import helper, kernel
from rlreturns.mdp.model import MDP
from rlreturns.mdp.solving import name_loop
from rlreturns.mdp.system import Flags, Floats, Ints, offsets, unsigned
from rlreturns.parameters import count

if TYPE_CHECKING:
    from rlreturns.episodes import Episodes

MOST_STEPS = 200_000_000
"""The limit on the steps held in memory at once."""

# One entry of an alias table. It stands for its own move below `threshold`, and else for the `other` one. Each of the
# two has the span of the entries that follow it, so that a step reads one cache line. An empty span ends the episode.
_ENTRY = np.dtype([("threshold", "f8"), ("other", "u4"), ("first", "u4", 2), ("count", "u4", 2)], align=True)


class Walk(NamedTuple):
    """Episodes laid end to end, with states and actions as positions. Episode i is `offsets[i]:offsets[i + 1]`."""

    states: Ints
    actions: Ints
    next_states: Ints
    rewards: Floats
    offsets: Ints
    terminated: Flags
    """Whether each episode reached its end, rather than being cut."""


class Sampler:
    """Draws episodes as sequences of moves. A move is one outcome of one of the policy's pairs.

    Attributes:
        states, actions, next_states, rewards, ends: what each move is.
        visited: whether an episode can take a step in each state.
    """

    def __init__(self, mdp: MDP, policy: Any, start: Any, max_steps: int | None, seed: Any) -> None:
        self.chain = chain = Chain(mdp, policy)
        self.max_steps = np.iinfo(np.int64).max if max_steps is None else count("max_steps", max_steps)
        if start is None and mdp.start is None:
            raise ValueError('This model has no start state. Pass start=, with a state or "uniform".')
        starts: Any = mdp.start if start is None else mdp.distribution(start)
        self.visited = loops.distances(chain.system.matrix, starts > 0) < self.max_steps
        if max_steps is None:
            self._refuse_endless()
        self.random = np.random.default_rng(count("seed", seed, least=0) if np.isscalar(seed) else seed)
        self.states, self.actions = mdp.pair_states[chain.outcome_pairs], mdp.pair_actions[chain.outcome_pairs]
        self.next_states, _, self.rewards, self.ends = (column[chain.outcomes] for column in mdp.outcomes[1:])
        # The start is drawn like a move, from one more state that comes after the others.
        openings = np.flatnonzero(starts)
        first = np.append(offsets(self.states, mdp.n_states), len(self.states) + len(openings))
        targets = np.concatenate([np.where(self.ends, -1, self.next_states), openings])
        self._table = np.zeros(len(targets), _ENTRY)
        _fill_aliases(unsigned(first), np.concatenate([chain.outcome_chances, starts[openings]]), targets, self._table)
        self._opening = len(self.states), len(openings)

    def _refuse_endless(self) -> None:
        system = self.chain.system
        stuck = self.visited & np.isinf(loops.steps_to_end(system, self.visited))
        if stuck.any():
            loop = loops.one_loop(system, *loops.end_components(system, stuck), stuck)
            raise ValueError(
                f"An episode may never end, since this policy can enter the loop {name_loop(loop, self.chain.describe)}. "
                "Pass max_steps to cut episodes short."
            )

    def batches(self, episodes: int, room: int) -> Iterator[tuple[Ints, Ints]]:
        """Yield whole episodes, in batches of about `room` steps: their moves, and the offsets of the episodes."""
        moves = np.empty(room, np.uint32)
        cursor = np.zeros(3, np.int64)
        while episodes:
            bounds = np.zeros(min(episodes, len(moves)) + 1, np.int64)
            done = _draw(self._table, *self._opening, self.max_steps, self.random, cursor, moves, bounds)
            if done:
                yield moves[: bounds[done]], bounds[: done + 1]
                episodes -= done
                moves[: cursor[0]] = moves[bounds[done] : bounds[done] + cursor[0]]
            else:
                refuse_beyond(len(moves) + 1)
                moves = np.concatenate([moves, np.empty(min(len(moves), MOST_STEPS - len(moves)), np.uint32)])


def refuse_beyond(steps: int) -> None:
    """Refuse to hold more steps than the limit."""
    if steps > MOST_STEPS:
        raise ValueError(f"That takes more than {MOST_STEPS:,} steps. Ask for fewer episodes, or lower max_steps.")


@kernel
def _fill_aliases(first: Ints, chances: Floats, targets: Ints, table: Any) -> None:
    """Walker's alias method: level each state's chances, by topping up each light move from one heavy move."""
    for state in range(len(first) - 1):
        low, high = np.int64(first[state]), np.int64(first[state + 1])
        for k in range(low, high):
            table[k]["threshold"], table[k]["other"] = chances[k] * (high - low), k
        heavy = low
        for k in range(low, high):
            light = k
            while light <= k and table[light]["threshold"] < 1 and table[light]["other"] == light:
                while heavy < high and table[heavy]["threshold"] < 1:
                    heavy += 1
                if heavy == high:
                    break
                table[light]["other"] = heavy
                table[heavy]["threshold"] -= 1 - table[light]["threshold"]
                light = heavy
        for k in range(low, high):
            for side in range(2):
                target = targets[table[k]["other"] if side else k]
                if target >= 0:
                    table[k]["first"][side] = first[target]
                    table[k]["count"][side] = first[target + 1] - first[target]


@helper
def _pick(table: Any, first: int, choices: int, uniform: float) -> tuple[int, int, int]:
    """Return a move among `choices`, and the span of those that can follow it."""
    place = uniform * choices
    at = first + int(place)
    entry = table[np.uint32(at)]
    side = int(place - int(place) >= entry["threshold"])
    return at + side * (int(entry["other"]) - at), int(entry["first"][side]), int(entry["count"][side])


@kernel
def _draw(
    table: Any, opening: int, openings: int, max_steps: int, random: Any, cursor: Ints, moves: Ints, bounds: Ints
) -> int:
    """Draw until `moves` or `bounds` is full, and return the episodes finished. `cursor` holds one left half done."""
    at, first, choices = cursor[0], cursor[1], cursor[2]
    for episode in range(len(bounds) - 1):
        if choices == 0:
            _, first, choices = _pick(table, opening, openings, random.random())
        while choices and at - bounds[episode] < max_steps:
            if at == len(moves):
                cursor[0], cursor[1], cursor[2] = at - bounds[episode], first, choices
                return episode
            moves[at], first, choices = _pick(table, first, choices, random.random())
            at += 1
        bounds[episode + 1], choices = at, 0
    cursor[0], cursor[2] = 0, 0
    return len(bounds) - 1


def _all_moves(sampler: Sampler, episodes: int) -> tuple[Ints, Ints]:
    refuse_beyond(count("episodes", episodes))
    pieces, bounds, steps = [], [np.zeros(1, np.int64)], 0
    for moves, ends in sampler.batches(episodes, 1 << 18):
        pieces.append(moves.copy())
        bounds.append(ends[1:] + steps)
        steps += len(moves)
        refuse_beyond(steps)
    return np.concatenate(pieces), np.concatenate(bounds)


def _per_step(per_move: Any, moves: Ints) -> Any:
    """Index in blocks, since NumPy would first widen all the indices."""
    result = np.empty(len(moves), per_move.dtype)
    for at in range(0, len(moves), 1 << 15):
        per_move.take(moves[at : at + (1 << 15)], out=result[at : at + (1 << 15)], mode="clip")
    return result


def walk(
    mdp: MDP, policy: Any, *, episodes: int, max_steps: int | None = None, start: Any = None, seed: Any = None
) -> Walk:
    """Return the episodes that `simulate` gives, as flat arrays of positions rather than names."""
    sampler = Sampler(mdp, policy, start, max_steps, seed)
    moves, bounds = _all_moves(sampler, episodes)
    columns = sampler.states, sampler.actions, sampler.next_states, sampler.rewards
    states, actions, next_states, rewards = (_per_step(column, moves) for column in columns)
    return Walk(states, actions, next_states, rewards, bounds, sampler.ends[moves[bounds[1:] - 1]])


def simulate(
    mdp: MDP, policy: Any, *, episodes: int, max_steps: int | None = None, start: Any = None, seed: Any = None
) -> "Episodes":
    """Return `Episodes` of a policy, with the columns `state`, `action` and `next_state`.

    Args:
        policy: as in `policy_values`.
        episodes: how many.
        max_steps: where to truncate an episode. It is required if the policy might never reach an end.
        start: a state, "uniform" or `{state: probability}`, in place of the model's own start.
        seed: a whole number or a NumPy generator. The same seed gives the same episodes.

    >>> from rlreturns import named_model
    >>> simulate(named_model("rover"), "left", episodes=2, seed=0).returns(0.5).tolist()
    [12.5, 12.5]
    """
    from rlreturns.episodes import End, Episodes

    sampler = Sampler(mdp, policy, start, max_steps, seed)
    moves, bounds = _all_moves(sampler, episodes)
    states, actions = _as_array(mdp.states), _as_array(mdp.actions)
    named = {
        "state": states[sampler.states],
        "action": actions[sampler.actions],
        "next_state": states[sampler.next_states],
    }
    return Episodes(
        _per_step(sampler.rewards, moves),
        bounds,
        np.where(sampler.ends[moves[bounds[1:] - 1]], np.uint8(End.TERMINATED), np.uint8(End.TRUNCATED)),
        labels={"id": np.arange(episodes)},
        columns={name: _per_step(column, moves) for name, column in named.items()},
    )


def _as_array(names: Sequence[Hashable]) -> Any:
    if isinstance(names, range):
        return np.arange(names.start, names.stop, names.step, dtype=np.int32)
    return np.array(names) if all(type(name) is int for name in names) else np.fromiter(names, object, len(names))
