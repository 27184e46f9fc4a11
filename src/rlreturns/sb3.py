"""Rollout buffers for Stable-Baselines3 that compute their advantages with rlreturns.

PPO("MlpPolicy", env, rollout_buffer_class=rlreturns.sb3.RolloutBuffer)
"""

import numpy as np

from rlreturns.estimators import gae

try:
    import torch
    from stable_baselines3.common import buffers
except ModuleNotFoundError as error:
    raise ModuleNotFoundError("rlreturns.sb3 needs Stable-Baselines3. Run: pip install stable-baselines3") from error

__all__ = ["DictRolloutBuffer", "RolloutBuffer"]


class RolloutBuffer(buffers.RolloutBuffer):
    """Stable-Baselines3's `RolloutBuffer` with the same numbers, for PPO's and A2C's `rollout_buffer_class`."""

    def compute_returns_and_advantage(self, last_values: torch.Tensor, dones: np.ndarray) -> None:
        """Fill `advantages` and `returns`, given the value of the state after the last step and that step's flags."""
        # The algorithm has already added gamma * V(final observation) to the reward at each time limit.
        ends = np.empty(self.rewards.shape, dtype=bool)
        ends[:-1], ends[-1] = self.episode_starts[1:], dones
        self.advantages, self.returns = gae(
            self.rewards,
            self.values,
            gamma=self.gamma,
            lam=self.gae_lambda,
            axis=0,
            terminated=ends,
            bootstrap=last_values.detach().flatten().float().cpu().numpy(),
        )


class DictRolloutBuffer(RolloutBuffer, buffers.DictRolloutBuffer):
    """The same for dictionary observations, as `MultiInputPolicy` has."""
