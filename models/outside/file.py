"""Forecasts made elsewhere, as a model."""

from collections.abc import Sequence

import numpy as np
from pydantic import Field

from ...data import Market, Source
from ...data.frames import File, tabular
from ...data.signals.forecasts import ForecastReader, ReturnUnit
from ..forecaster import Column, Forecaster, State


class ForecastFile(Forecaster):
    """The file's rows reach it through the market, so it is handed each on that row's day."""

    path: File
    """The file of forecasts. Each row is dated by the close after which it was made."""
    unit: ReturnUnit | None = None
    """The unit of its `return` column."""
    listed_as: str = Field(exclude=True)
    """Its name under `[models]`."""

    @property
    def reader(self) -> ForecastReader:
        spot, product = self.target.spot, self.target.product
        name, path = self.listed_as, tabular(self.path)
        return ForecastReader(name, path, self.unit, spot, product, self.horizons)

    @property
    def source(self) -> Source:
        return Source("forecasts", self.listed_as)

    @property
    def reads(self) -> Sequence[Source]:
        return (*self.requires, *self.target.contracts, self.source)

    @property
    def lookback(self) -> int:
        return 1

    @property
    def columns(self) -> Sequence[Column]:
        return [*super().columns, *self.target.contract_columns()]

    def fit(self, history: Market, seed: int) -> State:
        return {}

    def predict(self, state: State, history: Market) -> np.ndarray:
        given = history.rows(self.source)[["subject", "horizon", "growth"]].tolist()
        growth = {(subject, horizon): value for subject, horizon, value in given}
        closes: dict[tuple[str, int | None], tuple[str, float]] = {
            (name, None): (name, history.bars(name)["last"][-1]) for name in self.target.subjects
        }
        if product := self.target.product:
            listed = history.listed(product)[["contract", "close"]].tolist()
            closes |= {(product, tenor): quote for tenor, quote in enumerate(listed)}
        forecasts = []
        for column in self.columns:
            code, close = closes.get((column.subject, column.tenor), ("", np.nan))
            forecasts.append(close * growth.get((code, column.horizon), np.nan))
        return np.array(forecasts)
