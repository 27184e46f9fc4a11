"""The same episodes get the same advantages in each of Gymnasium's three autoreset modes.

The modes differ in where the final observation turns up, and in whether a filler row follows an episode.
"""

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode

import rlreturns as rr

ENVS, LIMIT, COMPARED = 3, 40, 6


def policy(observations):
    return (observations[:, 2] > 0).astype(int)  # Push the way that the pole leans.


def critic(observations):
    return 10 - 20 * np.abs(observations[..., 2]) - observations[..., 3] ** 2


def collect(mode):
    """Return the rewards, values, next values and flags, each shaped (time, environment)."""
    options = {"vectorization_mode": "sync", "vector_kwargs": {"autoreset_mode": mode}, "max_episode_steps": LIMIT}
    envs = gym.make_vec("CartPole-v1", num_envs=ENVS, **options)
    observation, _ = envs.reset(seed=0)
    rows = []
    for _ in range(COMPARED * (LIMIT + 1)):
        following, reward, terminated, truncated, info = envs.step(policy(observation))
        done, reached = terminated | truncated, following.copy()
        if mode is AutoresetMode.SAME_STEP and done.any():  # Already reset: the final observation is in info.
            reached[done] = np.stack(info["final_obs"][done])
        if mode is AutoresetMode.DISABLED and done.any():
            following, _ = envs.reset(options={"reset_mask": done})
        rows.append((reward, critic(observation), critic(reached), terminated, truncated))
        observation = following
    return map(np.stack, zip(*rows, strict=True))


episodes = {}
for mode in AutoresetMode:
    rewards, values, next_values, terminated, truncated = collect(mode)
    real = np.ones(rewards.shape, dtype=bool)
    if mode is AutoresetMode.NEXT_STEP:
        real = rr.autoreset_mask(terminated, truncated, previous_done=np.zeros(ENVS, dtype=bool), axis=0)
    ends = {"terminated": terminated, "truncated": truncated, "bootstrap": next_values}
    advantages, _ = rr.gae(rewards, values, gamma=0.99, lam=0.95, axis=0, mask=real, **ends)

    # Keep each environment's first episodes, which every mode has finished.
    done = terminated | truncated
    kept = real & (done.cumsum(axis=0) - done < COMPARED)
    episodes[mode] = advantages.T[kept.T]
    print(
        f"{mode.name:9}  {kept.sum()} steps, {terminated[kept].sum()} terminations, "
        f"{(truncated & ~terminated)[kept].sum()} time limits, advantages sum to {episodes[mode].sum():.4f}"
    )
