"""Writes Triton source by running Python's arithmetic on symbols.

A thread holds a run of neighbouring steps, each in a variable of its own. `EACH` in a name stands for a step's place
in the run, and a line that holds it is written out once for every place.
"""

from collections.abc import Callable

from rlreturns.recurrences.sweep import Value

EACH = "#"


def _operator(template: str, *, real: bool | None = None) -> Callable[..., "Symbol"]:
    return lambda self, *others: self.listing.assign(template, self, *others, real=real)


class Symbol:
    """A variable of the kernel. Using it adds a line to the listing."""

    def __init__(self, listing: "Listing", name: str, *, real: bool) -> None:
        self.listing, self.name, self.real = listing, name, real

    def at(self, place: int) -> "Symbol":
        """Return the variable of one step of the run."""
        return Symbol(self.listing, self.name.replace(EACH, str(place)), real=self.real)

    __add__, __sub__, __mul__, __mod__ = (_operator("{} " + sign + " {}") for sign in "+-*%")
    __radd__, __rsub__, __rmul__ = (_operator("{1} " + sign + " {0}") for sign in "+-*")
    __lt__, __le__, __gt__, __ge__ = (_operator("{} " + sign + " {}", real=False) for sign in ("<", "<=", ">", ">="))
    __eq__, __ne__ = _operator("{} == {}", real=False), _operator("{} != {}", real=False)  # type: ignore[assignment]
    __and__, __or__ = _operator("{} & {}"), _operator("{} | {}")
    __invert__, __abs__ = _operator("~{}"), _operator("tl.abs({})")


def text(value: Value) -> str:
    """Return a symbol or a number as source."""
    if isinstance(value, Symbol):
        return value.name
    return f'float("{value}")' if isinstance(value, float) and value - value != 0 else repr(value)


def is_real(value: Value) -> bool:
    """Tell floats from integers and conditions."""
    return value.real if isinstance(value, Symbol) else isinstance(value, float)


class Listing:
    """Lines of Triton, each of which assigns a new variable."""

    def __init__(self, depth: int = 1) -> None:
        self.depth = depth
        self.lines: list[str] = []
        self._names = 0

    def add(self, template: str, *values: Value) -> None:
        """Add a statement."""
        line = template.format(*map(text, values))
        self.lines += [line.replace(EACH, str(place)) for place in range(self.depth if EACH in line else 1)]

    def declare(self, *, real: bool, each: bool = True) -> Symbol:
        """Return a new variable, for the caller to assign."""
        self._names += 1
        return Symbol(self, f"v{self._names}" + f"_{EACH}" * each, real=real)

    def assign(self, template: str, *values: Value, real: bool | None = None) -> Symbol:
        """Add an expression, and return its variable. It is a float if any of `values` is, unless `real` says."""
        expression = template.format(*map(text, values))
        result = self.declare(real=any(map(is_real, values)) if real is None else real, each=EACH in expression)
        self.add(f"{result.name} = {expression}")
        return result

    def select(self, condition: Value, yes: Value, no: Value) -> Symbol:
        """Add a choice."""
        return self.assign("tl.where({}, {}, {})", condition, yes, no, real=is_real(yes) or is_real(no))


def function(name: str, parameters: list[str], lines: list[str]) -> str:
    """Return the source of a Triton function."""
    return f"@triton.jit\ndef {name}({', '.join(parameters)}):\n" + "".join(f"    {line}\n" for line in lines)
