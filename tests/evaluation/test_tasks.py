import numpy as np
import pytest
from pytest import approx
from scipy import stats

import rlreturns as rr
from benchmarks import rliable_peer
from benchmarks.evaluation import episodes_of
from benchmarks.interval_coverage import middle_coverage, scores
from rlreturns.evaluation import bootstrap


@pytest.mark.parametrize(("shape", "stretch"), [((10, 26), 1), ((3, 5), 2.228 / 1.96 * 1.5**0.5)])
def test_the_interquartile_mean_agrees_with_rliable(shape, stretch):
    matrix = np.random.default_rng(0).lognormal(size=shape) * np.arange(1, shape[1] + 1)
    (row,) = rr.evaluate(episodes_of(matrix), gamma=1).policies
    point, low, high = rliable_peer.interquartile_mean(matrix, 5000)
    low, high = point + stretch * (low - point), point + stretch * (high - point)
    assert row.iqm == approx(point, rel=1e-12)
    assert (row.iqm_low, row.iqm_high) == approx((low, high), abs=0.04 * (high - low))


def test_the_probability_of_improvement_agrees_with_rliable():
    rng = np.random.default_rng(1)
    a, b = rng.integers(1, 7, (12, 3)), rng.integers(0, 6, (10, 3))
    (row,) = rr.compare({"a": episodes_of(a), "b": episodes_of(b)}, gamma=1).pairs
    point, low, high = rliable_peer.probability_of_improvement(a, b, 1500)
    assert row.improvement == approx(point, rel=1e-12)
    assert (row.improvement_low, row.improvement_high) == approx((low, high), abs=0.06 * (high - low))


def test_tasks_of_unequal_size_resample_as_a_plain_bootstrap_does():
    rng = np.random.default_rng(2)
    tasks = [rng.normal(size=size) for size in (10, 13, 21)]
    draws = np.hstack([rng.choice(task, (40_000, len(task))) for task in tasks])
    low, high = np.quantile(stats.trim_mean(draws, 0.25, axis=1), [0.025, 0.975])
    assert bootstrap.interquartile_mean(tasks)[1:] == approx((low, high), abs=0.015 * (high - low))


def test_a_tail_beyond_the_resamples_is_still_reached():
    tasks = list(np.random.default_rng(4).normal(size=(20, 10)))
    few, many = (np.diff(bootstrap.interquartile_mean(tasks, 1e-4, size)[1:]) for size in (1000, 400_000))
    assert few == approx(many, rel=0.08)


def test_the_number_of_threads_changes_nothing(monkeypatch):
    tasks = list(np.random.default_rng(3).normal(size=(4, 5)))
    expected = bootstrap.interquartile_mean(tasks)
    monkeypatch.setattr(bootstrap, "thread_count", lambda: 7)
    assert bootstrap.interquartile_mean(tasks) == expected


def test_a_run_that_meets_every_task_is_one_unit():
    matrix = np.array([[1, 100], [3, 102], [5, 104]])
    (row,) = rr.evaluate(episodes_of(matrix), gamma=1).policies
    assert (row.low, row.high) == approx(stats.t.interval(0.95, 2, 52.5, stats.sem(matrix.mean(axis=1))))


def test_tasks_count_equally():
    (row,) = rr.evaluate(scores([1, 2, 3, 4, 9, 11], task=list("aaaabb")), gamma=1).policies
    assert (row.mean, row.tasks, row.iqm) == (6.25, 2, 4.5)


def test_a_task_with_one_unit_leaves_no_interval():
    result = rr.evaluate(scores([1, 2, 3], task=list("aab"), run=[1, 2, 1]), gamma=1)
    assert result.policies[0].low is None
    assert "Task 'b' has one run" in result.notes[0]


def test_tasks_of_one_episode_give_the_interval_and_cancel_in_a_difference():
    hardness, gaps = np.array([10.0, 20, 30, 40, 50]), np.array([3.0, 1, 5, 2, 4])
    logs = {"a": scores(hardness + gaps, task=np.arange(5)), "b": scores(hardness[::-1], task=np.arange(5)[::-1])}
    result = rr.compare(logs, gamma=1)
    assert (result["b"].low, result["b"].high) == approx(stats.t.interval(0.95, 4, 30, stats.sem(hardness)))
    (row,) = result.pairs
    assert (row.low, row.high) == approx(tuple(stats.ttest_1samp(gaps, 0).confidence_interval()))
    uneven = rr.evaluate(scores([9, 11, 20, 30], task=list("aabc")), gamma=1).policies[0]
    assert (uneven.mean, uneven.high) == approx((20, 44.84), abs=0.005)


def test_the_bootstrap_allows_for_runs_that_are_lucky_on_every_task():
    assert min(middle_coverage(10, trials=150, luck=1)) > 0.88


def test_no_bootstrap_interval_has_zero_width():
    matrix = np.arange(6.0).reshape(3, 2)
    (row,) = rr.compare({"a": episodes_of(matrix + 10), "b": episodes_of(matrix)}, gamma=1).pairs
    assert (row.improvement, row.improvement_low, row.improvement_high) == (1, None, None)


def test_policies_on_different_tasks_are_not_compared():
    logs = {"a": scores([1, 2, 3, 4], task=list("xxyy")), "b": scores([1, 2], task="x")}
    with pytest.raises(ValueError, match="'b' has no finished episode of the task 'y'"):
        rr.compare(logs, gamma=1)
    assert rr.compare(logs, gamma=1, ignore="task").pairs[0].difference == 1
