"""A checked call made ready to repeat: its kernel, its table, and how to allocate its outputs."""

from itertools import groupby
from math import prod
from typing import Any, NamedTuple

import numpy as np

from rlreturns import recurrences
from rlreturns.backends.call import Call, precision_of, storage
from rlreturns.backends.cpu.kernel import kernel_for
from rlreturns.backends.cpu.layout import Layout, Place, Sizes, Spec
from rlreturns.backends.threads import in_parallel, thread_count

BYTES_PER_THREAD = 1 << 20  # Of the leading array, in the type computed in. Less is done before a thread has woken.


class _Block(NamedTuple):
    """Arrays of one type that share an allocation: the system hands back one large block faster than several."""

    shape: tuple[int, ...]
    dtype: np.dtype


class Plan:
    """Runs any call whose arguments have the same fingerprint as `arguments`, which `names` labels."""

    def __init__(self, call: Call, names: tuple[str, ...], arguments: tuple[Any, ...]) -> None:
        precision = precision_of(call.operands, "float64")
        program = recurrences.program(call.form)
        layout = Layout(call.operands[call.form.given[0]], call.axis, precision)
        wanted = prod(call.shape) * np.dtype(precision).itemsize // BYTES_PER_THREAD
        sizes = layout.sizes(max(1, min(wanted // 4, thread_count())))  # Sharing rows pays only beyond the caches.
        self.units = layout.sequences * sizes.chunks
        self.parts = max(1, min(wanted, self.units, 8 * thread_count()))
        self.held = [argument for argument in arguments if isinstance(argument, str)]  # Fingerprinted by identity.

        arrays: dict[str, tuple[np.ndarray, int, int, int]] = {}  # Each with the first three fields of its Place.
        self.constants: tuple[float, ...] = ()
        for name, operand in call.operands.items():
            item = names.index(name)
            if isinstance(arguments[item], int):
                item, self.constants = ~len(self.constants), (*self.constants, float(operand))
            is_array = isinstance(operand, np.ndarray)
            arrays[name] = operand if is_array else np.zeros(()), item, is_array, 0

        self.axes = None if layout.order == sorted(layout.order) else (0, *(1 + np.argsort(layout.order)).tolist())
        self.blocks: list[_Block] = []
        for written in (program.outputs, program.scratch):
            for kind, members in groupby(written, key=written.__getitem__):
                group = list(members)
                block = _Block(
                    (len(group), *(call.shape[axis] for axis in layout.order)), np.dtype(storage(kind, precision))
                )
                sample = self._allocate(block)[0]
                item = ~(len(self.constants) + len(self.blocks))
                arrays.update({name: (sample, item, 1, i * sample.nbytes) for i, name in enumerate(group)})
                self.blocks.append(block)
        self.outputs = len(program.outputs)

        entries, accesses = list(sizes), []
        lists: list[np.ndarray] = []
        start = len(Sizes._fields) + len(Place._fields) * len(arrays)
        for name, (array, *source) in arrays.items():
            access, strides = layout.reach(name, array, lists, start)
            accesses.append(access)
            entries += [*source, *strides]
        self.table = np.concatenate([np.array(entries, np.int64), *lists])
        self.address = self.table.ctypes.data
        self.kernel = kernel_for(Spec(call.form, precision, layout.tiling, tuple(accesses)))
        self.simple = len(self.blocks) == 1 and self.axes is None and self.parts == 1
        self.shape, self.dtype = self.blocks[0]

    def _allocate(self, block: _Block) -> np.ndarray:
        array = np.empty(*block)
        return array if self.axes is None else array.transpose(self.axes)

    def run(self, arguments: tuple[Any, ...]) -> tuple[np.ndarray, ...] | None:
        """Return the outputs, or None if the contents are invalid."""
        if self.simple:  # The same as below, in the fewest Python operations.
            block = np.empty(self.shape, self.dtype)
            others = self.constants + (block,)  # noqa: RUF005
            if self.kernel(self.address, arguments, others, 0, self.units):
                return None
            return (block[0], block[1]) if self.outputs == 2 else (block[0],)

        blocks = [self._allocate(block) for block in self.blocks]
        others = (*self.constants, *blocks)

        def work(part: int) -> bool:
            first, stop = self.units * part // self.parts, self.units * (part + 1) // self.parts
            return self.kernel(self.address, arguments, others, first, stop)

        if work(0) if self.parts == 1 else any(in_parallel(work, self.parts)):
            return None
        return tuple([block[i] for block in blocks for i in range(len(block))][: self.outputs])
