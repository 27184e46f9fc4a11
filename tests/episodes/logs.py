"""Random episodes, the ways of laying them out as a log, and their returns by definition."""

import csv

import numpy as np


def random_episodes(rng, count, longest=12):
    """Return episodes as lists of rows. Each ends terminated or truncated."""
    episodes = []
    for number in range(count):
        length, terminal = int(rng.integers(1, longest + 1)), bool(rng.integers(2))
        episodes.append(
            [
                {
                    "episode": number,
                    "step": step,
                    "reward": round(float(rng.normal()), 3),
                    "terminated": terminal and step == length - 1,
                    "truncated": not terminal and step == length - 1,
                    "v": round(float(rng.normal()), 3),
                    "v_next": round(float(rng.normal()), 3),
                    "dt": float(rng.choice([0, 0.5, 1, 3])),
                }
                for step in range(length)
            ]
        )
    return episodes


def annotate(episodes, gamma, lam=0.0, timed=False):
    """Add each row's expected results, as forward sums."""
    for rows in episodes:
        times = np.cumsum([0] + [row["dt"] if timed else 1 for row in rows])
        after = [row["v"] for row in rows[1:]] + [0 if rows[-1]["terminated"] else rows[-1]["v_next"]]
        errors = [
            row["reward"] + gamma ** (times[t + 1] - times[t]) * after[t] - row["v"] for t, row in enumerate(rows)
        ]
        for t, row in enumerate(rows):
            weights = {k: gamma ** (times[k] - times[t]) for k in range(t, len(rows))}
            row["want_return"] = sum(weight * rows[k]["reward"] for k, weight in weights.items())
            row["want_tail_weight"] = 0.0 if rows[-1]["terminated"] else gamma ** (times[-1] - times[t])
            row["want_td_error"] = errors[t]
            row["want_advantage"] = sum(weight * lam ** (k - t) * errors[k] for k, weight in weights.items())
            row["want_step"], row["want_episode"] = t, row["episode"]
    return episodes


def laid_out(rng, episodes, layout, envs=3):
    """Return the rows `contiguous`, `interleaved` at random among environments, or `shuffled`."""
    lanes = [[row | {"env": env} for rows in episodes[env::envs] for row in rows] for env in range(envs)]
    if layout == "interleaved":
        turns = rng.permutation([env for env, lane in enumerate(lanes) for _ in lane])
        queues = list(map(iter, lanes))
        return [next(queues[env]) for env in turns]
    rows = [row | {"env": 0} for rows in episodes for row in rows]
    return [rows[index] for index in rng.permutation(len(rows))] if layout == "shuffled" else rows


def columns(rows, without=()):
    return {name: [row[name] for row in rows] for name in rows[0] if name not in without}


def read_csv(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def rewards(episodes):
    return [episode.tolist() for episode in episodes]


def ends(episodes):
    return "".join("TCUO"[end] for end in episodes.ends)  # Terminated, cut, unknown, open.
