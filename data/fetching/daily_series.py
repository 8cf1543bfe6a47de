"""An index, a fund or the overnight rate, from the first of its sites that has the days."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...wording import Message
from ..exchange.codes import CODES, is_index
from ..importing.parsed_sheet import ParsedSheet
from ..importing.row_routing import read_sheet
from ..market.market import Source
from ..reading.dates_numbers import FormatHints
from ..reading.sheets import sheet_of
from ..tables import TABLES
from . import quote_sites as sites
from .downloads import Blocked, Downloader, DownloadError
from .supplier import Outcome, Tables

# Asking this much further each way shows whether a day without a row is a gap or is not out yet.
# It also leaves outside a false row that the index publisher may date on the first day asked for.
_MARGIN = np.timedelta64(15, "D")
_NEWEST_SPAN = np.timedelta64(30, "D")
_NO_ACTIONS = pd.DataFrame({"date": np.array([], "datetime64[D]"), "cash": 0.0, "split": 1.0})


def quotes_of(source: Source) -> tuple[sites.Quotes, ...]:
    """Where a series can be had, the best first. A share is left to `shares.py`."""
    if source.table == "rates":
        return (sites.eastmoney_shibor,)
    if source.table != "spot":
        return ()
    code, bars = source.name, (sites.tencent_bars, sites.eastmoney_bars)
    if _is_fund(code) or (is_index(code) and code.startswith("399")):
        return bars
    # The publisher bans a client that asks often, and it alone has the total-return indices.
    return (*(bars if code.isdigit() else ()), sites.csindex_index) if is_index(code) else ()


@dataclass(frozen=True)
class DailySeries:
    source: Source
    since: np.datetime64

    @property
    def name(self) -> str:
        return self.source.name or "SHIBOR"

    def missing_days(self, sessions: np.ndarray, tables: Tables) -> np.ndarray:
        table, name = self.source
        rows = tables(table, name)
        held = rows["date"][TABLES[table].series_names(rows) == name].to_numpy("datetime64[D]")
        return np.setdiff1d(sessions[sessions >= self.since], held)

    def read(self, days: np.ndarray, downloader: Downloader) -> Iterator[Outcome]:
        """Each site is asked for the days that those before it did not give."""
        if not len(days):
            return
        try:
            # A fund's price on an ex-date, without the payment or the split, would be a false move.
            actions = self._actions(downloader)
        except DownloadError as error:
            yield Outcome(days, error)
            return
        payouts = [self._stated("distributions", actions[actions["cash"] > 0])]
        errors: list[DownloadError] = []
        for quotes in quotes_of(self.source):
            missing, failures = days[:0], []
            for page in _pages(days, quotes):
                received, parsed_sheets, failure = self._get(quotes, page, actions, downloader)
                if len(received):
                    yield Outcome(received, [*parsed_sheets, *payouts])
                    payouts = []
                missing = np.append(missing, page[~np.isin(page, received)])
                failures += [failure] if failure else []
            if not len(days := missing):
                return
            errors.append(failures[0])
        reason = Message.joined("fetching.both", [error.reason for error in errors])
        yield Outcome(days, (Blocked if isinstance(errors[-1], Blocked) else DownloadError)(reason))

    def _actions(self, downloader: Downloader) -> pd.DataFrame:
        is_fund = _is_fund(self.source.name)
        return downloader.get(*sites.sina_actions(self.source.name)) if is_fund else _NO_ACTIONS

    def _get(
        self, quotes: sites.Quotes, days: np.ndarray, actions: pd.DataFrame, downloader: Downloader
    ) -> tuple[np.ndarray, list[ParsedSheet], DownloadError | None]:
        """The days that the reply spans, their rows, and why it lacks any others."""
        first, last = days.min(), days.max()
        page = quotes(self.source.name, first - _MARGIN, last + _MARGIN)
        site = page.request.site

        def read(raw: bytes) -> tuple[list[ParsedSheet], np.ndarray]:
            rows = page.read(raw)
            if rows.empty:
                raise DownloadError(site.message("fetching.empty"))
            dates = pd.to_datetime(rows["date"].astype(str)).to_numpy("datetime64[D]")
            splits = _on_ex_dates(actions[actions["split"] != 1], rows.set_axis(dates))
            splits = self._stated("splits", splits[splits["date"].between(first, last)])
            rows = rows[(dates >= first) & (dates <= last)]
            return [self._reading(site.name, rows), splits] if len(rows) else [], dates

        try:
            parsed_sheets, dates = downloader.get(page.request, read)
        except DownloadError as error:
            return days[:0], [], error
        received = days[(days >= dates.min()) & (days <= dates.max())]
        ends = site.message("fetching.ends", day=dates.max())
        why = ends if last > dates.max() else site.message("fetching.begins", day=dates.min())
        return received, parsed_sheets, DownloadError(why) if len(received) < len(days) else None

    def _stated(self, table: str, rows: pd.DataFrame) -> ParsedSheet:
        parsed = ParsedSheet(f"{self.name} from {sites.SINA.name}")
        parsed.add(table, rows.assign(symbol=self.source.name))
        return parsed

    def _reading(self, site: str, rows: pd.DataFrame) -> ParsedSheet:
        symbol = None if "symbol" in rows else self.source.name
        hints = FormatHints(symbol, decimal="point", rates="percent", volumes="units")
        return read_sheet(sheet_of(f"{self.name} from {site}", rows), hints)


def _pages(days: np.ndarray, quotes: sites.Quotes) -> Iterator[np.ndarray]:
    """The newest days get a request of their own, which no fault in the history can spoil.

    The index publisher gets one for all.
    """
    span = _NEWEST_SPAN
    while len(days):
        near = ((days <= days[0]) & (days >= days[0] - span)) | (quotes is sites.csindex_index)
        yield days[near]
        days, span = days[~near], sites.DAYS_A_PAGE


def _on_ex_dates(splits: pd.DataFrame, bars: pd.DataFrame) -> pd.DataFrame:
    """Sina dates some splits by their ex-date, and others by the session before. The prices tell.

    `bars` are by date. A split is left out until they reach it, or if they begin after it.
    """
    prices = bars.filter(["open", "close"]).astype(float).sort_index()
    found = []
    for day, split in zip(splits["date"], splits["split"], strict=True):
        if (at := prices.index.searchsorted(day)) in (0, len(prices)):
            continue
        gap = np.log(prices["open"].iloc[at] / prices["close"].iloc[at - 1])
        at += abs(gap + np.log(split)) > abs(gap)
        found += [(ex_date, split) for ex_date in prices.index[at : at + 1]]
    return pd.DataFrame(found, columns=["date", "split"]).astype({"date": "datetime64[ms]"})


def _is_fund(symbol: str) -> bool:
    return bool(re.fullmatch(CODES["ticks"]["fund"]["codes"], symbol))
