import json
import re

import pytest

from rlreturns.course.practice import CHALLENGES

ANSWERS = [
    "return sum(gamma**t * reward for t, reward in enumerate(rewards))",
    """out = [0]
    for reward in reversed(rewards):
        out.append(reward + gamma * out[-1])
    return out[:0:-1]""",
    """out, later = [0] * len(rewards), bootstrap[-1]
    for t in reversed(range(len(rewards))):
        later = 0 if terminated[t] else bootstrap[t] if truncated[t] else later
        out[t] = later = rewards[t] + gamma * later
    return out""",
]


@pytest.fixture
def folder(tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    assert cli("practice").code == 0
    return tmp_path / "practice"


def answer(folder, number, code):
    challenge = CHALLENGES[number - 1]
    (folder / challenge.file).write_text(re.sub("raise NotImplementedError.*", code, challenge.starter))
    return folder / challenge.file


def statuses(result):
    return [challenge["status"] for challenge in json.loads(result.out)["challenges"]]


def test_from_starter_files_to_all_solved(cli, folder, monkeypatch):
    assert statuses(cli("practice", "--json")) == ["not started"] * 3
    assert cli("practice", folder / "challenge_1.py").code == 1
    for number, code in enumerate(ANSWERS, 1):
        assert cli("practice", answer(folder, number, code)).code == 0
    monkeypatch.chdir(folder)
    result = cli("practice", "--json")
    assert (result.code, statuses(result)) == (0, ["solved"] * 3)
    assert not (folder / "practice").exists()


def test_answers_are_never_overwritten(cli, folder):
    mine = answer(folder, 1, ANSWERS[0]).read_text()
    (folder / "challenge_2.py").unlink()
    assert json.loads(cli("practice", folder, "--json").out)["written"] == [str(folder / "challenge_2.py")]
    assert (folder / "challenge_1.py").read_text() == mine


@pytest.mark.parametrize("number", [1, 2, 3])
def test_the_example_in_each_starter_is_true(folder, number):
    namespace = {}
    exec(answer(folder, number, ANSWERS[number - 1]).read_text(), namespace)
    example = re.search(rf"{CHALLENGES[number - 1].function}\(.*?\n\n", namespace["__doc__"], re.DOTALL)[0]
    assert eval(example, namespace) is True


@pytest.mark.parametrize(
    ("number", "code", "message"),
    [
        (1, "return sum(rewards)", "[no-discounting]"),
        (1, ANSWERS[0].replace("**t", "**(t + 1)"), "[first-reward-discounted]"),
        (1, ANSWERS[1], "[wrong-shape]"),
        (1, "print(3)", "[wrong-shape]"),
        (1, "return total", "NameError"),
        (1, "return (", "SyntaxError"),
        (1, "while rewards is not None:\n        gamma *= gamma", "may never end"),
        (2, ANSWERS[0], "[wrong-shape]"),
        (2, ANSWERS[1].replace("[:0:-1]", "[1:]"), "[reversed-output]"),
        (2, "return [gamma**t * reward for t, reward in enumerate(rewards)]", "Expected"),
        (3, ANSWERS[2].replace("0 if terminated[t] else ", ""), "[leak]"),
        (3, ANSWERS[2].replace("bootstrap[t] if", "0 if"), "[time-limit-as-termination]"),
        (3, ANSWERS[2].replace("bootstrap[-1]", "0"), "[bootstrap-ignored]"),
        (3, ANSWERS[2].replace("if terminated[t]", "if terminated[t] and not truncated[t]"), "[both-flags]"),
    ],
)
def test_a_wrong_answer_gets_its_diagnosis(cli, folder, number, code, message):
    answer(folder, number, code)
    result = cli("practice")
    assert result.code == 1
    assert message in result.out


def test_one_file_may_hold_several_answers(cli, tmp_path):
    file = tmp_path / "mine.py"
    file.write_text(
        "def return_from_start(a, b): return a[0] + b * return_from_start(a[1:], b) if a else 0\n"
        + CHALLENGES[1].starter
    )
    assert statuses(cli("practice", file, "--json")) == ["solved", "not started"]
    file.write_text("def other(): pass")
    assert "rlreturns verify" in cli("practice", file).err
    assert cli("practice", tmp_path / "missing.py").code == 2
