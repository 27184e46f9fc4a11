"""Tables for people, as terminal text or HTML. Whatever a cell holds is shown as text."""

import html
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral, Real


def printable(text: str) -> str:
    """Spell out control characters, so that text from a file cannot steer the terminal."""
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def cell_text(value: object) -> str:
    """Format one cell: counts whole, other numbers to six decimals (six digits if tiny or huge), None as a dash."""
    if value is None:
        return "-"
    if isinstance(value, Real) and not isinstance(value, Integral):
        number = float(value) + 0.0
        return f"{number:.6f}".rstrip("0").rstrip(".") if 1e-3 <= abs(number) < 1e12 else f"{number:.6g}"
    return printable(str(value))


@dataclass(frozen=True)
class Table:
    """Rows under a header. `str()` gives terminal text, and a notebook shows it as HTML."""

    header: Sequence[str]
    rows: Sequence[Sequence[object]]

    def _sides(self) -> list[str]:
        textual = [any(isinstance(row[i], str) for row in self.rows) for i in range(len(self.header))]
        return ["left" if text else "right" for text in textual]

    def __str__(self) -> str:
        from rich.cells import cell_len

        lines = [[cell_text(cell) for cell in row] for row in (self.header, *self.rows)]
        widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
        lines.insert(1, ["-" * width for width in widths])
        sides = self._sides()

        def pad(text: str, width: int, side: str) -> str:
            gap = " " * (width - cell_len(text))
            return text + gap if side == "left" else gap + text

        return "\n".join("  ".join(map(pad, line, widths, sides, strict=True)).rstrip() for line in lines)

    def _repr_html_(self) -> str:
        sides = self._sides()

        def row(tag: str, cells: Sequence[object]) -> str:
            texts = (html.escape(cell_text(cell)) for cell in cells)
            pairs = zip(texts, sides, strict=True)
            return (
                "<tr>" + "".join(f'<{tag} style="text-align:{side}">{text}</{tag}>' for text, side in pairs) + "</tr>"
            )

        body = "".join(row("td", cells) for cells in self.rows)
        return f"<table><thead>{row('th', self.header)}</thead><tbody>{body}</tbody></table>"
