"""Each tradable instrument's rules and daily bars, as the exchange would show them."""

import datetime as dt
import math
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from ...data import Market, Product, Rules, Source, SpotRules, in_force, product_of, to_day
from ...data.market.main_contract import main_series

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


@dataclass(frozen=True)
class _Traded:
    code: str
    feed: str
    """The name that a strategy trades it under: a contract's product, or else its code."""
    multiplier: float
    lot: int
    bars: dict[dt.date, Bar]
    """Only the days with a price."""


@dataclass(frozen=True)
class Spot(_Traded):
    """A fund, a share or a basket."""

    rules: SpotRules
    distributions: dict[dt.date, float]
    splits: dict[dt.date, float]


@dataclass(frozen=True)
class Future(_Traded):
    """One contract."""

    rules: Product
    expiry: dt.date


Instrument = Spot | Future


def feed_scales(market: Market, feed: str, first: int) -> np.ndarray:
    """What keeps its prices from jumping at a roll or a split, from 1 on day number `first`."""
    rows = market.bars(feed)[first:]
    factor = rows["factor"] if market.source_of(feed).table == "main" else np.cumprod(rows["split"])
    # A product that has yet to list has no factor, and will begin at 1.
    factor = np.nan_to_num(factor, nan=1)
    return factor / factor[0]


def on_tick(price: float, tick: float, up: bool) -> float:
    """`price` moved up or down to the grid, if it is not on it."""
    if not tick or not math.isfinite(price):
        return price
    ticks = round(price / tick, 6)
    return round((math.ceil(ticks) if up else math.floor(ticks)) * tick, 8)


def _all_on_tick(prices: np.ndarray, tick: float, toward: np.ufunc) -> np.ndarray:
    return np.round(toward(np.round(prices / tick, 6)) * tick, 8) if tick else prices


class Instruments:
    """Looks instruments up by code. The strategies of a run share one."""

    def __init__(self, market: Market, rules: Rules) -> None:
        self.market, self.rules = market, rules
        self.spot, self.future = cache(self._spot), cache(self._future)
        self.history, self._last_main = cache(market.as_of), cache(self._main_tomorrow)
        self.is_product, self._contracts = cache(self._is_product), cache(self._places_by_contract)

    def _is_product(self, name: str) -> bool:
        return self.market.has(Source("futures", name))

    def named(self, code: str) -> Instrument:
        """A contract, or else a spot symbol."""
        return self.future(code) if self.is_product(product_of(code)) else self.spot(code)

    def main_after(self, product: str, day: dt.date) -> tuple[str, float]:
        """The main contract of the session after `day`, and the ratio by which `factor` moves."""
        main, position = self.market.main(product), self.market.days.searchsorted(to_day(day))
        after = main[position + 1] if position + 1 < len(main) else self._last_main(product)
        return str(after["contract"]), float(after["factor"] / main["factor"][position])

    def _main_tomorrow(self, product: str) -> np.void:
        days = np.append(self.market.days, self.market.tomorrow)
        return main_series(days, self.market.futures(product))[-1]

    def _spot(self, symbol: str) -> Spot:
        rows, rules, days = self.market.spot(symbol), self.rules.spot(symbol), self.market.days
        references = (np.append(np.nan, rows["last"][:-1]) - rows["distribution"]) / rows["split"]
        dated = sorted(rules.limits_of(symbol).items())
        changes = np.array([day for day, _ in dated[1:]], days.dtype)
        limits = np.array([percent for _, percent in dated])[changes.searchsorted(days, "right")]
        bars = _bars(days, rows, rows["close"], references, limits, rules.tick)
        daily = days.tolist(), rows["distribution"].tolist(), rows["split"].tolist()
        cash = {day: paid for day, paid, _ in zip(*daily, strict=True) if paid > 0}
        splits = {day: ratio for day, _, ratio in zip(*daily, strict=True) if ratio != 1}
        return Spot(symbol, symbol, 1, rules.lot, bars, rules, cash, splits)

    def _places_by_contract(self, product: str) -> dict[str, list[int]]:
        places: dict[str, list[int]] = {}
        for place, contract in enumerate(self.market.futures(product)["contract"].tolist()):
            places.setdefault(contract, []).append(place)
        return places

    def _future(self, contract: str) -> Future:
        product = product_of(contract)
        rows, rules = self.market.futures(product), self.rules.product(product)
        rows = rows[self._contracts(product).get(contract, [])]
        days, expiry = rows["date"], rows["expiry"][0].item()
        marks = np.where(np.isnan(rows["settle"]), rows["close"], rows["settle"])
        follows = self.market.calendar.shift(days[:-1], 1) == days[1:]
        references = np.append(np.nan, np.where(follows, marks[:-1], np.nan))
        limits = np.array([limit_pct(rules, day, expiry) for day in days.tolist()])
        bars = _bars(days, rows, rows["settle"], references, limits, rules.tick)
        return Future(contract, product, rules.multiplier, 1, bars, rules, expiry)


def limit_pct(rules: Product, day: dt.date, expiry: dt.date) -> float:
    return rules.last_day_limit_pct if day == expiry else in_force(rules.limit_pct, day)


def _bars(
    days: np.ndarray,
    rows: np.ndarray,
    settles: np.ndarray,
    references: np.ndarray,
    limits_pct: np.ndarray,
    tick: float,
) -> dict[dt.date, Bar]:
    lower, upper = references * (1 - limits_pct / 100), references * (1 + limits_pct / 100)
    low, high = np.fmin(rows["low"], rows["close"]), np.fmax(rows["high"], rows["close"])
    applies = (low > lower * (1 - _LIMIT_TOLERANCE)) & (high < upper * (1 + _LIMIT_TOLERANCE))
    columns = [
        *(rows[name].tolist() for name in ("open", "high", "low", "close", "volume")),
        settles.tolist(),
        np.where(applies, _all_on_tick(lower, tick, np.ceil), 0.0).tolist(),
        np.where(applies, _all_on_tick(upper, tick, np.floor), np.inf).tolist(),
    ]
    bars = zip(days.tolist(), map(Bar, *columns), strict=True)
    return {day: bar for day, bar in bars if bar.close > 0 or bar.settle > 0}
