"""Small logs for the tests of evaluation."""

import numpy as np

from rlreturns.episodes import End, Episodes


def log(rewards, ends=End.TERMINATED, columns=None, **labels):
    """Return Episodes from a list of reward lists. `columns` holds lists of lists too."""
    flat = {name: np.concatenate(lists) for name, lists in (columns or {}).items()}
    return Episodes(np.concatenate(rewards), np.cumsum([0, *map(len, rewards)]), ends, labels=labels, columns=flat)


def forward_sum(rewards, gamma):
    return sum(reward * gamma**step for step, reward in enumerate(rewards))
