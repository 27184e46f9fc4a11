"""From a public call to its back end, which is picked by the types of the arrays."""

import sys
from typing import Any

from numpy import ndarray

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
    """Look only at frameworks that are imported already: no array can come from any other."""
    global _on_numpy
    found = []
    if "torch" in sys.modules:
        tensor = sys.modules["torch"].Tensor
        found += ["torch" for argument in arguments if isinstance(argument, tensor)][:1]
    if "jax" in sys.modules:
        array = sys.modules["jax"].Array
        found += ["jax" for argument in arguments if isinstance(argument, array)][:1]
    if len(found) > 1:
        raise ValueError("Both PyTorch tensors and JAX arrays arrived. Convert one kind, and pass only the other.")
    if found == ["torch"]:
        from rlreturns.estimators import on_torch

        return on_torch
    if found == ["jax"]:
        from rlreturns.estimators import on_jax

        return on_jax
    from rlreturns.estimators import on_numpy

    _on_numpy = on_numpy
    return on_numpy
