import json
from functools import partial

import pytest

import rlreturns as rr
from rlreturns.diagnosis.roles import guess
from tests.diagnosis import sound_loops

LOOPS = """
from __future__ import annotations
from dataclasses import dataclass
from neighbour_of_loops import START

print("loading")

@dataclass
class Settings:
    steps: int = 1

def sound(rewards, dones, gamma):
    print("called")
    out, g = [], START
    for reward, done in zip(rewards[::-1], dones[::-1]):
        g = reward + gamma * (1 - done) * g
        out.append(g)
    return out[::-1]

def leaky(rewards, dones, gamma):
    return sound(rewards, [0] * len(rewards), gamma)

def cryptic(aa, bb, scale):
    return [scale * g for g in sound(aa, bb, 0.9)]

def broken(rewards, gamma):
    return rewards.nonsense

class Agent:
    returns = staticmethod(sound)

if __name__ == "__main__":
    raise SystemExit("training")
"""


@pytest.fixture
def file(tmp_path):
    (tmp_path / "neighbour_of_loops.py").write_text("START = 0\n")
    (tmp_path / "my loops.py").write_text(LOOPS, encoding="utf-8-sig")
    return tmp_path / "my loops.py"


def test_a_sound_function_exits_0(cli, file):
    result = cli("verify", f"{file}:sound")
    assert result.code == 0
    assert result.out.startswith("sound passed")
    assert "treats a time limit as a termination" in result.out
    assert cli("verify", f"{file}::Agent.returns").code == 0
    assert cli("verify", "rlreturns:td_errors").code == 0


def test_a_fault_exits_1_with_input_values_and_fix(cli, file):
    result = cli("verify", f"{file}:leaky", "--json")
    assert result.code == 1
    (fault,) = json.loads(result.out)["faults"]
    assert fault["name"] == "leak"
    assert fault["inputs"] == {"rewards": [0, 4], "dones": [True, False], "gamma": 0.5}
    assert (fault["expected"], fault["actual"]) == ([0, 4], [2, 4])
    text = cli("verify", f"{file}:leaky").out
    assert all(line in text for line in ("rewards = [0, 4]", "Expected  [0, 4]", "Actual    [2, 4]", "Fix "))


def test_a_mapping_and_fixed_values(cli, file):
    options = ["--map", "aa=rewards,done=bb", "--set", "gamma=0.9", "--set"]
    assert cli("verify", f"{file}:cryptic", *options, "scale=1").code == 0
    assert cli("verify", f"{file}:cryptic", *options, "scale=2").code == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (":missing", "It defines: Settings, sound, leaky"),
        ("", "needs a function's name"),
        ("x.py:sound", "No such file"),
        (":cryptic", "Cannot tell what to pass for bb, scale"),
        (":cryptic --map bb=done --set scale=1", "--set gamma=0.99"),
        (":sound --map dones=finished", "Did you mean 'done'"),
        (":sound --map x=done", "no parameter 'x'"),
        (":sound --map dones", "--map takes"),
        (":sound --set gamma=2", "in [0, 1]"),
        (":sound --set colour=2", "no parameter 'colour'"),
        (":sound --computes magic", "one of total, returns"),
        (":sound --axis 2", "time first"),
        (":broken", "return rewards.nonsense"),
    ],
)
def test_bad_input_exits_2(cli, file, arguments, message):
    name, *options = arguments.split(" ")
    result = cli("verify", f"{file}{name}", *options)
    assert (result.code, result.out) == (2, "")
    assert message in result.err


@pytest.mark.parametrize(
    ("code", "message"),
    [("def f(:", "SyntaxError"), ("\nimport not_installed", "line 2 raised"), ("raise SystemExit(3)", "__main__")],
)
def test_a_file_that_cannot_be_loaded(cli, tmp_path, code, message):
    (tmp_path / "bad.py").write_text(code)
    result = cli("verify", f"{tmp_path}/bad.py:f")
    assert result.code == 2
    assert message in result.err


def test_a_file_inside_a_package(cli, tmp_path):
    package = tmp_path / "package_of_loops"
    package.mkdir()
    (package / "__init__.py").write_text("POWER = pow\n")
    code = "from . import POWER\ndef f(r, gamma): return sum(POWER(gamma, t) * x for t, x in enumerate(r))"
    (package / "one.py").write_text(code)
    assert cli("verify", package / "one.py").code == 0


def test_partial_functions_and_pinned_settings():
    assert rr.verify(partial(sound_loops.gae, gamma=0.9))
    assert rr.verify(sound_loops.gae, fixed={"gamma": 0.9, "lam": 1})
    assert not rr.verify(sound_loops.total, computes="returns")
    assert not rr.verify(sound_loops.td_error, computes="returns")
    with pytest.raises(ValueError, match="without calling it"):
        rr.verify([1, 2])


@pytest.mark.parametrize(
    ("role", "names"),
    [
        ("rewards", "r rs rews mb_rewards reward_batch r_t episodeRewards"),
        ("values", "V vals vpreds value_preds state_value values_buf v_tm1 baseline"),
        ("next_values", "next_values next_state_value v_next values_tp1 bootstrap bootstrap_value nextvalues"),
        ("last_value", "last_val last_values last_state_value"),
        ("lam", "lam lambda_ gae_lambda lmbda tau LAMBDA td_lambda"),
        ("gamma", "gamma discount discount_factor GAMMA"),
        ("terminated", "terminals is_terminal terminations term terminateds"),
        ("truncated", "truncs time_outs timeouts is_truncated truncateds"),
        ("done", "dones d episode_ends done_flags"),
        ("not_done", "not_dones notdone masks"),
        ("starts", "episode_starts is_first firsts"),
        ("mask", "mask loss_mask response_mask valid"),
        ("n", "n n_step nstep n_steps"),
    ],
)
def test_usual_names(role, names):
    assert {name: guess(name)[:1] for name in names.split()} == dict.fromkeys(names.split(), (role,))


@pytest.mark.parametrize(("keeps", "code"), [("(1 - done)", 0), ("1", 1)])
def test_annotations_may_name_what_only_a_type_checker_imports(cli, tmp_path, keeps, code):
    (tmp_path / "typed.py").write_text(f"""
def returns(rewards: NDArray, dones: NDArray, gamma: float) -> list[Number]:
    out, g = [], 0.0
    for reward, done in zip(rewards[::-1], dones[::-1]):
        g = reward + gamma * {keeps} * g
        out.append(g)
    return out[::-1]
""")
    assert cli("verify", f"{tmp_path / 'typed.py'}:returns").code == code
