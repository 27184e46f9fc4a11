"""A checked call, as the estimators hand it to a back end."""

from typing import Any, NamedTuple

from rlreturns.recurrences.sweep import Form


class Call(NamedTuple):
    """Each operand is a number, or an array that broadcasts to `shape` with as many axes or with none."""

    form: Form
    operands: dict[str, Any]
    shape: tuple[int, ...]
    axis: int


def precision_of(operands: dict[str, Any], default: str) -> str:
    """Name the float type to compute in: that of the values, or else of the rewards, or else `default`."""
    for name in ("values", "rewards", "x"):
        dtype = str(getattr(operands.get(name), "dtype", ""))
        if "float" in dtype:
            return "float64" if dtype.endswith("64") else "float32"
    return default


def storage(kind: str, precision: str) -> str:
    """Name the type of an array that a program writes."""
    return {"real": precision, "integer": "int32", "index": "int64", "flag": "bool"}[kind]
