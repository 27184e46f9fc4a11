"""A checked call on CUDA tensors made ready to repeat. Running it allocates and launches, and never waits."""

import hashlib
import linecache
from functools import cache
from math import prod
from typing import Any, NamedTuple

import torch
from torch import Tensor

from rlreturns import recurrences
from rlreturns.backends.call import Call, storage
from rlreturns.backends.cuda.primitives import EMPTY
from rlreturns.backends.cuda.scans import board_size
from rlreturns.backends.cuda.source import PACK, Spec, source
from rlreturns.backends.cuda.tiling import tiling


class Kernel(NamedTuple):
    """The Triton function of one pass, and how many scans it makes."""

    function: Any
    scans: int


@cache
def _kernels(spec: Spec) -> list[Kernel]:
    kernels = []
    for sweep in recurrences.program(spec.form).passes:
        text, scans = source(spec, sweep)
        name = f"<rlreturns {spec.form.estimator} {hashlib.sha256(text.encode()).hexdigest()[:16]}>"
        linecache.cache[name] = len(text), None, text.splitlines(keepends=True), name  # Triton reads it back from here.
        namespace: dict[str, Any] = {"__name__": __name__}
        exec(compile(text, name, "exec"), namespace)
        kernels.append(Kernel(namespace["kernel"], scans))
    return kernels


class Plan:
    """Runs any call whose tensors have the device, shapes, strides, types and alignment of those in `call`."""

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
        self.tiling = tiling(self.length, prod(sizes), time_last=dense[time] == 1)
        rows, columns, depth, _, relay = self.tiling
        packed = tuple(layout[time] == dense[time] == 1 and depth % PACK == 0 for layout in layouts)
        blocks = -(-self.length // (rows * depth))
        steps = [layout[axis] for layout in layouts for axis in (time, *axes)]
        self.sizes = self.length, prod(sizes), blocks, *sizes[:-1], *steps, rows, columns
        self.programs = -(-prod(sizes) // columns) * (blocks if relay else 1)
        spec = Spec(call.form, precision, shared, packed, self.numbers, len(axes), depth, relay)
        self.kernels = _kernels(spec) if leader.numel() else []
        self._compiled: dict[int, Any] = {}

    def run(self, given: dict[str, Any]) -> tuple[Tensor, ...]:
        """Launch each pass on the tensors' device and its current stream."""
        leader = given[self.leader]
        written = [torch.empty_like(leader, dtype=dtype) for dtype in self.types]
        numbers = [float(min(given[name], self.length) if name == "n" else given[name]) for name in self.numbers]
        arguments = [*[given[name] for name in self.tensors], *written, *numbers, *self.sizes]
        with torch.cuda.device_of(leader):
            for kernel in self.kernels:
                self.launch(kernel, [self._board(kernel, leader), *arguments] if self.tiling.relay else arguments)
        return tuple(written[: self.outputs])

    def _board(self, kernel: Kernel, leader: Tensor) -> Tensor:
        words = board_size(kernel.scans, self.programs, self.tiling.columns)
        return leader.new_full((words,), EMPTY.value, dtype=torch.int64)

    def launch(self, kernel: Kernel, arguments: list[Any]) -> None:
        """Launch one pass. After the first time, Triton need not inspect the arguments to find its binary."""
        if (compiled := self._compiled.get(id(kernel))) is not None:
            compiled[self.programs, 1, 1](*arguments)
        else:
            self._compiled[id(kernel)] = kernel.function[self.programs,](*arguments, num_warps=self.tiling.warps)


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
