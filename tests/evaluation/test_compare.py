import numpy as np
import pytest
from pytest import approx
from scipy import stats

import rlreturns as rr
from benchmarks.interval_coverage import scores
from rlreturns.episodes import End
from tests.evaluation.logs import forward_sum, log


def pair(a, b, gamma=1, **options):
    (row,) = rr.compare({"a": a, "b": b}, gamma=gamma, **options).pairs
    return row


def test_symmetric_samples_get_welchs_interval_corrected_for_the_pairs():
    values = {"a": [1, 2, 3, 4, 5], "b": [10, 14, 18, 22, 26], "c": [2, 3, 4, 5, 6]}
    result = rr.compare({name: scores(sample) for name, sample in values.items()}, gamma=1)
    assert [(row.a, row.b, row.verdict) for row in result.pairs] == [
        ("a", "b", "worse"),
        ("a", "c", "can't tell yet"),
        ("b", "c", "better"),
    ]
    for row in result.pairs:
        welch = stats.ttest_ind(values[row.a], values[row.b], equal_var=False)
        assert (row.low, row.high) == approx(tuple(welch.confidence_interval(1 - 0.05 / 3)))
    assert "b is better than c" in str(result)


def test_seeds_decide_and_not_their_episodes():
    a, b = (scores(np.repeat(means, 100), run=np.repeat([1, 2, 3], 100)) for means in ([10, 20, 30], [15, 25, 35]))
    row = pair(a, b)
    assert (row.verdict, row.unit) == ("can't tell yet", "run")
    assert row.more == approx(64 - 3, rel=0.06)  # Cohen's table: 64 in each group for half a standard deviation.
    assert pair(a, b, ignore="run").verdict == "worse"


def test_one_run_against_several_may_have_been_lucky():
    means = [10, 20, 30]
    several = scores(np.repeat(means, 4), run=np.repeat([1, 2, 3], 4))
    row = pair(scores([59.999, 60.001] * 50, run=1), several)
    assert (row.verdict, row.low) == ("can't tell yet", approx(40 - 4.3027 * 10 * (1 + 1 / 3) ** 0.5, abs=0.01))
    assert pair(scores([59.999, 60.001] * 50), several).verdict == "better"  # A fixed policy had no luck in training.


def test_paired_seeds_get_the_paired_t_interval():
    luck, gaps = np.array([3.0, 50, 9, 120, 77]), np.array([1.0, 2, 3, 4, 5])
    a, b = scores(luck + gaps, run=np.arange(5)), scores(luck[::-1], run=np.arange(5)[::-1])
    row = pair(a, b, paired=True)
    assert (row.low, row.high) == approx(tuple(stats.ttest_rel(luck + gaps, luck).confidence_interval()))
    assert (row.verdict, pair(a, b).verdict) == ("better", "can't tell yet")
    assert 1 <= pair(a, b, paired=True, confidence=0.99).more <= 4
    with pytest.raises(ValueError, match="same two or more seeds"):
        pair(a, scores(luck, run=np.arange(1, 6)), paired=True)


def test_a_longer_time_limit_or_a_value_column_alone_wins_nothing():
    rng = np.random.default_rng(0)

    def cut(steps, pay=1.0, **columns):
        filled = {name: np.full((20, steps), value) for name, value in columns.items()}
        return log(rng.normal(pay, 0.1, (20, steps)), End.TRUNCATED, filled)

    for row in pair(cut(50), cut(10), 0.99), pair(cut(10, next_value=100), cut(10), 0.99):
        assert (row.verdict, row.cut_short) == ("can't tell yet", "b")
    assert pair(cut(10), cut(50), 0.99).cut_short == "a"
    assert pair(cut(50, pay=2), cut(10), 0.99).verdict == "better"
    assert pair(cut(10, pay=1.1), cut(10), 0.99).verdict == "better"
    assert pair(cut(50), log(rng.normal(1, 0.1, (20, 10))), 0.99).verdict == "better"


def test_the_episodes_asked_for_tell_about_four_times_in_five():
    rng = np.random.default_rng(0)
    unit = stats.zscore(np.arange(10), ddof=1)
    size = 10 + pair(scores(unit + 0.4), scores(unit)).more
    verdicts = [pair(scores(rng.normal(0.4, 1, size)), scores(rng.normal(0, 1, size))).verdict for _ in range(300)]
    assert 0.72 < verdicts.count("better") / 300 < 0.88


def test_the_episodes_asked_for_allow_for_how_little_three_of_them_say():
    few, many = [20, 26, 56], [20, 200, 200, 200] * 6
    size = 3 + pair(scores(few), scores(many), confidence=0.99).more
    assert 4 < size < 20
    assert pair(scores(np.resize(few, size)), scores(many), confidence=0.99).verdict == "worse"


def test_equal_returns_can_still_win_given_enough_episodes():
    few = pair(log([[1] * 10] * 3), log([[1] * 8] * 3))
    assert few.verdict == "can't tell yet"
    assert pair(log([[1] * 10] * 30), log([[1] * 8] * 30)).verdict == "better"
    size = 3 + few.more
    assert pair(log([[1] * 10] * size), log([[1] * 8] * size)).verdict == "better"


@pytest.mark.parametrize("wins", [0, 1, 2])
def test_a_very_late_prize_beats_hardly_any(wins):
    won, lost = [0] * 400 + [1], [0] * 401
    assert pair(log([won] * 20), log([won] * wins + [lost] * (20 - wins)), 0.99).verdict == "better"


def test_one_episode_or_no_gap_settles_nothing():
    for row in pair(scores([100]), scores([1, 2, 3])), pair(scores([1, 2, 3]), scores([3, 2, 1])):
        assert (row.verdict, row.more) == ("can't tell yet", None)


@pytest.mark.parametrize(
    ("a", "b", "roots"),
    [
        ([-1, 0, 4], [0], [0.5]),
        ([2], [0, 0, 0, 0, 0, 10], [0.2**0.2]),
        ([-100, 230, -132], [0], [1 / 1.2, 1 / 1.1]),
        ([0.9 * 0.9001, -1.8001, 1], [0], [0.9, 0.9001]),
        ([1], [0] * 5000 + [2], [0.5 ** (1 / 5000)]),
        ([0, 1], [0, 0, 1], []),
        ([1, 2], [1, 2], []),
    ],
)
def test_crossovers_are_roots(a, b, roots):
    assert pair(log([a] * 3), log([b] * 7)).crossovers == approx(roots, abs=1e-9)


def test_equal_totals_do_not_cross_just_below_1():
    rng = np.random.default_rng(0)
    for _ in range(20):
        early, late = (log([[0] * wait + [0.1] for wait in rng.integers(low, low + 9, 37)]) for low in (1, 10))
        assert pair(early, late).crossovers == []


@pytest.mark.parametrize("durations", [None, (1, 2, 5), (0.02, 0.37, 1.5)])
def test_the_difference_changes_sign_at_each_crossover_and_nowhere_else(durations):
    rng = np.random.default_rng(1)

    def draw():
        lengths = rng.integers(1, 12, 9)
        columns = {"next_value": [rng.normal(size=n) for n in lengths]}
        if durations:
            columns["duration"] = [rng.choice(durations, n) for n in lengths]
        return log([rng.normal(size=n) for n in lengths], rng.integers(0, 2, 9), columns, run=rng.integers(0, 3, 9))

    found = 0
    for _ in range(12):
        logs = {"a": draw(), "b": draw()}
        result = rr.compare(logs, gamma=0.9)
        roots = np.array(result.pairs[0].crossovers)
        a, b = result.curves
        assert np.array_equal((a.mean > b.mean)[1:] != (a.mean > b.mean)[:-1], np.diff(roots.searchsorted(a.x)) % 2)
        for flip in result.flips:
            for nudge, leader in ((1 - 1e-7, flip.below), (1 + 1e-7, flip.above)):
                assert (pair(*logs.values(), flip.gamma * nudge).difference > 0) == (leader == "a")
        found += len(roots)
    assert found > 3


def test_a_flip_is_clear_only_with_evidence_on_both_sides():
    def flip(noise):
        wobble = np.linspace(-noise, noise, 10)
        logs = {"now": log([[1 + x, 0, 0] for x in wobble]), "later": log([[x, 0, 4] for x in wobble + 0.01])}
        (found,) = rr.compare(logs, gamma=0.9).flips
        return found.below, found.above, found.clear

    assert flip(0.1) == ("now", "later", True)
    assert flip(3) == ("now", "later", False)


def test_the_order_of_episodes_changes_no_bit():
    rng = np.random.default_rng(2)
    rewards = [rng.normal(size=rng.integers(1, 9)).round(rng.integers(0, 9)) for _ in range(400)]
    labels = {name: rng.integers(0, 3, 400) for name in ("policy", "run", "task")}
    episodes = log(rewards, rng.choice(list(End), 400), id=np.arange(400), **labels)
    for ignore in ((), "run", ("run", "task")):
        first, second = (
            rr.compare(order, gamma=[0.5, 0.99], ignore=ignore, resamples=200)
            for order in (episodes, episodes.select(rng.permutation(400)))
        )
        assert first.to_dict(curves=True) == second.to_dict(curves=True)
        assert first.html() == second.html()
    finished = [forward_sum(rewards[i], 0.5) for i in np.flatnonzero(episodes.finished & (labels["policy"] == 0))]
    assert first["0", 0.5].mean == approx(np.mean(finished))


def test_one_policy_is_refused():
    with pytest.raises(ValueError, match=r"only one policy.*--by"):
        rr.compare(scores([1, 2]), gamma=1)


@pytest.mark.parametrize(
    ("means", "answer"),
    [
        ({"a": 0, "b": 50}, "b is better than a."),
        ({"a": 0, "b": 1}, "b has the higher mean, but we can't tell yet: about"),
        ({"a": 0, "b": 0}, "the means are equal."),
        ({"a": 0, "b": 50, "c": 1}, "b is better than a and c."),
        ({"a": 50, "b": 0, "c": 49}, "a has the highest mean and is better than b. Against c we can't tell yet."),
    ],
)
def test_the_answer_comes_first(means, answer):
    result = rr.compare({name: scores(mean + np.arange(5)) for name, mean in means.items()}, gamma=1)
    assert str(result).startswith(f"At gamma 1, {answer}")


def test_a_verdict_between_single_runs_says_so_at_once():
    text = str(rr.compare({"a": scores([1, 2, 3], run=0), "b": scores([51, 52, 53], run=0)}, gamma=1))
    assert text.startswith("At gamma 1, b is better than a.\n\nThat holds for these runs.")


def test_few_seeds_may_agree_by_luck_where_another_policy_has_seeds_of_both_kinds():
    def first_pair(runs, third):
        means = {"a": 100 + np.arange(runs), "b": 10 + np.arange(runs), "c": third}
        return rr.compare({name: scores(x, run=np.arange(len(x))) for name, x in means.items()}, gamma=1).pairs[0]

    row = first_pair(3, [12, 99, 101])
    assert (row.verdict, row.spanned_by, row.more) == ("can't tell yet", "c", 3)
    assert row.low < 0
    assert first_pair(6, [12, 99, 101]).verdict == first_pair(3, [-200, 0, 50]).verdict == "better"
