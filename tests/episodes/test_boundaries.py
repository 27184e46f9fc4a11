"""Where episodes begin and how they end, on logs small enough to read."""

import gymnasium
import numpy as np
import pytest

import rlreturns as rr
from rlreturns.episodes import LogWarning
from tests.episodes.logs import ends, rewards

# In `ends`: Terminated, Cut (truncated), Unknown, Open (unfinished).
CLEAN = {
    "ids": ("episode,reward a,1 a,2 b,3", [[1, 2], [3]], "UU"),
    "ids written two ways": ("episode,reward 1,1 1.0,2 01,3", [[1, 2], [3]], "UU"),
    "an accent typed two ways": ("episode,reward \u00e9,1 e\u0301,2", [[1, 2]], "U"),
    "printed arrays of one": ("reward,done\n[1.],[False]\n[-2.5],[ True]\n", [[1, -2.5]], "U"),
    "lone done": ("reward,done 1,0 2,1 3,0", [[1, 2], [3]], "UO"),
    "both flags": ("reward,terminated,truncated 1,1,1 2,0,1 3,1,0", [[1], [2], [3]], "TCT"),
    "done and truncated": ("reward,done,truncated 1,1,1 2,1,0", [[1], [2]], "CT"),
    "done and terminated": ("reward,done,terminated 1,1,1 2,1,0", [[1], [2]], "TC"),
    "done beside both": ("reward,done,terminated,truncated 1,1,0,0 2,1,1,0", [[1], [2]], "UT"),
    "flags only where true": ("reward,done 1, 2,TRUE 3, 4,yes", [[1, 2], [3, 4]], "UU"),
    "start flags": ("reward,episode_start 1,1.0 2,0.0 3,1.0", [[1, 2], [3]], "UU"),
    "counter": ("step,reward 1.0,1 2.0,2 1.0,3 1.0,4 2.0,5", [[1, 2], [3], [4, 5]], "UUU"),
    "counter under one id": ("episode,t,reward 0,0,1 0,1,2 0,0,3 0,1,4", [[1, 2], [3, 4]], "UU"),
    "counter that runs on": ("episode,steps,reward 0,1,1 0,2,2 1,3,3", [[1, 2], [3]], "UU"),
    "t in seconds": ("episode,t,reward 0,0.5,1 0,0.25,2", [[1, 2]], "U"),
    "reversed": ("episode,step,reward 1,0,3 0,1,2 0,0,1", [[3], [1, 2]], "UU"),
    "policy and seed": ("policy,seed,episode,reward a,1,0,1 a,2,0,2 b,1,0,3 a,1,0,4", [[1, 4], [2], [3]], "UUU"),
    "policy as a probability": ("episode,policy,reward 0,0.3,1 0,0.6,2", [[1, 2]], "U"),
    "agents": ("episode,agent,step,reward 0,x,0,1 0,y,0,2 0,x,1,3 0,y,1,4", [[1, 3], [2, 4]], "UU"),
    "environments stop mid-episode": ("env,reward,done 0,1,1 1,2,0 0,3,0 1,4,0", [[1], [2, 4], [3]], "UOO"),
    "so do unnamed ones": ("episode,reward,done 0,1,0 1,2,0 0,3,0 1,4,1 0,5,0 2,6,0", [[1, 3, 5], [2, 4], [6]], "OUO"),
    "each run stops": ("seed,episode,reward,done 1,0,1,1 1,1,2,0 2,0,3,1 2,1,4,0", [[1], [2], [3], [4]], "UOUO"),
    "every first step pays 0": ("env,r,done" + " 0,0,0 0,1,0 0,1,1" * 5, [[0, 1, 1]] * 5, "UUUUU"),
    "most steps pay 0": ("env,r,done 0,1,1" + " 0,0,0 0,0,0 0,1,1" * 4, [[1]] + [[0, 0, 1]] * 4, "UUUUU"),
    "draws at once": ("r,done 1,0 1,0 1,1 0,1 0,1 -1,1 0,1 0,1", [[1, 1, 1], [0], [0], [-1], [0], [0]], "UUUUUU"),
    "a second run appended": ("episode,reward,done 0,1,0 0,2,1 1,3,1 0,4,0 0,5,1", [[1, 2], [3], [4, 5]], "UUU"),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("case", CLEAN)
def test_episodes_are_found_with_no_options(log, case):
    text, wanted, endings = CLEAN[case]
    episodes = rr.read_episodes(log(text))
    assert (rewards(episodes), ends(episodes)) == (wanted, endings)


DOUBTFUL = {
    "flag inside an id": ("episode,reward,done 0,1,1 0,2,1", [[1, 2]], "U", "row 2.*ids were followed"),
    "id without a flag": ("episode,reward,done 0,1,0 1,2,0", [[1], [2]], "UO", "without an end flag.*row 2"),
    "a seed for each episode": ("episode,seed,reward,terminal 0,7,1,0 1,8,2,1", [[1], [2]], "UT", "without an end"),
    "shuffled, one flag": ("episode,t,reward,done 1,1,4,1 0,1,2,0 1,0,3,0 0,0,1,0", [[3, 4], [1, 2]], "UU", "row 3"),
    "gap": ("episode,step,reward 0,0,1 0,2,2", [[1, 2]], "U", "counter skips.*row 3"),
}


@pytest.mark.parametrize("case", DOUBTFUL)
def test_doubts_are_said(log, case):
    text, wanted, endings, said = DOUBTFUL[case]
    with pytest.warns(LogWarning, match=said):
        episodes = rr.read_episodes(log(text))
    assert (rewards(episodes), ends(episodes)) == (wanted, endings)


# Each refusal, with the options that its message names and the episodes that those give.
SETTLED = {
    "no marks": ("reward 1 2 3", "--one-episode", {"one_episode": True}, [[1, 2, 3]]),
    "a counter that never restarts": ("t,r 0,1 1,2 2,3", "--episode-length", {"episode_length": 2}, [[1, 2], [3]]),
    "an unknown id": ("Game No,reward\n1,1\n2,2\n", "'Game No'.*--episode COLUMN", {"episode": "game_no"}, [[1], [2]]),
    "ids in two columns": ("x,y,reward 1,1,1 1,2,2 2,2,3", "--episode", {"episode": "x,y"}, [[1], [2], [3]]),
    "two rewards": ("ep,reward,Rewards 0,1,2", "'reward', 'Rewards'.*--reward", {"reward": "rewards"}, [[2]]),
    "no reward": ("episode,prev_rewards,gain 0,1,2", "'gain'.*--reward", {"reward": "gain"}, [[2]]),
    "unnamed lanes": ("x,ep,t,r 0,0,0,1 1,0,0,2 0,0,1,3 1,0,1,4", "rows 3, 5.*--env", {"env": "x"}, [[1, 3], [2, 4]]),
    "a repeated step": ("ep,step,r 0,0,1 0,1,2 0,1,3", "row 4.*--step none", {"step": "none"}, [[1, 2, 3]]),
    "half a step": ("ep,step,r 0,0,1 0,0.5,2", "row 3.*--step none", {"step": "none"}, [[1, 2]]),
    "subtasks": ("ep,t,task,r 0,0,grab,1 0,1,lift,2", "row 3.*--task none", {"task": "none"}, [[1, 2]]),
    "a flag of 2": ("ep,r,done 0,1,0 0,2,2", "row 3.*'done'.*--done none", {"done": "none"}, [[1, 2]]),
    "a hole in the flags": ("ep,r,done 0,1,0 0,2,", "row 3.*is empty", {"done": "none"}, [[1, 2]]),
    "an empty last reward": ("ep,r 0,1 0, 1,2 1,", "row 3.*--filler last", {"filler": "last"}, [[1], [2]]),
    "a second run with no flags": (
        "ep,r 0,1 0,2 1,3 1,4 0,5 0,6",
        "row 7.*--reused-ids",
        {"interleaved": False},
        [[1, 2], [3, 4], [5, 6]],
    ),
    "fragments with no flags": (
        "ep,r 0,1 0,2 1,3 1,4 0,5 0,6",
        "--interleaved",
        {"interleaved": True},
        [[1, 2, 5, 6], [3, 4]],
    ),
    "autoreset rows": (
        "env,r,done 0,1,0 0,2,1" + " 0,0,0 0,3,0 0,4,1" * 3,
        "rows 4, 7, 10.*--filler autoreset",
        {"filler": "autoreset"},
        [[1, 2]] + [[3, 4]] * 3,
    ),
    "padding": (
        "r,done" + " 1,0 2,0 3,1 0,1 0,1" * 2,
        "rows 5, 6, 10, 11.*--filler padding",
        {"filler": "padding"},
        [[1, 2, 3]] * 2,
    ),
    "running totals": ("ep,x,total_reward 0,1,1 0,2,3", "row 3.*--reward", {"reward": "x"}, [[1, 2]]),
}


@pytest.mark.parametrize("case", SETTLED)
def test_a_refusal_names_the_option_that_settles_it(log, case):
    text, said, options, wanted = SETTLED[case]
    with pytest.raises(ValueError, match=said) as refusal:
        rr.read_episodes(log(text))
    assert "log.csv" in str(refusal.value)
    assert rewards(rr.read_episodes(log(text), **options)) == wanted


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("ep,r 0,1 0,nan", "row 3: column 'r' holds 'nan'"),
        ("ep,r 0,1 0,-inf", "row 3: column 'r' holds '-inf'"),
        ("ep,r\n\n0,1\n  \n,\n0,n/a\n", "row 6: column 'r' holds 'n/a'"),
        ("ep,r 0,1 ,2", "row 3: column 'ep' is empty"),
        ("ep,r 0,1 1,2 Total,3", "row 4.*row of totals"),
        ("ep,r", "holds no steps"),
        ("ep,r 0,1 ep,r 0,2", "row 3 repeats the header"),
        ("ep,r,done\n0,1,0\n0,2.", "row 3 has 2 cells.*half written"),
        ("ep,t,r 0,0,1 0,1,1 0,2,1 0,1,1 0,2,1 0,3,1", "already taken"),
        ("ep,t,policy,r 0,0,ppo,1 0,1,PPO,1", "changes from 'ppo' to 'PPO'"),
        ("ep,r 0,1e308 0,1e308", "more than a float holds"),
        ("ep,reward,reward 0,1,2", "several columns"),
        ("ep,t,r 0,2,1 0,0,1 0,1,1 0,3,1 0,1,1", "already taken"),
    ],
)
def test_bad_cells_are_refused_by_row(log, text, said):
    with pytest.raises(ValueError, match=said):
        rr.read_episodes(log(text))


def test_a_hole_in_a_lone_column_is_no_empty_row(log):
    assert rewards(rr.read_episodes(log("reward\n1\n2\n\n\n"), one_episode=True)) == [[1, 2]]
    with pytest.raises(ValueError, match="row 3: column 'reward' is empty"):
        rr.read_episodes(log("reward\n1\n\n2\n"), one_episode=True)


@pytest.mark.parametrize("text", ["episode,reward 0,100 1,200", "episode,steps,reward 0,40,100 1,70,200"])
def test_one_row_for_each_episode_is_not_discounted_as_one_step(log, text):
    with pytest.raises(ValueError, match=r"one row for each episode.*--episode-length 1"):
        rr.returns_table(log(text), gamma=0.9)
    with pytest.raises(ValueError, match="only each episode's total"):
        rr.read_episodes(log(text)).returns(0.9)
    assert rr.write_returns(log(text), gamma=1).mean_return == 150
    assert rr.write_returns(log(text), gamma=0.9, episode_length=1).mean_return == 150


def test_a_vector_environments_log_is_refused_until_its_reset_rows_are_settled(any_size):
    envs = gymnasium.make_vec("CartPole-v1", 3)
    envs.reset(seed=0)
    outcomes = [envs.step(np.zeros(3, dtype=int))[1:4] for _ in range(40)]
    rewards, terminated, truncated = np.array(outcomes).transpose(1, 0, 2).reshape(3, -1)
    table = {"env": [0, 1, 2] * 40, "reward": rewards, "terminated": terminated, "truncated": truncated}
    with pytest.raises(ValueError, match="--filler autoreset"):
        rr.read_episodes(table)
    assert "autoreset_filler" in [found.kind for found in rr.check_log(table).findings]
    assert set(rr.read_episodes(table, filler="autoreset").rewards) == {1}
    assert rr.read_episodes(table, filler="none").steps == 120


def test_reused_ids_over_many_batches(any_size):
    table = {"episode": np.repeat([0, 1, 2] * 4, 9), "reward": np.ones(108)}
    with pytest.raises(ValueError, match="--reused-ids"):
        rr.read_episodes(table)
    assert rr.read_episodes(table, interleaved=False).lengths.tolist() == [9] * 12


def test_following_the_flags_instead_of_the_ids(log):
    assert rewards(rr.read_episodes(log("episode,t,r,done 0,0,1,1 0,1,2,0 1,0,3,1"), episode="none")) == [[1], [2, 3]]


def test_a_fixed_length_counts_in_each_lane_from_its_last_end(any_size):
    terminals = [(env, step) == (1, 1) for step in range(23) for env in (0, 1)]
    episodes = rr.read_episodes({"env": [0, 1] * 23, "reward": [1] * 46, "terminals": terminals}, episode_length=10)
    lanes = [episodes.select(episodes.labels["env"] == env) for env in (0, 1)]
    assert [(lane.lengths.tolist(), ends(lane)) for lane in lanes] == [([10, 10, 3], "CCO"), ([2, 10, 10, 1], "TCCO")]


def test_files_without_counters_are_joined_only_on_request(log):
    files = [log("episode,r 0,1 1,2", "a.csv"), log("episode,r 1,3 2,4", "b.csv")]
    with pytest.warns(LogWarning, match=r"a\.csv, row 3.*--join-files"):
        assert rewards(rr.read_episodes(files)) == [[1], [2], [3], [4]]
    assert rewards(rr.read_episodes(files, join_files=True)) == [[1], [2, 3], [4]]


def test_counters_that_meet_by_chance_do_not_join_files(log):
    files = [log("ep,t,r 0,0,1 1,1,2", "a.csv"), log("ep,t,r 0,0,3 0,1,4 1,2,5", "b.csv")]
    with pytest.warns(LogWarning, match="--join-files"):
        assert rewards(rr.read_episodes(files)) == [[1], [2], [3, 4], [5]]
