"""The stratified bootstrap beside rliable's, and `rlreturns compare --report` on large logs.

Run `python -m benchmarks.evaluation [bootstrap | report | sizes]`.
"""

import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import rlreturns as rr
from benchmarks.interval_coverage import scores
from benchmarks.timing import print_header, print_row, race

# A small parent starts the command, since a child's peak memory counts from its parent's.
LAUNCH = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, capture_output=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""


def episodes_of(matrix):
    runs, tasks = np.indices(matrix.shape)
    return scores(matrix, run=runs.ravel(), task=tasks.ravel())


def bootstrap():
    """Time whole calls of `evaluate` and `compare` against the one statistic in rliable."""
    from benchmarks import rliable_peer as peer

    rng = np.random.default_rng(0)
    rows = []
    for runs, tasks in ((10, 26), (5, 57), (100, 26)):
        a = rng.lognormal(size=(runs, tasks))
        ours = partial(rr.evaluate, episodes_of(a), gamma=1, resamples=50_000)
        theirs = partial(peer.interquartile_mean, a, 50_000)
        rows.append((f"interquartile mean, {runs} x {tasks}, 50,000 resamples", ours, theirs))
    a, b = rng.lognormal(size=(2, 10, 26))
    ours = partial(rr.compare, {"a": episodes_of(a), "b": episodes_of(b)}, gamma=1, resamples=500)
    theirs = partial(peer.probability_of_improvement, a, b, 500)
    rows.append(("probability of improvement, 10 x 26, 500 resamples", ours, theirs))
    print_header("Runs x tasks", "rlreturns (ms)", "rliable (ms)", "Ratio")
    for name, ours, theirs in rows:
        ours_took, start = race({"ours": ours})["ours"], time.perf_counter()
        theirs()  # It takes seconds, so once will do.
        theirs_took = time.perf_counter() - start
        print_row(name, f"{ours_took * 1e3:.1f}", f"{theirs_took * 1e3:.0f}", f"{theirs_took / ours_took:.0f}x")


def write_log(path, policy, episodes, steps, columns):
    rng = np.random.default_rng(policy)
    lengths = rng.integers(steps // 2, steps * 3 // 2 + 1, episodes)
    episode = np.repeat(np.arange(episodes), lengths)
    step = np.arange(len(episode)) - np.repeat(np.cumsum(lengths) - lengths, lengths)
    reward = rng.normal(1 + 0.1 * policy * (step / steps - 0.4), 1).round(4)
    table = {"episode": episode, "reward": reward, "terminated": step == np.repeat(lengths - 1, lengths)}
    frame = pl.DataFrame(table | {name: episode // block % count for name, (block, count) in columns.items()})
    frame.write_csv(path) if path.suffix == ".csv" else frame.write_parquet(path)


def report():
    """Time the whole command on four policies, each in its own file, with a warm compilation cache."""
    cases = [
        ("100 episodes of 20 steps, CSV", 100, 20, "csv", {}),
        ("100,000 episodes of 20 steps, CSV", 100_000, 20, "csv", {}),
        ("100,000 episodes of 20 steps, Parquet", 100_000, 20, "parquet", {}),
        ("the same in 10 seeds and 20 tasks", 100_000, 20, "parquet", {"seed": (20, 10), "task": (1, 20)}),
        ("the same in 20 tasks, no seeds", 100_000, 20, "parquet", {"task": (1, 20)}),
        ("100,000 episodes of 100 steps, Parquet", 100_000, 100, "parquet", {}),
    ]
    print_header("Each of four policies", "Seconds", "Peak MB")
    for name, episodes, steps, suffix, columns in cases:
        with tempfile.TemporaryDirectory() as folder:
            paths = [Path(folder, f"policy{policy}.{suffix}") for policy in range(4)]
            for policy, path in enumerate(paths):
                write_log(path, policy, episodes, steps, columns)
            print_row(name, *command("compare", *paths, "--report", Path(folder, "report.html")))


def sizes():
    """Time two policies of five seeds, each in a CSV file. A first run has an empty compilation cache."""
    print_header(
        "Each policy",
        "rr.evaluate (ms)",
        "rr.compare (ms)",
        "The same from CSV (ms)",
        "evaluate (s)",
        "compare (s)",
        "With report (s)",
        "First run (s)",
    )
    for episodes, steps in ((10, 20), (500, 200), (5000, 200)):
        with tempfile.TemporaryDirectory() as folder:
            paths = [Path(folder, f"policy{policy}.csv") for policy in range(2)]
            for policy, path in enumerate(paths):
                write_log(path, policy, episodes, steps, {"seed": (1, 5)})
            log = rr.read_episodes(paths)
            calls = (rr.evaluate, log), (rr.compare, log), (rr.compare, paths)
            times = race({place: partial(*call, gamma=0.99) for place, call in enumerate(calls)})
            whole = ["compare", *paths, "--report", Path(folder, "report.html")]
            runs = [command("evaluate", *paths), command("compare", *paths), command(*whole)]
            runs.append(command(*whole, NUMBA_CACHE_DIR=folder))
            milliseconds = (f"{seconds * 1e3:.1f}" for seconds in times.values())
            print_row(f"{episodes:,} episodes of {steps} steps", *milliseconds, *(seconds for seconds, _ in runs))


def command(*arguments, **environment):
    """Return the seconds and the peak megabytes of a command at gamma 0.99."""
    line = [sys.executable, "-c", LAUNCH, sys.executable, "-m", "rlreturns", *arguments, "--gamma", "0.99"]
    start = time.perf_counter()
    kilobytes = int(subprocess.check_output(line, env=os.environ | environment))
    return round(time.perf_counter() - start, 1), round(kilobytes * 1024 / 1e6)


if __name__ == "__main__":
    for part in sys.argv[1:] or ["bootstrap", "report", "sizes"]:
        {"bootstrap": bootstrap, "report": report, "sizes": sizes}[part]()
