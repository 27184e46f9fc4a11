"""Figures of policies' returns: their distributions, their running means, and their values over gamma."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rlreturns.display.page import NEUTRAL, Figure, colour, figure, label, line

Band = tuple[str, Any, Any, Any, Any]
"""A name, and arrays of x, the mean, and the low and high limits (NaN where there are none)."""

_TICKS = (0, 0.25, 0.5, 0.7, 0.8, 0.9, 0.95, 0.98, 0.99, 0.995, 0.998, 0.999, 0.9999, 0.99999, 1)


def distributions(returns: Mapping[str, ArrayLike]) -> Figure:
    """Return each policy's histogram, on shared bins, as shares of its episodes."""
    arrays = [np.asarray(values) for values in returns.values()]
    least, most = min(values.min() for values in arrays), max(values.max() for values in arrays)
    bins = int(np.clip(2 * np.sqrt(min(map(len, arrays))), 12, 80))
    half = (most - least) / (2 * (bins - 1)) if most - least > 1e-9 * abs(most) else 0.01 * (abs(most) or 1)
    edges = least + half * (2 * np.arange(bins + 1) - 1)
    traces = []
    for index, (name, values) in enumerate(zip(returns, arrays, strict=True)):
        shares = np.histogram(values, edges)[0] / len(values)
        traces.append(
            {
                "name": label(name),
                "x": np.repeat(edges, 2),
                "y": np.concatenate([[0], np.repeat(shares, 2), [0]]),
                "mode": "lines",
                "line": line(index),
                "fill": "tozeroy",
                "fillcolor": colour(index, 0.15),
            }
        )
    return figure(traces, x="discounted return", y="share of episodes", yaxis={"tickformat": "~%"}, showlegend=True)


def running_means(bands: Sequence[Band]) -> Figure:
    """Return each policy's mean and interval against its number of episodes."""
    traces = [
        trace
        for index, band in enumerate(bands)
        for trace in _band(index, band, band[1], "%{customdata[0]:,d} episodes")
    ]
    # The first few intervals are many times wider than the rest, so the range is that of the means and the later half.
    shown = np.concatenate(
        [part for _, _, mean, *ends in bands for part in (mean, *(end[len(end) // 2 :] for end in ends))]
    )
    least, most = np.nanmin(shown), np.nanmax(shown)
    pad = 0.08 * (most - least) or 1
    longest = max(band[1][-1] for band in bands)
    ticks = np.outer(10 ** np.arange(10), [1] if longest > 2000 else [1, 2, 5]).ravel()
    return figure(
        traces,
        x="episodes",
        y="mean discounted return",
        xaxis={"type": "log", "tickvals": ticks, "tickformat": ",d"},
        yaxis={"range": [least - pad, most + pad]},
        showlegend=True,
    )


def gamma_curves(
    bands: Sequence[Band], *, asked: Sequence[float] = (), crossings: Sequence[tuple[float, float, str]] = ()
) -> Figure:
    """Return each policy's value and interval over gamma, with lines at `asked` and marks at (gamma, value, text).

    The axis stretches towards 1 as much as the bands' gammas crowd there.
    """
    gammas = np.asarray(bands[0][1])
    reach = 10 * max(np.diff(gammas)[-3:])

    def place(gamma: ArrayLike) -> Any:
        return np.log1p(np.asarray(gamma) / (1 + reach - np.asarray(gamma))) / np.log1p(1 / reach)

    traces = [
        trace
        for index, band in enumerate(bands)
        for trace in _band(index, band, place(band[1]), "gamma %{customdata[0]:.5~f}")
    ]
    if crossings:
        roots, heights, texts = zip(*crossings, strict=True)
        traces.append(
            {
                "name": "the order flips",
                "x": place(roots),
                "y": heights,
                "text": [f"{label(text)} at gamma {root:.6g}" for root, text in zip(roots, texts, strict=True)],
                "mode": "markers",
                "marker": {"symbol": "diamond", "size": 10, "color": NEUTRAL, "line": {"width": 1, "color": "white"}},
                "hoverinfo": "text",
            }
        )
    ticks = [1.0]
    for tick in reversed(_TICKS):
        if place(ticks[-1]) - place(tick) > 0.06 and (tick == 0 or place(tick) > 0.06):
            ticks.append(tick)
    dotted = {"type": "line", "yref": "paper", "y0": 0, "y1": 1, "line": {"color": NEUTRAL, "dash": "dot", "width": 1}}
    return figure(
        traces,
        x="gamma",
        y="mean discounted return",
        xaxis={"tickvals": place(ticks), "ticktext": [f"{tick:g}" for tick in ticks], "range": [0, 1.005]},
        shapes=[dotted | {"x0": x, "x1": x} for x in place(asked)],
        showlegend=True,
        height=460,
    )


def _band(index: int, band: Band, places: ArrayLike, where: str) -> list[dict[str, Any]]:
    """Return the traces of a band and its line. `where` is the hover template of a point's x."""
    name, x, mean, low, high = band
    places, known = np.asarray(places), np.isfinite(low)
    shared = {"legendgroup": str(index), "name": label(name)}
    outline = {
        "x": np.concatenate([places[known], places[known][::-1]]),
        "y": np.concatenate([low[known], high[known][::-1]]),
        "mode": "lines",
        "line": {"width": 0},
        "fill": "toself",
        "fillcolor": colour(index, 0.18),
        "hoverinfo": "skip",
        "showlegend": False,
    }
    middle = {
        "x": places,
        "y": mean,
        "mode": "lines" if len(places) > 1 else "markers",
        "line": line(index),
        "customdata": np.transpose([x]),
        "text": [f" ({a:.4g} to {b:.4g})" if a < b else " " for a, b in zip(low, high, strict=True)],
        "hovertemplate": where + ": %{y:.5g}%{text}",
    }
    return [shared | outline, shared | middle]
