"""Futures and options from the exchange's files: a zip for a month, or a CSV for a day."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from ..errors import InputError
from ..exchange.contracts import products_of
from ..importing.parsed_sheet import ParsedSheet
from ..importing.row_routing import read_sheet
from ..market.market import Source
from ..reading.dates_numbers import FormatHints
from ..reading.sheets import Sheet, sheets_in
from .downloads import Downloader, DownloadError, Request, Site
from .supplier import Outcome, Tables, compact

CFFEX = Site("CFFEX", "http://www.cffex.com.cn")
LISTINGS = {
    Source("futures", "IF"): "2010-04-16",
    Source("futures", "IH"): "2015-04-16",
    Source("futures", "IC"): "2015-04-16",
    Source("futures", "IM"): "2022-07-22",
    Source("options", "000300"): "2019-12-23",
    Source("options", "000852"): "2022-07-22",
    Source("options", "000016"): "2022-12-19",
}

_DAYS_WORTH_A_ZIP = 4


@dataclass(frozen=True)
class ExchangeFiles:
    """A day's file is asked for if one of the products in `since` lacks it, and is read whole."""

    since: Mapping[Source, np.datetime64]
    name: str = CFFEX.name

    def missing_days(self, sessions: np.ndarray, tables: Tables) -> np.ndarray:
        is_missing = np.zeros(len(sessions), bool)
        for (table, name), since in self.since.items():
            rows = tables(table, name)
            first = max(since, np.datetime64(LISTINGS[Source(table, name)]))
            names = rows["underlying"] if table == "options" else products_of(rows["contract"])
            held = rows["date"][(names == name) & rows["settle"].notna()].unique()
            is_missing |= (sessions >= first) & ~np.isin(
                sessions, np.asarray(held, "datetime64[D]")
            )
        return sessions[is_missing]

    def read(self, days: np.ndarray, downloader: Downloader) -> Iterator[Outcome]:
        for month, group in groupby(days, lambda day: compact(day)[:6]):
            month_days = [*group]
            zipped = _month(month, downloader) if len(month_days) >= _DAYS_WORTH_A_ZIP else {}
            for day in month_days:
                try:
                    result = [_day(day, zipped, downloader)]
                except DownloadError as error:
                    result = error
                yield Outcome(np.array([day]), result)


def _month(month: str, downloader: Downloader) -> dict[str, Sheet]:
    """By file name. A zip may be absent or lag behind, and then the daily files serve."""

    def read(raw: bytes) -> dict[str, Sheet]:
        return {sheet.name.rpartition("/")[2]: sheet for sheet in sheets_in(f"{month}.zip", raw)}

    with suppress(DownloadError):
        return downloader.once().get(Request(CFFEX, f"/sj/historysj/{month}/zip/{month}.zip"), read)
    return {}


def _day(day: np.datetime64, zipped: dict[str, Sheet], downloader: Downloader) -> ParsedSheet:
    digits = compact(day)
    name = f"{digits}_1.csv"
    if name in zipped:
        with suppress(InputError):
            return _with_futures(zipped[name])
    request = Request(CFFEX, f"/sj/hqsj/rtj/{digits[:6]}/{digits[6:]}/{name}")
    return downloader.get(request, lambda raw: _with_futures(next(sheets_in(name, raw))))


def _with_futures(sheet: Sheet) -> ParsedSheet:
    parsed = read_sheet(sheet, FormatHints(decimal="point"))
    if not any(table.name == "futures" for table, _ in parsed.parts):
        raise InputError(f"{sheet.name} holds no index futures.")
    return parsed
