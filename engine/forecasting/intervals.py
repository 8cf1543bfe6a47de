"""80% and 95% intervals, by adaptive conformal calibration on the errors that have matured."""

from statistics import NormalDist

import numpy as np

LEVELS = (80, 95)
_MISS_RATES = 1 - np.array(LEVELS)[:, None] / 100
_NORMAL_QUANTILES = np.vectorize(NormalDist().inv_cdf)(1 - _MISS_RATES / 2)
# Daily returns are fat-tailed, so the 80% interval starts narrower than a normal one.
_INITIAL_NARROWING = np.array([[0.06], [0.0]])
# Step size = gain / (prior count + errors seen). The count is capped so that it keeps adapting.
_GAINS, _PRIOR_COUNT, _MAX_COUNT = 0.65 / np.sqrt(_MISS_RATES), 60, 350


def conformal_multipliers(scores: np.ndarray, horizons: np.ndarray) -> np.ndarray:
    """Interval half-widths in standard deviations, shaped (level, day, column).

    `scores` is (day, column): the absolute error, in standard deviations, of the forecast made
    that day. It is not used until it matures, `horizons` days later. A multiplier starts near the
    normal quantile. A miss widens it and a hit narrows it, by steps that cancel out at the
    nominal coverage.
    """
    days, columns = np.arange(len(scores))[:, None], np.arange(scores.shape[1])
    origins = np.maximum(days - horizons, 0)
    scores = np.where(days >= horizons, scores[origins, columns], np.nan)
    matured = np.isfinite(scores)
    # Overlapping forecasts miss together, so each counts for less.
    overlap = horizons**0.75
    counts = np.minimum(matured.cumsum(axis=0) + _PRIOR_COUNT * overlap, _MAX_COUNT * overlap)
    steps = np.where(matured[:, None], _GAINS / counts[:, None], 0)
    wider, narrower = np.exp(steps * (1 - _MISS_RATES)), np.exp(steps * -_MISS_RATES)
    current = _NORMAL_QUANTILES * (1 - _INITIAL_NARROWING / horizons)
    multipliers = np.empty((len(LEVELS), *scores.shape))
    first_matured = int(np.append(matured.any(axis=1), True).argmax())
    multipliers[:, :first_matured] = current[:, None]
    for day in range(first_matured, len(scores)):
        missed = scores[day] > multipliers[:, origins[day], columns]
        multipliers[:, day] = current = current * np.where(missed, wider[day], narrower[day])
    return multipliers


def normal_multipliers() -> np.ndarray:
    """Normal quantiles, shaped (level, 1, 1), for a model that forecasts its own volatility."""
    return _NORMAL_QUANTILES[:, :, None]
