"""The kinds of question that are answered on a map."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from rlreturns.course.questions import Verdict, read_choices
from rlreturns.course.typed import spelled
from rlreturns.course.worlds import World
from rlreturns.mdp.grid import MOVES


@dataclass(frozen=True)
class TapDisagreeing:
    """Tap the cells whose best move at gamma `high` is not their best move at gamma `low`."""

    world: World
    low: float
    high: float

    def shown(self) -> dict[str, Any]:
        return {"kind": "cells"}

    def check(self, answer: str) -> Verdict:
        world = self.world
        tapped = set(read_choices(answer, world.grid.kinds.size, "Tap at least one cell on the second map first."))
        before, after = world.solve(self.low), world.solve(self.high)
        turning = set(world.disagreeing(before.optimal, after.optimal))
        for cell in sorted(tapped - turning):
            name = world.name(cell).capitalize()
            if world.grid.kinds.flat[cell] in ("prize", "wall"):
                return Verdict(False, f"{name} is a {world.grid.kinds.flat[cell]}, with no move to choose.")
            return Verdict(False, f"{name} keeps its arrow: {world.worths(after, cell)}.")
        for cell in sorted(turning - tapped):
            return Verdict(
                False, f"What you marked does turn, but a cell is missing. There, {world.worths(after, cell)}."
            )
        return Verdict(
            True, " ".join(f"In {world.name(cell)}, {world.worths(after, cell)}." for cell in sorted(turning))
        )


@dataclass(frozen=True)
class Steer:
    """Steer from the start to a prize, by a path that is as good as any."""

    world: World
    gamma: float

    def shown(self) -> dict[str, Any]:
        return {"kind": "steer"}

    def check(self, answer: str) -> Verdict:
        world, prompt = self.world, "Steer from the start to the prize, one cell at a time."
        path = read_choices(answer, world.grid.kinds.size, prompt)
        best = world.solve(self.gamma)
        policy, columns = best.policy.copy(), world.grid.shape[1]
        by_offset = {down * columns + right: move for move, (down, right) in MOVES.items()}
        for cell, following in pairwise(path):
            if following - cell not in by_offset or world.grid.kinds.flat[cell] in ("wall", "prize"):
                raise ValueError(prompt)
            policy[world.grid.state_at.flat[cell]] = world.mdp.action_index(by_offset[following - cell])
        run = world.run(policy, self.gamma)
        if run.path != path:
            raise ValueError(prompt)
        worth = f"Your {len(path) - 1} moves are worth {spelled(run.worth)}"
        if all(best.optimal[state, policy[state]] for state in world.grid.state_at.flat[path[:-1]]):
            return Verdict(True, f"{worth}, and no path does better.")
        brambles = (world.grid.kinds.flat[path] == "bramble").sum()
        cause = f"The brambles, {brambles} of them, cost more than the time that they save."
        return Verdict(False, f"{worth}, and a better path exists. {cause if brambles else 'You took a detour.'}")
