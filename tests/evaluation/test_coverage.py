import pytest

from benchmarks.interval_coverage import EQUALS, TARGETS, coverage, false_verdicts

LIMITS = [(0.93, 0.99), (0.93, 0.99), (0.90, 1), (0.93, 1), (0.93, 1)]


@pytest.mark.parametrize(("case", "limits"), list(zip(TARGETS, LIMITS, strict=True)), ids=[c[0] for c in TARGETS])
def test_the_default_interval_covers(case, limits):
    _, draw, truth = case
    assert limits[0] <= coverage(draw, truth, trials=1000)[0] <= limits[1]


@pytest.mark.parametrize(("policies", "trials"), [(2, 600), (10, 100)])
@pytest.mark.parametrize("name", ["normal, 5 episodes", "5 seeds that differ", "lognormal, 10 episodes against 100"])
def test_equal_policies_seldom_get_a_verdict(name, policies, trials):
    assert false_verdicts(dict(EQUALS)[name], policies, trials)[1] <= 0.05
