"""Plain tensor operations: for gradients, and for devices that have no kernel of ours."""

import torch

from rlreturns.backends.arrays import ArraySweep
from rlreturns.backends.call import Call
from rlreturns.recurrences.sweep import Value


class TensorSweep(ArraySweep):
    """A call whose arrays are tensors on one device."""

    xp = torch

    def __init__(self, call: Call, precision: str) -> None:
        self.device = call.operands[call.form.given[0]].device
        super().__init__(call, precision)

    def move(self, array: Value, axis: int, to: int) -> Value:
        return array.movedim(axis, to)

    def count(self, stop: int) -> Value:
        return torch.arange(stop, device=self.device)

    def cast(self, value: Value, dtype: str) -> Value:
        if isinstance(value, torch.Tensor):
            return value.to(getattr(torch, dtype))
        return torch.ones((), dtype=getattr(torch, dtype), device=self.device) * value

    def take(self, array: Value, slot: Value) -> Value:
        return array.gather(0, slot)

    def put(self, value: Value, slot: Value) -> Value:
        return value.new_zeros((self.length + 1, *self.shape[1:])).scatter(0, slot, value)[:-1]
