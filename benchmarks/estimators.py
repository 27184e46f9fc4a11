"""Times the estimators beside their peers, and prints the tables of docs/speed.md.

Run `make benchmark`, or `python -m benchmarks.estimators [TABLE...]` with names from `TABLES`.
"""

import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from statistics import geometric_mean

import jax
import numba
import numpy as np
import rlax
import torch

import rlreturns as rr
from benchmarks import estimator_peers as peers
from benchmarks.rollouts import GAMMA, LAM, ODD_SHAPES, SHAPES, TOKENS, label, our_arguments, ours, rollout
from benchmarks.timing import microseconds, print_header, print_row, race
from rlreturns.backends.threads import in_parallel, thread_count


@numba.njit(nogil=True)
def _stream(rewards, values, one_flag, other_flag, first, second):
    for i in range(len(rewards)):
        first[i] = rewards[i] + np.float32(one_flag[i] | other_flag[i])
        second[i] = values[i] + rewards[i]


def streaming(data):
    """Return calls that only read rewards, values and flags and write two new arrays: on one thread, and on all."""
    inputs = [
        data.rewards.ravel(),
        data.values.ravel(),
        *(x.ravel().view("u1") for x in (data.terminated, data.truncated)),
    ]
    size = data.rewards.size

    def call(parts):
        arrays = *inputs, *np.empty((2, size), data.rewards.dtype)
        if parts == 1:
            return _stream(*arrays)
        return in_parallel(lambda i: _stream(*(x[size * i // parts : size * (i + 1) // parts] for x in arrays)), parts)

    return {"one thread": partial(call, 1), "all threads": partial(call, thread_count())}


def checked(estimator, data, makers):
    """Return the peers' calls, having seen that each gives our numbers on the job that it does."""
    flat = {
        name: getattr(data, name) for name in our_arguments(estimator, data)[0] if name not in ("mask", "truncated")
    }
    options = our_arguments(estimator, data)[1] | {
        "axis": 0,
        "terminated": data.terminated,
        "bootstrap": data.bootstrap,
    }
    wanted = getattr(rr, estimator)(**flat | options)
    calls = {}
    for name, make in makers.items():
        if made := make(data):
            calls[name], targets = made
            np.testing.assert_allclose(
                targets(calls[name]()),
                np.atleast_2d(wanted[-1] if isinstance(wanted, tuple) else wanted),
                atol=2e-3,
                err_msg=name,
            )
    return calls


def gae_table(shapes, dtype, names):
    print_header(f"GAE, {dtype}", *names, "rlreturns", "streaming", "against the best peer")
    ratios = []
    for shape in shapes:
        data = rollout(shape, dtype)
        calls = checked("gae", data, {name: peers.GAE_PEERS[name] for name in names})
        times = race({**calls, "ours": ours("gae", data), **streaming(data)})
        ratios.append(min(times[name] for name in calls) / times["ours"])
        cells = [*map(times.get, names), times["ours"], min(times["one thread"], times["all threads"])]
        print_row(label(shape), *map(microseconds, cells), f"{ratios[-1]:.1f}x")
    print(f"\nGeometric mean: {geometric_mean(ratios):.1f}x")


def others_table():
    shapes = [(128, 8), (2048, 16), (24, 4096), (1024, 1024), (1_000_000, 1)]
    print_header("rlreturns, and against rlax", *map(label, shapes))
    for estimator in list(peers.RLAX)[1:]:
        cells = []
        for data in map(rollout, shapes):
            calls = checked(estimator, data, {"rlax": partial(peers.rlax_call, estimator)})
            times = race({**calls, "ours": ours(estimator, data)})
            cells.append(f"{microseconds(times['ours'])} ({times['rlax'] / times['ours']:.1f}x)")
        print_row(f"`{estimator}`", *cells)
    for n in (2, 50, 1000):
        times = [race({"ours": ours("n_step_returns", rollout(shape), n=n)})["ours"] for shape in shapes]
        print_row(f"`n_step_returns`, n = {n}", *map(microseconds, times))


def torch_table():
    print_header("GAE on CPU tensors", "TorchRL's best", "rlreturns", "against TorchRL")
    for shape in SHAPES:
        data = rollout(shape)
        made = {kind: peers.torchrl_gae(data, vectorised=kind, truncation=True) for kind in (False, True)}
        times = race(
            {**{kind: call[0] for kind, call in made.items() if call}, "ours": ours("gae", data, torch.from_numpy)}
        )
        ours_time = times.pop("ours")
        best = min(times.values())
        print_row(label(shape), microseconds(best), microseconds(ours_time), f"{best / ours_time:.0f}x")


def _rlax_with_truncation(d):
    """GAE through rlax's lambda returns, whose lambda for each step stops the trace at a truncation."""
    lam = LAM * ~(d["terminated"] | d["truncated"])
    dtype = d["rewards"].dtype
    discounts = (GAMMA * ~d["terminated"]).astype(dtype)
    targets = rlax.lambda_returns(d["rewards"], discounts, d["bootstrap"], lam.astype(dtype))
    return targets - d["values"], targets


def jax_table():
    print_header("GAE under jit", "rlax", "rlreturns", "against rlax")
    for shape in [shape for shape in SHAPES if shape != TOKENS] + ODD_SHAPES[::2]:
        arrays, options = our_arguments("gae", rollout(shape))
        calls = {
            "rlax": peers.jitted(jax.vmap(_rlax_with_truncation, 1, 1), arrays),
            "ours": peers.jitted(lambda d, options=options: rr.gae(**d, **options), arrays),
        }
        np.testing.assert_allclose(calls["rlax"](), calls["ours"](), atol=1e-4)
        times = race(calls, rounds=9)
        print_row(label(shape), *map(microseconds, times.values()), f"{times['rlax'] / times['ours']:.1f}x")


def start_table():
    def seconds(arguments, **environment):
        start = time.perf_counter()
        subprocess.run([sys.executable, *arguments], env=os.environ | environment, check=True, capture_output=True)
        return time.perf_counter() - start

    first = ["-c", "import rlreturns as rr; rr.gae([1.0], [1.0], gamma=0.9, lam=0.9, bootstrap=0)"]
    print_header("A new process", "seconds")
    with tempfile.TemporaryDirectory() as cache:
        print_row("first result, no cache", f"{seconds(first, NUMBA_CACHE_DIR=cache):.2f}")
        for name, arguments in {
            "first result, warm cache": first,
            "`import numpy`": ["-c", "import numpy"],
            "`import numpy, rlreturns`": ["-c", "import numpy, rlreturns"],
            "`rlreturns explain`": ["-m", "rlreturns", "explain", "-1", "0", "4", "--gamma", "0.5"],
        }.items():
            print_row(name, f"{sorted(seconds(arguments, NUMBA_CACHE_DIR=cache) for _ in range(5))[2]:.3f}")


FASTEST = ["Tianshou", "rlax, jit", "rlox"]
TABLES = {
    "gae": partial(gae_table, SHAPES, "float32", list(peers.GAE_PEERS)),
    "odd": partial(gae_table, ODD_SHAPES, "float32", FASTEST),
    "float64": partial(gae_table, SHAPES, "float64", FASTEST),
    "others": others_table,
    "torch": torch_table,
    "jax": jax_table,
    "start": start_table,
}

if __name__ == "__main__":
    for table in sys.argv[1:] or TABLES:
        TABLES[table]()
