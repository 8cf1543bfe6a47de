"""Combination method, stage 4: forecast the out-of-sample errors too (equations 12 to 15)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...data import Market, Source
from ...data.market.volatility import VOLATILITY_DAYS, trailing_volatility
from ..forecaster import State
from .band_regression import BandRegression
from .bands import BANDS, Banding

BANDED, UNTRAINED_BANDED, EFFECTS = 1, 2, 3
"""Rows of stage 3's result. The first has no decomposition, and the effects run to the last."""


def matured_errors(closes: np.ndarray, forecasts: np.ndarray) -> np.ndarray:
    """Day by source: the day's close over the forecast made the day before, less 1."""
    errors = np.full_like(forecasts, np.nan)
    errors[1:] = closes[1:, None] / forecasts[:-1] - 1
    return errors


@dataclass(frozen=True)
class ErrorBands:
    """Source by band: the edge values of the trailing errors, passing over days with none."""

    spot: str
    banding: Banding
    name: str = "error-bands"

    @property
    def reads(self) -> Sequence[Source]:
        return Source("spot", self.spot), Source("output", "forecast")

    @property
    def lookback(self) -> int:
        return 2 * self.banding.window

    def compute(self, history: Market) -> np.ndarray:
        errors = matured_errors(
            history.spot(self.spot)["close"], history.output("forecast")[:, BANDED]
        ).T
        edges = np.full((len(errors), len(BANDS)), np.nan)
        for source in np.flatnonzero(np.isfinite(errors[:, -1])):
            edges[source] = self.banding.edge(errors[source][np.isfinite(errors[source])])
        return edges


@dataclass(frozen=True)
class ErrorAdjustment:
    """Rows by source: the adjusted forecast, 1 where this stage was on, and the untrained one."""

    spot: str
    regression: BandRegression
    name: str = "adjusted"
    lookback: int = VOLATILITY_DAYS + 1

    @property
    def reads(self) -> Sequence[Source]:
        outputs = (Source("output", name) for name in ("forecast", "error-bands"))
        return Source("spot", self.spot), *outputs

    def fit(self, history: Market, seed: int) -> State:
        spot = history.spot(self.spot)
        errors = matured_errors(spot["close"], history.output("forecast")[:, BANDED])
        labels = errors[1:].T / trailing_volatility(spot["last"])[:-1]
        return self.regression.fit(self._inputs(history)[:, :-1], labels, seed)

    def predict(self, state: State, history: Market) -> np.ndarray:
        volatility = trailing_volatility(history.spot(self.spot)["last"])[-1]
        error = self.regression.predict(state, self._inputs(history)) * volatility
        banded, untrained = history.output("forecast")[-1, [BANDED, UNTRAINED_BANDED]]
        return np.array([banded * (1 + np.nan_to_num(error)), np.isfinite(error), untrained])

    def _inputs(self, history: Market) -> np.ndarray:
        return history.output("error-bands").transpose(1, 0, 2)[..., None]
