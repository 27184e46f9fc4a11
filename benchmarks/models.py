"""Time known models: python -m benchmarks.models [solve] [million] [breakpoints] [sampling] [commands]"""

import contextlib
import os
import resource
import signal
import subprocess
import sys
import tempfile
import time
from functools import partial

import numpy as np
from scipy import sparse, stats

import rlreturns as rr
from benchmarks.timing import print_header, print_row, race

TOL = 1e-6


def random_model(size, successors=3, actions=4):
    random, pairs = np.random.default_rng(0), size * actions
    chances = random.dirichlet(np.ones(successors), pairs).ravel()
    columns = random.integers(size, size=pairs * successors, dtype=np.int32)
    matrix = sparse.csr_array((chances, columns, np.arange(pairs + 1, dtype=np.int32) * successors), (pairs, size))
    matrix.sum_duplicates()
    states, taken = np.divmod(np.arange(pairs), actions)
    return rr.MDP.from_pairs(matrix, random.random(pairs), states, taken, start="uniform")


def grid(side, goals=1, walls=0.0, slip=0.2, **options):
    """One goal lies in a corner. Several lie anywhere, with different prizes."""
    random = np.random.default_rng(0)
    cells = np.where(random.random(side * side) < walls, "#", ".")
    cells[random.choice(side * side, goals, replace=False) if goals > 1 else [-1]] = np.arange(goals) % 9 + 1
    cells[0] = "S"
    return rr.gridworld(["".join(row) for row in cells.reshape(side, side)], slip=slip, **options)


def endless_grid(side):
    """Nothing ends, and every cell pays its own reward: the hardest kind of grid for sweeps."""
    moves = rr.gridworld(["." * side] * side, slip=0.2)
    rewards = np.random.default_rng(0).random(moves.n_states)[moves.pair_states]
    return rr.MDP.from_pairs(moves.system.matrix, rewards, moves.pair_states, moves.pair_actions)


def maze(rooms, slip):
    """One way between any two cells, dug depth first, with the goal in a corner."""
    random, cells = np.random.default_rng(0), np.full((2 * rooms - 1,) * 2, "#")
    path, cells[0, 0] = [(0, 0)], "S"
    while path:
        y, x = path[-1]
        near = [(y - 2, x), (y + 2, x), (y, x - 2), (y, x + 2)]
        if fresh := [at for at in near if 0 <= min(at) <= max(at) < len(cells) and cells[at] == "#"]:
            path.append(to := fresh[random.integers(len(fresh))])
            cells[to] = cells[(y + to[0]) // 2, (x + to[1]) // 2] = "."
        else:
            path.pop()
    cells[-1, -1] = "G"
    return rr.gridworld(["".join(row) for row in cells], slip=slip)


def queue(size):
    """A chain: a faster server costs more, and so does a longer queue."""
    states, speeds = np.divmod(np.arange(size * 3), 3)
    served = 0.25 + 0.15 * speeds
    chances = np.stack([served, 0.65 - served, np.full(len(states), 0.35)], axis=1)
    columns = np.clip(states[:, None] + [-1, 0, 1], 0, size - 1)
    matrix = sparse.coo_array((chances.ravel(), (np.repeat(np.arange(size * 3), 3), columns.ravel())))
    return rr.MDP.from_pairs(matrix, -states / size - 0.01 * speeds**2, states, speeds)


def forest(size):
    """A stand grows older unless it burns or is cut, so every state leads back to the first."""
    ages = np.arange(size)
    young = sparse.csr_array((np.ones(size), (ages, 0 * ages)), (size, size))
    older = sparse.csr_array((np.ones(size), (ages, np.minimum(ages + 1, size - 1))), (size, size))
    return rr.MDP.from_arrays([0.99 * older + 0.01 * young, young], np.stack([0 * ages, np.log1p(ages) ** 3], axis=1))


def inventory(capacity, largest_order=20):
    """Order up to some amount, and sell to a Poisson demand: many actions, each with many outcomes."""
    stock, order = np.divmod(np.arange((capacity + 1) * largest_order), largest_order)
    demand = np.arange(25)
    chances = stats.poisson.pmf(demand, 8) / stats.poisson.cdf(demand[-1], 8)
    held = np.minimum(stock + order, capacity)
    left = np.maximum(held[:, None] - demand, 0)
    rewards = 3 * (held[:, None] - left) @ chances - order - 5 * (order > 0) - 0.05 * held
    entries = np.tile(chances, len(stock)), (np.repeat(np.arange(len(stock)), len(demand)), left.ravel())
    return rr.MDP.from_pairs(sparse.coo_array(entries), rewards, stock, order)


def shuffled(mdp):
    """The same model with its states in no order, as when it is counted from a log."""
    places = np.random.default_rng(0).permutation(mdp.n_states)
    first, next_states, chances, _, _ = mdp.outcomes
    matrix = sparse.csr_array((chances, places[next_states], first))
    return rr.MDP.from_pairs(matrix, mdp.rewards, places[mdp.pair_states], np.maximum(mdp.pair_actions, 0))


def dense(size, actions):
    random = np.random.default_rng(0)
    return rr.MDP.from_arrays(random.dirichlet(np.ones(size), (size, actions)), random.random((size, actions)))


def quantecon_methods(mdp, gamma):
    """QuantEcon's methods on its better layout, with one absorbing state for the ends. Its error is epsilon / 2."""
    from quantecon.markov import DiscreteDP

    matrix, rewards, states, actions = mdp.system.matrix, mdp.rewards, mdp.pair_states, np.maximum(mdp.pair_actions, 0)
    if mdp.system.ending.any():
        matrix = sparse.block_array(
            [[matrix, sparse.csr_array(mdp.system.ending[:, None])], [None, sparse.eye_array(1)]]
        )
        rewards, states, actions = np.append(rewards, 0), np.append(states, mdp.n_states), np.append(actions, 0)
    full = matrix.nnz > 0.2 * np.prod(matrix.shape)
    peer = DiscreteDP(rewards, matrix.toarray() if full else sparse.csr_matrix(matrix), gamma, states, actions)
    run = partial(peer.solve, epsilon=2 * TOL, max_iter=10**6)
    methods = {f"modified, k={k}": partial(run, "modified_policy_iteration", k=k) for k in (20, 5, 10, 50, 200)}
    methods["value iteration"] = partial(run, "value_iteration")
    if mdp.n_states <= 2500 or mdp.system.is_local:  # Otherwise one factorisation takes minutes.
        methods["policy iteration"] = partial(run, "policy_iteration", max_iter=50)  # On ties it can cycle for ever.
    return methods


def fastest(methods, values):
    """Return the name of the quickest method that finds these values. Each is stopped once it is behind."""

    def stop(*_):
        raise TimeoutError

    signal.signal(signal.SIGALRM, stop)
    times = {}
    for name, call in methods.items():
        with contextlib.suppress(TimeoutError):
            for _ in range(3):  # The first call may compile, and short ones are noisy.
                signal.setitimer(signal.ITIMER_REAL, min(times.values(), default=60) + 0.02)
                result, seconds = timed(call)
                signal.setitimer(signal.ITIMER_REAL, 0)
                if np.abs(result.v[: len(values)] - values).max() <= 2 * TOL:
                    times[name] = min(seconds, times.get(name, seconds))
                if seconds > 0.05:
                    break
    return min(times, key=times.get)


MODELS = [
    ("random, 100 states", partial(random_model, 100), [0.95]),
    ("random, 1,000 states", partial(random_model, 1000), [0.95]),
    ("random, 100,000 states", partial(random_model, 100_000), [0.95, 0.99]),
    ("random, 20,000 states, 10 successors", partial(random_model, 20_000, 10), [0.999]),
    ("random, 20,000 states, 1 successor", partial(random_model, 20_000, 1), [0.99]),
    ("dense, 500 states, 10 actions", partial(dense, 500, 10), [0.95]),
    ("Taxi", partial(rr.MDP.from_gymnasium, "Taxi-v4"), [0.99]),
    ("slippery 20 x 20, step cost", partial(grid, 20, step_cost=0.04), [0.95]),
    ("slippery 100 x 100", partial(grid, 100), [0.9, 0.999]),
    ("slippery 300 x 300", partial(grid, 300), [0.99]),
    ("200 x 200, slip 2/3, walls, 5 goals, step cost", partial(grid, 200, 5, 0.15, 2 / 3, step_cost=0.01), [0.99]),
    ("150 x 150 with no end, random rewards", partial(endless_grid, 150), [0.99]),
    ("slippery maze, 101 x 101", partial(maze, 51, 0.2), [0.999]),
    ("queue, 10,000 states", partial(queue, 10_000), [0.95, 0.999]),
    ("slippery 100 x 100, states shuffled", lambda: shuffled(grid(100, 3, 0.1)), [0.99]),
    ("inventory, 1,000 states, 20 actions", partial(inventory, 999), [0.99]),
    ("forest, 10,000 states", partial(forest, 10_000), [0.99]),
]


def solve(models=MODELS):
    print_header("Model", "gamma", "rlreturns, ms", "QuantEcon's best, ms", "its method", "speed-up")
    for name, make, gammas in models:
        mdp = make()
        for gamma in gammas:
            ours, theirs = partial(rr.solve, mdp, gamma=gamma, tol=TOL), quantecon_methods(mdp, gamma)
            best = fastest(theirs, ours().values)
            times = race({"ours": ours, best: theirs[best]})
            milliseconds = (f"{times[contender] * 1e3:.2f}" for contender in ("ours", best))
            print_row(name, gamma, *milliseconds, best, f"{times[best] / times['ours']:.1f}x")


def timed(call):
    start = time.perf_counter()
    result = call()
    return result, time.perf_counter() - start


def million():
    print_header("A million states, gamma 0.99", "build, s", "solve, s", "peak memory, GB")
    sys.stdout.flush()
    for name in ("million_random", "million_grid"):
        subprocess.run([sys.executable, "-m", "benchmarks.models", name], check=True)


def _million(name, make):
    rr.solve(grid(20), gamma=0.9)
    mdp, building = timed(make)
    _, solving = timed(partial(rr.solve, mdp, gamma=0.99, tol=TOL))
    print_row(
        name, f"{building:.2f}", f"{solving:.2f}", f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.2f}"
    )


def breakpoints():
    print_header("Model", "breakpoints", "seconds")
    lake = rr.MDP.from_gymnasium("FrozenLake8x8-v1")
    rr.breakpoints(lake)
    for name, mdp, exact in [
        ("FrozenLake 8x8", lake, False),
        ("FrozenLake 8x8, exact", lake, True),
        ("Taxi", rr.MDP.from_gymnasium("Taxi-v4"), False),
        ("random, 1,000 states", random_model(1000), False),
        ("slippery 20 x 20, 5 goals", grid(20, 5), False),
        ("slippery 50 x 50, 5 goals", grid(50, 5), False),
        ("random, 2,000 states", random_model(2000), False),
        ("random, 30 states, exact", random_model(30), True),
        ("slippery 50 x 50, 5 goals, walls, step cost", grid(50, 5, 0.15, step_cost=0.04), False),
    ]:
        found, seconds = timed(partial(rr.breakpoints, mdp, exact=exact))
        print_row(name, len(found), f"{seconds:.3f}")


def sampling():
    print_header("Million steps a second", "simulate", "Monte Carlo", "TD(0)", "TD(0.9)")
    for name, mdp, options in [
        ("rover", rr.named_model("rover"), {"episodes": 700_000}),
        ("FrozenLake 8x8", rr.MDP.from_gymnasium("FrozenLake8x8-v1"), {"episodes": 150_000}),
        ("slippery 100 x 100", grid(100), {"episodes": 5000, "max_steps": 1000}),
        ("random, 10,000 states", random_model(10_000), {"episodes": 5000, "max_steps": 1000}),
        ("random, 100,000 states", random_model(100_000), {"episodes": 10_000, "max_steps": 1000}),
    ]:
        steps = rr.simulate(mdp, "uniform", seed=0, **options).steps
        learners = [
            partial(rr.monte_carlo, gamma=0.95),
            *(partial(rr.td_lambda, gamma=0.95, lam=lam) for lam in (0, 0.9)),
        ]
        calls = [partial(call, mdp, "uniform", seed=0, **options) for call in (rr.simulate, *learners)]
        print_row(
            name, *(f"{steps / seconds / 1e6:.0f}" for seconds in race(dict(enumerate(calls)), rounds=2).values())
        )


def commands():
    print_header("Whole command, seconds", "first run", "later runs")
    for line in (
        "solve rover --gamma 0.5",
        "solve FrozenLake8x8-v1 --gamma 0.99",
        "breakpoints rover",
        "breakpoints FrozenLake8x8-v1",
    ):
        with tempfile.TemporaryDirectory() as cache:
            command, environment = (
                [sys.executable, "-m", "rlreturns", *line.split()],
                os.environ | {"NUMBA_CACHE_DIR": cache},
            )
            run = partial(subprocess.run, command, env=environment, check=True, capture_output=True)
            print_row(f"`{line}`", f"{timed(run)[1]:.2f}", f"{timed(run)[1]:.2f}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (solve, million, breakpoints, sampling, commands)}
    inner = {
        "million_random": partial(_million, "random", partial(random_model, 1_000_000)),
        "million_grid": partial(_million, "slippery 1000 x 1000", partial(grid, 1000)),
    }
    for name in sys.argv[1:] or parts:
        (parts | inner)[name]()
