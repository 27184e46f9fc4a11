"""rliable, imported so that it runs beside pandas 3.

It needs arch below 8, which decorates one plotting method with a private pandas function whose signature has changed.
That decorator only renames a keyword, so it is switched off for the import. No statistics are touched.
"""

from unittest import mock

import numpy as np
import statsmodels.api  # noqa: F401  (arch imports it, and it must see the real decorator)

with mock.patch("pandas.util._decorators.deprecate_kwarg", lambda *names, **options: lambda function: function):
    from rliable import library, metrics


def interquartile_mean(scores, resamples):
    """Return rliable's estimate and limits for a runs x tasks matrix."""
    return _estimate(scores, metrics.aggregate_iqm, resamples)


def probability_of_improvement(a, b, resamples):
    """Return rliable's estimate and limits for two runs x tasks matrices."""
    return _estimate((a, b), metrics.probability_of_improvement, resamples)


def _estimate(scores, metric, resamples):
    np.random.seed(0)  # noqa: NPY002  (rliable draws from NumPy's global generator)
    points, limits = library.get_interval_estimates({"": scores}, lambda *x: np.array([metric(*x)]), reps=resamples)
    return points[""][0], *limits[""].ravel()
