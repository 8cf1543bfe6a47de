"""Checks a store: what each series covers, and what is wrong within and between them."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from .calendar import Calendar
from .codes import is_continuous
from .dividends import total_return_symbol
from .findings import Finding, Subject
from .rules import Rules, load_rules
from .series_checks import check_futures, check_options, check_percentages, check_spot, expiries
from .store import Store
from .tables import TABLES

# In the crash of 2015, near contracts stood 13% below the index and far ones 25%.
_BASIS, _BASIS_A_YEAR = 0.15, 0.3
# A day's dividends are never negative, and seldom half a percent of an index.
_LEAST_ACCRUAL, _MOST_ACCRUAL = -0.0005, 0.015


@dataclass(frozen=True)
class StoreCheck:
    """`coverage` has a row for each series; `findings` has the faults first."""

    calendar: Calendar
    coverage: pd.DataFrame
    findings: tuple[Finding, ...]

    @property
    def faults(self) -> tuple[Finding, ...]:
        return tuple(finding for finding in self.findings if finding.level == "fault")


def check_store(store: str | Path) -> StoreCheck:
    """Looks at all dates at once, so it is for people to read and never feeds a forecast."""
    source, rules = Store(store), load_rules()
    tables = {name: source.table(name) for name in TABLES}
    calendar = source.calendar_settings().build()
    coverage, findings = [], []
    for table, frame in tables.items():
        for name, rows in frame.groupby(TABLES[table].series_names(frame)):
            dates = rows["date"].to_numpy("datetime64[D]")
            is_open = np.isin(dates, calendar.sessions)
            one = Subject(table, str(name), rows[is_open], calendar)
            due = dates[:0] if table == "distributions" else calendar.between(dates[0], dates[-1])
            missing = np.setdiff1d(due, dates)
            coverage.append((table, name, str(dates[0]), str(dates[-1]), len(rows), len(missing)))
            findings += one.flag_days("missing days", missing, "sessions with no row")
            findings += _off_calendar(one, dates, is_open)
            if len(one.rows):
                findings += _within(one, tables, rules)
    return StoreCheck(
        calendar,
        pd.DataFrame(coverage, columns=["table", "series", "first", "last", "rows", "missing"]),
        tuple(sorted(findings, key=lambda finding: finding.level)),
    )


def _off_calendar(one: Subject, dates: np.ndarray, is_open: np.ndarray) -> Iterator[Finding]:
    # Banks quote rates on days when the exchange is closed.
    level = "note" if one.table == "rates" else "fault"
    fate = "move to the next session" if one.table == "distributions" else "leave out"
    what = f"rows on closed days, which runs {fate}"
    for found in one.flag_days("closed days", dates[~is_open], what, level):
        yield found._replace(days=np.unique(dates[~is_open]).astype(str).tolist())
    late = dates[one.calendar.is_provisional(dates)]
    yield from one.flag_days("provisional", late, "rows past the published calendar", "note")


def _within(one: Subject, tables: dict[str, pd.DataFrame], rules: Rules) -> Iterator[Finding]:
    def closes(symbol: str) -> pd.Series:
        """That spot's close on the date of each of the series' rows."""
        spot = tables["spot"]
        own = spot[(spot["symbol"] == symbol) & (spot["close"] > 0)].set_index("date")["close"]
        return own.reindex(one.rows["date"]).set_axis(one.rows.index)

    if one.table == "spot":
        yield from check_spot(one, rules, tables["distributions"])
        if (
            one.name.startswith("H")
            and total_return_symbol(index := "0" + one.name[1:]) == one.name
        ):
            yield from _total_return(one, closes(index), index)
        if is_continuous(one.name):
            what = "a continuous series, which can be forecast but not traded"
            yield Finding("note", "continuous", one.table, one.name, len(one.rows), what, [])
    elif one.table == "futures":
        yield from check_futures(one, rules)
        if one.name in rules.products:
            yield from _basis(one, closes(rules.products[one.name].index))
    elif one.table == "options":
        yield from check_options(one)
        bound = closes(one.name).where(one.rows["type"] == "C", one.rows["strike"])
        what = "a close above the underlying (call) or the strike (put)"
        yield from one.flag("impossible price", one.rows["close"] > bound, what)
    elif one.table == "distributions":
        what = "a distribution of over half the price"
        yield from one.flag("unit jump", one.rows["cash"] > closes(one.name) / 2, what)
    else:
        yield from check_percentages(one, TABLES[one.table].columns[-1])


def _basis(one: Subject, index: pd.Series) -> Iterator[Finding]:
    close = one.rows["close"].where(one.rows["close"] > 0)
    years = (expiries(one) - one.rows["date"]).dt.days.clip(lower=0) / 365
    wide = (close / index - 1).abs() > _BASIS + _BASIS_A_YEAR * years
    return one.flag("basis", wide, "a close implausibly far from the index")


def _total_return(one: Subject, price: pd.Series, index: str) -> Iterator[Finding]:
    """The ratio to the price index only ever creeps up, so a wrong row sticks out of it."""
    accrued = (one.rows["close"].where(one.rows["close"] > 0) / price).dropna().map(np.log)
    cleaned = accrued.rolling(3, center=True).median().fillna(accrued)
    step = cleaned.diff()
    wrong = ((accrued - cleaned).abs() > -_LEAST_ACCRUAL) | (step < _LEAST_ACCRUAL)
    wrong = (wrong | (step > _MOST_ACCRUAL)).reindex(one.rows.index, fill_value=False)
    return one.flag("total return", wrong, f"a return that {index} and dividends cannot explain")
