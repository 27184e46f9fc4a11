"""Runs the calls on the page "Coming from", as they are printed there, beside the code that they replace."""

import inspect
import re
from pathlib import Path
from types import SimpleNamespace

import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
import pytest
import rlax
import torch
from stable_baselines3.common import buffers
from torchrl.objectives.value import functional as torchrl

PAGE = (Path(__file__).parents[2] / "docs" / "coming-from.md").read_text()
STEPS, ENVS, GAMMA, LAM = 40, 3, 0.9, 0.7
SPACE = gymnasium.spaces.Box(-np.inf, np.inf, (1,))


@pytest.fixture(scope="module")
def page():
    namespace = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)), namespace)
    return SimpleNamespace(**namespace)


@pytest.fixture(params=range(2))
def data(request):
    """A rollout, time first, with both kinds of end. No step has both flags."""
    rng = np.random.default_rng(request.param)
    rewards, finals, q_values, log_ratios = rng.normal(size=(4, STEPS, ENVS)).astype(np.float32)
    values = rng.normal(size=(STEPS + 1, ENVS)).astype(np.float32)
    kinds = rng.choice(3, size=(STEPS, ENVS), p=[0.8, 0.1, 0.1])
    kinds[-1] = [0, 1, 2]
    return SimpleNamespace(
        rewards=rewards,
        values=values[:-1],
        last_values=values[-1],
        following=values[1:],
        next_values=np.where(kinds > 0, finals, values[1:]),
        q_values=q_values,
        log_ratios=log_ratios,
        terminated=kinds == 1,
        truncated=kinds == 2,
        done=kinds > 0,
        starts=np.vstack([np.ones(ENVS), kinds[:-1] > 0]).astype(np.float32),
    )


def table(section):
    text = PAGE.split(f"\n## {section}\n")[1].split("\n## ")[0]
    return dict(re.findall(r"^\| `(\w+)` \| `(.+)` \|$", text, re.MULTILINE))


def call(function, available):
    return function(**{name: available[name] for name in inspect.signature(function).parameters if name in available})


def assert_close(ours, theirs):
    np.testing.assert_allclose(np.asarray(ours), np.asarray(theirs), rtol=1e-5, atol=1e-5)


def one_flag_gae(rewards, values, following, done):
    """The sum of TD errors that CleanRL and rsl_rl compute, from its forward definition."""
    errors = rewards + GAMMA * ~done * following - values
    weights = [np.cumprod([np.ones(ENVS), *(GAMMA * LAM * ~done[t:-1])], axis=0) for t in range(STEPS)]
    advantages = np.array([(weights[t] * errors[t:]).sum(axis=0) for t in range(STEPS)])
    return advantages, advantages + values


def test_cleanrl(page, data):
    arrays = data.rewards, data.values, data.starts, data.last_values[None], data.done[-1].astype(np.float32)
    ours = page.cleanrl_gae(*map(torch.as_tensor, arrays), GAMMA, LAM)
    assert_close(ours, one_flag_gae(data.rewards, data.values, data.following, data.done))


def test_rsl_rl(page, data):
    arrays = data.rewards, data.values, data.done.astype(np.uint8), data.truncated, data.last_values
    ours = page.rsl_rl_gae(*(torch.as_tensor(array)[..., None] for array in arrays), GAMMA, LAM)
    paid = data.rewards + GAMMA * data.values * data.truncated
    assert_close(np.squeeze(ours), one_flag_gae(paid, data.values, data.following, data.done))


def test_brax(page, data):
    arrays = 1.0 * data.truncated, 1.0 * data.terminated, data.rewards, data.values, data.last_values
    vs, advantages = page.brax_gae(*map(jnp.asarray, arrays), LAM, GAMMA)
    no_error_when_cut = np.where(data.truncated, data.values, data.rewards)
    _, targets = one_flag_gae(no_error_when_cut, data.values, data.following, data.done)
    onto_next = data.rewards + GAMMA * ~data.terminated * np.vstack([targets[1:], data.last_values]) - data.values
    assert_close(vs, targets)
    assert_close(advantages, onto_next * ~data.truncated)


@pytest.mark.parametrize("imagined", [False, True])
def test_dreamer(page, data, imagined):
    last, rew, boot = data.done.T, data.rewards.T, data.values.T
    term = 1 / (1 + np.exp(data.log_ratios.T + 2)) if imagined else data.terminated.T
    theirs = boot.copy()
    for row in range(STEPS - 1, 0, -1):
        mixed = np.where(last[:, row], boot[:, row], (1 - LAM) * boot[:, row] + LAM * theirs[:, row])
        theirs[:, row - 1] = rew[:, row] + GAMMA * (1 - term[:, row]) * mixed
    assert_close(page.dreamer_returns(*map(jnp.asarray, (last, term, rew, boot)), GAMMA, LAM), theirs[:, :-1])


def test_verl(page, data):
    rewards, values, written = data.rewards.T, data.values.T, ~data.done.T
    advantages, returns = page.verl_gae(*map(torch.as_tensor, (rewards, values, written.astype(int))), GAMMA, LAM)
    for row, kept in enumerate(written):
        errors = rewards[row, kept] + GAMMA * np.append(values[row, kept][1:], 0) - values[row, kept]
        theirs = [np.polyval(errors[t:][::-1], GAMMA * LAM) for t in range(len(errors))]
        assert_close(advantages[row, kept], theirs)
        assert_close(returns[row, kept], theirs + values[row, kept])
    assert not advantages[~written].any()


def test_stable_baselines3_gae(page, data):
    buffer = buffers.RolloutBuffer(STEPS, SPACE, SPACE, "cpu", LAM, GAMMA, ENVS)
    buffer.rewards, buffer.values, buffer.episode_starts = data.rewards, data.values, data.starts
    last = torch.as_tensor(data.last_values)[:, None], data.done[-1]
    buffer.compute_returns_and_advantage(*last)
    assert_close(page.sb3_gae(buffer, *last), (buffer.advantages, buffer.returns))


def test_stable_baselines3_n_step(page, data, monkeypatch):
    buffer = buffers.NStepReplayBuffer(25 * ENVS, SPACE, SPACE, "cpu", ENVS, n_steps=4, gamma=GAMMA)
    for t in range(STEPS):
        infos = [{"TimeLimit.truncated": cut} for cut in data.truncated[t]]
        row = np.full((ENVS, 1), t % 25)
        buffer.add(row, row, row, data.rewards[t], data.done[t], infos)
    sampled, envs = np.indices((25, ENVS)).reshape(2, -1)
    monkeypatch.setattr(np.random, "randint", lambda *limits, size: envs)
    theirs = buffer._get_samples(sampled)
    rewards, discounts, last = page.sb3_n_step(buffer, (sampled[:, None] + np.arange(4)) % 25, envs[:, None])
    assert_close(rewards, theirs.rewards[:, 0])
    assert_close(discounts, (theirs.discounts * (1 - theirs.dones))[:, 0])
    assert_close((sampled + last) % 25, theirs.next_observations[:, 0])


@pytest.mark.parametrize("name", ["generalized_advantage_estimate", *table("TorchRL")])
def test_torchrl(page, data, name):
    arrays = {"reward": data.rewards, "state_value": data.values, "next_state_value": data.next_values}
    arrays |= {"done": data.done, "terminated": data.terminated, "log_pi": data.log_ratios, "log_mu": data.q_values}
    given = {key: torch.as_tensor(array.T.copy())[..., None] for key, array in arrays.items()}
    given |= {"gamma": GAMMA, "lmbda": LAM, "rho_thresh": 1.5, "c_thresh": 0.8}
    ends = {
        "done": given["done"],
        "terminated": given["terminated"],
        "bootstrap": given["next_state_value"],
        "axis": -2,
    }
    names = vars(page) | given | {"ends": ends, "r": given["reward"], "v": given["state_value"]}
    ours = eval(table("TorchRL")[name], names) if name in table("TorchRL") else call(page.torchrl_gae, given)
    assert_close(ours, call(getattr(torchrl, name), given))


@pytest.mark.parametrize("name", ["truncated_generalized_advantage_estimation", *table("rlax")])
def test_rlax(page, data, name):
    arrays = {"r_t": data.rewards, "discount_t": GAMMA * ~data.done, "v_tm1": data.values, "v_t": data.following}
    arrays |= {"q_tm1": data.q_values, "q_t": data.q_values[1:], "log_rhos": data.log_ratios[1:]}
    arrays |= {"rho_tm1": np.exp(data.log_ratios), "c_t": np.exp(data.log_ratios[1:]) / 2}
    arrays |= {"values": np.vstack([data.values, data.last_values])}
    given = {key: jnp.asarray(array[:, 0]) for key, array in arrays.items()}
    given |= {"lambda_": LAM, "n": 4, "clip_rho_threshold": 1.5, "clip_pg_rho_threshold": 2.0}
    peer = getattr(rlax, name)
    theirs = call(jax.vmap(peer) if name == "td_learning" else peer, given)
    if name == "vtrace_td_error_and_advantage":
        theirs = theirs.pg_advantage, theirs.errors + given["v_tm1"]
    if "v_tm1" not in inspect.signature(peer).parameters:
        given["v_tm1"] = page.before(given["v_t"][:-1])
    names = vars(page) | given | {"ends": {"gamma": given["discount_t"], "bootstrap": given["v_t"][-1]}}
    assert_close(eval(table("rlax")[name], names) if name in table("rlax") else call(page.rlax_gae, given), theirs)


def test_the_tables_were_found():
    assert (len(table("TorchRL")), len(table("rlax"))) == (5, 8)
