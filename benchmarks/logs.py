"""Time returns on logs beside Polars' `ewm_sum`, in process and as whole commands, and measure streaming's memory.

python -m benchmarks.logs                  # the first three of these
python -m benchmarks.logs small
python -m benchmarks.logs process [--steps 20e6] [--layouts contiguous interleaved shuffled] [--length 200]
python -m benchmarks.logs command [--steps 30e6] [--format csv]
python -m benchmarks.logs stream [--steps 500e6]
"""

import argparse
import itertools
import math
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

import rlreturns as rr
from benchmarks.timing import print_header, print_row

GAMMA = 0.99
ENVS = 64
CHUNK = 1 << 20
STEPS = {"small": 10_240, "process": 20e6, "command": 30e6, "stream": 500e6}
LAYOUTS = ("contiguous", "interleaved", "shuffled")

PEER_COMMAND = """
import sys, polars as pl
read, write = (pl.scan_csv, "sink_csv") if sys.argv[1].endswith("csv") else (pl.scan_parquet, "sink_parquet")
order = "step" if sys.argv[3] == "shuffled" else None
log = read(sys.argv[1]).set_sorted("episode") if sys.argv[3] == "contiguous" else read(sys.argv[1])
returns = pl.col("reward").reverse().ewm_sum(alpha=0.01).reverse().over("episode", order_by=order)
getattr(log.with_columns(returns.alias("return")), write)(sys.argv[2])
"""


def chunks(steps: int, layout: str, length: int) -> Iterator[pa.Table]:
    """Yield a log whose episodes have geometric lengths, and so straddle the chunks. Rewards are normal."""
    rng = np.random.default_rng(0)
    envs = ENVS if layout == "interleaved" else 1
    ended, counted = np.zeros(envs, dtype=np.int64), np.zeros(envs, dtype=np.int64)
    for start in range(0, steps, CHUNK):
        ends = rng.random((min(CHUNK, steps - start) // envs, envs), dtype=np.float32) < 1 / length
        ends[-1] |= start + CHUNK >= steps
        ticks = np.arange(len(ends))[:, None]
        after = np.maximum.accumulate(np.where(ends, ticks + 1, -counted), axis=0)
        step = ticks - np.vstack([-counted, after[:-1]])
        episode = (ended + np.cumsum(ends, axis=0) - ends) * envs + np.arange(envs)
        ended, counted = ended + ends.sum(axis=0), len(ends) - after[-1]
        columns = {"episode": episode, "step": step, "reward": rng.normal(size=ends.shape), "terminated": ends}
        yield pa.table({name: column.ravel() for name, column in columns.items()})


def frame(steps: int, layout: str, length: int) -> pl.DataFrame:
    """Return a whole log in one piece of memory, which is what Polars likes best."""
    log = pl.DataFrame(pa.concat_tables(chunks(steps, layout, length))).rechunk()
    return log.sample(fraction=1, shuffle=True, seed=0) if layout == "shuffled" else log


def peer(log: pl.DataFrame, layout: str) -> pl.DataFrame:
    """Add the returns as a Polars user would. Where the ids are sorted, Polars is told so."""
    order = "step" if layout == "shuffled" else None
    returns = pl.col("reward").reverse().ewm_sum(alpha=1 - GAMMA).reverse().over("episode", order_by=order)
    return (log.set_sorted("episode") if layout == "contiguous" else log).with_columns(returns.alias("return"))


def assert_same(ours: pl.Series, theirs: pl.Series) -> None:
    """Check every step's return against Polars'."""
    assert np.abs((ours - theirs).to_numpy()).max() < 1e-9


def best(contenders: list[Callable[[], object]], repeats: int, outputs: Sequence[Path] = ()) -> list[float]:
    """Return each one's shortest time, taking turns. Each one's earlier output is removed first."""
    times = np.zeros((repeats, len(contenders)))
    for repeat, index in np.ndindex(times.shape):
        if outputs:
            outputs[index].unlink(missing_ok=True)
        start = time.perf_counter()
        contenders[index]()
        times[repeat, index] = time.perf_counter() - start
    return times.min(axis=0).tolist()


def peak_memory(*command: object) -> float:
    """Run Python with these arguments, and return its peak memory in MB."""
    child = subprocess.Popen([sys.executable, *map(str, command)], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    peak = 0.0
    while True:  # A child's own `ru_maxrss` starts at its parent's, so its memory is read as it runs.
        try:
            if child.wait(timeout=0.2):
                raise RuntimeError(child.stderr.read().decode())
            return peak
        except subprocess.TimeoutExpired:
            status = Path(f"/proc/{child.pid}/status").read_text().partition("VmHWM:")[2].split()
            peak = max(peak, int(status[0]) * 1024 / 1e6 if status else 0)


def quietly(*command: object) -> None:
    """Run Python with these arguments."""
    subprocess.run([sys.executable, *map(str, command)], check=True, capture_output=True)


def in_process(log: pl.DataFrame, layout: str, arguments: argparse.Namespace, folder: Path) -> list[float]:
    """Time a frame in, a frame out."""
    contenders = [partial(rr.returns_table, log, gamma=GAMMA), partial(peer, log, layout)]
    assert_same(*(contender()["return"] for contender in contenders))
    return best(contenders, arguments.repeats)


def as_command(log: pl.DataFrame, layout: str, arguments: argparse.Namespace, folder: Path) -> list[float]:
    """Time a file in, a file out, start-up included."""
    source, ours, theirs = (folder / f"{name}.{arguments.format}" for name in ("log", "ours", "theirs"))
    getattr(log, f"write_{arguments.format}")(source)
    command = partial(quietly, "-m", "rlreturns", "returns", source, "--gamma", GAMMA, "--out", ours)
    rival = partial(quietly, "-c", PEER_COMMAND, source, theirs, layout)
    times = best([command, rival], arguments.repeats, [ours, theirs])
    scan = getattr(pl, f"scan_{arguments.format}")
    assert_same(*(scan(path).select("return").collect().to_series() for path in (ours, theirs)))
    return times


def shuffled_chunks(steps: int, length: int) -> Iterator[pa.Table]:
    """Yield episodes of one length, with their rows scattered over the whole log."""
    rng = np.random.default_rng(0)
    stride = next(number for number in itertools.count(int(steps * 0.618)) if math.gcd(number, steps) == 1)
    for start in range(0, steps, CHUNK):
        place = rng.permutation(np.arange(start, min(start + CHUNK, steps))) * stride % steps
        episode, step = np.divmod(place, length)
        ends = (step == length - 1) | (place == steps - 1)
        yield pa.table({"episode": episode, "step": step, "reward": np.zeros(len(place)), "terminated": ends})


def stream(steps: int, layout: str, length: int, folder: Path) -> list[float]:
    """Return the seconds and the peak memory of one command on a log that is never held whole.

    One episode in nine pays 1 as it ends. That keeps the files small, and lets every step's return be checked.
    """
    source, out = folder / "log.parquet", folder / "out.parquet"
    tables = shuffled_chunks(steps, length) if layout == "shuffled" else chunks(steps, layout, length)
    final = np.zeros(2 * steps // length + 100 * ENVS, dtype=np.int64)
    with pq.ParquetWriter(source, next(chunks(ENVS, layout, length)).schema, use_dictionary=False) as writer:
        for table in tables:
            episode, step, ends = (table[name].to_numpy() for name in ("episode", "step", "terminated"))
            final[episode[ends]] = step[ends]
            writer.write_table(table.set_column(2, "reward", [1.0 * (ends & (episode % 9 == 0))]))
    start = time.perf_counter()
    peak = peak_memory("-m", "rlreturns", "returns", source, "--gamma", GAMMA, "--out", out)
    seconds = time.perf_counter() - start
    assert pq.read_metadata(out).num_rows == pq.read_metadata(source).num_rows
    weights = GAMMA ** np.arange(final.max() + 1)
    for batch in pq.ParquetFile(out, pre_buffer=False).iter_batches(CHUNK, columns=["episode", "step", "return"]):
        episode, step, found = (column.to_numpy() for column in batch.columns)
        assert np.abs(found - weights[final[episode] - step] * (episode % 9 == 0)).max() < 1e-12
    return [round(seconds, 1), round(peak)]


def measure(what: str, arguments: argparse.Namespace) -> None:
    """Print one table."""
    steps = int(arguments.steps or STEPS[what])
    titles = ["seconds", "peak MB"] if what == "stream" else ["rlreturns, s", "Polars, s", "speed-up"]
    print_header(what, "steps", "mean length", *titles)
    for layout in arguments.layouts:
        with tempfile.TemporaryDirectory() as folder:
            if what == "stream":
                figures = stream(steps, layout, arguments.length, Path(folder))
            else:
                timer = in_process if what == "process" else as_command
                ours, theirs = timer(frame(steps, layout, arguments.length), layout, arguments, Path(folder))
                figures = [round(figure, 2) for figure in (ours, theirs, theirs / ours)]
        print_row(layout, f"{steps:,}", arguments.length, *figures)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", nargs="?", choices=STEPS)
    parser.add_argument("--steps", type=float)
    parser.add_argument("--layouts", nargs="+", choices=LAYOUTS, default=LAYOUTS[:2])
    parser.add_argument("--length", type=int, default=200, help="the mean length of an episode")
    parser.add_argument("--format", choices=["parquet", "csv"], default="parquet")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    for what in [arguments.what] if arguments.what else ["small", "process", "command"]:
        measure(what, arguments)


if __name__ == "__main__":
    main()
