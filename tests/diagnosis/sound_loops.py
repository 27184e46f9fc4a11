"""Correct functions, written in as many styles and conventions as people use."""

import itertools
from collections import deque

import jax
import jax.numpy as jnp
import numpy as np
import scipy.signal
import torch

GAMMA, GAE_LAMBDA = 0.98, 0.9


def total(rewards, gamma):
    return sum(gamma**t * reward for t, reward in enumerate(rewards))


def recursive(rs, y=0.9):
    return rs[0] + y * recursive(rs[1:], y) if rs else 0


def inserting(episode_rewards, discount_factor):
    out, g = [], 0
    for r in episode_rewards[::-1]:
        g = r + discount_factor * g
        out.insert(0, g)
    return out


def forward_sums(rewards, gamma):
    return tuple(total(rewards[t:], gamma) for t in range(len(rewards)))


def lazy(rewards, gamma):
    return reversed(list(itertools.accumulate(reversed(rewards), lambda g, r: r + gamma * g)))


def filtered(x, discount):
    return scipy.signal.lfilter([1], [1, -discount], x[::-1], axis=0)[::-1]


def global_gamma(r):
    return np.array(inserting(r, GAMMA))


def whitened(rewards, gamma):
    out = deque()
    for r in reversed(rewards):
        out.appendleft(r + gamma * (out[0] if out else 0))
    out = torch.tensor(out)
    return (out - out.mean()) / (out.std() + 1e-8)


def optionally_whitened(rewards, gamma, normalize=True, reward_scale=1.0):
    out = np.array(inserting(rewards, gamma)) * reward_scale
    return (out - out.mean()) / out.std() if normalize else out


def with_terminals(rewards, is_terminals, gamma, /):
    out, g = [], 0
    for r, terminal in zip(reversed(rewards), reversed(is_terminals), strict=True):
        g = r + (0 if terminal else gamma * g)
        out.append(g)
    return out[::-1]


def a2c_returns(next_value, rewards, masks, gamma=0.99):
    out = []
    for step in reversed(range(len(rewards))):
        next_value = rewards[step] + gamma * next_value * masks[step]
        out.insert(0, next_value)
    return out


def monte_carlo(rewards, terminated, truncated, gamma):
    return with_terminals(rewards, terminated | truncated, gamma)


def bootstrapped_returns(rewards, terminated, truncated, bootstrap, gamma):
    out, g = np.zeros(len(rewards)), bootstrap[-1]
    for t in reversed(range(len(rewards))):
        if terminated[t]:
            g = 0
        elif truncated[t]:
            g = bootstrap[t]
        out[t] = g = rewards[t] + gamma * g
    return out


def semi_markov(rewards, dt, gamma):
    out, g = np.zeros(len(rewards)), 0.0
    for t in reversed(range(len(rewards))):
        out[t] = g = rewards[t] + gamma ** dt[t] * g
    return out


def along(rewards, gamma, axis=-1):
    moved = np.moveaxis(rewards, axis, 0)
    return np.moveaxis(np.array(inserting(moved, gamma)), 0, axis)


def ragged(rewards, lengths, gamma):
    out = np.zeros(rewards.shape)
    for row, length in enumerate(lengths):
        out[row, :length] = inserting(rewards[row, :length], gamma)
    return out


def token_returns(rewards, mask, gamma):
    out, g = np.zeros(len(rewards)), 0.0
    for t in reversed(range(len(rewards))):
        if mask[t]:
            out[t] = g = rewards[t] + gamma * g
    return out


def td_error(reward, value, next_value, done, truncated, gamma):
    return reward + (0 if done and not truncated else gamma * next_value) - value


def td_target(rewards, next_q, dones, gamma):
    return rewards + gamma * (1 - dones) * next_q


def gae(rewards, values, next_values, terminated, truncated, gamma, lam):
    advantages, running = np.zeros(len(rewards)), 0.0
    for t in reversed(range(len(rewards))):
        future = 0.0 if terminated[t] else next_values[t]
        ended = terminated[t] or truncated[t]
        delta = rewards[t] + gamma * future - values[t]
        running = delta + gamma * lam * (0.0 if ended else running)
        advantages[t] = running
    return advantages, advantages + values


def flags_mark_starts(rewards, values, dones, next_value, next_done, gamma, gae_lambda):
    advantages, running = torch.zeros_like(rewards), 0
    for t in reversed(range(rewards.shape[0])):
        last = t == rewards.shape[0] - 1
        alive = 1.0 - (next_done if last else dones[t + 1])
        delta = rewards[t] + gamma * (next_value if last else values[t + 1]) * alive - values[t]
        advantages[t] = running = delta + gamma * gae_lambda * alive * running
    return advantages, advantages + values


def lists_and_masks(next_value, rewards, masks, values, gamma=0.99, tau=0.95):
    values = values + [next_value]  # noqa: RUF005
    running, out = 0, []
    for t in reversed(range(len(rewards))):
        running = rewards[t] + gamma * masks[t] * (values[t + 1] + tau * running) - values[t]
        out.insert(0, running + values[t])
    return out


def lists_of_tensors(rewards, values, not_dones, last_value, gamma, lmbda):
    values = torch.stack([*values, last_value])
    deltas = torch.stack(rewards) + gamma * values[1:] * torch.stack(not_dones) - values[:-1]
    for t in reversed(range(len(deltas) - 1)):
        deltas[t] += gamma * lmbda * not_dones[t] * deltas[t + 1]
    return {"advantages": deltas, "returns": deltas + values[:-1], "values": values[:-1]}


def one_path(rews, vals, last_val, gamma, lam):
    rews, vals = np.append(rews, last_val), np.append(vals, last_val)
    return filtered(rews[:-1] + gamma * vals[1:] - vals[:-1], gamma * lam), filtered(rews, gamma)[:-1]


def extra_value(r, v, d, g, l):  # noqa: E741
    out = np.zeros(len(r) + 1)
    for t in range(len(r) - 1, -1, -1):
        out[t] = r[t] - v[t] + g * (1 - d[t]) * (v[t + 1] + l * out[t + 1])
    return out[:-1]


def complete_episode(rewards, values, gamma, lambda_):
    return extra_value(rewards, [*values, 0], np.zeros(len(rewards)), gamma, lambda_)


def global_gae(rewards, values, dones):
    return extra_value(rewards, values, dones, GAMMA, GAE_LAMBDA)


def extra_row_of_masks(rewards, value_preds, masks, bad_masks, gamma, gae_lambda):
    returns, running = torch.zeros_like(value_preds), 0
    for t in reversed(range(rewards.size(0))):
        delta = rewards[t] + gamma * value_preds[t + 1] * masks[t + 1] - value_preds[t]
        running = (delta + gamma * gae_lambda * masks[t + 1] * running) * bad_masks[t + 1]
        returns[t] = running + value_preds[t]
    return returns


def own_value_at_time_outs(rewards, values, dones, time_outs, last_values, gamma, lam):
    rewards = rewards + gamma * values * time_outs
    return extra_value(rewards, np.append(values, last_values), dones, gamma, lam)


def final_values_apart(rewards, values, terminations, truncations, final_values, last_value, gamma, lam):
    following = np.where(truncations, final_values, np.append(values[1:], last_value))
    return gae(rewards, values, following, terminations, truncations, gamma, lam)[::-1]


def dones_are_terminations(rewards, values, next_values, dones, truncs, gamma, lam):
    return gae(rewards, values, next_values, dones, truncs, gamma, lam)


def dead_or_win(r, vs, vs_next, dw, done, gamma, lamda):
    return gae(r, vs, vs_next, dw, done, gamma, lamda)[0]


def next_step_autoreset(rewards, values, terminated, truncated, gamma, lam):
    advantages = gae(rewards, values[:-1], values[1:], terminated, truncated, gamma, lam)[0]
    advantages[1:][(terminated | truncated)[:-1]] = 0
    return advantages


def tokens(token_level_rewards, values, response_mask, gamma, lam):
    following = running = 0
    columns = []
    for t in reversed(range(token_level_rewards.shape[-1])):
        real = response_mask[:, t]
        step = token_level_rewards[:, t] + gamma * (following + lam * running) - values[:, t]
        following, running = values[:, t] * real + (1 - real) * following, step * real + (1 - real) * running
        columns.append(running)
    advantages = torch.stack(columns[::-1], dim=1)
    return advantages, advantages + values


def squeezing(rewards, values, dones, gamma, lam):
    steps, envs = rewards.shape
    values = values.squeeze()
    return np.stack(
        [extra_value(rewards[:, i], values[:, i], dones[:, i], gamma, lam) for i in range(envs)], 1
    ).reshape(steps, envs)


def kept_time_axis(rewards, values, done, last_value, gamma, lam):
    values = torch.cat([values, last_value], dim=1)
    out = [0]
    for t in reversed(range(rewards.size(1))):
        out.append(rewards[:, t] - values[:, t] + gamma * ~done[:, t] * (values[:, t + 1] + lam * out[-1]))
    return torch.stack(out[:0:-1], 1)


def rewards_on_arrival(rew, val, cont, gamma, lam):
    out = [val[:, -1]]
    for t in reversed(range(1, rew.shape[1])):
        out.append(rew[:, t] + gamma * cont[:, t] * ((1 - lam) * val[:, t] + lam * out[-1]))
    return np.stack(out[:0:-1], 1)


@jax.jit
def scanned(reward, value, done, last_val, gamma, gae_lambda):
    def step(carry, row):
        (running, following), (r, v, d) = carry, row
        running = r - v + gamma * (1 - d) * (following + gae_lambda * running)
        return (running, v), running

    advantages = jax.lax.scan(step, (jnp.zeros_like(last_val), last_val), (reward, value, done), reverse=True)[1]
    return advantages, advantages + value


def n_step(rewards, values, next_values, terminated, truncated, n, gamma):
    out = np.zeros(len(rewards))
    for t in range(len(rewards)):
        for k in range(min(n, len(rewards) - t)):
            out[t] += gamma**k * rewards[t + k]
            if terminated[t + k] or truncated[t + k]:
                break
        if not terminated[t + k]:
            out[t] += gamma ** (k + 1) * next_values[t + k]
    return out


def n_step_at(rewards, values, t, n, gamma):
    window = rewards[t : t + n]
    return total(window, gamma) + (gamma**n * values[t + n] if t + n < len(rewards) else 0)


def n_step_sums(rewards, n_steps, gamma):
    return [total(rewards[t : t + n_steps], gamma) for t in range(len(rewards))]


def vtrace(rewards, values, next_values, log_rhos, terminated, truncated, gamma):
    rho, targets, advantages = np.minimum(np.exp(log_rhos), 1), values.copy(), np.zeros(len(rewards))
    for t in reversed(range(len(rewards))):
        stops = truncated[t] or t == len(rewards) - 1
        future = 0 if terminated[t] else next_values[t] if stops else targets[t + 1]
        advantages[t] = rho[t] * (rewards[t] + gamma * future - values[t])
        targets[t] += rho[t] * (
            rewards[t] + gamma * (0 if terminated[t] else next_values[t] if stops else targets[t + 1]) - values[t]
        )
    return targets, advantages


def impala(log_rhos, discounts, rewards, values, bootstrap_value, lambda_):
    rho, targets = np.minimum(np.exp(log_rhos), 1), np.append(values, bootstrap_value)
    deltas, later = rewards + discounts * targets[1:] - values, 0
    for t in reversed(range(len(rewards))):
        later = rho[t] * (deltas[t] + discounts[t] * lambda_ * later)
        targets[t] += later
    return targets[:-1], rho * (rewards + discounts * targets[1:] - values)


def from_td_errors(gamma, lmbda, td_delta, dones):
    return extra_value(td_delta, np.zeros(len(dones) + 1), dones, gamma, lmbda)


def centred(rewards, gamma, device):
    out = torch.tensor(inserting(rewards, gamma), device=device)
    return out - out.mean()


def scaled(rewards, gamma):
    return inserting(rewards, gamma) / np.std(inserting(rewards, gamma))


def flattened(rewards, dones, gamma):
    _, envs = rewards.shape
    return np.concatenate([with_terminals(rewards[:, i], dones[:, i], gamma) for i in range(envs)])


def never_both_flags(truncation, termination, rewards, values, bootstrap_value, gamma, lam):
    following = np.append(values[1:], bootstrap_value)
    deltas = (rewards + gamma * (1 - termination) * following - values) * (1 - truncation)
    return from_td_errors(gamma, lam, deltas, np.logical_or(truncation, termination))


def monte_carlo_advantages(rewards, values, gamma):
    return inserting(rewards, gamma) - np.array(values)


class Agent:
    def __init__(self):
        self.gamma, self.lam = 0.97, 0.8

    def advantages(self, rewardBatch, valueBatch, doneBatch):
        return extra_value(rewardBatch, valueBatch, doneBatch, self.gamma, self.lam)


method = Agent().advantages
