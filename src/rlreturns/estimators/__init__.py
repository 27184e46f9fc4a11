"""Returns and advantages for each step of a rollout, on lists, NumPy arrays, PyTorch tensors and JAX arrays."""

from rlreturns.estimators.forward import autoreset_mask, eligibility_traces
from rlreturns.estimators.n_step import n_step_returns, n_step_transitions
from rlreturns.estimators.off_policy import off_policy_returns, retrace, vtrace
from rlreturns.estimators.on_policy import discounted_returns, gae, lambda_returns, td_errors
from rlreturns.estimators.results import Advantages, Transitions

__all__ = [
    "Advantages",
    "Transitions",
    "autoreset_mask",
    "discounted_returns",
    "eligibility_traces",
    "gae",
    "lambda_returns",
    "n_step_returns",
    "n_step_transitions",
    "off_policy_returns",
    "retrace",
    "td_errors",
    "vtrace",
]
