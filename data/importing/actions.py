"""Distributions and splits, from the forms that files give them in."""

import re

import numpy as np
import pandas as pd

from ..errors import InputError
from ..exchange.calendar import shanghai_calendar
from ..exchange.codes import CODES, tick_of
from ..reading.columns import refuse_any
from ..reading.dates_numbers import DecimalMark, parse_numbers
from ..reading.table_finder import RawTable
from ..text import normalize_text, some
from .parsed_sheet import ParsedSheet

# A spreadsheet turns 1:5 into the time 1:05, so a leading zero is not a ratio's.
_PART = r"((?:0|[1-9]\d*)(?:[.,]\d+)?)"
_OLD_THEN_NEW = re.compile(
    rf"(1)(?:[.,]0+)? ?[:\u2236比] ?{_PART}|每?{_PART}[份股]?(?:[分拆折算合并为成]+){_PART}[份股]?"
)
_NEW_FOR_OLD = re.compile(rf"{_PART}[- ]for[- ]{_PART}")
_DAYS_BETWEEN_SPLITS = 7
_FUND_TICK = CODES["ticks"]["fund"]["size"]
# No fund pays out half of its price, and it is suspended for a day or two at most to convert.
_SURELY_A_SPLIT, _SESSIONS_APART, _WIDEST_LIMIT = 1.9, 3, 0.21


def payments(table: RawTable, rows: pd.DataFrame, parsed: ParsedSheet) -> pd.DataFrame:
    """Each rise in a cumulative dividend. A series' first total may hold any number of payments."""
    rows = rows.dropna(subset="cumulative_cash").drop_duplicates().sort_values("date")
    totals = rows["cumulative_cash"]
    rises = totals.groupby(rows["symbol"]).diff().round(6)
    cells = table.cells("cumulative_cash")[rows.index]
    refuse_any(table.name, cells, rises < 0, "no less than the total before it")
    if "split" in rows and rows["split"].notna().any() and (rises > 0).any():
        raise InputError(
            f"{table.name} has cumulative dividends beside a split, so they may be for an old "
            "unit or a new one. Give each payment for a unit of its own day, as cash."
        )
    if len(opening := rows.index[rises.isna() & (totals > 0)]):
        unknown = (
            f"the first cumulative dividend, on line {some([*opening])}, which may add up earlier "
            "payments. If it is the fund's first, add a row with 0 on any earlier day"
        )
        if not (rises > 0).any():
            raise InputError(f"{table.name} has only {unknown}.")
        parsed.skipped.append(unknown)
    parsed.notes.append("took each distribution as the rise in the cumulative figure")
    return rows.assign(cash=rises)[rises > 0]


def cash_beside_prices(table: RawTable, rows: pd.DataFrame, parsed: ParsedSheet) -> pd.DataFrame:
    """The rows with a dividend. `rows` are in order of symbol and date."""
    paid = rows["cash"] > 0
    if not (paid & paid.groupby(rows["symbol"]).shift(fill_value=False)).any():
        return rows[paid]
    heading = table.headings[table.columns["cash"][0]]
    parsed.skipped.append(f"'{heading}', which is not a dividend on its ex-date alone")
    return rows[:0]


def parse_splits(table: RawTable, mark: DecimalMark, alone: bool) -> pd.Series:
    """New units for each old one. Beside other figures, 0 and 1 stand for no split."""
    cells = table.cells("split")
    ratios = parse_numbers(cells, mark).mask(cells.str.contains("%", regex=False))
    worded = cells[ratios.isna()].dropna()
    ratios = ratios.fillna(
        worded.map({text: _ratio(text) for text in worded.unique()}).astype(float)
    )
    if not alone:
        cells = cells.mask(ratios.isin((0, 1)))
    is_valid = np.isfinite(ratios) & (ratios > 0)
    expected = "the new units for each old unit, written as 5, 1:5 or 0.2"
    refuse_any(table.name, cells, cells.notna() & ~is_valid, expected)
    return ratios.where(cells.notna())


def _ratio(text: str) -> float:
    """`5:1` is not read: some vendors mean 5 by it, and others a fifth."""
    if found := _OLD_THEN_NEW.fullmatch(normalize_text(text)):
        old, new = filter(None, found.groups())
    elif found := _NEW_FOR_OLD.fullmatch(normalize_text(text)):
        new, old = found.groups()
    else:
        return np.nan
    old, new = (float(part.replace(",", ".")) for part in (old, new))
    return new / old if old else np.nan


def given_splits(table: RawTable, rows: pd.DataFrame, parsed: ParsedSheet) -> pd.DataFrame:
    """The rows with a split, by ex-date."""
    rows = rows.dropna(subset="split").sort_values("date")
    apart = rows[rows["split"] != 1].groupby(["symbol", "split"])["date"].diff().dt.days
    if (again := apart.between(1, _DAYS_BETWEEN_SPLITS)).any():
        raise InputError(
            f"{table.name}, line {again.idxmax()}: the same split again within a week. Give a "
            "split on its ex-date only, or rename the column if it holds something else."
        )
    if len(rows) and "conversion_date" in table.columns and "ex_date" not in table.columns:
        parsed.notes.append("units convert after the close, so took the next session as ex-date")
        days = rows["date"].to_numpy("datetime64[D]") + 1
        return rows.assign(date=shanghai_calendar().shift(days, 0))
    return rows


def quoted_splits(rows: pd.DataFrame, parsed: ParsedSheet) -> pd.DataFrame:
    """Where the exchange's previous close for a fund is far from the close before.

    `rows` are in order of symbol and date. Smaller steps may be payouts, so they are not taken.
    """
    quoted = rows[(rows["close"] > 0) & (rows["previous_close"] > 0)]
    quoted = quoted.assign(move=(quoted["close"] / quoted["previous_close"] - 1).abs())
    before = quoted.groupby("symbol")[["date", "close", "move"]].shift()
    ratio = before["close"] / quoted["previous_close"]
    found = (ratio >= _SURELY_A_SPLIT) | (ratio <= 1 / _SURELY_A_SPLIT)
    found &= (quoted["move"] < _WIDEST_LIMIT) & (before["move"] < _WIDEST_LIMIT)
    splits = {}
    for line in quoted.index[found]:
        old, new = before.loc[line], quoted.loc[line]
        apart = shanghai_calendar().count(*np.array([old["date"], new["date"]], "datetime64[D]"))
        if tick_of(new["symbol"]) == _FUND_TICK and 0 < apart <= _SESSIONS_APART:
            splits[line] = _roundest(old["close"], new["previous_close"])
            parsed.notes.append(
                f"{new['symbol']}: the previous close on {new['date']:%Y-%m-%d} shows a split of "
                f"each unit into {splits[line]:g}"
            )
    return quoted.loc[[*splits]].assign(split=[*splits.values()])


def _roundest(old: float, new: float) -> float:
    """The ratio with the fewest decimals that takes `old` to `new`, which was rounded to a tick."""
    ratios = (round(old / new, decimals) for decimals in range(8))
    return next((r for r in ratios if r and abs(old / r - new) <= _FUND_TICK / 2), old / new)
