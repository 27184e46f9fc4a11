"""Worked examples, and faults that people have met in other code, on every back end."""

import numpy as np
import pytest

import rlreturns as rr

NAN = float("nan")
TIME_LIMIT = {
    "rewards": [1, 2, 3, 4],
    "values": [2, 4, 20, 6],
    "truncated": [0, 1, 0, 0],
    "terminated": [0, 0, 0, 1],
    "bootstrap": [0, 10, 0, 0],
}
RETURNS = "discounted_returns"

# Gamma is 0.5 unless given. Where an estimator has two outputs and one is listed, it is the advantages.
EXAMPLES = {
    "watering": (RETURNS, {"rewards": [-1, -1, 8]}, [0.5, 3, 8]),
    "corridor": (RETURNS, {"rewards": [-0.1, -0.1, -0.1, 1], "gamma": 0.9}, [0.458, 0.62, 0.8, 1]),
    "gamma 0": (RETURNS, {"rewards": [-0.1, -0.1, -0.1, 1], "gamma": 0}, [-0.1, -0.1, -0.1, 1]),
    "late prize": (RETURNS, {"rewards": [0, 0, 4]}, [1, 2, 4]),
    "absorbing zeros": (RETURNS, {"rewards": [0, 0, 4, 0, 0]}, [1, 2, 4, 0, 0]),
    "time limit": ("gae", {**TIME_LIMIT, "lam": 0.5}, [1.75, 3, -14.5, -2]),
    "both flags": ("gae", {**TIME_LIMIT, "lam": 0.5, "terminated": [0, 1, 0, 1]}, [0.5, -2, -14.5, -2]),
    "own value": ("gae", {**TIME_LIMIT, "lam": 0.5, "at_truncation": "own_value"}, [1, 0, -14.5, -2]),
    "dropped step": ("gae", {**TIME_LIMIT, "lam": 0.5, "at_truncation": "drop"}, [[1, 0, -14.5, -2], [3, 4, 5.5, 4]]),
    "v-trace": ("vtrace", {**TIME_LIMIT, "log_ratios": [0, 0, 0, 0]}, [[2.5, 3, -15, -2], [4.5, 7, 5, 4]]),
    "leak": (RETURNS, {"rewards": [1, 1, 8, 8], "terminated": [0, 1, 0, 1], "bootstrap": 0}, [1.5, 1, 12, 8]),
    "autoreset filler": (
        "gae",
        {
            "rewards": [2, 0, 4],
            "values": [1, 9, 3],
            "terminated": [1, 0, 1],
            "mask": [1, 0, 1],
            "lam": 1,
            "bootstrap": 0,
        },
        [1, 0, 1],
    ),
    "last step": ("gae", {"rewards": [1, 1], "values": [0, 0], "lam": 1, "bootstrap": 4}, [2.5, 3]),
    "own reward": (RETURNS, {"rewards": [3, 0, 5], "gamma": 1}, [8, 5, 5]),
    "integer rewards": (RETURNS, {"rewards": [0, 0, 1], "gamma": 0.9}, [0.81, 0.9, 1]),
    "unread nan": ("td_errors", {"rewards": [3], "values": [1], "terminated": [1], "bootstrap": [NAN]}, [2]),
    "powers of gamma": (RETURNS, {"rewards": [4, 4, 4]}, [7, 6, 4]),
    "unequal steps": (RETURNS, {"rewards": [1, 8], "gamma": [0.5**3, 0.5]}, [2, 8]),
    "tool tokens": (RETURNS, {"rewards": [-1, 0, 0, -1, 8], "mask": [1, 0, 0, 1, 1]}, [0.5, 0, 0, 3, 8]),
    "padding": (RETURNS, {"rewards": [1, 2, 0], "mask": [1, 1, 0], "bootstrap": [0, 8, 0]}, [4, 6, 0]),
    "time last": (RETURNS, {"rewards": [[0, 0, 1], [0, 0, 5]], "gamma": 1, "axis": -1}, [[[1, 1, 1], [5, 5, 5]]]),
    "time limit inside done": (
        "td_errors",
        {"rewards": [1], "values": [100], "gamma": 0.99, "bootstrap": 100 * np.ones(1), "done": [1], "truncated": [1]},
        [0],
    ),
    "short window": ("n_step_returns", {"rewards": [1, 2], "values": [0, 0], "n": 3, "bootstrap": 8}, [4, 6]),
    "no cancellation": (
        "n_step_returns",
        {"rewards": [1, 1, 1e30, 1, 1, 1], "values": [0] * 6, "n": 2, "gamma": 1, "bootstrap": 0},
        [2, 1e30, 1e30, 2, 2, 1],
    ),
    "impossible and certain actions": (
        "vtrace",
        {"rewards": [1, 1, 1], "values": [0, 0, 0], "log_ratios": [np.inf, -np.inf, 1000], "bootstrap": 0},
        [[1, 0, 1], [1, 0, 1]],
    ),
}


@pytest.mark.parametrize("name", EXAMPLES)
def test_example(backend, name):
    estimator, arguments, wanted = EXAMPLES[name]
    arguments = {key: np.array(value) if isinstance(value, list) else value for key, value in arguments.items()}
    outputs = backend(estimator, **{"gamma": 0.5, **arguments})
    for actual, right in zip(outputs if isinstance(outputs, tuple) else [outputs], np.atleast_2d(wanted), strict=False):
        assert actual.dtype.kind == "f"
        np.testing.assert_allclose(actual, right, rtol=2 * np.finfo(actual.dtype).eps, atol=0)


@pytest.mark.parametrize("name", EXAMPLES)
def test_example_on_lists(name):
    estimator, arguments, wanted = EXAMPLES[name]
    outputs = getattr(rr, estimator)(**{"gamma": 0.5, **arguments})
    first = outputs[0] if isinstance(outputs, tuple) else outputs
    np.testing.assert_allclose(first, np.atleast_2d(wanted)[0].astype(float), rtol=1e-15, strict=True)


def test_long_float32_sequences_stay_finite(backend):
    returns = backend(RETURNS, rewards=np.ones(200, "float32"), gamma=0.5)
    np.testing.assert_allclose(returns, 2 - 0.5 ** np.arange(200)[::-1], rtol=1e-6)


def test_half_precision_is_accumulated_in_float32(backend):
    returns = backend(RETURNS, rewards=np.ones(1000, "float16"), gamma=0.999)
    assert returns.dtype == "float32"
    assert returns[0] == pytest.approx(632.3, abs=0.05)


@pytest.mark.parametrize(
    ("rewards", "values", "wanted"),
    [("float64", "float32", "float32"), ("float32", "float64", "float64"), ("float32", "int32", "float32")],
)
def test_outputs_take_the_float_type_of_values_or_else_of_rewards(backend, rewards, values, wanted):
    errors = backend("td_errors", rewards=np.ones(3, rewards), values=np.ones(3, values), gamma=0.5, bootstrap=0)
    np.testing.assert_array_equal(errors, np.array([0.5, 0.5, 0], wanted), strict=True)


def test_results_are_named():
    assert rr.gae([1], [0], gamma=1, lam=1, bootstrap=0)._fields == ("advantages", "targets")
    assert rr.n_step_transitions([1], n=1, gamma=1)._fields == ("rewards", "discounts", "last")


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_ratios_are_exact_to_rounding(dtype):
    limit = np.log(np.finfo(dtype).max)
    logs = np.append(np.linspace(-1.2 * limit, 1.2 * limit, 20001), [np.nan, 1e30, -1e30]).astype(dtype)
    ones, options = np.ones_like(logs), {"gamma": 0, "bootstrap": 0, "clip_pg_rho": np.inf}
    ratios = rr.vtrace(ones, 0 * ones, logs, terminated=ones, **options).advantages
    with np.errstate(over="ignore"):
        wanted = np.exp(logs.astype("float64")).astype(dtype)
    np.testing.assert_allclose(ratios, wanted, rtol=2 * np.finfo(dtype).eps, atol=np.finfo(dtype).smallest_subnormal)
