"""Sums over windows of n steps, at a cost that does not grow with n."""

from rlreturns.estimators.dispatch import OPTIONS, estimate
from rlreturns.estimators.results import Array, AtTruncation, Transitions

_N_STEP_RETURNS = ("estimator", "rewards", "values", "n", *OPTIONS)
_N_STEP_TRANSITIONS = (
    "estimator",
    "rewards",
    "n",
    "gamma",
    "axis",
    "terminated",
    "truncated",
    "done",
    "mask",
    "differentiable",
)


def n_step_returns(
    rewards: Array,
    values: Array,
    *,
    n: int,
    gamma: float | Array,
    axis: int | None = None,
    terminated: Array = None,
    truncated: Array = None,
    done: Array = None,
    bootstrap: Array = None,
    at_truncation: AtTruncation = "bootstrap",
    mask: Array = None,
    differentiable: bool = False,
) -> Array:
    """Return the discounted sum of the next `n` unmasked rewards, plus the discounted value that follows them.

    A window that meets a flag or the end is shorter, and is discounted by its own length.
    The options are those of `discounted_returns`.

    >>> n_step_returns([1, 2], [0, 0], n=3, gamma=0.5, bootstrap=8).tolist()
    [4.0, 6.0]
    """
    own = "n_step_returns", rewards, values, n
    options = gamma, axis, terminated, truncated, done, bootstrap, at_truncation, mask, differentiable
    return estimate(_N_STEP_RETURNS, own + options)[0]


def n_step_transitions(
    rewards: Array,
    *,
    n: int,
    gamma: float | Array,
    axis: int | None = None,
    terminated: Array = None,
    truncated: Array = None,
    done: Array = None,
    mask: Array = None,
    differentiable: bool = False,
) -> Transitions:
    """Return each step's window for a replay buffer, whose target is `rewards + discounts * V(next_obs[last])`.

    A window holds `n` unmasked steps, and stops early at a flag or the end. `last` is the time index of its final step,
    and `discounts` the product of its gammas, or 0 if it terminated. The options are those of `discounted_returns`.

    >>> [part.tolist() for part in n_step_transitions([1, 2, 4], n=2, gamma=0.5, terminated=[0, 0, 1])]
    [[2.0, 4.0, 4.0], [0.25, 0.0, 0.0], [1, 2, 2]]
    """
    own = "n_step_transitions", rewards, n
    options = gamma, axis, terminated, truncated, done, mask, differentiable
    return Transitions(*estimate(_N_STEP_TRANSITIONS, own + options))
