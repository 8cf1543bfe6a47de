"""An instrument's daily bars, with the price limits that the exchange set for each."""

import datetime as dt
import math
from collections.abc import Callable, Mapping
from functools import cache
from typing import NamedTuple

import numpy as np

# A bar this far outside a computed limit shows that the limit did not apply that day.
_LIMIT_TOLERANCE = 0.02


class Bar(NamedTuple):
    """NaN is unknown. `lower` and `upper` are the day's price limits."""

    open: float
    high: float
    low: float
    close: float
    volume: float
    settle: float
    lower: float
    upper: float


class Bars:
    """The days with a price. A `Bar` is made when first read: a share is held on few of its days.

    `row_of` gives each day's position in `rows`, and `references` the prices that limits are set
    from.
    """

    def __init__(
        self,
        row_of: Mapping[dt.date, int],
        rows: np.ndarray,
        settles: np.ndarray,
        references: np.ndarray,
        limits_pct: np.ndarray,
        tick: float,
    ) -> None:
        lower, upper = references * (1 - limits_pct / 100), references * (1 + limits_pct / 100)
        low, high = np.fmin(rows["low"], rows["close"]), np.fmax(rows["high"], rows["close"])
        applies = (low > lower * (1 - _LIMIT_TOLERANCE)) & (high < upper * (1 + _LIMIT_TOLERANCE))
        columns = [
            *(rows[name] for name in ("open", "high", "low", "close", "volume")),
            settles,
            np.where(applies, _all_on_tick(lower, tick, np.ceil), 0.0),
            np.where(applies, _all_on_tick(upper, tick, np.floor), np.inf),
        ]
        self._row_of, self._table = row_of, np.column_stack(columns)
        self.get: Callable[[dt.date], Bar | None] = cache(self._read)

    def __getitem__(self, day: dt.date) -> Bar:
        if (bar := self.get(day)) is None:
            raise KeyError(day)
        return bar

    def __contains__(self, day: dt.date) -> bool:
        return self.get(day) is not None

    def latest(self, day: dt.date) -> Bar | None:
        """The last one up to `day`."""
        earlier = (self._read(one) for one in reversed([*self._row_of]) if one < day)
        return self.get(day) or next(filter(None, earlier), None)

    def _read(self, day: dt.date) -> Bar | None:
        if (row := self._row_of.get(day)) is None:
            return None
        bar = Bar._make(self._table[row].tolist())
        return bar if bar.close > 0 or bar.settle > 0 else None


def on_tick(price: float, tick: float, up: bool) -> float:
    """`price` moved up or down to the grid, if it is not on it."""
    if not tick or not math.isfinite(price):
        return price
    ticks = round(price / tick, 6)
    return round((math.ceil(ticks) if up else math.floor(ticks)) * tick, 8)


def _all_on_tick(prices: np.ndarray, tick: float, toward: np.ufunc) -> np.ndarray:
    return np.round(toward(np.round(prices / tick, 6)) * tick, 8) if tick else prices
