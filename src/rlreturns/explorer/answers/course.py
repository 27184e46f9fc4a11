"""The Course view: the list of steps, one step's question, and the verdict on an answer."""

from dataclasses import asdict
from typing import Any

from rlreturns.course import outline as course
from rlreturns.explorer.settings import Settings


def outline(settings: Settings) -> dict[str, Any]:
    """Every step's name, chapter and title."""
    return {"steps": list(course.OUTLINE.values())}


def step(settings: Settings) -> dict[str, Any]:
    """One step, without its answer or its lesson."""
    found = course.step(settings.text("step"))
    return {
        **course.OUTLINE[settings.text("step")],
        "story": found.story,
        "ask": found.ask,
        "question": found.question.shown(),
        "scene": found.scene and asdict(found.scene),
    }


def check(settings: Settings) -> dict[str, Any]:
    """The verdict on an answer, and after a right one the lesson."""
    found = course.step(settings.text("step"))
    verdict = found.question.check(settings.text("answer"))
    return {**verdict._asdict(), "lesson": found.lesson if verdict.right else None}
