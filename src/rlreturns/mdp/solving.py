"""`solve`: optimal values and actions."""

import warnings
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from rlreturns.display.tables import Table
from rlreturns.mdp import names
from rlreturns.mdp.backups import back_up, largest, rounding
from rlreturns.mdp.discounted import Answer, Problem, solve_discounted
from rlreturns.mdp.model import MDP
from rlreturns.mdp.system import EPS, Flags, Floats, Ints
from rlreturns.parameters import count, fraction

MOST_DECISIONS = 500_000_000
"""The limit on horizon x states, since the best action at every step is kept."""
LONGEST_HORIZON = 10_000_000
SHOWN_STATES = 40


@dataclass(frozen=True, eq=False, repr=False)
class Solution:
    """The optimal values and actions of a model. With a horizon, they are those of the first step.

    Attributes:
        values: each state's optimal value.
        policy: one best action for each state, as a position in `mdp.actions`, or -1 where there is no action.
        error_bound: no value is further than this from the true one.
        method: the method that finished the job.
        pair_values, pair_optimal: `q_values` and `optimal` with one entry for each of the model's pairs.
        schedule: with a horizon, `policy` for each step, first step first.
    """

    mdp: MDP
    gamma: float
    values: Floats
    policy: Ints
    error_bound: float
    method: str
    pair_values: Floats
    pair_optimal: Flags
    schedule: Ints | None = field(default=None)

    @cached_property
    def q_values(self) -> Floats:
        """The value of each action in each state, or -inf where the state lacks it."""
        return self.mdp.by_action(self.pair_values, -np.inf)

    @cached_property
    def optimal(self) -> Flags:
        """Whether each action is best in each state. Any choice among those that tie is an optimal policy."""
        return self.mdp.by_action(self.pair_optimal, False)

    @property
    def start_value(self) -> float | None:
        """The expected return from the model's start, if it has one."""
        return None if self.mdp.start is None else float(self.mdp.start @ self.values)

    def best_actions(self, state: Any) -> list[Hashable]:
        """Return the names of all the best actions in the state with this name."""
        at = self.mdp.index(state)
        pairs = slice(*self.mdp.system.first[at : at + 2])
        return [self.mdp.actions[a] for a in self.mdp.pair_actions[pairs][self.pair_optimal[pairs]] if a >= 0]

    def all_best_actions(self) -> list[list[Hashable]]:
        """Return `best_actions` for every state, in order."""
        pairs = np.flatnonzero(self.pair_optimal & (self.mdp.pair_actions >= 0))
        best: list[list[Hashable]] = [[] for _ in range(self.mdp.n_states)]
        for state, action in zip(
            self.mdp.pair_states[pairs].tolist(), self.mdp.pair_actions[pairs].tolist(), strict=True
        ):
            best[state].append(self.mdp.actions[action])
        return best

    def table(self, most: int | None = None) -> Table:
        """Return each state's value and best actions, for the first `most` states or for all."""
        rows = zip(self.mdp.states[:most], self.values.tolist(), self.all_best_actions(), strict=False)
        cells = [(names.text(state), value, ", ".join(map(names.text, best)) or None) for state, value, best in rows]
        return Table(("state", "value", "best actions"), cells)

    def summary(self) -> str:
        """Say what the start is worth, and how exact the values are."""
        start = "" if self.start_value is None else f"The start is worth {self.start_value:.8g}. "
        steps = "" if self.schedule is None else f"This is with {len(self.schedule):,} steps left. "
        return f"{start}{steps}No value is off by more than {_rounded_up(self.error_bound)} ({self.method})."

    def to_dict(self) -> dict[str, Any]:
        """Return the result in the form of the command's JSON."""
        states = list(map(names.text, self.mdp.states))
        return {
            "values": dict(zip(states, self.values.tolist(), strict=True)),
            "policy": dict(zip(states, self.all_best_actions(), strict=True)),
            "error_bound": self.error_bound,
            "gamma": self.gamma,
            "horizon": None if self.schedule is None else len(self.schedule),
            "start_value": self.start_value,
            "method": self.method,
        }

    def __repr__(self) -> str:
        return f"<Solution: {self.mdp.n_states} states, gamma {self.gamma}, error at most {self.error_bound:.2g}>"

    def __str__(self) -> str:
        return self.text(SHOWN_STATES)

    def text(self, most: int) -> str:
        """Return a small gridworld as a map of values and arrows, and any other model as a table of `most` states."""
        from rlreturns.display.maps import MOST_SKETCHED, map_text

        grid = self.mdp.grid
        if grid is not None and max(grid.shape) <= MOST_SKETCHED:
            return map_text(*self.drawn())
        hidden = self.mdp.n_states - most
        return str(self.table(most)) + (f"\n... and {hidden:,} more states" if hidden > 0 else "")

    def _repr_html_(self) -> str:
        return self.table(SHOWN_STATES)._repr_html_()

    def drawn(self) -> tuple[Any, Floats, Floats, Any]:
        """Return a gridworld's kinds, prizes, values and best moves, each laid out as the map is."""
        from rlreturns.display.maps import arrows

        grid = self.mdp.grid
        if grid is None:
            raise ValueError("Only a gridworld has a map to draw. Use table() for this model.")
        moves = np.array([arrows(best) for best in self.all_best_actions()])[grid.state_at]
        return grid.kinds, grid.prizes, grid.spread(self.values), moves


def solve(mdp: MDP, *, gamma: float, tol: float = 1e-8, horizon: int | None = None) -> Solution:
    """Return the optimal values and actions: `V(s) = max over a of r(s, a) + gamma * E[V(s')]`.

    The method is picked from the model's structure. No value is off by more than `error_bound`, rounding included, and
    that is at most `tol`. If floating point cannot hold the values so finely, a `RuntimeWarning` says so.

    Args:
        gamma: in [0, 1]. At 1, a model in which some value is unbounded is refused, and the error names the loop.
        tol: the largest absolute error allowed in a value.
        horizon: the number of steps left, or None for no limit.

    >>> from rlreturns import named_model
    >>> solution = solve(named_model("rover"), gamma=0.5)
    >>> solution.values.tolist(), solution.best_actions(5)
    ([100.0, 50.0, 25.0, 12.5, 20.0, 40.0], ['right'])
    """
    gamma, tol, schedule = fraction("gamma", gamma), tolerance(tol), None
    if horizon is None:
        answer = settle(checked(mdp).problem, gamma, tol, mdp.describe)
    else:
        answer, schedule = _backward_induction(checked(mdp), gamma, steps_left(mdp, horizon))
    warn_if_short(answer.error_bound, tol)
    policy = mdp.pair_actions[answer.rows].astype(np.int64)
    values = answer.values + 0.0  # Never -0.0.
    return Solution(mdp, gamma, values, policy, answer.error_bound, answer.method, answer.q, answer.optimal, schedule)


def _rounded_up(bound: float) -> str:
    return f"{bound * 1.05:.2g}"


def checked(mdp: object) -> MDP:
    """Return `mdp`, if it is one."""
    if not isinstance(mdp, MDP):
        raise ValueError(
            f"Expected an MDP, but got a {type(mdp).__name__}. Build one with gridworld, named_model, "
            "MDP.from_gymnasium, MDP.from_table, MDP.from_pairs or MDP.from_arrays."
        )
    return mdp


def tolerance(tol: object) -> float:
    """Return `tol`, if it is a positive number."""
    if isinstance(tol, Real) and 0 < float(tol) < np.inf:
        return float(tol)
    raise ValueError(f"tol must be a positive number, but got {tol!r}. Pass, for example, 1e-8.")


def steps_left(mdp: MDP, horizon: object) -> int:
    """Return `horizon`, if it is a number of steps within the limits."""
    steps, most = count("horizon", horizon), min(LONGEST_HORIZON, MOST_DECISIONS // mdp.n_states)
    if steps > most:
        raise ValueError(f"With {mdp.n_states:,} states the horizon can be at most {most:,}. Shorten it, or drop it.")
    return steps


def settle(problem: Problem, gamma: float, tol: float, describe: Callable[[Any], str]) -> Answer:
    """Solve with no limit on the steps. `describe` names a row, in case a loop has to be refused."""
    tol *= min(1.0, largest(problem.rewards) or 1.0)  # The best actions do not depend on the unit of reward.
    if gamma < 1:
        return solve_discounted(problem, gamma, tol)
    from rlreturns.mdp.undiscounted import EndlessLoopError, solve_undiscounted

    try:
        return solve_undiscounted(problem, tol)
    except EndlessLoopError as loop:
        raise ValueError(
            f"At gamma 1, the loop {name_loop(loop.rows, describe)} {loop.reason}. Use a gamma below 1, or a horizon."
        ) from None


def name_loop(rows: Ints, describe: Callable[[Any], str]) -> str:
    """Spell out a loop's first few steps."""
    steps = [f"({describe(row)})" for row in rows[:6]]
    return " -> ".join(steps + [f"... {len(rows) - 6:,} more steps"] * (len(rows) > 6))


def warn_if_short(error_bound: float, tol: float) -> None:
    """Warn the caller's caller that the tolerance was out of reach."""
    if not error_bound <= tol:
        message = (
            f"Floating point cannot certify these values to tol={tol:g}: their error is at most {error_bound:.3g}. "
            "Raise tol, scale the rewards down, or lower gamma."
        )
        warnings.warn(message, RuntimeWarning, stacklevel=3)


def _backward_induction(mdp: MDP, gamma: float, horizon: int) -> tuple[Answer, Ints]:
    system, rewards, reward_error, _ = mdp.problem
    schedule = np.empty((horizon, system.size), np.min_scalar_type(-mdp.n_actions - 1))
    values, bound = np.zeros(system.size), 0.0
    growth = gamma * (1 + (system.longest_row + 4) * EPS)
    for step in reversed(range(horizon)):
        backup = back_up(system, rewards, gamma, values)
        values, schedule[step] = backup.new, mdp.pair_actions[backup.rows]
        bound = growth * bound + (rounding(system, backup.values) + rounding(system, values)) / 2 + reward_error
    sizes = np.abs(rewards) + gamma * (system.matrix @ np.abs(backup.values))
    margin: Any = 2 * bound
    if rewards.min() >= 0 or rewards.max() <= 0:  # Nothing cancels, so even tiny values have their digits right.
        margin = np.minimum(margin, 2 * horizon * (system.longest_row + 4) * EPS * sizes)
    optimal = backup.q >= values[system.owners] - margin
    return Answer(values, backup.rows, backup.q, optimal, bound, "backward induction"), schedule
