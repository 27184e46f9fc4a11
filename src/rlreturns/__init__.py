"""The discounted return in reinforcement learning: estimators, log evaluation and known models.

Each public name is imported on first use, so that `import rlreturns` costs next to nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rlreturns.diagnosis import *  # noqa: F403
    from rlreturns.discounting import *  # noqa: F403
    from rlreturns.episodes import *  # noqa: F403
    from rlreturns.estimators import *  # noqa: F403
    from rlreturns.evaluation import *  # noqa: F403
    from rlreturns.mdp import *  # noqa: F403

__version__ = "0.1.0"

_NAMES = {
    "estimators": "discounted_returns td_errors lambda_returns gae n_step_returns n_step_transitions vtrace retrace "
    "off_policy_returns eligibility_traces autoreset_mask Advantages Transitions",
    "diagnosis": "verify Verdict Counterexample",
    "discounting": "explain discount half_life horizon interest_rate continuing_return tail_bound crossovers "
    "Explanation",
    "episodes": "read_episodes collect returns_table write_returns check_log "
    "Episodes End Summary Audit Finding LogOptions LogWarning",
    "evaluation": "evaluate compare Evaluation Comparison PolicyValue Pair Curve Flip",
    "mdp": "MDP gridworld named_model solve policy_values simulate walk monte_carlo td_lambda breakpoints "
    "MODELS Grid Solution PolicyValues Walk Learning Breakpoints Breakpoint Change Behaviour",
}
_HOMES = {name: package for package, names in _NAMES.items() for name in names.split()}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'rlreturns' has no attribute {name!r}")
    globals()[name] = value = getattr(import_module(f"rlreturns.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return sorted(__all__)
