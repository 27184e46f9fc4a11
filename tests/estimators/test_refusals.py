"""Nothing is guessed: each refusal shows what arrived and what to pass."""

import re

import numpy as np
import pytest

import rlreturns as rr
from tests.estimators import backends

ONES, NONE = np.ones((4, 3)), np.zeros((4, 3), bool)
GOOD = {"rewards": ONES, "values": ONES, "gamma": 0.5, "lam": 0.5, "axis": 0, "bootstrap": np.ones(3)}

FROM_ARGUMENTS = [
    ({"axis": None}, "(4, 3)", "axis=0", "axis=-1"),
    ({"axis": 2}, "axis=2", "from -2 to 1"),
    ({"bootstrap": None}, "no bootstrap", "bootstrap=next_values", "bootstrap=0"),
    ({"truncated": NONE}, "shape (3,)", "of shape (4, 3)", "own_value"),
    ({"truncated": NONE, "bootstrap": 2.5}, "2.5", "plain number 0"),
    ({"truncated": NONE, "bootstrap": np.zeros(3)}, "shape (3,)", "plain number 0"),
    ({"done": NONE, "terminated": NONE}, "shape (3,)", "truncated one"),
    ({"done": NONE}, "alone", "terminated=done"),
    ({"done": NONE, "terminated": NONE, "truncated": NONE}, "with both", "exactly one"),
    ({"values": np.ones((4, 3, 1))}, "(4, 3, 1)", "(4, 3)", "values[..., 0]"),
    ({"values": np.ones((5, 3))}, "(5, 3)", "values=values[:-1]", "bootstrap=values[-1]"),
    ({"values": np.ones((4, 4)), "axis": 1}, "values=values[:, :-1]", "bootstrap=values[:, -1]"),
    ({"values": np.ones((4, 1))}, "(4, 1)", "shape (4, 3)"),
    ({"values": np.ones((3, 4))}, "values.T"),
    ({"values": None}, "values is None", "(4, 3)"),
    ({"terminated": NONE[:1]}, "(1, 3)", "other than time"),
    ({"mask": NONE[:, 0]}, "(4,)", "mask[..., None]"),
    ({"bootstrap": np.ones(4)}, "(4,)", "(3,) or (1, 3)"),
    ({"bootstrap": np.ones((4, 1))}, "(4, 1)", "(4, 3)"),
    ({"bootstrap": np.ones((3, 1))}, "(3, 1)", "bootstrap[..., 0]"),
    ({"gamma": 1.5}, "1.5", "[0, 1]", "gamma=0.99"),
    ({"gamma": -0.1}, "-0.1", "[0, 1]"),
    ({"gamma": 99}, "99", "[0, 1]"),
    ({"gamma": float("nan")}, "nan", "[0, 1]"),
    ({"gamma": None}, "gamma is None", "0.99"),
    ({"gamma": np.full(3, 0.5)}, "(3,)", "(4, 3)"),
    ({"lam": 1.01}, "1.01", "lam="),
    ({"lam": ONES}, "(4, 3)", "off_policy_returns"),
    ({"at_truncation": "zero"}, '"zero"', '"own_value"'),
]


def assert_refused(call, *phrases):
    with pytest.raises(ValueError) as refusal:
        call()
    for phrase in phrases:
        assert phrase in str(refusal.value)


@pytest.mark.parametrize("case", FROM_ARGUMENTS, ids=lambda case: "-".join(case[0]))
def test_refused_from_the_arguments(backend, case):
    if backend is backends.on_torch_compiled:  # The compiler wraps the error in one of its own, which quotes it.
        with pytest.raises(Exception, match=re.escape(case[1])):
            backend("gae", **GOOD | case[0])
        return
    backend("gae", **GOOD)  # A good call of the same shapes must not let the next one through.
    assert_refused(lambda: backend("gae", **GOOD | case[0]), *case[1:])


STEPS = {"rewards": np.array([1.0, 0, 1, 1]), "terminated": np.array([1.0, 0, 1, 0]), "gamma": 0.5, "bootstrap": 0}
FROM_CONTENTS = [
    ({"terminated": np.array([1, 0, 2, 0])}, "terminated[2] is 2", "0 or 1"),
    ({"truncated": np.array([0, 0, 0.5, 0])}, "truncated[2] is 0.5", "gamma=gamma * chance"),
    ({"done": np.array([1, 0, np.nan, 0])}, "done[2] is nan", "0 or 1"),
    ({"mask": np.array([1, 1, -1, 1])}, "mask[2] is -1", "0 or 1"),
    ({"mask": np.array([1, 1, 0, 1], bool)}, "rewards[2] is 1.0", "where(mask, rewards, 0)", "last unmasked step"),
    ({"gamma": np.array([1, 1, 1.5, 1]), "terminated": None, "truncated": np.array([1, 0, 1, 0])}, "gamma[2] is 1.5"),
    (
        {"gamma": np.array([9, 1, 9, 1]), "terminated": np.array([1, 0, 0, 0]), "truncated": np.array([0, 0, 1, 0])},
        "gamma[2] is 9",
    ),
]


@pytest.mark.parametrize("case", FROM_CONTENTS, ids=lambda case: "-".join(case[0]))
def test_refused_from_the_contents_or_else_nan(backend, case):
    if backend in backends.LOOKING:
        assert_refused(lambda: backend("discounted_returns", **STEPS | case[0]), *case[1:])
    else:
        np.testing.assert_array_equal(backend("discounted_returns", **STEPS | case[0]), [1, np.nan, np.nan, 1])


@pytest.mark.parametrize("axis", [0, 1])
def test_a_fault_is_found_wherever_it_is(axis):
    for shape in [(37, 3), (5, 21)]:
        for index in np.ndindex(shape):
            flags = np.zeros(shape)
            flags[index] = 0.5
            with pytest.raises(ValueError, match=re.escape(f"terminated[{index[0]}, {index[1]}] is 0.5")):
                rr.discounted_returns(np.ones(shape), gamma=1, axis=axis, terminated=flags, bootstrap=0)


@pytest.mark.parametrize(
    "case",
    [
        (lambda: rr.discounted_returns([1, 2], gamma=1, terminated=[0, 1]), "no bootstrap", "bootstrap=0"),
        (lambda: rr.discounted_returns([1], gamma=1, at_truncation="drop"), "needs values", "lambda_returns"),
        (lambda: rr.discounted_returns([[1, 2], [3]], gamma=1, axis=1), "different lengths", "mask"),
        (lambda: rr.discounted_returns(["1", "2"], gamma=1), "['1', '2']", "numbers"),
        (lambda: rr.discounted_returns([1, None], gamma=1), "[1, None]", "numbers"),
        (lambda: rr.discounted_returns([1j], gamma=1), "real numbers"),
        (lambda: rr.discounted_returns(3.0, gamma=1), "time axis", "3.0"),
        (lambda: rr.discounted_returns([1], gamma="0.9"), "'0.9'", "numbers"),
        (lambda: rr.discounted_returns([1], gamma=np.array(1.5)), "gamma is 1.5", "[0, 1]"),
        (
            lambda: rr.discounted_returns(np.ma.array([1, 2], mask=[0, 1]), gamma=1),
            "masked array",
            "mask=~rewards.mask",
        ),
        (lambda: rr.discounted_returns([1], gamma=1, differentiable=True), "no gradient", "PyTorch"),
        (lambda: rr.discounted_returns(np.broadcast_to(1.0, 2**31), gamma=1), "2,147,483,648 steps", "Split"),
        (lambda: rr.gae(ONES, ONES, gamma=1, lam=[0, 1, 2], axis=0, bootstrap=0), "lam[0, 2] is 2", "[0, 1]"),
        (lambda: rr.n_step_transitions([1], n=0, gamma=1), "at least 1", "0"),
        (lambda: rr.n_step_transitions([1], n=2.5, gamma=1), "whole number", "2.5"),
        (lambda: rr.vtrace([1], [1], [1], gamma=1, bootstrap=0, clip_c=-1), "clip_c", "-1"),
        (lambda: rr.eligibility_traces([1, 1], decay=2), "decay must be in [0, 1]"),
        (lambda: rr.eligibility_traces([1, 1], decay=1, reset=[0, 3]), "reset[1] is 3"),
        (lambda: rr.autoreset_mask(NONE, NONE, previous_done=False), "axis=0"),
        (lambda: rr.autoreset_mask(NONE, NONE, previous_done=None, axis=0), "previous_done is None", "False"),
        (lambda: rr.autoreset_mask([0, 2], [0, 0], previous_done=False), "terminated[1] is 2"),
    ],
)
def test_other_refusals(case):
    assert_refused(*case)


def test_a_remembered_call_checks_each_new_number():
    for gamma in (0.5, 0.25, 1.0, 0.0):
        assert rr.discounted_returns(ONES[:, 0], gamma=gamma)[-2] == 1 + gamma
    for gamma in (1.0000001, -1e-300, float("nan"), float("inf"), 2**64 + 1, True):
        assert_refused(lambda gamma=gamma: rr.discounted_returns(ONES[:, 0], gamma=gamma), "[0, 1]")
    options = {"gamma": 1.0, "truncated": NONE[:, 0]}
    assert rr.discounted_returns(ONES[:, 0], bootstrap=0.0, **options)[0] == 4
    assert_refused(lambda: rr.discounted_returns(ONES[:, 0], bootstrap=1e-300, **options), "plain number 0")


def test_an_int_beyond_64_bits_is_not_taken_for_an_earlier_one():
    returns = [rr.discounted_returns(np.zeros(1), gamma=1, bootstrap=2**power)[0] for power in (70, 71)]
    assert returns == [2.0**70, 2.0**71]


def test_a_setting_in_an_array_without_axes_is_checked_as_a_number():
    assert rr.n_step_transitions(ONES[:, 0], n=np.array(2), gamma=1).rewards.tolist() == [2, 2, 2, 1]
    assert_refused(lambda: rr.vtrace([1], [1], [1], gamma=1, bootstrap=0, clip_rho=np.array(-1.0)), "clip_rho", "-1")
