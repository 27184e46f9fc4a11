import math
from fractions import Fraction
from functools import reduce

import flint
import numpy as np
import pytest

import rlreturns as rr


def exact_crossovers(a, b=()):
    """The roots of odd multiplicity in (0, 1), isolated in exact arithmetic."""
    a, b = (flint.fmpq_poly([flint.fmpq(*float(x).as_integer_ratio()) for x in side]) for side in (a, b))
    roots = [] if a == b else (a - b).complex_roots()
    real = [float(root.real) for root, times in roots if times % 2 and root.imag == 0]
    return sorted(root for root in real if 0 < root < 1)


def with_roots(*roots, times=(1,)):
    """Whole-number rewards whose return is 0 at these fractions."""
    factors = [flint.fmpz_poly([-Fraction(root).numerator, Fraction(root).denominator]) for root in roots]
    rewards = [int(x) for x in reduce(lambda p, q: p * q, factors, flint.fmpz_poly([int(x) for x in times])).coeffs()]
    assert all(float(reward) == reward for reward in rewards)
    return rewards


def prize(size, move):
    return [0] * (move - 1) + [size]


def test_lessons():
    assert rr.crossovers([-1, 0, 4], [0]) == rr.crossovers([], [-1, 0, 4]) == [0.5]
    assert rr.crossovers(prize(2, 1), prize(10, 6)) == pytest.approx([0.724780], abs=1e-6)
    assert rr.crossovers(prize(2, 1), prize(10, 3)) == pytest.approx([0.447214], abs=1e-6)
    assert rr.crossovers(prize(30, 9), prize(10, 3)) == pytest.approx([0.832683], abs=1e-6)
    assert rr.crossovers(prize(100, 4), prize(40, 3)) == [0.4]
    assert rr.crossovers([-100, 230, -132], [0]) == pytest.approx([1 / 1.2, 1 / 1.1], rel=1e-15)


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ([], []),
        ([1, 2], [1, 2, 0]),
        ([1, 2], [0, 1]),
        ([0, 1], [1]),
        ([0, 0, 1], [0]),
        ([1, -4, 4], [0]),
        ([1, -6, 9], [0]),
        ([0.81, -1.8, 1], [0]),
        ([0.1, 0.2], [0.3]),
        ([0.1 + 0.2, -1], [0.3]),
        (np.float32([0.1, 0.6]), np.float32([0.7])),
        (np.float32([0.1] * 10), [1]),
    ],
)
def test_ties_that_change_nothing(a, b):
    assert rr.crossovers(a, b) == rr.crossovers(b, a) == []


def test_typed_decimals_that_touch():
    for k in range(1, 100):
        assert rr.crossovers([k * k / 10_000, -k / 50, 1], []) == []
        assert rr.crossovers(np.poly([k / 100] * 3)[::-1], []) == pytest.approx([k / 100], abs=2e-5)


@pytest.mark.parametrize("times", range(1, 22))
def test_multiplicity(times):
    found = rr.crossovers(with_roots(*["1/3"] * times, "3/4"), [])
    assert found == pytest.approx([1 / 3] * (times % 2) + [0.75], rel=0, abs=math.ulp(1 / 3))


@pytest.mark.parametrize(
    "roots",
    [
        ["1/2", Fraction(2**39 + 1, 2**40)],
        ["1/3", Fraction(10**14 + 1, 3 * 10**14)],
        ["9999/10000", "10000/10001", "10001/10002"],
        [Fraction(1, 10**7), Fraction(2, 10**7)],
        [Fraction(10**15 - 1, 10**15)],
        [Fraction(k, 13) for k in range(1, 13)],
    ],
)
def test_roots_close_to_each_other_or_to_an_end(roots):
    expected = [float(Fraction(root)) for root in roots]
    assert rr.crossovers(with_roots(*roots), []) == pytest.approx(expected, rel=3e-16, abs=0)


def test_extreme_sizes():
    assert rr.crossovers([1e-200], [0, 1]) == [1e-200]
    assert rr.crossovers([1e308, -1.6e308], [-1e308, 1.6e308]) == pytest.approx([0.625])
    assert rr.crossovers([2e-200, -3e-100, 1], []) == pytest.approx([1e-100, 2e-100], rel=1e-14, abs=0)
    assert rr.crossovers([1e-310], [0, 2e-310]) == pytest.approx([0.5])
    assert rr.crossovers([2.0**60], [1, 2.0**60]) == [math.nextafter(1, 0)]


@pytest.mark.parametrize("seed", range(150))
def test_against_exact_arithmetic(seed):
    rng = np.random.default_rng(seed)
    length = rng.choice([2, 3, 5, 12, 14, 30, 64, 65, 120])
    a, b = [
        lambda: rng.normal(size=(2, length)),
        lambda: rng.integers(-1, 2, size=(2, length)),
        lambda: rng.normal(size=(2, length)) * 10.0 ** rng.integers(-8, 8, size=(2, length)),
        lambda: rng.normal(size=(2, length)) * (rng.random((2, length)) < 0.2),
        lambda: (
            with_roots(*(Fraction(int(k), 7) for k in rng.integers(0, 8, 8)), times=rng.integers(-9, 9, length)),
            [],
        ),
    ][seed % 5]()
    assert rr.crossovers(a, b) == pytest.approx(exact_crossovers(a, b), rel=2e-14, abs=0)


@pytest.mark.parametrize(
    ("roots", "expected"),
    [
        (["1/100", "1/2", "9999/10000", "99999/100000"], [0.01, 0.5, 0.9999, 0.99999]),
        (["999/1000", "999/1000", "1/3", "1/3", "1/3", "1"], [1 / 3]),
        (["9999/10000"] * 3, [0.9999]),
        (["999998/1000000", "999999/1000000"], [0.999998, 0.999999]),
    ],
)
def test_planted_roots_in_10000_steps(roots, expected):
    positive = np.random.default_rng(0).integers(1, 100, 10_000)
    assert rr.crossovers(with_roots(*roots, times=positive), []) == pytest.approx(expected, rel=2e-14)


@pytest.mark.parametrize("growth", [1, 1.02])
def test_10000_random_steps_agree_with_interval_arithmetic(growth):
    rewards = np.random.default_rng(3).normal(size=10_000) * growth ** np.arange(10_000)
    found = rr.crossovers(rewards, [])
    grid = [*(1 - np.geomspace(1e-7, 1, 600)), *(root + side * 1e-13 for root in found for side in (-1, 1))]
    with flint.ctx.workprec(200):
        polynomial = flint.arb_poly(rewards.tolist())
        ahead = np.array([polynomial(flint.arb(gamma)) > 0 for gamma in sorted(grid)])
    assert len(found) >= 2
    assert np.sort(grid)[:-1][ahead[1:] != ahead[:-1]] == pytest.approx(found, abs=2e-13)


def test_long_streams_that_nearly_cancel():
    assert rr.crossovers([1, 0] * 5000, [0, 1] * 5000) == []
    thue_morse = [(-1) ** step.bit_count() for step in range(1024)]
    assert rr.crossovers(thue_morse, []) == []
    assert rr.crossovers([1], prize(2, 10_000)) == pytest.approx([0.5 ** (1 / 9999)], rel=1e-15)


@pytest.mark.parametrize(
    ("bad", "message"),
    [([1, np.nan], "entry 1 is nan"), ([[1, 2]], r"shape \(1, 2\)"), (["1"], "numbers"), (0, "one sequence")],
)
def test_refusals(bad, message):
    with pytest.raises(ValueError, match=f"rewards_b .*{message}"):
        rr.crossovers([1], bad)
