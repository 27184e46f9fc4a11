"""JAX arrays, traced or not."""

import jax
import jax.numpy as jnp

from rlreturns.backends.arrays import ArraySweep
from rlreturns.backends.call import Call
from rlreturns.recurrences.sweep import Span, Value, join


class JaxSweep(ArraySweep):
    """A call whose arrays are JAX's."""

    def __init__(self, call: Call, precision: str) -> None:
        super().__init__(jnp, call, precision)

    def count(self, stop: int) -> Value:
        return jnp.arange(stop, dtype=jnp.int32)

    def cast(self, value: Value, dtype: str) -> Value:
        return jnp.asarray(value, jax.dtypes.canonicalize_dtype(dtype))

    def take(self, array: Value, slot: Value) -> Value:
        return jnp.take_along_axis(array, slot, 0, mode="promise_in_bounds")

    def put(self, value: Value, slot: Value) -> Value:
        return jnp.put_along_axis(jnp.zeros_like(value), slot, value, 0, inplace=False, mode="drop")
