"""An index, a fund or the overnight rate, from the first of its sites that has the days."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..exchange.codes import CODES, is_index
from ..importing.reading import Reading
from ..importing.row_routing import read_sheet
from ..market.market import Source
from ..reading.dates_numbers import Hints
from ..reading.sheets import sheet_of
from ..tables import TABLES
from ..wording.messages import Message
from . import quote_sites as sites
from .downloads import Downloader, DownloadError
from .supplier import Outcome, Tables

# Asking this much further each way shows whether a day without a row is a gap or is not out yet.
# It also leaves outside a false row that the index publisher may date on the first day asked for.
_MARGIN = np.timedelta64(15, "D")
_NEWEST_SPAN, _ANY_SPAN = np.timedelta64(30, "D"), np.timedelta64(36_500, "D")


def quotes_of(source: Source) -> tuple[sites.Quotes, ...]:
    """Where a series can be had, the best first. A share cannot, for want of its dividends."""
    if source.table == "rates":
        return (sites.eastmoney_shibor,)
    if source.table != "spot":
        return ()
    if _is_fund(source.name):
        return sites.tencent_fund, sites.eastmoney_fund
    is_shenzhens = source.name.startswith("399")
    return (sites.csindex_index,) if is_index(source.name) and not is_shenzhens else ()


@dataclass(frozen=True)
class DailySeries:
    source: Source
    since: np.datetime64

    @property
    def name(self) -> str:
        return self.source.name or "SHIBOR"

    def lacking(self, sessions: np.ndarray, tables: Tables) -> np.ndarray:
        table, name = self.source
        rows = tables(table, name)
        held = rows["date"][TABLES[table].series_names(rows) == name].to_numpy("datetime64[D]")
        return np.setdiff1d(sessions[sessions >= self.since], held)

    def read(self, days: np.ndarray, downloader: Downloader) -> Iterator[Outcome]:
        """The newest days get a request of their own, which no fault in the history can spoil."""
        span, payouts = _NEWEST_SPAN, None
        while len(days):
            near = (days <= days[0]) & (days >= days[0] - span)
            page, days = days[near], days[~near]
            span = _ANY_SPAN if is_index(self.source.name) else sites.DAYS_A_PAGE
            try:
                # A fund's price on an ex-date, without the payment, would be booked as a loss.
                payouts = self._distributions(downloader) if payouts is None else payouts
            except DownloadError as error:
                yield Outcome(np.concatenate([page, days]), error)
                return
            for answered, answer in self._from_any_site(page, downloader):
                is_error = isinstance(answer, DownloadError)
                yield Outcome(answered, answer if is_error else [*answer, *payouts])
                payouts = payouts if is_error else []

    def _distributions(self, downloader: Downloader) -> list[Reading]:
        if not _is_fund(self.source.name):
            return []
        request, read = sites.sina_distributions(self.source.name)
        return [downloader.get(request, lambda raw: self._reading(request.site.name, read(raw)))]

    def _from_any_site(self, days: np.ndarray, downloader: Downloader) -> Iterator[Outcome]:
        reasons = []
        for quotes in quotes_of(self.source):
            page = quotes(self.source.name, days.min() - _MARGIN, days.max() + _MARGIN)
            try:
                readings, dates = self._get(page, days.min(), days.max(), downloader)
            except DownloadError as error:
                reasons.append(error.reason)
                continue
            if (given := (days >= dates.min()) & (days <= dates.max())).any():
                yield Outcome(days[given], readings)
            if given.all():
                return
            days = days[~given]
            ends = page.request.site.says("fetching.ends", day=dates.max())
            begins = page.request.site.says("fetching.begins", day=dates.min())
            reasons.append(ends if days.max() > dates.max() else begins)
        yield Outcome(days, DownloadError(Message.joined("fetching.both", reasons)))

    def _get(
        self, page: sites.Page, first: np.datetime64, last: np.datetime64, downloader: Downloader
    ) -> tuple[list[Reading], np.ndarray]:
        """The rows from `first` to `last`, and all the dates in the reply."""
        site = page.request.site

        def read(raw: bytes) -> tuple[list[Reading], np.ndarray]:
            rows = page.read(raw)
            if rows.empty:
                raise DownloadError(site.says("fetching.empty"))
            dates = pd.to_datetime(rows["date"].astype(str)).to_numpy("datetime64[D]")
            rows = rows[(dates >= first) & (dates <= last)]
            return [self._reading(site.name, rows)] if len(rows) else [], dates

        return downloader.get(page.request, read)

    def _reading(self, site: str, rows: pd.DataFrame) -> Reading:
        symbol = None if "symbol" in rows else self.source.name
        hints = Hints(symbol, decimal="point", rates="percent", volumes="units")
        return read_sheet(sheet_of(f"{self.name} from {site}", rows), hints)


def _is_fund(symbol: str) -> bool:
    return bool(re.fullmatch(CODES["ticks"]["fund"]["codes"], symbol))
