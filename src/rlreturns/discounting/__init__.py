"""What gamma does to one stream of rewards: its weights, its horizon, and where it changes the better choice."""

from rlreturns.discounting.comparison import crossovers
from rlreturns.discounting.explanation import Explanation, explain
from rlreturns.discounting.horizons import continuing_return, discount, half_life, horizon, interest_rate, tail_bound

__all__ = [
    "Explanation",
    "continuing_return",
    "crossovers",
    "discount",
    "explain",
    "half_life",
    "horizon",
    "interest_rate",
    "tail_bound",
]
