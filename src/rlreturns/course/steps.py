"""What one step of the course is made of."""

from collections.abc import Mapping
from dataclasses import dataclass

from rlreturns.course.questions import Question
from rlreturns.course.streams import Stream


@dataclass(frozen=True)
class Scene:
    """The figure beside a question, drawn from the explorer's `view` in the given `state`.

    `names` are the captions of its panels, and `known` is how many returns or episodes show before the answer.
    """

    figure: str
    view: str
    state: Mapping[str, str]
    names: tuple[str, ...]
    known: int = 0


@dataclass(frozen=True)
class Step:
    """A `story` and an `ask`, and the `lesson` that is told only after a right answer."""

    story: str
    ask: str
    question: Question
    lesson: str
    scene: Scene | None = None


def stream_scene(gamma: float, streams: Mapping[str, Stream], figure: str = "streams", known: int = 0) -> Scene:
    """Show one or two named streams in the Return view."""
    state = {"gamma": f"{gamma:g}", "second": "1" if len(streams) > 1 else ""}
    for letter, stream in zip("ab", streams.values(), strict=False):
        state[letter] = ", ".join(f"{reward:g}" for reward in stream.rewards)
        state[f"{letter}_end"] = stream.ending
        state[f"{letter}_bootstrap"] = f"{stream.bootstrap:g}"
    return Scene(figure, "return", state, tuple(streams), known)
