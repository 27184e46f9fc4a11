import json
from itertools import product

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
    assert names(*files[:2]) == names(folders[0], "--by", "file") == [("seed1", 2, 1), ("seed3", 2, 1)]
    assert names(*files[::2]) == [("lr0.1", 2, 1), ("lr0.2", 2, 1)]
    assert names(*folders, "--ignore", "run") == [("lr0.1", 4, None), ("lr0.2", 4, None)]
    assert names(*folders) == names(*files) == names(*folders, "--run", "file") == [("lr0.1", 4, 2), ("lr0.2", 4, 2)]


@pytest.mark.parametrize(
    ("files", "runs"),
    [
        ("0.csv 1.csv 2.csv", 3),
        ("PPO_1/monitor.csv PPO_2/monitor.csv", 2),
        ("a/0.monitor.csv a/1.monitor.csv b/0.monitor.csv", 2),
        ("pong/Seed_1.csv pong/Seed_2.csv breakout/Seed_1.csv", 2),
        ("a_part0.csv a_part1.csv b_part0.csv", 2),
        ("seed0_x.csv seed0_y.csv", 1),
        ("part-0.csv part-1.csv", None),
        ("0.monitor.csv 1.monitor.csv", None),
        ("chunk-000/file-000.csv chunk-001/file-000.csv", None),
        ("data-00000-of-00002.csv data-00001-of-00002.csv", None),
    ],
)
def test_files_are_runs_unless_they_are_named_as_pieces(tmp_path, files, runs):
    for index, file in enumerate(files.split()):
        one_step(tmp_path / "run7" / file, index, index + 0.5)
    assert rr.evaluate(tmp_path / "run7", gamma=1).policies[0].runs == runs


def test_files_of_one_episode_are_episodes(tmp_path):
    for name in "abc":
        one_step(tmp_path / f"{name}.csv", ord(name))
    assert rr.evaluate(tmp_path, gamma=1).policies[0].unit == "episode"


def test_evaluation_seeds_inside_files_of_runs_are_not_the_unit(tmp_path):
    for run in (1, 2, 3):
        write(tmp_path / f"run{run}.csv", "seed,episode,reward", *(f"{seed},0,{10 * run}" for seed in range(20)))
    (row,) = rr.evaluate(tmp_path, gamma=1).policies
    assert (row.runs, row.high) == approx((3, 44.84), abs=0.005)
    assert rr.evaluate(tmp_path, gamma=1, run="seed").policies[0].runs == 20


def test_files_can_be_tasks(tmp_path):
    for index, file in enumerate(["a/pong.csv", "a/qbert.csv", "b/pong.csv", "b/qbert.csv"]):
        one_step(tmp_path / file, index, index + 1)
    result = rr.compare([tmp_path / "a", tmp_path / "b"], gamma=1, task="file")
    assert (result["a"].tasks, result["a"].runs, result.pairs[0].difference) == (2, None, -2)


@pytest.mark.parametrize("layout", ["{policy}/{task}/seed{run}.csv", "{policy}/{task}_run{run}.csv"])
def test_a_file_for_each_task_and_run(tmp_path, layout):
    for policy, task, run in product("ab", ("pong", "qbert"), (1, 2, 3)):
        one_step(tmp_path / layout.format(policy=policy, task=task, run=run), *[10 * run] * len(task))
    row = rr.compare([tmp_path / "a", tmp_path / "b"], gamma=1, task="file")["a"]
    assert (row.tasks, row.runs, row.mean, row.high) == approx((2, 3, 20, 44.84), abs=0.005)


def test_files_that_differ_only_in_their_run_are_one_policy(tmp_path):
    files = [one_step(tmp_path / f"{name}_run{run}_eval.csv", run, 2) for name in ("ppo", "dqn") for run in (1, 2)]
    assert [(row.name, row.runs) for row in rr.evaluate(files, gamma=1).policies] == [("dqn_eval", 2), ("ppo_eval", 2)]


def test_files_without_the_policy_column_keep_their_own_names(tmp_path):
    named = write(tmp_path / "main.csv", "policy,episode,reward", "ppo,0,1", "dqn,0,2")
    others = one_step(tmp_path / "random.csv", 3), one_step(tmp_path / "expert.csv", 4)
    rows = rr.evaluate([named, *others], gamma=1).policies
    assert {row.name: row.mean for row in rows} == {"ppo": 1, "dqn": 2, "random": 3, "expert": 4}
    assert [row.name for row in rr.evaluate({"old": named}, gamma=1).policies] == ["old, dqn", "old, ppo"]


def test_a_policy_may_be_a_list_of_runs(tmp_path):
    paths = [one_step(tmp_path / f"{name}.csv", mean, mean) for name, mean in zip("xyz", (10, 20, 30), strict=True)]
    for runs in (paths, list(map(str, paths)), list(map(pd.read_csv, paths)), list(map(rr.read_episodes, paths))):
        row = rr.evaluate({"ppo": runs}, gamma=1)["ppo"]
        assert (row.runs, row.mean, row.high) == approx((3, 20, 44.84), abs=0.005)
    assert [row.name for row in rr.evaluate(runs, gamma=1).policies] == ["1", "2", "3"]


def test_compare_pairs_seeds_on_request(answer, cli, tmp_path):
    lines = [
        f"{name},{seed},0,{10 * seed + gap + seed % 2 * gap / 9}"
        for name, gap in (("a", 1), ("b", 0))
        for seed in range(6)
    ]
    path = write(tmp_path / "log.csv", "policy,seed,episode,reward", *lines)
    assert answer("compare", path, "--gamma", 1, "--paired")["pairs"][0]["verdict"] == "better"
    assert "--paired" in " ".join(answer("compare", path, "--gamma", 1)["notes"])
    assert cli("evaluate", path, "--gamma", 1, "--paired").code == 2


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


def test_a_dict_of_policies_is_told_from_a_dict_of_columns():
    def rows(source, **options):
        return [(row.name, row.mean, row.runs) for row in rr.evaluate(source, gamma=1, **options).policies]

    assert rows({"no_reward": [[1], [3]], "first": [[5]]}) == [("first", 5, None), ("no_reward", 2, None)]
    assert rows({"a": [1, 3], "b": np.array([5, 7])}, totals=True) == [("a", 2, None), ("b", 6, None)]
    assert rows({"a": [[[1, 2], [3]], [[5]]]}) == [("a", 4, 2)]
    assert rows({"pay": [1, 3], "game_number": [0, 1]}, reward="pay", episode="game_number") == [("policy", 2, None)]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ({"a": [1, 2], "b": [3, 4]}, "Policy 'a': A flat list.*totals=True"),
        ({"a": [[1]], "b": []}, "Policy 'b'"),
        ({"a": np.ones((2, 3))}, "Policy 'a'.*which axis is time"),
        ({"a": {0: rr.read_episodes([[1]])}}, "Pass runs as a list"),
        ({"episode": [0, 1], "pay": [1, 2]}, "reward"),
    ],
)
def test_an_unclear_dict_names_the_policy_and_the_remedy(source, message):
    with pytest.raises(ValueError, match=message):
        rr.evaluate(source, gamma=1)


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
