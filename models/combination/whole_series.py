"""The combination paper's protocol, which LOOKS AHEAD: it decomposes all its days at once.

It serves the reproduction only. It is no `Forecaster`, and returns bare arrays, so what it gives
cannot reach a forecast table or a strategy.
"""

from dataclasses import dataclass

import numpy as np

from .band_regression import BandRegression
from .bands import BANDS, Banding
from .method import Combination
from .price_bands import band_inputs
from .weighting import source_weights


@dataclass(frozen=True)
class LookAheadResult:
    """Arrays have a row for each day. Forecasts are by origin."""

    errors: np.ndarray
    """By source: the band stage's errors, as the error stage decomposed them."""
    stages: np.ndarray
    """Stage by source: plain, with bands, and error-adjusted."""
    weighted: np.ndarray


def whole_series(
    model: Combination, prices: np.ndarray, tested_from: int, seed: int
) -> LookAheadResult:
    """Equations 6 to 18 as printed: in points, with one fit, and each band its own target.

    `prices` is day by source: the close, then the implied spots, with NaN before the first day
    and for a source that is absent. `tested_from` is the first test origin.
    """
    banding, closes = model.banding(0, seed), prices[:, 0]

    def tomorrow(inputs: np.ndarray) -> np.ndarray:
        return _next_values(model.regression, inputs, tested_from, seed)

    plain = tomorrow(np.stack(np.broadcast_arrays(closes, prices.T), axis=2)[:, :, None])
    banded = tomorrow(band_inputs(_whole_bands(banding, prices)))
    errors = closes[:, None] - _a_day_later(banded)
    adjusted = banded + tomorrow(_whole_bands(banding, errors).transpose(1, 0, 2)[..., None])

    options, weighted = adjusted[:, 1:], np.full(len(closes), np.nan)
    misses = closes[:, None] - _a_day_later(options)
    for day in range(tested_from, len(closes)):
        weights = source_weights(misses[tested_from + 1 : day + 1], np.isfinite(options[day]))
        weighted[day] = weights @ np.nan_to_num(options[day])
    return LookAheadResult(errors, np.stack([plain, banded, adjusted], axis=1), weighted)


def _next_values(
    regression: BandRegression, inputs: np.ndarray, last: int, seed: int
) -> np.ndarray:
    """Day by source: the sum over bands of each one's forecast, from a fit on days up to `last`.

    `inputs` is source by day by band by input, and each band's first input is its own value.
    """
    sources, days, bands, width = inputs.shape
    by_band = inputs.transpose(0, 2, 1, 3).reshape(-1, days, width)
    alone = np.zeros((len(by_band), days, len(BANDS), width))
    alone[:, :, 0] = by_band
    steps = np.diff(by_band[:, : last + 1, 0])
    sizes = np.sqrt(np.nansum(steps**2, axis=1) / last)[:, None]
    state = regression.fit(alone[:, :last], steps / np.where(sizes > 0, sizes, 1), seed)
    predicted = np.transpose(
        [regression.predict(state, alone[:, : day + 1]) for day in range(days)]
    )
    return (by_band[..., 0] + sizes * predicted).reshape(sources, bands, days).sum(axis=1).T


def _whole_bands(banding: Banding, series: np.ndarray) -> np.ndarray:
    """Day by source, as day by source by band."""
    bands = np.full((*series.shape, len(BANDS)), np.nan)
    for source, values in enumerate(series.T):
        if (known := np.isfinite(values)).any():
            bands[known, source] = banding.split(values[known]).T
    return bands


def _a_day_later(forecasts: np.ndarray) -> np.ndarray:
    return np.vstack([np.full_like(forecasts[:1], np.nan), forecasts[:-1]])
