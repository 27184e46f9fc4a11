import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode, SyncVectorEnv

import rlreturns as rr
from tests.episodes.logs import ends, rewards


class Corridor(gym.Env):
    """Pays 1 a step, and ends after `length` steps: by a time limit if that is long."""

    observation_space, action_space = gym.spaces.Discrete(11), gym.spaces.Discrete(2)

    def __init__(self, length):
        self.length = length

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = 0
        return 0, {}

    def step(self, action):
        self.state += 1
        return self.state, 1.0, self.state == self.length < 5, self.state == self.length >= 5, {}


@pytest.mark.parametrize("mode", AutoresetMode)
def test_short_episodes_are_not_favoured_in_any_autoreset_mode(mode):
    env = SyncVectorEnv([lambda: Corridor(2), lambda: Corridor(10)], autoreset_mode=mode)
    episodes = rr.collect(env, lambda states: states % 2, episodes=4, seed=0)
    assert episodes.returns(1).mean() == 6
    assert (episodes.lengths.tolist(), ends(episodes)) == ([2, 2, 10, 10], "TTCC")
    assert episodes.columns["state"].tolist() == episodes.times().tolist()
    assert episodes.columns["next_state"].tolist() == (episodes.times() + 1).tolist()
    assert episodes.columns["action"].tolist() == (episodes.times() % 2).tolist()
    assert [len(rr.collect(env, episodes=count)) for count in (1, 3)] == [1, 3]


@pytest.mark.parametrize("kind", ["sync", "async", "vector_entry_point"])
def test_cartpole_vectors_pay_one_for_each_step(kind):
    env = gym.make_vec(
        "CartPole-v1",
        2,
        vectorization_mode=kind,
        **({"vector_kwargs": {"context": "spawn"}} if kind == "async" else {}),
    )
    episodes = rr.collect(env, episodes=7, seed=1, states=True)
    env.close()
    assert (len(episodes), set(episodes.rewards)) == (7, {1})
    assert episodes.columns["state"].shape == (episodes.steps, 4)
    assert np.abs(episodes.columns["state"][episodes.offsets[:-1]]).max() <= 0.05


def test_a_seed_fixes_the_episodes_without_making_them_alike():
    first, again, other = (rewards(rr.collect("CartPole-v1", episodes=8, seed=seed)) for seed in (0, 0, 1))
    assert first == again != other
    assert len(set(map(len, first))) > 1


def test_a_table_is_a_policy():
    path = {0: 1, 4: 1, 8: 2, 9: 1, 13: 2, 14: 2}
    episodes = rr.collect(gym.make("FrozenLake-v1", is_slippery=False), path, episodes=2)
    assert episodes.returns(0.5).tolist() == [0.5**5] * 2


def test_refusals():
    with pytest.raises(ValueError, match="max_episode_steps"):
        rr.collect(Corridor(0), episodes=1, max_steps=5)
    with pytest.raises(ValueError, match="must return 1 actions"):
        rr.collect(SyncVectorEnv([lambda: Corridor(2)]), lambda states: 0, episodes=1)
    with pytest.raises(ValueError, match="Gymnasium environment"):
        rr.collect(object(), episodes=1)
