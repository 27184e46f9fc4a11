"""A result's rows as headings, tables and sentences, for the terminal, a notebook and the report alike."""

import math
import textwrap
from collections.abc import Sequence

from rlreturns.display.page import Block, Heading
from rlreturns.display.tables import Table, printable
from rlreturns.evaluation.notes import percent
from rlreturns.evaluation.records import UNDECIDED, Curve, Flip, Pair, PolicyValue

_MOST_FLIPS = 20
_MOST_NAMES = 6
_CAPTIONS = {
    "distributions": (
        "Returns of single episodes",
        "Under each histogram, the dot is the mean and the line its interval. Any ticks are the runs' means.",
    ),
    "running_means": (
        "Running mean",
        "The mean and its interval as episodes come in, by file and id. Runs and tasks take turns.",
    ),
    "gamma_curves": (
        "Value over gamma",
        "Each band is the interval at that gamma. The axis stretches towards 1, where the horizon grows fastest. "
        "An upright dotted line marks each gamma asked for.",
    ),
    "order": (
        "Who leads at each gamma",
        "The same curves less their average, stretched to fill the height at each gamma.",
    ),
}


def policies(rows: list[PolicyValue], confidence: float) -> list[Block]:
    """Return the policies' values at each gamma."""
    interval = f"{100 * confidence:.10g}% interval"
    blocks: list[Block] = []
    for gamma in dict.fromkeys(row.gamma for row in rows):
        here = [row for row in rows if row.gamma == gamma]
        values = _table(
            ("policy", [row.name for row in here]),
            ("mean", [_rounded(row.mean) for row in here]),
            (interval, [_range(row.low, row.high) for row in here]),
            ("episodes", [row.episodes for row in here]),
            ("steps", [row.steps for row in here]),
            ("undiscounted", [_rounded(row.undiscounted_mean) for row in here]),
            ("median", [_rounded(row.median) for row in here]),
            ("worst tenth", [_rounded(row.worst_tenth) for row in here]),
            ("unseen weight", [percent(row.unseen_weight) if row.truncated else None for row in here]),
        )
        blocks += [Heading(f"Discounted return at gamma {gamma:.15g}"), values]
        if any(row.iqm is not None for row in here):
            middles = [(row.name, _rounded(row.iqm), _range(row.iqm_low, row.iqm_high)) for row in here]
            blocks.append(Table(["policy", "interquartile mean over tasks", interval], middles))
    return blocks


def endings(rows: list[PolicyValue]) -> list[Block]:
    """Return how each policy's episodes ended."""
    here = [row for row in rows if row.gamma == rows[0].gamma]
    ends = _table(
        ("policy", [row.name for row in here]),
        ("runs", [row.runs for row in here]),
        ("tasks", [row.tasks for row in here]),
        ("terminated", [row.terminated for row in here]),
        ("truncated", [row.truncated for row in here]),
        ("reason unknown", [row.unknown for row in here]),
        ("unfinished", [row.unfinished for row in here]),
    )
    return [Heading("How the episodes ended"), ends]


def pairs(rows: list[Pair], confidence: float) -> list[Block]:
    """Return the differences and verdicts at each gamma."""
    interval = f"{100 * confidence:.10g}% interval"
    blocks: list[Block] = []
    for gamma in dict.fromkeys(row.gamma for row in rows):
        here = [row for row in rows if row.gamma == gamma]
        corrected = f", corrected for {len(here)} pairs" if len(here) > 1 else ""
        gaps = [(row.a, row.b, _rounded(row.difference), _range(row.low, row.high), verdict(row)) for row in here]
        blocks += [Heading(f"Differences at gamma {gamma:.15g}{corrected}")]
        blocks += [Table(["a", "b", "a - b", interval, "verdict"], gaps)]
        if here[0].improvement is not None:
            chances = [(r.a, r.b, _rounded(r.improvement), _range(r.improvement_low, r.improvement_high)) for r in here]
            blocks.append(Table(["a", "b", "probability that a improves on b", interval], chances))
    return blocks


def answers(policies: list[PolicyValue], pairs: list[Pair]) -> list[Block]:
    """Return a sentence or two for each gamma: which policy leads, and which others it is known to beat."""
    said: list[Block] = []
    for gamma in dict.fromkeys(row.gamma for row in pairs):
        best = max((row for row in policies if row.gamma == gamma), key=lambda row: row.mean).name
        rivals = {
            row.b if row.a == best else row.a: row for row in pairs if row.gamma == gamma and best in (row.a, row.b)
        }
        beaten = [name for name, row in rivals.items() if row.verdict != UNDECIDED]
        if len(beaten) == len(rivals):
            answer = f"{best} is better than {_names(beaten)}."
        elif not any(row.difference for row in rivals.values()):
            answer = "the means are equal."
        elif len(rivals) == 1:
            answer = f"{best} has the higher mean, but we {verdict(*rivals.values())}."
        else:
            answer = f"{best} has the highest mean" + (f" and is better than {_names(beaten)}" if beaten else "")
            answer += f". Against {_names([name for name in rivals if name not in beaten])} we {UNDECIDED}."
        said.append(f"At gamma {gamma:.15g}, {answer}")
    if any(row.verdict != UNDECIDED for row in pairs) and all(row.runs and row.unit != "run" for row in policies):
        said.append("That holds for these runs. Other seeds may rank differently.")
    return said


def verdict(pair: Pair) -> str:
    """Return a pair's verdict in plain words."""
    if pair.verdict != UNDECIDED:
        return f"{pair.a} is {pair.verdict} than {pair.b}"
    if pair.cut_short is not None:
        return f"{UNDECIDED}: the gap lies beyond where {pair.cut_short} was cut"
    if pair.more is None:
        return f"{UNDECIDED}: " + ("too few episodes or seeds" if pair.difference else "the means are equal")
    if pair.more > 10**9:
        return f"{UNDECIDED}: the gap is too small for any practical sample"
    unit = {"run": "seed", "episode": "episode"}[pair.unit] + "s" * (pair.more > 1)
    return f"{UNDECIDED}: about {pair.more:,} more {unit} each would tell"


def foremost(flips: list[Flip]) -> list[Flip]:
    """Return as many flips as a reader can take in, the clear ones before others, in the order of gamma."""
    return sorted(sorted(flips, key=lambda flip: (not flip.clear, -flip.gamma))[:_MOST_FLIPS], key=lambda f: f.gamma)


def flips(rows: list[Flip]) -> list[Block]:
    """Return the gammas at which the order of two policies flips."""
    heading = Heading("Where the order flips")
    if not rows:
        return [heading, "No two means cross at any gamma between 0 and 1."]
    cells = [(f.gamma, f.below, f.above, "clear on both sides" if f.clear else "may be noise") for f in foremost(rows)]
    rest = [f"{len(rows) - len(cells)} more are in the JSON output, and in `flips`."] if len(rows) > len(cells) else []
    return [heading, Table(["gamma", "ahead below", "ahead above", "evidence"], cells), *rest]


def curves(rows: list[Curve]) -> list[Block]:
    """Return the curves over gamma as a table."""
    cells = [
        (name, gamma, _rounded(mean), _range(low, high) if low < high else "none")
        for name, *arrays in rows
        for gamma, mean, low, high in zip(*arrays, strict=True)
    ]
    return [Heading("Value over gamma"), Table(["policy", "gamma", "mean", "interval"], cells)] if cells else []


def notes(sentences: list[str]) -> list[Block]:
    """Return the notes under their heading, if there are any."""
    return [Heading("Notes"), *sentences] if sentences else []


def caption(figure: str, gamma: float | None = None) -> list[Block]:
    """Return the heading and the sentence that go above a figure."""
    title, sentence = _CAPTIONS[figure]
    return [Heading(title if gamma is None else f"{title} at gamma {gamma:.15g}"), sentence]


def text(blocks: list[Block]) -> str:
    """Return headings, tables and sentences as terminal text."""
    parts = []
    for block in blocks:
        if isinstance(block, Heading):
            parts.append(f"{block.text}\n")
        else:
            parts.append((_wrapped(block) if isinstance(block, str) else str(block)) + "\n\n")
    return "".join(parts).rstrip()


def _wrapped(sentences: str) -> str:
    return textwrap.fill(printable(sentences), 100, break_long_words=False, break_on_hyphens=False)


def _names(names: list[str]) -> str:
    if len(names) > _MOST_NAMES:
        return f"{len(names)} others"
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def _table(*columns: tuple[str, Sequence[object]]) -> Table:
    """Return a table of the columns that hold anything."""
    kept = {name: cells for name, cells in columns if any(cell is not None for cell in cells)}
    return Table(list(kept), list(zip(*kept.values(), strict=True)))


def _rounded(number: float | None) -> float | None:
    return None if number is None else float(f"{number:.6g}") if abs(number) < 1e5 else round(number, 1)


def _range(low: float | None, high: float | None) -> str:
    """Format an interval with four digits, or as many more as set its ends apart."""
    if low is None or high is None:
        return "none"
    size = max(abs(low), abs(high))
    digits = max(4, math.ceil(math.log10(size / (high - low))) + 2, min(math.ceil(math.log10(size)), 12))
    return f"{low + 0:.{digits}g} to {high + 0:.{digits}g}"
