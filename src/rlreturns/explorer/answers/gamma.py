"""Gamma in the other units that the slider shows."""

from rlreturns.discounting import half_life, horizon, interest_rate


def described(gamma: float) -> dict[str, float]:
    """Gamma, with its horizon, its half-life and its interest rate in percent."""
    return {
        "gamma": gamma,
        "horizon": horizon(gamma),
        "half_life": half_life(gamma),
        "percent": 100 * interest_rate(gamma),
    }
