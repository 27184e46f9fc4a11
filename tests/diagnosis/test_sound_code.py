import inspect

import gymnasium
import numpy as np
import pytest
import rlax
import torch
from stable_baselines3.common.buffers import RolloutBuffer
from torchrl.objectives.value import functional as torchrl

import rlreturns as rr
from tests.diagnosis import sound_loops

LOOPS = {
    name: function
    for name, function in vars(sound_loops).items()
    if getattr(function, "__module__", None) == sound_loops.__name__ and not inspect.isclass(function)
}


@pytest.mark.parametrize("name", LOOPS)
def test_loops_in_any_style_pass(name):
    verdict = rr.verify(LOOPS[name])
    assert verdict, verdict


@pytest.mark.parametrize(
    "function",
    [
        rlax.discounted_returns,
        rlax.lambda_returns,
        rlax.n_step_bootstrapped_returns,
        rlax.truncated_generalized_advantage_estimation,
        rlax.vtrace_td_error_and_advantage,
        torchrl.generalized_advantage_estimate,
        torchrl.vec_generalized_advantage_estimate,
        torchrl.reward2go,
        torchrl.td0_advantage_estimate,
        torchrl.td0_return_estimate,
        torchrl.td1_return_estimate,
        torchrl.td1_advantage_estimate,
        torchrl.vec_td1_return_estimate,
        torchrl.td_lambda_return_estimate,
        torchrl.td_lambda_advantage_estimate,
        torchrl.vec_td_lambda_return_estimate,
        torchrl.vtrace_advantage_estimate,
        rr.discounted_returns,
        rr.td_errors,
        rr.gae,
        rr.lambda_returns,
        rr.n_step_returns,
        rr.vtrace,
    ],
    ids=lambda function: f"{function.__module__.split('.')[0]}.{function.__name__}",
)
def test_libraries_pass_as_they_are(function):
    verdict = rr.verify(function)
    assert verdict, verdict
    assert "random rollouts" in verdict.checked


def test_stable_baselines3_passes():
    def rollout_buffer(rewards, values, episode_starts, last_values, dones, gamma, gae_lambda):
        space = gymnasium.spaces.Discrete(2)
        buffer = RolloutBuffer(len(rewards), space, space, "cpu", gae_lambda, gamma, n_envs=rewards.shape[1])
        buffer.rewards[:], buffer.values[:], buffer.episode_starts[:] = rewards, values, episode_starts
        buffer.compute_returns_and_advantage(torch.as_tensor(last_values), np.asarray(dones))
        return buffer.advantages, buffer.returns

    verdict = rr.verify(rollout_buffer)
    assert verdict, verdict
    assert verdict.roles["episode_starts"] == "starts"
