"""Random logs in every layout, format and size of batch, against the definitions."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from polars.testing import assert_frame_equal

import rlreturns as rr
from rlreturns.episodes import keys
from tests.episodes.logs import annotate, columns, laid_out, random_episodes, rewards

FLAGS = ("terminated", "truncated")
# Each layout with each set of columns that can mark its episodes, given as the columns left out.
MARKINGS = [
    ("contiguous", ("env",)),
    ("contiguous", ("env", "step")),
    ("contiguous", ("env", "episode")),
    ("contiguous", ("env", "episode", "step")),
    ("interleaved", ()),
    ("interleaved", ("env",)),
    ("interleaved", ("env", "step")),
    ("interleaved", ("episode",)),
    ("interleaved", ("episode", "step")),
    ("shuffled", ("env",)),
]


def assert_right(table, names=("return", "tail_weight")):
    for name in (*names, "step"):
        np.testing.assert_allclose(table[name], table[f"want_{name}"], rtol=0, atol=1e-12, err_msg=name)
    pairs = set(zip(table["episode"], table["want_episode"], strict=True))
    assert len(pairs) == len(set(table["episode"])) == len(set(table["want_episode"]))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("layout", "without"), MARKINGS)
def test_every_step_equals_its_forward_sum(layout, without, any_size):
    for seed, gamma in enumerate([0.0, 0.5, 0.9, 0.99, 1.0, 0.7]):
        rng = np.random.default_rng(seed)
        timed, valued = seed % 2 == 1, seed >= 2
        rows = laid_out(rng, annotate(random_episodes(rng, 30), gamma, 0.8, timed), layout)
        options = {"duration": "dt"} if timed else {}
        options |= {"value": "v", "next_value": "v_next", "lam": 0.8} if valued else {}
        table = rr.returns_table(columns(rows, without), gamma=gamma, **options)
        assert table["v"].to_list() == [row["v"] for row in rows]
        assert_right(table, ("return", "tail_weight", *(("td_error", "advantage") if valued else ())))


@pytest.mark.parametrize(("layout", "without"), MARKINGS)
def test_episodes_in_memory_hold_the_same_steps(layout, without, any_size):
    rng = np.random.default_rng(1)
    episodes = annotate(random_episodes(rng, 40), 0.9, timed=True)
    read = rr.read_episodes(columns(laid_out(rng, episodes, layout), without), duration="dt", keep=["want_episode"])
    read = read.select(np.argsort(read.columns["want_episode"][read.offsets[:-1]]))
    assert rewards(read) == [[row["reward"] for row in rows] for rows in episodes]
    assert read.returns(0.9) == pytest.approx([rows[0]["want_return"] for rows in episodes])
    assert read.tail_weights(0.9) == pytest.approx([rows[0]["want_tail_weight"] for rows in episodes])
    assert read.step_returns(0.9) == pytest.approx([row["want_return"] for rows in episodes for row in rows])


WRITERS = {
    "csv": pl.DataFrame.write_csv,
    "tsv": lambda frame, path: frame.write_csv(path, separator="\t"),
    "jsonl": pl.DataFrame.write_ndjson,
    "parquet": lambda frame, path: frame.write_parquet(path, row_group_size=23),
    "arrow": pl.DataFrame.write_ipc,
    "npz": lambda frame, path: np.savez_compressed(path, **{s.name: s.to_numpy() for s in frame}),
}
READERS = {"csv": pl.read_csv, "jsonl": pl.read_ndjson, "parquet": pl.read_parquet, "csv.gz": pl.read_csv}


@pytest.mark.parametrize("kind", WRITERS)
@pytest.mark.parametrize("layout", ["contiguous", "interleaved", "shuffled"])
def test_every_format_streams_to_every_format(tmp_path, kind, layout, tiny_batches):
    rng = np.random.default_rng(2)
    episodes = annotate(random_episodes(rng, 25), 0.9)
    frame = pl.DataFrame(columns(laid_out(rng, episodes, layout)))
    WRITERS[kind](frame, tmp_path / f"log.{kind}")
    for suffix, read in READERS.items():
        summary = rr.write_returns(tmp_path / f"log.{kind}", tmp_path / f"out.{suffix}", gamma=0.9)
        table = read(tmp_path / f"out.{suffix}")
        assert_right(table)
        assert table.select(frame.columns).equals(frame)
        assert (summary.episodes, summary.steps) == (25, len(frame))
        assert summary.mean_return == pytest.approx(np.mean([rows[0]["want_return"] for rows in episodes]))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("layout", "without"), [marking for marking in MARKINGS if "step" not in marking[1]])
def test_a_log_cut_into_files_anywhere_is_one_log(tmp_path, layout, without):
    for seed in range(5):
        rng = np.random.default_rng(seed)
        frame = pl.DataFrame(columns(laid_out(rng, annotate(random_episodes(rng, 30), 0.9), layout), without))
        for number, piece in enumerate(frame.iter_slices(16)):
            piece.write_parquet(tmp_path / f"{seed}-{number}.parquet")
        assert_right(rr.returns_table(tmp_path / f"{seed}-*.parquet", gamma=0.9))


@pytest.mark.parametrize("without", [(), ("step",), FLAGS, ("step", *FLAGS)])
def test_ids_used_again_in_another_file_or_run_are_other_episodes(tmp_path, without, any_size):
    rng = np.random.default_rng(3)
    frames = [
        pl.DataFrame(columns(laid_out(rng, annotate(random_episodes(rng, 20), 0.9), "contiguous"), ("env", *without)))
        for _ in "abc"
    ]
    for number, frame in enumerate(frames):
        frame.write_csv(tmp_path / f"{number}.csv")
    labelled = pl.concat(frame.with_columns(seed=seed) for seed, frame in enumerate(frames))
    appended = [pl.concat(frames)] if len(without) < 3 else []
    for source in (tmp_path, labelled, *appended):
        table = rr.returns_table(source, gamma=0.9)
        np.testing.assert_allclose(table["return"], table["want_return"], atol=1e-12)
        assert table["episode_number"].n_unique() == 60
        assert table["episode"].to_list() == table["want_episode"].to_list()


@pytest.mark.filterwarnings("ignore::rlreturns.episodes.LogWarning")
@pytest.mark.parametrize("lost", [0, 3])
def test_a_shuffled_frame_reads_as_its_file_does(tmp_path, lost, any_size):
    for seed in range(4):
        rng = np.random.default_rng(seed)
        episodes = random_episodes(rng, 60, 30)
        episodes[-1][-1] |= dict.fromkeys(FLAGS, False)
        frame = pl.DataFrame(columns(laid_out(rng, episodes, "shuffled"), ["env"]))[lost:].rename({"episode": "ep"})
        frame.write_parquet(path := tmp_path / "log.parquet")
        sorted_once, joined = (rr.returns_table(source, gamma=0.9, value="v") for source in (frame, path))
        assert_frame_equal(sorted_once, joined, rel_tol=0, abs_tol=1e-12)
        audits = [rr.check_log(source) for source in (frame, path)]
        assert audits[0].summary.ends == audits[1].summary.ends
        assert audits[0].summary.notes[1:] == audits[1].summary.notes[1:]
        assert [(f.kind, f.rows) for f in audits[0].findings] == [(f.kind, f.rows) for f in audits[1].findings]


def test_a_counter_that_skips_frames_in_a_long_log():
    steps = np.tile(np.arange(1000) * 4, 30)
    with pytest.warns(rr.episodes.LogWarning, match="29970 rows before which the step counter skips"):
        episodes = rr.read_episodes({"step": steps, "reward": np.ones(len(steps))})
    assert episodes.lengths.tolist() == [1000] * 30


def test_what_goes_in_decides_what_comes_out():
    data = {"episode": [0, 1, 0], "reward": [1, 5, 2]}
    frame = rr.returns_table(pd.DataFrame(data, index=[7, 8, 9]), gamma=0.5)
    assert frame["return"].to_dict() == {7: 2, 8: 5, 9: 2}
    assert rr.returns_table(pa.table(data), gamma=0.5)["return"].to_pylist() == [2, 5, 2]
    assert rr.returns_table(pl.LazyFrame(data), gamma=0.5)["return"].to_list() == [2, 5, 2]
    assert rr.returns_table([[-1, -1, 8], [4]], gamma=0.5)["return"].to_list() == [0.5, 3, 8, 4]


def test_a_frames_own_columns_come_back_untouched():
    things = [np.ones((2, 2)), {"a": 1}, object()]
    data = {"Episode": ["a", "a", "b"], "reward": [1, 2, 3], "return": [7, 8, 9]}
    frame = pd.DataFrame(data | {"thing": things, 5: pd.Categorical(list("xyx"))}, index=[4, 4, 2])
    result = rr.returns_table(frame, gamma=0.5)
    assert list(result) == ["episode", "step", "reward", "return", "tail_weight", "input_return", "thing", 5]
    assert (result["return"].tolist(), result.index.tolist()) == ([2, 2, 3], [4, 4, 2])
    assert all(a is b for a, b in zip(result["thing"], things, strict=True))
    assert result[5].equals(frame[5])
    result.iloc[0, 5] = 0
    assert frame["return"].tolist() == [7, 8, 9]
    assert rr.returns_table(frame, gamma=0.5, filler="first")["input_return"].to_dict() == {4: 8}

    odd = [pl.Series("thing", things, pl.Object), pl.Series("kind", list("xyx"), pl.Enum(["x", "y"]))]
    frame = pl.DataFrame(data).with_columns(*odd, pl.Series("wide", [2**100] * 3, pl.Int128))
    result = rr.returns_table(frame, gamma=0.5)
    assert result.select("kind", "wide").equals(frame.select("kind", "wide"))
    assert (result["kind"].dtype, result["thing"][2]) == (frame["kind"].dtype, things[2])
    assert rr.returns_table(frame, gamma=0.5, filler="first")["input_return"].to_list() == [8]


@pytest.mark.parametrize("layout", ["contiguous", "interleaved"])
def test_large_batches_in_which_few_episodes_run_on(layout, monkeypatch):
    monkeypatch.setattr("rlreturns.files.rows.BATCH_ROWS", 500)
    rng = np.random.default_rng(5)
    rows = laid_out(rng, annotate(random_episodes(rng, 400), 0.9, 0.8, timed=True), layout)
    table = rr.returns_table(columns(rows), gamma=0.9, duration="dt", value="v", next_value="v_next", lam=0.8)
    assert_right(table, ("return", "tail_weight", "td_error", "advantage"))


def test_keys_of_any_range_sort_as_their_columns_do(any_size):
    rng = np.random.default_rng(4)
    for spread in (3, 1 << 20, 1 << 40, 1 << 62):
        table = [rng.choice(rng.integers(-spread, spread, 9), 500) for _ in range(4)]
        assert keys.stable_order(keys.packed(table, 500)).tolist() == np.lexsort(table[::-1]).tolist()


def test_a_column_name_is_not_cut_at_a_nul(tmp_path):
    (tmp_path / "log.csv").write_text("episode,reward\0,x\0y,done\n0,1,2,1\n")
    table = rr.returns_table(tmp_path / "log.csv", gamma=0.9)
    assert table.columns[-3:] == ["reward\0", "x\0y", "done"]
    assert table["return"].to_list() == [1]
