"""The Triton source of one pass of a recurrence.

A program takes `COLUMNS` sequences, and walks along time in blocks of `ROWS` steps. It loads each block in the order
of the sweep, scans it in parallel, and carries its last row on to the next block.
"""

from collections.abc import Callable
from typing import NamedTuple

from rlreturns.recurrences.sweep import Form, Pass, Scanned, Span, Sweep, Value, both, join

# Time comes first whatever the layout. Reversed time hides that memory is contiguous, and Triton then spreads a warp
# along the first axis; where the sequences are contiguous it sees that for itself.
_TILE = "[ROWS, COLUMNS]"


class Spec(NamedTuple):
    """All that a kernel's source depends on. Arrays with equal strides share a layout, and so their offsets."""

    form: Form
    precision: str
    layouts: tuple[tuple[str, int], ...]
    numbers: tuple[str, ...]
    axes: int  # Besides time.


def _operator(template: str) -> Callable[..., "Symbol"]:
    return lambda self, *others: self.listing.assign(template, self, *others)


class Symbol:
    """A variable of the kernel. Using it adds a line to the listing."""

    def __init__(self, listing: "Listing", name: str, *, real: bool) -> None:
        self.listing, self.name, self.real = listing, name, real

    __add__, __sub__, __mul__, __mod__ = (_operator("{} " + sign + " {}") for sign in "+-*%")
    __radd__, __rsub__, __rmul__ = (_operator("{1} " + sign + " {0}") for sign in "+-*")
    __lt__, __le__, __gt__, __ge__ = (_operator("{} " + sign + " {}") for sign in ("<", "<=", ">", ">="))
    __eq__, __ne__ = _operator("{} == {}"), _operator("{} != {}")  # type: ignore[assignment]
    __and__, __or__ = _operator("{} & {}"), _operator("{} | {}")
    __invert__, __abs__ = _operator("~{}"), _operator("tl.abs({})")


def _text(value: Value) -> str:
    if isinstance(value, Symbol):
        return value.name
    return f'float("{value}")' if isinstance(value, float) and value - value != 0 else repr(value)


def _is_real(value: Value) -> bool:
    return value.real if isinstance(value, Symbol) else isinstance(value, float)


class Listing:
    """Lines of Triton, each of which assigns a new variable."""

    def __init__(self) -> None:
        self.lines: list[str] = []

    def add(self, template: str, *values: Value) -> None:
        """Add a statement."""
        self.lines.append(template.format(*map(_text, values)))

    def assign(self, template: str, *values: Value, real: bool | None = None) -> Symbol:
        """Add an expression, and return its variable. It is a float if any of `values` is, unless `real` says."""
        name = f"v{len(self.lines)}"
        self.add(f"{name} = {template}", *values)
        return Symbol(self, name, real=any(map(_is_real, values)) if real is None else real)

    def select(self, condition: Value, yes: Value, no: Value) -> Symbol:
        """Add a choice."""
        return self.assign("tl.where({}, {}, {})", condition, yes, no, real=_is_real(yes) or _is_real(no))


class _Block(Listing, Sweep):
    """The body of the loop along time."""

    def __init__(self, spec: Spec) -> None:
        super().__init__()
        self.form, self.layouts, self.real = spec.form, dict(spec.layouts), f"tl.{spec.precision}"
        self.position, self.length = Symbol(self, "time", real=False), Symbol(self, "length", real=False)
        self.carries: list[str] = []

    def select(self, condition: Value, yes: Value, no: Value) -> Symbol:
        if isinstance(yes, float) and isinstance(no, float):
            yes = self._block(yes)
        return super().select(condition, yes, no)

    def exp(self, x: Value) -> Value:
        return self.assign("tl.exp({})", x)

    def report(self, fault: Value) -> None:
        """Looking would stall the GPU. The recurrences make the steps affected NaN."""

    def _block(self, value: Value) -> Symbol:
        dtype = self.real if _is_real(value) else "tl.int32"
        if isinstance(value, Symbol):
            return self.assign(f"tl.broadcast_to({{}}.to({dtype}), {_TILE})", value)
        return self.assign(f"tl.full({_TILE}, {{}}, {dtype})", value)

    def _pointers(self, name: str, slot: Value = None) -> str:
        layout = self.layouts[name]
        return f"{name}_ + start{layout} + {_text(self.position if slot is None else slot)}.to(tl.int64) * step{layout}"

    def _inside(self, when: Value) -> str:
        return "inside" if when is True else f"inside & {_text(when)}"

    def read(self, name: str, kind: str = "real", *, when: Value = True, slot: Value = None) -> Value:
        dtype = "tl.int32" if kind == "integer" else self.real
        if name not in self.layouts:
            return self.assign(f"tl.full([1, 1], {name}_, {dtype})", real=kind != "integer")
        loaded = f"tl.load({self._pointers(name, slot)}, mask={self._inside(when)})"
        return self.assign(loaded if kind == "raw" else f"{loaded}.to({dtype})", real=kind == "real")

    def write(self, name: str, value: Value) -> None:
        self.add(f"tl.store({self._pointers(name)}, {{}}, mask=inside)", value)

    def send(self, name: str, value: Value, *, slot: Value, when: Value) -> None:
        earlier = (self.position if slot is None else slot) - self.read("n", "integer")
        self.add(
            f"tl.store({self._pointers(name, earlier)}, {{}}, mask={self._inside(both(when, earlier >= 0))})", value
        )

    def scan(self, b: Value, a: Value, cut: Value) -> Scanned:
        here = b = self._block(b)
        carry = Symbol(self, f"carry{len(self.carries)}", real=b.real)
        dtype = self.real if b.real else "tl.int32"
        self.carries.append(f"{carry.name} = tl.zeros([1, COLUMNS], {dtype})")
        if cut is not True:
            parts = [b, *([] if a is None else [self._block(a)]), self._block(self.select(cut, 1, 0))]
            scanned = self.assign(f"tl.associative_scan(({'{}, ' * len(parts)}), 0, join{len(parts)})", *parts)
            parts = [Symbol(self, f"{scanned.name}[{index}]", real=b.real) for index in range(len(parts))]
            span = Span(parts[0], None if a is None else parts[1], parts[-1] != 0)
            here = join(self.select, span, span._replace(b=carry)).b
        before = self.assign("tl.associative_scan(({0}, {0}, {1}), 0, shift)[1]", here, self._block(0))
        previous = self.assign("tl.where(row == 0, {}, {})", carry, before)
        self.add(f"{carry.name} = tl.sum(tl.where(row == ROWS - 1, {{}}, 0), 0, keep_dims=True)", here)
        return Scanned(here, previous)


def _function(name: str, parameters: list[str], lines: list[str]) -> str:
    return f"@triton.jit\ndef {name}({', '.join(parameters)}):\n" + "".join(f"    {line}\n" for line in lines)


def _combiner(fields: tuple[str, ...]) -> str:
    """Return `join` as the function that `tl.associative_scan` takes. Cuts travel as integers."""
    listing = Listing()
    far, near = (
        Span(*(Symbol(listing, f"{side}_{field}", real=True) if field in fields else None for field in Span._fields))
        for side in ("far", "near")
    )
    joined = join(lambda cut, yes, no: listing.select(cut != 0, yes, no), near, far)
    listing.add("return " + ", ".join(part.name for part in joined if part is not None))
    return _function(f"join{len(fields)}", [part.name for part in (*far, *near) if part is not None], listing.lines)


# Scanning with this gives each row the one before it. `tl.gather` would too, by holding a whole column in each warp,
# at a cost that grows with the square of the rows. `several` marks a stretch that has a last row but one.
_SHIFT = _function(
    "shift",
    ["far_last", "far_before", "far_several", "last", "before", "several"],
    ["return last, tl.where(several != 0, before, far_last), far_several | 1"],
)


def parameters(spec: Spec) -> list[str]:
    """Return the kernel's parameters: arrays, numbers, sizes, each layout's strides, and the block's shape."""
    layouts = range(1 + max(layout for _, layout in spec.layouts))
    return [
        *(f"{name}_" for name, _ in spec.layouts),
        *(f"{name}_: tl.float64" for name in spec.numbers),
        "length",
        "sequences",
        *(f"size{axis}" for axis in range(spec.axes - 1)),
        *(name for i in layouts for name in (f"step{i}", *(f"stride{i}_{axis}" for axis in range(spec.axes)))),
        "ROWS: tl.constexpr",
        "COLUMNS: tl.constexpr",
    ]


def source(spec: Spec, sweep: Pass) -> str:
    """Return a module that defines `kernel`."""
    block = _Block(spec)
    sweep.run(block)
    lines = [
        "row = tl.arange(0, ROWS)[:, None]",
        "sequence = tl.program_id(0).to(tl.int64) * COLUMNS + tl.arange(0, COLUMNS)[None, :]",
        "rest0 = sequence",
    ]
    for axis in range(spec.axes - 1):  # The fastest axis comes first.
        lines += [f"index{axis} = rest{axis} % size{axis}", f"rest{axis + 1} = rest{axis} // size{axis}"]
    lines.append(f"index{spec.axes - 1} = rest{spec.axes - 1}")
    for layout in sorted({layout for _, layout in spec.layouts}):
        lines.append(f"start{layout} = " + " + ".join(f"index{a} * stride{layout}_{a}" for a in range(spec.axes)))
    lines += [
        *block.carries,
        "blocks = (length + ROWS - 1) // ROWS",
        "block = 0",
        "while block < blocks:",
        "    time = block * ROWS + row" if sweep.forward else "    time = (blocks - block) * ROWS - 1 - row",
        "    inside = (time < length) & (sequence < sequences)",
        *(f"    {line}" for line in block.lines),
        "    block += 1",
    ]
    functions = (
        _combiner(("b", "cut")),
        _combiner(("b", "a", "cut")),
        _SHIFT,
        _function("kernel", parameters(spec), lines),
    )
    return "\n\n".join(("import triton\nimport triton.language as tl\n", *functions))
