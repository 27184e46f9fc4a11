"""SIMD vectors with Python's operators. Using one emits LLVM instructions into the Numba kernel being compiled."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba.core import cgutils

BIT, BYTE, INT, LONG = (ir.IntType(bits) for bits in (1, 8, 32, 64))
FLOATS = {"float32": ir.FloatType(), "float64": ir.DoubleType()}


def _arithmetic(on_floats: str, on_integers: str, *, reflected: bool = False) -> Callable[["Lanes", Any], "Lanes"]:
    def apply(self: "Lanes", other: Any) -> "Lanes":
        pair = (self.like(other).value, self.value) if reflected else (self.value, self.like(other).value)
        if self.is_float:
            return self.wrap(getattr(self.builder, on_floats)(*pair, flags=("contract",)))
        return self.wrap(getattr(self.builder, on_integers)(*pair))

    return apply


def _comparison(symbol: str) -> Callable[["Lanes", Any], "Lanes"]:
    def apply(self: "Lanes", other: Any) -> "Lanes":
        on_floats = self.builder.fcmp_unordered if symbol == "!=" else self.builder.fcmp_ordered
        compare = on_floats if self.is_float else self.builder.icmp_signed
        return self.wrap(compare(symbol, self.value, self.like(other).value))

    return apply


class Lanes:
    """One vector of floats, integers or bits. LLVM maps it to whatever registers the processor has."""

    def __init__(self, builder: ir.IRBuilder, value: ir.Value) -> None:
        self.builder, self.value = builder, value
        self.element, self.count = value.type.element, value.type.count
        self.is_float = not isinstance(self.element, ir.IntType)

    @classmethod
    def constant(cls, builder: ir.IRBuilder, element: ir.Type, numbers: Sequence[Any]) -> "Lanes":
        """Make a vector of numbers known now."""
        plain = int if isinstance(element, ir.IntType) else float
        return cls(builder, ir.VectorType(element, len(numbers))([element(plain(number)) for number in numbers]))

    @classmethod
    def splat(cls, builder: ir.IRBuilder, scalar: ir.Value, count: int) -> "Lanes":
        """Make a vector that repeats one run-time number."""
        single = builder.insert_element(ir.VectorType(scalar.type, 1)(None), scalar, INT(0))
        return cls(builder, single).shuffle([0] * count)

    def wrap(self, value: ir.Value) -> "Lanes":
        """Make lanes of an instruction's result."""
        return Lanes(self.builder, value)

    def like(self, other: Any) -> "Lanes":
        """Return `other`, made into lanes of this type if it is a plain number."""
        return other if isinstance(other, Lanes) else Lanes.constant(self.builder, self.element, [other] * self.count)

    __add__ = __radd__ = _arithmetic("fadd", "add")
    __mul__ = __rmul__ = _arithmetic("fmul", "mul")
    __sub__, __rsub__ = _arithmetic("fsub", "sub"), _arithmetic("fsub", "sub", reflected=True)
    __truediv__, __rtruediv__ = _arithmetic("fdiv", ""), _arithmetic("fdiv", "", reflected=True)
    __and__, __or__, __xor__ = _arithmetic("", "and_"), _arithmetic("", "or_"), _arithmetic("", "xor")
    __lshift__, __rshift__ = _arithmetic("", "shl"), _arithmetic("", "ashr")
    __lt__, __le__, __gt__, __ge__ = (_comparison(symbol) for symbol in ("<", "<=", ">", ">="))
    __eq__, __ne__ = _comparison("=="), _comparison("!=")  # type: ignore[assignment]

    def __invert__(self) -> "Lanes":
        return self ^ 1

    def __abs__(self) -> "Lanes":
        return self.wrap(self.intrinsic("fabs", self.value.type, self.value))

    def __mod__(self, divisor: "Lanes") -> "Lanes":
        """Take the remainder of non-negative 32-bit integers in float64, as no processor divides vectors of them."""
        double = FLOATS["float64"]
        return self - ((self.to(double) + 0.5) * (1.0 / divisor.to(double))).to(self.element) * divisor

    def select(self, yes: "Lanes", no: "Lanes") -> "Lanes":
        """Choose by these bits."""
        return self.wrap(self.builder.select(self.value, yes.value, no.value))

    def shuffle(self, sources: Sequence[int], other: Any = 0) -> "Lanes":
        """Rearrange the lanes. Indices from `count` on pick lanes of `other`."""
        order = Lanes.constant(self.builder, INT, sources).value
        return self.wrap(self.builder.shuffle_vector(self.value, self.like(other).value, order))

    def any(self) -> ir.Value:
        """Return whether any of these bits is set, as a scalar."""
        return cgutils.is_not_null(self.builder, self.builder.bitcast(self.value, ir.IntType(self.count)))

    def first(self) -> ir.Value:
        """Return lane 0 as a scalar."""
        return self.builder.extract_element(self.value, INT(0))

    def to(self, element: ir.Type, *, unsigned: bool = False) -> "Lanes":
        """Convert each lane."""
        if element == self.element:
            return self
        unsigned = unsigned or self.element == BIT
        if not isinstance(element, ir.IntType):
            widen = "fpext" if element == FLOATS["float64"] else "fptrunc"
            how = widen if self.is_float else "uitofp" if unsigned else "sitofp"
        elif self.is_float:
            how = "fptosi"
        else:
            how = "trunc" if element.width < self.element.width else "zext" if unsigned else "sext"
        return self.wrap(getattr(self.builder, how)(self.value, ir.VectorType(element, self.count)))

    def exp(self) -> "Lanes":
        """Compute the exponential to rounding error, as 2 ** k times a Taylor series: LLVM's own is not vectorised."""
        single = self.element == FLOATS["float32"]
        whole, mantissa, bias, terms, limit = (INT, 23, 127, 7, 105.0) if single else (LONG, 52, 1023, 13, 746.0)
        x = (self > limit).select(self.like(limit), (self < -limit).select(self.like(-limit), self))
        rounder = self.like(1.5 * 2.0**mantissa)  # Adding it leaves the nearest integer in the low bits.
        shifted = x * (1 / math.log(2)) + rounder
        k = shifted - rounder
        rest = x - k * 0.693359375 + k * 2.1219444005469058e-4  # log(2) in two parts, of which the first is exact.
        series = self.like(1 / math.factorial(terms))
        for power in reversed(range(terms)):
            series = series * rest + 1 / math.factorial(power)
        exponent = shifted._as(whole) - rounder._as(whole)
        for half in (exponent >> 1, exponent - (exponent >> 1)):  # Either half is a normal float, whatever k is.
            series = series * ((half + bias) << mantissa)._as(self.element)
        return series

    def _as(self, element: ir.Type) -> "Lanes":
        return self.wrap(self.builder.bitcast(self.value, ir.VectorType(element, self.count)))

    def intrinsic(self, name: str, result: ir.Type, *arguments: ir.Value, suffix: str = "") -> ir.Value:
        """Call one of LLVM's intrinsics that is overloaded on this vector type."""
        signature = ir.FunctionType(result, [argument.type for argument in arguments])
        full_name = f"llvm.{name}.v{self.count}{self.element.intrinsic_name}{suffix}"
        return self.builder.call(cgutils.get_or_insert_function(self.builder.module, signature, full_name), arguments)

    def load(self, address: "ir.Value | Lanes", mask: "Lanes | None" = None) -> "Lanes":
        """Load lanes of this type from one address, or from an address each. Lanes outside `mask` keep these values."""
        pointer = self._pointer(address)
        if mask is None:
            return self.wrap(self.builder.load(pointer, align=1))
        name, suffix = ("gather", f".v{self.count}p0") if isinstance(address, Lanes) else ("load", ".p0")
        arguments = pointer, INT(1), mask.value, self.value
        return self.wrap(self.intrinsic(f"masked.{name}", self.value.type, *arguments, suffix=suffix))

    def store(self, address: "ir.Value | Lanes", mask: "Lanes | None" = None) -> None:
        """Store the lanes in `mask` at one address, or at an address each."""
        pointer = self._pointer(address)
        if mask is None:
            self.builder.store(self.value, pointer, align=1)
            return
        name, suffix = ("scatter", f".v{self.count}p0") if isinstance(address, Lanes) else ("store", ".p0")
        self.intrinsic(f"masked.{name}", ir.VoidType(), self.value, pointer, INT(1), mask.value, suffix=suffix)

    def load_first(self, address: ir.Value, count: int) -> "Lanes":
        """Load the first `count` lanes without a mask: as two runs of a power of two, which may overlap."""
        size, second = self._two_runs(address, count)
        low, high = (self.shuffle(range(size)).load(start) for start in (address, second))
        return low.shuffle([i if i < size else min(i, count - 1) + 2 * size - count for i in range(self.count)], high)

    def store_first(self, address: ir.Value, count: int) -> None:
        """Store the first `count` lanes without a mask."""
        size, second = self._two_runs(address, count)
        self.shuffle(range(size)).store(address)
        self.shuffle(range(count - size, count)).store(second)

    def _two_runs(self, address: ir.Value, count: int) -> tuple[int, ir.Value]:
        size = 1 << (count.bit_length() - 1)
        elements = self.builder.bitcast(address, self.element.as_pointer())
        return size, self.builder.gep(elements, [LONG(count - size)])

    def _pointer(self, address: "ir.Value | Lanes") -> ir.Value:
        if isinstance(address, Lanes):
            return self.builder.inttoptr(address.value, ir.VectorType(self.element.as_pointer(), self.count))
        return self.builder.bitcast(address, self.value.type.as_pointer())
