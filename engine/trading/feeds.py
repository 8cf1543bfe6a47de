"""The feeds that a strategy sees. Each hands over one bar at a time, so none holds tomorrow."""

from collections.abc import Mapping, Sequence
from typing import Any, NoReturn

import backtrader as bt
import numpy as np
import pandas as pd

from ...data import InputError, Market
from ..accounting.instruments import Instruments, feed_scales
from ..setup.user_strategy import PriceBars
from .bounded_lines import bound
from .member_feed import Clock, MemberFeed

FORECAST_LINES = ("forecast", "last", "error", "lo80", "hi80", "lo95", "hi95")
_EPOCH_ORDINAL = 719_163
_TIMEFRAMES = {"daily": "Days", "weekly": "Weeks", "monthly": "Months"}
_BARS_TO_COME = 10_000
# numpy's weeks begin on a Thursday.
_MONDAY_TO_THURSDAY = 3

Columns = dict[str, np.ndarray]


def refuse_change(*_: Any, **__: Any) -> NoReturn:
    raise InputError('Feeds are set in the config, as in feeds = ["IF", "IF/weekly"].')


class Feed(bt.feed.DataBase):
    """`hidden` bars are left out of its length, though they can still be read."""

    def __init__(self, days: np.ndarray, columns: Mapping[str, np.ndarray]) -> None:
        columns = {**columns, "datetime": days.astype(float) + _EPOCH_ORDINAL}
        blank, lines = np.full(len(days), np.nan), self.lines
        values = (columns.get(name, blank).tolist() for name in lines.getlinealiases())
        self._rows, self._stamps = zip(*values, strict=True), iter(columns["datetime"].tolist())
        self._due, self._buffers = next(self._stamps, None), bound(lines.lines)
        self._count = self.hidden = 0

    def start(self) -> None:
        """Strategies log the date before there is a bar. They get the eve of the first."""
        super().start()
        self.lines.datetime.array.append((self._due or _EPOCH_ORDINAL) - 1)

    def __len__(self) -> int:
        return self._count - self.hidden

    def load_day(self, ordinal: int) -> bool:
        """Takes that day's bar, if it has one. backtrader's own way is ten times slower."""
        if ordinal != self._due:
            return False
        if not self._count:
            self.lines.datetime.reset()
        for line, value in zip(self._buffers, next(self._rows), strict=True):
            line.array.append(value)
            line._idx += 1
            line.lencount += 1
        self._due, self._count = next(self._stamps, None), self._count + 1
        return True

    def buflen(self) -> int:
        """Strategies take this for the number of the last bar, and no bar is known to be that."""
        return self._count + _BARS_TO_COME

    addfilter = addfilter_simple = compensate = clone = copyas = refuse_change


class PriceFeed(Feed):
    """Its prices are `factor` times the real ones, so that they jump at no roll or split."""

    lines: Any = ("raw_close", "factor")


class ForecastLines(Feed):
    """The forecast made at today's close. `error` is the mean absolute error of matured ones."""

    lines: Any = FORECAST_LINES


def first_priced(market: Market, code: str) -> int:
    return int(np.isfinite(market.bars(code)["last"]).argmax())


def price_feeds(
    instruments: Instruments, wanted: Sequence[PriceBars], begins: Mapping[str, int], first: int
) -> tuple[dict[str, Any], dict[str, Any]]:
    """All by name, and by code the one that takes its orders: the daily one, or else the first.

    They run from the day numbers in `begins`. `factor` is 1 on day `first`, where trading starts.
    """
    feeds = {one.name: _price_feed(instruments, *one, begins[one.code], first) for one in wanted}
    traded = {}
    for one in wanted:
        traded.setdefault(one.code, feeds.get(one.code, feeds[one.name]))
        if one.name != one.code and one.code in feeds:
            # As on a resampled feed. backtrader couples an indicator to this one's bars.
            feeds[one.name].data = feeds[one.code]
    return feeds, traded


def member_feed(instruments: Instruments, symbol: str, first: int, clock: Clock) -> MemberFeed:
    lines = _price_lines(instruments, symbol, 0, first)
    lines["datetime"] = instruments.market.days.astype(float) + _EPOCH_ORDINAL
    return MemberFeed(symbol, lines, instruments.spot(symbol).lot, clock)


def _price_lines(instruments: Instruments, code: str, begin: int, first: int) -> Columns:
    """From day number `begin`. A missing price shows as the last close."""
    market, is_future = instruments.market, instruments.is_product(code)
    rows, earlier = market.bars(code)[begin:], feed_scales(market, code, begin)
    factor = np.append(
        earlier[: first - begin] / earlier[first - begin], feed_scales(market, code, first)
    )
    columns = {
        "volume": np.nan_to_num(rows["volume"]),
        "openinterest": np.nan_to_num(rows["open_interest"]) if is_future else 0 * factor,
        "raw_close": rows["last"],
        "factor": factor,
    }
    for line in ("open", "high", "low", "close"):
        columns[line] = np.where(np.isnan(rows[line]), rows["last"], rows[line]) * factor
    return columns


def _price_feed(instruments: Instruments, code: str, period: str, begin: int, first: int) -> Any:
    """A long hole before `first` has no bars."""
    market, is_future = instruments.market, instruments.is_product(code)
    columns = _price_lines(instruments, code, begin, first)
    kept = np.isfinite(columns["raw_close"]) | (np.arange(begin, len(market.days)) >= first)
    days, columns = market.days[begin:][kept], {k: line[kept] for k, line in columns.items()}
    if period != "daily":
        days, columns = _by_period(market, period, days, columns)
    options: dict[str, Any] = {"timeframe": getattr(bt.TimeFrame, _TIMEFRAMES[period])}
    feed: Any = PriceFeed(days, columns, **options)
    feed.multiplier = instruments.rules.product(code).multiplier if is_future else 1
    feed.lot = 1 if is_future else instruments.spot(code).lot
    return feed


def forecast_feed(days: np.ndarray, by_origin: pd.DataFrame, earlier: int) -> Any:
    """Of the `earlier` days, those before the first forecast are blank, and indicators wait."""
    daily = by_origin.reindex(pd.DatetimeIndex(days))
    columns = {line: daily[line].to_numpy(float) for line in FORECAST_LINES}
    feed: Any = ForecastLines(days, {"close": columns["forecast"], **columns})
    blank = int(np.append(np.isfinite(columns["forecast"][:earlier]), True).argmax())
    for waiting in (feed, *feed.lines):
        waiting._minperiod = blank + 1
    return feed


def _by_period(
    market: Market, period: str, days: np.ndarray, daily: Columns
) -> tuple[np.ndarray, Columns]:
    """Each bar is dated on its period's last session, which the calendar gives."""

    def period_of(dates: np.ndarray) -> np.ndarray:
        if period == "monthly":
            return dates.astype("datetime64[M]")
        return (dates + _MONDAY_TO_THURSDAY).astype("datetime64[W]")

    periods, starts = np.unique(period_of(days), return_index=True)
    sessions, lasts = market.calendar.sessions, np.append(starts[1:], len(days)) - 1
    ends = sessions[period_of(sessions).searchsorted(periods, "right") - 1]
    columns = {name: line[lasts] for name, line in daily.items()}
    columns["open"] = daily["open"][starts]
    for name, joined in (("high", np.fmax), ("low", np.fmin), ("volume", np.add)):
        columns[name] = joined.reduceat(daily[name], starts)
    finished = ends <= market.today
    return ends[finished], {name: line[finished] for name, line in columns.items()}
