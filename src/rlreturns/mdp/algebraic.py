"""Real roots in (0, 1) of polynomials with rational coefficients, held and compared exactly."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from rlreturns.extras import require

flint = require("flint", extra="exact")


class Root:
    """The only root of an irreducible integer polynomial between the fractions `low` and `high`."""

    def __init__(self, polynomial: Any, low: Any, high: Any) -> None:
        self.polynomial, self.low, self.high = polynomial, low, high
        if polynomial.degree() == 1:
            self.low = self.high = flint.fmpq(-polynomial[0], polynomial[1])
        self._positive_above = polynomial(high) > 0

    def _halve(self) -> None:
        middle = (self.low + self.high) / 2
        if (self.polynomial(middle) > 0) == self._positive_above:
            self.high = middle
        else:
            self.low = middle

    def __lt__(self, other: Root) -> bool:
        """Compare two roots. `Roots` gives one object for each number, so two objects always come apart."""
        while self is not other and self.low <= other.high and other.low <= self.high:
            (self if self.high - self.low > other.high - other.low else other)._halve()
        return bool(self.high < other.low)

    def __float__(self) -> float:
        while (self.high - self.low) * 2**70 > self.low:
            self._halve()
        return int(self.low.p) / int(self.low.q)


class Roots:
    """Finds where polynomials change sign, and remembers each irreducible factor's roots."""

    def __init__(self) -> None:
        self._known: dict[tuple[int, ...], list[Root]] = {}

    def crossings(self, polynomial: Any) -> list[Root]:
        """Return the roots of odd multiplicity in (0, 1) of a non-zero integer polynomial."""
        if not _most_roots(polynomial):
            return []
        return [root for factor, power in polynomial.factor()[1] if power % 2 for root in self._of(factor)]

    def _of(self, factor: Any) -> list[Root]:
        key = tuple(map(int, factor.coeffs()))
        if key not in self._known:
            self._known[key] = [Root(factor, low, high) for low, high in _isolate(factor)]
        return self._known[key]


def _most_roots(polynomial: Any) -> int:
    """Bound the number of roots in (0, 1) by Descartes' rule of signs. A count of 0 or 1 is exact."""
    mapped = flint.fmpz_poly(polynomial.coeffs()[::-1])(flint.fmpz_poly([1, 1]))
    return sum(a != b for a, b in pairwise(c > 0 for c in mapped.coeffs() if c))


def _isolate(factor: Any) -> Iterator[tuple[Any, Any]]:
    """Yield an interval round each root in (0, 1). Being irreducible, the factor has none at a point of bisection."""
    stack = [(factor, flint.fmpq(0), flint.fmpq(1))]
    while stack:
        stretched, low, high = stack.pop()
        most = _most_roots(stretched)
        if most == 1:
            yield low, high
        elif most:
            degree, middle = stretched.degree(), (low + high) / 2
            left = flint.fmpz_poly([c << (degree - k) for k, c in enumerate(stretched.coeffs())])
            stack += [(left, low, middle), (left(flint.fmpz_poly([1, 1])), middle, high)]
