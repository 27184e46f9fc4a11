"""PPO on CartPole, until the last 100 episodes average 475 of the possible 500.

Gymnasium's vector environments reset on the step after an episode ends. That row holds the final observation, which a
time limit bootstraps from, but it is no transition, so it is masked and left out of the loss.
"""

from collections import deque

import gymnasium as gym
import numpy as np
import torch
from torch import nn
from torch.distributions import Categorical

import rlreturns as rr

ENVS, STEPS, UPDATES, EPOCHS, MINIBATCHES = 32, 64, 300, 8, 2
GAMMA, LAM, CLIP, LEARNING_RATE = 0.98, 0.8, 0.2, 2e-3

torch.manual_seed(0)
torch.set_num_threads(1)
envs = gym.make_vec("CartPole-v1", num_envs=ENVS)
actor = nn.Sequential(nn.Linear(4, 64), nn.Tanh(), nn.Linear(64, 2))
critic = nn.Sequential(nn.Linear(4, 64), nn.Tanh(), nn.Linear(64, 64), nn.Tanh(), nn.Linear(64, 1), nn.Flatten(-2))
optimiser = torch.optim.Adam([*actor.parameters(), *critic.parameters()], lr=LEARNING_RATE)

observation, _ = envs.reset(seed=0)
previous_done = torch.zeros(ENVS, dtype=torch.bool)
scores, recent = np.zeros(ENVS), deque(maxlen=100)

for update in range(1, UPDATES + 1):
    # Act.
    rows = []
    for _ in range(STEPS):
        with torch.no_grad():
            action = Categorical(logits=actor(torch.as_tensor(observation))).sample().numpy()
        following, reward, ended, cut, _ = envs.step(action)
        rows.append((observation.copy(), action, reward.astype(np.float32), ended.copy(), cut.copy()))
        observation = following
        scores += reward
        recent.extend(scores[ended | cut])
        scores[ended | cut] = 0
    observations, actions, rewards, terminated, truncated = (
        torch.as_tensor(np.stack(x)) for x in zip(*rows, strict=True)
    )

    # Say what each step was worth. values[t + 1] is the value of the state that step t reached, even at a time limit.
    with torch.no_grad():
        values = critic(torch.cat([observations, torch.as_tensor(observation)[None]]))
        old_log_probs = Categorical(logits=actor(observations)).log_prob(actions)
    real = rr.autoreset_mask(terminated, truncated, previous_done=previous_done, axis=0)
    previous_done = terminated[-1] | truncated[-1]
    advantages, targets = rr.gae(
        rewards,
        values[:-1],
        gamma=GAMMA,
        lam=LAM,
        axis=0,
        terminated=terminated,
        truncated=truncated,
        bootstrap=values[1:],
        mask=real,
    )

    # Learn from the real steps.
    batch = [x[real] for x in (observations, actions, old_log_probs, advantages, targets)]
    for _ in range(EPOCHS):
        for picked in torch.randperm(len(batch[0])).chunk(MINIBATCHES):
            seen, taken, old, advantage, target = (x[picked] for x in batch)
            advantage = (advantage - advantage.mean()) / (advantage.std() + 1e-8)
            ratio = (Categorical(logits=actor(seen)).log_prob(taken) - old).exp()
            gain = torch.min(ratio * advantage, ratio.clamp(1 - CLIP, 1 + CLIP) * advantage).mean()
            optimiser.zero_grad()
            (0.5 * (critic(seen) - target).square().mean() - gain).backward()
            optimiser.step()

    solved = len(recent) == 100 and np.mean(recent) >= 475
    if solved or update % 10 == 0:
        print(f"{update * STEPS * ENVS:7} steps: the last {len(recent)} episodes average {np.mean(recent):.1f}")
    if solved:
        break
