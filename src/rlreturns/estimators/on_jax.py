"""Calls on JAX arrays: under a trace as part of it, and otherwise compiled once for each form of call."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.core import Tracer

from rlreturns.backends.arrays import with_gradient
from rlreturns.backends.call import Call, precision_of
from rlreturns.backends.xla import JaxSweep
from rlreturns.estimators import dispatch
from rlreturns.estimators.checks import check
from rlreturns.estimators.operands import is_list_of, plain, stacked
from rlreturns.recurrences.sweep import Form


def estimate(names: tuple[str, ...], arguments: tuple[Any, ...]) -> tuple[jax.Array, ...]:
    """Compute a call in which at least one argument is a JAX array."""
    given = {
        name: stacked(name, list(map(jnp.asarray, value)), jnp.stack) if is_list_of(jax.Array, value) else value
        for name, value in zip(names, arguments, strict=True)
    }
    differentiable = bool(given.pop("differentiable", False))
    precision = jax.dtypes.canonicalize_dtype(precision_of(given, "float64")).name
    given = {name: _operand(name, value, precision) for name, value in given.items()}
    call = check(given)
    arrays = [value for value in given.values() if isinstance(value, jax.Array)]
    if all(not isinstance(x, Tracer) and [device.platform for device in x.devices()] == ["cpu"] for x in arrays):
        return _on_cpu(given, precision, arrays[0])
    operands = dict(call.operands)
    return _traced(call.form, call.shape, call.axis, operands.pop("n", None), precision, differentiable, operands)


def _operand(name: str, value: Any, precision: str) -> Any:
    if isinstance(value, jax.Array):
        if value.dtype.kind == "c":
            raise ValueError(f"{name} must hold real numbers, but is an array of {value.dtype}. Pass {name}.real.")
        return value
    value = plain(name, value)
    return value.astype(precision) if isinstance(value, np.ndarray) and value.dtype.kind == "f" else value


def _on_cpu(given: dict[str, Any], precision: str, like: jax.Array) -> tuple[jax.Array, ...]:
    """Outside any trace the contents can be looked at, so the NumPy kernels do the work and raise the errors."""
    views = {name: np.asarray(value) if isinstance(value, jax.Array) else value for name, value in given.items()}
    for name in views.keys() & {"rewards", "x"}:
        views[name] = views[name] if views[name].dtype.kind == "f" else views[name].astype(precision)
    outputs = dispatch.estimate(tuple(views), tuple(views.values()))
    return jax.device_put(outputs, like.sharding if like.committed else None)


@partial(jax.jit, static_argnums=range(6))
def _traced(
    form: Form,
    shape: tuple[int, ...],
    axis: int,
    n: int | None,
    precision: str,
    differentiable: bool,
    operands: dict[str, Any],
) -> tuple[jax.Array, ...]:
    call = Call(form, {**operands, "n": n}, shape, axis)
    targets = JaxSweep(call._replace(operands={**jax.lax.stop_gradient(operands), "n": n}), precision).outputs()
    return with_gradient(targets, JaxSweep(call, precision, for_gradient=True)) if differentiable else targets
