"""Fills a store with what the bundled configs need, and afterwards with what is new."""

from collections.abc import Container, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from ...wording import Message
from ..errors import InputError
from ..exchange.calendar import Day, to_day
from ..exchange.codes import is_listed, is_share, normal_code
from ..exchange.spec import load_spec
from ..importing.importer import ImportResult
from ..market.market import Source
from ..reading.sheets import Tabular
from ..signals.members import read_members
from ..store import Store
from ..text import some
from .cffex_files import CFFEX, LISTINGS, ExchangeFiles
from .collection import Collection, Progress
from .daily_series import DailySeries, quotes_of
from .downloads import Downloader, Site
from .quote_sites import SITES
from .shares import Span, take_shares
from .supplier import Supplier
from .yahoo import take_from_yahoo, ticker_of

_MARKET = "XSHG"
Origin = Literal["cffex", "akshare"]
"""The exchange, or the rest: the sites that the akshare package also reads."""

_FIRST_DAY = "2009-01-01"
_INDICES = ("000300", "000016", "000905", "000852")
_BUNDLED: Mapping[Source, Day] = {
    **LISTINGS,
    **{
        Source("spot", code): _FIRST_DAY
        for index in _INDICES
        for code in (index, load_spec(_MARKET).total_return_symbol(index))
    },
    Source("spot", "510050"): _FIRST_DAY,
    Source("spot", "510300"): "2012-05-28",
    Source("rates"): _FIRST_DAY,
}
_PUBLISHED_BY, _SETTLED_AFTER = pd.Timedelta(hours=18), np.timedelta64(3, "D")
# A share that leaves the universe while it is suspended is sold only when it trades again.
_AFTER_LEAVING, _STILL_A_MEMBER = np.timedelta64(365, "D"), to_day("9999-12-31")
_NO_COUNTS = pd.DataFrame({"read": 0, "added": 0, "changed": 0}, pd.Index([], name="table"))


class IncompleteFetch(InputError):
    """Something did not arrive. All that did is saved."""

    faults: tuple[Message, ...] = ()


def fetch(
    store: str | Path,
    progress: Progress | None = None,
    *,
    start: Day | None = None,
    end: Day | None = None,
    series: Mapping[Source, Day] = _BUNDLED,
    universe: Tabular | Sequence[str] | None = None,
    yahoo: Sequence[str] | None = None,
    only: Origin | None = None,
    replace: bool = False,
    mirror: str | None = None,
    cffex_url: str | None = None,
    downloader: Downloader | None = None,
) -> ImportResult:
    """Downloads the sessions that the store lacks, from the last published one backwards.

    What arrives is saved even if something else fails. The failures are then raised together.

    Parameters
    ----------
    store
        The store's folder, which is made if need be.
    progress
        Is called with a source's name, the steps done, and the steps in all.
    start, end
        The first and the last day to fetch.
    series
        The Chinese series to keep up, each from its own first day. One that no site has is left
        out. By default, those of the bundled configs.
    universe
        Members to fetch as well, as a config's `universe` gives them. Those outside China come
        from Yahoo.
    yahoo
        Tickers to download from Yahoo, in place of `series`. The members then come from there too.
    only
        `cffex` for the exchange's files alone, or `akshare` for all the rest.
    replace
        Whether downloaded values overwrite stored ones. With a `start`, the sessions that the
        store holds are also asked for again.
    mirror, cffex_url
        An address that stands in for every Chinese site, or for the exchange's.
    downloader
        The pace and the retries of requests to those sites.

    Examples
    --------
    >>> fetch("us", yahoo=["SPY", "AAPL"], start="2015-01-01").tables  # doctest: +SKIP
    """
    target = Store(store)
    calendar = target.calendar_settings().build()
    spans = {} if universe is None else _member_spans(universe)
    if spans and (calendar.name != _MARKET or not any(map(is_listed, spans))):
        yahoo = yahoo or []
    if yahoo is None and calendar.name != _MARKET:
        raise InputError(
            f"'{store}' follows {calendar.name}, whose prices come from Yahoo. Name the symbols, "
            "as in `yahoo=['SPY']`."
        )
    if start and end and to_day(start) > to_day(end):
        raise InputError(f"The start, {to_day(start)}, is after the end, {to_day(end)}.")
    latest = last_published(pd.Timestamp.now("UTC"))
    sessions = calendar.between(start or _FIRST_DAY, min(to_day(end or latest), latest))
    job = Collection(
        target,
        sessions,
        (downloader or Downloader()).through(_mirrors(mirror, cffex_url)),
        progress or (lambda step, done, total: None),
        "replace" if replace else "keep",
        again=replace and start is not None,
        unsettled_from=latest - _SETTLED_AFTER,
    )
    former = {symbol for symbol, (_, last) in spans.items() if last < _STILL_A_MEMBER}
    if yahoo is None:
        _take_chinese(job, series, spans, former, only)
    else:
        take_from_yahoo(job, _tickers(yahoo, spans), former, start, end)
    counts = pd.concat([saved.tables for saved in job.saved] or [_NO_COUNTS]).groupby("table").sum()
    if job.faults:
        late = len(sessions) and calendar.is_provisional(sessions[-1])
        raise _incomplete(job, int(counts["added"].sum()), calendar.caveat if late else None)
    notes = [*job.notes, *(note for saved in job.saved for note in saved.notes)]
    return ImportResult(counts, notes=tuple(dict.fromkeys(notes)))


def _member_spans(universe: Tabular | Sequence[str]) -> dict[str, Span]:
    """The days wanted of each member. Models also read the years before it joined."""
    spells = read_members(universe)
    ends = spells["to"].to_numpy("datetime64[D]") + _AFTER_LEAVING
    ends = np.where(np.isnat(ends), _STILL_A_MEMBER, ends)
    symbols = spells["symbol"].to_numpy(str)
    return {str(s): (to_day(_FIRST_DAY), ends[symbols == s].max()) for s in dict.fromkeys(symbols)}


def _take_chinese(
    job: Collection,
    series: Mapping[Source, Day],
    members: Mapping[str, Span],
    former: Container[str],
    only: Origin | None,
) -> None:
    series = {Source("spot", symbol): first for symbol, (first, _) in members.items()} | {**series}
    spans = {
        s.name: (to_day(day), _STILL_A_MEMBER) for s, day in series.items() if s.table == "spot"
    }
    shares = {name: span for name, span in {**spans, **members}.items() if is_share(name)}
    steps = [
        (supplier.name, partial(job.take, supplier)) for supplier in suppliers_of(series, only)
    ]
    steps += [("shares", partial(take_shares, job, shares, former))] * (only != "cffex")
    for name, step in steps:
        try:
            step()
        except InputError as error:
            job.faults.append(Message.of("names.about", subject=name, text=str(error)))
    if left := [s for s in members if s not in shares and not quotes_of(Source("spot", s))]:
        job.notes.append(f"{some(left)}: no site has these members, so import their prices")


def _tickers(named: Sequence[str], members: Mapping[str, Span]) -> dict[str, str]:
    """By the store's symbol, Yahoo's."""
    tickers = {symbol: ticker_of(symbol) for symbol in members}
    for ticker in [named] if isinstance(named, str) else named:
        if not (symbol := normal_code(ticker)):
            raise InputError(f"'{ticker}' cannot be a ticker. Give each by itself.")
        tickers[symbol] = ticker.strip().upper()
    if not tickers:
        raise InputError("Name the symbols to download from Yahoo, as in `yahoo=['SPY']`.")
    return tickers


def suppliers_of(series: Mapping[Source, Day], only: Origin | None = None) -> list[Supplier]:
    since = {source: to_day(day) for source, day in series.items()}
    listed = {source: day for source, day in since.items() if source in LISTINGS}
    exchange = [ExchangeFiles(listed)] if listed and only != "akshare" else []
    others = [DailySeries(source, day) for source, day in since.items() if quotes_of(source)]
    return [*exchange, *([] if only == "cffex" else others)]


def last_published(now: pd.Timestamp) -> np.datetime64:
    """The last day whose files should be out: today from the evening on, Beijing time."""
    return to_day((now.tz_convert(load_spec(_MARKET).time_zone) - _PUBLISHED_BY).date())


def _mirrors(every: str | None, cffex: str | None) -> dict[Site, str]:
    urls: dict[Site, str | None] = {**dict.fromkeys(SITES, every), CFFEX: cffex or every}
    mirrors = {site: url.strip() for site, url in urls.items() if url}
    if not all(url.lower().startswith(("http://", "https://")) for url in mirrors.values()):
        raise InputError("A mirror must be an address that begins with http:// or https://.")
    return mirrors


def _incomplete(job: Collection, added: int, caveat: Message | None) -> IncompleteFetch:
    rest = "so are the values replaced" if job.again else "the next fetch goes on from there"
    error = IncompleteFetch(
        "\n  ".join(["The fetch is incomplete:", *map(str, job.faults)])
        + f"\nThe {added:,} new rows that arrived are saved, and {rest}. "
        "If the exchange was closed on one of these days, say so with: "
        "`set_calendar(store, holidays=FILE)`" + (f"\nNote that {caveat}" if caveat else "")
    )
    error.faults = tuple(job.faults)
    return error
