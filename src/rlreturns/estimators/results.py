"""What the estimators take and return."""

from typing import Any, Literal, NamedTuple

Array = Any  # A list, a NumPy array, a PyTorch tensor or a JAX array.
AtTruncation = Literal["bootstrap", "own_value", "drop"]


class Advantages(NamedTuple):
    """Advantages for the policy's loss, and targets for the value function's."""

    advantages: Array
    targets: Array


class Transitions(NamedTuple):
    """n-step windows to bootstrap later: the target is `rewards + discounts * V(next_obs[last])`."""

    rewards: Array
    discounts: Array
    last: Array
