"""The combination method: options, CEEMDAN bands, band networks, error adjustment, weights."""

from collections.abc import Sequence
from typing import Self

import numpy as np
import pandas as pd
from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from ..data import VOLATILITY_DAYS, Market, Source, trailing_volatility
from .bands import Banding
from .decomposition import Backend
from .error_adjustment import ErrorAdjustment, ErrorBands
from .forecaster import Feature, Forecaster, Learner, ShortHistoryError, State
from .implied_spot import OPTION_SOURCES, ImpliedSpot
from .price_bands import SOURCES, PriceBands, band_inputs
from .schedule import Schedule
from .weighting import Weighting


class Combination(Forecaster, Schedule):
    """Forecasts tomorrow's close. `fit` and `predict` are stage 3, with one result a source."""

    window: int = Field(default=128, ge=16, le=2048)
    error_window: int = Field(default=64, ge=16, le=2048)
    trials: int = Field(default=100, ge=1, le=2000)
    noise: PositiveFloat = 0.005
    backend: Backend = "numba"
    volatility_days: int = Field(default=90, ge=10, le=1000)
    min_days_left: PositiveInt = 5
    """Calls with fewer calendar days to expiry are not used."""
    hidden: int = Field(default=8, ge=1, le=1024)
    min_rows: int = Field(default=100, ge=20)
    """A source, or its error stage, switches on at the first refit with this many samples."""
    steps: int = Field(default=200, ge=0)
    check_every: PositiveInt = 10

    @model_validator(mode="after")
    def _has_tomorrow(self) -> Self:
        if 1 not in self.target.horizons:
            raise ValueError("this model forecasts one day ahead: add 1 to horizons")
        return self

    @property
    def subjects(self) -> tuple[str, ...]:
        return (self.target.spot,)

    @property
    def horizons(self) -> tuple[int, ...]:
        return (1,)

    @property
    def reads(self) -> Sequence[Source]:
        return Source("spot", self.target.spot), Source("output", "bands")

    @property
    def requires(self) -> Sequence[Source]:
        return Source("spot", self.target.spot), Source("rates")

    @property
    def lookback(self) -> int:
        return VOLATILITY_DAYS + 1

    @property
    def details(self) -> tuple[str, ...]:
        return *(f"weight_{source}" for source in SOURCES), "error_adjusted"

    def features(self) -> Sequence[Feature]:
        return (
            ImpliedSpot(self.target.spot, self.volatility_days, self.min_days_left),
            PriceBands(self.target.spot, self._banding(self.window)),
        )

    def corrections(self) -> Sequence[Feature | Learner]:
        schedule = Schedule(**self.model_dump(include={*Schedule.model_fields}))
        return (
            ErrorBands(self.target.spot, self._banding(self.error_window)),
            ErrorAdjustment(self.target.spot, self.hidden, self.min_rows, schedule),
            Weighting(self.target.spot),
        )

    def fit(self, history: Market, seed: int) -> State:
        from .band_networks import fit_bands

        closes, edges = history.spot(self.target.spot)["last"], history.output("bands")[:-1]
        changes = (closes[1:] / closes[:-1] - 1) / trailing_volatility(closes)[:-1]
        rows = int(np.isfinite(edges[:, 0, 0] + changes).sum())
        if rows < self.min_rows:
            raise ShortHistoryError(rows, self.min_rows)
        labels = np.tile(changes, (len(SOURCES), 1))
        return fit_bands(band_inputs(edges), labels, self.hidden, self.min_rows, self, seed)

    def predict(self, state: State, history: Market) -> np.ndarray:
        from .band_networks import run_bands

        closes = history.spot(self.target.spot)["last"]
        changes = run_bands(state, band_inputs(history.output("bands")[-1:]))[:, 0]
        return closes[-1] * (1 + changes * trailing_volatility(closes)[-1])

    def remarks(self, details: pd.DataFrame) -> list[str]:
        dropped = {source: details[f"weight_{source}"] == 0 for source in OPTION_SOURCES}
        days = {
            **{f"the option source {source} was left out": out for source, out in dropped.items()},
            "no option source was usable, so the spot-only form ran,": details["weight_spot"] == 1,
            "the error stage was off, for want of past errors,": details["error_adjusted"] == 0,
        }
        return [
            f"{what} on {when.sum():,} of {len(details):,} days"
            for what, when in days.items()
            if when.any()
        ]

    def _banding(self, window: int) -> Banding:
        return Banding(window, self.trials, self.noise, self.backend)
