"""How a batch is cut into blocks for a GPU. The sizes were chosen by timing on an H100."""

from typing import NamedTuple

from triton import cdiv, next_power_of_2

_WARP = 32
_PROGRAMS = 128  # About one for each multiprocessor.
_THREADS = 2**17  # Enough loads in flight to keep the memory busy.
_WIDEST = 512  # Threads in a program.
_WALKED = 4  # A program walks this many blocks in the time that a relay takes to start.


class Tiling(NamedTuple):
    """A block's runs along time, its sequences, and the steps of a run. In a relay each block has its own program."""

    rows: int
    columns: int
    depth: int
    warps: int
    relay: bool


def tiling(length: int, sequences: int, *, time_last: bool) -> Tiling:
    """Return a tiling that is long in the direction of memory, with enough programs to fill a GPU."""
    length, sequences = max(1, length), max(1, sequences)
    if time_last:
        # Triton makes vector loads only where it knows every sequence to be aligned.
        columns, depth = 1, 4 if length % 16 == 0 or sequences == 1 else 2
        rows = _power_between(_THREADS // sequences, _WARP, _WIDEST // 2)
    else:
        columns, depth = min(_power_between(sequences // _PROGRAMS // 2, 4, _WARP), next_power_of_2(sequences)), 8
        rows = _WIDEST // 2 // columns
    relay = cdiv(sequences, columns) < _PROGRAMS and length > _WALKED * rows * depth
    if relay:
        columns = 1 if time_last else _power_between(sequences, 1, 8)
        rows, depth = _WIDEST // columns, 8 if depth > 2 else depth
    elif length <= rows * depth:
        rows = next_power_of_2(cdiv(length, depth))
        columns = max(columns, min(4 * _WARP // rows, next_power_of_2(sequences)), _WARP // rows)
    return Tiling(rows, columns, depth, rows * columns // _WARP, relay)


def _power_between(wanted: int, least: int, most: int) -> int:
    return next_power_of_2(min(max(wanted, least), most))
