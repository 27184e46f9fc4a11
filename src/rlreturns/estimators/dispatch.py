"""From a public call to its back end, which is picked by the types of the arrays."""

import sys
from typing import Any

from numpy import ndarray

from rlreturns.estimators.operands import is_list_of

OPTIONS = ("gamma", "axis", "terminated", "truncated", "done", "bootstrap", "at_truncation", "mask", "differentiable")
MOST_PLANS = 4096  # Checked calls that a back end remembers.

_on_numpy: Any = None  # Imported on first use, because it loads Numba.


def estimate(names: tuple[str, ...], arguments: tuple[Any, ...]) -> tuple[Any, ...]:
    """Compute a call, given as the estimator's name followed by its arguments, which `names` labels."""
    if type(arguments[1]) is ndarray and _on_numpy is not None:
        plan = _on_numpy.plans.get(_on_numpy.fingerprint(arguments, _on_numpy.KINDS))
        if plan is not None and (outputs := plan.run(arguments)):
            return outputs
    return _back_end(arguments).estimate(names, arguments)


def _back_end(arguments: tuple[Any, ...]) -> Any:
    global _on_numpy
    if _holds(arguments, "torch", "Tensor"):
        import rlreturns.estimators.on_torch as on_torch

        return on_torch
    if _holds(arguments, "jax", "Array"):
        import rlreturns.estimators.on_jax as on_jax

        return on_jax
    import rlreturns.estimators.on_numpy as on_numpy

    _on_numpy = on_numpy
    return on_numpy


def _holds(arguments: tuple[Any, ...], framework: str, array: str) -> bool:
    """Look only at a framework that is imported already: no array can come from any other."""
    kind = getattr(sys.modules[framework], array, ()) if framework in sys.modules else ()
    for argument in arguments[1:]:
        if argument is not None and (isinstance(argument, kind) or is_list_of(kind, argument)):
            return True
    return False
