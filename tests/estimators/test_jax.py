"""What is particular to JAX: its transformations, and each way of looping."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.test_util import check_grads

import rlreturns as rr
from rlreturns.backends import xla
from tests.estimators import backends, cases
from tests.estimators.test_torch import REAL

REWARDS, VALUES = np.random.default_rng(10).normal(size=(2, 4, 9)).astype("float32")


@pytest.mark.parametrize("estimator", ["gae", "vtrace", "retrace", "n_step_returns"])
def test_gradients_with_nan_in_unread_slots(estimator):
    case = cases.make(np.random.default_rng(11), estimator, (7, 2), masked=True, end_rate=0.15, n=3)
    case.arguments["rewards"][~case.arguments["mask"]] = np.nan
    names = [name for name in REAL if name in case.arguments]

    @jax.jit
    def function(*inputs):
        return getattr(rr, estimator)(**case.arguments | dict(zip(names, inputs, strict=True)), differentiable=True)

    with jax.enable_x64():
        inputs = [jnp.asarray(case.arguments[name]) for name in names]
        cases.assert_matches(function(*inputs), case)
        check_grads(function, inputs, order=1, modes=["rev"])
        assert all(np.isfinite(g).all() for g in jax.grad(lambda xs: jnp.sum(jnp.array(function(*xs))))(inputs))


def test_outputs_are_cut_from_the_gradient():
    def loss(values, **options):
        return rr.td_errors(jnp.ones(3), values, gamma=0.5, bootstrap=0, **options).sum()

    assert jax.grad(loss)(jnp.ones(3)).tolist() == [0, 0, 0]
    assert jax.grad(loss)(jnp.ones(3), differentiable=True).tolist() == [-1, -0.5, -0.5]


def test_vmap_over_sequences_gamma_and_lam():
    gammas = np.linspace(0.2, 1, 4, dtype="float32")
    mapped = jax.vmap(lambda r, v, g: rr.gae(r, v, gamma=g, lam=g / 2, bootstrap=v[0]))(REWARDS, VALUES, gammas)
    wanted = rr.gae(REWARDS, VALUES, gamma=gammas[:, None], lam=gammas / 2, bootstrap=VALUES[:, 0], axis=1)
    np.testing.assert_allclose(mapped, wanted, atol=1e-5)


def test_inside_a_scan_with_a_traced_gamma():
    def update(gamma, rewards):
        return gamma / 2, rr.n_step_returns(rewards, VALUES[0], n=3, gamma=gamma, bootstrap=0)

    wanted = [update(0.5**index, rewards)[1] for index, rewards in enumerate(REWARDS)]
    np.testing.assert_allclose(jax.lax.scan(update, 1.0, REWARDS)[1], wanted, atol=1e-5)


def test_constants_inside_a_trace():
    rewards = jnp.ones(2)
    assert jax.jit(lambda x: x * rr.discounted_returns(rewards, gamma=0.5))(2.0).tolist() == [3, 2]


def test_a_traced_gamma_outside_its_range_gives_nan():
    assert np.isnan(jax.jit(lambda gamma: rr.discounted_returns(jnp.ones(3), gamma=gamma))(1.5)).all()


def test_a_traced_n_is_refused():
    with pytest.raises(ValueError, match="n must be a whole number"):
        jax.jit(lambda n: rr.n_step_transitions(jnp.ones(3), n=n, gamma=1))(2)


@pytest.mark.parametrize("transform", [jax.jit, lambda function: function])
def test_bfloat16(transform):
    returns = transform(lambda x: rr.discounted_returns(x, gamma=0.999))(jnp.ones(1000, jnp.bfloat16))
    assert returns.dtype == jnp.float32
    assert float(returns[0]) == pytest.approx(632.3, abs=0.05)


@pytest.mark.parametrize("estimator", ["gae", "n_step_transitions"])
def test_the_scan_for_accelerators(estimator, monkeypatch):
    monkeypatch.setattr(xla, "loops_are_cheap", lambda: False)
    case = cases.make(np.random.default_rng(12), estimator, (11, 5), masked=True, n=3)
    cases.assert_matches(backends.on_jax_jit(estimator, **case.arguments), case)


@pytest.mark.parametrize("estimator", ["gae", "vtrace", "retrace", "discounted_returns"])
@pytest.mark.parametrize("shape", [(xla.SMALL + 1,), (1, xla.NARROW + 1), (13, xla.NARROW + 1)])
@pytest.mark.parametrize("masked", [False, True])
def test_batches_too_large_for_one_loop(estimator, shape, masked):
    case = cases.make(np.random.default_rng(13), estimator, shape, masked=masked, end_rate=0.1)
    cases.assert_matches(backends.on_jax_jit(estimator, **case.arguments), case)


def test_a_list_with_a_tracer_for_each_step():
    assert jax.jit(lambda x: rr.discounted_returns([x, x, 4], gamma=0.5))(2.0).tolist() == [4, 4, 4]
