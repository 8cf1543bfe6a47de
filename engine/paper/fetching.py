"""An evening's download: the series that an account reads, on the days that it has yet to book."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ...data import InputError, Market, Source, Store, fetch
from ...data.exchange.calendar import Day, to_day
from ...data.fetching.collection import tables_of
from ...data.fetching.fetcher import IncompleteFetch, suppliers_of
from ...data.market.gaps import MAX_PRICE_AGE
from ...data.market.market import MEMBERS, UNIVERSE
from ...data.signals.members import read_members
from ...wording import Message
from ..forecasting.walk_forward import Progress
from ..inputs.needs import pooled_sources, required_sources, sources_named
from ..inputs.opening import Data
from .account import PaperAccount
from .journal.members import member_sources


def fetch_for(
    paper: PaperAccount,
    store: Data,
    until: Day | None,
    accept_gaps: bool,
    progress: Progress,
    mirrors: Mapping[str, Any],
) -> list[Message]:
    """Returns what failed. That is only a warning, since it may not be needed tonight."""
    if not isinstance(store, str | Path):
        raise InputError("This account has no store to fetch into. Drop `fetch=True`.")
    known, faults = paper.seen or Store(store).market(), []
    first = paper.seen.today + 1 if paper.seen else to_day(paper.start)
    series = {source: _since(source, paper, known, first) for source in _read(paper, known)}
    try:
        fetch(store, progress, end=until, series=series, **mirrors)
    except IncompleteFetch as error:
        faults = [*error.faults]
    if not accept_gaps:
        last = min(to_day(day) for day in (until, paper.journal.clock.last_closed_day()) if day)
        _refuse_long_holes(paper, known, Store(store), known.calendar.between(first, last), faults)
    return faults


def _read(paper: PaperAccount, known: Market) -> list[Source]:
    """As the store has them. Options and pooled products are kept up, and not begun."""
    config, pooled = paper.experiment.config, pooled_sources(paper.experiment, known)
    named = sources_named(paper.experiment, known)
    if config.universe is not None:
        optional = member_sources(known) - {*required_sources(paper.experiment, known)}
        optional |= {MEMBERS, UNIVERSE}
        named = [one for one in named if one not in optional] + _members(paper, known)
    sources = [source.stored for source in named if source not in pooled or known.has(source)]
    # A yield comes from the total-return index, and intervals read the spot's options.
    spec = known.spec
    paying = [s.name for s in sources if s.table == "dividend_yields" and spec.is_index(s.name)]
    sources += [Source("spot", code) for i in paying for code in (i, spec.total_return_symbol(i))]
    sources += [Source("options", symbol) for symbol in paper.experiment.underlyings]
    return [
        source
        for source in dict.fromkeys(sources)
        if source.name not in config.portfolios and (source.table != "options" or known.has(source))
    ]


def _members(paper: PaperAccount, known: Market) -> list[Source]:
    """All that are or were members, less any that has left, has stopped trading and is not held."""
    spells, first = read_members(paper.experiment.config.members), to_day(paper.start)
    first = paper.seen.today if paper.seen else first
    symbols = {*spells["symbol"][~(spells["to"] < first)]}
    symbols |= {
        row.instrument for row in paper.journal.rows("positions", date=paper.booked_through)
    }
    sources = sorted(
        {Source("spot", symbol) for symbol in spells["symbol"]} | member_sources(known)
    )
    return [
        source
        for source in sources
        if source.name in symbols
        or (known.has(source) and np.isfinite(known.rows(source)["last"][-1]))
    ]


def _since(source: Source, paper: PaperAccount, known: Market, first: np.datetime64) -> Day:
    """The journal takes a series whole when it first sees it, and after that only new days."""
    if not known.has(source):
        return known.days[0]
    if paper.seen:
        return first
    series = known.series_of(source)
    quoted = series.dates[np.isfinite(series.rows["close"])]
    return min(first, quoted[-1] + 1) if len(quoted) else known.days[0]


def _refuse_long_holes(
    paper: PaperAccount, known: Market, store: Store, sessions: np.ndarray, faults: list[Message]
) -> None:
    """The newest days come first, so a download that breaks off leaves a hole to book across.

    As in a run, only an index and its futures count, since a fund can be suspended.
    """
    if len(sessions) <= MAX_PRICE_AGE + 1:
        return
    tables = tables_of(store)
    never_stop = {
        source.stored: sessions[0]
        for source in required_sources(paper.experiment, known)
        if source.stored.table == "futures"
        or (source.table == "spot" and known.spec.is_index(source.name))
    }
    for supplier in suppliers_of(never_stop):
        held = np.flatnonzero(~np.isin(sessions, supplier.missing_days(sessions, tables)))
        before = np.diff(held, prepend=-1) - 1
        if (longest := before.max(initial=0)) > MAX_PRICE_AGE:
            end = held[before.argmax()]
            raise InputError(
                f"Nothing was booked, since {supplier.name} lacks {longest:,} sessions from "
                f"{sessions[end - longest]} to {sessions[end - 1]}. Step again with `fetch=True`, "
                "import them, or book across them with `accept_gaps=True`."
                + "".join(f"\n  {fault}" for fault in faults)
            )
