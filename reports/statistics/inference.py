"""Confidence intervals and tests that hold on short, fat-tailed and autocorrelated samples.

All rest on one standard error: the equal-weighted cosine estimator of Lazarus, Lewis, Stock and
Watson. A series' projections on its slowest cosines are nearly independent, and have the variance
of its scaled mean. So the t statistic is Student's, with a degree of freedom for each cosine.
"""

from typing import NamedTuple

import numpy as np
from scipy import fft, special

LEVEL = 0.05
MIN_OBSERVATIONS = 30
_MAX_AUTOCORRELATION = 0.9
_ROUNDING = 1e-9


class Estimate(NamedTuple):
    """A statistic, its 95% interval, and the two-sided test that it is zero.

    The interval excludes zero exactly when `p_value` is below 0.05. With too few independent
    observations, or none that differ, all but `value` are NaN.
    """

    value: float
    low: float = np.nan
    high: float = np.nan
    t: float = np.nan
    p_value: float = np.nan

    def named(self, name: str) -> dict[str, float]:
        """The value and the interval, as `name`, `name_low` and `name_high`."""
        return {name: self.value, f"{name}_low": self.low, f"{name}_high": self.high}


def mean_estimate(values: np.ndarray, overlap: int = 1) -> Estimate:
    """Estimate the mean of a time series.

    Parameters
    ----------
    values : ndarray
        In time order, with no NaN. For a statistic that is not a mean, pass the statistic plus
        each observation's influence on it.
    overlap : int
        The periods that each value covers, such as the horizon of a daily forecast.

    Returns
    -------
    Estimate
        In the unit of `values`. An interval needs 30 values, and six times `overlap`.

    Examples
    --------
    >>> daily = np.random.default_rng(0).normal(0.05, 0.1, 243)
    >>> mean_estimate(daily).low > 0
    True
    """
    return ratio_estimate(values, np.ones(len(values)), overlap)


def mean_test(values: np.ndarray, overlap: int = 1) -> float:
    """The p-value of `mean_estimate`. On differences in loss, this is the Diebold-Mariano test."""
    return mean_estimate(values, overlap).p_value


def ratio_estimate(numerator: np.ndarray, denominator: np.ndarray, overlap: int = 1) -> Estimate:
    """Estimate one series' mean over another's, by Fieller's method.

    The interval holds each r for which the mean of `numerator - r * denominator` is not
    significant. It is unbounded if the denominator's own mean is not.

    Parameters
    ----------
    numerator, denominator : ndarray
        On the same periods, in time order, with no NaN.
    overlap : int
        As for `mean_estimate`.

    Examples
    --------
    >>> costs, sales = np.random.default_rng(0).normal([[1], [2]], 0.5, (2, 243))
    >>> ratio = ratio_estimate(costs, sales)
    >>> ratio.low < 0.5 < ratio.high
    True
    """
    if not np.sum(denominator):
        return Estimate(np.nan)
    value = float(np.sum(numerator) / np.sum(denominator))
    if not (count := cosine_count(len(numerator), overlap)) or not varies(numerator):
        return Estimate(value)
    parts = projections(np.column_stack([numerator, denominator]), count)
    parts[1:] *= recolouring(numerator, count, overlap)[:, None]
    means, covariance = parts[0], parts[1:].T @ parts[1:] / count
    t = float(means[0] / covariance[0, 0] ** 0.5)
    # The interval is where a r² - 2 b r + c is below zero.
    critical = special.stdtrit(count, LEVEL / 2)
    (c, b), (_, a) = np.outer(means, means) - critical**2 * covariance
    low, high = sorted((b + side * max(b * b - a * c, 0) ** 0.5) / a for side in (-1, 1))
    if a < 0:
        # It is what lies outside those ends: the estimate's own ray, unless zero is in the other.
        is_above = low < min(0, high) and value >= high
        is_below = high > max(0, low) and value <= low
        low, high = high if is_above else -np.inf, low if is_below else np.inf
    return Estimate(value, float(low), float(high), t, float(2 * special.stdtr(count, -abs(t))))


def ratio_interval(
    losses: np.ndarray, baseline: np.ndarray, overlap: int = 1
) -> tuple[float, float]:
    """The 95% interval of one mean loss over another. It excludes 1 when `mean_test` rejects."""
    extra = ratio_estimate(-loss_saved(losses, baseline), baseline, overlap)
    return float(np.maximum(1 + extra.low, 0)), 1 + extra.high


def loss_saved(losses: np.ndarray, baseline: np.ndarray) -> np.ndarray:
    """`baseline` less `losses`, or 0 where that is only rounding, which no test should judge."""
    saved = baseline - losses
    return np.where(np.abs(saved) > _ROUNDING * np.abs(baseline).mean(), saved, 0)


def cosine_count(periods: int, overlap: int = 1) -> int:
    """The degrees of freedom, or 0 if too few. Each cosine is much slower than the overlap."""
    count = int(min(0.4 * periods ** (2 / 3), periods / (3 * overlap)))
    return count if periods >= MIN_OBSERVATIONS and count >= 2 else 0


def varies(values: np.ndarray) -> np.ndarray:
    """For each column, whether its values differ by more than rounding."""
    return np.ptp(values, axis=0) > 1e-12 * np.abs(values).max(axis=0)


def projections(values: np.ndarray, count: int) -> np.ndarray:
    """Each column's mean times the root of its length, then its `count` slowest cosines."""
    return np.asarray(fft.dct(np.asarray(values, float), axis=0, norm="ortho"))[: count + 1]


def recolouring(values: np.ndarray, count: int, overlap: int) -> np.ndarray:
    """By cosine and column, how much more the mean varies than that cosine, under an AR(1).

    Where the overlap is known, `cosine_count` has allowed for it already.
    """
    centred, periods = values - values.mean(axis=0), len(values)
    rho = (centred[1:] * centred[:-1]).sum(axis=0) / (centred**2).sum(axis=0)
    # Kendall's correction for the bias of a short sample.
    rho = np.clip(rho + (1 + 3 * rho) / periods, 0, _MAX_AUTOCORRELATION * (overlap == 1))
    turns = 1 - np.cos(np.pi * np.arange(1, count + 1) / periods)
    return np.sqrt(1 + np.multiply.outer(turns, 2 * rho / (1 - rho) ** 2))
