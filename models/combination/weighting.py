"""Combination method, stage 5: one forecast from the sources' (equations 16 to 18)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...data import Market, Source
from .error_adjustment import matured_errors

_SMALLEST_ERROR = 1e-6


@dataclass(frozen=True)
class Weighting:
    """The forecast, the untrained one, each source's weight, and the weight that was adjusted."""

    spot: str
    name: str = "weighted"
    lookback: None = None

    @property
    def reads(self) -> Sequence[Source]:
        return Source("spot", self.spot), Source("output", "adjusted")

    def compute(self, history: Market) -> np.ndarray:
        closes = history.spot(self.spot)["close"]
        forecasts, adjusted, untrained = history.output("adjusted").transpose(1, 0, 2)
        (forecast, weights), (start, _) = (
            _weighted(closes, candidates) for candidates in (forecasts, untrained)
        )
        return np.array([forecast, start, *weights, weights @ adjusted[-1]])


def _weighted(closes: np.ndarray, forecasts: np.ndarray) -> tuple[float, np.ndarray]:
    """The last day's forecast, and its weights. The spot alone is used only if nothing else is."""
    available, weights = np.isfinite(forecasts[-1]), np.zeros(forecasts.shape[1])
    if available[1:].any():
        weights[1:] = source_weights(matured_errors(closes, forecasts[:, 1:]), available[1:])
    else:
        weights[0] = 1
    return (weights * forecasts[-1])[weights > 0].sum(), weights


def source_weights(errors: np.ndarray, available: np.ndarray) -> np.ndarray:
    """The running mean of each day's inverse-error weights, over the `available` sources.

    `errors` is day by source, NaN where a source was out. Each day's weights are scaled to a
    mean of 1, so that a source neither gains nor loses by being out, and a new one starts at 1.
    """
    errors = errors[np.isfinite(errors).any(axis=1)]
    inverse = 1 / np.maximum(np.abs(errors), _SMALLEST_ERROR)
    daily = inverse / np.nanmean(inverse, axis=1, keepdims=True)
    days = np.isfinite(daily).sum(axis=0)
    weights = available * np.where(days > 0, np.nansum(daily, axis=0) / np.maximum(days, 1), 1)
    return weights / weights.sum()
