"""Reads a universe's members, and adds them to a market."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from ..errors import InputError
from ..exchange.codes import share_code
from ..importing.qlib import is_qlib_folder
from ..market.market import MEMBERS, UNIVERSE, Market, Source
from ..market.universe import member_symbols, membership_changes, panels
from ..reading.columns import parse_column, read_table, refuse_any
from ..reading.sheets import Tabular, open_sheets
from ..reading.table_finder import RawTable
from ..tables import TABLES
from ..text import some
from .dated_rows import headed

MAX_SYMBOLS = 20_000
_HEADINGS = {
    "symbol": ("symbol", "ticker", "instrument", "con_code", "成分券代码", "成分股代码"),
    "from": ("from", "start", "start_date", "opt-in", "in_date", "纳入日期", "调入日期"),
    "to": ("to", "end", "end_date", "until", "opt-out", "out_date", "剔除日期", "调出日期"),
}


def read_members(universe: Tabular | Sequence[str]) -> pd.DataFrame:
    """Reads the spells in which symbols are members.

    Parameters
    ----------
    universe
        A file or a DataFrame with the columns `symbol, from, to`, a file in the `instruments` of
        a qlib data folder, or a list of symbols that are always members.

    Returns
    -------
    pandas.DataFrame
        `symbol`, as the store spells it; `from` and `to`, inclusive, with NaT for an open end.

    Examples
    --------
    >>> read_members(["sh600000", "000001"])["symbol"].tolist()
    ['600000', '000001.SZ']
    """
    if isinstance(universe, str | Path | pd.DataFrame):
        table = _table(universe)
        if (at := symbol_column(table)) is None:
            raise InputError(f"{table.name} needs a column of codes, named 'symbol'.")
        name, cells = table.name, table.body[at]
        dates = {end: _dates(table, end) for end in ("from", "to")}
        if "date" in table.columns and all(headed(table, _HEADINGS[end]) is None for end in dates):
            raise InputError(f"{name} has dates, but no columns named from and to. Name them so.")
    else:
        name, cells = "universe", pd.Series([*universe], range(1, len(universe) + 1), str)
        dates = dict.fromkeys(("from", "to"), pd.NaT)
    spells = pd.DataFrame({"symbol": share_codes(name, cells), **dates})
    refuse_any(name, cells.rename("symbol"), spells["to"] < spells["from"], "in by its last day")
    if not 2 <= (count := spells["symbol"].nunique()) <= MAX_SYMBOLS:
        raise InputError(f"{name} has {count:,} symbols, and a ranking takes 2 to {MAX_SYMBOLS:,}.")
    return spells.reset_index(drop=True)


def with_universe(market: Market, spells: pd.DataFrame) -> Market:
    """`market` with the members that `read_members` gave, their bars and their panel."""
    series = {**market.series, MEMBERS: membership_changes(spells, market.days)}
    market = replace(market, series=series)
    market = market.opening(Source("spot", symbol) for symbol in member_symbols(series))
    market = replace(market, series={**market.series, **panels(market.days, market.series)})
    if not market.rows(UNIVERSE).size:
        raise InputError(
            f"The data has no price of any member ({some([*spells['symbol'].unique()])}) from "
            f"{market.days[0]} to {market.today}. Import or fetch their prices."
        )
    return market


def symbol_column(table: RawTable) -> int | None:
    codes = table.columns.get("symbol") or table.columns.get("contract")
    return codes[0] if codes else headed(table, _HEADINGS["symbol"])


def share_codes(name: str, cells: pd.Series) -> pd.Series:
    codes = cells.map({text: share_code(text) for text in cells.dropna().unique()})
    refuse_any(name, cells.rename("symbol"), codes.isna(), "a code")
    return codes.astype(str)


def _table(source: str | Path | pd.DataFrame) -> RawTable:
    """qlib's lists have no headings."""
    if isinstance(source, pd.DataFrame) or not is_qlib_folder(
        Path(source).absolute().parent.parent
    ):
        return read_table(source)
    sheet, headings = next(open_sheets(Path(source))), dict(enumerate(_HEADINGS))
    rows = sheet.cells.dropna(how="all").reindex(columns=[*headings]).astype(str)
    return RawTable(sheet.name, headings, {"symbol": [0]}, rows, {}, [])


def _dates(table: RawTable, end: str) -> pd.Series:
    at = headed(table, _HEADINGS[end])
    cells = table.body[at].dropna() if at is not None else pd.Series(dtype=str)
    dates = parse_column(table.name, cells.rename("date"), TABLES["spot"]) if len(cells) else cells
    return dates.reindex(table.body.index).astype("datetime64[s]")
