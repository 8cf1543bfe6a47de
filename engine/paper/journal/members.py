"""A universe's membership as it was booked, set against what its file says now."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from ....data import Market, Source
from ....data.market.market import MEMBERS, UNIVERSE
from ....data.market.series import Panel, Series
from ....data.market.universe import input_of, member_symbols, membership


def member_sources(market: Market) -> set[Source]:
    """The bars of every symbol that has been a member, whether or not the market has them."""
    return {Source("spot", symbol) for symbol in member_symbols(market.series)}


def stored_sources(market: Market, sources: Iterable[Source]) -> list[Source]:
    """`sources`, with each panel replaced by the series from which it is derived."""
    found, symbols = list[Source](), member_symbols(market.series)
    for source in sources:
        if source == UNIVERSE:
            found += [MEMBERS, *(Source("spot", symbol) for symbol in symbols)]
        elif isinstance(market.series.get(source), Panel):
            found += [input_of(source.name, symbol) for symbol in symbols]
        else:
            found.append(source.stored)
    return [*dict.fromkeys(found)]


def new_changes(seen: Market, fresh: Market) -> Series:
    """Who joins or leaves after `seen`. A change that came late counts from the first new day."""
    first = fresh.days[fresh.days > seen.today][0]
    was, now = _on_day(seen, seen.today), _on_day(fresh, first)
    symbols = sorted(was ^ now)
    later = fresh.series[MEMBERS].between(first + 1, fresh.today).rows
    rows = np.concatenate([np.array([(first, k, k in now) for k in symbols], later.dtype), later])
    return Series(rows["date"], rows)


def corrected_changes(seen: Market, fresh: Market) -> Series:
    """Rows to replace those booked on their dates, so that each day has the members of `fresh`.

    A booked change that is no longer true is overwritten with that symbol's true state. A
    list with no dates says nothing of the past, so it corrects nothing.
    """
    days, old = _shared_days(seen, fresh), seen.series[MEMBERS].rows
    was, now = _tables(days, seen.series[MEMBERS], fresh.series[MEMBERS])
    wrong = np.flatnonzero((was != now).any(axis="columns"))
    if not len(wrong) or (fresh.series[MEMBERS].dates == fresh.days[0]).all():
        return Series(old["date"][:0], old[:0])
    written = now != pd.concat([was.iloc[:1], now.iloc[:-1]]).to_numpy()
    booked = old[np.isin(old["date"], days)]
    marks = written.to_numpy(copy=True)
    marks[days.searchsorted(booked["date"]), now.columns.searchsorted(booked["symbol"])] = True
    marks[: wrong[0]] = False
    states = now.to_numpy()
    rows = np.array(
        [(days[d], now.columns[s], states[d, s]) for d, s in np.argwhere(marks)], old.dtype
    )
    return Series(rows["date"], rows)


def changed_memberships(seen: Market, part: Series) -> pd.DataFrame:
    """`date, name, was, now`, with 1 for a member, on the first day of each spell that changes."""
    old = seen.series[MEMBERS]
    rows = np.concatenate([old.rows[~np.isin(old.dates, part.dates)], part.rows])
    rows = rows[np.argsort(rows["date"], kind="stable")]
    was, now = _tables(seen.days, old, Series(rows["date"], rows))
    differs = (was != now).to_numpy()
    day, column = np.nonzero(differs & np.diff(differs, axis=0, prepend=False))
    states = now.to_numpy(float)[day, column]
    return pd.DataFrame(
        {"date": seen.days[day], "name": now.columns[column], "was": 1 - states, "now": states}
    )


def first_panel_change(
    seen: Market, market: Market, corrected: dict[Source, np.datetime64]
) -> np.datetime64 | None:
    """The first booked day on which a model would now be shown another universe, if any.

    `corrected` has each corrected series' first day. A symbol is not shown before it joins.
    """
    joined = [
        dict(zip(panel.symbols, panel.joined, strict=True))
        for panel in (seen.series.get(UNIVERSE), market.as_of(seen.today).series.get(UNIVERSE))
        if isinstance(panel, Panel)
    ]
    if len(joined) < 2:
        return None
    days = [day for _, day in joined[0].items() ^ joined[1].items()]
    days += [corrected[MEMBERS]] if MEMBERS in corrected else []
    days += [
        max(corrected[Source("spot", symbol)], day)
        for symbol, day in joined[1].items()
        if Source("spot", symbol) in corrected
    ]
    return min(days, default=None)


def _on_day(market: Market, day: np.datetime64) -> set[str]:
    changes = market.series[MEMBERS].between(market.days[0], day).rows
    states = dict(zip(changes["symbol"].tolist(), changes["member"], strict=True))
    return {symbol for symbol, is_member in states.items() if is_member}


def _shared_days(seen: Market, fresh: Market) -> np.ndarray:
    return seen.days[(seen.days >= fresh.days[0]) & (seen.days <= fresh.today)]


def _tables(days: np.ndarray, *changes: Series) -> list[pd.DataFrame]:
    """Each membership as day by symbol, with the same columns."""
    found = [membership(change, days) for change in changes]
    symbols = np.unique(np.concatenate([names for names, _ in found]))
    return [
        pd.DataFrame(member, columns=names).reindex(columns=symbols, fill_value=False)
        for names, member in found
    ]
