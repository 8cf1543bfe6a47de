"""A universe: who is a member on each day, and the members' prices as arrays of day by symbol."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from .gaps import fill_forward
from .market import MEMBERS, UNIVERSE, Source
from .series import Panel, Series, blank_rows, rows_of

_PRICES = ("open", "high", "low", "close")
_BAR = np.dtype([(name, "f4") for name in (*_PRICES, "last", "volume", "turnover")])
_LAYOUT = np.dtype([*_BAR.descr, ("member", "?")])
_SYMBOL = "U32"
_BY_SYMBOL = "\t"


def membership_changes(spells: pd.DataFrame, days: np.ndarray) -> Series:
    """Rows of `date, symbol, member`: one on each of `days` on which a symbol joins or leaves.

    `spells` has `symbol, from, to`, inclusive, with NaT for an open end. Spells may overlap.
    """
    codes, symbols = pd.factorize(spells["symbol"], sort=True)
    starts, ends = (spells[name].to_numpy("datetime64[D]") for name in ("from", "to"))
    counts = np.zeros((len(days) + 1, len(symbols)), np.int32)
    np.add.at(counts, (np.where(np.isnat(starts), 0, days.searchsorted(starts)), codes), 1)
    np.add.at(counts, (days.searchsorted(ends, "right"), codes), -1)  # NaT sorts last.
    member = counts[:-1].cumsum(axis=0) > 0
    day, column = np.nonzero(np.diff(member, axis=0, prepend=False))
    names = np.asarray(symbols, _SYMBOL)[column]
    changes = {"date": days[day], "symbol": names, "member": member[day, column]}
    return Series(days[day], rows_of(changes))


def member_symbols(series: Mapping[Source, Series]) -> list[str]:
    """Every symbol that has been a member, with or without prices. Empty with no universe."""
    return np.unique(series[MEMBERS].rows["symbol"]).tolist() if MEMBERS in series else []


def membership(changes: Series, days: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The symbols, sorted, and whether each is a member on each of `days`."""
    symbols, columns = np.unique(changes.rows["symbol"], return_inverse=True)
    state = np.full((len(days) + 1, len(symbols)), np.nan, np.float32)
    state[days.searchsorted(changes.dates), columns] = changes.rows["member"]
    return symbols, pd.DataFrame(state[:-1]).ffill().to_numpy() > 0


def input_of(name: str, symbol: str) -> Source:
    """One symbol's series of an input that has a value for each symbol."""
    return Source("inputs", f"{name}{_BY_SYMBOL}{symbol}")


def whole_input(source: Source) -> Source:
    """The input that a symbol's series is part of. Any other series is its own."""
    return Source(source.table, source.name.partition(_BY_SYMBOL)[0])


def panels(days: np.ndarray, series: Mapping[Source, Series]) -> dict[Source, Panel]:
    """The universe's bars, and each input that is by symbol. They are derived, and never stored.

    A symbol gets its column on its first day as a member with a price, so that a view of an
    earlier day does not show who joins later.
    """
    if MEMBERS not in series:
        return {}
    names, member = membership(series[MEMBERS], days)
    joined = {}
    for column, symbol in enumerate(names.tolist()):
        bars = series.get(Source("spot", symbol))
        if bars and (priced := member[:, column] & np.isfinite(bars.rows["close"])).any():
            joined[symbol] = (priced.argmax(), column)
    symbols = tuple(sorted(joined, key=joined.__getitem__))
    dates = days[[joined[symbol][0] for symbol in symbols]]
    rows = np.empty((len(symbols), len(days)), _LAYOUT)
    for row, symbol in zip(rows, symbols, strict=True):
        _adjust(series[Source("spot", symbol)].rows, row)
        row["member"] = member[:, joined[symbol][1]]
    found = {UNIVERSE: Panel(days, np.ascontiguousarray(rows.T), symbols, dates)}
    inputs = (
        source.name.rpartition(_BY_SYMBOL)[0] for source in series if source.table == "inputs"
    )
    for name in sorted(set(inputs) - {""}):
        values = blank_rows(len(days) * len(symbols), [("close", "f8"), ("last", "f8")])
        values = values.reshape(len(days), len(symbols))
        for column, symbol in enumerate(symbols):
            if given := series.get(input_of(name, symbol)):
                values[:, column] = given.rows
        found[Source("inputs", name)] = Panel(days, values, symbols, dates)
    return found


def _adjust(bars: np.ndarray, adjusted: np.ndarray) -> None:
    """Prices for one of the first day's shares, with its dividends reinvested at the next close."""
    close, units = bars["close"], np.cumprod(bars["split"])
    priced = np.flatnonzero(np.isfinite(close))
    # A dividend is paid on last night's shares, and may fall in a suspension.
    paid = np.cumsum(bars["distribution"] * units / bars["split"])[priced]
    factor = np.full(len(close), np.nan)
    reinvested = 1 + np.diff(paid, prepend=paid[0]) / (close * units)[priced]
    factor[priced] = units[priced] * np.cumprod(reinvested)
    for name in _PRICES:
        adjusted[name] = bars[name] * factor
    adjusted["last"] = fill_forward(close * factor, len(close))
    adjusted["volume"], adjusted["turnover"] = bars["volume"] / units, bars["volume"] * close
