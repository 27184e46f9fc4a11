"""How a batch is cut into blocks for a GPU."""

from typing import NamedTuple

from triton import next_power_of_2


class Tiling(NamedTuple):
    """A block's runs along time, its sequences, and the steps of a run. In a relay each block has its own program."""

    rows: int
    columns: int
    depth: int
    warps: int
    relay: bool


def tiling(length: int, sequences: int, *, time_last: bool) -> Tiling:
    """Return a tiling that is long in the direction of memory, with enough programs to fill a GPU."""
    columns = 1 if time_last else min(32, next_power_of_2(max(1, sequences)))
    return Tiling(128 // columns, columns, 8, 4, sequences < 256 and length > 1024)
