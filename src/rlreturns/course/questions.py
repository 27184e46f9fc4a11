"""The kinds of question that the course asks. Each works its answer out, and explains a wrong one."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from rlreturns.course.streams import Stream
from rlreturns.course.typed import read_number, spelled

_TWO_DECIMALS = 0.00501
_ENDLESS = re.compile(r"\+?(inf(inity|inite)?|∞)", re.IGNORECASE)


class Verdict(NamedTuple):
    """Whether an answer is right, and why."""

    right: bool
    reason: str


class Question(Protocol):
    """Something to ask."""

    def shown(self) -> dict[str, Any]:
        """What a page needs in order to ask it: its `kind`, and nothing that gives the answer away."""

    def check(self, answer: str) -> Verdict:
        """Judge an answer. One that cannot be read is a `ValueError`."""


def read_choices(answer: str, options: int, prompt: str, *, exactly: int | None = None) -> list[int]:
    """Read the numbers of the chosen options, counted from 0. If that fails, the error says `prompt`."""
    numbers = {str(number): number for number in range(options)}
    words = answer.split()
    if not words or exactly not in (None, len(words)) or not all(word in numbers for word in words):
        raise ValueError(prompt)
    return [numbers[word] for word in words]


@dataclass(frozen=True)
class Blank:
    """Fill in a number, to two decimals. `mistakes` pairs what each known slip would give with what went wrong."""

    before: str
    answer: float
    working: str
    mistakes: Sequence[tuple[float, str]]
    hint: str

    def shown(self) -> dict[str, Any]:
        return {"kind": "blank", "before": self.before}

    def check(self, answer: str) -> Verdict:
        if not answer.strip():
            raise ValueError("Type a number in the blank first.")
        if _ENDLESS.fullmatch(answer.strip()):
            return Verdict(False, dict(self.mistakes).get(math.inf, f"That is too high. {self.hint}"))
        given = read_number(answer)
        if abs(given - self.answer) <= _TWO_DECIMALS:
            return Verdict(True, f"{self.working} = {spelled(self.answer)}.")
        for wrong, reason in self.mistakes:
            if abs(given - wrong) <= _TWO_DECIMALS:
                return Verdict(False, reason)
        if given in (round(self.answer), round(self.answer, 1)) and abs(given / self.answer - 1) < 0.05:
            return Verdict(False, "That is close. Give it to two decimals.")
        return Verdict(False, f"{spelled(given)} is too {'high' if given > self.answer else 'low'}. {self.hint}")


@dataclass(frozen=True)
class FindGamma:
    """Find a gamma at which two named streams tie."""

    streams: Mapping[str, Stream]

    def shown(self) -> dict[str, Any]:
        return {"kind": "gamma"}

    def check(self, answer: str) -> Verdict:
        gamma = read_number(answer)
        a, b = self.streams.values()
        tie = min(a.crossovers(b), key=lambda tie: abs(tie - gamma))
        if abs(gamma - tie) <= _TWO_DECIMALS:
            return Verdict(True, f"They tie at γ = {spelled(tie, 6)}.")
        (less, loser), (more, winner) = sorted((one.worth(gamma), name) for name, one in self.streams.items())
        remedy = "counts for too little: raise γ" if gamma < tie else "counts for too much: lower γ"
        return Verdict(
            False,
            f"At γ = {spelled(gamma)}, “{winner}” is worth {spelled(more)} and “{loser}” {spelled(less)}. "
            f"What comes later still {remedy}.",
        )


@dataclass(frozen=True)
class Pick:
    """Pick the winner: the option with the highest score. `comment` explains an option, given it and its score."""

    scores: Mapping[str, float]
    comment: Callable[[str, float], str]

    def shown(self) -> dict[str, Any]:
        return {"kind": "pick", "options": list(self.scores)}

    def check(self, answer: str) -> Verdict:
        (chosen,) = read_choices(answer, len(self.scores), "Pick one of the options.", exactly=1)
        option, score = list(self.scores.items())[chosen]
        return Verdict(bool(score == max(self.scores.values())), self.comment(option, score))


@dataclass(frozen=True)
class FirstUnderHalf:
    """Tap the first of these weights that is under a half."""

    weights: Sequence[float]

    def shown(self) -> dict[str, Any]:
        return {"kind": "bar"}

    def check(self, answer: str) -> Verdict:
        (step,) = read_choices(answer, len(self.weights), "Tap one of the bars.", exactly=1)
        weight = f"The weight at step {step} is {spelled(self.weights[step], 3)}"
        if self.weights[step] >= 0.5:
            return Verdict(False, f"{weight}, which is still above a half. Look further right.")
        earlier = spelled(self.weights[step - 1], 3)
        if self.weights[step - 1] < 0.5:
            return Verdict(False, f"{weight}, but the one before is under a half too, at {earlier}. Look further left.")
        return Verdict(True, f"{weight}, and the one before is {earlier}.")


@dataclass(frozen=True)
class Match:
    """Match each term to its meaning. The terms are offered in alphabetical order."""

    meanings: Mapping[str, str]

    def shown(self) -> dict[str, Any]:
        return {"kind": "match", "terms": sorted(self.meanings), "meanings": list(self.meanings.values())}

    def check(self, answer: str) -> Verdict:
        terms = sorted(self.meanings)
        chosen = read_choices(answer, len(terms), "Choose a term for every line first.", exactly=len(terms))
        wrong = [
            (terms[index], term) for index, term in zip(chosen, self.meanings, strict=True) if terms[index] != term
        ]
        if not wrong:
            return Verdict(True, f"All {len(terms)} match.")
        given, term = wrong[0]
        return Verdict(
            False,
            f"{len(terms) - len(wrong)} of {len(terms)} match. “{given}” is not {self.meanings[term]}: "
            f"it is {self.meanings[given]}.",
        )
