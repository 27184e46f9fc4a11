"""The Return view: one or two streams of rewards at one gamma, and at every gamma."""

import math
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np

from rlreturns.course.streams import ENDINGS, Stream
from rlreturns.course.typed import spelled
from rlreturns.explorer import limits
from rlreturns.explorer.answers.gamma import described
from rlreturns.explorer.settings import Settings, about

_GAMMAS = np.append(np.linspace(0, 0.9, 90, endpoint=False), np.linspace(0.9, 1, 41)).tolist()


def _read(settings: Settings, name: str) -> Stream:
    letter = name.upper()
    rewards = settings.rewards(name, f"Rewards of {letter}")
    ending = settings.choice(f"{name}_end", f"How {letter} ends", ENDINGS)
    bootstrap = settings.number(f"{name}_bootstrap", f"Bootstrap of {letter}") if ending == "cut" else 0.0
    return Stream(rewards, ending, bootstrap)


@lru_cache(maxsize=16)
def _curve(stream: Stream) -> list[float | None]:
    return [None if gamma == 1 and stream.ending == "repeats" else stream.worth(gamma) for gamma in _GAMMAS]


def _leader(a: Stream, b: Stream, gamma: float) -> str | None:
    first, second = a.explain(gamma), b.explain(gamma)
    size = max(np.abs([*one.contributions, one.tail]).max() for one in (first, second))
    if math.isclose(first.total, second.total, rel_tol=0, abs_tol=1e-13 * size):
        return None
    return "A" if first.total > second.total else "B"


@lru_cache(maxsize=16)
def _marks(a: Stream, b: Stream) -> list[dict[str, Any]]:
    ties = a.crossovers(b)
    leaders = [_leader(a, b, (low + high) / 2) for low, high in pairwise([0.0, *ties, math.nextafter(1, 0)])]
    turns = [f": {below} wins below, {above} above" if below and above else "" for below, above in pairwise(leaders)]
    return [{"gamma": tie, "text": f"Crossover at γ = {tie:.6g}{turn}."} for tie, turn in zip(ties, turns, strict=True)]


def _verdict(a: Stream, b: Stream, gamma: float) -> str:
    leader = _leader(a, b, gamma)
    now = f"{leader} wins here, by {spelled(abs(a.worth(gamma) - b.worth(gamma)))}." if leader else "A and B tie here."
    later = "A mark under the slider is a crossover." if _marks(a, b) else "No γ between 0 and 1 changes their order."
    return f"{now} {later}"


def _drawn(stream: Stream, letter: str, gamma: float) -> dict[str, Any]:
    with about(f"Sequence {letter}"):
        parts = stream.explain(gamma)
    tail = {"value": parts.bootstrap, "weight": parts.tail_weight, "contribution": parts.tail}
    return {
        **{name: getattr(parts, name) for name in ("rewards", "weights", "contributions", "returns", "total")},
        "ending": stream.ending,
        "tail": None if parts.bootstrap is None else tail,
        "curve": _curve(stream),
    }


def streams(settings: Settings) -> dict[str, Any]:
    """Each stream taken apart at gamma, its return at every gamma, and where the two cross."""
    gamma = settings.fraction("gamma", "Gamma")
    given = [_read(settings, name) for name in ("ab" if settings.text("second") else "a")]
    drawn = [_drawn(stream, letter, gamma) for stream, letter in zip(given, "AB", strict=False)]
    return {
        **described(gamma),
        "streams": drawn,
        "gammas": _GAMMAS,
        "crossovers": _marks(*given) if given[1:] else [],
        "verdict": _verdict(given[0], given[1], gamma) if given[1:] else "",
        "limits": f"A sequence holds up to {limits.REWARDS} rewards.",
    }
