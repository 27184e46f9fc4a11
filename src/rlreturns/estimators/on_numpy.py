"""Calls on lists and NumPy arrays. Each new form of call is checked once, and its plan kept for the next."""

from typing import Any

import numpy as np

from rlreturns import recurrences
from rlreturns.backends.call import precision_of, storage
from rlreturns.backends.cpu.objects import KINDS, fingerprint
from rlreturns.backends.cpu.plan import Plan
from rlreturns.estimators.checks import check
from rlreturns.estimators.contents import describe_fault
from rlreturns.estimators.dispatch import MOST_PLANS
from rlreturns.estimators.operands import plain

LARGEST_KEPT_TABLE = 1 << 16

plans: dict[int, Plan] = {}


def estimate(names: tuple[str, ...], arguments: tuple[Any, ...]) -> tuple[np.ndarray, ...]:
    """Compute a call on the CPU."""
    arguments = tuple(map(plain, names, arguments))
    key = fingerprint(arguments, KINDS)
    plan = plans.get(key)
    if plan is None:
        named = dict(zip(names, arguments, strict=True))
        call = check(named)
        if named.get("differentiable"):
            raise ValueError(
                "differentiable=True arrived with NumPy arrays or lists, which carry no gradient. "
                "Pass PyTorch tensors or JAX arrays, or leave it out."
            )
        if 0 in call.shape:
            kinds = recurrences.program(call.form).outputs.values()
            return tuple(np.empty(call.shape, storage(kind, precision_of(call.operands, "float64"))) for kind in kinds)
        plan = Plan(call, names, arguments)
        if len(plans) >= MOST_PLANS:
            plans.clear()
        if len(plan.table) <= LARGEST_KEPT_TABLE:
            plans[key] = plan
    outputs = plan.run(arguments)
    if outputs is None:
        raise ValueError(describe_fault(check(dict(zip(names, arguments, strict=True)))))
    return outputs
