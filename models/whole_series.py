"""The combination paper's own protocol, which LOOKS AHEAD: it decomposes all its days at once.

It serves the reproduction only. It is no `Forecaster`, and returns bare arrays, so what it gives
cannot reach a forecast table or a strategy.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ..data import Market
from .bands import BANDS, LOW, Banding
from .combination import Combination
from .error_adjustment import BANDED, ErrorAdjustment, matured_errors
from .forecaster import Learner
from .weighting import Weighting

PAPER_NOISE = 0.2


@dataclass(frozen=True)
class LookAheadResult:
    """Arrays have a row for each of the market's days. Forecasts are by origin."""

    errors: np.ndarray
    """By source: the band stage's errors, in points, as the error stage decomposed them."""
    stages: np.ndarray
    """Stage by source: plain, with bands, and error-adjusted."""
    weighted: np.ndarray


def paper_banding(model: Combination, seed: int) -> Banding:
    return replace(model.banding(0), noise=PAPER_NOISE, seed=seed)


def whole_series(
    model: Combination, market: Market, prices: np.ndarray, tested_from: int, seed: int
) -> LookAheadResult:
    """The model's own stages with one fit, but with bands from decomposing each series whole.

    `prices` is day by source: the close, then the implied spots, with NaN before the first day
    and for a source that is absent. `tested_from` is the first test origin.
    """
    spot, banding, closes = model.target.spot, paper_banding(model, seed), prices[:, 0]

    def fitted(stage: Learner, market: Market) -> np.ndarray:
        state = stage.fit(market.as_of(market.days[tested_from]), seed)
        return _each_day(partial(stage.predict, state), market, stage.lookback)

    edges = _whole_bands(banding, prices) / closes[:, None, None]
    edges[..., LOW] -= 1
    forecasts = fitted(model, market.with_output("bands", edges))
    errors = matured_errors(closes, forecasts[:, BANDED])
    market = market.with_output("forecast", forecasts)
    market = market.with_output("error-bands", _whole_bands(banding, errors))
    adjusted = fitted(ErrorAdjustment(spot, model.regression), market)
    adjusted[:tested_from] = np.nan
    weighted = _each_day(Weighting(spot).compute, market.with_output("adjusted", adjusted), None)
    stages = np.concatenate([forecasts, adjusted[:, :1]], axis=1)
    return LookAheadResult(errors * closes[:, None], stages, weighted[:, 0])


def _whole_bands(banding: Banding, series: np.ndarray) -> np.ndarray:
    """Day by source, as day by source by band."""
    bands = np.full((*series.shape, len(BANDS)), np.nan)
    for source, values in enumerate(series.T):
        if (known := np.isfinite(values)).any():
            bands[known, source] = banding.split(values[known]).T
    return bands


def _each_day(
    step: Callable[[Market], np.ndarray], market: Market, lookback: int | None
) -> np.ndarray:
    return np.array([step(market.as_of(day, lookback)) for day in market.days])
