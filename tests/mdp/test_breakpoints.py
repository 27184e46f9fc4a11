from fractions import Fraction
from itertools import pairwise

import numpy as np
import pytest

import rlreturns as rr
from rlreturns.mdp import walk
from rlreturns.mdp.kernels import interpreted
from tests.mdp import models

both_ways = pytest.mark.parametrize("exact", [False, True])


def against_nothing(rewards):
    """Doing nothing, or a stream of rewards, whose advantage is the polynomial with these coefficients."""
    table = {t: {"stream": [(1, t + 1, reward, False)]} for t, reward in enumerate(rewards)}
    table[0]["nothing"] = [(1, len(rewards), 0, True)]
    return models.build(table)


def assert_same(found, exact, context=None):
    assert [point.changes for point in found] == [point.changes for point in exact], context
    assert (np.abs(np.subtract(found.gammas, exact.gammas)) <= found.errors).all(), context


@pytest.mark.parametrize("start", [None, 0])
def test_floating_point_misses_none_and_invents_none(start):
    total = 0
    for seed in range(150):
        mdp = models.build(models.tie_heavy(seed, most_states=9))
        found = rr.breakpoints(mdp, start=start)
        assert_same(found, rr.breakpoints(mdp, start=start, exact=True), seed)
        total += len(found)
    assert total > 50


def test_exact_breakpoints_agree_with_solving_in_fractions():
    for seed in range(80):
        table = models.tie_heavy(seed)
        found = rr.breakpoints(models.build(table), exact=True)
        edges, hair = [Fraction(0), *map(Fraction, found.gammas), Fraction(1)], Fraction(1, 10**12)
        sides = []
        for low, high in pairwise(edges):
            gammas = low + hair, low + (high - low) * Fraction(37, 101), high - hair
            sides.append([models.exact_solution(table, gamma)[1] for gamma in gammas])
            policy = found.policy_at(float(gammas[1]))
            assert all(action in best for sets in sides[-1] for action, best in zip(policy, sets, strict=True)), seed
        for point, (before, after) in zip(found, pairwise(sides), strict=True):
            turning = [(s, b, a) for s, (b, a) in enumerate(zip(before[-1], after[0], strict=True)) if not b & a]
            assert turning and turning == [(state, set(below), set(above)) for state, below, above in point.changes]


def test_the_start_feels_a_breakpoint_exactly_if_the_lower_policy_loses_value_there():
    dropped = 0
    for seed in range(100):
        table = models.tie_heavy(seed)
        mdp, felt = models.build(table), []
        found = rr.breakpoints(mdp, exact=True)
        for gamma in found.gammas:
            above = Fraction(gamma) + Fraction(1, 10**9)
            kept = models.exact_policy_values(table, found.policy_at(gamma - 1e-9), above)
            felt += [gamma] * (kept[0] < models.exact_solution(table, above)[0][0])
        assert rr.breakpoints(mdp, exact=True, start=0).gammas == felt, seed
        dropped += len(found) - len(felt)
    assert dropped > 5


@pytest.mark.parametrize(
    "options", [{}, {"slip": 0.2}, {"slip": 0.5, "step_cost": 0.25}, {"step_cost": 1, "pay": "in_cell"}]
)
def test_symmetric_grids(options):
    mdp = rr.gridworld("2 . . . 2\n. x . x .\n. . S . .\n. . 9 . .", **options)
    assert_same(rr.breakpoints(mdp), rr.breakpoints(mdp, exact=True))


@both_ways
@pytest.mark.parametrize(
    ("env", "gammas"),
    [
        ("FrozenLake-v1", [0.8087833092163337, 0.978316459143322]),
        ("CliffWalking-v1", []),
        ("Taxi-v4", []),
        ("CliffWalkingSlippery-v1", [0.3644605259555995, 0.44616882903423116, 0.8968799855188847]),
    ],
)
def test_gymnasium_models(env, gammas, exact):
    assert rr.breakpoints(rr.MDP.from_gymnasium(env), exact=exact).gammas == pytest.approx(gammas, abs=1e-12)


def test_frozen_lake_8x8():
    mdp = rr.MDP.from_gymnasium("FrozenLake8x8-v1")
    exact = rr.breakpoints(mdp, exact=True)
    assert (len(exact), exact.gammas[0], exact.gammas[-1]) == (25, 0.10648525174632807, 0.9999196006773036)
    assert_same(rr.breakpoints(mdp), exact)


@both_ways
@pytest.mark.parametrize(
    ("rewards", "gammas"),
    [
        ([-0.49049012, 1.4007, -1], [0.7003, 0.7004]),
        ([0.25, -1, 1], []),
        ([-0.25, 1, -1], []),
        ([-0.125, 0.75, -1.5, 1], [0.5]),
        ([-0.9012345678, 1], [0.9012345678]),
        ([-0.99999, 1], [0.99999]),
        ([-1e-5, 1], [1e-5]),
        ([-1, 1], []),
    ],
)
def test_close_multiple_and_extreme_roots(rewards, gammas, exact):
    found = rr.breakpoints(against_nothing(rewards), exact=exact)
    assert len(found) == len(gammas)
    assert (np.abs(np.subtract(found.gammas, gammas)) <= found.errors).all()
    assert max(found.errors, default=0) < 1e-3


def test_exact_arithmetic_reaches_past_the_floating_point_range():
    (point,) = rr.breakpoints(against_nothing([-0.99999999, 1]), exact=True)
    assert (point.gamma, point.polynomial) == (0.99999999, (-99999999, 100000000))


def test_a_long_corridor_with_a_step_cost_has_only_its_true_breakpoints():
    length = 121
    found = rr.breakpoints(rr.gridworld("1 " + ". " * length + "2", step_cost=0.01))
    assert_same(found, rr.breakpoints(found.mdp, exact=True))
    assert len(found) == 49  # The larger prize is worth a detour of 2, 4, ... 98 steps.


def test_the_policy_between_breakpoints_is_optimal_in_a_larger_model():
    mdp = rr.MDP.from_pairs(*models.random_pairs(150))
    shares = []
    found = rr.breakpoints(mdp, progress=shares.append)
    assert len(found) > 15
    assert shares[-1] == 1 and min(shares) >= 0 and len(shares) > 20
    for low, high in pairwise([0, *found.gammas, 1]):
        for gamma in low + (high - low) / 1000, high - (high - low) / 1000:
            np.testing.assert_array_equal(found.policy_at(gamma), rr.solve(mdp, gamma=gamma, tol=1e-6).policy)


def test_python_and_compiled_kernels_give_the_same_bits():
    mdp = rr.gridworld("2 . S\n. x 9", slip=0.1, step_cost=0.1)
    with interpreted():
        slow = rr.breakpoints(mdp)
    assert len(slow) > 1 and slow.points == rr.breakpoints(mdp).points


def test_refusals():
    large = rr.MDP.from_pairs(*models.random_pairs(1001))
    with pytest.raises(ValueError, match="takes up to 1,000"):
        rr.breakpoints(large, exact=True)
    with pytest.raises(ValueError, match="no start state"):
        rr.breakpoints(large, start=True)
    with pytest.raises(ValueError, match="tol must be between"):
        rr.breakpoints(large, tol=0.1)


def test_behaviours_agree_with_simulation():
    endless = 0
    for seed in range(40):
        mdp = models.build(models.tie_heavy(seed))
        found = rr.breakpoints(mdp, start=0)
        assert [one.high for one in found.behaviours] == [*found.gammas, 1]
        for one in found.behaviours:
            run = walk(mdp, found.policy_at((one.low + one.high) / 2), episodes=4000, max_steps=500, start=0, seed=0)
            shares = np.bincount(run.next_states[run.offsets[1:] - 1], run.terminated, mdp.n_states) / 4000
            assert [one.endings.get(state, 0) for state in mdp.states] == pytest.approx(shares, abs=0.035), seed
            lengths = np.diff(run.offsets)[run.terminated]
            assert one.steps == (pytest.approx(lengths.mean(), rel=0.1) if len(lengths) else None), seed
            endless += not run.terminated.all()
    assert endless > 5


def test_many_intervals_are_joined_by_their_likeliest_end(monkeypatch):
    monkeypatch.setattr("rlreturns.mdp.behaviours.MOST_APART", 5)
    found = rr.breakpoints(
        rr.gridworld("2 . . . . .\n. S . # . .\n. . . . x .\n. # . . . 10", slip=0.3, step_cost=0.01), start=True
    )
    assert len(found) > 5
    assert [row[2] for row in found.behaviour_table().rows] == ["state 0,0 [2]", "state 3,5 [10]"]


def test_the_two_walks_give_the_same_side_by_side(monkeypatch):
    mdp = rr.gridworld(models.random_map(10), slip=0.2)
    in_turn = rr.breakpoints(mdp)
    monkeypatch.setattr("rlreturns.mdp.switches.THREADED", 0)
    assert len(in_turn) > 20 and rr.breakpoints(mdp).points == in_turn.points


def test_a_second_level_of_cost_hides_no_breakpoint():
    mdp = rr.gridworld("1 " + ". " * 61 + "30 # 1 " + "x " * 41 + "30", bramble_cost=0.1, step_cost=0.1)
    assert_same(rr.breakpoints(mdp), rr.breakpoints(mdp, exact=True))


def test_an_error_bar_covers_the_breakpoints_that_were_too_close_to_part():
    text = "x . . x x 10/. . . x . x/. . . . . x/. . x x . x/0 . . x x ./x . 30 x . ."
    mdp = rr.gridworld(text.split("/"), step_cost=0.1, pay="in_cell")
    found = rr.breakpoints(mdp)
    for point in rr.breakpoints(mdp, exact=True):
        near = [other for other in found if abs(other.gamma - point.gamma) <= other.error < 1e-5]
        assert set(point.changes) <= {change for other in near for change in other.changes}
