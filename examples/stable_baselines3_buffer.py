"""Stable-Baselines3's PPO with rlreturns' rollout buffer: one more argument, and the same numbers."""

import numpy as np
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env

from rlreturns.sb3 import RolloutBuffer

advantages = {}
for name, buffer_class in {"its own": None, "rlreturns": RolloutBuffer}.items():
    envs = make_vec_env("CartPole-v1", n_envs=4, env_kwargs={"max_episode_steps": 20})
    model = PPO("MlpPolicy", envs, n_steps=128, n_epochs=1, seed=0, device="cpu", rollout_buffer_class=buffer_class)
    model.learn(1024)
    advantages[name] = model.rollout_buffer.advantages

gap = np.abs(advantages["its own"] - advantages["rlreturns"]).max()
print(f"After two rollouts, the two buffers' advantages differ by at most {gap:.1e}.")
