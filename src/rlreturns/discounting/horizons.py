"""Gamma in other units, and streams of rewards that never end."""

import math

from numpy.typing import ArrayLike

from rlreturns.discounting.explanation import explain
from rlreturns.discounting.inputs import factor, number, sequence
from rlreturns.parameters import count


def discount(*, rate: float | None = None, half_life: float | None = None, horizon: float | None = None) -> float:
    """Return the gamma that matches exactly one of these.

    - `rate`, the interest for one step (0.25 for 25%): `1 / (1 + rate)`.
    - `half_life`, the steps after which a reward counts half: `0.5 ** (1 / half_life)`.
    - `horizon`, the sum of all weights: `1 - 1 / horizon`.
    """
    options = {"rate": rate, "half_life": half_life, "horizon": horizon}
    given = [name for name, value in options.items() if value is not None]
    if len(given) != 1:
        raise ValueError(
            f"discount takes exactly one of rate, half_life and horizon, but got {' and '.join(given) or 'none'}. "
            "Pass, for example, horizon=100."
        )
    if rate is not None:
        return 1 / (1 + number("rate", rate, least=0))
    if horizon is not None:
        return 1 - 1 / number("horizon", horizon, least=1)
    steps = number("half_life", half_life, least=0)
    return 0.5 ** (1 / steps) if steps else 0.0


def half_life(gamma: float) -> float:
    """Return the number of steps after which a reward counts half. Infinite at gamma 1."""
    gamma = factor(gamma)
    if gamma in (0, 1):
        return math.inf if gamma else 0.0
    return -1 / math.log2(gamma)


def horizon(gamma: float) -> float:
    """Return the effective horizon `1 / (1 - gamma)`, which is the sum of all weights. Infinite at gamma 1."""
    gamma = factor(gamma)
    return 1 / (1 - gamma) if gamma < 1 else math.inf


def interest_rate(gamma: float) -> float:
    """Return the interest for one step that discounts as `gamma` does (0.25 for 25%). Infinite at gamma 0."""
    gamma = factor(gamma)
    return (1 - gamma) / gamma if gamma else math.inf


def continuing_return(cycle: ArrayLike, *, gamma: float, prefix: ArrayLike = ()) -> float:
    """Return the worth of the rewards `prefix`, followed by `cycle` again and again for ever.

    >>> continuing_return([1], gamma=0.5, prefix=[-3])
    -2.0
    """
    gamma = factor(gamma)
    repeated, first = sequence("cycle", cycle), sequence("prefix", prefix)
    if not len(repeated):
        raise ValueError("cycle is empty. Pass the rewards that repeat, or [0] if nothing follows the prefix.")
    if not repeated.any():
        return explain(first, gamma=gamma).total
    if gamma == 1:
        raise ValueError(
            "At gamma 1, rewards that repeat for ever have no sum unless they are all 0. Pass a gamma below 1."
        )
    once = explain(repeated, gamma=gamma)
    # 1 - gamma ** n, written as a product that does not cancel near gamma 1.
    for_ever = once.total / ((1 - gamma) * math.fsum(once.weights))
    if not math.isfinite(for_ever):
        raise ValueError("The return is too large for a float. Scale the rewards down.")
    return explain(first, gamma=gamma, bootstrap=for_ever).total


def tail_bound(max_reward: float, *, gamma: float, steps: int) -> float:
    """Return the most that a cut after `steps` steps can hide, if no reward is larger in size than `max_reward`.

    That is `abs(max_reward) * gamma ** steps / (1 - gamma)`, which is infinite at gamma 1.
    """
    size, gamma = abs(number("max_reward", max_reward)), factor(gamma)
    weight = gamma ** count("steps", steps, least=0)
    return size * weight * horizon(gamma) if size else 0.0
