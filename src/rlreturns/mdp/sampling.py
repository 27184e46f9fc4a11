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

_LANES = 64
_GOLDEN, _MIX_A, _MIX_B = map(np.uint64, (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB))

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
        random = np.random.default_rng(count("seed", seed, least=0) if np.isscalar(seed) else seed)
        self._key, self._drawn = random.integers(2**64, dtype=np.uint64), 0
        self._lanes = np.empty((_LANES, 5000), np.uint32)
        self.states, self.actions = mdp.pair_states[chain.outcome_pairs], mdp.pair_actions[chain.outcome_pairs]
        self.next_states, self.rewards = mdp.outcomes.next_states[chain.outcomes], mdp.outcomes.rewards[chain.outcomes]
        self.ends = mdp.outcomes.terminated[chain.outcomes]
        # The start is drawn like a move, from one more state that comes after the others.
        openings = np.flatnonzero(starts)
        first = np.append(offsets(self.states, mdp.n_states), len(self.states) + len(openings))
        targets = np.concatenate([np.where(self.ends, -1, self.next_states), openings])
        self._table = records(len(targets), _ENTRY)
        _fill_aliases(unsigned(first), np.concatenate([chain.outcome_chances, starts[openings]]), targets, self._table)
        self._opening = len(self.states), len(openings)

    def _refuse_endless(self) -> None:
        system = self.chain.system
        stuck = self.visited & np.isinf(loops.steps_to_end(system, self.visited))
        if stuck.any():
            loop = loops.one_loop(system, *loops.end_components(system, stuck), stuck)
            raise ValueError(
                f"An episode may never end: this policy can enter the loop {name_loop(loop, self.chain.describe)}. "
                "Pass max_steps to cut episodes short."
            )

    def batches(self, episodes: int) -> Iterator[tuple[Ints, Ints]]:
        """Yield the next `episodes`, some at a time: their moves, and the offsets of the episodes."""
        while episodes:
            places, bounds = np.empty((2, min(episodes, 1 << 15) + 1), np.int64)
            draw = self._table, *self._opening, self.max_steps, self._key, self._drawn
            done = _draw(*draw, self._lanes[:episodes], places, bounds)
            if done:
                moves = np.empty(bounds[done], np.uint32)
                _line_up(self._lanes.ravel(), places, bounds[: done + 1], moves)
                episodes, self._drawn = episodes - done, self._drawn + done
                yield moves, bounds[: done + 1]
            else:  # An episode outgrew its lane. It will come out the same in a longer one.
                refuse_beyond(self._lanes.shape[1] + 1)
                length = min(4 * self._lanes.shape[1] + 8, MOST_STEPS)
                self._lanes = np.empty((max(1, min(_LANES, (1 << 23) // length)), length), np.uint32)


def records(length: int, dtype: Any) -> Any:
    """Return zeroed records that start on a cache line, so that none of 32 bytes lies across two."""
    raw = np.zeros(length * dtype.itemsize + 64, np.uint8)
    return raw[-raw.ctypes.data % 64 :][: length * dtype.itemsize].view(dtype)


def refuse_beyond(steps: int) -> None:
    """Refuse to hold more steps than the limit."""
    if steps > MOST_STEPS:
        raise ValueError(f"That takes more than {MOST_STEPS:,} steps. Ask for fewer episodes, or lower max_steps.")


@kernel
def _fill_aliases(first: Ints, chances: Floats, targets: Ints, table: Any) -> None:
    """Walker's alias method: level each state's chances, by topping up each light move from one heavy move."""
    for state in range(len(first) - 1):
        low, high = int(np.int64(first[state])), int(np.int64(first[state + 1]))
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
def _scrambled(counter: Any) -> Any:
    """SplitMix64's output for a counter that advances by `_GOLDEN`."""
    bits = (counter ^ (counter >> np.uint64(30))) * _MIX_A
    bits = (bits ^ (bits >> np.uint64(27))) * _MIX_B
    return bits ^ (bits >> np.uint64(31))


@helper
def _place(first: int, choices: int, counter: Any) -> tuple[int, float]:
    """Return a random one of `choices` entries, and a uniform number to hold against its threshold."""
    place = np.int64(_scrambled(counter) >> np.uint64(11)) * 2.0**-53 * choices
    return first + int(place), place - int(place)


@kernel
def _draw(
    table: Any,
    opening: int,
    openings: int,
    max_steps: int,
    key: Any,
    skip: int,
    lanes: Ints,
    places: Ints,
    bounds: Ints,
) -> int:
    """Draw episodes, from number `skip` on, and return how many: 0 if one outgrew its lane.

    Several run side by side, so that their waits for memory overlap. Each has its own stream of random numbers, so it
    does not depend on the others. Episode i goes to `places[i]` in the flattened lanes. `bounds` gets the offsets.
    """
    width, length = lanes.shape
    episodes, began, firsts, choices = np.zeros((4, width), np.int64)
    counters, entries = np.zeros(width, np.uint64), np.zeros(width, np.int64)
    uniforms, thresholds = np.zeros((2, width))
    started = 0
    for t in range(length + 1):
        running = 0
        for lane in range(width):
            if choices[lane] == 0 and started < len(bounds) - 1 and 2 * t < length:
                counters[lane] = _scrambled(key + np.uint64(skip + started) * _GOLDEN)
                at, uniform = _place(opening, openings, counters[lane])
                side = int(uniform >= table[at]["threshold"])
                firsts[lane], choices[lane] = table[at]["first"][side], table[at]["count"][side]
                episodes[lane], began[lane], places[started] = started, t, lane * length + t
                started += 1
            running += choices[lane] > 0
        if running == 0 or t == length:
            break
        for lane in range(width):
            counters[lane] += _GOLDEN
            entries[lane], uniforms[lane] = _place(firsts[lane], choices[lane], counters[lane])
        for lane in range(width):
            thresholds[lane] = table[entries[lane]]["threshold"]
        for lane in range(width):
            if choices[lane]:
                at, side = entries[lane], int(uniforms[lane] >= thresholds[lane])
                lanes[lane, t] = at + side * (np.int64(table[at]["other"]) - at)
                steps = bounds[episodes[lane] + 1] = t + 1 - began[lane]
                firsts[lane], choices[lane] = table[at]["first"][side], table[at]["count"][side] * (steps < max_steps)
    bounds[0] = 0
    for episode in range(started):
        bounds[episode + 1] += bounds[episode]
    return 0 if running else started


@kernel
def _line_up(lanes: Ints, places: Ints, bounds: Ints, moves: Ints) -> None:
    for episode in range(len(bounds) - 1):
        for step in range(bounds[episode + 1] - bounds[episode]):
            moves[bounds[episode] + step] = lanes[places[episode] + step]


def _all_moves(sampler: Sampler, episodes: int) -> tuple[Ints, Ints]:
    refuse_beyond(count("episodes", episodes) * (1 if sampler.chain.system.can_end else sampler.max_steps))
    pieces, steps = [], 0
    bounds: list[Ints] = [np.zeros(1, np.int64)]
    for moves, ends in sampler.batches(episodes):
        pieces.append(moves)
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
) -> "Episodes":  # noqa: UP037  (`inspect.signature` would look for the name.)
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
