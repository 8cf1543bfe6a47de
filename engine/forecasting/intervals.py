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
    days, which = np.arange(len(scores))[:, None], np.arange(scores.shape[1])
    origins = np.maximum(days - horizons, 0)
    scores = np.where(days >= horizons, scores[origins, which], np.nan)
    matured = np.isfinite(scores)
    # Overlapping forecasts miss together, so each counts for less.
    overlap = horizons**0.75
    weights = np.minimum(matured.cumsum(axis=0) + _HEAD_START * overlap, _MEMORY * overlap)
    steps = np.where(matured[:, None], _GAINS / weights[:, None], 0)
    wider, narrower = np.exp(steps * (1 - _MISS_RATES)), np.exp(steps * -_MISS_RATES)
    current = _NORMAL_QUANTILES * (1 - _FIRST_NARROWING / horizons)
    multipliers = np.empty((len(LEVELS), *scores.shape))
    first = int(np.append(matured.any(axis=1), True).argmax())
    multipliers[:, :first] = current[:, None]
    for day in range(first, len(scores)):
        missed = scores[day] > multipliers[:, origins[day], which]
        multipliers[:, day] = current = current * np.where(missed, wider[day], narrower[day])
    return multipliers


def normal_multipliers() -> np.ndarray:
    """For a model that gives its own deviations, in the shape of `conformal_multipliers`."""
    return _NORMAL_QUANTILES[:, :, None]
