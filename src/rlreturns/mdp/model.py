"""The `MDP` type: a checked, sparse, finite Markov decision process."""

from collections.abc import Hashable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from scipy import sparse

from rlreturns.mdp import names, sources, sweeps
from rlreturns.mdp.discounted import Problem
from rlreturns.mdp.system import EPS, Flags, Floats, Ints, System, offsets, owners, spans, unsigned

if TYPE_CHECKING:
    from rlreturns.mdp.grid import Grid

ROW_SUM_TOLERANCE = 1e-6
LARGEST_REWARD = 1e100


class Outcomes(NamedTuple):
    """What can follow each state-action pair: pair i has the entries `first[i]:first[i + 1]`."""

    first: Ints
    next_states: Ints
    probabilities: Floats
    rewards: Floats
    terminated: Flags


class MDP:
    """A finite Markov decision process. Build one with a `from_` method, `gridworld` or `named_model`.

    A state with no action is terminal, and so is one whose every action stays there and pays 0: arriving ends the
    episode. Inside, a state with no action has one pair, with action -1, so that every state has a pair.

    Attributes:
        states: the states' names, in the order of every array of values.
        actions: the actions' names. A state may have any subset of them.
        start: each state's probability of starting an episode, or None if the model does not say.
        terminal: whether each state has no action.
        grid: the map, if this is a gridworld.
        pair_states, pair_actions: the state and the action of each pair, sorted by state and then by action.
        rewards: each pair's expected reward.
        outcomes: each pair's next states, with their probabilities and rewards, and whether they end the episode.
    """

    def __init__(self, draft: sources.Draft, *, start: Any = None, grid: "Grid | None" = None) -> None:  # noqa: UP037
        self.states: Sequence[Hashable] = draft.states
        self.actions: Sequence[Hashable] = draft.actions
        self.grid = grid
        self._find_state = names.Finder("state", self.states)
        self._find_action = names.Finder("action", self.actions)
        self.pair_states, self.pair_actions = draft.pair_states.astype(np.int32), draft.pair_actions.astype(np.int32)
        self.outcomes = self._checked(draft)
        self._complete()
        self.terminal: Flags = self.pair_actions[offsets(self.pair_states, self.n_states)[:-1]] < 0
        self.rewards, self._reward_error = _expected_rewards(self.outcomes)
        self.system = self._system()
        self.start = None if start is None else self.distribution(start)

    @classmethod
    def from_pairs(
        cls,
        transitions: Any,
        rewards: Any,
        states: Any,
        actions: Any,
        *,
        terminated: Any = None,
        state_names: Sequence[Hashable] | None = None,
        start: Any = None,
    ) -> MDP:
        """Build a model from one row for each state-action pair, in any order.

        `transitions` is a pairs x states matrix, sparse or dense. `rewards`, `states` and `actions` have one entry for
        each of its rows. `states` holds column numbers, or names from `state_names`. Where `terminated` is true, the
        pair ends the episode, and its row may be empty.
        """
        return cls(sources.from_pairs(transitions, rewards, states, actions, terminated, state_names), start=start)

    @classmethod
    def from_arrays(
        cls,
        transitions: Any,
        rewards: Any,
        *,
        layout: str | None = None,
        state_names: Sequence[Hashable] | None = None,
        action_names: Sequence[Hashable] | None = None,
        start: Any = None,
    ) -> MDP:
        """Build a model from `transitions[s, a, s']` (`layout="SAS"`) or `transitions[a, s, s']` (`layout="ASS"`).

        The layout is needed only when there are as many actions as states. A list of one sparse matrix for each action
        serves too. `rewards` is `[s]`, `[s, a]`, or shaped like `transitions`; -inf marks an unavailable action.
        """
        return cls(sources.from_arrays(transitions, rewards, layout, state_names, action_names), start=start)

    @classmethod
    def from_gymnasium(cls, env: Any, **options: Any) -> MDP:
        """Build the model of a Gymnasium toy-text environment, or of the one with this id and these options.

        A time limit is no part of the model: pass it to `solve` as `horizon`.
        """
        from rlreturns.mdp.toy_text import from_gymnasium

        draft, start, grid = from_gymnasium(env, options)
        return cls(draft, start=start, grid=grid)

    @classmethod
    def from_table(
        cls,
        table: Any,
        *,
        start: Any = None,
        encoding: str = "utf-8",
        decimal: str | None = None,
        columns: Mapping[str, str] | None = None,
    ) -> MDP:
        """Build a model from a file, data frame or dict of columns with one row for each outcome.

        The columns are `state`, `action`, `next_state`, `probability`, `reward` and optionally `terminated`, under
        these or other usual names. `columns` names any other: `{"state": "origin"}`.
        """
        from rlreturns.mdp.table import from_table

        return cls(from_table(table, encoding, decimal, dict(columns or {})), start=start)

    @classmethod
    def from_episodes(
        cls, episodes: Any, *, unknown_ends: str | None = None, columns: Mapping[str, str] | None = None, **options: Any
    ) -> MDP:
        """Count a model from logged transitions: `Episodes`, or anything that `read_episodes` takes, with its options.

        The log needs `state` and `action` columns. Without `next_state`, the following row's state is the next one.
        A state has the actions that were tried in it, so one that was seen but never left is terminal.
        `unknown_ends` is "terminated" or "truncated", for a log that marks its ends without saying which they are.
        `columns` names those that go by no usual name: `{"state": "cell"}`.
        """
        from rlreturns.mdp.counting import counted

        draft, start = counted(episodes, unknown_ends, dict(columns or {}), options)
        return cls(draft, start=start)

    @property
    def n_states(self) -> int:
        """The number of states."""
        return len(self.states)

    @property
    def n_actions(self) -> int:
        """The number of different actions."""
        return len(self.actions)

    def index(self, state: Any) -> int:
        """Return the position of the state with this name."""
        return self._find_state(state)

    def action_index(self, action: Any) -> int:
        """Return the position of the action with this name."""
        return self._find_action(action)

    def actions_in(self, state: Any) -> list[Hashable]:
        """Return the names of the actions that this state has."""
        at = self.index(state)
        return [self.actions[a] for a in self.pair_actions[self.system.first[at] : self.system.first[at + 1]] if a >= 0]

    def describe(self, pair: Any) -> str:
        """Name a pair, for a message."""
        state, action = self.states[self.pair_states[pair]], self.actions[self.pair_actions[pair]]
        return f"state {names.shown(state)}, action {names.shown(action)}"

    def by_action(self, per_pair: Any, missing: Any) -> Any:
        """Lay out one entry for each pair as a states x actions array."""
        table = np.full((self.n_states, self.n_actions), missing, per_pair.dtype)
        real = self.pair_actions >= 0
        table[self.pair_states[real], self.pair_actions[real]] = per_pair[real]
        return table

    def distribution(self, start: Any) -> Floats:
        """Return each state's probability, given a state, "uniform", `{state: probability}` or one for each state."""
        chances = np.zeros(self.n_states)
        if isinstance(start, Mapping):
            np.add.at(chances, [self.index(state) for state in start], list(start.values()))
        elif isinstance(start, np.ndarray | list) and np.shape(start) == chances.shape:
            chances[:] = start
        elif isinstance(start, str) and start == "uniform" and start not in self.states:
            chances[~self.terminal] = 1 / np.count_nonzero(~self.terminal)
        else:
            chances[self.index(start)] = 1
        if not ((chances >= 0).all() and abs(chances.sum() - 1) <= ROW_SUM_TOLERANCE):
            raise ValueError(f"start must be probabilities that add up to 1, but they add up to {chances.sum():.9g}.")
        return chances / chances.sum()

    @cached_property
    def problem(self) -> Problem:
        """The model in the solvers' terms."""
        return Problem(self.system, self.rewards, self._reward_error, self._advantages)

    def __repr__(self) -> str:
        pairs = np.count_nonzero(self.pair_actions >= 0)
        return f"<MDP: {self.n_states} states, {self.n_actions} actions, {pairs} state-action pairs>"

    def _advantages(self, gamma: float, values: Floats) -> tuple[Floats, float]:
        first, next_states, *rest = self.outcomes
        advantages = np.empty(len(self.rewards))
        arrays = (unsigned(first), unsigned(next_states), *rest)
        sweeps.precise_advantages(arrays, unsigned(self.pair_states), gamma, values, advantages)
        scale = 2 * np.abs(values).max() + np.abs(self.outcomes.rewards).max()
        return advantages, float(((np.diff(first).max() + 4) * EPS) ** 2 * scale)

    def _checked(self, draft: sources.Draft) -> Outcomes:
        """Refuse what is no model, drop outcomes that cannot happen, and make each pair's probabilities add up to 1."""
        first, chances, rewards = draft.first, draft.probabilities, draft.rewards
        if not len(self.pair_states):
            raise ValueError("The model has no state with an action. Give at least one state-action pair.")
        for bad, numbers, what, rule in (
            (~(chances >= 0), chances, "probability", "Probabilities must be between 0 and 1"),
            (~(np.abs(rewards) <= LARGEST_REWARD) & (chances != 0), rewards, "reward", "Rewards must be finite"),
        ):
            if bad.any():
                where = self.describe(np.searchsorted(first, bad.argmax(), "right") - 1)
                limit = f", and within {LARGEST_REWARD:g} of zero" if what == "reward" else ""
                raise ValueError(f"In {where}, a {what} is {numbers[bad.argmax()]}. {rule}{limit}.")
        counts = np.diff(first)
        sums = np.zeros(len(counts))
        sums[counts > 0] = np.add.reduceat(chances, first[:-1][counts > 0])
        wrong = np.flatnonzero(~(np.abs(sums - 1) <= ROW_SUM_TOLERANCE))
        if len(wrong):
            others = f" The same goes for {len(wrong) - 1} more." if len(wrong) > 1 else ""
            raise ValueError(
                f"In {self.describe(wrong[0])}{draft.place(wrong[0])}, the probabilities add up to "
                f"{sums[wrong[0]]:.9g}, not 1.{others} List every outcome, those that end the episode too."
            )
        off = np.abs(sums - 1) > counts * EPS
        if off.any():
            chances = chances / np.repeat(np.where(off, sums, 1), counts)
        columns: list[Any] = [draft.next_states.astype(np.int32, copy=False), chances, rewards, draft.terminated]
        if not chances.all():
            first = offsets(owners(first)[chances > 0], len(counts))
            columns = [column[chances > 0] for column in columns]
        return Outcomes(first.astype(np.int32, copy=False), *columns)

    def _complete(self) -> None:
        """Give each state without an action a pair that ends the episode, and sort the pairs."""
        idle = np.flatnonzero(np.bincount(self.pair_states, minlength=self.n_states) == 0).astype(np.int32)
        first: Ints = self.outcomes.first
        columns: list[Any] = list(self.outcomes[1:])
        if len(idle):
            self.pair_states = np.concatenate([self.pair_states, idle])
            self.pair_actions = np.concatenate([self.pair_actions, np.full(len(idle), -1, np.int32)])
            first = np.concatenate([first, first[-1] + np.arange(1, len(idle) + 1, dtype=np.int32)])
            fillers: Any = (idle, np.ones(len(idle)), np.zeros(len(idle)), np.ones(len(idle), bool))
            columns = [np.concatenate(parts) for parts in zip(columns, fillers, strict=True)]
        keys = self.pair_states.astype(np.int64) * (self.n_actions + 1) + self.pair_actions
        if (keys[1:] <= keys[:-1]).any():
            order = np.argsort(keys, kind="stable")
            twice = order[1:][np.diff(keys[order]) == 0]
            if len(twice):
                raise ValueError(f"There is more than one row for {self.describe(twice[0])}. Give each pair once.")
            self.pair_states, self.pair_actions = self.pair_states[order], self.pair_actions[order]
            picked = spans(first, order)
            columns = [column[picked] for column in columns]
            first = np.concatenate([[0], np.cumsum(np.diff(first)[order])]).astype(np.int32)
        self.outcomes = Outcomes(first, *columns)

    def _system(self) -> System:
        first, next_states, chances, rewards, terminated = self.outcomes
        first_pair = offsets(self.pair_states, self.n_states)
        still = (next_states == np.repeat(self.pair_states, np.diff(first))) & (rewards == 0)
        terminated |= np.logical_and.reduceat(still, first[first_pair[:-1]])[next_states]
        shape = len(self.rewards), self.n_states
        matrix = sparse.csr_array((chances, next_states, first), shape=shape)
        if terminated.any() or not matrix.has_canonical_format:  # Otherwise the two share their memory.
            matrix = matrix.copy()
            matrix.data[terminated] = 0
            matrix.sum_duplicates()
            matrix.eliminate_zeros()
        system = System(first_pair, matrix, np.add.reduceat(chances * terminated, first[:-1]))
        if system.is_local:
            _ = system.staying  # Found now, so that the first solve is as quick as the next.
        return system


def _expected_rewards(outcomes: Outcomes) -> tuple[Floats, float]:
    """Return each pair's expected reward, and a bound on the error that outcomes of opposite sign leave in it."""
    starts = outcomes.first[:-1]
    terms = outcomes.probabilities * outcomes.rewards
    expected = np.add.reduceat(terms, starts)
    sizes = np.add.reduceat(np.abs(terms, out=terms), starts)
    errors = (np.diff(outcomes.first) + 1) * EPS * (sizes - np.abs(expected))
    expected[np.abs(expected) <= errors] = 0  # A fair bet is worth nothing, however its terms were rounded.
    lowest, highest = np.minimum.reduceat(outcomes.rewards, starts), np.maximum.reduceat(outcomes.rewards, starts)
    return np.where(lowest == highest, lowest, expected), 2 * float(errors.max())
