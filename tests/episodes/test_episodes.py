import subprocess
import sys

import pytest

from rlreturns.episodes import End, Episodes


def test_returns_and_tail_weights_with_an_empty_episode_between():
    episodes = Episodes([-1, -1, 8, 4], [0, 3, 3, 4], [End.TRUNCATED, End.TERMINATED, End.UNFINISHED])
    assert episodes.returns(0.5).tolist() == [0.5, 0, 4]
    assert episodes.returns(0).tolist() == [-1, 0, 4]
    assert episodes.step_returns(0.5).tolist() == [0.5, 3, 8, 4]
    assert episodes.tail_weights(0.5).tolist() == [0.125, 0, 0.5]
    assert episodes.finished.tolist() == [True, True, False]


def test_selecting_keeps_labels_and_columns_in_line():
    episodes = Episodes([1, 2, 3], [0, 2, 3], labels={"policy": ["a", "b"]}, columns={"value": [4, 5, 6]})
    chosen = episodes.select([1, 0])
    assert (chosen.rewards.tolist(), chosen.columns["value"].tolist()) == ([3, 1, 2], [6, 4, 5])
    assert chosen.labels["policy"].tolist() == ["b", "a"]
    assert len(episodes.select([]).returns(0.5)) == 0


def test_arrays_that_do_not_line_up_are_refused():
    with pytest.raises(ValueError, match="offsets must rise"):
        Episodes([1, 2], [0, 1])
    with pytest.raises(ValueError, match="one entry for each episode"):
        Episodes([1, 2], [0, 2], labels={"run": [1, 2]})


def test_the_type_needs_numpy_alone():
    code = "import sys, rlreturns as rr; rr.Episodes([1], [0, 1]).returns(0.5); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"numba", "pyarrow", "polars"} & set(loaded)
