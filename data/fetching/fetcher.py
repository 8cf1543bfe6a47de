"""Fills a store with what the bundled configs need, and afterwards with what is new."""

from collections.abc import Mapping
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from ...wording import Message
from ..errors import InputError
from ..exchange.calendar import Day, to_day
from ..exchange.spec import load_spec
from ..importing.importer import ImportResult
from ..market.market import Source
from ..store import Store
from .cffex_files import CFFEX, LISTINGS, ExchangeFiles
from .collection import Collection, Progress
from .daily_series import DailySeries, quotes_of
from .downloads import Downloader, Site
from .quote_sites import SITES
from .supplier import Supplier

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
    only: Origin | None = None,
    replace: bool = False,
    mirror: str | None = None,
    cffex_url: str | None = None,
    downloader: Downloader | None = None,
) -> ImportResult:
    """Downloads the sessions that the store lacks, from the last published one backwards.

    `series` are those to keep up, each from its own first day. One that no site has is left out.
    Stored values stand unless `replace` is set, and with a `start` that asks again for the
    sessions that the store holds. What arrives is saved even if something else fails; the
    failures are then raised as one IncompleteFetch. `mirror` stands in for every site, and
    `cffex_url` for the exchange's. `progress` gets a source, its days done, and its total.
    """
    target = Store(store)
    calendar = target.calendar_settings().build()
    if calendar.name != _MARKET:
        raise InputError(f"Only Chinese data is fetched, and '{store}' follows {calendar.name}.")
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
    for supplier in suppliers_of(series, only):
        try:
            job.take(supplier)
        except InputError as error:
            job.faults.append(Message.of("names.about", subject=supplier.name, text=str(error)))
    counts = pd.concat([one.tables for one in job.saved] or [_NO_COUNTS]).groupby("table").sum()
    if job.faults:
        late = len(sessions) and calendar.is_provisional(sessions[-1])
        raise _incomplete(job, int(counts["added"].sum()), calendar.caveat if late else None)
    notes = [*job.notes, *(note for one in job.saved for note in one.notes)]
    return ImportResult(counts, notes=tuple(dict.fromkeys(notes)))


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
