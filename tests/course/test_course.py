"""The course's questions: right answers, the reason for each mistake, and the figures that its lessons quote."""

import json

import numpy as np
import pytest

from rlreturns.course import outline
from rlreturns.course.questions import Blank
from rlreturns.course.streams import ENDINGS, Stream
from rlreturns.course.typed import read_number, read_numbers, spelled

# Each step's right answer, and figures that must then be told.
RIGHT = {
    "return": ("4", []),
    "watering": ("0.5", ["add up to 3"]),
    "half-life": ("7", ["0.478", "6.579", "10, the horizon"]),
    "backward": ("0,62", ["0.458", "−0.1"]),
    "time-limit": ("4", ["would be 2"]),
    "arrival": ("5/2", []),
    "berry-or-cake": ("0.72", ["0.72478", "1.68", "2.37"]),
    "race": ("1", ["0.447214", "0.832683"]),
    "brambles": ("10 5 0 1 2 3 4 9 14", ["6.983", "5.721"]),
    "rover": ("4 3", ["72.9", "γ = 0.4,", "0.736806", "gets 20", "only 6.25"]),
    "expected": ("1", []),
    "money": ("200", ["here 0.8", "160", "10% and 20%"]),
    "postponing": ("1", ["7.29"]),
    "for-ever": ("10", ["6.513", "3.487", "1.333"]),
    "padding": ("1", ["stays 0.5", "plain sum 6"]),
    "terms": ("4 0 5 3 1 2", []),
}

WRONG = [
    ("return", "10", "plain sum"),
    ("return", "2", "first reward too"),
    ("return", "6", "only once"),
    ("return", "5", "too high"),
    ("return", "-5", "too low"),
    ("watering", "0.9", "“Water it” is worth 2.24 and “Do nothing” 0. What comes later still counts for too much"),
    ("watering", "0.49", "raise γ"),
    ("half-life", "6", "0.531, which is still above"),
    ("half-life", "0", "still above"),
    ("half-life", "8", "the one before is under a half too"),
    ("backward", "0.7", "left gamma out"),
    ("backward", "0.63", "own reward too"),
    ("backward", "0.72", "only what follows"),
    ("backward", "0.458", "step 0"),
    ("backward", "0.6", "two decimals"),
    ("time-limit", "2", "as a real end"),
    ("time-limit", "6", "last reward's weight"),
    ("time-limit", "10", "in full"),
    ("arrival", "1.25", "four times"),
    ("berry-or-cake", "0.7", "“The cake” 1.681"),
    ("race", "0", "goes for the berry"),
    ("race", "2", "goes for the feast"),
    ("brambles", "10 11 12 13 14", "brambles, 3 of them"),
    ("rover", "3", "a cell is missing"),
    ("rover", "2 3 4", "Cell 3 keeps its arrow"),
    ("rover", "0 3 4", "Cell 1 is a prize"),
    ("expected", "0", "as much a gamble"),
    ("expected", "2", "watching changes neither"),
    ("money", "160", "NPV"),
    ("money", "193.75", "1 − 0.25"),
    ("postponing", "0", "counts as 8, and the other"),
    ("for-ever", "6.51", "only the ten steps"),
    ("for-ever", "Infinity", "the sum is finite"),
    ("return", "∞", "too high"),
    ("padding", "3", "plain sum, 6"),
    ("terms", "5 0 4 3 1 2", "4 of 6 match. “Value” is not the discounted total"),
]


@pytest.mark.parametrize("name", outline.OUTLINE)
def test_the_right_answer_is_accepted_and_the_lesson_quotes_the_right_figures(name):
    step, (answer, figures) = outline.step(name), RIGHT[name]
    verdict = step.question.check(answer)
    assert verdict.right, verdict.reason
    assert [figure for figure in figures if figure not in f"{verdict.reason} {step.lesson}"] == []


@pytest.mark.parametrize(("name", "answer", "reason"), WRONG)
def test_a_wrong_answer_gets_the_reason_for_that_mistake(name, answer, reason):
    verdict = outline.step(name).question.check(answer)
    assert not verdict.right
    assert reason in verdict.reason


def test_every_kind_of_question_is_asked_and_no_two_mistakes_look_alike():
    questions = [outline.step(name).question for name in outline.OUTLINE]
    kinds = {json.loads(json.dumps(question.shown()))["kind"] for question in questions}
    assert kinds == {"blank", "gamma", "bar", "pick", "steer", "cells", "match"}
    for blank in (question for question in questions if isinstance(question, Blank)):
        assert np.diff(sorted([blank.answer, *(wrong for wrong, _ in blank.mistakes)])).min() > 0.009


@pytest.mark.parametrize("name", outline.OUTLINE)
@pytest.mark.parametrize("answer", ["", "soon", "nan", "1e999", "-1 99"])
def test_an_unreadable_answer_is_refused(name, answer):
    with pytest.raises(ValueError, match=r"Type|Tap|Pick|Steer|Choose"):
        outline.step(name).question.check(answer)


@pytest.mark.parametrize("path", ["10 14", "10 11", "11 12 13 14", "10 5 6 7 8 9 14", "10 9 14"])
def test_steering_cannot_jump_start_elsewhere_stop_short_or_cross_a_wall(path):
    with pytest.raises(ValueError, match="one cell at a time"):
        outline.step("brambles").question.check(path)


@pytest.mark.parametrize(
    "text", ["-1, 0.5, 4", "-1 0.5 4", "[-1,0.5,4]", "−1; 0,5; 4", "-1\t0,5\t4\n", " -1, 1/2, +4e0, ", "-1, .5, 4."]
)
def test_rewards_are_read_as_people_type_them(text):
    assert read_numbers(text) == [-1, 0.5, 4]


@pytest.mark.parametrize(
    ("text", "cause"),
    [("0,5 1,5", "decimal commas"), ("1,,2", "missing"), ("1; 1,000", "thousands"), ("1 inf", "not a number")],
)
def test_ambiguous_rewards_are_refused(text, cause):
    with pytest.raises(ValueError, match=cause):
        read_numbers(text)


def test_a_spelled_number_has_no_made_up_zeros():
    assert list(map(spelled, [3_500_094.1, -12_345.6, 2.71828, -1e-20 * 0])) == ["3500094", "−12346", "2.718", "0"]


def test_a_division_by_zero_is_no_number():
    with pytest.raises(ValueError, match="not a number"):
        read_number("1/0")


def test_crossovers_of_cut_and_repeating_streams_are_where_the_lead_changes():
    rng, gammas, found = np.random.default_rng(0), np.linspace(0.0013, 0.9987, 150), 0
    for _ in range(60):
        a, b = (Stream(tuple(rng.normal(size=rng.integers(1, 6))), rng.choice(ENDINGS), rng.normal()) for _ in "ab")
        leads = np.sign([a.worth(gamma) - b.worth(gamma) for gamma in gammas])
        ties = a.crossovers(b)
        found += len(ties)
        assert (np.diff(leads) != 0).tolist() == (np.diff(np.searchsorted(ties, gammas)) % 2 == 1).tolist()
        assert [a.worth(tie) for tie in ties] == pytest.approx([b.worth(tie) for tie in ties], abs=1e-8)
    assert found > 20
