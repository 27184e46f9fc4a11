import json
import math
import subprocess
import sys
from fractions import Fraction

import numpy as np
import pytest
import torch
from pytest import approx

import rlreturns as rr
from rlreturns.discounting import interest_rate


def test_watering():
    watering = rr.explain([-1, 0, 4], gamma=0.5)
    assert watering.weights.tolist() == [1, 0.5, 0.25]
    assert watering.contributions.tolist() == [-1, 0, 1]
    assert watering.total == 0
    assert "the plain sum of the rewards is 3" in str(watering)
    assert rr.explain([2, 0, 8], gamma=0.5).contributions.tolist() == [2, 0, 2]
    assert rr.explain([2, 0, 8], gamma=0.5).total == 4
    assert rr.explain([-1, -1, 8], gamma=0.5).returns.tolist() == [0.5, 3, 8]


def test_corridor():
    corridor = rr.explain([-0.1, -0.1, -0.1, 1], gamma=0.9)
    assert corridor.returns == approx([0.458, 0.62, 0.8, 1])
    assert corridor.contributions.sum() == approx(corridor.returns[0])
    assert rr.explain([-0.1, -0.1, -0.1, 1], gamma=0).total == -0.1
    assert rr.explain([0, 0, 4], gamma=0.5).total == 1


def test_prizes():
    assert rr.explain([0, 0, 0, 20], gamma=0.5).total == 2.5
    cake = [0, 0, 0, 0, 0, 10]
    assert [rr.explain(cake, gamma=gamma).total for gamma in (0.7, 0.75)] == approx([1.68, 2.37], abs=0.005)
    weights = rr.explain([1] * 9, gamma=0.9).weights
    assert np.argmax(weights < 0.5) == 7
    assert weights[7] == approx(0.478, abs=5e-4)
    assert rr.half_life(0.9) == approx(6.579, abs=5e-4)
    assert rr.explain([0, 0, 0, 100], gamma=0.9).total == approx(72.9)


def test_money():
    assert rr.explain([100, 125], gamma=rr.discount(rate=0.25)).total == approx(200)
    assert rr.explain([0, 0, 0, -10], gamma=0.9).total == approx(-7.29)
    assert [interest_rate(gamma) for gamma in rr.crossovers([-100, 230, -132], [])] == approx([0.2, 0.1])


def test_episodic_and_continuing():
    assert rr.explain([3, 0, 5], gamma=1).total == 8
    assert rr.explain([3, 5, 0, 0], gamma=0.9).returns[:2].tolist() == rr.explain([3, 5], gamma=0.9).returns.tolist()
    assert rr.continuing_return([1], gamma=0.9) == approx(10)
    assert rr.continuing_return([1, 0], gamma=0.5) == approx(4 / 3)
    assert rr.continuing_return([1, 0], gamma=0.5, prefix=[-1, 2]) == approx(1 / 3)
    assert rr.continuing_return([0], gamma=1, prefix=[1, 2]) == 3
    assert rr.continuing_return([5, 7], gamma=0) == 5
    assert rr.explain([1] * 10, gamma=0.9).total == approx(6.513, abs=5e-4)
    assert rr.tail_bound(1, gamma=0.9, steps=10) == approx(3.487, abs=5e-4)
    assert rr.tail_bound(-2, gamma=0, steps=0) == 2
    assert (rr.tail_bound(1, gamma=1, steps=9), rr.tail_bound(0, gamma=1, steps=9)) == (math.inf, 0)


def test_a_cycle_stays_accurate_near_gamma_1():
    gamma = Fraction(1 - 1e-9)
    assert rr.continuing_return([1, 0, 2], gamma=float(gamma)) == approx((1 + 2 * gamma**2) / (1 - gamma**3), rel=1e-14)


def test_bootstrap():
    cut = rr.explain([1, 2], gamma=0.5, bootstrap=8)
    assert (cut.total, cut.tail, cut.tail_weight, cut.returns.tolist()) == (4, 2, 0.25, [4, 6])
    assert cut.table().rows[-1] == ["bootstrap", 8, 0.25, 2, 8]
    assert rr.explain([], gamma=0.5, bootstrap=3).total == 3


def test_tensors_as_a_training_loop_has_them():
    rewards, gamma = torch.tensor([2.0, 0, 8], requires_grad=True), torch.tensor(0.5, requires_grad=True)
    for given in (rewards, list(rewards), rewards.bfloat16(), iter(rewards)):
        assert rr.explain(given, gamma=gamma, bootstrap=rewards[2]).total == 5
    assert rr.horizon(np.array(0.5)) == 2
    assert rr.crossovers(torch.tensor([0.1, 0.6]).half(), [0.7]) == []


def test_units_go_there_and_back():
    for gamma in (0, 0.3, 0.99, 1):
        assert rr.discount(horizon=rr.horizon(gamma)) == approx(gamma)
        assert rr.discount(half_life=rr.half_life(gamma)) == approx(gamma)
        assert rr.discount(rate=interest_rate(gamma)) == approx(gamma)
    assert rr.horizon(0.99) == approx(100)


def test_a_long_explanation_prints_its_ends():
    long = rr.explain(range(1000), gamma=0.5)
    assert len(str(long).splitlines()) < 70
    assert "999" in str(long)
    assert "<td" in long._repr_html_()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: rr.explain([1], gamma=1.5), "gamma must be .* 1.5"),
        (lambda: rr.explain([1, None], gamma=1), "entry 1"),
        (lambda: rr.explain([1], gamma=1, bootstrap=[1, 2]), "bootstrap must be a finite number"),
        (lambda: rr.explain(np.ma.array([1, 2], mask=[0, 1]), gamma=1), "masked entries"),
        (lambda: rr.discount(), "got none"),
        (lambda: rr.discount(rate=0, horizon=3), "got rate and horizon"),
        (lambda: rr.discount(rate=-0.1), "at least 0"),
        (lambda: rr.discount(horizon=0.5), "at least 1"),
        (lambda: rr.discount(half_life=math.nan), "nan"),
        (lambda: rr.continuing_return([1], gamma=1), "gamma below 1"),
        (lambda: rr.continuing_return([1, -1], gamma=1), "gamma below 1"),
        (lambda: rr.continuing_return([], gamma=0.5), "empty"),
        (lambda: rr.tail_bound(1, gamma=0.5, steps=-1), "steps"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_command_prints_the_table(cli):
    assert cli("explain", -1, 0, 4, "--gamma", 0.5).out.splitlines() == [
        "step  reward  weight  contribution  return from here",
        "----  ------  ------  ------------  ----------------",
        "   0      -1       1            -1                 0",
        "   1       0     0.5             0                 2",
        "   2       4    0.25             1                 4",
        "",
        "Total at gamma 0.5: 0 (the plain sum of the rewards is 3)",
        "Half-life, in steps: 1. Horizon: 2.",
    ]


@pytest.mark.parametrize(
    "typed",
    ["-1 0 -.4e1", "-1,0,-4", "[-1, 0, -4]", "-1, 0, -4,", "-1;0;-4", "\N{MINUS SIGN}1 0 -4", "-- -1 +0 -4"],
)
def test_command_reads_rewards_as_typed(cli, typed):
    result = json.loads(cli("explain", "--gamma", 0.5, "--json", "--bootstrap", -8, *typed.split()).out)
    assert (result["rewards"], result["returns"], result["total"]) == ([-1, 0, -4], [-3, -4, -8], -3)


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("0,5 1", "one reward or two"),
        ("0,5", "one reward or two"),
        ("1,000,000", "one reward or several"),
        ("-1,250.5", "one reward or several"),
        ("1,,2", "not a number"),
        ("1 two", "'two'"),
        ("1 nan", "finite"),
        ("[]", "no rewards"),
        ("1 --boot 2", "no option --boot"),
    ],
)
def test_command_refuses(cli, typed, message):
    result = cli("explain", *typed.split(), "--gamma", 0.5)
    assert result.code == 2
    assert message in result.err


def test_command_loads_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "rlreturns", "explain", "1", "--gamma", "1"]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "numpy" in imported
    assert not [name for name in ("numba", "scipy", "polars", "torch", "jax") if name in imported]
