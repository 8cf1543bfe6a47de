"""The forecasts and scores as strategies may see it: by origin, and never with its outcome."""

import datetime as dt
from collections.abc import Mapping
from functools import cache, partial

import numpy as np
import pandas as pd

from ...data import Market
from ...strategies import ForecastFeed
from ..forecasting.score_table import no_scores
from .move_sizes import adverse_moves

MIN_ERRORS = 20


class ForecastBook:
    """Backtests that share one also share what is worked out from it."""

    def __init__(self, forecasts: pd.DataFrame, scores: pd.DataFrame | None = None) -> None:
        self._forecasts, self._scores = forecasts, no_scores() if scores is None else scores
        self.scores = cache(self._scores_on)
        self._returns = cache(self._returns_by_origin)
        self.moves = cache(partial(adverse_moves, self._reach))

    def lines(self, feed: ForecastFeed, year: int) -> pd.DataFrame:
        """Its rows by origin. `error` averages the last `year` of matured errors, in sessions."""
        rows = self._select(feed.model, feed.horizon)
        rows = rows[rows["subject"] == feed.subject].set_index("origin")
        misses = (rows["actual"] - rows["forecast"]).abs() / rows["last"]
        matured = misses.set_axis(rows["target_date"]).dropna()
        mean = matured.rolling(year, MIN_ERRORS).mean()
        error = mean.reindex(rows.index, method="ffill") * rows["last"]
        return rows.assign(error=error).drop(columns="actual")

    def _reach(self, model: str, subject: str) -> pd.Series:
        """By origin, half the width of the next day's 95% interval, as a log."""
        if self._forecasts.empty:
            return pd.Series(dtype=float)
        rows = self._select(model, 1)
        rows = rows[rows["subject"] == subject].set_index("origin")
        return (rows["hi95"] / rows["lo95"]).apply(np.log) / 2

    def _scores_on(self, market: Market, model: str) -> np.ndarray:
        """As the market's day by symbol, with NaN where there is none."""
        rows = self._scores[self._scores["model"] == model]
        days = pd.DatetimeIndex(market.days).get_indexer(pd.DatetimeIndex(rows["date"]))
        columns = pd.Index(market.symbols).get_indexer(pd.Index(rows["symbol"]))
        scores, known = np.full(market.universe().shape, np.nan), (days >= 0) & (columns >= 0)
        scores[days[known], columns[known]] = rows["score"].to_numpy()[known]
        return scores

    def expected_returns(self, model: str, horizon: int, origin: dt.date) -> Mapping[str, float]:
        return self._returns(model, horizon).get(origin, {})

    def _returns_by_origin(self, model: str, horizon: int) -> dict[dt.date, dict[str, float]]:
        rows, by_origin = self._select(model, horizon), {}
        days, changes = rows["origin"].dt.date, rows["forecast"] / rows["last"] - 1
        for day, subject, change in zip(days, rows["subject"], changes, strict=True):
            by_origin.setdefault(day, {})[subject] = change
        return by_origin

    def _select(self, model: str, horizon: int) -> pd.DataFrame:
        rows = self._forecasts
        return rows[(rows["model"] == model) & (rows["horizon"] == horizon)]
