import json

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import rlreturns as rr


def write(path, *lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(lines) + "\n")
    return path


def one_step(path, *rewards):
    return write(path, "episode,reward", *(f"{index},{reward}" for index, reward in enumerate(rewards)))


@pytest.fixture
def answer(cli):
    def run(*arguments):
        done = cli(*arguments, "--json")
        assert done.code == 0, done.err
        return json.loads(done.out)

    return run


@pytest.fixture
def rows():
    rng = np.random.default_rng(0)
    return [
        f"{name},{seed},{episode},{step},{rng.normal(mean, 0.1):.4f}"
        for name, means in (("now", [1, 0, 0]), ("later", [0, 0, 4]))
        for seed in range(3)
        for episode in range(4)
        for step, mean in enumerate(means)
    ]


def test_compare_prints_the_contract(answer, rows, tmp_path):
    path = write(tmp_path / "log.csv", "Variant,seed,episode,step,reward", *rows)
    result = answer("compare", path, "--gamma", "0.9", "--by", "variant")
    assert [(p["name"], p["episodes"], p["steps"], p["runs"]) for p in result["policies"]] == [
        ("later", 12, 36, 3),
        ("now", 12, 36, 3),
    ]
    (pair,) = result["pairs"]
    assert (pair["a"], pair["b"], pair["verdict"]) == ("later", "now", "better")
    assert pair["low"] < pair["difference"] < pair["high"]
    assert pair["crossovers"] == approx([0.5], abs=0.03)
    assert rr.compare(pd.read_csv(path), gamma=0.9, by="Variant").to_dict() == result


def test_the_order_of_rows_and_files_changes_no_byte(cli, rows, tmp_path):
    header = "policy,seed,episode,step,reward"
    outputs = []
    for order in (1, -1):
        mixed = np.random.default_rng(order + 1).permutation(rows)
        paths = [
            write(tmp_path / f"{s}.csv", header, *(r for r in mixed if r.split(",")[1] == str(s))) for s in range(3)
        ]
        done = cli("compare", *paths[::order], "--gamma", "0.9", "--curves", "--json", "--report", tmp_path / "r.html")
        outputs.append((done.code, done.out, (tmp_path / "r.html").read_text()))
    assert outputs[0] == outputs[1]


def test_each_file_or_directory_is_a_policy(answer, tmp_path):
    files = [one_step(tmp_path / name / f"seed{i}.csv", i, i + 1) for name in ("lr0.1", "lr0.2") for i in (1, 3)]

    def names(*arguments):
        return [(p["name"], p["episodes"], p["runs"]) for p in answer("evaluate", *arguments, "--gamma", 1)["policies"]]

    folders = tmp_path / "lr0.1", tmp_path / "lr0.2"
    assert names(*files[:2]) == names(folders[0], "--by", "file") == [("seed1", 2, None), ("seed3", 2, None)]
    assert names(*files[::2]) == [("lr0.1", 2, None), ("lr0.2", 2, None)]
    assert names(*folders) == [("lr0.1", 4, None), ("lr0.2", 4, None)]
    assert names(*folders, "--run", "file") == [("lr0.1", 4, 2), ("lr0.2", 4, 2)]
    assert "--run file" in " ".join(answer("evaluate", *folders, "--gamma", 1)["notes"])


def test_several_gammas_and_a_value_column(answer, tmp_path):
    path = write(tmp_path / "log.csv", "reward,truncated,next_value", "1,0,0", "2,1,8")
    result = answer("evaluate", path, "--gamma", "0,0.5", "--gamma", "1")
    assert [(p["gamma"], p["mean"], p["low"]) for p in result["policies"]] == [
        (0, 1, None),
        (0.5, 4, None),
        (1, 11, None),
    ]


def test_roles_can_be_named_or_switched_off(answer, tmp_path):
    lines = [f"{source},{seed},{seed},{seed}" for source in "ab" for seed in range(3)]
    path = write(tmp_path / "log.csv", "source,trial,episode,reward", *lines)
    for run, runs in (("trial", 3), ("none", None)):
        result = answer("evaluate", path, "--gamma", 1, "--by", "source", "--run", run, "--task", "none")
        assert [(p["name"], p["runs"]) for p in result["policies"]] == [("a", runs), ("b", runs)]


def test_python_takes_lists_and_dicts():
    assert rr.evaluate([[1, 2], [2, 2], [3, 2]], gamma=0.5).policies[0].mean == 3
    assert rr.evaluate({"episode": [0, 0, 1], "reward": [1, 2, 4]}, gamma=0.5).policies[0].mean == 3
    assert rr.compare({"now": [[1]] * 2, "later": [[0, 0, 4]] * 2}, gamma=0.9).pairs[0].crossovers == [0.5]


def test_names_cannot_steer_the_terminal(cli, tmp_path):
    path = write(tmp_path / "log.csv", "policy,episode,reward", "\x1b[31ma,0,1", "b,0,1", "b,1,2")
    done = cli("compare", path, "--gamma", 1, "--curves")
    assert "\\x1b[31ma" in done.out and "\x1b" not in done.out + done.err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--gamma", "0,9"], "with a point"),
        (["--gamma", "high"], "must be a number"),
        (["--gamma", "99"], "in [0, 1]"),
        (["--gamma", "1", "--by", "algo"], "algo"),
        (["--gamma", "1", "--report", "log.csv"], "must end in .html"),
        (["--gamma", "1", "--report", "link.html"], "Will not overwrite"),
        (["--gamma", "1", "--report", "nowhere/report.html"], "does not exist"),
    ],
)
def test_bad_input_gets_one_message(cli, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    before = one_step(tmp_path / "log.csv", 1, 2).read_text()
    (tmp_path / "link.html").symlink_to("log.csv")
    done = cli("evaluate", "log.csv", *arguments)
    assert (done.code, done.out, (tmp_path / "log.csv").read_text()) == (2, "", before)
    assert message in done.err
