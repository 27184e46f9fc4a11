"""A policy's exact values, its simulated episodes, and the learners."""

from fractions import Fraction

import numpy as np
import pytest

import rlreturns as rr
from rlreturns.episodes import End
from rlreturns.mdp import sampling, walk
from rlreturns.mdp.kernels import interpreted
from tests.mdp import models

ROVER = rr.named_model("rover")
SLIPPERY = rr.gridworld("S . x 5\n. # . .\n1 . . -3", slip=0.3, step_cost=0.1)


def mixed(table, chances):
    """The chain that a random policy makes of a table, as a table with one action."""
    return {
        s: {0: [(chances[s][a] * p, *rest) for a, outcomes in actions.items() for p, *rest in outcomes]}
        for s, actions in table.items()
    }


@pytest.mark.parametrize("gamma", [0, 0.5, 0.99])
def test_mean_and_variance_match_exact_moments(gamma):
    exact_gamma = Fraction(str(gamma))
    for seed in range(40):
        table = models.tie_heavy(seed)
        chances = {s: {a: Fraction(a + 1, sum(b + 1 for b in table[s])) for a in table[s]} for s in table}
        chain, only = mixed(table, chances), [0] * len(table)
        means = models.exact_policy_values(chain, only, exact_gamma)
        squared = {
            s: {
                0: [
                    (p, to, r * r + (0 if end else 2 * exact_gamma * r * means[to]), end)
                    for p, to, r, end in chain[s][0]
                ]
            }
            for s in chain
        }
        second = models.exact_policy_values(squared, only, exact_gamma**2)
        found = rr.policy_values(models.build(table), chances, gamma=gamma)
        assert max(abs(Fraction(v) - m) for v, m in zip(found.values, means, strict=True)) <= found.error_bound <= 1e-8
        np.testing.assert_allclose(
            found.variances, [float(s - m * m) for s, m in zip(second, means, strict=True)], atol=1e-9
        )


def test_a_geometric_wait_at_gamma_one():
    found = rr.policy_values(models.build({0: {0: [(0.25, 0, 1, True), (0.75, 0, 1, False)]}}), 0, gamma=1)
    assert (found.values[0], found.variances[0]) == pytest.approx((4, 12))


def test_policies_that_never_end_at_gamma_one():
    assert rr.policy_values(rr.gridworld("S . 5"), "left", gamma=1).values.tolist() == [0, 0, 0]
    with pytest.raises(ValueError, match=r"loop \(state \(0, 0\), action 'left'\)"):
        rr.policy_values(rr.gridworld("S . 5", step_cost=1), "left", gamma=1)
    bet = rr.policy_values(models.build({0: {0: [(0.5, 0, 1, False), (0.5, 0, -1, False)]}}), 0, gamma=1)
    assert (bet.values[0], bet.variances[0]) == (0, np.inf)


@pytest.mark.parametrize(
    "policy",
    [
        rr.solve(ROVER, gamma=0.5),
        rr.solve(ROVER, gamma=0.5).policy,
        rr.solve(ROVER, gamma=0.5).optimal,
        rr.solve(ROVER, gamma=0.5).to_dict()["policy"],
        [None, "left", "left", "left", "right", None],
        ["left"] * 4 + ["right"] * 2,
        {2: "left", 3: 0, 4: {"left": 1, "right": 0}, 5: "right"},
        lambda state: "right" if state > 4 else "left",
    ],
)
def test_ways_to_write_a_policy(policy):
    assert rr.policy_values(ROVER, policy, gamma=0.5).values.tolist() == [100, 50, 25, 12.5, 20, 40]


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        ("lft", "Did you mean left"),
        ("collect", "action 'collect' in state 2, which has only 'left', 'right'"),
        ({2: "left"}, "In state 3, the policy's probabilities add up to 0"),
        ({9: "left"}, "no state 9"),
        (np.full((6, 3), [0.6, 0.6, 0]), "In state 2, the policy's probabilities add up to 1.2"),
        (np.full((6, 3), [1.5, -0.5, 0]), "probability -0.5"),
        ([0, 0], "one action for each of the 6 states"),
        (rr.solve(ROVER, gamma=0.9, horizon=5), "has a horizon"),
        (rr.solve(SLIPPERY, gamma=0.9), "other states"),
    ],
)
def test_bad_policies(policy, message):
    with pytest.raises(ValueError, match=message):
        rr.policy_values(ROVER, policy, gamma=0.5)


@pytest.mark.parametrize("horizon", [None, 4])
def test_simulated_returns_have_the_exact_mean_and_variance(horizon):
    exact = rr.policy_values(SLIPPERY, "uniform", gamma=0.9, horizon=horizon)
    returns = rr.simulate(SLIPPERY, "uniform", episodes=100_000, max_steps=horizon, seed=0).returns(0.9)
    assert abs(returns.mean() - exact.start_value) < 4 * np.sqrt(exact.start_variance / len(returns))
    assert returns.var() == pytest.approx(exact.start_variance, rel=0.02)


def test_the_interval_closes_on_the_exact_value():
    exact, widths = rr.policy_values(SLIPPERY, "uniform", gamma=0.9).start_value, []
    for episodes in 100, 2500:
        samples = (rr.simulate(SLIPPERY, "uniform", episodes=episodes, seed=seed) for seed in range(30))
        intervals = [rr.evaluate(sample, gamma=0.9).policies[0] for sample in samples]
        assert sum(found.low < exact < found.high for found in intervals) >= 25
        widths.append(np.mean([found.high - found.low for found in intervals]))
    assert widths[1] < widths[0] / 4


@pytest.mark.parametrize("seed", range(5))
def test_outcomes_come_as_often_as_they_should(seed):
    chances = np.random.default_rng(seed).dirichlet(np.full(12, 0.4))
    mdp = models.build({0: {0: [(p, 0, index, True) for index, p in enumerate(chances)]}})
    counts = np.bincount(rr.simulate(mdp, 0, episodes=100_000, start=0, seed=seed).rewards.astype(int), minlength=12)
    assert (np.abs(counts - 1e5 * chances) < 5 * np.sqrt(1e5 * chances) + 1).all()


def test_episodes_join_up_across_batches():
    steps = walk(SLIPPERY, "uniform", episodes=60_000, max_steps=20, seed=0)
    inner = np.setdiff1d(np.arange(len(steps.states)), steps.offsets[:-1])
    assert len(inner) > 1 << 18
    np.testing.assert_array_equal(steps.states[inner], steps.next_states[inner - 1])
    assert (steps.states[steps.offsets[:-1]] == 0).all()
    np.testing.assert_array_equal(steps.terminated, SLIPPERY.terminal[steps.next_states[steps.offsets[1:] - 1]])
    assert (np.diff(steps.offsets)[~steps.terminated] == 20).all()
    assert (
        rr.simulate(rr.named_model("forever"), "alternate", episodes=2, max_steps=700_001).returns(1).tolist()
        == [350_001] * 2
    )


def test_an_end_on_the_last_allowed_step_is_no_cut():
    ends = [rr.simulate(ROVER, "left", episodes=1, max_steps=limit).ends[0] for limit in (3, 4)]
    assert ends == [End.TRUNCATED, End.TERMINATED]


def test_seeds():
    first, again, other = (rr.simulate(SLIPPERY, "uniform", episodes=20, seed=seed) for seed in (1, 1, 2))
    with interpreted():
        slow = rr.simulate(SLIPPERY, "uniform", episodes=20, seed=1)
    assert first.rewards.tolist() == again.rewards.tolist() == slow.rewards.tolist() != other.rewards.tolist()


def test_too_many_steps_of_an_endless_model_are_refused_before_any_is_drawn(monkeypatch):
    monkeypatch.delattr("rlreturns.mdp.sampling.Sampler.batches")
    with pytest.raises(ValueError, match="more than 200,000,000 steps"):
        rr.simulate(rr.named_model("forever"), "uniform", episodes=10**6, max_steps=10**6)


def test_simulation_never_hangs(monkeypatch):
    with pytest.raises(ValueError, match=r"never end.*action 'left'.*max_steps"):
        rr.simulate(rr.gridworld("S . 5"), "left", episodes=1)
    with pytest.raises(ValueError, match="no start state"):
        rr.simulate(rr.gridworld(". . 5"), "right", episodes=1)
    monkeypatch.setattr(sampling, "MOST_STEPS", 1 << 20)
    rare = models.build({0: {0: [(1e-15, 0, 1, True), (1, 0, 1, False)]}})
    with pytest.raises(ValueError, match="takes more than"):
        rr.simulate(rare, 0, episodes=1, start=0, seed=0)


def transitions(mdp, **options):
    steps = walk(mdp, "uniform", **options)
    for low, high, ended in zip(steps.offsets, steps.offsets[1:], steps.terminated, strict=False):
        yield [
            (steps.states[t], steps.rewards[t], steps.next_states[t], ended and t == high - 1) for t in range(low, high)
        ]


@pytest.mark.parametrize("lam", [0, 1e-4, 0.5, 0.95, 1])
def test_td_lambda_equals_the_textbook_algorithm(lam):
    options, gamma, alpha = {"episodes": 60, "max_steps": 40, "seed": 3}, 0.9, 0.2
    values, unit = np.zeros(SLIPPERY.n_states), np.eye(SLIPPERY.n_states)
    for episode in transitions(SLIPPERY, **options):
        trace, old = np.zeros_like(values), 0
        for state, reward, following, over in episode:
            value, future = values[state], 0 if over else values[following]
            trace = gamma * lam * trace + (1 - alpha * gamma * lam * trace[state]) * unit[state]
            values += alpha * (reward + gamma * future - old) * trace - alpha * (value - old) * unit[state]
            old = future
    found = rr.td_lambda(SLIPPERY, "uniform", gamma=gamma, lam=lam, alpha=alpha, checkpoints=7, **options)
    np.testing.assert_allclose(found.values, values, atol=1e-9)


def test_monte_carlo_is_the_mean_of_the_returns():
    episodes = rr.simulate(SLIPPERY, "uniform", episodes=200, seed=4)
    returns = np.concatenate([rr.discounted_returns(rewards, gamma=0.9) for rewards in episodes])
    states = walk(SLIPPERY, "uniform", episodes=200, seed=4).states
    found = rr.monte_carlo(SLIPPERY, "uniform", gamma=0.9, episodes=200, seed=4)
    for state in np.unique(states):
        assert found.values[state] == pytest.approx(returns[states == state].mean())
    assert (found.episodes[-1], found.steps[-1], found.history.shape) == (200, episodes.steps, (100, SLIPPERY.n_states))
    assert found.errors[-1] == pytest.approx(np.sqrt(np.mean((found.values - found.exact)[~SLIPPERY.terminal] ** 2)))


@pytest.mark.parametrize("options", [{}, {"lam": 0}, {"lam": 0.8}])
@pytest.mark.parametrize(
    ("mdp", "gamma", "max_steps"), [(SLIPPERY, 1, None), (rr.MDP.from_pairs(*models.random_pairs(10)), 0.9, 30)]
)
def test_learners_close_on_the_exact_values(mdp, gamma, max_steps, options):
    learner = rr.td_lambda if options else rr.monte_carlo
    found = learner(
        mdp, "uniform", gamma=gamma, episodes=500_000, max_steps=max_steps, seed=0, checkpoints=1000, **options
    )
    np.testing.assert_array_equal(found.exact, rr.policy_values(mdp, "uniform", gamma=gamma).values)
    assert found.errors[-1] < min(0.05, found.errors[0] / 5)
