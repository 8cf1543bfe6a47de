"""Checks a store: what each series covers, and what is wrong within and between them."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from ..exchange.calendar import Calendar
from ..exchange.codes import is_continuous, is_share
from ..exchange.rules import Rules, load_rules
from ..market.market import Market, Source
from ..store import Store
from ..tables import TABLES
from .findings import CheckedSeries, Finding
from .import_checks import full_market
from .impossible import Impossible, impossible_rows
from .impossible_spot import LEAST_ACCRUAL
from .series_checks import check_futures, check_options, check_spot

_ROUNDING = 0.0005
_BY_EX_DATE = ("distributions", "splits", "factors", "adjusted")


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
    """Find what a store covers, and what is wrong with it. Nothing is corrected.

    It looks at all dates at once, so its findings never feed a forecast.

    Parameters
    ----------
    store : str or Path
        The store's folder.

    Returns
    -------
    StoreCheck
        Its `coverage` has a row for each series. Its `findings` are the `faults`, and then notes.

    Examples
    --------
    >>> check_store("store").faults
    ()
    """
    source = Store(store)
    tables = {name: source.table(name) for name in TABLES}
    calendar = source.calendar_settings().build()
    coverage, rules = [], load_rules(spec=calendar.spec)
    findings = [*_impossible(full_market(tables, calendar, source.vouched()), rules)]
    for table, frame in tables.items():
        for name, rows in frame.groupby(TABLES[table].series_names(frame)):
            dates = rows["date"].to_numpy("datetime64[D]")
            is_open = np.isin(dates, calendar.sessions)
            series = CheckedSeries(table, str(name), rows[is_open], calendar)
            due = dates[:0] if table in _BY_EX_DATE else calendar.between(dates[0], dates[-1])
            missing = np.setdiff1d(due, dates)
            coverage.append((table, name, str(dates[0]), str(dates[-1]), len(rows), len(missing)))
            if not (table == "spot" and is_share(series.name)):  # Those are often suspended.
                findings += series.flag_days("missing days", missing, "sessions with no row")
            findings += _off_calendar(series, dates, is_open)
            if len(series.rows):
                findings += _within(series, tables["spot"], rules)
    return StoreCheck(
        calendar,
        pd.DataFrame(coverage, columns=["table", "series", "first", "last", "rows", "missing"]),
        tuple(sorted(findings, key=lambda finding: finding.level)),
    )


def _off_calendar(
    series: CheckedSeries, dates: np.ndarray, is_open: np.ndarray
) -> Iterator[Finding]:
    # Banks quote rates on days when the exchange is closed, and a month may end on one.
    is_percent = series.table in ("rates", "dividend_yields")
    is_usual = series.table == "futures" and series.calendar.spec.contracts.extended_hours
    level = "note" if is_percent or is_usual else "fault"
    treatment = (
        "move to the next session" if is_percent or series.table in _BY_EX_DATE else "leave out"
    )
    what = f"rows on closed days, which runs {treatment}"
    for found in series.flag_days("closed days", dates[~is_open], what, level):
        yield found._replace(days=np.unique(dates[~is_open]).astype(str).tolist())
    late = dates[series.calendar.is_provisional(dates)]
    yield from series.flag_days("provisional", late, "rows past the published calendar", "note")


def _impossible(market: Market | None, rules: Rules) -> Iterator[Finding]:
    """The rows that stop a run, and those that a user has vouched for."""
    if market is None:
        return
    alike: dict[tuple[Source, str, str], list[Impossible]] = {}
    for one in impossible_rows(market, market.series, rules):
        alike.setdefault((one.source, one.kind, one.what), []).append(one)
    for (source, kind, what), rows in alike.items():
        dates, codes = zip(*((pd.Timestamp(one.day), one.code) for one in rows), strict=True)
        named = {"contract": codes} if source.table in ("futures", "options") else {}
        one = CheckedSeries(*source, pd.DataFrame({"date": dates, **named}), market.calendar)
        for found in one.flag(kind, pd.Series(True, one.rows.index), what):
            yield found._replace(stops=True)
    for vouch in market.vouched:
        why = vouch.why and f", as: {vouch.why}"
        what = f"{vouch.code} was vouched for at {vouch.at}{why}"
        yield Finding("note", "vouched", vouch.table, vouch.series, 1, what, [vouch.day])


def _within(series: CheckedSeries, spot: pd.DataFrame, rules: Rules) -> Iterator[Finding]:
    if series.table == "spot":
        yield from check_spot(series)
        if index := rules.spec.price_index_of(series.name):
            closes = spot[spot["symbol"] == index].set_index("date")["close"]
            yield from _total_return(series, series.rows["date"].map(closes[closes > 0]), index)
        if is_continuous(series.name):
            what = "a continuous series, which can be forecast but not traded"
            yield Finding(
                "note", "continuous", series.table, series.name, len(series.rows), what, []
            )
    elif series.table == "futures":
        yield from check_futures(series, rules)
    elif series.table == "options":
        yield from check_options(series)


def _total_return(series: CheckedSeries, price: pd.Series, index: str) -> Iterator[Finding]:
    """The ratio to the price index only ever creeps up, so a wrong row sticks out of it."""
    accrued = (series.rows["close"].where(series.rows["close"] > 0) / price).dropna().map(np.log)
    cleaned = accrued.rolling(3, center=True).median().fillna(accrued)
    step = cleaned.diff()
    off = (accrued - cleaned).abs().clip(lower=-step.fillna(0))
    wrong = (off > _ROUNDING) & (off <= -LEAST_ACCRUAL)
    what = f"a return slightly off what {index} and dividends explain"
    return series.flag("total return", wrong.reindex(series.rows.index, fill_value=False), what)
