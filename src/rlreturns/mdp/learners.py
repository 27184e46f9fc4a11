"""Monte Carlo and TD(lambda): learning a policy's values from episodes, beside the exact answer."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from rlreturns.display.tables import Table
from rlreturns.mdp.kernels import kernel
from rlreturns.mdp.model import MDP
from rlreturns.mdp.sampling import Sampler, records
from rlreturns.mdp.solving import checked
from rlreturns.mdp.system import Floats, Ints
from rlreturns.parameters import count, fraction

MOST_HISTORY = 20_000_000
"""The most values that `history` holds."""

_MOVE = np.dtype([("reward", "f8"), ("state", "u4"), ("next", "i4")])  # `next` is -1 where the episode ends.
_STATE = np.dtype([("value", "f8"), ("visits", "f8"), ("trace", "f8"), ("paid_until", "f8")])


@dataclass(frozen=True, eq=False, repr=False)
class Learning:
    """A learner's progress. `episodes`, `steps`, `errors` and `history` have one entry for each checkpoint.

    Attributes:
        values: the final estimates, which started at 0.
        exact: the policy's true values.
        episodes, steps: how much had been seen.
        errors: the root mean square of `values - exact`, over the states in which an episode can take a step.
        history: the estimates, or None if that would be more than 20 million numbers.
    """

    values: Floats
    exact: Floats
    episodes: Ints
    steps: Ints
    errors: Floats
    history: Floats | None

    def table(self) -> Table:
        """Return the error at each checkpoint."""
        return Table(("episodes", "steps", "error"), list(zip(self.episodes, self.steps, self.errors, strict=True)))

    def __repr__(self) -> str:
        return f"<Learning: error {self.errors[-1]:.3g} after {self.episodes[-1]} episodes, {self.steps[-1]} steps>"


def monte_carlo(
    mdp: MDP,
    policy: Any,
    *,
    gamma: float,
    episodes: int,
    alpha: float | None = None,
    max_steps: int | None = None,
    start: Any = None,
    seed: Any = None,
    checkpoints: int = 100,
) -> Learning:
    """Learn a policy's values by every-visit Monte Carlo: `V(s) += alpha * (G - V(s))`.

    An episode that `max_steps` cuts is completed with the current estimate of the state that it reached.

    Args:
        alpha: the step size. Without one, each estimate is the mean of its state's returns.
        checkpoints: how many times to measure the error, at most. They are evenly spaced, and the last is the end.
        policy, episodes, max_steps, start, seed: as in `simulate`, which gives the same episodes for the same seed.
            If the model has no start, episodes start anywhere.
    """
    gamma, step_size = fraction("gamma", gamma), _step_size(alpha)
    sampler = _sampler(mdp, policy, start, max_steps, seed)
    return _learn(sampler, gamma, episodes, checkpoints, lambda *batch: _average(*batch, gamma, step_size))


def td_lambda(
    mdp: MDP,
    policy: Any,
    *,
    gamma: float,
    lam: float,
    episodes: int,
    alpha: float | None = None,
    max_steps: int | None = None,
    start: Any = None,
    seed: Any = None,
    checkpoints: int = 100,
) -> Learning:
    """Learn a policy's values by true online TD(lambda), which updates at every step. `lam=0` is TD(0).

    Its dutch traces equal accumulating ones until a state is revisited, and do not diverge when one is.
    Without `alpha`, a state's n-th visit has the step size `c / (c + n - 1)`, where `c` is how many updates a
    reward needs to travel back through an episode. The other arguments are those of `monte_carlo`.
    """
    gamma, lam, step_size = fraction("gamma", gamma), fraction("lam", lam), _step_size(alpha)
    sampler = _sampler(mdp, policy, start, max_steps, seed)
    seen, traced = np.zeros(2), np.empty(mdp.n_states, np.uint32)
    return _learn(
        sampler, gamma, episodes, checkpoints, lambda *batch: _trace(*batch, gamma, lam, step_size, seen, traced)
    )


def _step_size(alpha: float | None) -> float:
    if alpha == 0:
        raise ValueError("alpha must be above 0, or nothing is learned. Leave it out for a falling step size.")
    return 0.0 if alpha is None else fraction("alpha", alpha)


def _sampler(mdp: MDP, policy: Any, start: Any, max_steps: int | None, seed: Any) -> Sampler:
    return Sampler(mdp, policy, "uniform" if start is None and checked(mdp).start is None else start, max_steps, seed)


def _learn(sampler: Sampler, gamma: float, episodes: int, checkpoints: int, update: Callable[..., None]) -> Learning:
    episodes = count("episodes", episodes)
    parts = min(episodes, count("checkpoints", checkpoints))
    marks = np.array([episodes * part // parts for part in range(1, parts + 1)])
    exact, _ = sampler.chain.values(gamma, 1e-8)
    meanings, states = np.empty(len(sampler.rewards), _MOVE), records(len(exact), _STATE)
    meanings["reward"], meanings["state"] = sampler.rewards, sampler.states
    meanings["next"] = np.where(sampler.ends, -1, sampler.next_states)
    steps, errors = np.zeros(parts, np.int64), np.zeros(parts)
    history = np.empty((parts, len(exact))) if parts * len(exact) <= MOST_HISTORY else None
    for part, more in enumerate(np.diff(marks, prepend=0).tolist()):
        for moves, bounds in sampler.batches(more):
            update(meanings, moves, bounds, states)
            steps[part] += len(moves)
        errors[part] = np.sqrt(np.mean(np.square(states["value"] - exact), where=sampler.visited))
        if history is not None:
            history[part] = states["value"]
    return Learning(states["value"].copy(), exact, marks, np.cumsum(steps), errors, history)


@kernel
def _average(meanings: Any, moves: Ints, bounds: Ints, states: Any, gamma: float, alpha: float) -> None:
    for episode in range(len(bounds) - 1):
        last = meanings[moves[bounds[episode + 1] - 1]]["next"]
        total = states[last]["value"] if last >= 0 else 0.0
        for t in range(bounds[episode + 1] - 1, bounds[episode] - 1, -1):
            move = meanings[moves[t]]
            state = states[move["state"]]
            total = move["reward"] + gamma * total
            state["visits"] += 1
            state["value"] += (alpha if alpha else 1 / state["visits"]) * (total - state["value"])


@kernel
def _trace(
    meanings: Any,
    moves: Ints,
    bounds: Ints,
    states: Any,
    gamma: float,
    lam: float,
    alpha: float,
    seen: Floats,
    traced: Ints,
) -> None:
    """Run TD(lambda) in constant time for each step, however many states hold a trace.

    Traces are stored divided by `decay`, the product of every `gamma * lam` so far, and `owed` adds up `decay` times
    each error. A state's estimate is then `value + trace * (owed - paid_until)`. Before `decay` costs too many digits,
    all the `traced` states are paid and it restarts from 1. `seen` counts the steps and the terminations.
    """
    coming = np.empty(256, meanings.dtype)
    for episode in range(len(bounds) - 1):
        decay, owed, active, expected = 1.0, 0.0, 0, 0.0
        seen[0] += bounds[episode + 1] - bounds[episode]
        seen[1] += meanings[moves[bounds[episode + 1] - 1]]["next"] < 0
        patience = lam + (1 - lam) / (1 - gamma + gamma * seen[1] / seen[0] + 1e-9)
        for t in range(bounds[episode], bounds[episode + 1]):
            if t % 256 == 0:  # Fetched together, the moves' waits for memory overlap.
                for k in range(min(256, len(moves) - t)):
                    coming[k] = meanings[moves[t + k]]
            move = coming[t % 256]
            state, ahead = states[move["state"]], states[max(move["next"], 0)]
            value = state["value"] + state["trace"] * (owed - state["paid_until"])
            future = ahead["value"] + ahead["trace"] * (owed - ahead["paid_until"]) if move["next"] >= 0 else 0.0
            drift = value - expected if t > bounds[episode] and lam > 0 else 0.0
            step = alpha if alpha else patience / (patience + state["visits"])
            if state["trace"] == 0:
                traced[active], active = move["state"], active + 1
            state["visits"] += 1
            state["trace"] += step * (1 / decay - state["trace"])
            state["value"], state["paid_until"] = value - step * drift, owed
            owed += decay * (move["reward"] + gamma * future - value + drift)
            expected, decay = future, decay * gamma * lam
            over = t + 1 == bounds[episode + 1]
            if over or decay < 1e-5:
                kept = 0
                for k in range(active):
                    state = states[traced[k]]
                    state["value"] += state["trace"] * (owed - state["paid_until"])
                    state["trace"] = 0.0 if over or state["trace"] * decay < 1e-18 else state["trace"] * decay
                    state["paid_until"], traced[kept] = 0.0, traced[k]
                    kept += state["trace"] != 0
                decay, owed, active = 1.0, 0.0, kept
