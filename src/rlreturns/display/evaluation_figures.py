"""Figures of policies' returns: their distributions, their running means, and their values over gamma."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from rlreturns.display.page import NEUTRAL, Figure, colour, figure, label, series

Band = tuple[str, Any, Any, Any, Any]
"""A name, and arrays of x, the mean, and the low and high limits (NaN where there are none)."""

_TICKS = (0.9, 0.99, 0.999, 0.9999, 0.99999, 0.5, 0.95, 0.8, 0.98, 0.998, 0.995, 0.7, 0.25)  # The roundest first.
_TICK_GAP = 0.115  # The share of a phone's axis that one label takes.


class Spread(NamedTuple):
    """A policy's returns, the means of its runs if those are to be marked, and its mean with an interval or None."""

    name: str
    returns: Any
    runs: Any
    mean: float
    low: float | None
    high: float | None


def distributions(spreads: Sequence[Spread]) -> Figure:
    """Return a named row for each policy: its histogram on shared bins, above its mean, interval and runs."""
    least, most = min(one.returns.min() for one in spreads), max(one.returns.max() for one in spreads)
    bins = int(np.clip(2 * np.sqrt(min(len(one.returns) for one in spreads)), 12, 80))
    half = (most - least) / (2 * (bins - 1)) if most - least > 1e-9 * abs(most) else 0.01 * (abs(most) or 1)
    edges = least + half * (2 * np.arange(bins + 1) - 1)
    shares = np.array([np.histogram(one.returns, edges)[0] / len(one.returns) for one in spreads])
    traces, names = [], []
    for index, (one, share) in enumerate(zip(spreads, shares, strict=True)):
        name, ink = label(one.name), colour(index)
        names.append({"text": name, "y": 0.65 - index, "x": 0, "xref": "paper", "xanchor": "left", "showarrow": False})
        bars = {
            "type": "bar",
            "x": edges[:-1] + half,
            "y": 0.53 * share / share.max(),
            "base": -index,
            "width": 2 * half,
            "marker": {"color": colour(index, 0.55), "line": {"width": 0}},
            "customdata": np.transpose([edges[:-1], edges[1:], share]),
            "hovertemplate": "%{customdata[0]:.4g} to %{customdata[1]:.4g}: %{customdata[2]:.1%} of episodes",
        }
        runs = {
            "x": one.runs,
            "y": np.full(len(one.runs), -0.12 - index),
            "mode": "markers",
            "marker": {"symbol": "line-ns", "size": 11, "line": {"width": 1.5, "color": ink}},
            "hovertemplate": "a run's mean: %{x:.5g}",
        }
        mean = {
            "x": [one.mean],
            "y": [-0.12 - index],
            "mode": "markers",
            "marker": {"size": 10, "color": ink},
            "hovertemplate": "mean %{x:.5g}" + _limits(one.low, one.high),
        }
        if one.low is not None and one.high is not None:
            margins = {"array": [one.high - one.mean], "arrayminus": [one.mean - one.low]}
            mean["error_x"] = {**margins, "color": ink, "width": 0, "thickness": 2}
        traces += [{"name": name, **trace} for trace in (bars, runs, mean)]
    rule = {"type": "line", "xref": "paper", "x0": 0, "x1": 1, "line": {"color": NEUTRAL, "width": 0.5}}
    return figure(
        traces,
        x="discounted return",
        yaxis={"visible": False, "range": [0.76 - len(spreads), 0.76], "fixedrange": True},
        xaxis={"zeroline": False},
        annotations=names,
        shapes=[rule | {"y0": 0.76 - row, "y1": 0.76 - row} for row in range(1, len(spreads))],
        barmode="overlay",
        showlegend=False,
        margin={"l": 10},
        height=90 + len(spreads) * max(80, 240 // max(len(spreads), 2)),
    )


def running_means(bands: Sequence[Band]) -> Figure:
    """Return each policy's mean and interval against its number of episodes."""
    traces = [
        trace
        for index, band in enumerate(bands)
        for trace in _band(index, band, band[1], band[2:], "%{customdata[0]:,d} episodes", len(bands))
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
        height=370 + 15 * len(bands),
    )


def gamma_curves(
    bands: Sequence[Band],
    *,
    asked: Sequence[float] = (),
    crossings: Sequence[tuple[float, str, str]] = (),
    relative: bool = False,
) -> Figure:
    """Return each policy's value and interval over gamma, with lines at `asked` and marks where two names cross.

    The axis stretches towards 1 as much as the bands' gammas crowd there. Values often grow a hundredfold on the way,
    which hides their order at low gammas. `relative` shows it, by centring and scaling them at each gamma.
    """
    gammas = np.asarray(bands[0][1])
    reach = 10 * max(np.diff(gammas)[-3:])

    def place(gamma: ArrayLike) -> Any:
        return np.log1p(np.asarray(gamma) / (1 + reach - np.asarray(gamma))) / np.log1p(1 / reach)

    heights = np.array([band[2:] for band in bands])
    if relative:
        heights -= heights[:, 0].mean(axis=0)
        sizes = np.nanmax(np.abs(heights), axis=(0, 1))
        heights /= np.where(sizes > 0, sizes, 1)
    traces = [
        trace
        for index, band in enumerate(bands)
        for trace in _band(index, band, place(gammas), heights[index], "gamma %{customdata[0]:.5~f}", len(bands))
    ]
    if crossings:
        rows = {band[0]: index for index, band in enumerate(bands)}
        traces.append(
            {
                "name": "the order flips",
                "x": [place(root) for root, *_ in crossings],
                "y": [
                    np.mean([np.interp(place(root), place(gammas), heights[rows[name], 0]) for name in names])
                    for root, *names in crossings
                ],
                "text": [f"{label(above)} overtakes {label(below)} at gamma {x:.6g}" for x, below, above in crossings],
                "mode": "markers",
                "marker": {"symbol": "diamond", "size": 10, "color": NEUTRAL, "line": {"width": 1, "color": "white"}},
                "hoverinfo": "text",
            }
        )
    ticks = [0.0, 1.0]
    for tick in _TICKS:
        if np.abs(place(ticks) - place(tick)).min() > _TICK_GAP:
            ticks.append(tick)
    ticks.sort()
    dotted = {"type": "line", "yref": "paper", "y0": 0, "y1": 1, "line": {"color": NEUTRAL, "dash": "dot", "width": 1}}
    return figure(
        traces,
        x="gamma",
        y="" if relative else "mean discounted return",
        yaxis={"tickvals": [-0.8, 0, 0.8], "ticktext": ["behind", "average", "ahead"]} if relative else {},
        xaxis={"tickvals": place(ticks), "ticktext": [f"{tick:g}" for tick in ticks], "range": [0, 1.005]},
        shapes=[dotted | {"x0": x, "x1": x} for x in place(asked)],
        showlegend=True,
        height=420 + 15 * len(bands),
    )


def _band(index: int, band: Band, places: ArrayLike, heights: Any, where: str, among: int) -> list[dict[str, Any]]:
    """Return the traces of one `among` so many bands, drawn at `heights`. `where` is the hover template of its x."""
    name, x, mean, low, high = band
    places, known = np.asarray(places), np.isfinite(low)
    shared = {"legendgroup": str(index), "name": label(name)}
    outline = {
        "x": np.concatenate([places[known], places[known][::-1]]),
        "y": np.concatenate([heights[1][known], heights[2][known][::-1]]),
        "mode": "lines",
        "line": {"width": 0},
        "fill": "toself",
        "fillcolor": colour(index, min(0.18, 0.5 / among)),
        "hoverinfo": "skip",
        "showlegend": False,
    }
    middle = {
        "x": places,
        "y": heights[0],
        **series(index),
        **({"mode": "markers"} if len(places) == 1 else {}),
        "customdata": np.transpose([x, mean]),
        "text": list(map(_limits, low, high, strict=True)),
        "hovertemplate": where + ": %{customdata[1]:.5g}%{text}",
    }
    return [shared | outline, shared | middle]


def _limits(low: float | None, high: float | None) -> str:
    return f" ({low:.4g} to {high:.4g})" if low is not None and high is not None and low < high else " "
