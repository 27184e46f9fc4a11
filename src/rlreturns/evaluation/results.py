"""What `evaluate` and `compare` return."""

from collections.abc import Sequence
from dataclasses import asdict
from functools import cached_property
from itertools import combinations, pairwise
from pathlib import Path
from typing import Any, get_type_hints

import numpy as np

from rlreturns.display import evaluation_figures
from rlreturns.display.page import Block, Figure, fragment, page
from rlreturns.display.plain import plain
from rlreturns.evaluation import contrasts, gammas, measures, notes, summary
from rlreturns.evaluation.intervals import Estimate
from rlreturns.evaluation.records import Curve, Flip, Pair, PolicyValue
from rlreturns.evaluation.sample import Sample
from rlreturns.files.atomic import replacing

FIGURES = ("distributions", "running_means", "gamma_curves", "order")
MOST_DRAWN = 12
_MOST_TICKS = 100


class Evaluation:
    """Each policy's value. It prints as tables, in a terminal or a notebook.

    Attributes:
        policies: a `PolicyValue` for each gamma and policy. `result["ppo"]` or `result["ppo", 0.99]` picks one.
        gammas: the gammas asked for.
        confidence: the level of the intervals.
        notes: sentences on what the intervals stand on and leave out.
        reading: sentences on how the logs were read.
    """

    _TITLE = "What each policy is worth"
    _TABLES: tuple[str, ...] = ("policies", "curves")

    def __init__(self, samples: list[Sample], asked: list[float], confidence: float, resamples: int | None) -> None:
        self.gammas, self.confidence = asked, confidence
        self._samples, self._alpha = samples, 1 - confidence
        self._estimates: dict[str, list[Estimate]] = {}
        self._stepwise = not any(sample.group.log.totals_only for sample in samples)
        self._measures = {gamma: [measures.Measure(sample, gamma) for sample in samples] for gamma in asked}
        each = [measure for at_gamma in self._measures.values() for measure in at_gamma]
        self.policies: list[PolicyValue] = [measures.policy_value(one, self._alpha, resamples) for one in each]
        self.notes: list[str] = notes.notes(each, self.policies, self._alpha)
        self.reading = list(dict.fromkeys(note for sample in samples for note in sample.group.log.notes))

    def __getitem__(self, key: str | tuple[str, float]) -> PolicyValue:
        name, gamma = key if isinstance(key, tuple) else (key, self._gamma(None))
        for row in self.policies:
            if (row.name, row.gamma) == (str(name), gamma):
                return row
        raise KeyError(f"{key!r} is not among the policies {[s.name for s in self._samples]} at gammas {self.gammas}.")

    __iter__ = None  # Python would otherwise try `result[0]`, `result[1]` and so on.

    @cached_property
    def curves(self) -> list[Curve]:
        """Each policy's value over gamma, with the interval at each gamma. Empty for a log of totals."""
        return list(map(self._curve, self._samples)) if self._stepwise else []

    def running_means(self, counts: Sequence[int] | None = None, *, gamma: float | None = None) -> list[Curve]:
        """Return each policy's mean and interval after its first `counts` episodes. Runs and tasks take turns."""
        return [self._running(measure, counts) for measure in self._measures[self._gamma(gamma)]]

    def to_dict(self, *, curves: bool = False) -> dict[str, Any]:
        """Return what `--json` prints."""
        result = {"confidence": self.confidence, **self._records(), "notes": self.notes}
        return plain(result | ({"curves": self._curve_rows()} if curves else {}))

    def to_frame(self, table: str = "policies") -> Any:
        """Return "policies", "curves", or a comparison's "pairs" or "flips", as a Polars data frame."""
        import polars as pl

        if table not in self._TABLES:
            raise ValueError(f"There is no table {table!r}. Choose from {', '.join(self._TABLES)}.")
        if table == "curves":
            columns = {"name": pl.String} | dict.fromkeys(("gamma", "mean", "low", "high"), pl.Float64)
            return pl.DataFrame(self._curve_rows(), schema=columns)
        record = {"policies": PolicyValue, "pairs": Pair, "flips": Flip}[table]
        schema = get_type_hints(record)
        return pl.DataFrame(list(map(asdict, getattr(self, table))), schema=schema)

    def to_pandas(self, table: str = "policies") -> Any:
        """Return the same as `to_frame`, as a pandas data frame."""
        return self.to_frame(table).to_pandas()

    def figure(self, name: str = "gamma_curves", *, gamma: float | None = None) -> Figure:
        """Return "distributions", "running_means", "gamma_curves" or "order" as a dict for `plotly.io.show`."""
        if name not in FIGURES:
            raise ValueError(f"There is no figure {name!r}. Choose from {', '.join(FIGURES)}.")
        if name in ("distributions", "running_means"):
            drawn = [self._measures[self._gamma(gamma)][place] for place in self._drawn]
            if name == "distributions":
                return evaluation_figures.distributions(list(map(self._spread, drawn)))
            return evaluation_figures.running_means(list(map(self._running, drawn)))
        if not self._stepwise:
            raise ValueError("A log of totals has no curve over gamma. Log the rewards step by step.")
        curves = [self._curve(self._samples[place]) for place in self._drawn]
        marks = self._marks()
        return evaluation_figures.gamma_curves(curves, asked=self.gammas, crossings=marks, relative=name == "order")

    def blocks(self) -> list[Block]:
        """Return the headings, tables and sentences that show this result."""
        return [*self._tables(), *summary.endings(self.policies), *summary.notes(self.notes)]

    def text(self, *, curves: bool = False) -> str:
        """Return what the command prints."""
        return summary.text(self.blocks() + (summary.curves(self.curves) if curves else []))

    def html(self) -> str:
        """Return the report: one page with the tables and figures, which fetches nothing."""
        blocks = self.blocks()
        if len(self._samples) > MOST_DRAWN:
            blocks.append(f"Figures show the {MOST_DRAWN} highest means at gamma {self.gammas[0]:.15g}.")
        for name in FIGURES[:2]:
            for gamma in self.gammas:
                blocks += [*summary.caption(name, gamma), self.figure(name, gamma=gamma)]
        if self._stepwise:
            for name in ("gamma_curves", "order") if len(self._samples) > 1 else ("gamma_curves",):
                blocks += [*summary.caption(name), self.figure(name)]
        return page(self._TITLE, blocks)

    def save_report(self, path: str | Path) -> None:
        """Write the report to `path`, whole or not at all, and never over a log that it was read from."""
        logs = {sample.group.log for sample in self._samples}
        with replacing(path, inputs={file for log in logs for file in log.labels.get("file", ())}) as draft:
            draft.write_text(self.html(), encoding="utf-8")

    def __repr__(self) -> str:
        return self.text()

    def _repr_html_(self) -> str:
        return fragment(self.blocks())

    @cached_property
    def _grid(self) -> list[Any]:
        return gammas.grid(self._samples, self.gammas)

    @cached_property
    def _drawn(self) -> list[int]:
        """The places of the policies that figures show: those with the highest means at the first gamma."""
        return sorted(sorted(range(len(self._samples)), key=lambda place: -self.policies[place].mean)[:MOST_DRAWN])

    def _over_grid(self, sample: Sample) -> list[Estimate]:
        if sample.name not in self._estimates:
            self._estimates[sample.name] = [sample.estimate(batch, sample.returns(batch)) for batch in self._grid]
        return self._estimates[sample.name]

    def _curve(self, sample: Sample) -> Curve:
        return Curve(sample.name, np.concatenate(self._grid), *gammas.limits(self._over_grid(sample), self._alpha))

    def _running(self, measure: measures.Measure, counts: Sequence[int] | None = None) -> Curve:
        sample = measure.sample
        wanted = np.geomspace(1, len(sample), 60).round() if counts is None else np.asarray(counts)
        x = np.unique(wanted.clip(1, len(sample))).astype(np.int64)
        firsts = (np.flatnonzero(sample.turns < count) for count in x)
        estimates = [sample.estimate([measure.gamma], measure.returns[None], among) for among in firsts]
        return Curve(sample.name, x.astype(np.float64), *gammas.limits(estimates, self._alpha))

    def _spread(self, measure: measures.Measure) -> evaluation_figures.Spread:
        row = self[measure.sample.name, measure.gamma]
        marked = row.unit == "run" and len(measure.scores) == 1 and measure.units <= _MOST_TICKS
        runs = measure.scores[0] if marked else np.empty(0)
        return evaluation_figures.Spread(row.name, measure.returns, runs, row.mean, row.low, row.high)

    def _gamma(self, gamma: float | None) -> float:
        if gamma is None and len(self.gammas) == 1:
            return self.gammas[0]
        if gamma is None or gamma not in self.gammas:
            raise ValueError(f"Say which gamma, out of {self.gammas}.")
        return gamma

    def _curve_rows(self) -> list[dict[str, Any]]:
        keys = "name", "gamma", "mean", "low", "high"
        points = [(name, *point) for name, *arrays in self.curves for point in plain(np.transpose(arrays))]
        return [dict(zip(keys, point, strict=True)) for point in points]

    def _records(self) -> dict[str, Any]:
        return {table: list(map(asdict, getattr(self, table))) for table in self._TABLES if table != "curves"}

    def _tables(self) -> list[Block]:
        return summary.policies(self.policies, self.confidence)

    def _marks(self) -> list[tuple[float, str, str]]:
        return []


class Comparison(Evaluation):
    """An `Evaluation` with every pair of policies compared.

    Attributes:
        pairs: a `Pair` for each gamma and pair of policies, in the order of their names.
    """

    _TITLE = "Which policy is better"
    _TABLES = ("policies", "pairs", "flips", "curves")

    def __init__(
        self, samples: list[Sample], asked: list[float], confidence: float, resamples: int | None, paired: bool
    ) -> None:
        super().__init__(samples, asked, confidence, resamples)
        self._paired = paired
        self._pair_alpha = self._alpha / (len(samples) * (len(samples) - 1) // 2)
        self._crossings = gammas.crossings(samples) if self._stepwise else {}
        self.pairs: list[Pair] = []
        for at_gamma in self._measures.values():
            for a, b in combinations(at_gamma, 2):
                roots = [root for root, _ in self._crossings.get((a.sample.name, b.sample.name), [])]
                self.pairs.append(measures.pair(a, b, at_gamma, roots, self._pair_alpha, resamples, paired))
                self.notes += notes.on_pair(a, b, self.pairs[-1], paired=paired)
        self.notes = list(dict.fromkeys(self.notes))

    @cached_property
    def flips(self) -> list[Flip]:
        """Every crossover of every pair, with who leads on each side and whether that is more than noise."""
        flips, samples = [], {sample.name: sample for sample in self._samples}
        for (a, b), crossings in self._crossings.items():
            if not crossings:
                continue
            gaps = [
                contrasts.gap(samples[a], samples[b], *batch, paired=self._paired)
                for batch in zip(self._over_grid(samples[a]), self._over_grid(samples[b]), self._grid, strict=True)
            ]
            _, low, high = gammas.limits(gaps, self._pair_alpha)
            decided = np.concatenate(self._grid)[(low > 0) | (high < 0)]
            edges = [0.0, *(root for root, _ in crossings), 1.0]
            clear = [bool(((start <= decided) & (decided <= end)).any()) for start, end in pairwise(edges)]
            for (root, a_above), sides in zip(crossings, pairwise(clear), strict=True):
                below, above = (b, a) if a_above else (a, b)
                flips.append(Flip(root, below, above, all(sides)))
        return flips

    def _tables(self) -> list[Block]:
        flips = summary.flips(self.flips) if self._stepwise else []
        answers = summary.answers(self.policies, self.pairs)
        return [*answers, *super()._tables(), *summary.pairs(self.pairs, self.confidence), *flips]

    def _marks(self) -> list[tuple[float, str, str]]:
        drawn = {self._samples[place].name for place in self._drawn}
        flips = [flip for flip in self.flips if {flip.below, flip.above} <= drawn]
        return [(flip.gamma, flip.below, flip.above) for flip in summary.foremost(flips)]
