"""The CPU kernels on each layout in memory, and on sizes around each vector, chunk and thread threshold."""

import numpy as np
import pytest

import rlreturns as rr
from rlreturns.backends.cpu import layout, plan
from rlreturns.estimators import on_numpy
from tests.estimators import cases


def fortran(array):
    return np.asfortranarray(array)


def reversed_in_memory(array):
    return np.flip(np.flip(array).copy())


def every_third(array):
    wide = np.full([3 * size for size in array.shape], 7, array.dtype)
    view = wide[(slice(1, None, 3),) * array.ndim]
    view[...] = array
    return view


def field_of_records(array):
    records = np.zeros(array.shape, [("pad", "u1"), ("value", array.dtype)])
    records["value"] = array
    return records["value"]


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


def big_endian(array):
    return array.astype(array.dtype.newbyteorder(">"))


ARRANGEMENTS = [np.ascontiguousarray, fortran, reversed_in_memory, every_third, field_of_records, read_only, big_endian]


@pytest.mark.parametrize("seed", range(72))
def test_any_axis_and_any_strides(seed):
    rng = np.random.default_rng([1, seed])
    estimator = list(cases.TAKES)[seed % len(cases.TAKES)]
    shape = (int(rng.choice([1, 2, 9, 16, 37])), *rng.choice([1, 2, 3, 6, 17], size=rng.integers(4)).tolist()[:3])
    shape = shape if np.prod(shape) < 6000 else shape[:3]
    case = cases.make(rng, estimator, shape, **cases.random_options(rng, estimator))
    alike = ARRANGEMENTS[rng.integers(len(ARRANGEMENTS))]

    def arrange(array):
        return (alike if seed % 2 else ARRANGEMENTS[rng.integers(len(ARRANGEMENTS))])(array)

    case = cases.move_time(case, int(rng.integers(-len(shape), len(shape))), arrange)
    before = {name: np.copy(value) for name, value in case.arguments.items()}
    for _ in range(2):  # The second call reuses the first one's plan.
        cases.assert_matches(getattr(rr, estimator)(**case.arguments), case)
    np.testing.assert_equal({name: np.copy(value) for name, value in case.arguments.items()}, before)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("width", [1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33])
def test_sizes_around_a_vector(width, dtype):
    rng = np.random.default_rng([2, width])
    for length in (2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 65):
        for estimator in ("gae", "n_step_returns"):
            case = cases.make(rng, estimator, (length, width), dtype=dtype)
            for axis in (0, 1):
                moved = cases.move_time(case, axis)
                cases.assert_matches(getattr(rr, estimator)(**moved.arguments), moved)


@pytest.mark.parametrize("masks", [False, True])
@pytest.mark.parametrize("width", [3, 13, 16 + 7, 32 * 16 + 5])
@pytest.mark.parametrize("estimator", ["gae", "n_step_transitions"])
def test_partial_tiles_with_and_without_quick_masks(estimator, width, masks, monkeypatch):
    monkeypatch.setattr(layout, "masks_are_quick", lambda: masks)
    monkeypatch.setattr(on_numpy, "plans", {})
    case = cases.make(np.random.default_rng([5, width]), estimator, (11, width), dtype="float32", masked=False, n=3)
    cases.assert_matches(getattr(rr, estimator)(**case.arguments), case)


@pytest.mark.parametrize("excess", [-1, 0, 1])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_widths_around_a_chunk(dtype, excess):
    width = layout.CARRY_BYTES // np.dtype(dtype).itemsize + excess
    case = cases.make(np.random.default_rng(3), "vtrace", (3, width), dtype=dtype)
    cases.assert_matches(rr.vtrace(**case.arguments), case)


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("excess", [-1, 0, 1, 1001])
@pytest.mark.parametrize("estimator", ["gae", "n_step_transitions"])
def test_sizes_around_a_second_thread(estimator, excess, axis):
    case = cases.make(np.random.default_rng(4), estimator, (64, 7), masked=excess > 0)
    repeats = np.arange(2 * plan.BYTES_PER_THREAD // (64 * 8) + excess) % 7
    case.expected = case.expected[..., repeats]
    case.arguments.update({name: value[:, repeats] for name, value in case.arguments.items() if np.ndim(value)})
    case = cases.move_time(case, axis)
    cases.assert_matches(getattr(rr, estimator)(**case.arguments), case)


def test_outputs_lie_in_memory_as_the_rewards_do():
    rewards = np.ones((5, 7, 3)).transpose(2, 0, 1)
    assert rr.discounted_returns(rewards, gamma=0.5, axis=2).strides == rewards.strides


def test_broadcast_rewards():
    rewards = np.broadcast_to(np.array([4.0, 4.0, 4.0])[:, None], (3, 20))
    np.testing.assert_array_equal(rr.discounted_returns(rewards, gamma=0.5, axis=0).T, [[7, 6, 4]] * 20)
