"""Every switch of the optimal policy in rational arithmetic.

Under one policy, each value is a polynomial in gamma over `det(I - gamma * P)`, which is positive below 1. So each
advantage has the sign of a polynomial. Policy iteration runs on those signs just above one breakpoint, and the next is
the first root at which any of them turns positive.
"""

import math
from collections.abc import Callable
from fractions import Fraction
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.sparse import csgraph

from rlreturns.mdp.algebraic import Root, Roots, flint
from rlreturns.mdp.iteration import converge
from rlreturns.mdp.model import MDP
from rlreturns.mdp.switches import Switch
from rlreturns.mdp.system import EPS, Ints


@lru_cache(maxsize=4096)
def rational(number: float) -> Fraction:
    """Return the fraction that a float stands for: 0.1 + 0.2 is 3/10, and 0.33333333333333337 is 1/3."""
    simple = Fraction(number).limit_denominator(10_000)
    if abs(simple - Fraction(number)) <= 8 * EPS * abs(number):
        return simple
    decimal = Fraction(f"{number:.12g}")
    return decimal if abs(decimal - Fraction(number)) <= 2 * EPS * abs(number) else Fraction(number)


class _Model:
    """A model in fractions: each pair's reward, and the probability of each state in which the episode goes on."""

    def __init__(self, mdp: MDP) -> None:
        self.system = mdp.system
        self.rewards: list[Any] = []
        self.successors: list[dict[int, Any]] = []
        first, *columns = (column.tolist() for column in mdp.outcomes)
        for low, high in pairwise(first):
            states, chances, rewards, ends = (column[low:high] for column in columns)
            weights = [flint.fmpq(*rational(chance).as_integer_ratio()) for chance in chances]
            total, reward, successors = sum(weights), flint.fmpq(0), dict[int, Any]()
            for state, weight, paid, over in zip(states, weights, rewards, ends, strict=True):
                reward += weight / total * flint.fmpq(*rational(paid).as_integer_ratio())
                if not over:
                    successors[state] = successors.get(state, 0) + weight / total
            self.rewards.append(reward)
            self.successors.append(successors)

    def advantages(self, rows: Ints) -> list[Any]:
        """Return for each pair an integer polynomial with the sign of its advantage over the policy `rows`."""
        denominator, gamma = self._determinant(rows), flint.fmpq_poly([0, 1])
        chain = [list(self.successors[row].items()) for row in rows]
        series = [[self.rewards[row] for row in rows]]
        while len(series) < len(rows) and any(series[-1]):
            last = series[-1]
            series.append([sum(chance * last[state] for state, chance in successors) for successors in chain])
        values = [denominator.mul_low(flint.fmpq_poly(list(terms)), len(rows)) for terms in zip(*series, strict=True)]
        return [
            (reward * denominator + gamma * sum(p * values[s] for s, p in successors.items()) - values[owner]).numer()
            for reward, successors, owner in zip(self.rewards, self.successors, self.system.owners, strict=True)
        ]

    def _determinant(self, rows: Ints) -> Any:
        """Return `det(I - gamma * P)`, as the product over the sets of states that lead to each other."""
        count, labels = csgraph.connected_components(self.system.matrix[rows], connection="strong")
        product = flint.fmpq_poly([1])
        for label in range(count):
            states = np.flatnonzero(labels == label).tolist()
            block = flint.fmpq_mat([[self.successors[rows[s]].get(t, 0) for t in states] for s in states])
            product *= flint.fmpq_poly(block.charpoly().coeffs()[::-1])
        return product


def find_switches(mdp: MDP, progress: Callable[[float], None]) -> tuple[Ints, list[Switch], list[Root]]:
    """Return the optimal rows just above gamma 0, the switches from there to 1 in order, and the root of each."""
    model, roots = _Model(mdp), Roots()
    rows = converge(mdp.system, mdp.rewards, 0.3, 0.0)[0].rows  # Any start will do, and a good one saves time.
    lowest, tied, following = _optimal_above(model, roots, rows, None)
    rows, switches, places = lowest, list[Switch](), list[Root]()
    while following is not None:
        root, below, tied_below = following, rows, tied
        progress(float(root) ** 2)
        rows, tied, following = _optimal_above(model, roots, below, root)
        for state in np.flatnonzero(rows != below):
            switches.append(Switch(float(root), math.ulp(float(root)), below[state], rows[state], tied_below, tied))
            places.append(root)
    return lowest, switches, places


def _optimal_above(model: _Model, roots: Roots, rows: Ints, point: Root | None) -> tuple[Ints, Any, Root | None]:
    """Return the optimal rows just above `point` (or 0), the bits of all that tie, and the next breakpoint."""
    rows = rows.copy()
    while True:
        polynomials = model.advantages(rows)
        better, ahead = [], []
        for row, polynomial in enumerate(polynomials):
            if polynomial:
                crossings = roots.crossings(polynomial)
                later = [root for root in crossings if point is None or point < root]
                ahead += later
                positive_at_first = next(c for c in polynomial.coeffs() if c) > 0
                if positive_at_first != (len(crossings) - len(later)) % 2:
                    better.append(row)
        if not better:
            return rows, np.packbits([not polynomial for polynomial in polynomials]), min(ahead, default=None)
        rows[model.system.owners[better]] = better
