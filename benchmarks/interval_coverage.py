"""How often the default 95% interval holds the true value, and how often equal policies get a verdict.

Run `python -m benchmarks.interval_coverage [means | tasks | verdicts]`.
Every trial goes through `rr.evaluate` or `rr.compare`.
"""

import sys
from functools import partial

import numpy as np
from scipy import stats

import rlreturns as rr
from benchmarks.timing import print_header, print_row
from rlreturns.episodes import Episodes

GAMMA = 0.99


def scores(values, **labels):
    """Return one-step episodes with these returns."""
    return Episodes(np.ravel(values), np.arange(np.size(values) + 1), labels=labels)


def normal(rng, episodes):
    return scores(rng.normal(10, 1, episodes))


def lognormal(rng, episodes):
    return scores(rng.lognormal(0, 1, episodes))


def seeds(rng, runs, episodes=20):
    values = rng.normal(10, 1, (runs, 1)) + rng.normal(0, 1, (runs, episodes))
    return scores(values, run=np.repeat(np.arange(runs), episodes))


def collapses(rng, runs, episodes=20):
    """Return runs that each learn or collapse, at even odds."""
    values = rng.choice([10, 100], (runs, 1)) + rng.normal(0, 1, (runs, episodes))
    return scores(values, run=np.repeat(np.arange(runs), episodes))


def successes(rng, episodes, chance=0.9):
    return scores(rng.random(episodes) < chance)


def prizes(rng, episodes, chance=0.9, runs=1, shrinks=0.0):
    """Return episodes of 10 to 30 steps whose last step pays a prize or nothing."""
    lengths = rng.integers(10, 31, episodes)
    offsets = np.concatenate([[0], np.cumsum(lengths)])
    rewards = np.zeros(offsets[-1])
    rewards[offsets[1:] - 1] = (rng.random(episodes) < chance) * (1 - shrinks * lengths)
    return Episodes(rewards, offsets, labels={"run": np.arange(episodes) % runs} if runs > 1 else {})


def prize_value(chance=0.9, shrinks=0.0):
    lengths = np.arange(10, 31)
    return chance * np.mean(GAMMA ** (lengths - 1) * (1 - shrinks * lengths))


def final_scores(rng, episodes):
    """Return episodes of 10 to 30 steps whose last step pays a score, which is worth about 10 at the start."""
    log = prizes(rng, episodes, chance=1)
    log.rewards[log.offsets[1:] - 1] = rng.normal(10, 1, episodes) / GAMMA ** (log.lengths - 1)
    return log


def disasters(rng, episodes):
    return scores(rng.normal(10, 1, episodes) - 100 * (rng.random(episodes) < 0.05))


def balancing(rng, episodes):
    """Return episodes that pay 1 a step for 300 to 500 steps, or once in ten for 10."""
    lengths = np.where(rng.random(episodes) < 0.1, 10, rng.integers(300, 501, episodes))
    return Episodes(np.ones(lengths.sum()), np.concatenate([[0], np.cumsum(lengths)]))


def balancing_value():
    return (1 - 0.1 * GAMMA**10 - 0.9 * np.mean(GAMMA ** np.arange(300, 501))) / (1 - GAMMA)


def puzzles(rng, tasks):
    """Return one episode for each task. The chance of success runs from 0.5 to 1 over the tasks."""
    return scores(rng.random(tasks) < np.linspace(0.5, 1, tasks), task=np.arange(tasks))


def suite(rng, runs, tasks=8, luck=0.0):
    """Return a score for each run and task. `luck` is the spread of what a run carries to all tasks."""
    values = np.linspace(-2, 2, tasks) + rng.normal(0, 1, (runs, tasks)) + rng.normal(0, luck, (runs, 1))
    return scores(10 + values, run=np.repeat(np.arange(runs), tasks), task=np.tile(np.arange(tasks), runs))


# Each is a name, a function from a generator to episodes, and the true value.
TARGETS = [
    ("normal, 5 episodes", partial(normal, episodes=5), 10),
    ("5 seeds that differ, 20 episodes each", partial(seeds, runs=5), 10),
    ("lognormal, 10 episodes", partial(lognormal, episodes=10), np.exp(0.5)),
    ("success 9 times in 10, 10 episodes", partial(successes, episodes=10), 0.9),
    ("the same, the prize after 10 to 30 steps", partial(prizes, episodes=10), prize_value()),
]
OTHERS = [
    ("normal, 100 episodes", partial(normal, episodes=100), 10),
    ("3 seeds that differ, 20 episodes each", partial(seeds, runs=3), 10),
    ("lognormal, 5 episodes", partial(lognormal, episodes=5), np.exp(0.5)),
    ("lognormal, 100 episodes", partial(lognormal, episodes=100), np.exp(0.5)),
    ("a late prize 99 times in 100, 50 episodes", partial(prizes, episodes=50, chance=0.99), prize_value(0.99)),
    ("a late prize 3 times in 10, 10 episodes", partial(prizes, episodes=10, chance=0.3), prize_value(0.3)),
    ("a late prize that shrinks, 10 episodes", partial(prizes, episodes=10, shrinks=0.01), prize_value(shrinks=0.01)),
    ("a late prize, 3 seeds of 5 episodes", partial(prizes, episodes=15, runs=3), prize_value()),
    ("a final score after 10 to 30 steps, 5 episodes", partial(final_scores, episodes=5), 10),
    ("300 to 500 steps, or a fall once in 10, 10 episodes", partial(balancing, episodes=10), balancing_value()),
    ("20 tasks of one episode each", partial(puzzles, tasks=20), 0.75),
    ("normal with a loss of 100 once in 20, 10 episodes", partial(disasters, episodes=10), 5),
    ("the same, 100 episodes", partial(disasters, episodes=100), 5),
    ("5 seeds on 8 tasks, each lucky on all or none", partial(suite, runs=5, luck=1), 10),
]
EQUALS = [
    ("normal, 5 episodes", [partial(normal, episodes=5)]),
    ("normal, 100 episodes", [partial(normal, episodes=100)]),
    ("normal, 3 episodes against 30", [partial(normal, episodes=3), partial(normal, episodes=30)]),
    ("5 seeds that differ", [partial(seeds, runs=5)]),
    ("one policy of 1 seed, the rest of 5", [partial(seeds, runs=1)] + [partial(seeds, runs=5)] * 9),
    ("lognormal, 10 episodes", [partial(lognormal, episodes=10)]),
    ("lognormal, 10 episodes against 100", [partial(lognormal, episodes=10), partial(lognormal, episodes=100)]),
    ("a late prize, 10 episodes", [partial(prizes, episodes=10)]),
    ("20 tasks of one episode each", [partial(puzzles, tasks=20)]),
    ("3 seeds that each learn or collapse", [partial(collapses, runs=3)]),
    ("5 seeds that each learn or collapse", [partial(collapses, runs=5)]),
]


def coverage(draw, truth, trials, seed=0):
    """Return the coverage, that of a t interval over the pooled episodes, and the ratio of their mean widths."""
    rng = np.random.default_rng(seed)
    ours, plain = [], []
    for _ in range(trials):
        episodes = draw(rng)
        row = rr.evaluate(episodes, gamma=GAMMA, resamples=100).policies[0]
        returns = episodes.returns(GAMMA)
        ours.append((row.low, row.high))
        plain.append((returns.mean(), returns.std(ddof=1) / np.sqrt(len(returns))))
    (low, high), (mean, error) = np.array(ours, dtype=float).T, np.transpose(plain)
    margin = stats.t.ppf(0.975, len(returns) - 1) * error
    width = np.nanmean(high - low) / (2 * margin.mean())
    return np.mean((low <= truth) & (truth <= high)), np.mean(np.abs(mean - truth) <= margin), width


def middle_coverage(runs, trials, luck=0.0, seed=0):
    """Return the coverage of the interquartile mean's interval, and of the probability of improvement's."""
    rng = np.random.default_rng(seed)
    held = []
    for _ in range(trials):
        result = rr.compare({name: suite(rng, runs, luck=luck) for name in "ab"}, gamma=GAMMA, resamples=2000)
        row, pair = result.policies[0], result.pairs[0]
        held.append((row.iqm_low <= 10 <= row.iqm_high, pair.improvement_low <= 0.5 <= pair.improvement_high))
    return np.mean(held, axis=0)


def false_verdicts(draws, policies, trials, seed=0):
    """Return the shares of comparisons of equal policies that call some pair "better", and "better" or "worse"."""
    rng = np.random.default_rng(seed)
    found = []
    for _ in range(trials):
        logs = {index: draws[index % len(draws)](rng) for index in range(policies)}
        result = rr.compare(logs, gamma=GAMMA, resamples=100)
        verdicts = {pair.verdict for pair in result.pairs}
        found.append(("better" in verdicts, bool(verdicts & {"better", "worse"})))
    return np.mean(found, axis=0)


def means():
    print_header("Data", "Coverage", "Plain t over episodes", "Width against t")
    for cases, trials in ((TARGETS, 10_000), (OTHERS, 4000)):
        for name, draw, truth in cases:
            ours, plain, width = coverage(draw, truth, trials)
            print_row(name, f"{ours:.1%}", f"{plain:.1%}", f"{width:.2f}")


def tasks():
    print_header("Runs on 8 tasks", "Interquartile mean", "Probability of improvement")
    for runs, luck in ((3, 0), (5, 0), (10, 0), (20, 0), (5, 1), (10, 1)):
        name = f"{runs}, each lucky on all tasks or none" if luck else runs
        print_row(name, *(f"{share:.1%}" for share in middle_coverage(runs, 2000, luck)))


def verdicts():
    print_header("Equal policies", '2: "better"', "2: either", '10: "better"', "10: either")
    for name, draws in EQUALS:
        shares = [*false_verdicts(draws, 2, 4000), *false_verdicts(draws, 10, 500)]
        print_row(name, *(f"{share:.1%}" for share in shares))


if __name__ == "__main__":
    for table in sys.argv[1:] or ["means", "tasks", "verdicts"]:
        {"means": means, "tasks": tasks, "verdicts": verdicts}[table]()
