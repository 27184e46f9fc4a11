"""The gridworlds that lessons use, in the terms of a drawn map: cells are numbered in reading order, walls included."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from rlreturns.course.typed import spelled
from rlreturns.discounting import explain
from rlreturns.mdp import MDP, Grid, Solution, gridworld, named_model, solve, walk
from rlreturns.mdp.grid import MOVES

LONGEST_RUN = 200  # Moves, after which a critter that has found no prize is stopped.


class Run(NamedTuple):
    """One episode: the cells that it went through, its return, and the prize that ended it, if one did."""

    path: list[int]
    worth: float
    prize: float | None


@dataclass(frozen=True)
class World:
    """A gridworld, seen cell by cell."""

    mdp: MDP

    @classmethod
    def named(cls, name: str) -> World:
        """One of the library's named gridworlds."""
        return cls(named_model(name))

    @property
    def grid(self) -> Grid:
        """The map."""
        assert self.mdp.grid is not None
        return self.mdp.grid

    @cached_property
    def cells(self) -> np.ndarray:
        """The cell of each state."""
        return np.flatnonzero(self.grid.state_at >= 0)

    @cached_property
    def tokens(self) -> list[list[str]]:
        """Each cell's symbol in a text map, row by row."""
        symbols = {"floor": ".", "wall": "#", "start": "S", "bramble": "x"}
        rows = zip(self.grid.kinds.tolist(), self.grid.prizes.tolist(), strict=True)
        return [[symbols.get(kind) or f"{prize:.15g}" for kind, prize in zip(*row, strict=True)] for row in rows]

    def settings(self) -> dict[str, str]:
        """The text from which the explorer builds this world again."""
        numbers = {name: f"{self.grid.options[name]:g}" for name in ("slip", "step_cost", "bramble_cost")}
        return {"map": "\n".join(map(" ".join, self.tokens)), **numbers, "pay": self.grid.options["pay"]}

    def name(self, cell: int) -> str:
        """What to call a cell: by its row and column, or on a single row by its place, counted from 1."""
        rows, columns = self.grid.shape
        return f"cell {cell + 1}" if rows == 1 else str(divmod(int(cell), columns))

    def by_cell(self, per_state: Any) -> list[Any]:
        """Turn one entry for each state into one for each cell, with None in the walls."""
        entries = [*(per_state.tolist() if isinstance(per_state, np.ndarray) else per_state), None]
        return [entries[state] for state in self.grid.state_at.ravel().tolist()]

    def moves(self, chosen: np.ndarray) -> list[Any]:
        """The names of the moves in each cell, given a states x actions array of booleans."""
        names = [action if action in MOVES else None for action in self.mdp.actions]
        rows = chosen.tolist()
        return self.by_cell([name for name, taken in zip(names, row, strict=True) if name and taken] for row in rows)

    def solve(self, gamma: float) -> Solution:
        """The best values and moves."""
        return solve(self.mdp, gamma=gamma)

    def worths(self, solution: Solution, cell: int, digits: int = 3) -> str:
        """Say what each move from this cell is worth, if the best moves follow it."""
        worths = zip(self.mdp.actions, solution.q_values[self.grid.state_at.flat[cell]], strict=True)
        *others, last = (f"{move} is worth {spelled(worth, digits)}" for move, worth in worths if move in MOVES)
        return f"{', '.join(others)} and {last}"

    def disagreeing(self, first: np.ndarray, second: np.ndarray) -> list[int]:
        """The cells in which two states x actions arrays of booleans have no move in common."""
        return self.cells[first.any(axis=1) & second.any(axis=1) & ~(first & second).any(axis=1)].tolist()

    def paths(self, walked: Any, episodes: Any) -> list[list[int]]:
        """The cells that each of these episodes of a `walk` went through, from its start to where it stopped."""
        paths = []
        for episode in episodes:
            steps = slice(*walked.offsets[episode : episode + 2])
            moved = [self.mdp.actions[action] in MOVES for action in walked.actions[steps]]
            paths.append(self.cells[[walked.states[steps.start], *walked.next_states[steps][moved]]].tolist())
        return paths

    def run(self, policy: Any, gamma: float, seed: int = 0) -> Run:
        """Follow a policy from the start, for one episode."""
        walked = walk(self.mdp, policy, episodes=1, max_steps=LONGEST_RUN, seed=seed)
        (path,) = self.paths(walked, [0])
        prize = float(self.grid.prizes.flat[path[-1]]) if self.grid.kinds.flat[path[-1]] == "prize" else None
        return Run(path, explain(walked.rewards, gamma=gamma).total, prize)


def garden() -> World:
    """A world with a bit of everything, in which each prize is best for some gamma."""
    rows = (
        ". . . . # . . . . . 30",
        ". 2 . . # . . # # . .",
        ". . . . x . . . # . .",
        ". . S . x . . . x . .",
        ". . . . # # . . x . .",
        ". # # . . . . . # . .",
        ". . . . . 10 . . # . .",
    )
    return World(gridworld(rows))


def frozen_pond() -> World:
    """A slippery world in which an episode may end well or badly."""
    return World(gridworld([". . . . .", ". . . -5 .", "S . . . 10", ". -5 . -5 ."], slip=0.3))
