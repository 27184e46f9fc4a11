"""Every figure of the lessons, from the named models."""

import numpy as np
import pytest

import rlreturns as rr
from rlreturns.mdp import MODELS


def stream(name, policy, **options):
    return rr.simulate(rr.named_model(name), policy, episodes=1, **options)[0]


def start_values(name, gamma):
    mdp = rr.named_model(name)
    return dict(zip(mdp.actions, rr.solve(mdp, gamma=gamma).q_values[mdp.start.argmax()], strict=True))


def test_watering():
    assert stream("watering", "water").tolist() == [-1, 0, 4]
    assert (start_values("watering", 0.5)["water"], start_values("watering", 1)["water"]) == (0, 3)
    (point,) = rr.breakpoints(rr.named_model("watering"))
    assert point.gamma == pytest.approx(0.5, abs=1e-14)
    assert point.changes == (("start", ("skip",), ("water",)),)


def test_corridor():
    np.testing.assert_allclose(stream("corridor", "right"), [-0.1, -0.1, -0.1, 1])
    np.testing.assert_allclose(rr.solve(rr.named_model("corridor"), gamma=0.9).values, [0.458, 0.62, 0.8, 1, 0])
    assert rr.solve(rr.named_model("corridor"), gamma=0).start_value == -0.1
    assert rr.solve(rr.gridworld("S . . 4"), gamma=0.5).start_value == 1


def test_cake_on_move_four():
    assert rr.solve(rr.named_model("cake"), gamma=0.5).start_value == 2.5


def test_berry_against_cake():
    mdp = rr.named_model("berry-cake")
    assert (stream("berry-cake", "left").tolist(), stream("berry-cake", "right").tolist()) == ([2], [0] * 5 + [10])
    assert [round(rr.policy_values(mdp, "right", gamma=g).start_value, 2) for g in (0.7, 0.75)] == [1.68, 2.37]
    assert rr.breakpoints(mdp, start=True).gammas == pytest.approx([0.2 ** (1 / 5)], abs=1e-14)


def test_the_cake_is_best_between_the_berry_and_the_feast():
    mdp = rr.named_model("berry-cake-feast")
    assert rr.breakpoints(mdp, start=True).gammas == pytest.approx([0.447214, 0.832683], abs=5e-7)
    walks = [stream("berry-cake-feast", rr.solve(mdp, gamma=gamma)) for gamma in (0.44, 0.45, 0.83, 0.84)]
    assert [(len(rewards), rewards[-1]) for rewards in walks] == [(1, 2), (3, 10), (3, 10), (9, 30)]


def test_a_reward_first_falls_below_half_after_seven_steps():
    values = rr.solve(rr.gridworld("S . . . . . . . 1"), gamma=0.9).values
    assert (round(values[0], 3), values[1] > 0.5) == (0.478, True)


def test_brambles_cost_one_each_and_the_long_way_has_none():
    mdp = rr.named_model("brambles")
    assert stream("brambles", rr.solve(mdp, gamma=0.75)).tolist() == [-1, -1, -1, 10]
    assert stream("brambles", rr.solve(mdp, gamma=0.95)).tolist() == [0] * 7 + [10]


def test_rover():
    rover = rr.named_model("rover")
    assert rr.policy_values(rover, "left", gamma=0.5).values.tolist() == [100, 50, 25, 12.5, 6.25, 40]
    assert rr.policy_values(rover, "right", gamma=0.5).values.tolist() == [100, 2.5, 5, 10, 20, 40]
    solution = rr.solve(rover, gamma=0.5)
    assert solution.values.tolist() == [100, 50, 25, 12.5, 20, 40]
    assert [solution.best_actions(state) for state in (2, 3, 4, 5)] == [["left"]] * 3 + [["right"]]
    assert rr.policy_values(rover, "left", gamma=0.9).values[rover.index(4)] == pytest.approx(72.9)
    found = rr.breakpoints(rover)
    assert found.gammas == pytest.approx([0.4, 0.4 ** (1 / 3)], abs=1e-14)
    assert [point.changes for point in found] == [((state, ("right",), ("left",)),) for state in (4, 5)]


def test_money():
    rates = [1 / gamma - 1 for gamma in rr.breakpoints(rr.named_model("money")).gammas]
    assert rates == pytest.approx([0.2, 0.1], abs=1e-12)
    assert start_values("postpone", 0.9)["later"] == pytest.approx(-7.29)
    two_payments = rr.MDP.from_arrays([[[0, 1, 0], [0, 0, 1], [0, 0, 1]]], [100, 125, 0])
    assert rr.solve(two_payments, gamma=1 / 1.25).values[0] == pytest.approx(200)


def test_continuing():
    mdp = rr.named_model("forever")
    assert stream("forever", "alternate", max_steps=5).tolist() == [1, 0, 1, 0, 1]
    assert start_values("forever", 0.9)["steady"] == pytest.approx(10)
    assert start_values("forever", 0.5)["alternate"] == pytest.approx(4 / 3)
    cut = rr.solve(mdp, gamma=0.9, horizon=10).start_value
    assert (round(cut, 3), round(10 - cut, 3)) == (6.513, 3.487)
    with pytest.raises(ValueError, match="unbounded"):
        rr.solve(mdp, gamma=1)


def test_a_grid_lesson_is_its_map_and_options():
    for lesson in MODELS.values():
        mdp = lesson.build()
        if mdp.grid is not None:
            again = rr.gridworld(mdp.grid.text, **mdp.grid.options)
            np.testing.assert_array_equal(rr.solve(again, gamma=0.8).values, rr.solve(mdp, gamma=0.8).values)


def test_a_misspelt_name():
    with pytest.raises(ValueError, match="Did you mean rover"):
        rr.named_model("rovr")
