"""n-step targets from a replay ring buffer, with no window crossing the write position.

The row after the newest one is the oldest, from some other episode. Marking the newest row as truncated stops every
window there, and it then bootstraps from that row's own next observation, as at a time limit.
"""

import gymnasium as gym
import numpy as np

import rlreturns as rr

CAPACITY, WRITTEN, BATCH, N, GAMMA = 100, 270, 256, 5, 0.99

rewards, next_observations = np.zeros(CAPACITY), np.zeros((CAPACITY, 4))
terminated, truncated = np.zeros((2, CAPACITY), dtype=bool)

env, rng = gym.make("CartPole-v1", max_episode_steps=22), np.random.default_rng(0)
env.reset(seed=0)
for step in range(WRITTEN):
    row = step % CAPACITY
    next_observations[row], rewards[row], terminated[row], truncated[row], _ = env.step(rng.integers(2))
    if terminated[row] or truncated[row]:
        env.reset()
newest = (WRITTEN - 1) % CAPACITY


def target_value(observations):
    return 10 - 20 * np.abs(observations[:, 2])  # Stands in for a target network.


# Gather the N rows from each sampled one on, round the ring, and keep the window that starts in the first column.
sampled = rng.integers(min(WRITTEN, CAPACITY), size=BATCH)
rows = (sampled[:, None] + np.arange(N)) % CAPACITY
windows = rr.n_step_transitions(
    rewards[rows], n=N, gamma=GAMMA, axis=1, terminated=terminated[rows], truncated=truncated[rows] | (rows == newest)
)
last = (sampled + windows.last[:, 0]) % CAPACITY
targets = windows.rewards[:, 0] + windows.discounts[:, 0] * target_value(next_observations[last])

print(f"{BATCH} targets average {targets.mean():.3f}; {(last == newest).sum()} windows stop at the write position.")
