"""Turns the store's tables into a `Market`. Every step uses earlier days only."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import chain, pairwise

import numpy as np
import pandas as pd

from ..errors import InputError
from ..exchange.calendar import Calendar, calendar_from_dates, load_calendar
from ..exchange.codes import is_chinese
from ..exchange.contracts import expiries_of
from ..exchange.spec import MarketSpec, load_spec, spec_of_symbols
from ..tables import DATE_COLUMNS, PRICE_COLUMNS, TABLES, table_named
from .dividends import trailing_yield
from .factors import ACTIONS, ex_factors, is_in_prices, with_steps
from .gaps import MAX_PRICE_AGE, MAX_RATE_AGE, fill_forward
from .main_contract import main_series
from .market import Market, Source
from .series import Series, rows_of
from .universe import panels

_LONGEST_CLOSURE = np.timedelta64(11, "D")

_Columns = dict[str, np.ndarray]


def build_market(
    tables: Mapping[str, pd.DataFrame],
    calendar: Calendar | None = None,
    sessions: np.ndarray | None = None,
) -> Market:
    """Make a market from DataFrames, without a store.

    Parameters
    ----------
    tables : dict of DataFrame
        By name, with the columns of the store's tables. Any table may be left out.
    calendar : Calendar, optional
        By default, the one that the symbols and dates indicate.
    sessions : numpy.ndarray, optional
        The market's days. By default, the sessions from the first price to the last.

    Returns
    -------
    Market
        As of the last of those sessions.

    Examples
    --------
    >>> str(build_market({"spot": tables["spot"]}).today)
    '2023-12-29'
    """
    frames = {name: table.empty() for name, table in TABLES.items()}
    for name, rows in tables.items():
        # Spot rows are put in place by their dates, and sorting a universe's takes long.
        frames[name] = (TABLES[name].conform if name == "spot" else table_named(name).typed)(rows)
    priced = np.concatenate([_days(frames[name]["date"]) for name in ("spot", "futures")])
    calendar = calendar or _calendar_of(frames, priced)
    days = priced_span(priced, calendar) if sessions is None else sessions
    series: dict[Source, Series] = {}
    closed: dict[Source, np.ndarray] = {}

    def groups(table: str) -> Iterator[tuple[Source, _Columns]]:
        """Each series' rows on sessions, with a price of 0 read as missing."""
        for name, rows in _by_series(table, frames[table]):
            source, dates = Source(table, name), rows["date"]
            rows |= {c: np.where(rows[c] > 0, rows[c], np.nan) for c in PRICE_COLUMNS if c in rows}
            is_open = days.take(days.searchsorted(dates), mode="clip") == dates
            if (stray := ~is_open & (dates > days[0]) & (dates < days[-1])).any():
                closed[source] = np.sort(dates[stray])
            yield source, rows if is_open.all() else {k: c[is_open] for k, c in rows.items()}

    frames["factors"]["step"] = ex_factors(frames["factors"])
    for name in ACTIONS:
        frames[name] = frames[name][~is_in_prices(frames[name], frames["adjusted"], frames["spot"])]
    actions = [dict(_by_series(name, frames[name])) for name in ACTIONS]
    for source, rows in groups("spot"):
        series[source] = _spot(days, rows, *(table.get(source.name) for table in actions))
    for source, rows in groups("futures"):
        series[source] = _futures(rows, calendar)
    for source, rows in groups("options"):
        series[source] = _options(rows)
    series |= _yields(days, frames["dividend_yields"], series, calendar.spec)
    if len(frames["rates"]):
        series[Source("rates")] = _percent(days, frames["rates"], "rate_pct")
    return replace(market_of(calendar, days, series), closed_day_rows=closed)


def market_of(calendar: Calendar, days: np.ndarray, quoted: Mapping[Source, Series]) -> Market:
    """Works out the expiries and the main contracts, which a closure announced late can move."""
    series = dict(quoted)
    for source, part in quoted.items():
        if source.table not in ("futures", "options"):
            continue
        rows = part.rows.copy()
        if source.table == "futures":
            rows["expiry"] = expiries_of(rows["contract"], calendar)
            series[Source("main", source.name)] = Series(days, main_series(days, rows))
        else:
            rows["expiry"] = calendar.shift(rows["expiry"], 0)
        series[source] = Series(part.dates, rows)
    return Market(calendar, days, {**series, **panels(days, series)})


def priced_span(priced: np.ndarray, calendar: Calendar) -> np.ndarray:
    """The sessions from the first of these dates to the last."""
    days = calendar.between(priced.min(), priced.max()) if len(priced) else priced
    if not len(days):
        raise InputError(
            "The data has no 'spot' or 'futures' rows on a trading day. "
            "Add them with: `import_files(FILES, store=DIR)`"
        )
    return days


def _calendar_of(frames: Mapping[str, pd.DataFrame], priced: np.ndarray) -> Calendar:
    """A mainland share keeps its market however long it was suspended."""
    tables = ("spot", "futures")
    codes = [*chain(*(TABLES[name].series_names(frames[name]).unique() for name in tables))]
    if not len(priced) or (all(map(is_chinese, codes)) and not spec_of_symbols(codes)):
        return load_calendar(load_spec().reference)
    return calendar_from_dates(priced, codes)


def _days(dates: pd.Series) -> np.ndarray:
    return dates.to_numpy().astype("datetime64[D]")


def _by_series(name: str, rows: pd.DataFrame) -> Iterator[tuple[str, _Columns]]:
    """The rows of each of a table's series, in the order that they have."""
    table = TABLES[name]
    columns = {
        str(column): _days(values) if column in DATE_COLUMNS else values.to_numpy()
        for column, values in rows.items()
        if column != table.symbol
    }
    which, names = table.series_names(rows).factorize(sort=True)
    order = np.argsort(which, kind="stable")
    starts = which.searchsorted(np.arange(len(names) + 1), sorter=order)
    for series, span in zip(names, pairwise(starts), strict=True):
        yield series, {column: values[order[slice(*span)]] for column, values in columns.items()}


def _spot(
    days: np.ndarray,
    rows: _Columns,
    payouts: _Columns | None,
    splits: _Columns | None,
    factors: _Columns | None,
) -> Series:
    places, columns = days.searchsorted(rows["date"]), {}
    for name in ("open", "high", "low", "close", "volume"):
        columns[name] = np.full(len(days), np.nan)
        columns[name][places] = rows[name]
    paid = _by_ex_date(days, payouts, "cash", np.add)
    split = _by_ex_date(days, splits, "split", np.multiply)
    if factors is not None:
        steps = _by_ex_date(days, factors, "step", np.multiply)
        paid, split = with_steps(columns["close"], paid, split, steps)
    close, units = columns["close"], np.cumprod(split)
    carried = fill_forward(close * units, MAX_PRICE_AGE) / units
    last = np.where(np.isnan(close), carried, close)
    return Series(days, rows_of(columns | {"last": last, "distribution": paid, "split": split}))


def _by_ex_date(
    days: np.ndarray, rows: _Columns | None, column: str, combine: np.ufunc
) -> np.ndarray:
    """An ex-date on a closed day takes effect at the next session."""
    daily = np.full(len(days), combine.identity, float)
    if rows is not None:
        dates, values = rows["date"], rows[column]
        inside = (dates >= days[0]) & (dates <= days[-1]) & (values > 0)
        combine.at(daily, days.searchsorted(dates[inside]), values[inside])
    return daily


def _futures(rows: _Columns, calendar: Calendar) -> Series:
    """In order of date and expiry, which in 1999 is not the order of the codes."""
    dates, codes = rows["date"], rows["contract"].astype("U8")
    terms = {"date": dates, "contract": codes, "expiry": expiries_of(codes, calendar)}
    futures = rows_of(terms | {k: rows[k] for k in (*PRICE_COLUMNS, "volume", "open_interest")})
    marks = np.where(np.isnan(futures["settle"]), futures["close"], futures["settle"])
    if calendar.spec.contracts.extended_hours:
        # The last trade may be hours from the index's close, and the settlement is beside it.
        futures["close"] = marks
    if calendar.spec.contracts.expires_at == "open":
        # The last day has a final settlement price and no close, whatever a vendor calls it.
        is_last = dates == futures["expiry"]
        futures["settle"][is_last], futures["close"][is_last] = marks[is_last], np.nan
    return Series(dates, futures[np.lexsort((futures["expiry"], dates))])


def _options(rows: _Columns) -> Series:
    terms = {"expiry": rows["expiry"], "call": rows["type"] == "C"}
    prices = {name: rows[name] for name in ("strike", "close", "volume", "open_interest")}
    return Series(rows["date"], rows_of(terms | prices))


def _yields(
    days: np.ndarray, given: pd.DataFrame, series: Mapping[Source, Series], spec: MarketSpec
) -> dict[Source, Series]:
    """The given yields. A day without one is `derived` from the total-return index, if possible."""
    closes = {s.name: part.rows["last"] for s, part in series.items() if s.table == "spot"}
    derivable = {
        index: trailing_yield(days, closes[total], closes[index])
        for index in filter(spec.is_index, closes)
        if (total := spec.total_return_symbol(index)) in closes and total != index
    }
    found = {}
    for symbol in sorted({*given["symbol"], *derivable}):
        quoted = _percent(days, given[given["symbol"] == symbol], "yield_pct").rows
        implied = derivable.get(symbol, np.nan)
        derived = np.isnan(quoted["last"]) & np.isfinite(implied)
        columns = {name: np.where(derived, implied, quoted[name]) for name in ("close", "last")}
        rows = rows_of(columns | {"derived": derived})
        found[Source("dividend_yields", symbol)] = Series(days, rows)
    return found


def _percent(days: np.ndarray, rows: pd.DataFrame, column: str) -> Series:
    """`close` is the fraction quoted on each session, and `last` carries it over gaps.

    One dated on a closed day, such as a month's end, serves the next session if that has none.
    """
    rows = rows.dropna(subset=column)
    dates, quoted = _days(rows["date"]), np.full(len(days) + 1, np.nan)
    latest = pd.Series(rows[column].to_numpy(float) / 100, days.searchsorted(dates))
    latest = latest[dates >= days[0] - _LONGEST_CLOSURE].groupby(level=0).last()
    quoted[latest.index] = latest
    quoted = quoted[:-1]
    return Series(days, rows_of({"close": quoted, "last": fill_forward(quoted, MAX_RATE_AGE)}))
