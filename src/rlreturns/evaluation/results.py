"""What `evaluate` and `compare` return."""

from collections.abc import Sequence
from dataclasses import asdict
from functools import cached_property
from itertools import combinations, pairwise
from pathlib import Path
from typing import Any

import numpy as np

from rlreturns.display import evaluation_figures
from rlreturns.display.page import Block, Figure, fragment, page
from rlreturns.display.plain import plain
from rlreturns.evaluation import contrasts, gammas, measures, notes, summary
from rlreturns.evaluation.intervals import Estimate
from rlreturns.evaluation.records import Curve, Flip, Pair, PolicyValue
from rlreturns.evaluation.sample import Sample
from rlreturns.files.atomic import replacing

FIGURES = ("distributions", "running_means", "gamma_curves")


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
        if not self._stepwise:
            return []
        x = np.concatenate(self._grid)
        return [Curve(name, x, *gammas.limits(parts, self._alpha)) for name, parts in self._over_grid.items()]

    def running_means(self, counts: Sequence[int] | None = None, *, gamma: float | None = None) -> list[Curve]:
        """Return each policy's mean and interval after its first `counts` episodes. Runs and tasks take turns."""
        curves = []
        for measure in self._measures[self._gamma(gamma)]:
            sample = measure.sample
            wanted = np.geomspace(1, len(sample), 60).round() if counts is None else np.asarray(counts)
            x = np.unique(wanted.clip(1, len(sample))).astype(np.int64)
            firsts = (np.flatnonzero(sample.turns < count) for count in x)
            estimates = [sample.estimate([measure.gamma], measure.returns[None], among) for among in firsts]
            curves.append(Curve(sample.name, x.astype(np.float64), *gammas.limits(estimates, self._alpha)))
        return curves

    def to_dict(self, *, curves: bool = False) -> dict[str, Any]:
        """Return what `--json` prints."""
        result = {"confidence": self.confidence, **self._records(), "notes": self.notes}
        return plain(result | ({"curves": self._curve_rows()} if curves else {}))

    def to_frame(self, table: str = "policies") -> Any:
        """Return "policies", "curves", or a comparison's "pairs" or "flips", as a Polars data frame."""
        import polars as pl

        if table not in self._TABLES:
            raise ValueError(f"There is no table {table!r}. Choose from {', '.join(self._TABLES)}.")
        rows = self._curve_rows() if table == "curves" else list(map(asdict, getattr(self, table)))
        return pl.DataFrame(rows, infer_schema_length=None).cast({pl.Null: pl.Float64})

    def to_pandas(self, table: str = "policies") -> Any:
        """Return the same as `to_frame`, as a pandas data frame."""
        return self.to_frame(table).to_pandas()

    def figure(self, name: str = "gamma_curves", *, gamma: float | None = None) -> Figure:
        """Return "distributions", "running_means" or "gamma_curves" as a dict that `plotly.io.show` draws."""
        if name == "distributions":
            at_gamma = self._measures[self._gamma(gamma)]
            return evaluation_figures.distributions({one.sample.name: one.returns for one in at_gamma})
        if name == "running_means":
            return evaluation_figures.running_means(self.running_means(gamma=gamma))
        if name != "gamma_curves":
            raise ValueError(f"There is no figure {name!r}. Choose from {', '.join(FIGURES)}.")
        if not self._stepwise:
            raise ValueError("A log of totals has no curve over gamma. Log the rewards step by step.")
        return evaluation_figures.gamma_curves(self.curves, asked=self.gammas, crossings=self._marks())

    def blocks(self) -> list[Block]:
        """Return the headings, tables and sentences that show this result."""
        return [*self._tables(), *summary.notes(self.notes)]

    def text(self, *, curves: bool = False) -> str:
        """Return what the command prints."""
        return summary.text(self.blocks() + (summary.curves(self.curves) if curves else []))

    def html(self) -> str:
        """Return the report: one page with the tables and figures, which fetches nothing."""
        blocks = self.blocks()
        for name in FIGURES[:2]:
            for gamma in self.gammas:
                blocks += [*summary.caption(name, gamma), self.figure(name, gamma=gamma)]
        if self._stepwise:
            blocks += [*summary.caption("gamma_curves"), self.figure("gamma_curves")]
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
    def _over_grid(self) -> dict[str, list[Estimate]]:
        return {one.name: [one.estimate(batch, one.returns(batch)) for batch in self._grid] for one in self._samples}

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

    def _marks(self) -> list[tuple[float, float, str]]:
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
                self.pairs.append(measures.pair(a, b, roots, self._pair_alpha, resamples, paired))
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
                for batch in zip(self._over_grid[a], self._over_grid[b], self._grid, strict=True)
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
        return [*super()._tables(), *summary.pairs(self.pairs, self.confidence), *flips]

    def _marks(self) -> list[tuple[float, float, str]]:
        samples = {sample.name: sample for sample in self._samples}
        shown = summary.foremost(self.flips)
        heights = [samples[flip.above].means([flip.gamma])[0] for flip in shown]
        return [(flip.gamma, y, f"{flip.above} overtakes {flip.below}") for flip, y in zip(shown, heights, strict=True)]
