"""Optimal values over gamma, with the breakpoints marked."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from rlreturns.display.page import NEUTRAL, Figure, figure, label, line


def value_curves(
    gammas: Any,
    curves: Mapping[str, Any],
    marks: Sequence[tuple[float, str]],
    *,
    y: str,
    chosen: float | None = None,
    by_horizon: bool = False,
) -> Figure:
    """Return one curve for each name, and a line at each mark: a gamma, and what changes there.

    One more line shows the `chosen` gamma. With `by_horizon`, the axis is the logarithm of `1 / (1 - gamma)`, which
    spreads out the gammas near 1.
    """

    def position(gamma: Any) -> Any:
        return 1 / (1 - np.asarray(gamma)) if by_horizon else np.asarray(gamma)

    hover = "gamma %{customdata:.6g}: %{y:.6g}"
    traces: list[dict[str, Any]] = [
        {"x": position(gammas), "y": values, "customdata": gammas, "name": label(name), "mode": "lines"}
        | {"line": line(index), "hovertemplate": hover}
        for index, (name, values) in enumerate(curves.items())
    ]
    if marks:
        places = position([gamma for gamma, _ in marks])
        rule = {"color": NEUTRAL, "width": 1, "dash": "dot"}
        reach = 1 if len(marks) <= 25 else 0.06  # Many full lines would hide the curves.
        shared = {"yaxis": "y2", "legendgroup": "breakpoints"}
        heights = np.tile([0, reach, np.nan], len(marks))
        texts = [f"gamma {gamma:.8g}<br>{label(change)}" for gamma, change in marks]
        traces += [
            shared
            | {"x": np.repeat(places, 3), "y": heights, "mode": "lines", "line": rule}
            | {"hoverinfo": "skip", "showlegend": False},
            shared
            | {"x": places, "y": np.zeros(len(marks)), "mode": "markers", "name": "breakpoint", "cliponaxis": False}
            | {"marker": {"symbol": "triangle-up", "size": 10, "color": NEUTRAL}, "text": texts, "hoverinfo": "text"},
        ]
    if chosen is not None and (chosen < 1 or not by_horizon):
        here = {"x": position([chosen] * 2), "y": [0, 1], "yaxis": "y2", "name": f"gamma {chosen:.10g}"}
        traces.append(here | {"mode": "lines", "line": {"color": NEUTRAL, "width": 2}, "hoverinfo": "skip"})
    return figure(
        traces,
        x="horizon, 1 / (1 - gamma)" if by_horizon else "gamma",
        y=y,
        xaxis={"type": "log", "dtick": 1} if by_horizon else {"range": [0, 1]},
        yaxis2={"overlaying": "y", "range": [0, 1], "visible": False, "fixedrange": True},
        yaxis={"rangemode": "tozero"},
        showlegend=True,
    )
