"""A checked call on CUDA tensors made ready to repeat. Running it allocates and launches, and never waits."""

import hashlib
import linecache
from functools import cache
from math import prod
from typing import Any

import torch
from torch import Tensor
from triton import next_power_of_2

from rlreturns import recurrences
from rlreturns.backends.call import Call, storage
from rlreturns.backends.cuda.source import Spec, source

BLOCK = 2048  # Elements that a program holds at once.
_ENOUGH_PROGRAMS = 256  # Twice an H100's multiprocessors.


@cache
def kernels(spec: Spec) -> list[Any]:
    """Return one Triton function for each pass."""
    functions = []
    for sweep in recurrences.program(spec.form).passes:
        text = source(spec, sweep)
        name = f"<rlreturns {spec.form.estimator} {hashlib.sha256(text.encode()).hexdigest()[:16]}>"
        linecache.cache[name] = len(text), None, text.splitlines(keepends=True), name  # Triton reads it back from here.
        namespace: dict[str, Any] = {"__name__": __name__}
        exec(compile(text, name, "exec"), namespace)
        functions.append(namespace["kernel"])
    return functions


class Plan:
    """Runs any call whose tensors have the shapes, strides and types of those in `call`."""

    def __init__(self, call: Call, precision: str) -> None:
        program = recurrences.program(call.form)
        self.leader = call.form.given[0]
        leader, time = call.operands[self.leader], call.axis
        written = {**program.outputs, **program.scratch}
        self.types = [getattr(torch, storage(kind, precision)) for kind in written.values()]
        self.outputs = len(program.outputs)
        self.tensors = [name for name, operand in call.operands.items() if isinstance(operand, Tensor)]
        self.numbers = tuple(name for name in call.operands if name not in self.tensors)
        self.length = call.shape[time]

        dense = _strides(torch.empty_like(leader, device="meta"), call.shape)
        strides = {name: _strides(call.operands[name], call.shape) for name in self.tensors}
        strides.update(dict.fromkeys(written, dense))
        layouts = list(dict.fromkeys(strides.values()))
        axes, sizes = _merged_axes(call, dense, layouts)
        shared = tuple((name, layouts.index(layout)) for name, layout in strides.items())
        self.spec = Spec(call.form, precision, shared, self.numbers, len(axes))
        rows, columns = _block_shape(self.length, prod(sizes), time_last=dense[time] == 1)
        steps = [layout[axis] for layout in layouts for axis in (time, *axes)]
        self.sizes = self.length, prod(sizes), *sizes[:-1], *steps, rows, columns
        self.grid = (-(-prod(sizes) // columns),)
        self.warps = min(8, max(1, rows * columns // 256))
        self.kernels = kernels(self.spec) if leader.numel() else []

    def arguments(self, given: dict[str, Any]) -> list[Any]:
        """Return the kernels' arguments, among them new tensors to write."""
        written = [torch.empty_like(given[self.leader], dtype=dtype) for dtype in self.types]
        numbers = [float(min(given[name], self.length) if name == "n" else given[name]) for name in self.numbers]
        return [*[given[name] for name in self.tensors], *written, *numbers, *self.sizes]

    def run(self, given: dict[str, Any]) -> tuple[Tensor, ...]:
        """Launch each pass on the tensors' device and its current stream."""
        arguments = self.arguments(given)
        with torch.cuda.device_of(arguments[0]):
            for kernel in self.kernels:
                kernel[self.grid](*arguments, num_warps=self.warps)
        return tuple(arguments[len(self.tensors) :][: self.outputs])


def _strides(tensor: Tensor, shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(stride * (size > 1) for stride, size in zip(tensor.expand(shape).stride(), shape, strict=True))


def _merged_axes(call: Call, dense: tuple[int, ...], layouts: list[tuple[int, ...]]) -> tuple[list[int], list[int]]:
    """Return the axes besides time, fastest first, and their sizes. Those that one stride covers count as one."""
    axes: list[int] = []
    sizes: list[int] = []
    for axis in sorted(range(len(dense)), key=dense.__getitem__):
        if axis == call.axis or call.shape[axis] == 1:
            continue
        if axes and all(layout[axis] == layout[axes[-1]] * sizes[-1] for layout in layouts):
            sizes[-1] *= call.shape[axis]
        else:
            axes.append(axis)
            sizes.append(call.shape[axis])
    return (axes, sizes) if axes else ([call.axis], [1])


def _block_shape(length: int, sequences: int, *, time_last: bool) -> tuple[int, int]:
    """Return a block's steps and sequences: long in the direction of memory, with enough programs to fill a GPU."""
    whole = next_power_of_2(max(length, 2))
    spread = next_power_of_2(max(1, sequences // _ENOUGH_PROGRAMS))
    if time_last:
        rows = min(whole, BLOCK)
        return rows, min(BLOCK // rows, spread)
    columns = min(next_power_of_2(max(1, sequences)), max(8, min(spread, max(32, BLOCK // whole))))
    return min(whole, BLOCK // columns), columns
