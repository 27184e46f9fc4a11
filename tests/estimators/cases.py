"""Seeded random calls, with NaN in every slot that must not be read, and what the definitions say they give."""

from types import SimpleNamespace

import numpy as np

from tests.estimators import definitions

TAKES = {
    "discounted_returns": (),
    "td_errors": ("values",),
    "lambda_returns": ("values", "lam"),
    "gae": ("values", "lam"),
    "n_step_returns": ("values",),
    "n_step_transitions": (),
    "vtrace": ("values", "log_ratios", "lam", "clip_rho", "clip_c", "clip_pg_rho"),
    "retrace": ("q_values", "values", "log_ratios", "lam"),
    "off_policy_returns": ("q_values", "values", "traces"),
}
FLAG_SETS = [
    (),
    ("terminated",),
    ("truncated",),
    ("terminated", "truncated"),
    ("done", "terminated"),
    ("done", "truncated"),
]


def random_options(rng, estimator):
    """Draw which options a call uses. Calls that share these share a compiled kernel."""

    def pick(*choices):
        return choices[rng.integers(len(choices))]

    flags = pick(*FLAG_SETS, FLAG_SETS[3])
    at_truncation = pick("bootstrap", "bootstrap", "own_value", "drop") if "values" in TAKES[estimator] else "bootstrap"
    needs_each = at_truncation == "bootstrap" and flags not in FLAG_SETS[:2]
    return {
        "flags": flags,
        "at_truncation": at_truncation,
        "bootstrap": pick("full", "full", "zero") if needs_each else pick("full", "slice", "number"),
        "masked": pick(False, True),
        "gamma": pick("number", "number", "full", "time"),
        "lam": pick("number", "sequence"),
        "dtype": pick("float32", "float64"),
        "flag_type": pick("bool", "bool", "float32", "int64", "uint8"),
        "shared_flags": pick(False, False, True),
    }


def make(
    rng,
    estimator,
    shape,
    *,
    flags=("terminated", "truncated"),
    at_truncation="bootstrap",
    bootstrap="full",
    masked=False,
    gamma="number",
    lam="number",
    dtype="float64",
    flag_type="bool",
    shared_flags=False,
    end_rate=None,
    n=None,
):
    """Return a call with time first: its `arguments`, and its `expected` outputs."""
    a = {name: rng.normal(size=shape).astype(dtype) for name in ("rewards", "values", "q_values", "log_ratios")}
    a["traces"] = rng.uniform(0, 1.1, shape).astype(dtype)
    flag_shape = (*shape[:-1], 1) if shared_flags and len(shape) > 1 else shape
    rate = end_rate or rng.choice([0.02, 0.15])
    a["terminated"] = rng.random(flag_shape) < rate * ("terminated" in flags or "done" in flags)
    a["truncated"] = rng.random(flag_shape) < rate * ("truncated" in flags or "done" in flags)
    if flags == ("done", "truncated"):
        a["truncated"] &= ~a["terminated"]
    a["mask"] = rng.random(flag_shape) >= rng.choice([0.2, 0.7]) * masked
    gamma_shape = {"number": (), "full": shape, "time": (shape[0],) + (1,) * (len(shape) - 1)}[gamma]
    a["gamma"] = rng.uniform(0.5, 1, gamma_shape).astype(dtype)
    a["lam"] = rng.uniform(0, 1, shape[1:] if lam == "sequence" else ()).astype(dtype)
    a["bootstrap"] = rng.normal(size={"full": shape, "slice": shape[1:]}.get(bootstrap, ())).astype(dtype)
    a["bootstrap"] = a["bootstrap"] * (bootstrap != "zero")
    a.update(clip_rho=np.array(1.25), clip_c=np.array(0.875), clip_pg_rho=np.array(2.0))
    _spoil_unread(rng, estimator, a, at_truncation)

    n = n or int(rng.choice([1, 2, 3, 5, 16, 17, 1000]))
    expected = definitions.expected(estimator, a, at_truncation, n)
    a["done"] = a["terminated"] | a["truncated"]
    arguments = {name: a[name] if a[name].ndim else float(a[name]) for name in ("rewards", "gamma", *TAKES[estimator])}
    arguments.update({name: a[name].astype(flag_type) for name in flags + ("mask",) * masked})
    if estimator != "n_step_transitions":
        arguments["bootstrap"] = a["bootstrap"] if a["bootstrap"].ndim else float(a["bootstrap"])
        arguments["at_truncation"] = at_truncation
    if estimator.startswith("n_step"):
        arguments["n"] = n
    return SimpleNamespace(arguments={**arguments, "axis": 0}, expected=expected, dtype=dtype)


def _spoil_unread(rng, estimator, a, at_truncation):
    shape = a["rewards"].shape
    masked = ~np.broadcast_to(a["mask"], shape)
    first, read, dropped = (np.zeros(shape, bool) for _ in range(3))
    for index, seq in definitions.sequences(a, shape):
        for steps, end, slot in definitions.episodes(seq, at_truncation):
            first[index][steps[0]] = len(steps) > 1 or end in ("terminated", "bootstrap")
            dropped[index][steps[-1]] = end == "drop"
            if slot is not None:
                read[index][slot] = True
    a["rewards"][masked] = rng.choice([0, np.nan, -np.inf], size=masked.sum())
    a["rewards"][dropped] = np.nan
    a["values"][masked | (first & (estimator not in ("td_errors", "gae", "vtrace")))] = np.nan
    for name in ("q_values", "traces", "log_ratios"):
        a[name][masked | dropped | (first & (estimator != "vtrace"))] = np.nan
    if a["gamma"].shape == shape:
        a["gamma"][masked | a["terminated"]] = np.nan
    if a["bootstrap"].shape == shape:
        a["bootstrap"][~read] = np.nan


def move_time(case, axis, arrange=np.ascontiguousarray):
    """Put time on `axis`, and lay each array out in memory with `arrange`."""
    ndim = case.arguments["rewards"].ndim
    moved = {
        name: arrange(np.moveaxis(value, 0, axis) if value.ndim == ndim else value)
        for name, value in case.arguments.items()
        if isinstance(value, np.ndarray)
    }
    expected = np.moveaxis(case.expected, 1, axis % ndim + 1)
    return SimpleNamespace(arguments={**case.arguments, **moved, "axis": axis}, expected=expected, dtype=case.dtype)


def assert_matches(outputs, case):
    outputs = outputs if isinstance(outputs, tuple) else (outputs,)
    assert len(outputs) == len(case.expected)
    assert outputs[0].dtype == case.dtype
    assert np.isfinite(case.expected).all()
    scale = max(1.0, np.abs(case.expected[0]).max())
    for actual, wanted in zip(outputs, case.expected, strict=True):
        np.testing.assert_allclose(actual, wanted, rtol=0, atol=32 * np.finfo(case.dtype).eps * scale)
