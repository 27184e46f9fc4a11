import numpy as np
import pandas as pd
import polars as pl
import pytest

import rlreturns as rr
from rlreturns.episodes import End

CLEAN = """state,action,next_state,probability,reward
dry,water,wet,0.75,-1
dry,water,dry,0.25,-1
dry,sell,sold,1,0.5
wet,sell,sold,1,4
"""


def read(tmp_path, text, **options):
    (tmp_path / "model.csv").write_bytes(text.encode())
    return rr.MDP.from_table(tmp_path / "model.csv", **options)


def answer(mdp):
    found = rr.solve(mdp, gamma=0.5).to_dict()
    return {state: round(value, 12) for state, value in found["values"].items()}, found["policy"]


EXPECTED = {"dry": round(4 / 7, 12), "wet": 4, "sold": 0}, {"dry": ["water"], "wet": ["sell"], "sold": []}


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeffMy garden\r\n\r\n" + CLEAN.replace(",", ";").replace(".", ",").replace("\n", "\r\n;;;;\r\n"),
        CLEAN.replace("state,action,next_state,probability", "idstatefrom,idaction,idstateto,Prob"),
        CLEAN.replace("state,action,next_state,probability,reward", "s,a,s',p,r"),
        CLEAN.replace("0.75", "3/4").replace("0.25", "25%").replace(",", ", "),
        CLEAN.replace("dry,water,wet,0.75,-1", "dry,water,wet,0.5,-2\ndry,water,wet,0.25,1"),
    ],
)
def test_tables_as_people_save_them(tmp_path, text):
    assert answer(read(tmp_path, text)) == EXPECTED


def test_frames_dicts_and_named_columns(tmp_path):
    assert answer(read(tmp_path, CLEAN.replace("state,", "here,", 1), columns={"state": "here"})) == EXPECTED
    frame = pl.read_csv(CLEAN.encode())
    for table in frame, frame.to_dict(as_series=False), pd.DataFrame(frame.to_dicts()):
        assert answer(rr.MDP.from_table(table)) == EXPECTED


def test_an_accent_is_one_letter_however_it_is_stored(tmp_path):
    mdp = read(tmp_path, CLEAN.replace("wet", "we\u0301t", 1).replace("wet", "w\u00e9t"))
    assert mdp.states == ["dry", "w\u00e9t", "sold"]


def test_the_command_says_which_states_it_took_for_terminal(tmp_path, cli):
    read(tmp_path, CLEAN)
    assert "ends the episode: 'sold'." in cli("solve", tmp_path / "model.csv", "--gamma", 0.5).err


def test_numbered_states_sort_and_terminated_rows_end(tmp_path):
    mdp = read(tmp_path, "state,action,next_state,reward,done\n10,1,2,1,no\n2,1,10,4,yes\n2,2,,3,yes\n")
    assert (mdp.states, rr.solve(mdp, gamma=0.5).values.tolist()) == ([2, 10], [4, 3])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("0.75", "0.95", r"state 'dry', action 'water' \(.*model.csv, rows 2, 3\), the probabilities add up to 1.2"),
        ("0.75", "most", "row 2: column 'probability' holds 'most'"),
        ("1,4", "1,", "row 5: column 'reward' is empty"),
        ("water,wet", "water,Wet", "row 2.*'wet', if that is the state meant"),
        ("water,wet", "water,wet.", "row 2.*'wet', if that is the state meant"),
        ("water,wet", "water,\uff57et", "row 2.*'wet', if that is the state meant"),
        ("water,wet", "water,", "row 2: column 'next_state' is empty"),
        ("reward", "gain", "no reward column"),
        ("probability", "odds", "no probability column"),
        ("probability", "r", "more than one column that could be the reward"),
    ],
)
def test_bad_tables(tmp_path, old, new, message):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, CLEAN.replace(old, new))


def log(ends, **columns):
    columns = {"state": ["a", "a", "a", "a"], "action": ["go"] * 4, **columns}
    return rr.Episodes([0, 0, 0, 6], [0, 3, 4], ends, columns=columns)


def test_counting_takes_a_cut_for_no_end():
    ends = [End.TRUNCATED, End.TERMINATED]
    assert rr.solve(rr.MDP.from_episodes(log(ends)), gamma=0.5).values == pytest.approx([2 / (1 - 0.5 * 2 / 3)])
    whole = rr.MDP.from_episodes(log(ends, next_state=["a"] * 4))
    assert rr.solve(whole, gamma=0.5).values == pytest.approx([1.5 / (1 - 0.5 * 3 / 4)])


def test_counting_does_not_guess_why_episodes_ended():
    with pytest.raises(ValueError, match="unknown_ends"):
        rr.MDP.from_episodes(log(End.UNKNOWN))
    assert rr.solve(rr.MDP.from_episodes(log(End.UNKNOWN), unknown_ends="terminated"), gamma=1).values == [3]
    unambiguous = rr.MDP.from_episodes(log(End.UNKNOWN, next_state=["a", "a", "z", "z"]))
    assert rr.solve(unambiguous, gamma=1).values.tolist() == [3, 0]


def test_counting_says_where_the_log_runs_out():
    with pytest.warns(RuntimeWarning, match="reaches 'z'"):
        rr.MDP.from_episodes(log(End.TRUNCATED, next_state=["a", "a", "z", "a"]))
    with pytest.raises(ValueError, match="has no state"):
        rr.MDP.from_episodes(rr.Episodes([1], [0, 1]))


def test_a_model_counted_from_its_own_simulation_comes_back():
    mdp = rr.gridworld("S . x\n. . 5", slip=0.3)
    counted = rr.MDP.from_episodes(rr.simulate(mdp, "uniform", episodes=20_000, seed=0))
    found = rr.solve(counted, gamma=0.9).values[[counted.index(state) for state in mdp.states]]
    np.testing.assert_allclose(found, rr.solve(mdp, gamma=0.9).values, atol=0.05)


def test_counting_from_a_file(tmp_path, cli):
    path = tmp_path / "log.csv"
    path.write_text("episode,state,action,reward,terminated\n0,a,go,0,0\n0,b,go,8,1\n1,a,stop,1,1\n")
    assert rr.solve(rr.MDP.from_episodes(path), gamma=0.5).to_dict()["values"] == {"a": 4, "b": 8}
    assert "The start is worth 4." in cli("solve", path, "--count", "--gamma", 0.5).out


def test_counting_from_columns_with_unusual_names(tmp_path, cli):
    (tmp_path / "log.csv").write_text("cell,move,won,done\nA,go,0,0\nB,go,1,1\nA,stay,0,0\nA,go,0,1\n")
    command = ["solve", tmp_path / "log.csv", "--gamma", 0.5, "--count", "--column", "reward=won"]
    assert "--column state=NAME" in cli(*command).err
    command += ["--column", "state=cell", "--column", "action=move"]
    assert "--unknown-ends" in cli(*command).err
    assert "The start is worth 0.25." in cli(*command, "--unknown-ends", "terminated").out


def test_a_state_respelt_on_its_own_row_is_no_new_state():
    table = {"state": ["home", "Home"], "action": ["rest", "work"], "next_state": ["home"] * 2, "reward": [1, 2]}
    with pytest.raises(ValueError, match="'Home', but should hold 'home'"):
        rr.MDP.from_table(table)
