"""Confidence intervals for means, their averages and their differences, in closed form and at many gammas at once.

An estimate is uncertain in two ways. Its scatter gives a t interval, lengthened on the side of a skewed sample's tail.
Its counts (of prizes won, of outcomes never seen) give exact binomial limits. The two add in squares on each side.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincinv, ndtri, stdtrit

Floats = NDArray[np.float64]

ROUNDING = 1e-12
"""Numbers that differ by less than this share of their size are taken as equal."""


class Scatter(NamedTuple):
    """One sample's part in an estimate's error."""

    error: Floats
    """The standard error that it adds."""
    skew: Floats
    """The skewness of its mean."""
    freedom: float
    share: float
    """The variance that it would add if every unit had variance 1."""


class Count(NamedTuple):
    """An outcome that came up `hits` times in `trials`, and adds `size` times its probability to the estimate."""

    hits: float
    trials: float
    size: Floats


@dataclass(frozen=True)
class Estimate:
    """A mean at each of several gammas, with what makes it uncertain and the range that it cannot leave."""

    mean: Floats
    scatters: tuple[Scatter, ...] = ()
    counts: tuple[Count, ...] = ()
    floor: float = -np.inf
    ceiling: float = np.inf
    of_runs: bool = False
    pooled: tuple[Scatter, ...] = ()
    """Another account of the scatter. On each side, the wider one counts."""

    def interval(self, alpha: float) -> tuple[Floats, Floats]:
        """Return the limits at confidence `1 - alpha`. They are NaN where the data give none, and never equal."""
        below = above = np.zeros_like(self.mean)
        for scatters in filter(None, (self.scatters, self.pooled)):
            below, above = np.maximum((below, above), _scatter_margins(scatters, alpha))
        for hits, trials, size in self.counts:
            least, most = binomial_limits(hits, trials, alpha)
            down, up = size * (hits / trials - least), size * (most - hits / trials)
            below, above = np.hypot(below, np.where(size > 0, down, up)), np.hypot(above, np.where(size > 0, up, down))
        low = np.minimum(np.maximum(self.mean - below, self.floor), self.mean)
        high = np.maximum(np.minimum(self.mean + above, self.ceiling), self.mean)
        return np.where(low < high, low, np.nan), np.where(low < high, high, np.nan)

    def standard_error(self) -> Floats:
        """Return the standard error that the sample shows, with no allowance for what it missed."""
        errors = [scatter.error for scatter in self.scatters]
        errors += [size * np.sqrt(hits * (trials - hits) / trials**3) for hits, trials, size in self.counts]
        return np.hypot.reduce([0 * self.mean, *errors])

    def grown(self, factor: float) -> Estimate:
        """Return the estimate that `factor` times as many units would give, if they looked like these."""
        scatters = tuple(
            Scatter(error / factor**0.5, skew / factor**0.5, (freedom + 1) * factor - 1, share / factor)
            for error, skew, freedom, share in self.scatters
        )
        counts = tuple(Count(hits * factor, trials * factor, size) for hits, trials, size in self.counts)
        return replace(self, scatters=scatters, counts=counts)

    def beside_one_more(self) -> Estimate:
        """Return the estimate with the scatter of one further unit added, as in a prediction interval."""
        scatters = tuple(
            Scatter(error * (freedom + 2) ** 0.5, skew, freedom, share * (freedom + 2))
            for error, skew, freedom, share in self.scatters
        )
        return replace(self, scatters=scatters)

    def times(self, factor: float) -> Estimate:
        """Return the estimate of `factor` times this quantity."""
        scatters = tuple(
            Scatter(error * abs(factor), skew * np.sign(factor), freedom, share * factor**2)
            for error, skew, freedom, share in self.scatters
        )
        counts = tuple(Count(hits, trials, size * factor) for hits, trials, size in self.counts)
        floor, ceiling = sorted([self.floor * factor, self.ceiling * factor])
        return Estimate(self.mean * factor, scatters, counts, floor, ceiling)


def total(parts: Sequence[Estimate]) -> Estimate:
    """Return the estimate of a sum of independent quantities."""
    return Estimate(
        sum((part.mean for part in parts[1:]), parts[0].mean),
        tuple(scatter for part in parts for scatter in part.scatters),
        tuple(count for part in parts for count in part.counts),
        sum(part.floor for part in parts),
        sum(part.ceiling for part in parts),
    )


def difference(a: Estimate, b: Estimate) -> Estimate:
    """Return the estimate of `a - b`.

    A small sample that missed a long tail looks both tight and off-centre. So for samples of the same unit and unequal
    size, the interval also contains the one that their pooled variance gives.
    """
    both = total([a, b.times(-1)])
    pairs = list(zip(a.scatters, b.scatters, strict=False))
    if a.of_runs == b.of_runs and any(x.freedom != y.freedom for x, y in pairs):
        both = replace(both, pooled=tuple(_together(x, y) for x, y in pairs))
    return replace(both, mean=np.where(np.abs(both.mean) <= ROUNDING * np.abs(a.mean), 0.0, both.mean))


def of_sample(values: Floats, *, reach: tuple[Floats, Floats], freedom: int | None = None) -> Estimate:
    """Estimate the mean of independent units, given as gammas x units.

    Where all units are equal, allow for an unseen outcome that differs from them, either way, by their own size. If
    they are all 0, it lies within `reach`.
    """
    mean, scatter = _moments(values)
    units = values.shape[1]
    equal = scatter.error == 0
    unseen: tuple[Count, ...] = ()
    if equal.any():
        sizes = np.where(mean == 0, reach[0], -np.abs(mean)), np.where(mean == 0, reach[1], np.abs(mean))
        unseen = tuple(Count(0, units, size * equal) for size in sizes)
    return Estimate(mean, (scatter._replace(freedom=freedom or scatter.freedom),), unseen)


def of_prizes(won: Floats, *, trials: int) -> Estimate:
    """Estimate the chance of a prize times its mean discounted worth, from the gammas x winners' returns."""
    hits = won.shape[1]
    worth, scatter = _moments(won)
    return replace(
        Estimate(worth, (scatter,) if hits > 1 else ()).times(hits / trials), counts=(Count(hits, trials, worth),)
    )


def binomial_limits(hits: float, trials: float, alpha: float) -> tuple[float, float]:
    """Return Clopper and Pearson's limits for a probability."""
    least = betaincinv(hits, trials - hits + 1, alpha / 2) if hits else 0.0
    most = betaincinv(hits + 1, trials - hits, 1 - alpha / 2) if hits < trials else 1.0
    return float(least), float(most)


def _moments(values: Floats) -> tuple[Floats, Scatter]:
    """Return each row's mean and its scatter, which is NaN for one unit."""
    units = values.shape[1]
    mean = values.mean(axis=1)
    if units == 1:
        return mean, Scatter(mean * np.nan, mean * np.nan, 1, 1.0)
    span = np.ptp(values, axis=1)
    varies = span > ROUNDING * np.abs(mean)
    scaled = values - mean[:, None]
    scaled /= np.where(varies, span, np.inf)[:, None]  # The square of a heavily discounted return can underflow.
    powers = scaled * scaled
    second = powers.sum(axis=1)
    powers *= scaled
    skew = powers.sum(axis=1) / np.where(varies, second, 1.0) ** 1.5
    error = span * np.sqrt(second / (units * (units - 1)))
    return np.where(span == 0, values[:, 0], mean), Scatter(error, skew, units - 1, 1 / units)


def _together(a: Scatter, b: Scatter) -> Scatter:
    """Return the scatter of two samples' difference if their units have one variance."""
    freedom, share = a.freedom + b.freedom, a.share + b.share
    error = np.hypot(*(x.error * np.sqrt(x.freedom / freedom * share / x.share) for x in (a, b)))
    return Scatter(error, 0 * error, freedom, share)


def _scatter_margins(scatters: Sequence[Scatter], alpha: float) -> tuple[Floats, Floats]:
    """Return how far the interval reaches below and above the mean."""
    errors, skews, freedoms, shares = (np.array(field) for field in zip(*scatters, strict=True))
    error = np.hypot.reduce(errors)
    parts = errors / np.where(error > 0, error, 1.0)
    # Welch's degrees of freedom come out too high when a small sample happens to be tight, so they are capped at what
    # equal variances would give.
    freedom = np.minimum(_satterthwaite(parts**2, freedoms), _satterthwaite(shares[:, None] * (parts > 0), freedoms))
    # The Cornish-Fisher term for skewness. Small samples show far less skew than their source has, so it counts up to
    # four times: the factor that brings ten lognormal episodes above 92% coverage.
    skew = np.minimum(4, 1 + 9 / np.sqrt(freedom)) * sum(skews * parts**3)
    stretch = skew * (2 * ndtri(alpha / 2) ** 2 + 1) / 6
    t = -stdtrit(freedom, alpha / 2)
    return error * (t + np.maximum(-stretch, 0)), error * (t + np.maximum(stretch, 0))


def _satterthwaite(variances: Floats, freedoms: Floats) -> Floats:
    """Return the degrees of freedom for a sum of variances, given as samples x gammas."""
    noise = sum(variances**2 / freedoms[:, None])
    return np.maximum(sum(variances) ** 2 / np.where(noise > 0, noise, 1.0), 1.0)
