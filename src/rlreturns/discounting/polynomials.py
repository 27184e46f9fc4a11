"""Where a polynomial changes sign on [0, 1].

Floating point, with a bound on its error, rules out most of the range. In the cells that are left, the sign changes of
the derivative split the polynomial into monotone pieces, and each piece is bisected. A sign that floating point cannot
settle is settled in integers, so roots that only touch, or lie close together, need no tolerance.
"""

import math
import struct
from collections.abc import Callable
from functools import cached_property
from itertools import pairwise

import numpy as np

_EPSILON = 2.0**-52
_UNDERFLOW = 1e-240  # More than underflow can lose from any sum below.
_ORDER = 12  # Of the Taylor expansions that rule cells out.
_DEEPEST = 64  # Derivatives. More would matter only where this many in a row cancel to 14 digits.
_SHORT = 64  # Up to this many terms, integers are as quick as NumPy.
_BATCH = 1 << 16  # Cells x terms in one array.


class Polynomial:
    """A polynomial other than 0, divided by whatever power of x it holds as a factor. That leaves its signs alone.

    `rounded` holds the coefficients in floating point, lowest first, and `signs` their exact signs. `exact` is called
    only if needed, and returns integers with the power of two that divides them to give the coefficients.
    """

    def __init__(self, rounded: np.ndarray, signs: np.ndarray, exact: Callable[[], tuple[list[int], int]]) -> None:
        used = np.flatnonzero(signs)
        self.terms = slice(used[0], used[-1] + 1)
        self.exponent = math.frexp(np.abs(rounded).max())[1]
        self.rounded = np.ldexp(rounded[self.terms], -self.exponent)
        self.signs = signs[self.terms]
        self.degrees = np.arange(len(self.signs), dtype=np.float64)
        self.most_roots = np.count_nonzero(np.diff(signs[used]))  # Descartes' rule of signs.
        self._exact = exact

    @cached_property
    def integers(self) -> tuple[list[int], int]:
        """The exact coefficients of `rounded`: integers, and the power of two that divides them."""
        integers, exponent = self._exact()
        return integers[self.terms], exponent + self.exponent

    def derivative(self) -> Polynomial:
        """Return the derivative."""

        def exact() -> tuple[list[int], int]:
            integers, exponent = self.integers
            return [degree * integer for degree, integer in enumerate(integers)][1:], exponent

        return Polynomial((self.rounded * self.degrees)[1:], self.signs[1:], exact)

    def powers(self, x: float | np.ndarray) -> np.ndarray:
        """Return x ** 0, x ** 1 and so on along a last axis, until the terms run out or the powers underflow."""
        largest = float(np.max(x))
        count = len(self.degrees) if largest == 1 else 1 + int(-1000 / math.log2(largest)) if largest else 1
        return np.power.outer(x, self.degrees[: max(count, _ORDER + 2)])

    def weigh(self, coefficients: np.ndarray, x: float) -> float:
        """Return the value at x of another polynomial of the same length, in floating point."""
        powers = self.powers(x)
        return float((coefficients[: len(powers)] * powers).sum())

    def __call__(self, x: float) -> float:
        """Return the value at x, roughly, with exactly the right sign."""
        if len(self.rounded) > _SHORT:
            powers = self.powers(x)
            terms = self.rounded[: len(powers)] * powers
            if abs(value := terms.sum()) > _rounding(np.abs(terms).sum()):
                return float(value)
        return self._in_integers(x)

    def _in_integers(self, x: float) -> float:
        integers, exponent = self.integers
        numerator, denominator = x.as_integer_ratio()
        shift, fraction_bits = denominator.bit_length() - 1, denominator - 1
        guard = 96
        while True:  # Horner's rule in fixed point. At a root no bit is lost, so this ends there too.
            total = lost = 0
            for integer in reversed(integers):
                product = total * numerator
                lost = lost or product & fraction_bits
                total = (product >> shift) + (integer << guard)
            if not lost or abs(total) > 16 * len(integers):
                size = max(abs(total) / (1 << (guard + exponent)), math.ulp(0))
                return size * ((total > 0) - (total < 0))
            guard *= 4


def sign_changes(polynomial: Polynomial, slack: np.ndarray) -> tuple[list[float], list[float]]:
    """Return the points in (0, 1) where the sign changes, ascending, and points that include the peaks between them.

    `slack` is how uncertain each coefficient is. A cell in which the polynomial never rises above that is not searched.
    """
    lows, highs = _doubtful_cells(polynomial, np.array([0.0]), np.array([1.0]))
    levels = [(polynomial, (lows, highs))]
    if slack.any() and len(lows) and polynomial.most_roots > 1:
        value, change, _, _ = _expand(polynomial, lows, highs)
        rises = value + change > [polynomial.weigh(slack, low) for low in lows]
        lows, highs = lows[rises], highs[rises]
    while len(lows) and levels[-1][0].most_roots > 1 and len(levels) <= _DEEPEST:
        slope = levels[-1][0].derivative()
        lows, highs = _doubtful_cells(slope, lows, highs)
        levels.append((slope, (lows, highs)))
    brackets: list[tuple[float, float]] = []
    for level, (lows, highs) in reversed(levels):
        points = sorted({*lows.tolist(), *highs.tolist(), *(end for bracket in brackets for end in bracket)})
        # The last few bits of a long polynomial's root would cost more than all the rest.
        floats = 64 if level is polynomial and len(level.signs) > _SHORT else 1
        sides = [(point, value > 0) for point in points if (value := level(point))]
        brackets = [_bisect(level, x, y, above, floats) for (x, above), (y, then) in pairwise(sides) if above != then]
    return [_root_within(polynomial, low, high) for low, high in brackets], points


def _rounding(size: float | np.ndarray) -> float | np.ndarray:
    """Bound the floating-point error of a sum whose terms add up to `size` in absolute value."""
    return (48 + _DEEPEST / 2) * _EPSILON * size + _UNDERFLOW


def _doubtful_cells(polynomial: Polynomial, lows: np.ndarray, highs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the parts of these cells that may hold a root."""
    if polynomial.most_roots < 2:
        return (lows, highs) if polynomial.most_roots else (lows[:0], highs[:0])
    kept = []
    while len(lows):
        value, change, remainder, noise = _expand(polynomial, lows, highs)
        doubtful = value <= change + remainder + noise
        middles = (lows + highs) / 2
        split = doubtful & (remainder > noise) & (lows < middles) & (middles < highs)
        kept.append(np.stack([lows, highs])[:, doubtful & ~split])
        lows, highs = np.append(lows[split], middles[split]), np.append(middles[split], highs[split])
    lows, highs = np.concatenate(kept, axis=1)
    return lows, highs


def _expand(polynomial: Polynomial, lows: np.ndarray, highs: np.ndarray) -> np.ndarray:
    """Expand about each cell's middle.

    Returns four sizes for each: of the value there, of its change within the cell, of the remainder and of rounding.
    """
    batch = max(1, _BATCH // len(polynomial.signs))
    if len(lows) > batch:
        parts = [slice(first, first + batch) for first in range(0, len(lows), batch)]
        return np.hstack([_expand(polynomial, lows[part], highs[part]) for part in parts])
    middles, radii = (lows + highs) / 2, (highs - lows) / 2
    at_high = polynomial.powers(highs)
    degrees, coefficients = polynomial.degrees[: at_high.shape[1]], polynomial.rounded[: at_high.shape[1]]
    terms = coefficients * np.power.outer(middles, degrees)
    value, change, binomials = terms.sum(axis=1), np.zeros_like(lows), np.ones_like(degrees)
    for order in range(1, _ORDER + 1):
        binomials *= (degrees - (order - 1)) / order
        change += np.abs((terms * binomials).sum(axis=1)) * (radii / middles) ** order
    binomials *= (degrees - _ORDER) / (_ORDER + 1)
    sizes = np.abs(coefficients) * at_high
    remainder = (sizes * binomials).sum(axis=1) * (radii / highs) ** (_ORDER + 1)
    return np.stack([np.abs(value), change, remainder, _rounding(sizes.sum(axis=1))])


def _bisect(polynomial: Polynomial, low: float, high: float, above: bool, floats: int) -> tuple[float, float]:
    """Narrow a change of sign down to `floats` floats. Halving their count, not the width, reaches tiny roots too."""
    first, last = struct.unpack("2q", struct.pack("2d", low, high))
    while last - first > floats:
        count = (first + last) // 2
        (middle,) = struct.unpack("d", struct.pack("q", count))
        if not (value := polynomial(middle)):
            return middle, middle
        if (value > 0) == above:
            first, low = count, middle
        else:
            last, high = count, middle
    return low, high


def _root_within(polynomial: Polynomial, low: float, high: float) -> float:
    before, after = abs(polynomial(low)), abs(polynomial(high))
    root = low + (high - low) * (before / (before + after)) if before else low
    return min(max(root, math.ulp(0)), math.nextafter(1, 0))
