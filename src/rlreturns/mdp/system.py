"""A model as the solvers see it: expected rewards, and a sparse matrix of the transitions that go on."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

Floats = NDArray[np.float64]
Ints = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]

EPS = float(np.finfo(np.float64).eps)
NARROW = 8


@dataclass(frozen=True)
class System:
    """State s owns the rows `first[s]:first[s + 1]`, at least one. A row sums to 1 less its chance of `ending`."""

    first: Ints
    matrix: sparse.csr_array
    ending: Floats
    blended: int = 0
    """How many further rows were averaged into any one row, each with its rounding."""

    @property
    def size(self) -> int:
        """The number of states."""
        return len(self.first) - 1

    @cached_property
    def owners(self) -> Ints:
        """The state of each row."""
        return owners(self.first)

    @cached_property
    def arrays(self) -> tuple[Any, ...]:
        """`first` and the matrix, for kernels. Unsigned indices spare them a test for negative ones."""
        return unsigned(self.first), unsigned(self.matrix.indptr), unsigned(self.matrix.indices), self.matrix.data

    @cached_property
    def longest_row(self) -> int:
        """The most terms that any row adds up."""
        return int(np.diff(self.matrix.indptr).max()) + self.blended

    @cached_property
    def can_end(self) -> bool:
        """Whether any row may end the episode."""
        return bool(self.ending.any())

    @cached_property
    def staying(self) -> Floats:
        """Each row's chance of leading back to its own state."""
        rows = owners(self.matrix.indptr)
        loops = np.flatnonzero(self.matrix.indices == self.owners[rows])
        return np.bincount(rows[loops], self.matrix.data[loops], len(self.ending)).astype(np.float64)

    @cached_property
    def stride(self) -> int:
        """How far a typical state's furthest successor lies in the state order: on a grid, the width."""
        _, indptr, indices, _ = self.arrays
        states = np.linspace(0, self.size - 1, 33).astype(np.int64)
        spans = [indices[indptr[self.first[s]] : indptr[self.first[s + 1]]].astype(np.int64) - s for s in states]
        return max(1, sorted(int(np.abs(span).max(initial=0)) for span in spans)[len(spans) // 2])

    @property
    def is_local(self) -> bool:
        """Whether states lead only to their neighbours in the state order, as in grids and queues."""
        return self.stride * 8 <= self.size

    @cached_property
    def band(self) -> int:
        """How far any successor lies in the state order, if that is always near, as in a chain or a stock; or 0.

        Near means that to factorise a policy costs no more than a few sweeps of all actions.
        """
        near = max(NARROW, np.sqrt(2 * self.matrix.nnz / self.size))
        if self.stride > near:
            return 0
        furthest = np.abs(self.matrix.indices - np.repeat(self.owners, np.diff(self.matrix.indptr))).max(initial=1)
        return int(furthest) if furthest <= near else 0

    @cached_property
    def dense(self) -> Floats | None:
        """The matrix as a plain array in the same memory, if it is large and has no zero."""
        full = 10_000 < self.matrix.nnz == len(self.ending) * self.size and self.matrix.has_canonical_format
        return self.matrix.data.reshape(-1, self.size) if full else None

    def keep(self, rows: Ints) -> System:
        """Return the system with just these rows, which must ascend and leave each state at least one."""
        return System(offsets(self.owners[rows], self.size), self.matrix[rows], self.ending[rows])

    def best(self, scores: NDArray[Any]) -> Ints:
        """Return each state's first row with the highest score."""
        winners = np.flatnonzero(scores == np.maximum.reduceat(scores, self.first[:-1])[self.owners])
        return winners[offsets(self.owners[winners], self.size)[:-1]]


def owners(first: Ints) -> Ints:
    """Return the group of each item, given where each group starts."""
    return np.repeat(np.arange(len(first) - 1, dtype=np.int32), np.diff(first))


def offsets(groups: Ints, count: int) -> Ints:
    """Return where each of `count` groups starts once the items are sorted by group, and where the last one ends."""
    first = np.zeros(count + 1, np.int32)
    np.cumsum(np.bincount(groups, minlength=count), out=first[1:])
    return first


def spans(first: Ints, groups: Ints) -> Ints:
    """Return the items of these groups, one group after another."""
    lengths = first[groups + 1] - first[groups]
    return np.arange(lengths.sum()) + np.repeat(first[groups] - np.cumsum(lengths) + lengths, lengths)


def unsigned(indices: Ints) -> NDArray[np.uint32]:
    """Return indices as the one type that kernels are compiled for."""
    return np.ascontiguousarray(indices, dtype=np.int32).view(np.uint32)


def factorise(system: System, rows: Ints, gamma: float, places: Ints | None = None) -> Any:
    """Return the LU factors of the transpose of `I - gamma * P`, where P is these rows, one for each state.

    The matrix is diagonally dominant, so it needs no pivoting, and without that even tiny values keep their digits.
    With `places`, state s is renumbered `places[s]`, which spares the search for an order with sparse factors.
    """
    from scipy.sparse.linalg import splu

    indptr, size, targets = system.matrix.indptr, system.size, system.matrix.indices
    if places is not None:
        rows = rows[np.argsort(places)]
    entries, lengths = spans(indptr, rows), indptr[rows + 1] - indptr[rows] + 1
    ends = np.zeros(size + 1, np.int32)
    np.cumsum(lengths, out=ends[1:])
    indices, data = np.repeat(np.arange(size, dtype=np.int32), lengths), np.ones(ends[-1])
    others = np.ones(len(data), bool)
    others[ends[:-1]] = False  # Each row starts with its 1 on the diagonal.
    indices[others] = targets[entries] if places is None else places[targets[entries]]
    data[others] = -gamma * system.matrix.data[entries]
    matrix = sparse.csc_array((data, indices, ends), shape=(size, size))
    hub = max(lengths.max(), np.bincount(indices).max()) > 10 * np.sqrt(size)
    order: Any = "COLAMD" if hub else "MMD_AT_PLUS_A"  # Minimum degree is quadratic where all states lead to one.
    order, panel = order if places is None else "NATURAL", 2 if system.is_local else 12
    try:
        return splu(matrix, order, diag_pivot_thresh=0, relax=1, panel_size=panel, options={"SymmetricMode": True})
    except RuntimeError as error:
        raise _too_long(gamma) from error


def _too_long(gamma: float) -> ValueError:
    return ValueError(f"At gamma {gamma}, some episodes last too long for floating point to add up. Use a lower gamma.")


def _banded_solver(system: System, rows: Ints, gamma: float) -> Callable[[Floats], Floats]:
    """Factorise the transpose as a band. Its diagonal dominates each column, so LAPACK has no rows to swap."""
    from scipy.linalg import lapack

    chain, band = system.matrix[rows], system.band
    sources, diagonals = owners(chain.indptr), np.zeros((3 * band + 1, system.size), order="F")
    diagonals[2 * band + chain.indices - sources, sources] = -gamma * chain.data
    diagonals[2 * band] += 1
    factors, pivots, singular = lapack.dgbtrf(diagonals, band, band, overwrite_ab=True)
    if singular:
        raise _too_long(gamma)
    return lambda rewards: lapack.dgbtrs(factors, band, band, rewards, pivots, trans=1)[0]


def linear_solver(system: System, rows: Ints, gamma: float) -> Callable[[Floats], Floats]:
    """Return a function from the rewards of these rows, one for each state, to the values of always taking them."""
    from scipy.sparse.linalg import LinearOperator, bicgstab

    if system.size > 500 and system.band:
        return _banded_solver(system, rows, gamma)
    if system.size <= 500 or system.is_local:
        return partial(factorise(system, rows, gamma).solve, trans="T")
    chain = system.matrix[rows]
    operator = LinearOperator(chain.shape, lambda x: x - gamma * (chain @ x), dtype=np.float64)

    def solve(rewards: Floats) -> Floats:
        """Well-connected models fill their factors in, but those are the ones on which Krylov's method is quick."""
        values, residual = np.zeros(system.size), rewards
        for _ in range(6):
            scale = np.abs(residual).max()
            if scale <= (system.longest_row + 4) * EPS * np.abs(values).max():
                return values
            # A slightly uneven start keeps the method from breaking down on rewards that are nearly all zero.
            guess = np.cos(np.arange(system.size))
            with np.errstate(all="ignore"):
                values = values + scale * bicgstab(operator, residual / scale, guess, rtol=1e-9, maxiter=300)[0]
            residual = rewards - operator @ values
            if not np.abs(residual).max() < scale / 2:
                break
        return factorise(system, rows, gamma).solve(rewards, trans="T")

    return solve
