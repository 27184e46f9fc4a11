"""Numbers as people type and read them."""

import math
import re
import reprlib

_SIGNS = str.maketrans("\u2212\u2013", "--")
_DECIMAL = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", re.IGNORECASE)
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


def read_number(text: str) -> float:
    """Read one number, such as -0.5, -0,5, 1e-3 or 4/3."""
    parts = [part.strip() for part in text.translate(_SIGNS).split("/", 1)]
    shown = reprlib.repr(text.strip())
    if any(map(_MAYBE_THOUSANDS.fullmatch, parts)):
        raise ValueError(f"The comma in {shown} could mark thousands or decimals. Leave it out, or type a point.")
    parts = [part.replace(",", ".") for part in parts]
    if all(map(_DECIMAL.fullmatch, parts)):
        top, bottom = float(parts[0]), float(parts[1]) if parts[1:] else 1.0
        if bottom and math.isfinite(top / bottom):
            return top / bottom
    raise ValueError(f"{shown} is not a number. Type one such as 2, -0.5 or 4/3.")


def read_numbers(text: str) -> list[float]:
    """Read numbers with commas, spaces or semicolons between them. Decimal commas need the semicolons."""
    text = text.strip().strip("[]()")
    if ";" in text or "\t" in text:
        return [read_number(word) for word in re.split(r"[;\s]+", text) if word]
    if "." not in text and re.search(r"\d,\d", text) and re.search(r"\s", text):
        raise ValueError(
            "These commas could be decimal commas or separators. Use points for decimals, or semicolons between "
            "the numbers, or a space after every comma."
        )
    if re.search(r"(^|,)\s*,", text):
        raise ValueError("A number is missing before a comma. Type 0 for a step that pays nothing.")
    return [read_number(word) for word in re.split(r"[,\s]+", text) if word]


def spelled(value: float, digits: int = 4) -> str:
    """Write a number for a sentence: a few digits, but all those before the point, and a real minus sign."""
    digits = max(digits, len(f"{abs(value):.0f}"))
    return f"{float(f'{value:.{digits}g}') + 0.0:.12g}".replace("-", "\u2212")
