"""A gridworld's values and best moves, as text and as a figure. Each array has one entry for each cell."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from rlreturns.display.page import NEUTRAL, Figure, figure

MOST_PRINTED = 30
"""The most rows or columns of a map whose cells show their values."""
MOST_SKETCHED = 200
"""The most rows or columns that a map has as text of one character for each cell."""
MOST_DRAWN = 300
"""A figure of a larger map shows every n-th row and column."""
MOST_LANDMARKS = 30

_ARROWS = {"left": "\u2190", "up": "\u2191", "down": "\u2193", "right": "\u2192"}
_MARKS = {"start": "S", "bramble": "x"}
_SHADES = [[0, "#E69F00"], [0.5, "#f4f4f0"], [1, "#4a9fd4"]]


def arrows(actions: Iterable[Hashable]) -> str:
    """Return the arrows of these moves."""
    return "".join(arrow for move, arrow in _ARROWS.items() if move in actions)


def _number(value: float, columns: int) -> str:
    """Format a value briefly, and on a wide map more briefly still."""
    digits = (4 if columns <= 12 else 3) - (abs(value) < 0.1) - (abs(value) < 0.001)
    return f"{value:.0f}" if 999 <= abs(value) < 1e7 else f"{value + 0.0:.{max(digits, 2)}g}"


def map_text(kinds: Any, prizes: Any, values: Any, moves: Any) -> str:
    """Return the map with each cell's value above its arrows. A prize is in brackets, S is the start, x a bramble."""
    if max(kinds.shape) > MOST_PRINTED:
        return _sketch(kinds, moves)
    cells = {}
    for at, kind in np.ndenumerate(kinds):
        ordinary = _number(values[at], kinds.shape[1]), f"{_MARKS.get(kind, '')} {moves[at]}".strip()
        cells[at] = (f"[{prizes[at]:g}]", "") if kind == "prize" else ("", "") if kind == "wall" else ordinary
    width = max(len(text) for cell in cells.values() for text in cell)
    lines = [
        "  ".join(
            "#" * width if kind == "wall" else cells[row, column][part].center(width)
            for column, kind in enumerate(kinds[row])
        ).rstrip()
        for row in range(len(kinds))
        for part in (0, 1)
    ]
    return "\n".join(lines)


def _sketch(kinds: Any, moves: Any) -> str:
    cells = np.select([kinds == "wall", kinds == "prize", kinds == "start"], ["#", "*", "S"], moves.astype("U1"))
    key = "Each cell shows one of its best moves. * is a prize and S the start. The map is too large to show values."
    return "\n".join([*map("".join, cells), "", key])


def map_key(shape: tuple[int, ...]) -> str:
    """Say how to read the figure of a map with this shape."""
    if max(shape) <= MOST_PRINTED:
        return "Each cell shows its value and its best moves. Prizes are in brackets, S is the start and x a bramble."
    return "Colour is value: point at a cell for its best moves. Prizes are in brackets, and S is the start."


def map_figure(kinds: Any, prizes: Any, values: Any, moves: Any, marked: Iterable[tuple[int, int]] = ()) -> Figure:
    """Return the map with values as colours, a figure and arrows in each cell, and a frame round the `marked` cells."""
    height, width = kinds.shape
    step = -(-max(height, width) // MOST_DRAWN)
    shown = np.where(kinds == "prize", prizes, values)
    limit = float(np.nanmax(np.abs(shown))) or 1.0
    place = {"type": "heatmap", "dx": step, "dy": step, "hoverongaps": False}
    place |= {"xgap": 2, "ygap": 2} if max(height, width) <= MOST_PRINTED else {}
    walls = {"z": np.where(kinds == "wall", 1, np.nan)[::step, ::step], "showscale": False, "hoverinfo": "skip"}
    colours = {"z": shown[::step, ::step], "zmin": -limit, "zmax": limit, "text": moves[::step, ::step]}
    if np.nanmin(shown) >= 0:
        colours |= {"zmin": 0, "colorscale": [[0, _SHADES[1][1]], _SHADES[2]]}
    traces = [
        place | walls | {"colorscale": [[0, "#555b62"], [1, "#555b62"]]},
        place
        | {"colorscale": _SHADES, "showscale": max(height, width) > MOST_PRINTED}
        | colours
        | {"hovertemplate": "row %{y}, column %{x}<br>%{z:.6g} %{text}<extra></extra>"},
    ]
    side = min(72, 960 / width, 900 / height)
    if max(height, width) <= MOST_PRINTED:
        traces += _cell_labels(kinds, shown, moves, size=max(7, side / 4.6))
    else:
        traces.append(_labels(_landmarks(kinds, prizes), size=13, weight="bold"))
    frame = {"type": "rect", "line": {"color": "#D55E00", "width": 3}}
    frames = [frame | {"x0": x - 0.47, "x1": x + 0.47, "y0": y - 0.47, "y1": y + 0.47} for y, x in marked]
    axis = {"showgrid": False, "zeroline": False, "constrain": "domain", "tickfont": {"color": NEUTRAL}}
    axis |= {"dtick": 1} if max(height, width) <= MOST_PRINTED else {}
    return figure(
        traces,
        height=int(side * height) + 50,
        width=int(side * width) + 50 if max(height, width) <= MOST_PRINTED else None,  # Text does not shrink with it.
        margin={"l": 30, "t": 30, "b": 10},
        showlegend=False,
        shapes=frames,
        xaxis=axis | {"side": "top", "range": [-0.5, width - 0.5], "constraintoward": "left"},
        yaxis=axis | {"scaleanchor": "x", "range": [height - 0.5, -0.5], "constraintoward": "top"},
    )


def _cell_labels(kinds: Any, shown: Any, moves: Any, size: float) -> list[dict[str, Any]]:
    """Three traces of plain text, since Plotly draws markup many times more slowly."""
    cells = [at for at, kind in np.ndenumerate(kinds) if kind not in ("wall", "prize")]
    prizes = {at: f"[{shown[at]:g}]" for at, kind in np.ndenumerate(kinds) if kind == "prize"}
    return [
        _labels({at: _number(shown[at], kinds.shape[1]) for at in cells}, lower=-0.15, size=size),
        _labels({at: f"{_MARKS.get(kinds[at], '')} {moves[at]}" for at in cells}, lower=0.17, size=size, weight="bold"),
        _labels(prizes, size=size, weight="bold"),
    ]


def _landmarks(kinds: Any, prizes: Any) -> dict[tuple[int, ...], str]:
    """Name the first few starts and the largest few prizes, on a map whose cells are too small for text."""
    cells = np.argwhere(kinds == "prize")
    largest = cells[np.argsort(-np.abs(prizes[kinds == "prize"]), kind="stable")[:MOST_LANDMARKS]]
    starts = dict.fromkeys(map(tuple, np.argwhere(kinds == "start")[:MOST_LANDMARKS]), "S")
    return starts | {at: f"[{prizes[at]:g}]" for at in map(tuple, largest)}


def _labels(texts: dict[tuple[int, ...], str], lower: float = 0.0, **font: Any) -> dict[str, Any]:
    places = {"x": [at[1] for at in texts], "y": [at[0] + lower for at in texts], "text": list(texts.values())}
    return places | {"mode": "text", "textfont": {"color": "#111111", **font}, "cliponaxis": False, "hoverinfo": "skip"}
