"""Statistics over episodes: what a policy is worth, and whether it is better than another."""

from rlreturns.evaluation.questions import compare, evaluate
from rlreturns.evaluation.records import Curve, Flip, Pair, PolicyValue
from rlreturns.evaluation.results import Comparison, Evaluation

__all__ = ["Comparison", "Curve", "Evaluation", "Flip", "Pair", "PolicyValue", "compare", "evaluate"]
