"""Daily bars with their dividends and splits from Yahoo, through the yfinance package."""

import re
from collections.abc import Container, Mapping
from dataclasses import replace
from types import ModuleType

import numpy as np
import pandas as pd

from ...wording import Message
from ..errors import InputError
from ..exchange.calendar import Day, to_day
from ..exchange.codes import is_listed
from ..exchange.spec import MarketSpec, bundled_specs
from ..importing.holidays import set_calendar
from ..importing.parsed_sheet import ParsedSheet
from ..importing.row_routing import read_sheet
from ..reading.dates_numbers import FormatHints
from ..reading.sheets import sheet_of
from .collection import Collection
from .downloads import DownloadError

# Closing prices are final well within this long.
_SETTLED_AFTER = pd.Timedelta(hours=1)


def take_from_yahoo(
    job: Collection,
    tickers: Mapping[str, str],
    former: Container[str],
    start: Day | None,
    end: Day | None,
) -> None:
    """`tickers` are Yahoo's, by the store's symbol. A new store gets the first one's market."""
    try:
        import yfinance
    except ImportError:
        raise InputError(
            "Yahoo's prices need the yfinance package: pip install 'basisline[yahoo]'"
        ) from None

    def read(symbol: str) -> list[ParsedSheet]:
        bars = _history(yfinance, tickers[symbol], start)
        if not job.store.exists():
            set_calendar(job.store.folder, _market_of(bars))
        last = last_closed(job.store.calendar_settings().spec, pd.Timestamp.now("UTC"))
        return [_reading(symbol, bars, min(last, to_day(end or last)))]

    job.take_each([*tickers], read, former)


def ticker_of(symbol: str) -> str:
    """Yahoo's spelling of a share or a fund: `BRK-B` for `BRK.B`, and `600519.SS` for `600519`."""
    if is_listed(symbol):
        return symbol[:6] + (".SS" if symbol[0] in "56" else ".SZ")
    return re.sub(r"(?<=[A-Z])\.(?=[ABC]$)", "-", symbol)


def last_closed(market: MarketSpec, now: pd.Timestamp) -> np.datetime64:
    """Yahoo also gives the bar of a session that is still trading."""
    local = now.tz_convert(market.time_zone) - _SETTLED_AFTER
    return to_day(local.date()) - int(local.time() < market.closes)


def _history(yfinance: ModuleType, ticker: str, start: Day | None) -> pd.DataFrame:
    """Up to today, since every later split is needed to undo Yahoo's restatement of a price."""
    since = {"period": "max"} if start is None else {"start": str(to_day(start))}
    try:
        bars = yfinance.Ticker(ticker).history(**since, auto_adjust=False, actions=True)
    # yfinance passes on the errors of whichever HTTP and JSON libraries it uses.
    except Exception as error:
        reason = Message.of("fetching.not_reached", site="Yahoo", error=type(error).__name__)
        raise DownloadError(reason) from None
    if bars.empty:
        raise DownloadError(Message.of("fetching.empty", site="Yahoo"))
    return bars


def _market_of(bars: pd.DataFrame) -> str:
    """The bundled market in the time zone of Yahoo's dates."""
    zone = str(pd.DatetimeIndex(bars.index).tz)
    if name := next((spec.name for spec in bundled_specs() if spec.time_zone == zone), None):
        return name
    raise InputError(f"It trades in {zone}. Name that market first: `set_calendar(store, NAME)`")


def _reading(symbol: str, bars: pd.DataFrame, last: np.datetime64) -> ParsedSheet:
    """As traded, through `last`."""
    hints = FormatHints(symbol, decimal="point", adjusted="no")
    parsed = read_sheet(sheet_of(f"{symbol} from Yahoo", bars), hints)
    parts = [(table, rows[rows["date"] <= last]) for table, rows in parsed.parts]
    return replace(parsed, parts=[(table, rows) for table, rows in parts if len(rows)])
