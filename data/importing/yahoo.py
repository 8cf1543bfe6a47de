"""Yahoo's `Close` is restated for each later split, and without `Adj Close` for dividends too."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..errors import InputError
from ..reading.table_finder import RawTable
from ..text import normalize_text
from .parsed_sheet import ParsedSheet

_BAR = ["open", "high", "low", "close"]
_DOWNLOAD = re.compile(r"close high low open volume|^price .*\nticker |^ticker .*\nprice ", re.M)
_RESTATED, _AS_A_SPLIT = 5e-4, np.log(1.4)
_NEXT_SESSION = pd.Timedelta(days=11)


def is_yahoo(table: RawTable) -> bool:
    return table.vendor is not None and table.vendor.name == "Yahoo"


def is_auto_adjusted(table: RawTable) -> bool:
    """Whether it is what `yfinance.download` gives by default: no `Adj Close`, and no actions."""
    words = normalize_text(table.words)
    is_whole = bool(_DOWNLOAD.search(words)) and "volume" in words
    return is_whole and not re.search("adj close|stock splits|dividends|factor", words)


def has_yahoo_splits(table: RawTable) -> bool:
    return any(
        "stock splits" in normalize_text(table.headings[at])
        for at in table.columns.get("split", [])
    )


def as_traded(rows: pd.DataFrame) -> pd.DataFrame:
    """The prices and volumes of each day's own units. `rows` are in order of symbol and date."""
    by_symbol, ratios = rows["symbol"], rows["split"].fillna(1)
    move = (rows["close"] / rows["close"].groupby(by_symbol).shift()).apply(np.log)
    size = ratios.apply(np.log)
    has_jump = (size.abs() > _AS_A_SPLIT) & ((move + size).abs() < move.abs())
    units = ratios.mask(has_jump, 1).groupby(by_symbol).cumprod()
    later = units.groupby(by_symbol).transform("last") / units
    prices = {name: rows[name] * later for name in _BAR if name in rows}
    return rows.assign(**prices, **({"volume": rows["volume"] / later} if "volume" in rows else {}))


def refuse_restated(parsed_sheets: Sequence[ParsedSheet], stored: pd.DataFrame) -> None:
    """A download on another scale would leave a false jump where it meets the earlier rows."""
    offered = [(r, rows) for r in parsed_sheets for table, rows in r.parts if table.name == "spot"]
    if not any(parsed.restates for parsed, _ in offered):
        return
    known = {symbol: _closes(rows) for symbol, rows in stored.groupby("symbol")}
    for parsed, rows in offered:
        for symbol, symbol_rows in rows.groupby("symbol"):
            new, old = _closes(symbol_rows), known.get(symbol)
            if old is not None and parsed.restates and (ratio := _scale_of(new, old)):
                raise InputError(
                    f"{parsed.name}: {symbol}'s prices are {ratio:.4g} times those already "
                    "imported, as when Yahoo has restated them for a split or a dividend. Download "
                    "the whole history again, and import only that, with `replace=True`."
                )
            known[symbol] = new if old is None else new.combine_first(old)


def _closes(rows: pd.DataFrame) -> pd.Series:
    return rows[rows["close"] > 0].groupby("date")["close"].first()


def _scale_of(new: pd.Series, old: pd.Series) -> float | None:
    """The new closes over the old, if that is not 1 at an end beyond which the old ones go on."""
    if new.empty or old.empty:
        return None
    shared = (new / old).dropna()
    before, after = old[old.index < new.index[0]], old[old.index > new.index[-1]]
    for beyond, edge, ratios in (
        (before[-1:], new[:1], shared[:2]),
        (after[:1], new[-1:], shared[-2:]),
    ):
        if beyond.empty or abs(beyond.index[0] - edge.index[0]) > _NEXT_SESSION:
            continue
        ratio = ratios.iloc[0] if len(ratios) else edge.iloc[0] / beyond.iloc[0]
        # One day's small difference may be a corrected close.
        is_steady = len(ratios) == 2 and abs(ratios.iloc[1] - ratio) < abs(ratio - 1) / 10
        is_seam = abs(np.log(edge.iloc[0] / beyond.iloc[0])) > _AS_A_SPLIT
        if (is_steady and abs(ratio - 1) > _RESTATED) or (
            is_seam and abs(np.log(ratio)) > _AS_A_SPLIT
        ):
            return float(ratio)
    return None
