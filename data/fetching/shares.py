"""A share from Shanghai or Shenzhen: its traded bars, with Sina's adjustment factor."""

from collections.abc import Container, Iterator, Mapping

import numpy as np
import pandas as pd

from ..importing.parsed_sheet import ParsedSheet
from ..importing.row_routing import read_sheet
from ..reading.dates_numbers import FormatHints
from ..reading.sheets import sheet_of
from . import quote_sites as sites
from .collection import Collection
from .downloads import Downloader, DownloadError

Span = tuple[np.datetime64, np.datetime64]


def take_shares(job: Collection, spans: Mapping[str, Span], former: Container[str]) -> None:
    """Each share's sessions from the first day of its span to the last."""
    held = {}
    if spans and job.store.exists() and not job.again:
        dates = job.store.table("spot", spans).groupby("symbol")["date"]
        held = {symbol: days.to_numpy("datetime64[D]") for symbol, days in dates}

    def read(symbol: str) -> list[ParsedSheet]:
        first, last = spans[symbol]
        due = job.sessions[(job.sessions >= first) & (job.sessions <= last)]
        return _read_share(symbol, due, held.get(symbol, due[:0]), job.downloader)

    job.take_each([*spans], read, former)


def _spans_to_fetch(due: np.ndarray, held: np.ndarray) -> list[Span]:
    """What joins the `due` sessions to the `held` ones, between which a gap is a suspension.

    Each span shares a day with those held, so that no step in the factor is missed.
    """
    if not len(due):
        return []
    if not len(held):
        return [(due[0], due[-1])]
    spans = (due[0], held.min()), (held.max(), due[-1])
    return [(first, last) for first, last in spans if first < last]


def _read_share(
    symbol: str, due: np.ndarray, held: np.ndarray, downloader: Downloader
) -> list[ParsedSheet]:
    """All that is lacking or an error, since a missing page would later pass for a suspension."""
    if not _spans_to_fetch(due, held):
        return []
    factors = downloader.get(*sites.sina_factors(symbol))
    # The first factor is dated 1900, and the second on the day of listing, if it is 1.
    if len(factors) > 1 and factors["factor"][1] == 1:
        due = due[due >= factors["date"].to_numpy()[1]]
    parsed_sheets = []
    for span in _spans_to_fetch(due, held):
        pages = [_bars(symbol, page, downloader) for page in _pages(*span)]
        if any(map(len, pages)):
            rows = pd.merge_asof(pd.concat(pages).sort_values("date"), factors, on="date")
            hints = FormatHints(symbol, decimal="point", adjusted="no")
            parsed_sheets.append(read_sheet(sheet_of(f"{symbol} as downloaded", rows), hints))
    return parsed_sheets


def _pages(first: np.datetime64, last: np.datetime64) -> Iterator[Span]:
    for start in np.arange(first, last + 1, sites.DAYS_A_PAGE):
        yield start, min(start + sites.DAYS_A_PAGE - 1, last)


def _bars(symbol: str, span: Span, downloader: Downloader) -> pd.DataFrame:
    """From the first site that has any. Empty if a site says that there are none."""
    answers, errors = [], []
    for quotes in (sites.tencent_bars, sites.eastmoney_bars):
        try:
            rows = downloader.get(*quotes(symbol, *span))
        except DownloadError as error:
            errors.append(error)
            continue
        answers.append(rows := _within(rows, span))
        if len(rows):
            break
    if not answers:
        raise errors[0]
    return answers[-1]


def _within(rows: pd.DataFrame, span: Span) -> pd.DataFrame:
    """With volumes in shares, as the sites differ in that."""
    rows = rows.assign(date=pd.to_datetime(rows["date"]).astype("datetime64[ms]"))
    if "volume(lots)" in rows:
        rows["volume(shares)"] = 100 * pd.to_numeric(rows.pop("volume(lots)"), errors="coerce")
    return rows[rows["date"].between(*span)]
