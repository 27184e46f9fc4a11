"""The Triton source of one pass of a recurrence.

A block is `COLUMNS` sequences by `ROWS` runs of `depth` steps. A thread works through its run in registers, so that
threads exchange values once for each run, and not for each step.
"""

from typing import NamedTuple

from rlreturns.backends.cuda.listing import EACH, Symbol, function, text
from rlreturns.backends.cuda.scans import RELAY_START, Scanning, combiners
from rlreturns.recurrences.sweep import Form, Pass, Sweep, Value, both

PACK = 4  # Steps in one vector load or store.

_IMPORTS = """import triton
import triton.language as tl
from rlreturns.backends.cuda.primitives import fetch, last_row, pack, post, shift, unpack, wait
"""


class Spec(NamedTuple):
    """All that a kernel's source depends on. Arrays with equal strides share a layout, and so their offsets."""

    form: Form
    precision: str
    layouts: tuple[tuple[str, int], ...]
    packed: tuple[bool, ...]  # For each layout, whether a run's steps are neighbours in memory.
    numbers: tuple[str, ...]
    axes: int  # Besides time.
    depth: int
    relay: bool


class Source(NamedTuple):
    """A module that defines `kernel`, and how many scans that makes."""

    text: str
    scans: int


class _Block(Scanning, Sweep):
    """The lines that compute one block."""

    def __init__(self, spec: Spec, *, forward: bool) -> None:
        super().__init__(spec.precision, spec.depth, forward=forward, relay=spec.relay)
        self.form, self.layouts, self.packed = spec.form, dict(spec.layouts), spec.packed
        self.position, self.length = Symbol(self, f"time{EACH}", real=False), Symbol(self, "length", real=False)
        self.add("run = block * ROWS + row" if forward else "run = (blocks - block) * ROWS - 1 - row")
        self.add(f"time{EACH} = run * {spec.depth} + {EACH}")
        self.add(f"inside{EACH} = (time{EACH} < length) & (sequence < sequences)")
        for layout in range(len(spec.packed)):
            self.add(f"at{layout}_0 = start{layout} + time0.to(tl.int64) * step{layout}")
            for place in range(1, spec.depth):
                self.add(f"at{layout}_{place} = at{layout}_{place - 1} + step{layout}")

    def select(self, condition: Value, yes: Value, no: Value) -> Symbol:
        if isinstance(yes, float) and isinstance(no, float):
            yes = self.tile(yes)
        return super().select(condition, yes, no)

    def exp(self, x: Value) -> Value:
        return self.assign("tl.exp({})", x)

    def report(self, fault: Value) -> None:
        """Looking would stall the GPU. The recurrences make the steps affected NaN."""

    def _each(self, name: str, slot: Value, when: Value) -> tuple[str, str]:
        """Return the pointers and the mask that reach each step by itself."""
        layout = self.layouts[name]
        offset = f"at{layout}_{EACH}" if slot is None else f"start{layout} + {text(slot)}.to(tl.int64) * step{layout}"
        return f"{name}_ + ({offset})", f"inside{EACH}" + ("" if when is True else f" & {text(when)}")

    def _packs(self, name: str, value: Symbol) -> list[tuple[str, str, str]]:
        """Return the pointers, the mask and the variables of each vector of a run."""
        return [
            (
                f"{name}_ + (at{self.layouts[name]}_{first}[:, :, None] + lane)",
                f"(time{first}[:, :, None] + lane < length) & (sequence < sequences)[:, :, None]",
                ", ".join(value.at(first + lane).name for lane in range(PACK)),
            )
            for first in range(0, self.depth, PACK)
        ]

    def read(self, name: str, kind: str = "real", *, when: Value = True, slot: Value = None) -> Value:
        dtype = "tl.int32" if kind == "integer" else self.real
        if name not in self.layouts:
            return self.assign(f"tl.full([1, 1], {name}_, {dtype})", real=kind != "integer")
        loaded = self.declare(real=False)
        if self.packed[self.layouts[name]] and when is True and slot is None:
            for pointers, mask, variables in self._packs(name, loaded):
                self.add(f"{variables} = unpack(tl.load({pointers}, mask={mask}))")
        else:
            pointers, mask = self._each(name, slot, when)
            self.add(f"{{}} = tl.load({pointers}, mask={mask})", loaded)
        return loaded if kind == "raw" else self.assign(f"{{}}.to({dtype})", loaded, real=kind == "real")

    def write(self, name: str, value: Value) -> None:
        if self.packed[self.layouts[name]]:
            for pointers, mask, variables in self._packs(name, self.tile(value)):
                self.add(f"tl.store({pointers}, pack({variables}), mask={mask})")
        else:
            pointers, mask = self._each(name, None, when=True)
            self.add(f"tl.store({pointers}, {{}}, mask={mask})", value)

    def send(self, name: str, value: Value, *, slot: Value, when: Value) -> None:
        earlier = (self.position if slot is None else slot) - self.read("n", "integer")
        pointers, mask = self._each(name, earlier, both(when, earlier >= 0))
        self.add(f"tl.store({pointers}, {{}}, mask={mask})", value)


def _parameters(spec: Spec) -> list[str]:
    """Return the kernel's parameters: the board, arrays, numbers, sizes, each layout's strides, the block's shape."""
    axes = range(spec.axes)
    return [
        *["board"] * spec.relay,
        *(f"{name}_" for name, _ in spec.layouts),
        *(f"{name}_: tl.float64" for name in spec.numbers),
        "length",
        "sequences",
        "blocks",
        *(f"size{axis}" for axis in axes[:-1]),
        *(name for i in range(len(spec.packed)) for name in (f"step{i}", *(f"stride{i}_{axis}" for axis in axes))),
        "ROWS: tl.constexpr",
        "COLUMNS: tl.constexpr",
    ]


def source(spec: Spec, sweep: Pass) -> Source:
    """Write the kernel of one pass."""
    block = _Block(spec, forward=sweep.forward)
    sweep.run(block)
    lines = [
        "row = tl.arange(0, ROWS)[:, None]",
        "column = tl.arange(0, COLUMNS)[None, :]",
        f"lane = tl.arange(0, {PACK})[None, None, :]",
        *(RELAY_START if spec.relay else ["group = tl.program_id(0)", "block = 0"]),
        "sequence = group.to(tl.int64) * COLUMNS + column",
        "rest0 = sequence",
    ]
    for axis in range(spec.axes - 1):  # The fastest axis comes first.
        lines += [f"index{axis} = rest{axis} % size{axis}", f"rest{axis + 1} = rest{axis} // size{axis}"]
    lines.append(f"index{spec.axes - 1} = rest{spec.axes - 1}")
    for layout in range(len(spec.packed)):
        lines.append(f"start{layout} = " + " + ".join(f"index{a} * stride{layout}_{a}" for a in range(spec.axes)))
    if spec.relay:
        lines += block.lines
    else:
        lines += [*block.carries, "while block < blocks:", *(f"    {line}" for line in block.lines), "    block += 1"]
    return Source(
        "\n\n".join([_IMPORTS, *combiners(), function("kernel", _parameters(spec), lines)]), len(block.carries)
    )
