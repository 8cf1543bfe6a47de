"""Shrinks a forecast toward the random walk, as far as its matured errors call for."""

import numpy as np
import scipy

from ..data.market.volatility import VOLATILITY_DAYS, trailing_volatility

_MEMORY_DAYS = 750
_LARGEST_MOVE = 3
_TOMORROW = np.array([1])


def blend_lookback(steps: int) -> int:
    return _MEMORY_DAYS + VOLATILITY_DAYS + steps


def blend_weights(
    closes: np.ndarray, predicted: np.ndarray, ends: np.ndarray = _TOMORROW
) -> np.ndarray:
    """For each span of days ahead, the probability that the model, and not no-change, is right.

    `predicted` is the model's log moves, by origin and span, after any axes of its own. Each span
    runs from the one before to one of `ends`. This is Bayes' rule with normal errors, so a useless
    model can cost only about its prior odds. Those are even for tomorrow, and fall with the square
    of the distance.
    """
    lengths, logs = np.diff(ends, prepend=0), np.append(np.log(closes), np.full(ends[-1], np.nan))
    moves = np.diff(logs[np.arange(len(closes))[:, None] + np.append(0, ends)])
    deviations = trailing_volatility(closes)[:, None] * np.sqrt(lengths)
    # One crash, called by luck, must not pass for skill.
    actual_z = np.clip(moves / deviations, -_LARGEST_MOVE, _LARGEST_MOVE)
    forecast_z = predicted / deviations
    # Each day lies in the span of as many origins as the span is long.
    log_likelihood_ratio = np.nansum(forecast_z * actual_z - forecast_z**2 / 2, axis=-2) / lengths
    return scipy.special.expit(log_likelihood_ratio - 2 * np.log(ends))
