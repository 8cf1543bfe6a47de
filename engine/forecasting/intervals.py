"""80% and 95% intervals, by adaptive conformal calibration on the errors that have matured."""

from statistics import NormalDist

import numpy as np

LEVELS = (80, 95)
_MISS_RATES = 1 - np.array(LEVELS)[:, None] / 100
_NORMAL_QUANTILES = np.vectorize(NormalDist().inv_cdf)(1 - _MISS_RATES / 2)
# A day's return has fatter tails than a normal, and so a narrower middle.
_FIRST_NARROWING = np.array([[0.06], [0.0]])
# A step shrinks with the errors seen, from a head start to a floor that keeps it adaptive.
_GAINS, _HEAD_START, _MEMORY = 0.65 / np.sqrt(_MISS_RATES), 60, 350


def conformal_multipliers(scores: np.ndarray, horizons: np.ndarray) -> np.ndarray:
    """Level by day by column: how many deviations an interval reaches on either side.

    `scores` is day by column: the absolute error, in deviations, of the forecast made that day.
    It is read only `horizons` days later. A multiplier starts near the normal quantile; a miss
    widens it and a hit narrows it, in the proportion that balances at the nominal rate.
    """
    days, columns = scores.shape
    multipliers, seen = np.empty((len(LEVELS), days, columns)), np.zeros(columns)
    # Overlapping forecasts miss together, so each counts for less.
    overlap = horizons**0.75
    current, which = _NORMAL_QUANTILES * (1 - _FIRST_NARROWING / horizons), np.arange(columns)
    scored = np.flatnonzero(np.isfinite(scores).any(axis=1))
    first = scored[0] if len(scored) else days
    multipliers[:, :first] = current[:, None]
    for day in range(first, days):
        origins = np.maximum(day - horizons, 0)
        score = scores[origins, which]
        matured = (day >= horizons) & np.isfinite(score)
        seen += matured
        step = _GAINS / np.minimum(seen + _HEAD_START * overlap, _MEMORY * overlap)
        missed = score > multipliers[:, origins, which]
        current = current * np.exp(np.where(matured, step * (missed - _MISS_RATES), 0))
        multipliers[:, day] = current
    return multipliers


def normal_multipliers() -> np.ndarray:
    """For a model that gives its own deviations, in the shape of `conformal_multipliers`."""
    return _NORMAL_QUANTILES[:, :, None]
