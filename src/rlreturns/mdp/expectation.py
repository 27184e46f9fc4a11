"""`policy_values`: the mean and the variance of a given policy's return."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from rlreturns.display.tables import Table
from rlreturns.mdp import names
from rlreturns.mdp.backups import largest, rounding
from rlreturns.mdp.discounted import Problem
from rlreturns.mdp.model import MDP
from rlreturns.mdp.policies import pair_chances
from rlreturns.mdp.solving import SHOWN_STATES, checked, settle, steps_left, tolerance, warn_if_short
from rlreturns.mdp.system import EPS, Floats, System, offsets, spans
from rlreturns.parameters import fraction


@dataclass(frozen=True, eq=False, repr=False)
class PolicyValues:
    """What a policy is worth.

    Attributes:
        values: the expected return from each state.
        variances: the variance of the return from each state, from the model's chances and the policy's own.
        error_bound: no value is further than this from the true one.
        pair_values: `q_values` with one entry for each of the model's pairs.
    """

    mdp: MDP
    gamma: float
    values: Floats
    variances: Floats
    error_bound: float
    pair_values: Floats

    @cached_property
    def q_values(self) -> Floats:
        """The value of taking each action in each state and then following the policy; -inf if it is unavailable."""
        return self.mdp.by_action(self.pair_values, -np.inf)

    @property
    def start_value(self) -> float | None:
        """The expected return from the model's start, if it has one."""
        return None if self.mdp.start is None else float(self.mdp.start @ self.values)

    @property
    def start_variance(self) -> float | None:
        """The variance of the return from the model's start, that of where it starts included."""
        if self.mdp.start is None:
            return None
        used = self.mdp.start > 0
        return float(self.mdp.start[used] @ (self.variances + (self.values - self.mdp.start @ self.values) ** 2)[used])

    def table(self, most: int | None = None) -> Table:
        """Return each state's value and standard deviation, for the first `most` states or for all."""
        columns = map(names.text, self.mdp.states[:most]), self.values[:most], np.sqrt(self.variances[:most])
        return Table(("state", "value", "standard deviation"), list(zip(*columns, strict=True)))

    def __repr__(self) -> str:
        return f"<PolicyValues: {self.mdp.n_states} states, gamma {self.gamma}, error at most {self.error_bound:.2g}>"

    def __str__(self) -> str:
        return str(self.table(SHOWN_STATES))

    def _repr_html_(self) -> str:
        return self.table(SHOWN_STATES)._repr_html_()


class Chain:
    """A model under a policy: a Markov chain with rewards, as a system with one row for each state."""

    def __init__(self, mdp: MDP, policy: Any) -> None:
        self.mdp = checked(mdp)
        self.chances = pair_chances(mdp, policy)
        self.pairs = np.flatnonzero(self.chances)
        first = offsets(mdp.pair_states[self.pairs], mdp.n_states)
        self._mix: Any = sparse.csr_array(
            (self.chances[self.pairs], self.pairs, first), (mdp.n_states, len(self.chances))
        )
        states, blended = np.arange(mdp.n_states + 1, dtype=np.int32), int(np.diff(first).max()) - 1
        self.system = System(states, self._mix @ mdp.system.matrix, self._mix @ mdp.system.ending, blended)
        self.rewards, self.reward_error = self._averaged(mdp.rewards, mdp.problem.reward_error)
        self.outcomes = spans(mdp.outcomes.first, self.pairs)
        self.outcome_pairs = np.repeat(self.pairs, np.diff(mdp.outcomes.first)[self.pairs])
        self.outcome_chances = self.chances[self.outcome_pairs] * mdp.outcomes.probabilities[self.outcomes]

    def _averaged(self, per_pair: Floats, error: float) -> tuple[Floats, float]:
        mean = self._mix @ per_pair
        errors = 2 * self.system.blended * EPS * (self._mix @ np.abs(per_pair))
        mean[np.abs(mean) <= errors] = 0
        return mean, error + 2 * float(errors.max())

    def describe(self, state: Any) -> str:
        """Name a state and the policy's likeliest action there, for a message."""
        low, high = self.mdp.system.first[state : state + 2]
        return self.mdp.describe(low + self.chances[low:high].argmax())

    def values(self, gamma: float, tol: float) -> tuple[Floats, float]:
        """Return the expected return from each state, and a bound on its error."""

        def advantages(gamma: float, values: Floats) -> tuple[Floats, float]:
            return self._averaged(*self.mdp.problem.advantages(gamma, values))

        answer = settle(Problem(self.system, self.rewards, self.reward_error, advantages), gamma, tol, self.describe)
        return answer.values + 0.0, answer.error_bound

    def surprises(self, gamma: float) -> Callable[[Floats, Floats], Floats]:
        """Return a function from the values now and a step later to each state's mean squared TD error."""
        _, next_states, _, rewards, terminated = self.mdp.outcomes
        here, there = self.mdp.pair_states[self.outcome_pairs], next_states[self.outcomes]
        paid, discounts = rewards[self.outcomes], gamma * ~terminated[self.outcomes]
        certain = np.bincount(here, minlength=self.mdp.n_states) == 1

        def mean_squares(now: Floats, later: Floats) -> Floats:
            squares = self.outcome_chances * (paid + discounts * later[there] - now[here]) ** 2
            return np.where(certain, 0.0, np.bincount(here, squares, self.mdp.n_states))

        return mean_squares


def policy_values(
    mdp: MDP, policy: Any, *, gamma: float, tol: float = 1e-8, horizon: int | None = None
) -> PolicyValues:
    """Return the mean and the variance of a policy's return from each state.

    The variance solves Bellman's equation with gamma squared, and with the squared TD error as the reward.

    Args:
        policy: a `Solution`; one action, taken wherever there is a choice; "uniform"; one action for each state; a
            states x actions array of probabilities; or a dict or function from a state to an action, to a list of
            equally likely actions, or to `{action: probability}`.
        gamma, tol, horizon: as in `solve`. A horizon gives the return of episodes cut after that many steps.

    >>> from rlreturns import named_model
    >>> policy_values(named_model("rover"), "right", gamma=0.5).values.tolist()
    [100.0, 2.5, 5.0, 10.0, 20.0, 40.0]
    """
    gamma, tol, chain = fraction("gamma", gamma), tolerance(tol), Chain(mdp, policy)
    if horizon is None:
        values, bound = chain.values(gamma, tol)
        later, variances = values, _variances(chain, gamma, values, bound)
    else:
        values, later, variances, bound = _within(chain, gamma, steps_left(mdp, horizon))
    warn_if_short(bound, tol)
    return PolicyValues(mdp, gamma, values, variances, bound, mdp.rewards + gamma * (mdp.system.matrix @ later))


def _variances(chain: Chain, gamma: float, values: Floats, bound: float) -> Floats:
    system, squares = chain.system, chain.surprises(gamma)(values, values)
    endless = np.zeros(system.size, bool)
    if gamma == 1:  # A fair bet that is repeated for ever is worth 0, but has no finite variance.
        from rlreturns.mdp import loops

        inside, _ = loops.end_components(system, ~endless)
        endless = np.isfinite(loops.distances(system.matrix.T, inside & (squares > 0)))
        squares[endless] = 0
    if not squares.any():
        return np.where(endless, np.inf, 0.0)

    def advantages(gamma: float, variances: Floats) -> tuple[Floats, float]:
        return squares + gamma * (system.matrix @ variances) - variances, 0.0

    answer = settle(Problem(system, squares, 0.0, advantages), gamma**2, 1e-9 * squares.max(), chain.describe)
    return np.where(endless, np.inf, np.maximum(answer.values, 0))


def _within(chain: Chain, gamma: float, horizon: int) -> tuple[Floats, Floats, Floats, float]:
    """Return the values with `horizon` steps left and with one fewer, the variances, and a bound on the error."""
    system, surprises = chain.system, chain.surprises(gamma)
    values = later = variances = np.zeros(system.size)
    bound, growth = 0.0, gamma * (1 + (system.longest_row + 4) * EPS)
    for _ in range(horizon):
        values, later = chain.rewards + gamma * (system.matrix @ values), values
        variances = surprises(values, later) + gamma**2 * (system.matrix @ variances)
        bound = growth * bound + (rounding(system, values) + rounding(system, later)) / 2 + chain.reward_error
    return values, later, variances, bound + EPS * largest(values)
