"""The arithmetic of a log: each run reduced by itself, the runs chained, and then each step.

All three are the estimators' scan. A run acts like one long step, whose reward is its own return.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rlreturns.episodes import keys
from rlreturns.episodes.columns import Columns
from rlreturns.episodes.keys import Bools, Floats, Records, following
from rlreturns.episodes.runs import Cut, Job

AT_TRUNCATION = ("bootstrap", "own_value", "drop", "zero")
_FEW = 8


def _backward(terms: Floats, discounts: float | Floats, last: Bools) -> Floats:
    if last.all():
        return terms.copy()
    if len(terms) < keys.WORTH_COMPILING:
        return _by_doubling(terms.copy(), np.where(last, 0.0, discounts))
    from rlreturns.estimators import discounted_returns

    return discounted_returns(terms, gamma=discounts, terminated=last, bootstrap=0)


def _by_doubling(sums: Floats, weights: Floats) -> Floats:
    """Scan finite terms in NumPy, by doubling the reach of each sum."""
    reach = 1
    with np.errstate(all="ignore"):
        while weights.any():
            sums[:-reach] += weights[:-reach] * sums[reach:]
            weights[:-reach] *= weights[reach:]
            reach *= 2
    return sums


def _discounts(cut: Cut, gamma: float) -> Any:
    return gamma ** cut.columns["duration"] if "duration" in cut.columns else gamma


def _errors(cut: Cut, discounts: float | Floats, last: Bools) -> Floats:
    """Return the TD errors, as if nothing followed each run."""
    values = cut.columns["value"]
    return cut.columns["reward"] + discounts * np.where(last, 0.0, following(values)) - values


def reduce_runs(cut: Cut, job: Job) -> None:
    """Fill in each run's total, span, return and advantage, as if nothing followed it."""
    runs, first, columns = cut.runs, cut.offsets[:-1], cut.columns
    for name in columns.keys() & {"duration", "length"}:
        runs["span"] = np.add.reduceat(columns[name], first)
    with np.errstate(over="ignore", invalid="ignore"):  # The summary refuses such a log.
        runs["total"] = np.add.reduceat(columns["reward"], first)
    if job.gamma is None:
        return
    discounts, last = _discounts(cut, job.gamma), cut.ends()
    cut.run_returns = _backward(columns["reward"], discounts, last)
    runs["start"] = cut.run_returns[first]
    if job.lam is not None:
        runs["value"] = columns["value"][first]
        runs["next_value"] = columns["next_value"][last] if "next_value" in columns else np.nan
        runs["advantage"] = _backward(_errors(cut, discounts, last), discounts * job.lam, last)[first]


def chain_runs(runs: Columns, last: Bools, terminated: Bools, job: Job) -> tuple[Floats, dict[str, Floats]]:
    """Return the return at the start of each run, and what follows each. `last` marks an episode's final run."""
    assert job.gamma is not None
    weights = job.gamma ** runs["span"]
    returns = _backward(runs["start"], weights, last)
    unseen = (last & ~terminated).astype(np.float64)
    after = {
        "return": np.where(last, 0.0, following(returns)),
        "tail_weight": np.where(last, unseen, following(_backward(weights * unseen, weights, last))),
    }
    if job.lam is not None:
        beyond: dict[str, Any] = {
            "bootstrap": runs["next_value"],
            "own_value": runs["value"],
            "drop": np.nan,
            "zero": 0.0,
        }
        ending = np.where(terminated, 0.0, beyond[job.at_truncation])
        values = np.where(last, np.where(np.isfinite(ending), ending, np.nan), following(runs["value"]))
        reach = weights * job.lam ** (runs["rows"] - 1.0)
        own = np.where(np.isnan(values), 0.0, runs["advantage"] + reach * values)  # A final run is one step long.
        after |= {"value": values, "advantage": np.where(last, 0.0, following(_backward(own, reach * job.lam, last)))}
    return returns, after


def step_columns(cut: Cut, links: Records, job: Job) -> dict[str, NDArray[Any]]:
    """Return each step's results, in the order of the cut, given what follows each run.

    `tail_weight` is left out where it is 0 throughout. The cut's `run_returns`, if it has them, are used up.
    """
    assert job.gamma is not None
    discounts, last, ends = _discounts(cut, job.gamma), cut.ends(), cut.offsets[1:] - 1
    final = discounts[ends] if np.ndim(discounts) else discounts

    def scanned(terms: Floats, after: Floats, decay: float = 1.0, alone: Floats | None = None) -> Floats:
        """Scan `terms` with `after` following each run. `alone` is the scan with nothing following, if at hand."""
        open_ = np.flatnonzero(after)
        sizes = np.diff(cut.offsets)[open_]
        if _FEW * sizes.sum() > len(terms):
            terms = terms.copy()
            terms[ends] += final * decay * after
            return _backward(terms, discounts * decay, last)
        # Usually only the runs at the batch's end go on, and the rest need neither a copy nor a second scan.
        result = _backward(terms, discounts * decay, last) if alone is None else alone
        stops = np.cumsum(sizes)
        rows = np.arange(sizes.sum()) + np.repeat(ends[open_] + 1 - stops, sizes)
        some = terms[rows]
        some[stops - 1] += (final * decay * after)[open_]
        result[rows] = _backward(some, (discounts[rows] if np.ndim(discounts) else discounts) * decay, last[rows])
        return result

    columns = {"return": scanned(cut.columns["reward"], links["return"], alone=cut.run_returns)}
    if links["tail_weight"].any():
        columns["tail_weight"] = scanned(np.zeros(len(last)), links["tail_weight"], alone=np.zeros(len(last)))
    if job.lam is not None:
        errors = _errors(cut, discounts, last)
        unknown = ends[np.isnan(links["value"])]
        errors[ends] += final * links["value"]
        errors[unknown] = 0.0
        columns |= {"td_error": errors, "advantage": scanned(errors, links["advantage"], job.lam)}
        if job.at_truncation != "drop":
            columns["td_error"][unknown] = columns["advantage"][unknown] = np.nan
    return columns
