"""A real cluster of two worker processes, on loopback."""

import os
import signal

import numpy as np
import polars as pl
import pytest
from distributed import Client, LocalCluster

import rlreturns as rr
from tests.episodes.logs import columns, laid_out, random_episodes


@pytest.fixture(scope="module")
def client():
    settings = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**settings, silence_logs=50) as cluster, Client(cluster) as client:
        yield client


@pytest.fixture
def files(tmp_path):
    """Forty files, with interleaved episodes that run on from one into the next."""
    rng = np.random.default_rng(0)
    frame = pl.DataFrame(columns(laid_out(rng, random_episodes(rng, 300), "interleaved")))
    (tmp_path / "log").mkdir()
    for number, piece in enumerate(frame.iter_slices(len(frame) // 40 + 1)):
        piece.write_parquet(tmp_path / f"log/part-{number}.parquet")
    return tmp_path / "log"


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_the_command_gives_the_single_process_result(cli, client, files, tmp_path, suffix):
    arguments = "returns", files, "--gamma", 0.9, "--value", "v", "--out"
    alone = cli(*arguments, tmp_path / f"alone.{suffix}")
    spread = cli(*arguments, tmp_path / f"spread.{suffix}", "--scheduler", client.scheduler.address)
    assert (spread.code, spread.out) == (0, alone.out)
    read = pl.read_csv if suffix == "csv" else pl.read_parquet
    assert read(tmp_path / f"spread.{suffix}").equals(read(tmp_path / f"alone.{suffix}"))


def test_a_fault_on_a_worker_reaches_the_user(cli, client, files):
    (files / "part-99.csv").write_text("episode,reward\n0,1\n0,\n")
    result = cli("returns", files, "--gamma", 0.9, "--scheduler", client.scheduler.address)
    assert result.code == 2
    assert "part-99.csv, row 3: column 'reward' is empty" in result.err
    assert rr.check_log(files, scheduler=client) == rr.check_log(files)


@pytest.mark.parametrize("moment", [0.05, 0.4], ids=["first pass", "second pass"])
def test_a_worker_killed_midway_changes_nothing(client, files, tmp_path, moment):
    client.wait_for_workers(2, timeout=300)
    victims = list(client.run(os.getpid).values())[:1]

    def kill_once(done):
        if done > moment and victims:
            os.kill(victims.pop(), signal.SIGKILL)

    spread = rr.write_returns(files, tmp_path / "spread.csv", gamma=0.9, scheduler=client, progress=kill_once)
    assert not victims
    assert spread == rr.write_returns(files, tmp_path / "alone.csv", gamma=0.9)
    assert (tmp_path / "spread.csv").read_bytes() == (tmp_path / "alone.csv").read_bytes()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["alone.csv", "log", "spread.csv"]
