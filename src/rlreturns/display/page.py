"""The shell of every HTML report, and the theme of every figure.

A figure is a dict of plain lists, `{"data": [...], "layout": {...}}`, which `Plotly.newPlot`, `plotly.io.show` and
`json.dumps` all take as it is. Its background is transparent, so one figure serves light and dark pages.
"""

import html
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from rlreturns.display.plain import plain
from rlreturns.display.tables import Table, printable

Figure = dict[str, Any]

# Okabe and Ito's colour-blind-safe set, without its black and yellow, which vanish on one background or the other.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00")
DASHES = ("solid", "dash", "dot", "dashdot", "longdash", "longdashdot")
POSITIVE, NEGATIVE, NEUTRAL = COLOURS[0], COLOURS[1], "#888888"
CONFIG = {"responsive": True, "displaylogo": False, "showSendToCloud": False, "typesetMath": False}

_SYMBOLS = ("circle", "square-open", "triangle-up", "x")
_GRID = "rgba(128,128,128,0.22)"
_CLEAR = "rgba(0,0,0,0)"
_FONT = "system-ui, sans-serif"
_POLICY = "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data: blob:"

_STYLE = f"""
:root {{ color-scheme: light dark; --ink: #1c2126; --paper: #ffffff; --faint: #59636e; }}
@media (prefers-color-scheme: dark) {{ :root {{ --ink: #e4e8ec; --paper: #15191e; --faint: #9ba6b2; }} }}
body {{ font: 16px/1.5 {_FONT}; color: var(--ink); background: var(--paper); overflow-wrap: break-word;
  max-width: 68rem; margin: 2rem auto; padding: 0 1rem; }}
h1 {{ font-size: 1.6rem; }}
h2 {{ font-size: 1.2rem; margin: 2.2rem 0 0.4rem; }}
p {{ max-width: 50rem; margin: 0.5rem 0; }}
.table {{ overflow-x: auto; margin: 1rem 0; /* A shadow shows at the right while there is more to scroll to. */
  background: linear-gradient(var(--paper) 0 0) right / 1rem 100% no-repeat local,
    linear-gradient(to left, #8887, transparent) right / 1rem 100% no-repeat scroll; }}
.plot {{ overflow-x: auto; overflow-y: hidden; }}
table {{ border-collapse: collapse; font-size: 0.9rem; font-variant-numeric: tabular-nums; width: max-content; }}
th, td {{ padding: 0.3rem 0.6rem; border-bottom: 1px solid {_GRID}; max-width: 26rem; }}
th {{ color: var(--faint); font-weight: 600; vertical-align: bottom; }}
@media (max-width: 40rem) {{
  table {{ font-size: 0.8rem; }}
  th, td {{ padding: 0.3rem 0.4rem; max-width: 8rem; }}
}}
"""

_DRAW = f"""
function draw() {{
  const color = getComputedStyle(document.body).color;
  for (const source of document.querySelectorAll("script.figure")) {{
    const {{data, layout}} = JSON.parse(source.textContent);
    layout.font = {{...layout.font, color}};
    Plotly.react(source.previousElementSibling, data, layout, {json.dumps(CONFIG)});
  }}
}}
draw();
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);
"""


@dataclass(frozen=True)
class Heading:
    """The title of a section of a page."""

    text: str


Block = Heading | str | Table | Figure


def label(text: object) -> str:
    """Return users' text in the form that Plotly shows literally: not as tags, mathematics or a hover template."""
    return html.escape(printable(str(text)), quote=False).replace("$", "&#36;").replace("%", "&#37;")


def colour(index: int, opacity: float = 1.0) -> str:
    """Return the colour of the series with this index."""
    red, green, blue = bytes.fromhex(COLOURS[index % len(COLOURS)][1:])
    return f"rgba({red},{green},{blue},{opacity:g})"


def line(index: int) -> dict[str, Any]:
    """Return the line style of the series with this index. Colour and dash both change, and repeat after 36."""
    return {"color": colour(index), "dash": DASHES[(index + index // len(DASHES)) % len(DASHES)], "width": 2}


def series(index: int) -> dict[str, Any]:
    """Return the style of a line's trace. From the seventh on, markers tell apart the lines that share a dash."""
    if index < len(DASHES):
        return {"mode": "lines", "line": line(index)}
    symbol = _SYMBOLS[(index // len(DASHES) - 1) % len(_SYMBOLS)]
    marker = {"symbol": symbol, "size": 7, "maxdisplayed": 9, "color": colour(index)}
    return {"mode": "lines+markers", "line": line(index), "marker": marker}


def figure(traces: Iterable[dict[str, Any]], *, x: str = "", y: str = "", **layout: Any) -> Figure:
    """Return a themed figure with axis titles `x` and `y`. Traces may hold arrays; pass users' text through `label`.

    Other keywords are Plotly layout attributes. Those that are dicts are merged into the theme's.
    """
    axis = {"gridcolor": _GRID, "ticklabelstandoff": 4, "zerolinecolor": NEUTRAL, "automargin": True}
    theme: dict[str, Any] = {
        "template": {},
        "height": 400,
        "margin": {"l": 60, "r": 20, "t": 30, "b": 50},
        "paper_bgcolor": _CLEAR,
        "plot_bgcolor": _CLEAR,
        "colorway": COLOURS,
        "font": {"family": _FONT, "size": 13, "color": NEUTRAL},
        "legend": {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom"},
        "modebar": {"bgcolor": _CLEAR, "color": NEUTRAL, "activecolor": POSITIVE},
        "hoverlabel": {"namelength": -1},
        "xaxis": {**axis, "title": {"text": x}},
        "yaxis": {**axis, "title": {"text": y}},
    }
    for key, value in layout.items():
        theme[key] = theme.get(key, {}) | value if isinstance(value, dict) else value
    return plain({"data": list(traces), "layout": theme})


def fragment(blocks: Iterable[Block]) -> str:
    """Return blocks as HTML. Figures are drawn only within a `page`, so leave them out of a notebook's view."""
    body = "\n".join(map(_block, blocks))
    spacing = "<style>:where(.rlreturns :is(th, td)) { padding: 0.2em 0.6em; }</style>"
    # Without these classes, a notebook would typeset "$x$" in a name.
    return f'<div class="rlreturns tex2jax_ignore mathjax_ignore">{spacing}{body}</div>'


def page(title: str, blocks: Sequence[Block]) -> str:
    """Return one HTML document that fetches nothing. A string block is a paragraph, and all text is escaped here."""
    from plotly.offline import get_plotlyjs

    name = _text(title)
    return (
        '<!doctype html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">\n'
        f'<link rel="icon" href="data:,">\n<title>{name}</title>\n<style>{_STYLE}</style>\n</head>\n'
        f"<body>\n<h1>{name}</h1>\n{fragment(blocks)}\n"
        f"<script>{get_plotlyjs()}</script>\n<script>{_DRAW}</script>\n</body>\n</html>\n"
    )


def _text(text: str) -> str:
    return html.escape(printable(text))


def _block(block: Block) -> str:
    if isinstance(block, Heading):
        return f"<h2>{_text(block.text)}</h2>"
    if isinstance(block, Table):
        return f'<div class="table" tabindex="0">{block._repr_html_()}</div>'
    if isinstance(block, str):
        return f"<p>{_text(block)}</p>"
    source = json.dumps(block, separators=(",", ":")).replace("<", "\\u003c")
    return f'<div class="plot"></div><script class="figure" type="application/json">{source}</script>'
