"""Advantages for a language model's tokens: padding, a tool's output, and one reward for the outcome.

Only the tokens that the model wrote are steps. The others use up no discount, and the reward passes through them.
"""

import torch

import rlreturns as rr

PAD = "<pad>"
tokens = [
    ["calc(", "6*7", ")", "<tool>", "42", "</tool>", "It's", "42"],
    ["It's", "41", PAD, PAD, PAD, PAD, PAD, PAD],
    ["calc(", "6+7", ")", "<tool>", "13", "</tool>", PAD, PAD],
]
written = torch.tensor([[1, 1, 1, 0, 0, 0, 1, 1], [1, 1, 0, 0, 0, 0, 0, 0], [1, 1, 1, 0, 0, 0, 0, 0]], dtype=torch.bool)
outcomes = torch.tensor([1.0, 0.0, -0.5])
values = torch.full(written.shape, 0.25, dtype=torch.bfloat16)  # From the critic. Masked slots may hold anything.

# The outcome goes on the last token that the model wrote, even where the response ends in a tool's output.
last_written = written & (written.cumsum(dim=1) == written.sum(dim=1, keepdim=True))
rewards = torch.where(last_written, outcomes[:, None], 0)

# Each response is complete, so nothing follows it: bootstrap=0. Half precision comes back as float32.
advantages, targets = rr.gae(rewards, values, gamma=1.0, lam=0.5, axis=-1, mask=written, bootstrap=0)

for words, row in zip(tokens, advantages.tolist(), strict=True):
    print("".join(f"{word:>9}" for word in words), "".join(f"{advantage:9.4f}" for advantage in row), sep="\n")
