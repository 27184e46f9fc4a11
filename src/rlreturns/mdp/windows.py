"""The kernels that search one window of gammas, `gamma = top - width * t` for t in [0, 1], under one policy.

The values are a Taylor series in t about the window's top, where `N = (I - top * P)^-1` is largest, so that N bounds
the series' remainder in every state. Each row's advantage is then a polynomial, searched for its first rise above 0.
"""

from typing import Any

import numpy as np

from rlreturns.mdp.kernels import helper, kernel
from rlreturns.mdp.system import EPS, Flags, Floats, Ints

MOST_TERMS = 24
FLOOR = 1e-290

Arrays = tuple[Any, ...]


@helper
def _dot(indptr: Ints, indices: Ints, data: Floats, row: Any, vector: Floats) -> float:
    total = 0.0
    for k in range(indptr[row], indptr[row + 1]):
        total += data[k] * vector[indices[k]]
    return total


@helper
def _solve(arrays: Arrays, inverse: Arrays, vector: Floats) -> None:
    """Replace `vector` by `N @ vector`: substitute through the factors, then correct for each switch made since."""
    _, indptr, indices, data = arrays
    lower, upper, pivots, order, work, switched, columns = inverse
    for s in range(len(vector)):
        work[order[s]] = vector[s]
    for j in range(len(vector)):
        given, work[j] = work[j], 0.0  # The zero takes the diagonal out of the product.
        work[j] = (given - _dot(lower[0], lower[1], lower[2], j, work)) * pivots[j]
    for j in range(len(vector) - 1, -1, -1):
        given, work[j] = work[j], 0.0
        work[j] = given - _dot(upper[0], upper[1], upper[2], j, work)
    for s in range(len(vector)):
        vector[s] = work[order[s]] if abs(work[order[s]]) > 1e-305 else 0.0
    for i in range(len(switched)):
        old, new = switched[i, 0], switched[i, 1]
        scale = _dot(indptr, indices, data, new, vector) - _dot(indptr, indices, data, old, vector)
        for s in range(len(vector)):
            vector[s] += scale * columns[i, s]


@kernel
def apply_inverse(arrays: Arrays, inverse: Arrays, vector: Floats) -> None:
    """Replace `vector` by `N @ vector`."""
    _solve(arrays, inverse, vector)


@kernel
def expand(
    arrays: Arrays, inverse: Arrays, rows: Ints, slopes: Floats, width: float, slack: Floats, terms: Floats
) -> int:
    """Fill in the series from its first term until the remainder is under `slack / 100`, and return its length, or 0.

    Row 0 of `terms` holds the policy's rewards at first, and its last row is scratch space. `slopes` is how those
    rewards rise with gamma.
    """
    _, indptr, indices, data = arrays
    k, checking = 0, False
    while True:
        target = terms[MOST_TERMS + 1 if checking else k]
        _solve(arrays, inverse, target)
        small = True
        for s in range(len(rows)):
            small &= abs(target[s]) <= (0.01 if checking else 0.05) * slack[s] + FLOOR
        if small and checking:
            return k + 1
        checking = small
        if not checking and k == MOST_TERMS:
            return 0
        source, target = terms[k], terms[MOST_TERMS + 1 if checking else k + 1]
        for s in range(len(rows)):
            total = 0.0 if k else abs(slopes[s]) if checking else slopes[s]
            for j in range(indptr[rows[s]], indptr[rows[s] + 1]):
                total += data[j] * (abs(source[indices[j]]) if checking else source[indices[j]])
            target[s] = -width * total
        k += not checking


@helper
def _at(polynomial: Floats, t: float) -> tuple[float, float]:
    value, slope = 0.0, 0.0
    for k in range(len(polynomial) - 1, -1, -1):
        value, slope = value * t + polynomial[k], slope * t + value
    return value, slope


@helper
def _first_rise(polynomial: Floats, t: float, stop: float, direction: float) -> float:
    """Return the first t before `stop` at which the polynomial is 1/2 or more, or NaN. No step can jump over a 1."""
    bend = 1e-30
    for k in range(2, len(polynomial)):
        bend += k * (k - 1) * abs(polynomial[k])
    while (stop - t) * direction >= 0:
        value, slope = _at(polynomial, t)
        if value >= 0.5:
            return t
        slope *= direction
        reach = np.sqrt(slope * slope + 2 * bend * (1 - value))
        t += direction * max(2 * (1 - value) / (slope + reach) if slope > 0 else (reach - slope) / bend, EPS)
    return np.nan


@helper
def _root(polynomial: Floats, start: float) -> tuple[float, float]:
    """Return the zero that Newton's method finds from `start`, or NaN, and how far off the polynomial reaches 1."""
    t = start
    for _ in range(60):
        value, slope = _at(polynomial, t)
        following = t - value / slope
        if abs(value) < 1e-3 + 4 * EPS * abs(slope):
            return following if abs(following - t) < abs(t - start) else t, min(1 / abs(slope), 2 * abs(t - start))
        if not -0.25 <= following <= 1.25:
            break
        t = following
    return np.nan, np.nan


@kernel
def scan(
    arrays: Arrays,
    paid: tuple[Floats, Floats, Floats],
    rows: Ints,
    terms: Floats,
    slack: Floats,
    window: tuple[float, float, float, float, float],
    tied: Flags,
    last_worse: Floats,
) -> tuple[int, float, float, float]:
    """Find the first row to beat the policy by half its threshold, walking from t = `here` in `direction`.

    Return that row or -1, the t at which it does, its zero, and the zero's error. `terms` has a row for each state.
    `paid` has each row's reward at the top, its size, and its rise with gamma.
    Also mark the rows that tie with the policy throughout, and note the gamma at which each was last clearly worse.
    """
    first, indptr, indices, data = arrays
    rewards, sizes, slopes = paid
    top, width, here, direction, tol = window
    length = terms.shape[1]
    own, other, polynomial = np.empty(length), np.empty(length), np.empty(length + 1)
    found, stop, root, error = np.int64(-1), max(direction, 0.0), np.nan, np.nan
    for s in range(len(rows)):
        held = rows[s]
        own_slack = _mix(indptr, indices, data, held, terms, slack, own)
        for row in range(first[s], first[s + 1]):
            if row == held:
                tied[row] = True
                continue
            threshold = top * (own_slack + _mix(indptr, indices, data, row, terms, slack, other))
            scale = 1 / (threshold + tol * (sizes[row] + sizes[held]) + 100 * FLOOR)
            carried, rise, fall = rewards[row] - rewards[held], 0.0, 0.0
            for k in range(length):
                polynomial[k] = (carried + top * (other[k] - own[k])) * scale
                carried = -width * (other[k] - own[k])
            polynomial[length] = carried * scale
            polynomial[1] -= width * (slopes[row] - slopes[held]) * scale
            for k in range(1, length + 1):
                rise, fall = rise + max(polynomial[k], 0.0), fall + min(polynomial[k], 0.0)
            tied[row] = abs(polynomial[0]) + rise - fall <= 0.25
            if polynomial[0] + rise < -0.25 or _at(polynomial, here)[0] < -0.25:
                last_worse[row] = top - width * here
            if polynomial[0] + rise > 0.5:
                t = _first_rise(polynomial, here, stop, direction)
                if t == t and (found < 0 or t != stop):
                    found, stop = np.int64(row), t
                    root, error = _root(polynomial, t)
    return int(found), stop, root, error


@helper
def _mix(indptr: Ints, indices: Ints, data: Floats, row: Any, terms: Floats, slack: Floats, result: Floats) -> float:
    """Set `result` to the row's expectation of each term, and return its expectation of `slack`."""
    for k in range(len(result)):
        result[k] = 0.0
    for j in range(indptr[row], indptr[row + 1]):
        chance, state = data[j], indices[j]
        for k in range(len(result)):
            result[k] += chance * terms[state, k]
    return _dot(indptr, indices, data, row, slack)
