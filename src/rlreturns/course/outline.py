"""The course: its steps, in order, under their chapters."""

import reprlib
from functools import cache

from rlreturns.course import stream_lessons as streams
from rlreturns.course import world_lessons as worlds
from rlreturns.course.steps import Step

# Each step's name in the page's address, its chapter, its title, and the function that builds it.
_STEPS = {
    "return": ("Cost now, benefit later", "Later counts for less", streams.first_return),
    "watering": ("Cost now, benefit later", "Is watering worth it?", streams.watering),
    "half-life": ("Cost now, benefit later", "How far does gamma see?", streams.halving),
    "backward": ("The backward pass", "Work from the end", streams.corridor),
    "time-limit": ("Time limits", "Stopped is not finished", streams.time_limit),
    "arrival": ("Near against far", "A prize four moves away", worlds.arrival),
    "berry-or-cake": ("Near against far", "Berry or cake?", streams.berry_or_cake),
    "race": ("Near against far", "Three critters, three gammas", worlds.race),
    "brambles": ("Near against far", "The long way round", worlds.brambles),
    "rover": ("Near against far", "Where does the rover turn?", worlds.rover),
    "expected": ("Observed and expected", "One episode is not the value", worlds.expected),
    "money": ("Money and postponed costs", "Gamma is an interest rate", streams.money),
    "postponing": ("Money and postponed costs", "Why agents put things off", streams.postponing),
    "for-ever": ("Continuing tasks", "A task that never ends", streams.for_ever),
    "padding": ("Continuing tasks", "An end is zeros for ever", streams.padding),
    "terms": ("To finish", "Six words to keep", streams.terms),
}

OUTLINE = {name: {"id": name, "chapter": chapter, "title": title} for name, (chapter, title, _) in _STEPS.items()}


@cache
def step(name: str) -> Step:
    """Build the step with this name in `OUTLINE`."""
    if name not in _STEPS:
        raise ValueError(f"The course has no step {reprlib.repr(name)}. Its steps are {', '.join(_STEPS)}.")
    return _STEPS[name][2]()
