"""A user's dated series, point in time: what was known of it at each close."""

from dataclasses import replace
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import NonNegativeInt, model_validator

from ...wording import Message
from ..errors import InputError, suggest
from ..exchange.calendar import Calendar
from ..exchange.spec import MarketSpec
from ..frames import File, tabular
from ..market.gaps import MAX_PRICE_AGE, MAX_RATE_AGE
from ..market.market import Market, Source
from ..market.series import Series, rows_of
from ..market.universe import input_of, member_symbols, panels
from ..reading.columns import read_table
from ..reading.dates_numbers import is_number
from ..reading.table_finder import RawTable
from ..settings import Settings, sensible
from .dated_rows import date_column, headed, moments, numbers, without_repeats
from .members import share_codes, symbol_column

_RECENT_GAPS, _A_MONTH = 12, 20


class InputFile(Settings):
    """One entry of `[inputs]`. A path alone stands for `{ path = ... }`."""

    path: File
    """The file, with a date and a value in each row."""
    column: str | None = None
    """The column of values. By default it is `value`, or the column with the input's name, or the
    only one with numbers."""
    lag_days: Annotated[NonNegativeInt, sensible(0, 500, "It is in sessions")] = 1
    """The publication delay, in sessions. A value is first used at the close of this many sessions
    after its date. Set 0 only if it is known by that day's close."""

    @model_validator(mode="before")
    @classmethod
    def _from_path(cls, given: Any) -> Any:
        return given if isinstance(given, dict | cls) else {"path": given}

    def read(self, name: str, spec: MarketSpec) -> pd.DataFrame:
        """`moment`, in that market's local time, and `value`, in order.

        A file that names several symbols also gives each row's `symbol`.
        """
        table = read_table(tabular(self.path))
        dates = date_column(table)
        values = numbers(table, self._column(table, name, dates))
        rows = pd.DataFrame({"moment": moments(table, dates, spec), "value": values})
        at = symbol_column(table)
        if at is not None and at != dates and table.body[at].nunique() > 1:
            rows["symbol"] = share_codes(table.name, table.body[at])
        if rows["value"].isna().all():
            raise InputError(f"{table.name} has no value for the input '{name}'. Fill it in.")
        return without_repeats(table, rows)

    def _column(self, table: RawTable, name: str, dates: int) -> int:
        others = {at: heading for at, heading in table.headings.items() if at != dates}
        for wanted in [self.column] if self.column else ["value", name]:
            if (at := headed(table, [wanted])) in others:
                return at
        if self.column:
            offer = suggest(self.column, others.values())
            raise InputError(f"{table.name} has no column '{self.column}'. {offer}")
        codes = [*table.columns.get("symbol", []), symbol_column(table)]
        firsts = {at: table.body[at].dropna()[:20] for at in others if at not in codes}
        if len(fits := [at for at, cells in firsts.items() if any(map(is_number, cells))]) == 1:
            return fits[0]
        raise InputError(
            f"{table.name} has {', '.join(others.values()) or 'only dates'}, and no column named "
            f'value. Name the one to read, as in {name} = {{ path = "...", column = "..." }}.'
        )


def with_input(market: Market, name: str, rows: pd.DataFrame, lag_days: int) -> Market:
    """`market` with the daily series `Source("inputs", name)`, from what `InputFile.read` gave.

    `close` is the value that became known at that close, and `last` carries it over gaps.
    """
    if "symbol" not in rows:
        series = {**market.series, Source("inputs", name): _as_known(market, rows, lag_days)}
    else:
        members = rows[rows["symbol"].isin(member_symbols(market.series))]
        if members.empty:
            raise InputError(
                f"The input '{name}' has values for several symbols, such as "
                f"{rows['symbol'].iloc[0]}, and none is in the config's universe. Set universe, "
                "or keep one symbol's rows."
            )
        series = {**market.series}
        for symbol, values in members.groupby("symbol"):
            series[input_of(name, str(symbol))] = _as_known(market, values, lag_days)
        series |= panels(market.days, series)
    # A spreadsheet turns 2023-01 into the first of January, when January's figure is not known.
    is_early = len(rows) > 2 and (rows["moment"].dt.day == 1).all() and lag_days < _A_MONTH
    warnings = [Message.of("signals.month_starts", name=name)] if is_early else []
    return replace(market, series=series, file_warnings=(*market.file_warnings, *warnings))


def _as_known(market: Market, rows: pd.DataFrame, lag_days: int) -> Series:
    calendar = market.calendar
    places = _first_known(rows["moment"].to_numpy("datetime64[s]"), lag_days, calendar)
    latest = np.diff(places, append=np.inf) > 0
    places, values = places[latest], rows["value"].to_numpy(float)[latest]
    # The first entry stands for the time before any value.
    ends = np.append(-1, places + _carried_for(places))
    places, values = np.append(-1, places), np.append(np.nan, values)
    sessions = calendar.sessions.searchsorted(market.days)
    newest = places.searchsorted(sessions, "right") - 1
    columns = {
        "close": np.where(sessions == places[newest], values[newest], np.nan),
        "last": np.where(sessions <= ends[newest], values[newest], np.nan),
    }
    return Series(market.days, rows_of(columns))


def _first_known(times: np.ndarray, lag_days: int, calendar: Calendar) -> np.ndarray:
    """Positions in the calendar. With no lag, a time after the close still waits for the next."""
    if lag_days:
        return calendar.sessions.searchsorted(times.astype("datetime64[D]"), "right") + lag_days - 1
    return calendar.spec.closes_on(calendar.sessions).searchsorted(times)


def _carried_for(places: np.ndarray) -> np.ndarray:
    """The sessions for which each value serves: twice the longer of the gaps that led up to it."""
    gaps = pd.Series(places).diff().rolling(_RECENT_GAPS, 1).quantile(0.75, "higher")
    return (2 * gaps).clip(lower=MAX_PRICE_AGE).fillna(MAX_RATE_AGE).to_numpy(int)
