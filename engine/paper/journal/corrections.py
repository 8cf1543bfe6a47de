"""Where the store and the user's files have come to differ from the booked days."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from ....data import Market, Source
from ....data.funds.portfolio import is_portfolio
from ....data.market.market import MEMBERS, UNIVERSE
from ....data.market.series import Series, differing_days, fields_of, is_daily
from ....data.market.universe import whole_input
from ....wording import Message
from .database import Journal
from .market import record_series
from .members import changed_memberships, corrected_changes, member_sources, stored_sources
from .notices import days_named, some_symbols
from .portfolios import with_corrected_values, with_late_values

Corrections = Mapping[Source, Series]
"""For each series, the rows that take the place of those booked on their dates."""

_SIGNALS = {"inputs": "signals.input_revised", "forecasts": "signals.forecasts_revised"}
_LABELS = ("contract", "subject", "horizon", "type", "strike", "expiry")
# These follow from the other fields.
_DERIVED = ("last", "growth", "age", "estimated")
_COLUMNS = ["date", "kind", "name", "field", "was", "now"]


def corrections(seen: Market, fresh: Market, sources: Iterable[Source]) -> dict[Source, Series]:
    """Late values are among them. A day that `fresh` lacks is not: old rows may be dropped."""
    found, (first, last) = {}, (max(seen.days[0], fresh.days[0]), min(seen.today, fresh.today))
    for source in stored_sources(fresh, sources):
        if not (seen.has(source) and fresh.has(source)):
            continue
        if source == MEMBERS:
            if len((part := corrected_changes(seen, fresh)).dates):
                found[source] = part
            continue
        old, new = seen.series[source], fresh.series_of(source)
        if is_portfolio(new.rows):
            new = with_corrected_values(with_late_values(old, new), new)
        else:
            old, new = old.between(first, last), new.between(first, last)
        part = _differing(old, new)
        if len(part.dates) and len(_changed_days(old, part)):
            found[source] = part
    return found


def late_values(seen: Market, fresh: Market) -> dict[Source, Series]:
    """The portfolios' values that have come for days on which an estimate was booked."""
    found = {
        source: _differing(seen.series[source], with_late_values(seen.series[source], series))
        for source, series in fresh.series.items()
        if is_portfolio(series.rows) and seen.has(source)
    }
    return {source: part for source, part in found.items() if len(part.dates)}


def with_late(seen: Market, late: Corrections) -> Market:
    """The booked market, as it will be once `late` is recorded."""
    series = dict(seen.series)
    for source, part in late.items():
        rows = series[source].rows.copy()
        rows[seen.days.searchsorted(part.dates)] = part.rows
        series[source] = Series(seen.days, rows)
    return replace(seen, series=series)


def changed_figures(seen: Market, found: Corrections) -> pd.DataFrame:
    """`date, kind, name, field, was, now`: each figure that `found` changes."""
    parts = [_changed(seen, source, part) for source, part in found.items()]
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(columns=_COLUMNS)


def record_corrections(journal: Journal, seen: Market, found: Corrections) -> None:
    if found:
        record_series(journal, found)
        journal.append("corrections", changed_figures(seen, found))
        journal.add("amendments", through=seen.today)


def revision_notices(seen: Market, found: Corrections) -> Iterator[Message]:
    """A notice for each series with unapplied corrections, or for all of a panel's together."""
    members, groups = member_sources(seen), defaultdict[Source, list[Source]](list)
    for source in found:
        groups[UNIVERSE if source in members else whole_input(source)].append(source)
    for group, sources in groups.items():
        if group == MEMBERS:
            changes = changed_memberships(seen, found[group])
            symbols, day = some_symbols(changes["name"]), changes["date"].min().date()
            yield Message.of("paper.members_revised", symbols=symbols, day=day)
            continue
        dates = [_changed_days(seen.series[source], found[source]) for source in sources]
        days = days_named(np.unique(np.concatenate(dates)))
        if group == UNIVERSE:
            symbols = some_symbols(source.name for source in sources)
            yield Message.of("paper.member_prices_revised", symbols=symbols, days=days)
        elif group.table in _SIGNALS:
            yield Message.of(_SIGNALS[group.table], name=group.name, days=days)
        elif is_portfolio(found[group].rows):
            yield Message.of("paper.portfolio_revised", name=group.name, days=days)
        else:
            yield Message.of("paper.store_revised", source=group.message, days=days)


def _changed_days(old: Series, part: Series) -> np.ndarray:
    """The dates on which `part` changes a quoted figure, and not only those derived from them."""
    if not is_daily(part.rows):
        return _figures(Source(""), old, part)["date"].to_numpy("datetime64[D]")
    # The same answer without a table, since a revision may touch hundreds of members.
    quoted = [name for name in fields_of(part.rows) if name not in _DERIVED]
    was = np.isin(old.dates, part.dates)
    return differing_days(
        Series(old.dates[was], old.rows[was]), Series(part.dates, part.rows[quoted])
    )


def _differing(old: Series, new: Series) -> Series:
    """The rows of `new`, on the days when it has figures and they are others."""
    if new is old:
        return Series(new.dates[:0], new.rows[:0])
    taken = np.isin(new.dates, differing_days(old, new))
    if is_daily(new.rows):
        had_close = np.isin(new.dates, old.dates[np.isfinite(old.rows["close"])])
        taken &= np.isfinite(new.rows["close"]) | (np.isfinite(new.rows["last"]) & ~had_close)
    return Series(new.dates[taken], new.rows[taken])


def _changed(seen: Market, source: Source, part: Series) -> pd.DataFrame:
    if source == MEMBERS:
        return changed_memberships(seen, part).assign(kind=source.table, field="member")[_COLUMNS]
    return _figures(source, seen.series[source], part)


def _figures(source: Source, old: Series, part: Series) -> pd.DataFrame:
    shared = [name for name in fields_of(part.rows) if name in fields_of(old.rows)]
    labels = [name for name in _LABELS if name in shared]
    labels = labels[:1] if "contract" in labels else labels
    fields = [name for name in shared if part.rows[name].dtype.kind == "f"]
    fields = [name for name in fields if name not in (*_DERIVED, *labels)]

    def cells(series: Series, column: str) -> pd.DataFrame:
        is_on = np.isin(series.dates, part.dates)
        rows = pd.DataFrame(series.rows[is_on][[*labels, *fields]])
        name = pd.Series("" if "contract" in labels else source.name, rows.index, dtype=str)
        for label in labels:
            name = name + " " + rows[label].astype(str)
        rows = rows[fields].assign(date=series.dates[is_on], name=name.str.strip())
        rows["row"] = rows.groupby(["date", "name"]).cumcount()
        return rows.melt(["date", "name", "row"], var_name="field", value_name=column)

    both = cells(old, "was").merge(cells(part, "now"), "outer")
    differs = (both["was"] != both["now"]) & both[["was", "now"]].notna().any(axis="columns")
    return both[differs].assign(kind=source.table)[_COLUMNS]
