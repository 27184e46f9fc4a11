"""Small logs in the dialect of each program, and two written by the programs themselves."""

import bz2
import gc
import json

import gymnasium as gym
import h5py
import minari
import numpy as np
import pandas as pd
import polars as pl
import pytest
from stable_baselines3.common.monitor import Monitor

import rlreturns as rr
from tests.episodes.logs import ends, read_csv, rewards


def play(env, episodes):
    played = []
    for seed in range(episodes):
        env.reset(seed=seed)
        env.action_space.seed(seed)
        steps = [env.step(env.action_space.sample())]
        while not any(steps[-1][2:4]):
            steps.append(env.step(env.action_space.sample()))
        played.append(([float(step[1]) for step in steps], "T" if steps[-1][2] else "C"))
    return [rewards for rewards, _ in played], "".join(end for _, end in played)


@pytest.mark.filterwarnings("ignore:`.*` is set to None", "ignore:env_spec is not", "ignore::ResourceWarning")
@pytest.mark.parametrize("storage", ["hdf5", "arrow", "parquet"])
def test_a_dataset_that_minari_wrote(tmp_path, monkeypatch, cli, storage):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "datasets"))
    paying = gym.wrappers.TransformReward(
        gym.make("CartPole-v1", max_episode_steps=18), lambda _: np.random.default_rng().normal()
    )
    env = minari.DataCollector(paying, data_format=storage)
    wanted, endings = play(env, 12)
    env.create_dataset("cartpole/random-v0", eval_env=gym.make("CartPole-v1"))
    del env
    gc.collect()  # The collector's temporary folder warns as it goes, which would otherwise fail some later test.
    assert set(endings) == {"T", "C"}
    for folder in (tmp_path / "datasets/cartpole/random-v0/data", tmp_path / "datasets/cartpole/random-v0"):
        episodes = rr.read_episodes(folder)
        assert (rewards(episodes), ends(episodes), episodes.labels["id"].tolist()) == (wanted, endings, list(range(12)))
    assert cli("returns", folder, "--gamma", 1, "--out", tmp_path / "out.csv").code == 0
    rows = read_csv(tmp_path / "out.csv")
    assert len(rows) == episodes.steps
    assert float(rows[0]["return"]) == pytest.approx(sum(wanted[0]))
    assert len(json.loads(rows[0]["observations"])) == 4


def test_a_monitor_file_that_stable_baselines3_wrote(tmp_path, cli):
    with Monitor(gym.make("Pendulum-v1", max_episode_steps=5), str(tmp_path / "0")) as env:
        wanted, _ = play(env, 3)
    episodes = rr.read_episodes(tmp_path)
    assert episodes.totals_only
    assert episodes.returns(1) == pytest.approx(list(map(sum, wanted)), abs=1e-6)
    summary = json.loads(cli("returns", tmp_path / "0.monitor.csv", "--gamma", 1, "--json").out)
    assert (summary["episodes"], summary["steps"]) == (3, 15)
    assert summary["mean_return"] == pytest.approx(np.sum(wanted) / 3, abs=1e-6)
    refused = cli("returns", tmp_path, "--gamma", 0.99)
    assert refused.code == 2
    assert "only each episode's total" in refused.err
    with pytest.raises(ValueError, match="Use gamma 1"):
        episodes.returns(0.9)


@pytest.mark.parametrize("name", ["log.hdf5", "log.npz"])
def test_d4rl(tmp_path, name):
    arrays = {
        "rewards": np.arange(5, dtype=">f4").reshape(5, 1),
        "terminals": np.array([[0.0], [1], [0], [0], [0]]),
        "timeouts": np.array([0, 0, 0, 1, 0], dtype=bool),
        "observations": np.asfortranarray(np.arange(10.0).reshape(5, 2)),
        "infos/qpos": np.zeros((5, 2, 2)),
        "metadata/weights": np.zeros(9),
    }
    if name.endswith("npz"):
        np.savez(tmp_path / name, **arrays)
    else:
        with h5py.File(tmp_path / name, "w") as file:
            file.update(arrays)
    episodes = rr.read_episodes(tmp_path / name, keep=["state"])
    assert (rewards(episodes), ends(episodes)) == ([[0, 1], [2, 3], [4]], "TCO")
    assert episodes.columns["state"].tolist() == arrays["observations"].tolist()
    assert "'metadata/weights'" in episodes.notes[1]
    assert rr.returns_table(tmp_path / name, gamma=1)["infos/qpos"][0].to_list() == [[0, 0], [0, 0]]


def test_rllib_lines_hold_several_episodes_and_episodes_span_lines(log, tmp_path):
    def line(ids, steps, paid, done):
        lists = {"eps_id": ids, "t": steps, "rewards": paid, "prev_rewards": [9] * len(ids), "dones": done}
        return json.dumps({"type": "SampleBatch", "obs": "BCJNGGhA", "infos": [{}] * len(ids), **lists}) + "\n"

    text = line([51, 51, 7], [0, 1, 0], [1, 2, 3], [False, True, False]) + line([7], [1], [4.5], [True])
    rr.write_returns(log(text, "output.json"), tmp_path / "out.jsonl", gamma=0.5)
    rows = [json.loads(line) for line in (tmp_path / "out.jsonl").read_text().splitlines()]
    assert [(row["eps_id"], row["return"]) for row in rows] == [(51, 2), (51, 2), (7, 5.25), (7, 4.5)]
    assert all(row["infos"] == {} and row["type"] == "SampleBatch" for row in rows)
    with pytest.raises(ValueError, match="1 entries under 'dones' for 2 steps"):
        rr.read_episodes(log(line([1, 1], [0, 1], [1, 2], [True]), "short.json"))


def test_one_line_for_each_episode_with_its_flag_beside_the_list(log):
    text = '{"rewards":[1,2],"terminated":true,"truncated":0}\n{"rewards":[3,4],"terminated":false,"truncated":1}\n'
    episodes = rr.read_episodes(log(text, "a.jsonl"))
    assert (rewards(episodes), ends(episodes)) == ([[1, 2], [3, 4]], "TC")
    assert ends(rr.read_episodes({"rewards": [1, 2], "terminated": True})) == "T"
    bare = log('{"rewards":[1,2]}\n{"rewards":[3]}\n', "b.jsonl")
    with pytest.raises(ValueError, match=r"'line'.*--episode COLUMN"):
        rr.read_episodes(bare)
    assert rewards(rr.read_episodes(bare, episode="line")) == [[1, 2], [3]]


@pytest.mark.parametrize("marks", [({"episode": 0}, {"episode": 0}), ({"done": False}, {"done": True})])
def test_several_objectives_are_not_taken_for_steps(marks):
    with pytest.raises(ValueError, match="holds 2 numbers for each step"):
        rr.read_episodes([mark | {"reward": [1, -1]} for mark in marks])


def test_hdf5_groups_that_are_no_episodes_keep_their_own_flags(tmp_path):
    with h5py.File(tmp_path / "log.h5", "w") as file:
        for seed in (1, 2):
            file.update({f"seed_{seed}/rewards": [seed, 5, 6], f"seed_{seed}/terminals": [1, 1, 0]})
    episodes = rr.read_episodes(tmp_path / "log.h5")
    assert (rewards(episodes), ends(episodes)) == ([[1], [5], [6], [2], [5], [6]], "TTOTTO")


def test_episodes_survive_a_round_trip_through_a_file(tmp_path):
    episodes = rr.Episodes([1, 2, 3, 4, 5], [0, 2, 3, 4, 5], [0, 1, 2, 3], labels={"policy": list("aabb")})
    rr.write_returns(episodes.to_columns(), tmp_path / "out.csv", gamma=1)
    again = rr.read_episodes(tmp_path / "out.csv")
    assert (rewards(again), ends(again), list(again.labels["policy"])) == (rewards(episodes), "TCUO", list("aabb"))


def test_lerobot(tmp_path):
    for episode in (2, 10):
        (tmp_path / "data/chunk-000").mkdir(parents=True, exist_ok=True)
        steps = {"episode_index": [episode] * 2, "index": [episode, episode + 1], "task_index": [0, 1]}
        frame = pl.DataFrame(steps | {"next.reward": [[0.0], [episode]], "next.done": [False, True]}, strict=False)
        frame.write_parquet(tmp_path / f"data/chunk-000/episode_{episode}.parquet")
    (tmp_path / "meta").mkdir()
    pl.DataFrame({"episode_index": [2, 10], "length": [2, 2]}).write_parquet(tmp_path / "meta/episodes.parquet")
    assert rewards(rr.read_episodes(tmp_path)) == [[0, 2], [0, 10]]


@pytest.mark.filterwarnings("ignore:9 episodes terminated after exactly 2 steps")
def test_rlds_and_dreamer_differ_only_by_which_row_is_filler(any_size):
    flags = {"is_first": [1, 0, 0, 1, 0] * 9, "is_last": [0, 0, 1, 0, 1] * 9, "is_terminal": [0, 0, 1, 0, 0] * 9}
    with pytest.raises(ValueError, match=r"--filler last \(RLDS.*--filler first \(Dreamer"):
        rr.read_episodes(flags | {"reward": [0] * 45})
    for filler, paid in (("last", [2, 4, np.nan, 8, 0]), ("first", [0, 2, 4, np.nan, 8])):
        episodes = rr.read_episodes(flags | {"reward": paid * 9}, filler=filler)
        assert (rewards(episodes), ends(episodes)) == ([[2, 4], [8]] * 9, "TC" * 9)
        assert "Left out 18 filler rows" in episodes.notes[1]
        table = rr.returns_table(flags | {"reward": paid * 9}, gamma=0.5, filler=filler)
        assert table.select("step", "return", "tail_weight").rows() == [(0, 4, 0), (1, 4, 0), (0, 8, 0.5)] * 9
    with pytest.raises(ValueError, match="row 1: the reward is missing"):
        rr.read_episodes(flags | {"reward": [np.nan] * 45}, filler="last")
    assert "held a reward" in rr.read_episodes(flags | {"reward": [2, 4, 0, 8, 0] * 9}, filler="first").notes[2]


def test_the_filler_row_of_rlds_gives_the_bootstrap():
    steps = {"reward": [1, 0], "v": [2, 10], "is_first": [1, 0], "is_last": [0, 1], "is_terminal": [0, 0]}
    assert rr.returns_table(steps, gamma=0.5, filler="last", value="v")["td_error"].to_list() == [4]


def test_autoreset_filler(log):
    episodes = rr.read_episodes(log("r,terminated 2,1 0,0 4,0 5,1 0,0"), filler="autoreset")
    assert (rewards(episodes), ends(episodes)) == ([[2], [4, 5]], "TT")


def test_coach_closes_each_episode_with_a_row_that_is_no_step(log):
    header = "episode_id,reward,transition_number,state_feature_0"
    assert rewards(rr.read_episodes(log(f"{header} 0,-1,0,.1 0,-2,1,.2 0,,,.3 1,-3,0,.4 1,,,.5"))) == [[-1, -2], [-3]]
    with pytest.raises(ValueError, match="row 5: column 'reward' is empty"):
        rr.read_episodes(log(f"{header} 0,-1,0,.1 0,,,.3 1,-3,0,.4 1,,1,.5"))


def test_reagent_is_compressed_and_shuffled(tmp_path):
    steps = [("b", 1, 4), ("a", 2, 3), ("a", 0, 1), ("b", 0, 5), ("a", 1, 2)]
    lines = [{"mdp_id": i, "sequence_number": n, "reward": r, "action": {str(r): 1.0}} for i, n, r in steps]
    (tmp_path / "log.json.bz2").write_bytes(bz2.compress("\n".join(map(json.dumps, lines)).encode()))
    episodes = rr.read_episodes(tmp_path / "log.json.bz2")
    assert (rewards(episodes), episodes.labels["id"].tolist()) == ([[5, 4], [1, 2, 3]], ["b", "a"])
    assert rr.returns_table(tmp_path, gamma=1)["action"][0] == '{"4":1.0}'


def test_a_flag_that_first_appears_late_still_counts(log, tiny_batches):
    lines = [{"reward": 1, "terminated": step == 199} for step in range(200)] + [{"reward": 1, "terminated": False}] * 2
    lines[-1] = lines[-1] | {"truncated": True, "note": "late"}
    path = log("".join(json.dumps(line) + "\n" for line in lines), "log.jsonl")
    assert ends(rr.read_episodes(path)) == "TC"
    assert rr.returns_table(path, gamma=1)["note"].to_list() == [None] * 201 + ["late"]


def test_a_folder_passes_over_what_is_no_log_and_says_so(log, tmp_path):
    log("episode,reward 0,1 0,2", "runs/policy=a/part-0.csv")
    log("episode,reward 0,3", "runs/policy=b/step=5/part-0.csv")
    log('{\n "seed": 1\n}', "runs/config.json")
    for _ in range(2):  # The second time, the first output is among the files.
        summary = rr.write_returns(tmp_path / "runs", tmp_path / "runs/out.csv", gamma=1)
        assert (summary.episodes, summary.steps) == (2, 3)
    assert [name in " ".join(summary.notes) for name in ("config.json", "out.csv")] == [True, True]
    assert rr.read_episodes(tmp_path / "runs").labels["policy"].tolist() == ["a", "b"]
    log("episode,gain 0,3", "runs/other.csv")
    with pytest.raises(ValueError, match=r"other\.csv has no reward column"):
        rr.read_episodes(tmp_path / "runs")


def test_a_folder_of_nothing_but_outputs_is_a_log(tmp_path):
    for seed in (1, 2):
        rr.write_returns([[seed, 4]], tmp_path / f"seed{seed}.csv", gamma=1)
    assert rewards(rr.read_episodes(tmp_path)) == [[1, 4], [2, 4]]
    with pytest.raises(ValueError, match="Will not overwrite the input"):
        rr.write_returns(tmp_path, tmp_path / "seed1.csv", gamma=0.5)
    assert rewards(rr.read_episodes(tmp_path)) == [[1, 4], [2, 4]]


def test_a_list_that_stops_unflagged_is_not_run_into_the_next():
    paths = [{"rewards": np.array(paid), "terminals": np.array([0, end])} for paid, end in (([1, 2], 0), ([3, 4], 1))]
    with pytest.raises(ValueError, match=r"row 2 ends a list.*--episode line.*--episode none"):
        rr.read_episodes(paths)
    with pytest.warns(rr.episodes.LogWarning, match="without an end flag"):
        assert rewards(rr.read_episodes(paths, episode="line")) == [[1, 2], [3, 4]]
    assert rewards(rr.read_episodes(paths, episode="none")) == [[1, 2, 3, 4]]
    assert rewards(rr.read_episodes(paths[1:] * 2)) == [[3, 4], [3, 4]]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("[]\n", "holds no steps"),
        ("[1,2]\n[3,4]\n", "row 1 is not a JSON object"),
        ('{"ep":0,"r":1}\n{"ep":0,"r', "row 2 is not JSON.*half written"),
    ],
)
def test_json_that_is_no_log(log, text, said):
    with pytest.raises(ValueError, match=said):
        rr.read_episodes(log(text, "log.jsonl"))


def test_mistaken_options():
    with pytest.raises(TypeError, match=r"no option 'rewards'\. Did you mean 'reward'"):
        rr.read_episodes([[1]], rewards="x")
    with pytest.raises(ValueError, match="by its name"):
        rr.read_episodes([[1]], reward=0)
    with pytest.raises(ValueError, match="Every row"):
        rr.read_episodes([[1], [2]], filler="last")


def test_labels_go_by_role_by_column_and_by_request(log):
    path = log("Algo,seed,env,Variant,ep,r ppo,1,Pong,x,0,1 dqn,2,Pong,y,0,2")
    labels = {name: label.tolist() for name, label in rr.read_episodes(path, labels=["variant"]).labels.items()}
    assert labels["policy"] == labels["Algo"] == ["ppo", "dqn"]
    assert (labels["run"], labels["task"], labels["variant"]) == ([1, 2], ["Pong"] * 2, ["x", "y"])
    assert labels["source"] == labels["file"] == [str(path)] * 2
    with pytest.raises(ValueError, match="Did you mean 'Variant'"):
        rr.read_episodes(path, labels=["varient"])


def test_tables_in_memory():
    data = {"episode": ["a", "a", "b"], "reward": [1, 2, 3]}
    frame = pd.DataFrame(data)
    sources = [data, frame, frame.set_index("episode"), frame.astype({"episode": "category"}), frame.to_dict("records")]
    sources += [pl.DataFrame(data).cast({"episode": pl.Categorical}), frame.to_records(index=False), [[1, 2], [3]]]
    assert [rewards(rr.read_episodes(source)) for source in sources] == [[[1, 2], [3]]] * len(sources)
    assert len(rr.read_episodes([frame, pl.DataFrame(data)])) == 4


@pytest.mark.parametrize(
    ("source", "said"),
    [
        ({"reward": [1, 2], "done": [0, 0, 1]}, "3 entries for 2 steps"),
        ({"rewards": np.ones((4, 2)), "dones": np.ones((4, 2))}, r"shape \(4, 2\)"),
        ({"reward": [1, None], "done": [0, 1]}, "row 2: column 'reward' is empty"),
        ({"reward": [1, 1], "episode": [2.0**60, 2.0**60 + 1]}, "exact number"),
        (np.ones((2, 3)), "which axis is time"),
        (pl.DataFrame({"episode": [0], "rewards": [[1, 2]]}), "explode"),
        ([[1], []], "Episode 1"),
        ([1, 2], "--one-episode"),
        ([], "no steps"),
        (3, "Pass a path"),
    ],
)
def test_refusals_of_tables_in_memory(source, said):
    with pytest.raises(ValueError, match=said):
        rr.read_episodes(source)
