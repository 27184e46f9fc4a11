"""Functions that read their rollout from self, a dictionary or a named tuple, or that fill arrays in place."""

from functools import partial

import jax
import numpy as np
import pytest
import torch

import rlreturns as rr
from tests.diagnosis import sound_loops

CONFIG = {"GAMMA": 0.97, "GAE_LAMBDA": 0.9}


class Storage(torch.nn.Module):
    def __init__(self, environment):
        raise AssertionError("verify must not need an instance")

    def step(self, reward, ended, later):
        return reward + (0 if ended else self.settings.gamma * later)

    def through_a_helper(self):
        out = [0]
        for reward, ended in zip(self.buffer.rewards[::-1], self.buffer.is_terminals[::-1], strict=True):
            out.append(self.step(reward, ended, out[-1]))
        return torch.tensor(out[:0:-1], device=self.device)

    def with_a_last_row(self, next_value, gamma):
        self.returns[-1] = next_value
        for t in reversed(range(len(self.rewards))):
            self.returns[t] = self.rewards[t] + gamma * self.masks[t + 1] * self.returns[t + 1]

    def only_settings(self, rewards, values, dones):
        return sound_loops.extra_value(rewards, values, dones, self.gamma, self.gae_lambda)

    def leaky(self, last_value):
        kept, running = self.storage, 0
        for t in reversed(range(self.num_steps)):
            delta = kept.rewards[t] + self.gamma * (1 - kept.dones[t]) * last_value - kept.values[t]
            kept.advantages[t] = running = delta + self.gamma * self.lam * running
            last_value = kept.values[t]

    def from_an_offset(self):
        return sound_loops.inserting(self.rew_buf[self.offset :], self.gamma)


def from_a_dictionary(batch, args):
    batch["advantages"] = sound_loops.extra_value(batch["rewards"], batch["vf_preds"], batch["dones"], args.g, args.lam)
    return batch


def filling(rewards, out, gamma):
    out[:] = sound_loops.inserting(rewards, gamma)


def scanning_transitions(transitions, last_val):
    def step(carry, row):
        future = CONFIG["GAMMA"] * (1 - row.done) * (carry[1] + CONFIG["GAE_LAMBDA"] * carry[0])
        return (row.reward + future - row.value, row.value), row.reward + future - row.value

    return jax.lax.scan(step, (0.0 * last_val, last_val), transitions, reverse=True)[1]


@jax.jit
@partial(jax.vmap, in_axes=(1, None), out_axes=1)
def mapped_python_loop(rewards, gamma):
    return jax.numpy.array(sound_loops.inserting([rewards[t] for t in range(len(rewards))], gamma))


@pytest.mark.parametrize(
    ("function", "computes"),
    [
        (Storage.through_a_helper, "returns"),
        (Storage.with_a_last_row, "returns in self.returns"),
        (Storage.only_settings, "GAE advantages"),
        (from_a_dictionary, "GAE advantages in batch.advantages"),
        (filling, "returns in out"),
        (scanning_transitions, "GAE advantages"),
        (mapped_python_loop, "returns"),
    ],
    ids=lambda item: getattr(item, "__name__", ""),
)
def test_sound_code_passes(function, computes):
    verdict = rr.verify(function)
    assert verdict, verdict
    assert verdict.computes == [computes]
    assert "changes-input" not in [warning.name for warning in verdict.warnings]


def test_a_fault_is_shown_with_the_names_of_the_fields():
    (fault,) = rr.verify(Storage.leaky).faults
    assert fault.name == "leak"
    assert fault.inputs["self.storage.dones"] == [True, False]
    assert fault.output == "GAE advantages in self.storage.advantages"


def test_a_field_without_a_role_is_asked_for():
    with pytest.raises(ValueError, match=r"(?s)no attribute 'offset'.*--set self\."):
        rr.verify(Storage.from_an_offset)
    assert rr.verify(Storage.from_an_offset, fixed={"self.offset": 0})


def test_an_array_is_not_taken_for_an_object():
    def transposing(x, gamma):
        return np.array(sound_loops.inserting(x.T.reshape(x.size), gamma))

    assert rr.verify(transposing).roles == {"x": "rewards", "gamma": "gamma"}
