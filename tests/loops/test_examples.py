import runpy
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import torch
from stable_baselines3 import A2C, PPO

from rlreturns import sb3

EXAMPLES = Path(__file__).parents[2] / "examples"


def run(name):
    return runpy.run_path(str(EXAMPLES / f"{name}.py"))


def test_ppo_reaches_475():
    threads = torch.get_num_threads()
    recent = run("ppo_cartpole")["recent"]
    torch.set_num_threads(threads)
    assert len(recent) == 100
    assert np.mean(recent) >= 475


def test_the_autoreset_modes_agree(capsys):
    first, *others = run("autoreset_modes")["episodes"].values()
    assert len(others) == 2
    for advantages in others:
        np.testing.assert_allclose(advantages, first, rtol=1e-6, atol=1e-5)
    printed = capsys.readouterr().out
    assert " 0 terminations" not in printed
    assert " 0 time limits" not in printed


def test_the_rollout_buffer_gives_the_same_numbers():
    example = run("stable_baselines3_buffer")
    assert type(example["model"].rollout_buffer) is sb3.RolloutBuffer
    np.testing.assert_allclose(*example["advantages"].values(), atol=1e-4)


@pytest.mark.parametrize("algorithm", [PPO, A2C])
def test_the_rollout_buffer_with_dictionary_observations(algorithm):
    def returns(buffer_class):
        env = gymnasium.make("CartPole-v1", max_episode_steps=12)
        space = gymnasium.spaces.Dict({"cart": env.observation_space})
        env = gymnasium.wrappers.TransformObservation(env, lambda cart: {"cart": cart}, space)
        model = algorithm("MultiInputPolicy", env, n_steps=64, seed=0, rollout_buffer_class=buffer_class)
        return model.learn(64).rollout_buffer.returns

    np.testing.assert_allclose(returns(sb3.DictRolloutBuffer), returns(None), atol=1e-5)


def test_token_advantages():
    assert run("token_advantages")["advantages"].tolist() == [
        [0.046875, 0.09375, 0.1875, 0, 0, 0, 0.375, 0.75],
        [-0.125, -0.25, 0, 0, 0, 0, 0, 0],
        [-0.1875, -0.375, -0.75, 0, 0, 0, 0, 0],
    ]


def test_replay_windows_stop_at_the_write_position():
    e = run("replay_n_step")
    next_values, stops = e["target_value"](e["next_observations"]), e["terminated"] | e["truncated"]

    def target(row, steps):
        if e["terminated"][row]:
            return e["rewards"][row]
        goes_on = steps > 1 and not stops[row] and row != e["newest"]
        future = target((row + 1) % e["CAPACITY"], steps - 1) if goes_on else next_values[row]
        return e["rewards"][row] + e["GAMMA"] * future

    np.testing.assert_allclose(e["targets"], [target(row, e["N"]) for row in e["sampled"]])
    assert not stops[e["newest"]]
    assert ((e["last"] == e["newest"]) & (e["windows"].last[:, 0] < e["N"] - 1)).any()
    assert (e["last"] < e["sampled"]).any()
