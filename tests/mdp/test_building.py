import gymnasium
import numpy as np
import pytest
from scipy import sparse

import rlreturns as rr
from tests.mdp import models

RANDOM = np.random.default_rng(0)
SAS = RANDOM.dirichlet(np.ones(3), (3, 2))
REWARDS = RANDOM.normal(size=(3, 2))


def values(mdp, gamma=0.9):
    return rr.solve(mdp, gamma=gamma).values


def by_iteration(transitions, rewards):
    result = np.zeros(len(rewards))
    for _ in range(400):
        result = (rewards + 0.9 * transitions @ result).max(axis=1)
    return result


def test_every_layout_gives_the_same_model():
    ass, order = SAS.transpose(1, 0, 2), RANDOM.permutation(6)
    pairs = SAS.reshape(6, 3)[order], REWARDS.ravel()[order], order // 2, order % 2
    names = ["z", "y", "x"]
    for mdp in (
        rr.MDP.from_arrays(SAS, REWARDS),
        rr.MDP.from_arrays(ass, REWARDS),
        rr.MDP.from_arrays(ass, REWARDS.T),
        rr.MDP.from_arrays([sparse.csr_matrix(matrix) for matrix in ass], REWARDS),
        rr.MDP.from_arrays(SAS, np.repeat(REWARDS[:, :, None], 3, axis=2)),
        rr.MDP.from_arrays(ass, np.repeat(REWARDS.T[:, :, None], 3, axis=2)),
        rr.MDP.from_pairs(*pairs),
        rr.MDP.from_pairs(sparse.coo_matrix(pairs[0]), *pairs[1:]),
        rr.MDP.from_pairs(*pairs[:2], [names[s] for s in pairs[2]], ["ab"[a] for a in pairs[3]], state_names=names),
    ):
        np.testing.assert_allclose(values(mdp), by_iteration(SAS, REWARDS), atol=1e-12)


def test_a_cube_needs_its_layout():
    cube, rewards = RANDOM.dirichlet(np.ones(2), (2, 2)), REWARDS[:2]
    with pytest.raises(ValueError, match='layout="SAS"'):
        rr.MDP.from_arrays(cube, rewards)
    for layout, as_sas in ("SAS", cube), ("ASS", cube.transpose(1, 0, 2)):
        np.testing.assert_allclose(
            values(rr.MDP.from_arrays(cube, rewards, layout=layout)), by_iteration(as_sas, rewards)
        )


def test_minus_infinity_marks_an_unavailable_action():
    transitions, rewards = SAS.copy(), REWARDS.copy()
    transitions[1, 0], rewards[1, 0] = 0, -np.inf
    mdp = rr.MDP.from_arrays(transitions, rewards, action_names=["a", "b"])
    assert mdp.actions_in(1) == ["b"]
    np.testing.assert_allclose(values(mdp), by_iteration(transitions, rewards))


def test_the_model_and_its_inputs_are_independent():
    matrix, rewards, states, actions = models.random_pairs(20)
    before = matrix.copy()
    mdp = rr.MDP.from_pairs(matrix, rewards, states, actions)
    expected = values(mdp)
    assert (matrix != before).nnz == 0
    matrix.data[:], rewards[:], states[:] = 0, 0, 0
    np.testing.assert_array_equal(values(mdp), expected)


def test_a_terminated_pair_has_no_future():
    mdp = rr.MDP.from_pairs([[0, 1], [0, 0], [0, 1]], [1, 5, 2], [0, 0, 1], [0, 1, 0], terminated=[True, True, False])
    assert rr.solve(mdp, gamma=0.5).q_values.tolist() == [[1, 5], [4, -np.inf]]


@pytest.mark.parametrize("row", [[0.7, 0.2, 0.1], np.full(3, 1 / 3, np.float32)])
def test_rows_that_add_up_to_one_but_for_rounding(row):
    np.testing.assert_allclose(values(rr.MDP.from_arrays([[row] * 3], [1, 1, 1]), 0.9999), 1e4, rtol=1e-11)


@pytest.mark.parametrize(
    ("row", "reward", "message"),
    [
        ([0.6, 0.6], 0, r"\(row 1\), the probabilities add up to 1.2"),
        ([0, 0], 0, "add up to 0"),
        ([1.5, -0.5], 0, "probability is -0.5"),
        ([np.nan, 1], 0, "probability is nan"),
        ([1, 0], np.nan, "reward is nan"),
        ([1, 0], np.inf, "reward is inf"),
    ],
)
def test_a_bad_pair_is_named(row, reward, message):
    with pytest.raises(ValueError, match=f"state 'wet', action 'dig'.*{message}"):
        rr.MDP.from_pairs([[1, 0], row], [0, reward], [0, 1], ["rest", "dig"], state_names=["dry", "wet"])


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: rr.MDP.from_pairs([[1], [1]], [0, 1], [0, 0], [3, 3]), "more than one row for state 0, action 3"),
        (lambda: rr.MDP.from_pairs([[1]], [0, 1], [0], [0]), "rewards must have one entry for each of the 1 rows"),
        (lambda: rr.MDP.from_pairs([[1]], [0], [1], [0]), "Row 0 is for state 1"),
        (lambda: rr.MDP.from_pairs(np.eye(2), [0, 0], ["b", "a"], [0, 0]), "pass state_names"),
        (lambda: rr.MDP.from_pairs(SAS, [0], [0], [0]), "use MDP.from_arrays"),
        (lambda: rr.MDP.from_pairs(np.zeros((0, 2)), [], [], []), "no state with an action"),
        (lambda: rr.MDP.from_arrays(np.ones((2, 3, 4)), [0]), "must have the shape"),
        (lambda: rr.MDP.from_arrays(SAS, REWARDS, layout="ASS"), r"shape \(A, S, S\)"),
        (lambda: rr.MDP.from_arrays(SAS, [1, 2]), "rewards must have the shape"),
        (lambda: rr.MDP.from_arrays(SAS, REWARDS, state_names="aab"), "3 different names"),
        (lambda: rr.MDP.from_arrays(SAS, REWARDS, start=[0.5, 0.2, 0.2]), "add up to 0.9"),
        (lambda: rr.MDP.from_arrays(SAS, REWARDS, start=7), "no state 7"),
        (lambda: rr.MDP.from_gymnasium("CartPole-v1"), "CartPoleEnv has no table"),
        (lambda: rr.MDP.from_gymnasium("FrozenLak-v1"), "Gymnasium cannot make"),
        (lambda: rr.solve(gymnasium.make("FrozenLake-v1"), gamma=0.5), "MDP.from_gymnasium"),
    ],
)
def test_refusals(build, message):
    with pytest.raises(ValueError, match=message):
        build()


def test_cliff_walking_ends_at_its_goal():
    solution = rr.solve(rr.MDP.from_gymnasium(gymnasium.make("CliffWalking-v1")), gamma=1)
    assert (solution.start_value, solution.best_actions(36)) == (-13, ["up"])


@pytest.mark.parametrize("name", ["Taxi-v4", "CliffWalking-v1"])
def test_the_policy_earns_its_value_in_gymnasium_itself(name):
    env = gymnasium.make(name)
    solution = rr.solve(rr.MDP.from_gymnasium(env), gamma=0.9)
    for seed in range(5):
        state, _ = env.reset(seed=seed)
        promised, weight, over = solution.values[state], 1, False
        while not over:
            state, reward, over, *_ = env.step(solution.policy[state])
            promised, weight = promised - weight * reward, weight * 0.9
        assert promised == pytest.approx(0, abs=1e-12)


def test_a_map_gives_frozen_lake():
    lake = rr.gridworld(["SFFF", "FHFH", "FFFH", "HFFG"], slip=2 / 3)
    np.testing.assert_allclose(values(lake), values(rr.MDP.from_gymnasium("FrozenLake-v1")), atol=1e-14)


@pytest.mark.parametrize(
    ("pay", "expected"), [("arrival", [-2.5 + 0.5 * 7.5, 7.5, 0]), ("in_cell", [-0.5 + 0.5 * 1.5, -2.5 + 0.5 * 8, 8])]
)
def test_when_cells_pay(pay, expected):
    assert values(rr.gridworld("S x 8", step_cost=0.5, bramble_cost=2, pay=pay), 0.5).tolist() == expected


@pytest.mark.parametrize("text", ["S.#\nx.5", "\n  s . #\r\n  X\t.  5.0 \n\n", ["S . #", "x . B"], "S . #\nx . +5,0"])
def test_maps_as_people_type_them(text):
    mdp = rr.gridworld(text, legend={"B": 5})
    assert mdp.states == [(0, 0), (0, 1), (1, 0), (1, 1), (1, 2)]
    np.testing.assert_array_equal(mdp.grid.spread(values(mdp, 0.5)), [[1.25, 2.5, np.nan], [2.5, 5, 0]])


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", {}, "empty"),
        ("S . .\n. 1", {}, "Line 2 of the map has 2 cells"),
        ("S.\n.?", {}, r"Line 2 of the map has '\?' in cell 2"),
        ("S..10", {}, "one cell or several"),
        ("S 1,000", {}, "thousands"),
        ("S nan", {}, "'nan'"),
        ("S 1e999", {}, "reward is inf"),
        ("# 1", {}, "no cell to move from"),
        ("S 1", {"slip": 2}, "slip must be"),
        ("S 1", {"pay": "later"}, "pay must be"),
        ("S 1", {"step_cost": np.nan}, "step_cost must be"),
    ],
)
def test_bad_maps(text, options, message):
    with pytest.raises(ValueError, match=message):
        rr.gridworld(text, **options)


@pytest.mark.parametrize(("text", "line"), [("Small world\nS . 1", 1), ("S . 1\n# first try here", 2)])
def test_a_title_or_a_note_in_a_map_is_named(text, line):
    with pytest.raises(ValueError, match=f"Line {line} of the map has the word"):
        rr.gridworld(text)
