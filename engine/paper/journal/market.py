"""The market as a paper account has booked it."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ....data import Calendar, InputError, Market, Source
from ....data.exchange.calendar import to_day
from ....data.market.builder import market_of
from ....data.market.market import MEMBERS
from ....data.market.series import Panel, Series, blank_rows, fields_of, is_daily
from ...inputs.needs import sources_named
from ...setup.experiment import Experiment
from .database import Journal
from .members import new_changes, stored_sources

_DAY = np.dtype("datetime64[D]")
_BY_SYMBOL = ("spot", "dividend_yields", "options")
# The other series are written once more, which a few funds would not repay.
_FEWEST_TO_DROP = 20
# A row of `bars` of this kind is one day of many series, whose sources are its name, in JSON.
_CROSS_SECTION = "cross-section"


class Part(NamedTuple):
    """Some of one series' rows, as the journal has them."""

    layout: str
    dates: bytes
    rows: bytes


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
        "name": fresh.calendar.market,
        "sessions": fresh.calendar.sessions.tobytes(),
        "published_through": str(fresh.calendar.published_through),
    }
    if not calendar.items() <= journal.last("calendars").items():
        journal.add("calendars", **calendar)
    fresh, new = fresh.opening(seen.series if seen else ()), {}
    for source, series in fresh.series.items():
        first = seen.days[0] if seen and not seen.has(source) else days[0]
        new[source] = series.between(first, fresh.today)
    if seen and seen.has(MEMBERS):
        new[MEMBERS] = new_changes(seen, fresh)
        by_member = {*stored_sources(fresh, _panels(fresh))} - {MEMBERS}
        known = [source for source in new if source in by_member and seen.has(source)]
        _record_cross_sections(journal, {source: new.pop(source) for source in known})
    record_series(journal, new)


def _panels(market: Market) -> list[Source]:
    return [source for source, part in market.series.items() if isinstance(part, Panel)]


def _record_cross_sections(journal: Journal, series: Mapping[Source, Series]) -> None:
    """The members' new days. A row for each member and day would come to millions."""
    by_layout = defaultdict[str, list[Source]](list)
    for source in sorted(series):
        by_layout[_layout(series[source].rows)].append(source)
    for layout, sources in by_layout.items():
        table, name = np.column_stack([series[one].rows for one in sources]), json.dumps(sources)
        for day, rows in zip(series[sources[0]].dates, table, strict=True):
            part = Part(layout, day.tobytes(), rows.tobytes())
            journal.add("bars", kind=_CROSS_SECTION, name=name, **part._asdict())


def record_series(journal: Journal, series: Mapping[Source, Series]) -> None:
    """They take the place of any earlier rows on their dates, which stay in the journal."""
    bars = [
        (*source, _layout(part.rows), part.dates.tobytes(), part.rows.tobytes())
        for source, part in series.items()
        if source.table != "main" and not isinstance(part, Panel)
    ]
    journal.append("bars", pd.DataFrame(bars, columns=["kind", "name", "layout", "dates", "rows"]))


def drop_unused_series(journal: Journal, experiment: Experiment, seen: Market) -> Market:
    """Returns `seen` without the shares and funds that nothing reads, if it has many.

    Earlier versions recorded the whole store. From here on it is as if those had never been
    recorded, so one that is wanted later is taken from the store, whole.
    """
    if seen.has(MEMBERS):
        return seen
    unread = {s.name for s in seen.series if s.table == "spot" and not seen.spec.is_index(s.name)}
    unread -= {experiment.config.spot, *experiment.config.portfolios}
    unread -= {source.name for source in sources_named(experiment, seen)}
    if len(unread) < _FEWEST_TO_DROP or experiment.has_user_strategy:
        return seen
    for table in ("simulated", "real_fills", "opening", "orders"):
        unread -= {*journal.read_ever(table)["instrument"]}
    unread -= {*journal.read("dropped")["feed"]}
    if len(unread) < _FEWEST_TO_DROP:
        return seen
    kept = {
        source: part
        for source, part in seen.series.items()
        if source.table not in _BY_SYMBOL or source.name not in unread
    }
    journal.add("shelvings", bars=journal.count("bars"))
    record_series(journal, kept)
    return replace(seen, series=kept)


def first_seen(journal: Journal) -> Market | None:
    """As first seen, but for the corrections that were taken up. None before the first step."""
    booked = journal.read("days")
    if booked.empty:
        return None
    days, dropped = booked["date"].to_numpy(_DAY), journal.last("shelvings").get("bars", 0)
    parts = defaultdict[Source, list[Part]](list)
    for source, part in _parts(journal.rows("bars", f"rowid > {dropped:d}")):
        parts[source].append(part)
    quoted = {source: _joined(source_parts, days) for source, source_parts in parts.items()}
    market = market_of(journal_calendar(journal), days, quoted)
    return replace(market, synthetic=bool(booked["synthetic"].any()))


def journal_calendar(journal: Journal) -> Calendar:
    """The calendar as the last step knew it."""
    stored = journal.last("calendars")
    sessions = np.frombuffer(stored["sessions"], _DAY)
    return Calendar(sessions, to_day(stored["published_through"]), stored["name"])


def _parts(bars: Sequence[Any]) -> Iterator[tuple[Source, Part]]:
    """In the order written. Cross-sections of the same series come together, where they began.

    They only add days, so any correction of theirs still comes after them.
    """
    sections = defaultdict[tuple[str, str], list[Any]](list)
    for row in bars:
        if row.kind == _CROSS_SECTION:
            sections[row.name, row.layout].append(row)
    for row in bars:
        if row.kind != _CROSS_SECTION:
            yield Source(row.kind, row.name), Part(row.layout, row.dates, row.rows)
        elif run := sections.pop((row.name, row.layout), None):
            dates = b"".join(part.dates for part in run)
            table = np.frombuffer(b"".join(part.rows for part in run), _dtype(row.layout))
            for source, rows in zip(
                json.loads(row.name), table.reshape(len(run), -1).T, strict=True
            ):
                yield Source(*source), Part(row.layout, dates, rows.tobytes())


def _layout(rows: np.ndarray) -> str:
    return json.dumps(rows.dtype.descr)


def _dtype(layout: str) -> np.dtype:
    return np.dtype([*map(tuple, json.loads(layout))])


def _joined(parts: Sequence[Part], days: np.ndarray) -> Series:
    """One series in its newest layout, since an upgrade may have added a field."""
    arrays = [
        np.frombuffer(b"".join(part.rows for part in run), _dtype(layout))
        for layout, run in groupby(parts, key=lambda part: part.layout)
    ]
    layout = {name: kind for name, kind, *_ in arrays[-1].dtype.descr}
    if "distribution" in layout:
        layout["split"] = "<f8"
    dates = np.frombuffer(b"".join(part.dates for part in parts), _DAY)
    joined, start = blank_rows(len(dates), [*layout.items()]), 0
    for rows in arrays:
        for name in layout.keys() & fields_of(rows):
            joined[name][start : start + len(rows)] = rows[name]
        start += len(rows)
    latest = _latest_rows(dates, np.array([len(part.dates) for part in parts]) // _DAY.itemsize)
    dates, joined = dates[latest], joined[latest]
    if not is_daily(joined):
        return Series(dates, joined)
    daily, booked = blank_rows(len(days), joined.dtype), np.isin(dates, days)
    daily[days.searchsorted(dates[booked])] = joined[booked]
    return Series(days, daily)


def _latest_rows(dates: np.ndarray, lengths: np.ndarray) -> np.ndarray | slice:
    """Of rows that came in parts of these `lengths`, each date's latest, in the order of dates."""
    starts = np.cumsum(lengths[lengths > 0])[:-1]
    if (dates[starts] > dates[starts - 1]).all():
        return slice(None)
    order = np.argsort(dates, kind="stable")
    part, dates = np.repeat(np.arange(len(lengths)), lengths)[order], dates[order]
    return order[part == part[dates.searchsorted(dates, "right") - 1]]
