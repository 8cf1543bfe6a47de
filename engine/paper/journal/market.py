"""The market as a paper account first saw it, and where the store has since come to differ."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import groupby

import numpy as np
import pandas as pd

from ....data import Calendar, InputError, Market, Message, Source, to_day
from ....data.funds.portfolio import is_portfolio
from ....data.market.builder import market_of
from ....data.market.series import Series, blank_rows, differing_days, fields_of, is_daily
from .database import Journal
from .notices import days_named
from .portfolios import revised_days, with_chained_portfolios

_DAY = np.dtype("datetime64[D]")
_SIGNALS = {"inputs": "signals.input_revised", "forecasts": "signals.forecasts_revised"}


def record_market(journal: Journal, fresh: Market, seen: Market | None) -> None:
    """Adds the days after `seen`, and all of any series that is new."""
    if seen and fresh.days[0] > seen.tomorrow:
        raise InputError(
            f"The account's data ends on {seen.today}, and the store's begins on "
            f"{fresh.days[0]}. Import the days between."
        )
    days = fresh.days[fresh.days > seen.today] if seen else fresh.days
    journal.append("days", pd.DataFrame({"date": days, "synthetic": int(fresh.synthetic)}))
    calendar = {
        "name": fresh.calendar.name,
        "sessions": fresh.calendar.sessions.tobytes(),
        "published_through": str(fresh.calendar.published_through),
    }
    if not calendar.items() <= journal.last("calendars").items():
        journal.add("calendars", **calendar)
    fresh, new = fresh.opening(seen.series if seen else ()), {}
    for source, series in with_chained_portfolios(fresh, seen).series.items():
        first = seen.days[0] if seen and not seen.has(source) else days[0]
        new[source] = series.between(first, fresh.today)
    record_series(journal, new)


def record_series(journal: Journal, series: Mapping[Source, Series]) -> None:
    bars = [
        (*source, json.dumps(one.rows.dtype.descr), one.dates.tobytes(), one.rows.tobytes())
        for source, one in series.items()
        if source.table != "main"
    ]
    journal.append("bars", pd.DataFrame(bars, columns=["kind", "name", "layout", "dates", "rows"]))


def first_seen(journal: Journal) -> Market | None:
    """None before the first step."""
    booked = journal.read("days")
    if booked.empty:
        return None
    days, bars = booked["date"].to_numpy(_DAY), journal.read("bars")
    quoted = {
        Source(str(table), str(name)): _joined(parts, days)
        for (table, name), parts in bars.groupby(["kind", "name"], sort=False)
    }
    market = market_of(journal_calendar(journal), days, quoted)
    return replace(market, synthetic=bool(booked["synthetic"].any()))


def journal_calendar(journal: Journal) -> Calendar:
    """The calendar as the last step knew it."""
    stored = journal.last("calendars")
    sessions = np.frombuffer(stored["sessions"], _DAY)
    return Calendar(sessions, to_day(stored["published_through"]), stored["name"])


def revisions(seen: Market, fresh: Market, sources: Iterable[Source]) -> Iterator[Message]:
    """For each of `sources`, the booked days on which the store no longer agrees."""
    first, last = max(seen.days[0], fresh.days[0]), min(seen.today, fresh.today)
    for source in sources:
        if source.table == "main" or not (seen.has(source) and fresh.has(source)):
            continue
        old, new = (market.series[source].between(first, last) for market in (seen, fresh))
        if source.table in _SIGNALS:
            if len(days := _restated_days(old, new)):
                yield Message.of(_SIGNALS[source.table], name=source.name, days=days_named(days))
        elif is_portfolio(new.rows):
            if len(days := revised_days(old, new)):
                yield Message.of("paper.portfolio_revised", name=source.name, days=days_named(days))
        elif len(days := differing_days(old, new)):
            yield Message.of("paper.store_revised", source=source.message, days=days_named(days))


def _restated_days(old: Series, new: Series) -> np.ndarray:
    """Where a user's file has a number that was not seen. Its older rows may well be dropped."""
    names = [
        name for name in ("subject", "horizon", "given", "close") if name in fields_of(new.rows)
    ]
    seen, now = (
        pd.DataFrame(one.rows[names]).assign(date=one.dates).dropna() for one in (old, new)
    )
    rows = now.merge(seen, "left", indicator=True)
    return np.unique(rows["date"][rows["_merge"] == "left_only"].to_numpy(_DAY))


def _joined(parts: pd.DataFrame, days: np.ndarray) -> Series:
    """One series in its newest layout, since an upgrade may have added a field."""
    runs = groupby(zip(parts["layout"], parts["rows"], strict=True), key=lambda part: part[0])
    arrays = [
        np.frombuffer(b"".join(rows for _, rows in run), list(map(tuple, json.loads(layout))))
        for layout, run in runs
    ]
    layout = {name: kind for name, kind, *_ in arrays[-1].dtype.descr}
    if "distribution" in layout:
        layout["split"] = "<f8"
    dates = np.frombuffer(b"".join(parts["dates"]), _DAY)
    joined, start = blank_rows(len(dates), [*layout.items()]), 0
    for rows in arrays:
        for name in layout.keys() & fields_of(rows):
            joined[name][start : start + len(rows)] = rows[name]
        start += len(rows)
    if not is_daily(joined):
        return Series(dates, joined)
    daily, booked = blank_rows(len(days), joined.dtype), np.isin(dates, days)
    daily[days.searchsorted(dates[booked])] = joined[booked]
    return Series(days, daily)
