"""The Triton functions that are the same in every kernel. Their tensors are [ROWS, COLUMNS], or that by 4 if packed."""

import triton
import triton.language as tl

EMPTY = tl.constexpr(-1)  # A word of the board that nobody has posted. As a float it is one NaN among many.


@triton.jit
def unpack(packed: tl.tensor) -> tuple[tl.tensor, ...]:
    """Return the four steps of one vector load."""
    even, odd = tl.split(tl.reshape(packed, [packed.shape[0], packed.shape[1], 2, 2]))
    first, third = tl.split(even)
    second, fourth = tl.split(odd)
    return first, second, third, fourth


@triton.jit
def pack(first: tl.tensor, second: tl.tensor, third: tl.tensor, fourth: tl.tensor) -> tl.tensor:
    """Return four steps, ready for one vector store."""
    return tl.reshape(tl.join(tl.join(first, third), tl.join(second, fourth)), [first.shape[0], first.shape[1], 4])


@triton.jit
def last_row(x: tl.tensor) -> tl.tensor:
    """Return the last row, as [1, COLUMNS]."""
    return tl.sum(tl.where(tl.arange(0, x.shape[0])[:, None] == x.shape[0] - 1, x, 0), 0, keep_dims=True)


@triton.jit
def _last_two(
    far_last: tl.tensor,
    far_before: tl.tensor,
    far_several: tl.tensor,
    last: tl.tensor,
    before: tl.tensor,
    several: tl.tensor,
) -> tuple[tl.tensor, ...]:
    return last, tl.where(several != 0, before, far_last), far_several | 1


@triton.jit
def shift(x: tl.tensor, first: tl.tensor) -> tl.tensor:
    """Give each row the one before it. `tl.gather` would too, at a cost that grows with the square of the rows."""
    before = tl.associative_scan((x, x, tl.zeros(x.shape, tl.int32)), 0, _last_two)[1]
    return tl.where(tl.arange(0, x.shape[0])[:, None] == 0, first, before)


@triton.jit
def post(words: tl.tensor, x: tl.tensor, when: tl.tensor) -> None:
    """Write to the board. Each word is written once and says by itself that it is there, so no fence is needed."""
    bits = x.to(tl.float64).to(tl.int64, bitcast=True)
    tl.atomic_xchg(words, tl.where(bits == EMPTY, bits - 1, bits), mask=when, sem="relaxed")


@triton.jit
def wait(words: tl.tensor, when: tl.tensor, fields: tl.constexpr) -> None:
    """Return once other programs have posted every field of these words."""
    waiting = 1
    while waiting != 0:
        missing = tl.zeros(words.shape, tl.int32)
        for field in tl.static_range(fields):
            missing |= (tl.load(words + field, mask=when, other=0, volatile=True) == EMPTY).to(tl.int32)
        waiting = tl.max(missing)


@triton.jit
def fetch(words: tl.tensor, when: tl.tensor, other: tl.constexpr) -> tl.tensor:
    """Read what has been posted, as float64."""
    return tl.where(when, tl.load(words, mask=when, other=0, volatile=True).to(tl.float64, bitcast=True), other)
