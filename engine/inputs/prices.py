"""A market from price files or DataFrames, with no store."""

from dataclasses import replace
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd

from ...data import Calendar, InputError, Market, build_market
from ...data.exchange.calendar import load_calendar
from ...data.frames import Files, Frame, as_files, tabular
from ...data.importing.prices import Prices, read_prices
from ...wording import Message
from ..setup.config import SAMPLES

# A vendor may fill in a holiday now and then. More than this is another exchange's calendar.
_MOST_ON_CLOSED_DAYS = 0.01
_DATES_AS_SESSIONS, _UNNAMED = "file", "PRICES"
_LONGEST_USUAL_GAP = np.timedelta64(4, "D")


def checked_files(prices: object) -> Files:
    """What a caller gave as prices, in the form of `Config.prices`."""
    try:
        return as_files(str(Path(prices).resolve()) if isinstance(prices, str | Path) else prices)
    except ValueError as error:
        raise InputError(f"Bad prices: {error}.") from None


def price_tables(prices: Files, symbol: str | None) -> Prices:
    """`symbol` names a lone series that has no code in its rows. Without it, its file does."""
    files = prices if isinstance(prices, tuple) else (prices,)
    lone = symbol if len(files) == 1 else None
    prices_read = read_prices([*map(_source, files)], lone, unnamed=symbol or _UNNAMED)
    tables = {k: _with_true_volumes(v) if k == "spot" else v for k, v in prices_read.tables.items()}
    return Prices(tables, tuple(note for note in prices_read.notes if "`symbol=`" not in note))


def price_market(prices: Prices, market: str | None = None) -> Market:
    """On the calendar of `market`, or else on the one that the prices' symbols and dates show."""
    if (spot := prices.tables.get("spot")) is None or not len(spot):
        raise InputError("The prices have no index, fund or share. Add one, with date and close.")
    days = np.unique(spot["date"].to_numpy("datetime64[D]"))
    if len(days) > 1 and (gap := np.median(np.diff(days))) > _LONGEST_USUAL_GAP:
        raise InputError(f"The prices are usually {gap} apart. Give daily ones.")
    built = build_market(prices.tables, _named_calendar(market, days) if market else None)
    closed = days[~np.isin(days, built.calendar.sessions)]
    if len(closed) > _MOST_ON_CLOSED_DAYS * len(days) + 1:
        raise InputError(
            f"{len(closed):,} of the prices' {len(days):,} dates, from {closed[0]}, are not "
            f"sessions of {built.spec.name}. Check the dates, the symbol and the setting `market`."
        )
    return replace(built, file_notes=tuple(map(Message.given, prices.notes)))


def _with_true_volumes(spot: pd.DataFrame) -> pd.DataFrame:
    """Vendors write 0 for a currency's or an index's volume. A price that moved has traded."""
    has_moved = spot.sort_values("date").groupby("symbol")["close"].diff().fillna(0) != 0
    return spot.assign(volume=spot["volume"].mask((spot["volume"] == 0) & has_moved))


def _named_calendar(market: str, days: np.ndarray) -> Calendar:
    """A market that was made from a file's dates goes on taking its sessions from them."""
    calendar = load_calendar(market)
    if calendar.name != _DATES_AS_SESSIONS:
        return calendar
    return replace(
        calendar, sessions=np.append(days, calendar.sessions[calendar.sessions > days[-1]])
    )


def _source(file: str | Frame) -> Path | pd.DataFrame | pd.Series:
    if file not in SAMPLES:
        return tabular(file)
    module, symbol = SAMPLES[str(file)]
    # Its volume is that of all the index's members, and its adjusted close repeats the close.
    return import_module(module).load()[["Open", "High", "Low", "Close"]].assign(symbol=symbol)
