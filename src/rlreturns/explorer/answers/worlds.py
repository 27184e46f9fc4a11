"""The World view: a painted gridworld's values and moves, its breakpoints, and the race."""

from collections import defaultdict
from functools import cache, lru_cache
from typing import Any

import numpy as np

from rlreturns.course.typed import spelled
from rlreturns.course.worlds import World, frozen_pond, garden
from rlreturns.explorer import limits
from rlreturns.explorer.answers.gamma import described
from rlreturns.explorer.settings import Settings, about
from rlreturns.mdp import Solution, breakpoints, gridworld, policy_values

_LESSONS = {
    "berry-cake": ("Berry or cake", 0.7),
    "berry-cake-feast": ("Berry, cake, feast", 0.7),
    "brambles": ("Brambles", 0.95),
    "rover": ("Rover", 0.5),
    "corridor": ("Corridor", 0.9),
    "cake": ("Four moves", 0.5),
}
_TREATS: dict[float, str] = {2: "berry", 10: "cake", 30: "feast"}
_CRITTERS = ("mouse", "fox", "tortoise")
_NAMED_CELLS = 3  # In the words for one change. The rest are counted.


@cache
def _presets() -> dict[str, Any]:
    def preset(title: str, world: World, gamma: float, **changes: str) -> dict[str, Any]:
        return {"title": title, "state": {**world.settings(), "gamma": f"{gamma}", **changes}}

    lessons = [preset(title, World.named(name), gamma) for name, (title, gamma) in _LESSONS.items()]
    pond = preset("Frozen pond", frozen_pond(), 0.9)
    slippery = [
        pond,
        preset("Wet garden", garden(), 0.9, slip="0.2"),
        preset("Wet brambles", World.named("brambles"), 0.9, slip="0.3"),
    ]
    return {
        "presets": [preset("Garden", garden(), 0.8), *lessons, pond],
        "slippery": slippery,
        "limits": {"side": limits.MAP_SIDE},
    }


def presets(settings: Settings) -> dict[str, Any]:
    """The lessons' worlds, as settings."""
    return _presets()


@lru_cache(maxsize=16)
def _build(text: str, **options: Any) -> World:
    world = World(gridworld(text, **options))
    rows, columns = world.grid.shape
    if max(rows, columns) > limits.MAP_SIDE or columns < 2:
        raise ValueError(
            f"it has {rows} × {columns} cells, and the explorer takes up to {limits.MAP_SIDE} rows of 2 to "
            f"{limits.MAP_SIDE} cells. rlreturns solve and rlreturns breakpoints take a map of any shape."
        )
    if np.abs(world.grid.prizes).max() > limits.MAGNITUDE:
        raise ValueError(f"a prize can be at most {limits.MAGNITUDE:g} in size. Scale the prizes down.")
    return world


def read_world(settings: Settings, *, with_start: bool = False) -> World:
    """The world that the settings describe."""
    options = {
        "slip": settings.fraction("slip", "Slip"),
        "step_cost": settings.number("step_cost", "Cost of a move"),
        "bramble_cost": settings.number("bramble_cost", "Cost of a bramble"),
        "pay": settings.choice("pay", "A cell pays", ("arrival", "in_cell")),
    }
    with about("Map"):
        world = _build(settings.text("map"), **options)
        if with_start and world.mdp.start is None:
            raise ValueError("there is no start. Paint one with the Start brush in the World view.")
    return world


@lru_cache(maxsize=16)
def outline(world: World) -> dict[str, Any]:
    """What the page needs to draw the world itself."""
    (rows, columns), kinds = world.grid.shape, world.grid.kinds.ravel().tolist()
    return {
        "rows": rows,
        "columns": columns,
        "kinds": kinds,
        "prizes": world.grid.prizes.ravel().tolist(),
        "names": [world.name(cell) for cell in range(len(kinds))],
        "start": kinds.index("start") if "start" in kinds else None,
        "tokens": world.tokens,
    }


def _panel(world: World, title: str, result: Any, chosen: np.ndarray, marked: list[int]) -> dict[str, Any]:
    remark = "" if result.start_value is None else f"the start is worth {spelled(result.start_value)}"
    return {
        "title": title,
        "remark": remark,
        "values": world.by_cell(result.values),
        "moves": world.moves(chosen),
        "marked": marked,
    }


def _best(world: World, solution: Solution, marked: list[int]) -> dict[str, Any]:
    return _panel(world, f"Best at γ = {solution.gamma:.6g}", solution, solution.optimal, marked)


def always(world: World, move: str) -> np.ndarray:
    """The states x actions booleans of the policy that always makes this move."""
    movers = world.grid.kinds.flat[world.cells] != "prize"
    return np.outer(movers, [action == move for action in world.mdp.actions])


def _fixed(world: World, move: str, best: Solution) -> dict[str, Any]:
    title, chosen = f"Always {move}", always(world, move)
    try:
        result = policy_values(world.mdp, move, gamma=best.gamma)
    except ValueError as error:  # At gamma 1 this policy may have no value, while the best one has.
        return {"title": title, "remark": str(error), "moves": world.moves(chosen)}
    return _panel(world, title, result, chosen, world.disagreeing(best.optimal, chosen))


def world(settings: Settings) -> dict[str, Any]:
    """The best policy at gamma, and beside it the best at a second gamma, or the fixed policies."""
    painted, gamma = read_world(settings), settings.fraction("gamma", "Gamma")
    best = painted.solve(gamma)
    answer = {**described(gamma), "world": outline(painted), "difference": ""}
    if settings.text("beside") == "gamma":
        other = painted.solve(settings.fraction("other", "Second gamma"))
        marked = painted.disagreeing(best.optimal, other.optimal)
        count = "1 cell disagrees" if len(marked) == 1 else f"{len(marked)} cells disagree"
        return answer | {
            "other": described(other.gamma),
            "policies": [_best(painted, best, marked), _best(painted, other, marked)],
            "difference": f"{count}: a framed cell has no move that is best at both gammas.",
        }
    if settings.text("beside") == "fixed":
        policies = [_best(painted, best, []), _fixed(painted, "left", best), _fixed(painted, "right", best)]
        return answer | {"policies": policies, "difference": "In a framed cell, the fixed move is not a best one."}
    return answer | {"policies": [_best(painted, best, [])]}


def cell(settings: Settings) -> dict[str, Any]:
    """Why a cell's arrow points where it does: what each move is worth there, with the best moves after it."""
    painted, gamma = read_world(settings), settings.fraction("gamma", "Gamma")
    number = settings.whole("cell", "Cell", 0, painted.grid.kinds.size - 1)
    name, kind = painted.name(number), painted.grid.kinds.flat[number]
    if kind in ("wall", "prize"):
        return {"text": f"{name.capitalize()} is a {kind}, with no move to choose."}
    return {"text": f"In {name} at γ = {gamma:.6g}, {painted.worths(painted.solve(gamma), number, 4)}."}


def _mark(world: World, point: Any) -> dict[str, Any]:
    turns = defaultdict(list)
    for change in point.changes:
        turn = f"from {' or '.join(change.below)} to {' or '.join(change.above)}"
        turns[turn].append(int(world.cells[world.mdp.index(change.state)]))
    parts = []
    for turn, cells in turns.items():
        more = f" and {len(cells) - _NAMED_CELLS} more" if len(cells) > _NAMED_CELLS else ""
        names = ", ".join(world.name(cell).replace(" ", "\N{NO-BREAK SPACE}") for cell in cells[:_NAMED_CELLS])
        parts.append(f"{names}{more} {'turn' if cells[1:] else 'turns'} {turn}")
    words = "; ".join(parts)
    return {
        "gamma": point.gamma,
        "change": words,
        "text": f"At γ = {point.gamma:.10g} (± {point.error:.1g}), {words}.",
        "cells": [cell for cells in turns.values() for cell in cells],
    }


@lru_cache(maxsize=16)
def _changes(world: World, felt: bool) -> dict[str, Any]:
    marks = [_mark(world, point) for point in breakpoints(world.mdp, start=felt or None)]
    count = "1 breakpoint" if len(marks) == 1 else f"{len(marks):,} breakpoints"
    none = "From the start, one policy is best at every γ." if felt else "One policy is best at every γ."
    summary = f"{count}, as γ rises. Point at one to find its cells." if marks else none
    return {"breakpoints": marks, "summary": summary}


def changes(settings: Settings) -> dict[str, Any]:
    """Every gamma at which the best policy changes, and what changes there."""
    felt = bool(settings.text("felt"))
    return _changes(read_world(settings, with_start=felt), felt)


def race(settings: Settings) -> dict[str, Any]:
    """One episode for each critter, which follows the best policy for its own gamma."""
    painted, seed = read_world(settings, with_start=True), settings.whole("seed", "Seed", 0, limits.SEED)
    runners = []
    for name in _CRITTERS:
        gamma = settings.fraction(name, f"γ of the {name}")
        path, worth, prize = painted.run(painted.solve(gamma), gamma, seed)
        moves = "1 move" if len(path) == 2 else f"{len(path) - 1} moves"
        found = "No prize" if prize is None else f"The {_TREATS.get(prize, spelled(prize))}"
        runners.append({"path": path, "text": f"{found} in {moves}: return {spelled(worth, 3)}"})
    return {"world": outline(painted), "runners": runners}
