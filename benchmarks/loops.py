"""Times crossovers, and the commands explain, demo and verify from a new process."""

import os
import statistics
import subprocess
import sys
import tempfile
import time

import numpy as np

import rlreturns as rr
from benchmarks.timing import print_header, print_row

COMMANDS = {
    "explain": "explain -1 0 4 --gamma 0.5",
    "demo": "demo",
    "verify, NumPy GAE": "verify benchmarks.loops:gae",
}


def gae(rewards, values, next_values, terminated, truncated, gamma, lam):
    advantages, running = np.zeros(len(rewards)), 0.0
    for t in reversed(range(len(rewards))):
        delta = rewards[t] + (0 if terminated[t] else gamma * next_values[t]) - values[t]
        advantages[t] = running = delta + (0 if terminated[t] or truncated[t] else gamma * lam * running)
    return advantages


def crossovers():
    rng = np.random.default_rng(0)
    counts = rng.integers(10, size=10_000)
    pairs = {
        "10 random steps": rng.normal(size=(2, 10)),
        "10,000 random steps": rng.normal(size=(2, 10_000)),
        "10,000 steps against the same, shuffled": (counts, rng.permutation(counts)),
        "10,000 steps with a fourfold tie at gamma 1": (np.convolve(counts[4:], [1, -4, 6, -4, 1]), [0]),
        "8,192 Thue-Morse steps: a 13-fold tie": ([(-1) ** step.bit_count() for step in range(8192)], [0]),
    }
    print_header("crossovers", "ms")
    for name, pair in pairs.items():
        times = []
        while len(times) < 9 and sum(times) < 1:
            start = time.perf_counter()
            rr.crossovers(*pair)
            times.append(time.perf_counter() - start)
        print_row(name, f"{statistics.median(times) * 1e3:.1f}")


def commands():
    def seconds(arguments, cache):
        start = time.perf_counter()
        command = [sys.executable, "-m", "rlreturns", *arguments.split()]
        subprocess.run(command, env=os.environ | {"NUMBA_CACHE_DIR": cache}, check=True, capture_output=True)
        return time.perf_counter() - start

    print_header("command", "no cache, s", "warm, s")
    for name, arguments in COMMANDS.items():
        with tempfile.TemporaryDirectory() as cache:
            cold, *warm = (seconds(arguments, cache) for _ in range(4))
        print_row(name, f"{cold:.2f}", f"{statistics.median(warm):.2f}")


if __name__ == "__main__":
    crossovers()
    commands()
