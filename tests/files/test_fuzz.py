"""Damaged logs, made from a seed: each is read, or refused in words that name the file. None crashes."""

import gzip
import io
import json

import h5py
import numpy as np
import polars as pl
import pytest

import rlreturns as rr
from tests.episodes.logs import columns, laid_out, random_episodes

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
ROUNDS = 40
TOKENS = [b",", b";", b'"', b"\n", b"\r", b"\0", b"\xff", b"-", b"[", b"]", b"{}", b"null", b"1e999", b"9" * 25, b"nan"]
TOKENS += [b"\\ud800", b"reward", b" "]
CELLS = [None, "", "x", "\ud800", True, -1, 0.5, 2**63, 1e308, float("nan"), [], [1], [1, 2], [[1]], {}, {"a": [1]}]
FRAME = pl.DataFrame(
    columns(laid_out(np.random.default_rng(0), random_episodes(np.random.default_rng(0), 4, 4), "interleaved"))
)


def hdf5(file):
    with h5py.File(file, "w") as opened:
        opened.update({column.name: column.to_numpy() for column in FRAME})


WRITERS = {
    "csv": FRAME.write_csv,
    "csv.gz": lambda file: file.write(gzip.compress(FRAME.write_csv().encode(), mtime=0)),
    "jsonl": FRAME.write_ndjson,
    "json": lambda file: file.write(json.dumps(FRAME.to_dict(as_series=False)).encode()),
    "parquet": lambda file: FRAME.write_parquet(file, compression="uncompressed"),
    "arrow": FRAME.write_ipc,
    "npz": lambda file: np.savez(file, **{column.name: column.to_numpy() for column in FRAME}),
    "h5": hdf5,
}


def damaged(data, rng):
    at = int(rng.integers(len(data)))
    token = TOKENS[rng.integers(len(TOKENS))]
    return [
        data[:at],
        data[:at] + token + data[at:],
        data[:at] + token + data[at + len(token) :],
        data[:at] + rng.bytes(1) + data[at + 1 :],
        data[:at] + data[at + int(rng.integers(1, 30)) :],
    ][rng.integers(5)]


def assert_read_or_refused(path, out):
    for call in (lambda: rr.write_returns(path, out, gamma=0.5), lambda: rr.check_log(path)):
        try:
            call()
        except ValueError as refusal:
            assert path.name in str(refusal)


@pytest.mark.parametrize("suffix", WRITERS)
def test_damaged_bytes(tmp_path, suffix):
    WRITERS[suffix](whole := io.BytesIO())
    rng, path = np.random.default_rng(1), tmp_path / f"log.{suffix}"
    for turn in range(ROUNDS):
        path.write_bytes(damaged(whole.getvalue(), rng))
        assert_read_or_refused(path, tmp_path / f"out.{('csv', 'jsonl', 'parquet')[turn % 3]}")


@pytest.mark.parametrize("shape", ["rows", "lists"])
def test_cells_of_any_kind(tmp_path, shape):
    rng, path = np.random.default_rng(2), tmp_path / "log.jsonl"
    for turn in range(2 * ROUNDS):
        lines = FRAME.to_dicts() if shape == "rows" else [p.to_dict(as_series=False) for p in FRAME.iter_slices(4)]
        name, cell = FRAME.columns[rng.integers(FRAME.width)], CELLS[rng.integers(len(CELLS))]
        for line in lines if turn % 2 else [lines[rng.integers(len(lines))]]:
            line[name] = cell
        path.write_text("".join(json.dumps(line) + "\n" for line in lines))
        assert_read_or_refused(path, tmp_path / f"out.{('csv', 'jsonl', 'parquet')[turn % 3]}")
