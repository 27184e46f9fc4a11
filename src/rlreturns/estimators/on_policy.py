"""Returns and advantages for the policy that collected the data."""

from rlreturns.estimators.dispatch import OPTIONS, estimate
from rlreturns.estimators.results import Advantages, Array, AtTruncation

_DISCOUNTED_RETURNS = ("estimator", "rewards", *OPTIONS)
_TD_ERRORS = ("estimator", "rewards", "values", *OPTIONS)
_LAMBDA_RETURNS = ("estimator", "rewards", "values", "lam", *OPTIONS)
_GAE = ("estimator", "rewards", "values", "lam", *OPTIONS)


def discounted_returns(
    rewards: Array,
    *,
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
    """Return the discounted return at each step: `G[t] = rewards[t] + gamma * G[t+1]`.

    Args:
        rewards: The reward for each action. Lists give NumPy arrays; tensors and JAX arrays give their own kind.
        gamma: A number in [0, 1], or an array for each step, in which any axis may have length 1.
        axis: The time axis. Required above one dimension.
        terminated: Nothing follows this step. It wins where both flags are set.
        truncated: The episode was cut after this step, whose future is `bootstrap[t]`.
        done: Ended either way. Goes with exactly one of the two flags above.
        bootstrap: The value after a cut: shaped like `rewards` (each step's next value), or one time slice or a number
            for the end of the sequence. The plain number 0 stands for every cut. Only this function, and only without
            flags, may leave it out: each sequence is then a completed episode.
        at_truncation: For estimators with values, where there is no final observation: "own_value" takes `values[t]`
            as the future, and "drop" gives the step target `values[t]` and advantage 0.
        mask: False marks a step that takes no time. It uses up no discount, and its outputs are 0.
        differentiable: Let gradients flow through the outputs, which are otherwise targets.

    >>> discounted_returns([-1, -1, 8], gamma=0.5).tolist()
    [0.5, 3.0, 8.0]
    """
    own = "discounted_returns", rewards
    options = gamma, axis, terminated, truncated, done, bootstrap, at_truncation, mask, differentiable
    return estimate(_DISCOUNTED_RETURNS, own + options)[0]


def td_errors(
    rewards: Array,
    values: Array,
    *,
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
    """Return the one-step errors `rewards[t] + gamma * values[t+1] - values[t]`.

    The options are those of `discounted_returns`.

    >>> td_errors([1, 2], [2, 4], gamma=0.5, bootstrap=10).tolist()
    [1.0, 3.0]
    """
    own = "td_errors", rewards, values
    options = gamma, axis, terminated, truncated, done, bootstrap, at_truncation, mask, differentiable
    return estimate(_TD_ERRORS, own + options)[0]


def lambda_returns(
    rewards: Array,
    values: Array,
    *,
    gamma: float | Array,
    lam: float | Array,
    axis: int | None = None,
    terminated: Array = None,
    truncated: Array = None,
    done: Array = None,
    bootstrap: Array = None,
    at_truncation: AtTruncation = "bootstrap",
    mask: Array = None,
    differentiable: bool = False,
) -> Array:
    """Return the TD(lambda) targets `G[t] = rewards[t] + gamma * ((1 - lam) * values[t+1] + lam * G[t+1])`.

    `lam` is a number in [0, 1], or one for each sequence. The options are those of `discounted_returns`.

    >>> lambda_returns([1, 2], [2, 4], gamma=0.5, lam=0.5, bootstrap=10).tolist()
    [3.75, 7.0]
    """
    own = "lambda_returns", rewards, values, lam
    options = gamma, axis, terminated, truncated, done, bootstrap, at_truncation, mask, differentiable
    return estimate(_LAMBDA_RETURNS, own + options)[0]


def gae(
    rewards: Array,
    values: Array,
    *,
    gamma: float | Array,
    lam: float | Array,
    axis: int | None = None,
    terminated: Array = None,
    truncated: Array = None,
    done: Array = None,
    bootstrap: Array = None,
    at_truncation: AtTruncation = "bootstrap",
    mask: Array = None,
    differentiable: bool = False,
) -> Advantages:
    """Return generalised advantage estimates (Schulman et al., 2016), and the lambda returns as targets.

    `A[t] = delta[t] + gamma * lam * A[t+1]`, where delta is the TD error, and `targets = A + values`.
    `lam` is a number in [0, 1], or one for each sequence. The options are those of `discounted_returns`.
    Flags mark an episode's last step, where CleanRL's and Stable-Baselines3's mark its first.

    >>> gae([1, 2, 3, 4], [2, 4, 20, 6], gamma=0.5, lam=0.5, terminated=[0, 0, 0, 1], truncated=[0, 1, 0, 0],
    ...     bootstrap=[4, 10, 6, 0]).advantages.tolist()
    [1.75, 3.0, -14.5, -2.0]
    """
    own = "gae", rewards, values, lam
    options = gamma, axis, terminated, truncated, done, bootstrap, at_truncation, mask, differentiable
    return Advantages(*estimate(_GAE, own + options))
