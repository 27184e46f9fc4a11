"""The Observed and expected view: a policy's episodes beside its exact value, and two learners."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

import rlreturns as rr
from rlreturns.course.worlds import World
from rlreturns.explorer import limits
from rlreturns.explorer.answers.gamma import described
from rlreturns.explorer.answers.worlds import always, outline, read_world
from rlreturns.explorer.settings import Settings
from rlreturns.mdp import Learning, monte_carlo, policy_values, simulate, td_lambda, walk

EPISODES = 2000
LONGEST = 500  # Steps in an episode.
_FRAMES = np.union1d(np.arange(1, 21), np.geomspace(20, EPISODES, 50).round()).astype(int).tolist()
_LESSONS = np.unique(np.geomspace(1, 1000, 45).round().astype(int))  # Episodes after which the learners are shown.
_FALLING = 6  # Of the episodes that one frame adds, at most this many are drawn as they drop.


class _Experiment(NamedTuple):
    world: World
    gamma: float
    policy: Any
    moves: list[Any] | None
    options: dict[str, Any]


def _experiment(settings: Settings) -> _Experiment:
    world, gamma = read_world(settings, with_start=True), settings.fraction("gamma", "Gamma")
    policy: Any = settings.choice("policy", "Policy", ("best", "uniform", "left", "right"))
    options = {"episodes": EPISODES, "max_steps": LONGEST, "seed": settings.whole("seed", "Seed", 0, limits.SEED)}
    moves: list[Any] | None
    if policy == "best":
        policy = world.solve(gamma)
        moves = world.moves(policy.policy[:, None] == np.arange(world.mdp.n_actions))
    else:
        moves = None if policy == "uniform" else world.moves(always(world, policy))
    return _Experiment(world, gamma, policy, moves, options)


def _edges(returns: np.ndarray) -> np.ndarray:
    room = 0.01 * np.abs(returns).max() + 1e-300 if returns.any() else 1
    return np.linspace(returns.min() - room, returns.max() + room, 38)


def episodes(settings: Settings) -> dict[str, Any]:
    """Frames of a histogram that fills, each with the mean so far, its interval and the latest episode's path."""
    world, gamma, policy, moves, options = _experiment(settings)
    observed = simulate(world.mdp, policy, **options)
    cut = observed.end_counts()["truncated"]
    exact = policy_values(world.mdp, policy, gamma=gamma, horizon=LONGEST if cut else None)
    returns = observed.returns(gamma)
    running = rr.evaluate(observed, gamma=gamma).running_means(_FRAMES)[0]
    edges = _edges(returns)
    bins = np.digitize(returns, edges) - 1
    paths = world.paths(walk(world.mdp, policy, **options), [count - 1 for count in _FRAMES])
    frames = [
        {
            "episodes": count,
            "latest": returns[count - 1],
            **{name: getattr(running, name)[index] for name in ("mean", "low", "high")},
            "counts": np.bincount(bins[:count], minlength=len(edges) - 1),
            "fresh": bins[before:count][-_FALLING:],
            "path": paths[index],
        }
        for index, (before, count) in enumerate(pairwise([0, *_FRAMES]))
    ]
    remark = "The exact value is solved from the model. A 95% interval is meant to miss it one time in twenty."
    if np.ptp(returns) == 0:
        remark = "Every episode has earned the same return. Raise the slip, or pick random moves, to see them scatter."
    if cut:
        remark += f" {cut:,} episodes were cut at {LONGEST} steps, so the exact value is that of {LONGEST} steps too."
    drawn = {"world": outline(world), "moves": moves, "edges": edges, "frames": frames}
    return {**described(gamma), **drawn, "exact": exact.start_value, "remark": remark}


def _history(world: World, learning: Learning) -> list[list[Any]]:
    assert learning.history is not None
    # Four digits are more than a cell shows, and a fifth of the text.
    return [world.by_cell([float(f"{x:.4g}") for x in values]) for values in learning.history[_LESSONS - 1].tolist()]


def learners(settings: Settings) -> dict[str, Any]:
    """What Monte Carlo and TD(lambda) make of the same episodes, at each checkpoint."""
    world, gamma, policy, _, options = _experiment(settings)
    options |= {"gamma": gamma, "start": "uniform", "episodes": _LESSONS[-1], "checkpoints": _LESSONS[-1]}
    learned = [
        monte_carlo(world.mdp, policy, **options),
        td_lambda(world.mdp, policy, lam=settings.fraction("lam", "λ"), **options),
    ]
    return {
        "world": outline(world),
        "exact": world.by_cell(learned[0].exact),
        "episodes": _LESSONS,
        "learners": [{"errors": one.errors[_LESSONS - 1], "history": _history(world, one)} for one in learned],
    }
