"""The rollouts that the estimators are timed on, and our call for each estimator."""

from functools import partial
from types import SimpleNamespace

import numpy as np

import rlreturns as rr

GAMMA, LAM, N = 0.99, 0.95, 5
TOKENS = (8192, 256)
SHAPES = [(128, 8), (2048, 1), (2048, 16), (24, 4096), (64, 8192), (1024, 1024), (2048, 4096), (1_000_000, 1), TOKENS]
ODD_SHAPES = [(5000, 3), (700, 12), (333, 50), (100, 1000), (50_001, 6), (257, 3001)]


def label(shape):
    """Name a shape as time x sequences."""
    return f"{shape[0]:,} x {shape[1]:,}" + (", masked, time last" if shape == TOKENS else "")


def rollout(shape, dtype="float32"):
    """Return random arrays with time first, in which one step in a hundred ends an episode."""
    rng = np.random.default_rng(0)
    values = rng.standard_normal((shape[0] + 1, shape[1]), dtype)
    ends = rng.random(shape, "float32")
    data = SimpleNamespace(values=values[:-1], bootstrap=values[1:].copy(), terminated=ends < 0.005)
    data.truncated = (ends >= 0.005) & (ends < 0.01)
    for name in ("rewards", "q_values", "log_ratios"):
        setattr(data, name, rng.standard_normal(shape, dtype))
    return data


def our_arguments(estimator, data):
    """Return the arrays and the other arguments of our call: both flags and every next value, or else masked tokens."""
    wanted = {
        "discounted_returns": (),
        "vtrace": ("values", "log_ratios"),
        "retrace": ("q_values", "values", "log_ratios"),
    }.get(estimator, ("values",))
    arrays = {name: getattr(data, name) for name in ("rewards", *wanted)}
    options = {"gamma": GAMMA, "axis": 0}
    options.update({"lam": LAM} if estimator in ("gae", "lambda_returns", "vtrace", "retrace") else {})
    options.update({"n": N} if estimator == "n_step_returns" else {})
    if data.rewards.shape != TOKENS:
        return {**arrays, **{name: getattr(data, name) for name in ("terminated", "truncated", "bootstrap")}}, options
    mask = np.cumsum(data.terminated | data.truncated, axis=0) % 3 != 1  # Runs of tool output, a third of the tokens.
    arrays = {**arrays, "rewards": data.rewards * mask, "mask": mask}
    return {name: array.T.copy() for name, array in arrays.items()}, {**options, "axis": 1, "bootstrap": 0}


def ours(estimator, data, convert=np.asarray, **changes):
    """Return the public call, ready to time."""
    arrays, options = our_arguments(estimator, data)
    return partial(
        getattr(rr, estimator), **{name: convert(array) for name, array in arrays.items()}, **options | changes
    )
