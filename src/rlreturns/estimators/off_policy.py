"""Returns for a target policy, from data that another policy collected.

`q_values`, `traces` and `log_ratios` (log target minus log behaviour) belong to action t.
"""

from rlreturns.estimators.dispatch import OPTIONS, estimate
from rlreturns.estimators.results import Advantages, Array, AtTruncation

_VTRACE = ("estimator", "rewards", "values", "log_ratios", "lam", "clip_rho", "clip_c", "clip_pg_rho", *OPTIONS)
_RETRACE = ("estimator", "rewards", "q_values", "values", "log_ratios", "lam", *OPTIONS)
_OFF_POLICY_RETURNS = ("estimator", "rewards", "q_values", "values", "traces", *OPTIONS)


def vtrace(
    rewards: Array,
    values: Array,
    log_ratios: Array,
    *,
    gamma: float | Array,
    lam: float | Array = 1.0,
    clip_rho: float = 1.0,
    clip_c: float = 1.0,
    clip_pg_rho: float = 1.0,
    axis: int | None = None,
    terminated: Array = None,
    truncated: Array = None,
    done: Array = None,
    bootstrap: Array = None,
    at_truncation: AtTruncation = "bootstrap",
    mask: Array = None,
    differentiable: bool = False,
) -> Advantages:
    """Return V-trace advantages and value targets (Espeholt et al., 2018).

    With `ratio = exp(log_ratios)`, delta the TD error and `D = targets - values`:

        D[t] = min(clip_rho, ratio) * delta[t] + gamma * lam * min(clip_c, ratio) * D[t+1]
        advantages[t] = min(clip_pg_rho, ratio) * (delta[t] + gamma * lam * D[t+1])

    At zero log ratios this equals `gae`, as rlax's does. The options are those of `discounted_returns`.

    >>> vtrace([1, 2], [2, 4], [0, 0], gamma=0.5, bootstrap=10).targets.tolist()
    [4.5, 7.0]
    """
    own = "vtrace", rewards, values, log_ratios, lam, clip_rho, clip_c, clip_pg_rho
    options = gamma, axis, terminated, truncated, done, bootstrap, at_truncation, mask, differentiable
    return Advantages(*estimate(_VTRACE, own + options))


def retrace(
    rewards: Array,
    q_values: Array,
    values: Array,
    log_ratios: Array,
    *,
    gamma: float | Array,
    lam: float | Array = 1.0,
    axis: int | None = None,
    terminated: Array = None,
    truncated: Array = None,
    done: Array = None,
    bootstrap: Array = None,
    at_truncation: AtTruncation = "bootstrap",
    mask: Array = None,
    differentiable: bool = False,
) -> Array:
    """Return Retrace targets for Q (Munos et al., 2016): `off_policy_returns` with traces `lam * min(1, ratio)`.

    `values` is the expected Q under the target policy. The options are those of `discounted_returns`.

    >>> retrace([1, 2], [0, 3], [0, 4], [0, 0], gamma=0.5, bootstrap=10).tolist()
    [5.0, 7.0]
    """
    own = "retrace", rewards, q_values, values, log_ratios, lam
    options = gamma, axis, terminated, truncated, done, bootstrap, at_truncation, mask, differentiable
    return estimate(_RETRACE, own + options)[0]


def off_policy_returns(
    rewards: Array,
    q_values: Array,
    values: Array,
    traces: Array,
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
    """Return the targets `G[t] = rewards[t] + gamma * (values[t+1] + traces[t+1] * (G[t+1] - q_values[t+1]))`.

    `values` is the expected Q under the target policy. The traces are the target policy's probabilities for tree
    backup, lambda for Q(lambda), and the ratios for importance sampling. The options are those of `discounted_returns`.

    >>> off_policy_returns([1, 2], [0, 3], [0, 4], [1, 0.5], gamma=0.5, bootstrap=10).tolist()
    [4.0, 7.0]
    """
    own = "off_policy_returns", rewards, q_values, values, traces
    options = gamma, axis, terminated, truncated, done, bootstrap, at_truncation, mask, differentiable
    return estimate(_OFF_POLICY_RETURNS, own + options)[0]
