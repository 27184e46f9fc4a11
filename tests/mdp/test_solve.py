from fractions import Fraction

import numpy as np
import pytest
from scipy import sparse

import rlreturns as rr
from rlreturns.mdp.kernels import interpreted
from tests.mdp import models


def true_error(found, exact):
    return max(abs(Fraction(value) - truth) for value, truth in zip(found.values, exact, strict=True))


@pytest.mark.parametrize("gamma", [0, 0.5, 0.75, 0.9, 0.999])
def test_values_and_ties_match_exact_arithmetic(gamma):
    for seed in range(80):
        table = models.tie_heavy(seed)
        solution = rr.solve(models.build(table), gamma=gamma)
        values, best = models.exact_solution(table, Fraction(str(gamma)))
        assert true_error(solution, values) <= solution.error_bound <= 1e-8, seed
        assert list(map(set, solution.all_best_actions())) == best, seed
        assert solution.optimal[np.arange(len(table)), solution.policy].all(), seed


@pytest.mark.parametrize(("gamma", "tol"), [(0.99, 1e-13), (0.999999, 1e-8), (1 - 1e-9, 1e-5)])
def test_the_bound_holds_beyond_the_reach_of_plain_floating_point(gamma, tol):
    for seed in range(60):
        table = models.as_floats(models.tie_heavy(seed))
        solution = rr.solve(models.build(table), gamma=gamma, tol=tol)
        assert true_error(solution, models.exact_solution(table, Fraction(gamma))[0]) <= solution.error_bound <= tol


def test_a_tolerance_out_of_reach_is_not_passed_over_in_silence():
    mdp = models.build({0: {0: [(1, 0, 1e12, False)]}})
    with pytest.warns(RuntimeWarning, match="cannot certify"):
        solution = rr.solve(mdp, gamma=0.9)
    assert 1e-8 < true_error(solution, [10**12 / (1 - Fraction(0.9))]) <= solution.error_bound < 1e-2


def ring(size):
    """Mixes too slowly for sweeps: stay for a little, or move on round a ring with one large reward."""
    states = np.repeat(np.arange(size), 2)
    matrix = sparse.csr_array((np.ones(2 * size), (np.arange(2 * size), (states + np.tile([0, 1], size)) % size)))
    rewards = np.tile([0.01, 0.0], size)
    rewards[1] = size
    return rr.MDP.from_pairs(matrix, rewards, states, np.tile([0, 1], size))


def leaky(size):
    pairs = models.random_pairs(size)
    return rr.MDP.from_pairs(*pairs, terminated=np.random.default_rng(1).random(4 * size) < 0.05)


@pytest.mark.parametrize("gamma", [0.3, 0.95, 0.9995])
@pytest.mark.parametrize(
    "make",
    [
        lambda: rr.MDP.from_pairs(*models.random_pairs(200)),
        lambda: rr.MDP.from_pairs(*models.random_pairs(600, successors=1)),
        lambda: leaky(200),
        lambda: ring(300),
        lambda: rr.gridworld(models.random_map(16), slip=0.2, step_cost=0.04),
        lambda: rr.gridworld(models.random_map(16), slip=0.6, step_cost=-0.1, pay="in_cell"),
    ],
)
def test_every_method_agrees_with_linear_programming(make, gamma):
    mdp = make()
    solution = rr.solve(mdp, gamma=gamma)
    assert solution.error_bound <= 1e-8
    np.testing.assert_allclose(solution.values, models.linear_program(mdp, gamma), rtol=1e-9, atol=1e-8)
    np.testing.assert_allclose(solution.q_values.max(axis=1)[~mdp.terminal], solution.values[~mdp.terminal], atol=1e-9)


@pytest.mark.parametrize("tol", [1e-1, 1e-3, 1e-6])
@pytest.mark.parametrize(
    ("make", "method"),
    [
        (lambda: rr.MDP.from_pairs(*models.random_pairs(3000)), "modified policy iteration"),
        (lambda: leaky(3000), "modified policy iteration"),
        (lambda: rr.gridworld(models.random_map(60), slip=0.2, step_cost=0.04), "Gauss-Seidel"),
    ],
)
def test_a_loose_tolerance_still_bounds_the_error_and_keeps_every_best_action(make, method, tol):
    mdp = make()
    loose, tight = rr.solve(mdp, gamma=0.98, tol=tol), rr.solve(mdp, gamma=0.98, tol=1e-12)
    assert loose.method == method
    assert np.abs(loose.values - tight.values).max() + tight.error_bound <= loose.error_bound <= tol
    assert (loose.optimal >= tight.optimal).all()


def test_agrees_with_quantecon():
    from quantecon.markov import DiscreteDP, backward_induction

    matrix, rewards, states, actions = models.random_pairs(300, seed=3)
    peer = DiscreteDP(rewards, sparse.csr_matrix(matrix), 0.95, states, actions)
    mdp = rr.MDP.from_pairs(matrix, rewards, states, actions)
    theirs, ours = peer.solve("policy_iteration"), rr.solve(mdp, gamma=0.95)
    np.testing.assert_allclose(ours.values, theirs.v, atol=1e-10, rtol=0)
    np.testing.assert_array_equal(ours.policy, theirs.sigma)
    (values, schedule), ours = backward_induction(peer, 7), rr.solve(mdp, gamma=0.95, horizon=7)
    np.testing.assert_allclose(ours.values, values[0], atol=1e-12, rtol=0)
    np.testing.assert_array_equal(ours.schedule, schedule)


@pytest.mark.parametrize("gamma", [0.7, 1])
def test_a_horizon_matches_exact_arithmetic(gamma):
    for seed in range(40):
        table, values = models.tie_heavy(seed), [0] * 6
        for _ in range(9):
            q = [{a: models.action_value(o, Fraction(str(gamma)), values) for a, o in table[s].items()} for s in table]
            values = [max(row.values()) for row in q]
        solution = rr.solve(models.build(table), gamma=gamma, horizon=9)
        assert true_error(solution, values) <= solution.error_bound < 1e-11
        assert solution.all_best_actions() == [[a for a in row if row[a] == max(row.values())] for row in q]


@pytest.mark.parametrize("step_cost", [0, 0.1])
@pytest.mark.parametrize("gamma", [0.05, 0.5])
def test_the_way_to_a_distant_prize_is_found_however_faint_it_is(gamma, step_cost):
    mdp = rr.gridworld(["." * 20] * 19 + ["." * 19 + "5"], step_cost=step_cost)
    solution = rr.solve(mdp, gamma=gamma)
    assert solution.best_actions((0, 0)) == ["down", "right"]
    assert solution.best_actions((19, 0)) == ["right"]


def test_does_not_stop_early_when_the_policy_settles():
    mdp = rr.MDP.from_arrays(np.full((2, 1, 2), 0.5), [1, 3])
    np.testing.assert_allclose(rr.solve(mdp, gamma=0.99).values, [199, 201], rtol=1e-14)


def test_an_unavailable_action_is_not_worth_zero():
    mdp = models.build({0: {1: [(1, 0, -1, False)]}})
    solution = rr.solve(mdp, gamma=0.5)
    assert (solution.values.tolist(), solution.q_values.tolist(), solution.policy.tolist()) == (
        [-2],
        [[-np.inf, -2]],
        [1],
    )


@pytest.mark.parametrize("options", [{"gamma": 0}, {"gamma": 0.5}, {"gamma": 1}, {"gamma": 1, "horizon": 3}])
def test_rewards_that_differ_by_rounding_tie(options):
    rewards = {"sum": 0.1 + 0.2, "plain": 0.3, "less": 0.3 - 1e-11}
    mdp = models.build({"s": {action: [(1, "end", reward, True)] for action, reward in rewards.items()}})
    assert rr.solve(mdp, **options).best_actions("s") == ["sum", "plain"]


def test_a_huge_penalty_on_an_action_never_taken_costs_no_accuracy():
    mdp = models.build({0: {0: [(1, 0, 1, False)], 1: [(1, 0, -1e30, False)]}})
    assert rr.solve(mdp, gamma=0.9).error_bound < 1e-11


def test_python_and_compiled_kernels_give_the_same_bits():
    for mdp in rr.gridworld(models.random_map(9), slip=0.1), rr.MDP.from_pairs(*models.random_pairs(60)):
        with interpreted():
            slow = rr.solve(mdp, gamma=0.9, tol=1e-14)
        np.testing.assert_array_equal(slow.values, rr.solve(mdp, gamma=0.9, tol=1e-14).values)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"gamma": 1.1}, "gamma must be"),
        ({"gamma": float("nan")}, "gamma must be"),
        ({"gamma": 0.5, "tol": 0}, "tol must be"),
        ({"gamma": 0.5, "horizon": 0}, "horizon must be"),
        ({"gamma": 0.5, "horizon": 10**12}, "horizon can be at most"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(ValueError, match=message):
        rr.solve(rr.named_model("rover"), **options)


@pytest.mark.parametrize("gamma", [1 - 1e-6, 1 - 1e-8, 1 - 1e-9])
def test_waiting_does_not_tie_with_going_just_below_gamma_one(gamma):
    assert rr.solve(rr.gridworld("S . . 1"), gamma=gamma, tol=1e-3).all_best_actions() == [["right"]] * 3 + [[]]


@pytest.mark.parametrize("stickiness", [0, 0.999])
def test_a_dense_model_agrees_with_linear_programming(stickiness):
    random = np.random.default_rng(0)
    chances = (1 - stickiness) * random.dirichlet(np.ones(80), (80, 3)) + stickiness * np.eye(80)[:, None]
    mdp = rr.MDP.from_arrays(chances, random.normal(size=(80, 3)))
    assert mdp.system.dense is not None
    np.testing.assert_allclose(rr.solve(mdp, gamma=0.99).values, models.linear_program(mdp, 0.99), atol=1e-7)


def test_a_wide_band_agrees_with_linear_programming():
    random, size, actions = np.random.default_rng(0), 520, 8
    states, taken = np.divmod(np.arange(size * actions), actions)
    chances = np.zeros((len(states), size))
    for move in range(-10, 2):
        chances[np.arange(len(states)), np.clip(states + taken + move, 0, size - 1)] += 1 / 12
    mdp = rr.MDP.from_pairs(chances, random.normal(size=len(states)), states, taken)
    assert mdp.system.band == 10
    np.testing.assert_allclose(rr.solve(mdp, gamma=0.99).values, models.linear_program(mdp, 0.99), atol=1e-7)
