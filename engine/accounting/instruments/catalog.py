"""Finds a market's instruments by code."""

import datetime as dt
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache

import numpy as np

from ....data import Market, Source
from ....data.exchange.calendar import to_day
from ....data.exchange.contracts import product_of
from ....data.exchange.rules import Rules
from ....data.market.main_contract import next_main
from ....data.market.series import Series
from .base import Instrument
from .future import Future
from .spot import Spot


def feed_scales(market: Market, feed: str, first: int) -> np.ndarray:
    """What keeps its prices from jumping at a roll or a split, from 1 on day number `first`."""
    rows = market.bars(feed)[first:]
    factor = rows["factor"] if market.source_of(feed).table == "main" else np.cumprod(rows["split"])
    # A product that has yet to list has no factor, and will begin at 1.
    factor = np.nan_to_num(factor, nan=1)
    return factor / factor[0]


class _SeriesThrough(Mapping[Source, Series]):
    """Each series is cut to `days` when it is first read, since an evening reads few of them."""

    def __init__(self, whole: Mapping[Source, Series], days: np.ndarray) -> None:
        self._whole, self._days, self._cut = whole, days, dict[Source, Series]()

    def __getitem__(self, source: Source) -> Series:
        if source not in self._cut:
            self._cut[source] = self._whole[source].between(self._days[0], self._days[-1])
        return self._cut[source]

    def __contains__(self, source: object) -> bool:
        return source in self._whole

    def __iter__(self) -> Iterator[Source]:
        return iter(self._whole)

    def __len__(self) -> int:
        return len(self._whole)


class Instruments:
    """Looks instruments up by code. The strategies of a run share one."""

    def __init__(self, market: Market, rules: Rules) -> None:
        self.market, self.rules = market, rules
        self.row_of = {day: row for row, day in enumerate(market.days.tolist())}
        self.column_of = {symbol: column for column, symbol in enumerate(market.symbols)}
        self.spot, self.future = cache(self._spot), cache(self._future)
        self.named = cache(self._named)
        self.history = cache(self._history)
        self.is_product, self._contracts = cache(self._is_product), cache(self._rows_by_contract)

    def is_member(self, symbol: str, day: dt.date) -> bool:
        """Whether one of the universe's symbols is a member on that day."""
        return bool(self.market.universe()["member"][self.row_of[day], self.column_of[symbol]])

    def _history(self, day: dt.date) -> Market:
        view = replace(self.market, series={}).as_of(day)
        return replace(view, series=_SeriesThrough(self.market.series, view.days))

    def _is_product(self, name: str) -> bool:
        return self.market.has(Source("futures", name))

    def _named(self, code: str) -> Instrument:
        """A contract, or else a spot symbol."""
        return self.future(code) if self.is_product(product_of(code)) else self.spot(code)

    def main_after(self, product: str, day: dt.date) -> tuple[str, float]:
        """The main contract of the session after `day`, and the ratio by which `factor` moves."""
        market = self.market
        main, row = market.main(product), market.days.searchsorted(to_day(day))
        if row + 1 < len(main):
            return str(main["contract"][row + 1]), float(
                main["factor"][row + 1] / main["factor"][row]
            )
        rows, today = market.futures(product), main[row]
        latest = rows[rows["date"] == rows["date"][-1]] if len(rows) else rows
        after = next_main(latest, today["expiry"], market.tomorrow)
        if after is None or after["contract"] == today["contract"]:
            return str(today["contract"]), 1.0
        return str(after["contract"]), float(today["last"] / after["close"])

    def _spot(self, symbol: str) -> Instrument:
        return Spot.load(symbol, self.market, self.rules.spot(symbol), self.row_of)

    def _rows_by_contract(self, product: str) -> dict[str, list[int]]:
        rows: dict[str, list[int]] = {}
        for row, contract in enumerate(self.market.futures(product)["contract"].tolist()):
            rows.setdefault(contract, []).append(row)
        return rows

    def _future(self, contract: str) -> Instrument:
        product = product_of(contract)
        rows = self.market.futures(product)[self._contracts(product).get(contract, [])]
        return Future.load(contract, rows, self.rules.product(product), self.market.calendar)
