"""Prediction intervals, calibrated on held-out rows."""

from dataclasses import dataclass

import numpy as np

from wavemine.core.archive import require, require_array, stored
from wavemine.core.arrays import Floats
from wavemine.surfaces.basis import Basis, equations_of, fitted
from wavemine.surfaces.sample import Sample

SPREAD_ROWS = 2**16  # are plenty for the broad trend of the residuals' size
KEPT_SCORES = 2000  # quantiles of the held-out errors that a model keeps
FLOORS = np.array([0.03, 0.1, 0.3, 1, 3, 100])  # tried under the trend, as shares of its mean
TRIMMED = 0.995  # sizes beyond this quantile are outliers, which must not widen their own intervals
MOST_DOUBT = 100.0  # detail seldom cuts the error near the data by more than ten times
TINY = 1e-100  # keeps an exact fit from dividing by zero


@stored("surface.spread")
@dataclass(frozen=True)
class Spread:
    """The size of an error, up to a factor: a broad trend above a floor, widened by leverage."""

    basis: Basis
    coefficients: Floats
    floor: float
    doubt: float  # the engine's own noise over the held-out error's, both as variances

    def __post_init__(self) -> None:
        require_array(self.coefficients, np.float64, self.basis.gram_shape[0])
        require(self.floor > 0 and self.doubt > 0, "the spread has no floor")

    @classmethod
    def learn(
        cls, basis: Basis, train: Sample, residuals: Floats, held: Sample, errors: Floats
    ) -> "Spread":
        """The trend of the training `residuals`, trusted as far as the held-out `errors` allow."""
        train, sizes = train[:SPREAD_ROWS], np.abs(residuals[:SPREAD_ROWS])
        doubt = float(
            (sizes @ sizes / len(sizes)) / (np.pi / 2 * np.abs(errors).mean() ** 2 + TINY)
        )
        sizes = np.minimum(sizes, np.quantile(sizes, TRIMMED))
        sizes = sizes / (sizes.mean() + TINY) - 1
        broad = basis.coarser()
        trend = fitted(broad, equations_of(broad, train.unit, sizes, train.weight))
        scales = np.maximum(1 + trend.values(held.unit), 0) + FLOORS[:, None]
        # The likelihood of Laplace errors, each candidate at its best overall factor.
        cost = np.log((np.abs(errors) / scales).mean(axis=1) + TINY) + np.log(scales).mean(axis=1)
        floor = float(FLOORS[cost.argmin()])
        return cls(trend.basis, trend.coefficients, floor, float(np.clip(doubt, 1, MOST_DOUBT)))

    def at(self, unit: Floats, leverage: Floats) -> Floats:
        trend = np.maximum(1 + self.basis.values(unit, self.coefficients), 0)
        return (trend + self.floor) * np.sqrt(1 + self.doubt * leverage)


@stored("surface.calibration")
@dataclass(frozen=True)
class Calibration:
    """Conformal scores: held-out errors over their spread, in order."""

    scores: Floats

    def __post_init__(self) -> None:
        require_array(self.scores, np.float64, None)
        require(len(self.scores) > 0, "there are no held-out scores")

    @classmethod
    def of(cls, scores: Floats, weight: Floats) -> "Calibration":
        count = min(len(scores), KEPT_SCORES)
        shares = (np.arange(count) + 0.5) / count
        return cls(np.quantile(np.abs(scores), shares, weights=weight, method="inverted_cdf"))

    def multiple(self, coverage: float) -> float:
        """Of the spread, that a share `coverage` of new errors stay within."""
        count = len(self.scores)
        inside = np.interp(coverage * (count + 1), np.arange(count + 1), np.r_[0, self.scores])
        # Past the largest score, the tail is taken to be exponential.
        beyond = max(-np.log((1 - coverage) * (count + 1)), 0)
        return float(inside + beyond * self.scores.mean())


def extra_variance(counts: Floats, expected: Floats, weight: Floats) -> float:
    """k, where the variance of a count with mean μ is μ + kμ²."""
    share = weight / (1 + expected) ** 2
    return max(float(share @ ((counts - expected) ** 2 - counts) / (share @ expected**2)), 0.0)


def count_interval(expected: Floats, extra: float, coverage: float) -> tuple[Floats, Floats]:
    """Equal-tailed quantiles of a negative binomial, which is Poisson's law when `extra` is 0."""
    from scipy.stats import nbinom

    shape = 1 / max(extra, 1e-9)
    lower, upper = nbinom.interval(coverage, shape, shape / (shape + expected))
    return np.maximum(lower, 0), upper
