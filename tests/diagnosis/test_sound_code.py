import inspect
from pathlib import Path

import pytest
import rlax
from stable_baselines3.common.buffers import RolloutBuffer
from torchrl.objectives.value import functional as torchrl

import rlreturns as rr
from rlreturns.diagnosis.faults import FAULTS
from rlreturns.diagnosis.roles import ROLES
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
    verdict = rr.verify(RolloutBuffer.compute_returns_and_advantage)
    assert verdict, verdict
    assert verdict.roles["self.episode_starts"] == "starts"
    assert sorted(verdict.computes) == ["GAE advantages in self.advantages", "lambda returns in self.returns"]


def test_shifted_flags_are_reported_as_they_were_read():
    assert rr.verify(sound_loops.flags_mark_starts).roles["dones"] == "starts"


def test_every_fault_and_role_is_documented():
    page = (Path(__file__).parents[2] / "docs" / "verify.md").read_text()
    assert [name for name in (*FAULTS, *ROLES) if f"`{name}`" not in page] == []
