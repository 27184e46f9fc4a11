import numpy as np
import pytest
from pytest import approx
from scipy import stats

import rlreturns as rr
from benchmarks.interval_coverage import scores
from rlreturns.episodes import End, Episodes
from tests.evaluation.logs import forward_sum, log


def only(episodes, gamma=1, **options):
    (row,) = rr.evaluate(episodes, gamma=gamma, **options).policies
    return row


def said(episodes, gamma=1, **options):
    return " ".join(rr.evaluate(episodes, gamma=gamma, **options).notes)


def test_a_row_holds_every_summary():
    ends = [End.TERMINATED, End.TRUNCATED, End.UNKNOWN, End.UNFINISHED]
    row = only(log([[-1, 0, 4], [2, 0, 8], [1, 2], [100]], ends), 0.5)
    assert (row.episodes, row.steps) == (3, 8)
    assert (row.mean, row.median, row.worst_tenth) == (2, 2, 0)
    assert row.undiscounted_mean == approx(16 / 3)
    assert (row.terminated, row.truncated, row.unknown, row.unfinished) == (1, 1, 1, 1)
    assert (row.unseen_weight, row.tail_weight) == approx((0.125 / 3, 0.375 / 3))
    assert (row.low, row.high) == approx(stats.t.interval(0.95, 2, 2, 2 / np.sqrt(3)))


def test_the_worst_tenth_is_the_mean_of_the_lowest_returns():
    row = only(scores(np.arange(30, 0, -1)))
    assert (row.worst_tenth, row.median) == (2, 15.5)


def test_the_run_is_the_unit():
    episodes = scores(np.repeat([10, 20, 30], 100), run=np.repeat([1, 2, 3], 100))
    row = only(episodes, 0.5)
    assert (row.unit, row.runs, row.episodes) == ("run", 3, 300)
    assert (row.mean, row.high - 20, 20 - row.low) == approx((20, 24.84, 24.84), abs=0.005)
    assert only(episodes, ignore="run").high - 20 == approx(0.93, abs=0.005)


def test_runs_count_equally_however_many_episodes_they_have():
    row = only(scores([1, 1, 1, 5], seed=list("aaab")), run="SEED")
    assert (row.mean, row.undiscounted_mean) == (3, 3)


def test_one_run_speaks_for_itself():
    episodes = scores([1, 2, 3], run=7)
    assert (only(episodes).low, only(episodes).unit) == (only(scores([1, 2, 3])).low, "episode")
    assert "that run alone" in said(episodes)


@pytest.mark.parametrize("rewards", [[1], [0], [0, 1], [1, 2]])
def test_one_episode_has_no_interval(rewards):
    row = only(log([rewards]))
    assert (row.mean, row.low, row.high) == (sum(rewards), None, None)
    assert "no interval" in said(log([rewards]))


@pytest.mark.parametrize("wins", [1, 5, 9, 10])
@pytest.mark.parametrize("prize", [1, 50, -2])
def test_one_prize_or_nothing_gets_the_exact_binomial_interval(wins, prize):
    row = only(log([[0, prize]] * wins + [[0, 0]] * (10 - wins)))
    limits = stats.binomtest(wins, 10).proportion_ci()
    assert [row.low, row.high] == approx(sorted([limits.low * prize, limits.high * prize]))


def test_a_late_prize_allows_for_unseen_failures():
    episodes = log([[0] * wait + [1] for wait in range(10, 30, 2)])
    row = only(episodes, 0.99)
    assert row.low < 0.7 * row.mean and row.mean < row.high < 1
    assert "failures that were not seen" in said(episodes, 0.99)


@pytest.mark.parametrize("waits", [(0, 0, 0), (5, 5, 5), (3, 9, 4)])
def test_final_scores_are_not_prizes(waits):
    episodes = log([[0] * wait + [score] for wait, score in zip(waits, (99, 100, 101), strict=True)])
    assert only(episodes).low == approx(100 - 4.3027 / np.sqrt(3), abs=1e-3)


def test_a_prize_that_shrinks_with_time_is_a_prize():
    assert only(log([[0] * wait + [1 - wait / 100] for wait in (5, 3, 9, 3)])).low < 0.5


def test_a_seed_for_each_episode_changes_no_interval():
    wins = [1] * 9 + [0]
    plain, seeded = only(scores(wins)), only(scores(wins, run=np.arange(10)))
    assert (seeded.low, seeded.high) == (plain.low, plain.high)


@pytest.mark.parametrize("runs", [{}, {"run": np.arange(10)}])
def test_equal_returns_get_a_wide_interval_and_a_warning(runs):
    episodes = log([[0.1, 0.2, 0.3]] * 5 + [[0.3, 0.2, 0.1]] * 5, **runs)
    row = only(episodes)
    missed = 1 - 0.025**0.1
    assert (row.low, row.high) == approx((0.6 * (1 - missed), 0.6 * (1 + missed)))
    assert "could have missed an outcome that comes up in 30.8%" in said(episodes)


def test_zeros_are_sized_by_the_prize_that_another_policy_won():
    assert only(log([[0, 0]] * 10)).high is None
    assert "could have missed" in said(log([[0, 0]] * 10))
    row = rr.evaluate({"a": log([[0, 0]] * 10), "b": log([[0, 5]])}, gamma=0.5)["a"]
    assert (row.low, row.high) == approx((0, 2.5 * (1 - 0.025**0.1)))


@pytest.mark.parametrize("scale", [1e-200, -3, 1e150])
def test_intervals_scale_with_the_rewards(scale):
    values = np.array([1.0, 2, 3, 10])
    plain, scaled = only(scores(values)), only(scores(values * scale))
    assert sorted([scaled.low / scale, scaled.high / scale]) == approx([plain.low, plain.high])


def test_a_skewed_sample_lengthens_only_the_side_of_its_tail():
    values = [1, 2, 3, 2, 1, 20]
    low, high = stats.t.interval(0.9, 5, np.mean(values), stats.sem(values))
    row = only(scores(values), confidence=0.9)
    assert row.low == approx(low) and row.high > high + 1


@pytest.mark.parametrize("columns", [{"next_value": [[9, 8], [9, 9]]}, {"value": [[9, 6], [9, 9]]}])
def test_a_value_column_fills_only_truncated_episodes(columns):
    episodes = log([[1, 2], [1, 2]], [End.TRUNCATED, End.TERMINATED], columns)
    row = only(episodes, 0.5)
    assert (row.mean, row.filled, row.undiscounted_mean, row.unseen_weight) == (3, 1, 3, 0.125)
    assert only(episodes, 0.5, ignore="value").mean == 2
    assert "counts as reward 0" in said(episodes, 0.5, ignore="value")


def test_a_missing_value_is_reported_and_spoils_nothing():
    episodes = log([[1, 2], [1, 2]], End.TRUNCATED, {"next_value": [[np.nan, 8], [0, np.nan]]})
    assert (only(episodes, 0.5).mean, only(episodes, 0.5).filled) == (3, 1)
    assert "no finite next_value" in said(episodes, 0.5)


def test_durations_discount_by_time():
    row = only(log([[1, 8]], End.TRUNCATED, {"duration": [[3, 1]]}), 0.5)
    assert (row.mean, row.unseen_weight) == (2, 1 / 16)


def test_totals_serve_gamma_1_only():
    episodes = Episodes.from_totals([1, 3], [10, 20])
    result = rr.evaluate(episodes, gamma=1)
    assert (result.policies[0].mean, result.policies[0].steps, result.curves) == (2, 30, [])
    assert "Value over gamma" not in result.html()
    with pytest.raises(ValueError, match="only each episode's total"):
        rr.evaluate(episodes, gamma=[1, 0.9])


def test_curves_and_running_means_pass_through_the_table():
    rng = np.random.default_rng(0)
    rewards = [rng.normal(1, 1, rng.integers(1, 40)) for _ in range(30)]
    result = rr.evaluate(log(rewards), gamma=[0, 0.9, 1])
    (curve,) = result.curves
    assert curve.mean == approx([np.mean([forward_sum(one, gamma) for one in rewards]) for gamma in curve.x])
    for row in result.policies:
        at = curve.x.tolist().index(row.gamma)
        (running,) = result.running_means([1, 5, 30], gamma=row.gamma)
        assert (curve.low[at], curve.high[at]) == approx((row.low, row.high))
        assert (running.low[-1], running.high[-1]) == approx((row.low, row.high))
        assert running.mean[1] == approx(np.mean([forward_sum(one, row.gamma) for one in rewards[:5]]))
    assert result["policy", 0.9] == only(log(rewards), 0.9)


def test_policies_come_from_one_label_or_several():
    episodes = scores([1, 2, 3, 4], policy=["v10", "v2", "v10", "v2"], lr=[1, 1, 1, 2])
    assert [(row.name, row.mean) for row in rr.evaluate(episodes, gamma=1).policies] == [("v2", 3), ("v10", 2)]
    rows = rr.evaluate(episodes, gamma=1, by=["policy", "lr"]).policies
    assert [(row.name, row.mean) for row in rows] == [("v2, 1", 2), ("v2, 2", 4), ("v10, 1", 2)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"gamma": 1.5}, "gamma must be"),
        ({"gamma": "0.9"}, "gamma must be"),
        ({"gamma": []}, "gamma is empty"),
        ({"confidence": 95}, "0.95"),
        ({"resamples": 10**9}, "at most"),
        ({"by": "algo"}, "no label 'algo'"),
        ({"ignore": "seeds"}, "Choose from run, task, value"),
        ({"reward": "r"}, "already read"),
    ],
)
def test_bad_arguments_name_the_remedy(options, message):
    with pytest.raises(ValueError, match=message):
        rr.evaluate(scores([1, 2]), **({"gamma": 1} | options))


@pytest.mark.parametrize(
    ("episodes", "message"),
    [
        (scores([]), "no episodes"),
        (scores([1, np.nan]), "not finite"),
        (log([[1]], End.UNFINISHED), "no finished episode"),
        (scores(np.ones(10_001), policy=np.arange(10_001)), "the limit is"),
    ],
)
def test_unusable_episodes_are_refused(episodes, message):
    with pytest.raises(ValueError, match=message):
        rr.evaluate(episodes, gamma=1)


def test_returns_that_discounting_makes_all_but_equal_get_no_sliver_of_an_interval():
    episodes = log([[1] * steps for steps in range(200, 500, 30)])
    (curve,) = rr.evaluate(episodes, gamma=0.9).curves
    widths = (curve.high - curve.low) / curve.mean
    assert widths[curve.x < 0.95] == approx(2 * (1 - 0.025**0.1), rel=0.01)
    assert widths.min() > 0.05
    assert "nearly the same" in said(episodes, 0.9) and "nearly the same" not in said(episodes, 1)


def test_a_large_offset_does_not_make_returns_equal():
    assert only(scores([1e6 - 1, 1e6, 1e6 + 1])).high - 1e6 == approx(4.3027 / np.sqrt(3), abs=1e-3)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("seed", range(20))
def test_any_mix_of_runs_tasks_ends_and_rewards_gives_an_interval_around_the_mean_or_none(seed):
    rng = np.random.default_rng(seed)
    draws = rng.standard_normal, np.ones, np.zeros, lambda size: rng.random(size) < 0.2
    rewards = [draws[seed % 4](n) for n in rng.integers(1, 5, 12)]
    labels = {name: np.arange(12) // rng.integers(1, 5) % rng.integers(1, 9) for name in ("run", "task")}
    result = rr.evaluate(log(rewards, rng.choice(list(End), 12), **labels), gamma=[0, 0.9, 1], resamples=100)
    for _, _, mean, low, high in (*result.curves, *result.running_means(gamma=0.9)):
        assert np.isfinite(mean).all()
        assert (np.isnan(low) & np.isnan(high) | (low <= mean) & (mean <= high) & (low < high)).all()
