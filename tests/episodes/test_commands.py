"""`returns` and `check`, as a user meets them."""

import json
import resource
import signal
import subprocess
import sys

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import rlreturns as rr
from tests.episodes.logs import read_csv

STEPS = "episode,reward,terminated,truncated,v,v_next 0,1,0,0,2,4 0,2,0,1,4,10 1,3,0,0,20,6 1,4,1,0,6,"


def test_returns_shows_the_steps_the_summary_and_what_it_took_for_what(cli, log):
    result = cli("returns", log("Gain,done -1,0 -1,0 8,1 5,0"), "--gamma", 0.5, "--reward", "gain")
    lines = [line.split() for line in result.out.splitlines()]
    assert lines[0] == ["episode", "step", "reward", "return", "tail_weight"]
    assert [line[3] for line in lines[2:6]] == ["0.5", "3", "8", "5"]
    assert ["mean", "return", "0.5"] in lines
    assert ["unfinished", "episodes,", "left", "out", "1"] in lines
    assert result.err.splitlines()[0].endswith("log.csv with reward = 'Gain', done = 'done'.")


@pytest.mark.parametrize(
    ("options", "advantages"),
    [
        (["--next-value", "v_next"], ["1.75", "3.0", "-14.5", "-2.0"]),
        (["--at-truncation", "own_value"], ["1.0", "0.0", "-14.5", "-2.0"]),
        (["--at-truncation", "zero"], ["0.5", "-2.0", "-14.5", "-2.0"]),
        (["--at-truncation", "drop"], ["1.0", "0.0", "-14.5", "-2.0"]),
        ([], ["1.0", "", "-14.5", "-2.0"]),
    ],
)
def test_advantages_at_a_time_limit(cli, log, tmp_path, options, advantages):
    out = tmp_path / "out.csv"
    result = cli("returns", log(STEPS), "--gamma", 0.5, "--lam", 0.5, "--value", "v", "--out", out, *options)
    assert [row["advantage"] for row in read_csv(out)] == advantages
    assert ("are blank" in result.err) == (not options)


def test_durations_count_only_when_named(cli, log):
    arguments = "returns", log("reward,duration,done 1,3,0 8,1,1"), "--gamma", 0.5, "--json"
    assert json.loads(cli(*arguments).out)["mean_return"] == 5
    assert json.loads(cli(*arguments, "--duration", "duration").out)["mean_return"] == 2


def test_no_input_column_is_overwritten(cli, log, tmp_path):
    path = log("EPISODE,Return,input_return,reward,gain,step 5,a,b,c,1,x")
    result = cli("returns", path, "--gamma", 1, "--reward", "gain", "--step", "none", "--out", tmp_path / "out.csv")
    computed = {"episode": "5", "step": "0", "reward": "1.0", "return": "1.0", "tail_weight": "1.0"}
    kept = {"input_input_Return": "a", "input_return": "b", "input_reward": "c", "gain": "1", "input_step": "x"}
    assert read_csv(tmp_path / "out.csv") == [computed | kept]
    assert "'reward' is kept as 'input_reward'" in result.err


def test_text_stays_text(cli, log, tmp_path):
    path = log('episode,reward,=note\n\x1b[2J,-1,=1+1\n\x1b[2J,1,-0.5\n\x1b[2J,1,"@x,""y""\nz"\n\x1b[2J,1,007\n')
    assert "\x1b" not in "".join(vars(cli("returns", path, "--gamma", 1))[name] for name in ("out", "err"))
    for name in ("out.csv", "out.parquet"):
        cli("returns", path, "--gamma", 1, "--out", tmp_path / name)
    assert [row["'=note"] for row in read_csv(tmp_path / "out.csv")] == ["'=1+1", "-0.5", '\'@x,"y"\nz', "007"]
    assert pl.read_parquet(tmp_path / "out.parquet")["=note"].to_list() == ["=1+1", "-0.5", '@x,"y"\nz', "007"]


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
def test_columns_of_any_type_are_kept(tmp_path, suffix):
    odd = {
        "bytes": pa.array([b"\xff", None]),
        "images": pa.array([[b"\xff"], []]),
        "nested": pa.array([{"a": [1]}, None]),
        "map": pa.array([[("k", 1)], []], pa.map_(pa.string(), pa.int8())),
        "wait": pa.array([1, 2], pa.duration("s")),
        "when": pa.array([1, 2], pa.timestamp("s", "UTC")),
        "kind": pa.array(["=a", "b"]).dictionary_encode(),
        "half": pa.array([0.5, 1.0]).cast(pa.float16()),
        "none": pa.nulls(2),
        "^.*$": [1, 2],
    }
    pq.write_table(pa.table({"episode": [0, 0], "reward": [1, 2], **odd}), tmp_path / "log.parquet")
    out = tmp_path / f"out.{suffix}"
    rr.write_returns(tmp_path / "log.parquet", out, gamma=1)
    if suffix == "parquet":
        assert pq.read_table(out, columns=list(odd)[:6]).equals(
            pq.read_table(tmp_path / "log.parquet", columns=list(odd)[:6])
        )
        return
    first = read_csv(out)[0] if suffix == "csv" else json.loads(out.read_text().splitlines()[0])
    assert set(first) >= set(odd)
    assert (first["bytes"], first["nested"]) == ("/w==", '{"a":[1]}' if suffix == "csv" else {"a": [1]})


def test_a_column_that_looks_whole_for_long_may_hold_a_half(log, tmp_path, monkeypatch):
    monkeypatch.setattr("rlreturns.files.delimited.BLOCK_CHARACTERS", 100_000)
    for separator, half in ((",", "0.5"), (";", "0,5")):
        text = "episode|reward|x|y\n" + "0|1|1|1\n" * 100_000 + f"1|{half}|{half}|end\n"
        rr.write_returns(log(text.replace("|", separator)), tmp_path / "out.parquet", gamma=1)
        table = pl.read_parquet(tmp_path / "out.parquet").select("return", "x", "y")
        assert (table.row(0), table.row(-1)) == ((100_000, 1, "1"), (0.5, 0.5, "end"))


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["--gamma", 1.5], "gamma must be a number in [0, 1]"),
        (["--gamma", 1, "--lam", 0.5], "--value COLUMN"),
        (["--gamma", 1, "--value", "v_next"], "row 5: column 'v_next' is empty"),
        (["--gamma", 1, "--out", "out.xlsx"], ".csv, .tsv, .jsonl or .parquet"),
        (["--gamma", 1, "--out", "log.csv"], "Will not overwrite the input"),
        (["--gamma", 1, "log.csv"], "given twice"),
        (["--gamma", 1, "nothing*.csv"], "No such file"),
        (["--gamma", 1, "--one-episode", "--episode-length", 3], "only one of"),
    ],
)
def test_bad_arguments(cli, log, tmp_path, monkeypatch, arguments, said):
    monkeypatch.chdir(tmp_path)
    result = cli("returns", log(STEPS), *arguments)
    assert (result.code, result.out) == (2, "")
    assert said in result.err
    assert [path.name for path in tmp_path.iterdir()] == ["log.csv"]


@pytest.fixture
def earlier(tmp_path):
    """An earlier output, which must be whole, and alone in its folder, after the test."""
    out = tmp_path / "results/out.parquet"
    out.parent.mkdir()
    out.write_text("earlier")
    yield out
    assert [(path.name, path.read_text()) for path in out.parent.iterdir()] == [(out.name, "earlier")]


def test_an_interrupted_run_leaves_no_trace(earlier, tiny_batches):
    def interrupt(done):
        if done > 0.6:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        rr.write_returns([[1] * 500], earlier, gamma=1, progress=interrupt)


def test_a_log_that_grows_meanwhile_is_refused(earlier, log):
    path = log("episode,reward 0,1")
    with pytest.raises(ValueError, match="changed while it was being read"):
        rr.write_returns(path, earlier, gamma=1, progress=lambda done: path.write_text("episode,reward\n0,1\n0,2\n"))


def test_a_full_disk_leaves_no_trace(earlier, log):
    def little_room():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    path = log("episode,reward " + " ".join(f"{number},{number**0.5}" for number in range(5000)))
    command = [sys.executable, "-B", "-m", "rlreturns", "returns", path, "--gamma", "1", "--out", earlier]
    result = subprocess.run(command, preexec_fn=little_room, capture_output=True, text=True, timeout=300)
    assert (result.returncode, result.stderr) == (2, f"Error: {earlier}: File too large. Nothing was written.\n")


def test_progress_rises_to_one(tmp_path, tiny_batches):
    seen = []
    rr.write_returns([[1] * 200], tmp_path / "out.csv", gamma=1, progress=seen.append)
    assert len(seen) > 20
    assert seen == sorted(seen)
    assert seen[-1] == pytest.approx(1)


# At gamma 0.5: each log's one finding, its rows, and how far it moves a return.
FINDINGS = {
    "flag_inside_episode": ("ep,r,done 0,1,1 0,8,1", [2], 4),
    "end_without_flag": ("ep,r,done 0,1,0 1,4,0 1,8,1", [2], 4),
    "start_without_flag": ("ep,r,episode_start 0,1,1 1,8,0", [3], 4),
    "time_limit": ("r,terminal" + " 2,0 2,0 2,1" * 3, [4, 7, 10], 2),
    "autoreset_filler": ("env,r,done 0,4,0 0,8,1" + " 0,0,0 0,4,0 0,8,1" * 3, [4, 7, 10], 4),
    "padding": ("r,done" + " 1,0 2,0 4,1 0,1 0,1" * 2, [5, 6, 10, 11], 3),
    "unfinished": ("r,done 1,1 6,0 2,0", [4], 4),
    "step_gap": ("ep,step,r 0,0,1 0,3,8", [3], 3),
    "duplicate_step": ("ep,step,r 0,0,1 0,1,8 0,1,8", [4], 4),
    "missing_reward": ("ep,r 0,3 0, 0,NaN 1,inf 1,oops", [3, 4, 5, 6], 3),
}


@pytest.mark.parametrize("kind", FINDINGS)
def test_check_gives_each_fault_its_rows_and_its_effect(cli, log, kind):
    text, rows, effect = FINDINGS[kind]
    result = cli("check", log(text), "--gamma", 0.5, "--json")
    assert result.code == 1
    assert [(f["kind"], f["rows"], f["effect"]) for f in json.loads(result.out)["findings"]] == [(kind, rows, effect)]
    shown = cli("check", log(text), "--gamma", 0.5).out
    assert ", ".join(map(str, rows)) in shown
    assert f"by up to {effect}." in shown


def episodes_of(lengths, cut=()):
    rows = [(step == length - 1, length in cut) for length in lengths for step in range(length)]
    return {"r": [1] * len(rows), "terminated": [a and not b for a, b in rows], "truncated": [a and b for a, b in rows]}


@pytest.mark.parametrize(
    ("steps", "found"),
    [
        (episodes_of([12, 50, 31, 50, 50, 47, 50]), ["time_limit"]),
        (episodes_of([12, 50, 31, 50, 50], cut=[50]), []),
        (episodes_of([3, 2, 3, 3, 1]), []),
        (episodes_of([9, 10, 11] * 20), []),
        (episodes_of([1] * 20), []),
        ({"ep": [0, 0, 1, 1, 2], "step": [0, 1, 0, 1, 1], "r": [1] * 5}, ["step_gap"]),
        ({"ep": [0] * 6, "step": [3, 0, 4, 1, 0, 2], "r": [1] * 6}, ["duplicate_step"]),
    ],
)
def test_check_tells_faults_from_chance(steps, found, any_size):
    assert [finding.kind for finding in rr.check_log(steps).findings] == found


def test_returns_warns_of_a_time_limit_too(cli, log):
    assert "looks like a time limit" in cli("returns", log(FINDINGS["time_limit"][0]), "--gamma", 0.5).err


def test_a_small_log_waits_for_no_compiler(log):
    code = "import sys, rlreturns as rr; rr.write_returns(sys.argv[1], gamma=0.5, value='v'); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code, log(STEPS)], capture_output=True, text=True, check=True).stdout
    assert "pyarrow" in loaded.split()
    assert "numba" not in loaded.split()


def test_a_clean_log_passes(cli, log):
    result = cli("check", log(STEPS))
    assert (result.code, result.out) == (0, "No findings in 2 episodes and 4 steps.\n")
