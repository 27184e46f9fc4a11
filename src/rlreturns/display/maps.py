"""A gridworld's values and best moves, as text and as a figure. Each array has one entry for each cell."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from rlreturns.display.page import NEUTRAL, Figure, figure

MOST_PRINTED = 30
"""The most rows or columns that a map has as text, or with text in its cells."""
MOST_DRAWN = 300
"""A figure of a larger map shows every n-th row and column."""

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
    traces = [
        place | walls | {"colorscale": [[0, "#555b62"], [1, "#555b62"]]},
        place
        | colours
        | {"colorscale": _SHADES, "showscale": max(height, width) > MOST_PRINTED}
        | {"hovertemplate": "row %{y}, column %{x}<br>%{z:.6g} %{text}<extra></extra>"},
    ]
    side = min(72, 960 / width, 900 / height)
    if max(height, width) <= MOST_PRINTED:
        traces.append(_cell_labels(kinds, shown, moves, size=max(7, side / 5)))
    frame = {"type": "rect", "line": {"color": "#D55E00", "width": 3}}
    frames = [frame | {"x0": x - 0.47, "x1": x + 0.47, "y0": y - 0.47, "y1": y + 0.47} for y, x in marked]
    axis = {"showgrid": False, "zeroline": False, "constrain": "domain", "tickfont": {"color": NEUTRAL}}
    axis |= {"dtick": 1} if max(height, width) <= MOST_PRINTED else {}
    return figure(
        traces,
        height=int(side * height) + 50,
        margin={"l": 30, "t": 30, "b": 10},
        showlegend=False,
        shapes=frames,
        xaxis=axis | {"side": "top", "range": [-0.5, width - 0.5], "constraintoward": "left"},
        yaxis=axis | {"scaleanchor": "x", "range": [height - 0.5, -0.5], "constraintoward": "top"},
    )


def _cell_labels(kinds: Any, shown: Any, moves: Any, size: float) -> dict[str, Any]:
    rows, columns = np.nonzero(kinds != "wall")
    texts = [
        f"<b>[{shown[at]:g}]</b>"
        if kinds[at] == "prize"
        else f"{_number(shown[at], kinds.shape[1])}<br><b>{_MARKS.get(kinds[at], '')} {moves[at]}</b>"
        for at in zip(rows, columns, strict=True)
    ]
    font = {"color": "#111111", "size": size}
    return {"x": columns, "y": rows, "text": texts, "mode": "text", "textfont": font, "hoverinfo": "skip"}
