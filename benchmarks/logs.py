"""Time returns on logs beside Polars' `ewm_sum`, in process and as whole commands, and measure streaming's memory.

python benchmarks/logs.py process [--steps 20e6]
python benchmarks/logs.py command [--steps 30e6]
python benchmarks/logs.py stream [--steps 500e6] [--layouts contiguous interleaved] [--length 200]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

import rlreturns as rr
from rlreturns.display.tables import Table

GAMMA = 0.99
ENVS = 64
CHUNK = 1 << 20
LAYOUTS = ("contiguous", "interleaved", "shuffled")

PEER_COMMAND = """
import sys, polars as pl
read, write = (pl.scan_csv, "sink_csv") if sys.argv[1].endswith("csv") else (pl.scan_parquet, "sink_parquet")
order = "step" if sys.argv[3] == "shuffled" else None
returns = pl.col("reward").reverse().ewm_sum(alpha=0.01).reverse().over("episode", order_by=order)
getattr(read(sys.argv[1]).with_columns(returns.alias("return")), write)(sys.argv[2])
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


def best(contenders: list[Callable[[], object]], repeats: int) -> list[float]:
    """Return each one's shortest time, taking turns."""
    times = np.zeros((repeats, len(contenders)))
    for repeat, index in np.ndindex(times.shape):
        start = time.perf_counter()
        contenders[index]()
        times[repeat, index] = time.perf_counter() - start
    return times.min(axis=0).tolist()


def run(*command: object) -> float:
    """Run Python with these arguments, and return its peak memory in MB."""
    child = subprocess.Popen([sys.executable, *map(str, command)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    peak = 0.0
    while True:  # A child's own `ru_maxrss` starts at its parent's, so its memory is read as it runs.
        try:
            if child.wait(timeout=0.2):
                raise RuntimeError(f"{command} failed")
            return peak
        except subprocess.TimeoutExpired:
            status = Path(f"/proc/{child.pid}/status").read_text().partition("VmHWM:")[2].split()
            peak = max(peak, int(status[0]) / 1000 if status else 0)


def quietly(*command: object) -> None:
    """Run Python with these arguments."""
    subprocess.run([sys.executable, *map(str, command)], check=True, capture_output=True)


def in_process(log: pl.DataFrame, layout: str, arguments: argparse.Namespace, folder: Path) -> list[float]:
    """Time a frame in, a frame out."""
    contenders = [partial(rr.returns_table, log, gamma=GAMMA), partial(peer, log, layout)]
    np.testing.assert_allclose(*(contender()["return"] for contender in contenders), atol=1e-9)
    return best(contenders, arguments.repeats)


def as_command(log: pl.DataFrame, layout: str, arguments: argparse.Namespace, folder: Path) -> list[float]:
    """Time a file in, a file out, start-up included."""
    source, ours, theirs = (folder / f"{name}.{arguments.format}" for name in ("log", "ours", "theirs"))
    getattr(log, f"write_{arguments.format}")(source)
    command = partial(quietly, "-m", "rlreturns", "returns", source, "--gamma", GAMMA, "--out", ours)
    times = best([command, partial(quietly, "-c", PEER_COMMAND, source, theirs, layout)], arguments.repeats)
    scan = getattr(pl, f"scan_{arguments.format}")
    np.testing.assert_allclose(*(scan(path).select("return").collect() for path in (ours, theirs)), atol=1e-9)
    return times


def stream(steps: int, layout: str, length: int, folder: Path) -> list[float]:
    """Return the seconds and the peak memory of one command on a log that is never held whole."""
    source, out = folder / "log.parquet", folder / "out.parquet"
    tables = [frame(steps, layout, length).to_arrow()] if layout == "shuffled" else chunks(steps, layout, length)
    with pq.ParquetWriter(source, next(chunks(ENVS, layout, length)).schema, use_dictionary=False) as writer:
        for table in tables:
            writer.write_table(table)
    del tables, table
    start = time.perf_counter()
    peak = run("-m", "rlreturns", "returns", source, "--gamma", GAMMA, "--out", out)
    seconds = time.perf_counter() - start
    assert pq.read_metadata(out).num_rows == pq.read_metadata(source).num_rows
    if layout != "shuffled":  # The last rows' episodes all end within them.
        tail = pl.scan_parquet(out).tail(CHUNK).collect()
        np.testing.assert_allclose(tail["return"], peer(tail, layout)["return"], atol=1e-9)
    out.unlink()
    return [round(seconds, 1), round(peak)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["process", "command", "stream"])
    parser.add_argument("--steps", type=float)
    parser.add_argument("--layouts", nargs="+", choices=LAYOUTS, default=LAYOUTS[:2])
    parser.add_argument("--length", type=int, default=200, help="the mean length of an episode")
    parser.add_argument("--format", choices=["parquet", "csv"], default="parquet")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    steps = int(arguments.steps or {"process": 20e6, "command": 30e6, "stream": 500e6}[arguments.what])
    rows = []
    for layout in arguments.layouts:
        with tempfile.TemporaryDirectory() as folder:
            if arguments.what == "stream":
                rows.append([layout, steps, *stream(steps, layout, arguments.length, Path(folder))])
                continue
            timer = in_process if arguments.what == "process" else as_command
            ours, theirs = timer(frame(steps, layout, arguments.length), layout, arguments, Path(folder))
            rows.append([layout, steps, round(ours, 2), round(theirs, 2), round(theirs / ours, 1)])
    titles = ["seconds", "peak MB"] if arguments.what == "stream" else ["rlreturns, s", "Polars, s", "speed-up"]
    print(f"{os.cpu_count()} cores, episodes of {arguments.length} steps on average")
    print(Table(["layout", "steps", *titles], rows))


if __name__ == "__main__":
    main()
