"""Every estimator against its forward definition, on every back end."""

import numpy as np
import pytest

from tests.estimators import backends, cases, definitions

SHAPES = [(1,), (37,), (1, 3), (19, 2), (6, 9), (5, 2, 3)]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("estimator", cases.TAKES)
def test_random_options(backend, estimator, seed):
    rng = np.random.default_rng([seed, list(cases.TAKES).index(estimator), backends.ALL.index(backend)])
    shape = SHAPES[rng.integers(len(SHAPES))]
    options = {**cases.random_options(rng, estimator), "masked": seed % 2 == 1, "end_rate": 0.12}
    case = cases.move_time(cases.make(rng, estimator, shape, **options), int(rng.integers(len(shape))))
    cases.assert_matches(backend(estimator, **case.arguments), case)


@pytest.mark.parametrize("at_truncation", ["bootstrap", "own_value", "drop"])
@pytest.mark.parametrize("estimator", ["vtrace", "n_step_returns"])
def test_flags_on_masked_steps(backend, estimator, at_truncation):
    case = cases.make(
        np.random.default_rng(5), estimator, (21, 4), masked=True, at_truncation=at_truncation, end_rate=0.15, n=3
    )
    assert (case.arguments["truncated"] & ~case.arguments["mask"]).any()
    cases.assert_matches(backend(estimator, **case.arguments), case)


@pytest.mark.parametrize("shape", [(41,), (7, 3), (4, 2, 19)])
def test_eligibility_traces(backend, shape):
    rng = np.random.default_rng(6)
    x, decay = rng.normal(size=shape), rng.random(shape)
    reset = rng.random((*shape[:-1], 1) if len(shape) > 1 else shape) < 0.2
    decay[np.broadcast_to(reset, shape)] = np.nan
    actual = backend("eligibility_traces", x=x, decay=decay, reset=reset, axis=0)
    np.testing.assert_allclose(actual, definitions.eligibility(x, decay, reset), atol=1e-14, equal_nan=False)
    actual = backend("eligibility_traces", x=x.T.copy(), decay=0.9, axis=-1)
    np.testing.assert_allclose(actual.T, definitions.eligibility(x, 0.9, False), atol=1e-14)


@pytest.mark.parametrize("shape", [(35, 1), (9, 3), (3, 20)])
def test_autoreset_mask(backend, shape):
    rng = np.random.default_rng(7)
    terminated, truncated, before = rng.random(shape) < 0.2, rng.random(shape) < 0.2, rng.random(shape[1]) < 0.5
    wanted = ~np.vstack([before, (terminated | truncated)[:-1]])
    actual = backend("autoreset_mask", terminated=terminated, truncated=truncated * 1.0, previous_done=before, axis=0)
    np.testing.assert_array_equal(actual, wanted, strict=True)
    actual = backend("autoreset_mask", terminated=terminated.T, truncated=truncated.T, previous_done=True, axis=1)
    np.testing.assert_array_equal(actual.T, [[False] * shape[1], *wanted[1:]])


@pytest.mark.parametrize("estimator", cases.TAKES)
def test_a_nan_stays_in_its_own_episode(backend, estimator):
    case = cases.make(np.random.default_rng(8), estimator, (40,), end_rate=0.08, gamma="full", n=4)
    ends = np.flatnonzero(case.arguments["terminated"] | case.arguments["truncated"])
    spoiled = slice(ends[0] + 1, ends[1] + 1)
    for name in {"rewards", "values", "q_values", "traces", "log_ratios", "bootstrap"} & case.arguments.keys():
        case.arguments[name][spoiled] = np.nan
    outputs = backend(estimator, **case.arguments)
    case.expected[0, spoiled] = np.nan
    np.testing.assert_allclose(outputs[0] if isinstance(outputs, tuple) else outputs, case.expected[0], atol=1e-13)


@pytest.mark.parametrize("shape", [(0,), (0, 3), (3, 0)])
def test_empty_rollouts(backend, shape):
    outputs = backend("n_step_transitions", rewards=np.zeros(shape, "float32"), n=2, gamma=0.5, axis=0)
    assert [(output.shape, output.dtype.kind) for output in outputs] == [(shape, "f"), (shape, "f"), (shape, "i")]
