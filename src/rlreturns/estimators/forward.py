"""What runs forward in time: eligibility traces, and the mask of autoreset filler rows."""

from rlreturns.estimators.dispatch import estimate
from rlreturns.estimators.results import Array

_ELIGIBILITY_TRACES = ("estimator", "x", "decay", "reset", "axis", "differentiable")
_AUTORESET_MASK = ("estimator", "terminated", "truncated", "previous_done", "axis")


def eligibility_traces(
    x: Array, *, decay: float | Array, reset: Array = None, axis: int | None = None, differentiable: bool = False
) -> Array:
    """Return the accumulating traces `e[t] = x[t] + decay[t] * e[t-1]`.

    `reset` marks the first step of an episode, where `e[t] = x[t]`. It may have length 1 on an axis other than time,
    such as that of features. `decay` is a number in [0, 1], usually `gamma * lam`, or an array for each step.

    >>> eligibility_traces([4, 0, 1, 2], decay=0.5, reset=[0, 0, 0, 1]).tolist()
    [4.0, 2.0, 2.0, 2.0]
    """
    return estimate(_ELIGIBILITY_TRACES, ("eligibility_traces", x, decay, reset, axis, differentiable))[0]


def autoreset_mask(terminated: Array, truncated: Array, *, previous_done: Array, axis: int | None = None) -> Array:
    """Return False on the filler row that follows each episode in Gymnasium's next-step autoreset mode.

    `previous_done` is `terminated | truncated` of the row before this rollout, or False after a reset.

    >>> autoreset_mask([0, 1, 0, 0], [0, 0, 0, 0], previous_done=True).tolist()
    [False, True, False, True]
    """
    return estimate(_AUTORESET_MASK, ("autoreset_mask", terminated, truncated, previous_done, axis))[0]
