"""The scan of one block: along each thread's run, across the threads, and from block to block.

A program that walks its sequences alone carries each block's last value to the next. In a relay, each block has a
program of its own, which posts the block's span on a board in memory and joins the spans of the blocks before it.
Every `ROWS`-th block posts its last value instead, so that none looks further back. The order of the joins is fixed,
and with it the rounding.
"""

from functools import reduce

from rlreturns.backends.cuda.listing import Listing, Symbol, function, is_real
from rlreturns.recurrences.sweep import Scanned, Span, Value, join

# Blocks are handed out in the order in which programs start, so a program waits only for ones that are running.
RELAY_START = [
    "ticket = tl.atomic_add(board, 1, sem='relaxed').to(tl.int32) + 1",
    "groups = tl.num_programs(0) // blocks",
    "group = ticket % groups",
    "block = ticket // groups",
    "closes = (block + 0 * row) % ROWS == ROWS - 1",  # As a scalar, Triton 3.9's interpreter mistakes its type.
    "posts = row == ROWS - 1",
    "earlier = block // ROWS * ROWS - 1 + row",
    "wanted = tl.broadcast_to((earlier >= 0) & (earlier < block), [ROWS, COLUMNS])",
    "words = tl.num_programs(0).to(tl.int64) * COLUMNS * 3",
    "own = tl.broadcast_to(board + 1 + (ticket.to(tl.int64) * COLUMNS + column) * 3, [ROWS, COLUMNS])",
    "others = board + 1 + ((earlier * groups + group).to(tl.int64) * COLUMNS + column) * 3",
]


def board_size(scans: int, programs: int, columns: int) -> int:
    """Return a relay's words: the count of tickets, then a span for each scan, program and column."""
    return 1 + scans * programs * columns * len(Span._fields)


def combiners() -> list[str]:
    """Return `join` as the functions that `tl.associative_scan` takes. Cuts travel as integers."""
    return [_combiner(("b", "cut")), _combiner(("b", "a", "cut"))]


def _combiner(fields: tuple[str, ...]) -> str:
    listing = Listing()
    far, near = (
        Span(*(Symbol(listing, f"{side}_{field}", real=True) if field in fields else None for field in Span._fields))
        for side in ("far", "near")
    )
    joined = join(lambda cut, yes, no: listing.select(cut != 0, yes, no), near, far)
    listing.add("return " + ", ".join(part.name for part in _parts(joined)))
    return function(f"join{len(fields)}", [part.name for part in _parts(far) + _parts(near)], listing.lines)


def _parts(span: Span) -> list[Symbol]:
    return [part for part in span if part is not None]


def _span(parts: list[Symbol]) -> Span:
    return Span(parts[0], parts[1] if len(parts) == len(Span._fields) else None, parts[-1])


class Scanning(Listing):
    """A listing that can scan. Its rows lie in the order of the sweep, and the places of a run in that of time."""

    def __init__(self, precision: str, depth: int, *, forward: bool, relay: bool) -> None:
        super().__init__(depth)
        self.real, self.relay = f"tl.{precision}", relay
        self.places = range(depth)[:: 1 if forward else -1]
        self.carries: list[str] = []  # For each scan, the line that starts its carry.

    def dtype(self, value: Value) -> str:
        """Return the type in which a value is scanned."""
        return self.real if is_real(value) else "tl.int32"

    def tile(self, value: Value) -> Symbol:
        """Return a value for every row and column."""
        if isinstance(value, Symbol):
            return self.assign(f"tl.broadcast_to({{}}.to({self.dtype(value)}), [ROWS, COLUMNS])", value)
        return self.assign(f"tl.full([ROWS, COLUMNS], {{}}, {self.dtype(value)})", value)

    def scan(self, b: Value, a: Value, cut: Value) -> Scanned:
        """Add the lines of `Sweep.scan`."""
        b = self.tile(b)
        if cut is True:
            before = self._entering(Span(b.at(self.places[-1]), None, self.tile(1)), scanned=True)
            here = b
        else:
            whole = Span(b, None if a is None else self.tile(a), cut)
            steps = [_span([part.at(place) for part in _parts(whole)]) for place in self.places]
            run = reduce(lambda far, near: join(self.select, near, far), steps)
            y = before = self._entering(run._replace(cut=self.tile(run.cut)), scanned=False)
            here = self.declare(real=b.real)
            for place, step in zip(self.places, steps, strict=True):
                y = join(self.select, step, step._replace(b=y)).b
                self.add("{} = {}", here.at(place), y)
        previous = self.declare(real=b.real)
        for place in self.places:
            self.add("{} = {}", previous.at(place), before)
            before = here.at(place)
        return Scanned(here, previous)

    def _entering(self, runs: Span, *, scanned: bool) -> Symbol:
        """Return the value that enters each thread's run."""
        runs = runs if scanned else self._across_rows(runs)
        carry = Symbol(self, f"carry{len(self.carries)}", real=runs.b.real)
        offset = f"{len(self.carries)} * words"
        self.carries.append(f"{carry.name} = tl.zeros([1, COLUMNS], {self.dtype(carry)})")
        if self.relay:
            self._post(runs, offset, "~closes")
            self.add("{} = last_row({})", carry, self._across_rows(self._posted(runs, offset)).b)
        leaving = join(self.select, runs._replace(cut=runs.cut != 0), runs._replace(b=carry)).b
        if self.relay:
            self._post(runs._replace(b=leaving, cut=self.tile(1)), offset, "closes")
        entering = self.assign("shift({}, {})", leaving, carry)
        if not self.relay:
            self.add("{} = last_row({})", carry, leaving)
        return entering

    def _across_rows(self, span: Span) -> Span:
        parts = _parts(span)
        scanned = self.assign(f"tl.associative_scan(({'{}, ' * len(parts)}), 0, join{len(parts)})", *parts)
        return _span([Symbol(self, f"{scanned.name}[{index}]", real=part.real) for index, part in enumerate(parts)])

    def _post(self, span: Span, offset: str, when: str) -> None:
        for field, part in enumerate(_parts(span)):
            self.add(f"post(own + {offset} + {field}, {{}}, posts & {when})", part)

    def _posted(self, like: Span, offset: str) -> Span:
        """Return a row for each earlier block that counts, and then rows that change nothing."""
        neutral = _parts(Span(0, None if like.a is None else 1, 0))
        self.add(f"wait(others + {offset}, wanted, {len(neutral)})")
        fetched = [
            self.assign(f"fetch(others + {offset} + {field}, wanted, {other}).to({self.dtype(part)})", real=part.real)
            for field, (part, other) in enumerate(zip(_parts(like), neutral, strict=True))
        ]
        return _span(fetched)
