"""Prices that were adjusted for payouts and splits: the signs of it, and the store's record."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import PurePath
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..checks.impossible_spot import PLAIN_SPLIT
from ..exchange.codes import is_listed, tick_of
from ..market.factors import ACTIONS, is_in_prices
from ..reading.table_finder import RawTable
from ..reading.vendor_headings import SAYS_ADJUSTED, WORDS
from ..text import normalize_text, some
from .volumes import mean_prices
from .yahoo import has_yahoo_splits

_KEY = ["date", "symbol"]
_BAR = ["open", "high", "low", "close"]
# Block trades count in some vendors' turnover. Without a high and a low, a limit stands in.
_SLACK, _WITHOUT_A_BAR = 0.005, 0.1
# Single precision moves a price by far less than this share of a tick.
_OFF_TICK = 0.05
# An adjustment moves every row on one side of an ex-date. One odd row is some other fault.
_ODD_ROWS, _AMONG = 3, 5


class Sign(NamedTuple):
    line: int
    reason: str


def signs_of_adjustment(table: RawTable, rows: pd.DataFrame) -> Iterator[Sign]:
    """`rows` are funds' or shares', in order of symbol and date."""
    first, at = rows.index[0], table.column("close")
    # A row with a cell for each column speaks of each column apart.
    other_lines = [
        row.get(at, "") if len(row) > 2 else " ".join(row.values()) for row in table.head
    ]
    other_lines += [
        " ".join(row.values())
        for line, row in table.other_lines.items()
        if line > table.body.index[0]
    ]
    if any(
        SAYS_ADJUSTED.search(normalize_text(text)) for k, text in table.headings.items() if k != at
    ):
        other_lines = []  # It may speak of that other column.
    for text in (table.headings.get(at, ""), *other_lines, PurePath(table.name).name):
        if SAYS_ADJUSTED.search(normalize_text(text)):
            yield Sign(first, f"'{' '.join(text.split())}' says so")
    for column in table.columns.get("adjustment", []):
        flags = table.body[column].reindex(rows.index)
        words = [word for word in flags.dropna().unique() if _flags_adjustment(word)]
        if (flagged := flags.isin(words)).any():
            yield Sign(
                flagged.index[flagged][0], f"'{table.headings[column]}' is {flags[flagged].iloc[0]}"
            )
    yield from _by_yahoo(table, rows)
    listed = rows["symbol"].isin([*filter(is_listed, rows["symbol"].unique())])
    yield from _outside_the_bar(table, rows[listed])
    yield from _off_the_tick(rows)
    yield from _split_without_a_jump(rows)


def without_replaced_marks(
    marks: pd.DataFrame, given: Mapping[str, Sequence[pd.DataFrame]]
) -> dict[str, pd.DataFrame]:
    """The `adjusted` table, if the `given` rows put traded prices in place of some in it."""
    if marks.empty or "spot" not in given:
        return {}
    keys = pd.MultiIndex.from_frame(marks[_KEY])
    priced, marked = (
        keys.isin(pd.MultiIndex.from_frame(pd.concat(given.get(name, [marks[:0]]))[_KEY]))
        for name in ("spot", "adjusted")
    )
    return {"adjusted": marks[marked | ~priced]} if (priced & ~marked).any() else {}


def unbooked_actions(tables: Mapping[str, pd.DataFrame], given: Collection[str]) -> Iterator[str]:
    """A note for each table with rows that adjusted prices hold, if this import brings either."""
    for name in (name for name in ACTIONS if name in given or "adjusted" in given):
        rows = tables[name]
        if len(held := rows[is_in_prices(rows, tables["adjusted"], tables["spot"])]):
            yield (
                f"{name}: {len(held):,} rows of {some([*held['symbol'].unique()])} are kept but "
                "not booked, since the adjusted prices already hold them. To book them, import "
                "unadjusted prices with `replace=True`"
            )


def _flags_adjustment(word: str) -> bool:
    return normalize_text(word) in WORDS["adjusted_flags"] or bool(
        SAYS_ADJUSTED.search(normalize_text(word))
    )


def _by_yahoo(table: RawTable, rows: pd.DataFrame) -> Iterator[Sign]:
    """Yahoo's `Close` is adjusted for dividends, unless `Adj Close` stands beside it."""
    may_be_adjusted = has_yahoo_splits(table) and "adjusted_close" not in table.columns
    if may_be_adjusted and "cash" in rows and (paid := rows["cash"] > 0).any():
        yield Sign(
            paid.index[paid][0],
            "yfinance takes this dividend out of the earlier prices, "
            "unless it is called with auto_adjust=False",
        )


def _outside_the_bar(table: RawTable, rows: pd.DataFrame) -> Iterator[Sign]:
    """The units of turnover and volume do not matter, since they are powers of ten."""
    mean, close = mean_prices(table, rows), rows["close"].where(rows["close"] > 0)
    if mean.isna().all():
        return
    mean /= 10 ** (mean / close).apply(np.log10).round()
    bar = rows.reindex(columns=_BAR).where(lambda prices: prices > 0)
    low = bar["low"].fillna(close * (1 - _WITHOUT_A_BAR))
    high = bar["high"].fillna(close * (1 + _WITHOUT_A_BAR))
    beyond = pd.concat([low / mean, mean / high], axis="columns").max(axis="columns") - 1 - _SLACK
    outside = beyond.index[beyond > 0]
    rounding = sum(_rounding(table, name, outside) for name in ("turnover", "volume"))
    if (line := _first_of_several(rows, (beyond - rounding > 0).reindex(rows.index))) is not None:
        yield Sign(
            line,
            f"turnover over volume is {mean[line]:.4g}, outside the day's "
            f"{low[line]:.4g} to {high[line]:.4g}",
        )


def _rounding(table: RawTable, name: str, lines: pd.Index) -> pd.Series:
    """One in the last digit that is written, as a share of the number."""
    digits = table.body[table.columns[name][0]][lines].map(normalize_text).astype(str)
    return 1 / pd.to_numeric(digits.str.replace(r"e[-+]?\d+|\D", "", regex=True)).astype(float)


def _off_the_tick(rows: pd.DataFrame) -> Iterator[Sign]:
    which, codes = rows["symbol"].factorize()
    ticks = pd.Series(np.array([*map(tick_of, codes)])[which], rows.index)
    prices = rows[rows.columns.intersection(_BAR)].to_numpy()
    steps = prices / ticks.to_numpy()[:, None]
    off = np.abs(steps - steps.round()) > _OFF_TICK
    if (
        line := _first_of_several(rows, pd.DataFrame(off, rows.index).any(axis="columns"))
    ) is not None:
        price = prices[off & (rows.index == line)[:, None]][0]
        yield Sign(line, f"{price:.8g} is not a multiple of its tick, {ticks[line]:g}")


def _split_without_a_jump(rows: pd.DataFrame) -> Iterator[Sign]:
    if "split" not in rows:
        return
    close = rows["close"].where(rows["close"] > 0)
    before = close.groupby(rows["symbol"]).ffill().groupby(rows["symbol"]).shift()
    move, ratio = (close / before).apply(np.log), rows["split"].apply(np.log)
    # A split that is dated a row early or late has its jump next door.
    widest = move.abs().rolling(3, center=True, min_periods=1).max()
    smooth = (ratio.abs() >= np.log(PLAIN_SPLIT)) & (widest < ratio.abs() / 2) & move.notna()
    if smooth.any():
        yield Sign(smooth.index[smooth][0], "the price does not jump at this split")


def _first_of_several(rows: pd.DataFrame, odd: pd.Series) -> int | None:
    """The line of the first odd row among several close together, or half of a short series."""
    if not odd.any():
        return None
    by_symbol = odd.groupby(rows["symbol"])
    seen = by_symbol.cumsum()
    lately = seen - seen.groupby(rows["symbol"]).shift(_AMONG, fill_value=0)
    enough = (by_symbol.transform("size") / 2).clip(upper=_ODD_ROWS)
    several = odd & (lately >= enough)
    return several.index[several][0] if several.any() else None
