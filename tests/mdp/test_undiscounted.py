from fractions import Fraction

import numpy as np
import pytest

import rlreturns as rr
from tests.mdp import models

ALMOST_ONE = 1 - Fraction(1, 10**30)


def wait_or_go(wait, go):
    return models.build({"s": {"wait": [(1, "s", wait, False)], "go": [(1, "s", go, True)]}})


@pytest.mark.parametrize(
    ("wait", "go", "value", "best"),
    [(-1, -3, -3, ["go"]), (0, 5, 5, ["go"]), (0, -1, 0, ["wait"]), (0, 0, 0, ["wait", "go"])],
)
def test_waiting_against_going(wait, go, value, best):
    solution = rr.solve(wait_or_go(wait, go), gamma=1)
    assert (solution.values.tolist(), solution.best_actions("s")) == ([value], best)


@pytest.mark.parametrize("wait", [1, 1e-20])
def test_a_loop_that_pays_is_refused_by_name(wait):
    with pytest.raises(ValueError, match=r"loop \(state 's', action 'wait'\).*unbounded"):
        rr.solve(wait_or_go(wait, 5), gamma=1)


def there_and_back(out, back, leave):
    leaving = {} if leave is None else {"leave": [(1, "a", leave, True)]}
    return models.build({"a": {"out": [(1, "b", out, False)], **leaving}, "b": {"back": [(1, "a", back, False)]}})


@pytest.mark.parametrize(
    ("out", "back", "leave", "reason"),
    [(3, -1, 0, "unbounded"), (-1, -1, None, "never ends"), (1, -1, None, "no limit"), (1, -1, 0, "no limit")],
)
def test_a_loop_of_two_states_is_named_whole(out, back, leave, reason):
    with pytest.raises(ValueError, match=reason) as refusal:
        rr.solve(there_and_back(out, back, leave), gamma=1)
    assert "(state 'a', action 'out')" in str(refusal.value)
    assert "(state 'b', action 'back')" in str(refusal.value)


def test_a_loop_whose_rewards_cancel_is_no_better_than_leaving():
    solution = rr.solve(there_and_back(0.1 + 0.2, -0.3, 5), gamma=1)
    np.testing.assert_allclose(solution.values, [5, 4.7])
    assert solution.best_actions("a") == ["leave"]


@pytest.mark.parametrize("rewards", [(-1, 0, 0, 0, 1, 2), (-2, -1, -1, 0, 0, 1), (-1, 0, 0)])
def test_values_are_the_limit_of_discounted_ones_and_every_best_action_collects_them(rewards):
    solved = 0
    for seed in range(150):
        table = models.tie_heavy(seed, rewards=rewards)
        mdp, (limit, _) = models.build(table), models.exact_solution(table, ALMOST_ONE)
        try:
            solution = rr.solve(mdp, gamma=1)
        except ValueError as refusal:
            assert max(map(abs, limit)) > 1e20 or "no limit" in str(refusal), seed
            continue
        solved += 1
        for policy in models.selections(solution):
            collected = models.exact_policy_values(table, policy, ALMOST_ONE)
            for value, best, got in zip(solution.values, limit, collected, strict=True):
                assert max(abs(Fraction(value) - best), abs(got - best)) <= solution.error_bound + 1e-20, seed
        assert solution.error_bound <= 1e-8
    assert solved > 20


def test_on_a_free_grid_the_best_moves_are_the_shortest_ways():
    solution = rr.solve(rr.gridworld("S . .\n. . .\n1 . 9"), gamma=1)
    assert solution.start_value == 9
    assert [solution.best_actions(cell) for cell in [(0, 0), (1, 0)]] == [["down", "right"], ["right"]]


def test_a_slippery_grid_agrees_with_linear_programming():
    mdp = rr.gridworld(models.random_map(20, walls=0), slip=0.2, step_cost=0.5)
    np.testing.assert_allclose(rr.solve(mdp, gamma=1).values, models.linear_program(mdp, 1), atol=1e-8)


def test_a_long_random_walk_meets_the_tolerance():
    size = 1000
    table = {s: {0: [(0.5, s - 1, 1, False), (0.5, s + 1, 1, False)]} for s in range(1, size)}
    solution = rr.solve(models.build(table), gamma=1)
    states = np.arange(size + 1)
    assert np.abs(solution.values - states * (size - states)).max() <= solution.error_bound <= 1e-8


def test_frozen_lake_policy_reaches_the_goal_as_often_as_promised():
    mdp = rr.MDP.from_gymnasium("FrozenLake-v1")
    solution = rr.solve(mdp, gamma=1)
    assert solution.start_value == pytest.approx(14 / 17, abs=1e-12)
    assert rr.policy_values(mdp, solution, gamma=1).start_value == pytest.approx(14 / 17, abs=1e-12)
