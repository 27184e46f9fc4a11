"""Gridworlds from text maps."""

import math
import re
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rlreturns.mdp import names
from rlreturns.mdp.model import MDP
from rlreturns.mdp.sources import Draft
from rlreturns.mdp.system import Floats, Ints
from rlreturns.parameters import fraction

MOVES = {"up": (-1, 0), "down": (1, 0), "left": (0, -1), "right": (0, 1)}
MOST_CELLS = 10_000_000

_KINDS = {".": "floor", "F": "floor", "#": "wall", "S": "start", "X": "bramble"}
_PRIZES = {"G": 1.0, "H": 0.0}
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|\.\d+)(e[+-]?\d+)?", re.IGNORECASE)
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_KEY = "Use . for floor, # for a wall, S for the start, x for a bramble, and a number, G (1) or H (0) for a prize"


@dataclass(frozen=True, eq=False)
class Grid:
    """A gridworld's map.

    Attributes:
        text: the map as it was given.
        kinds: each cell's kind: "floor", "wall", "start", "bramble" or "prize".
        prizes: what each prize cell pays, and 0 elsewhere.
        state_at: each cell's position among the model's states, or -1 for a wall.
        options: the keywords of `gridworld` that give this model. Empty if it came from Gymnasium.
    """

    text: str
    kinds: NDArray[np.str_]
    prizes: Floats
    state_at: Ints
    options: dict[str, Any]

    @property
    def shape(self) -> tuple[int, ...]:
        """The number of rows and of columns."""
        return self.kinds.shape

    def spread(self, values: Any) -> Floats:
        """Lay out one number for each state on the map, with NaN in the walls."""
        return np.where(self.state_at >= 0, np.asarray(values, np.float64)[self.state_at], np.nan)


def gridworld(
    text_map: str | Sequence[str],
    *,
    step_cost: float = 0.0,
    bramble_cost: float = 1.0,
    slip: float = 0.0,
    pay: str = "arrival",
    legend: Mapping[str, float] | None = None,
    state_names: Sequence[Hashable] | None = None,
) -> MDP:
    """Build a gridworld from a map with one line for each row.

    Cells are separated by spaces, or are one character each if no row has a space: `.` is floor, `#` a wall, `S` the
    start, `x` a bramble, and a number a prize that ends the episode. `G` is a prize of 1, `H` a hole that pays 0, and
    `legend` gives other symbols a prize. The actions are up, down, left and right, or the last two on a single row.
    A move into a wall or off the map stays put. States are the open cells in reading order, named `(row, column)`.

    Args:
        step_cost: taken from the reward of every move.
        bramble_cost: what a bramble costs, each time.
        slip: the chance that a move veers sideways, half of it to each side.
        pay: with "arrival", a move earns what the cell that it reaches pays. With "in_cell", a step earns what the
            cell that it starts in pays, so a prize cell's value is its prize, taken by the action "collect".
        legend: the prize of each further symbol, such as `{"B": 2}`.
        state_names: names for the open cells, in reading order.

    >>> from rlreturns import solve
    >>> solve(gridworld("S . . . 20"), gamma=0.5).start_value
    2.5
    """
    if pay not in ("arrival", "in_cell"):
        raise ValueError(f'pay must be "arrival" or "in_cell", but got {pay!r}.')
    options: dict[str, Any] = {
        "step_cost": _finite("step_cost", step_cost),
        "bramble_cost": _finite("bramble_cost", bramble_cost),
        "slip": fraction("slip", slip),
        "pay": pay,
        "legend": {symbol: _finite(f"The prize {symbol}", prize) for symbol, prize in (legend or {}).items()},
    }
    text = text_map if isinstance(text_map, str) else "\n".join(text_map)
    kinds, prizes = _read_map(text, options["legend"])
    is_open = kinds != "wall"
    state_at = np.where(is_open, np.cumsum(is_open).reshape(kinds.shape) - 1, -1).astype(np.int32)
    grid = Grid(text, kinds, prizes, state_at, options)
    rows, columns = np.nonzero(is_open)
    states = list(zip(rows.tolist(), columns.tolist(), strict=True)) if state_names is None else list(state_names)
    if len(states) != len(rows):
        raise ValueError(f"state_names must name each of the {len(rows)} open cells, but has {len(states)} names.")
    starts = kinds[is_open] == "start"
    return MDP(_draft(grid, states), start=starts / starts.sum() if starts.any() else None, grid=grid)


def _finite(name: str, number: object) -> float:
    if isinstance(number, Real) and math.isfinite(number):
        return float(number)
    raise ValueError(f"{name} must be a finite number, but got {number!r}.")


def _read_map(text: str, legend: dict[str, float]) -> tuple[NDArray[np.str_], Floats]:
    lines = [(number, line.strip()) for number, line in enumerate(text.splitlines(), 1) if line.strip()]
    if not lines:
        raise ValueError(f"The map is empty. {_KEY}.")
    spaced = any(len(line.split(maxsplit=1)) > 1 for _, line in lines)
    rows = [line.split() if spaced else line for _, line in lines]
    if len(rows) * len(rows[0]) > MOST_CELLS:
        raise ValueError(f"The map has {len(rows)} x {len(rows[0])} cells, and the limit is {MOST_CELLS:,} in all.")
    for (number, line), row in zip(lines, rows, strict=True):
        if not spaced and (digits := re.search(r"\d\d+|[-+]\d+", line)):
            raise ValueError(
                f"Line {number} of the map has {digits[0]}, which could be one cell or several. "
                "Put spaces between the cells of every row."
            )
        if len(row) != len(rows[0]):
            _refuse_words([lines[0], (number, line)], legend)
            raise ValueError(
                f"Line {number} of the map has {len(row)} cells, but line {lines[0][0]} has {len(rows[0])}. Make the "
                "rows equally long, with spaces between all cells or none, and # where there is no floor."
            )
    symbols, codes = names.numbered([symbol for row in rows for symbol in row])
    meanings = [_meaning(str(symbol), legend) for symbol in symbols]
    if None in meanings:
        unknown = meanings.index(None)
        row_at, column = divmod(int((codes == unknown).argmax()), len(rows[0]))
        raise ValueError(
            f"Line {lines[row_at][0]} of the map has {names.shown(symbols[unknown])} in cell {column + 1}. {_KEY}, "
            "or give the symbol a prize in the legend."
        )
    kinds, prizes = (np.array(part)[codes].reshape(len(rows), -1) for part in zip(*meanings, strict=True))
    if np.isin(kinds, ("wall", "prize")).all():
        raise ValueError(f"The map has no cell to move from. {_KEY}.")
    return kinds, prizes


def _refuse_words(lines: list[tuple[int, str]], legend: dict[str, float]) -> None:
    """Name a title or a note as the cause of uneven rows."""
    for number, line in lines:
        for word in re.findall(r"[^\W\d_]{3,}", line):
            if word not in legend and not all(_meaning(letter, legend) for letter in word):
                raise ValueError(f"Line {number} of the map has the word {word!r}. Leave out any title or note.")


def _meaning(symbol: str, legend: dict[str, float]) -> tuple[str, float] | None:
    if symbol in legend:
        return "prize", legend[symbol]
    if symbol.upper() in _KINDS:
        return _KINDS[symbol.upper()], 0.0
    if symbol.upper() in _PRIZES:
        return "prize", _PRIZES[symbol.upper()]
    number = symbol.replace("\N{MINUS SIGN}", "-")
    if _THOUSANDS.fullmatch(number):
        raise ValueError(f"The prize {symbol} could have a decimal comma or a thousands comma. Write it without one.")
    return ("prize", float(number.replace(",", "."))) if _NUMBER.fullmatch(number) else None


def _draft(grid: Grid, states: Sequence[Hashable]) -> Draft:
    options, is_open = grid.options, grid.state_at >= 0
    rows, columns = np.nonzero(is_open)
    walled = np.pad(grid.state_at, 1, constant_values=-1)
    is_prize = grid.kinds[is_open] == "prize"
    pays = grid.prizes[is_open] - options["bramble_cost"] * (grid.kinds[is_open] == "bramble")
    movers = np.flatnonzero(~is_prize).astype(np.int32)

    def reached(down: int, right: int) -> Ints:
        neighbour = walled[rows[movers] + 1 + down, columns[movers] + 1 + right]
        return np.where(neighbour >= 0, neighbour, movers)

    actions = ["left", "right"] if grid.shape[0] == 1 else list(MOVES)
    odds = np.array([1 - options["slip"], options["slip"] / 2, options["slip"] / 2])
    ways = [[(down, right), (right, down), (-right, -down)] for down, right in map(MOVES.__getitem__, actions)]
    next_states = np.stack([reached(*way[i]) for way in ways for i in np.flatnonzero(odds)], axis=1).ravel()
    odds = odds[odds > 0]
    pair_states, pair_actions = np.repeat(movers, len(actions)), np.tile(np.arange(len(actions)), len(movers))
    chances, first = np.tile(odds, len(pair_states)), np.arange(len(pair_states) + 1) * len(odds)
    paid_by = next_states if options["pay"] == "arrival" else np.repeat(pair_states, len(odds))
    parts: list[Any] = [pair_states, pair_actions, first, next_states, chances, pays[paid_by] - options["step_cost"]]
    parts.append(np.zeros(len(chances), bool))
    if options["pay"] == "in_cell" and is_prize.any():
        prizes = np.flatnonzero(is_prize).astype(np.int32)
        ones = np.ones(len(prizes), np.int32)
        collect = [prizes, ones * len(actions), first[-1] + np.cumsum(ones), prizes, ones, pays[prizes], ones > 0]
        parts = [np.concatenate(both) for both in zip(parts, collect, strict=True)]
        actions.append("collect")
    return Draft(states, tuple(actions), *parts)
