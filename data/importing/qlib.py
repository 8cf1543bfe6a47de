"""A qlib data folder, as long tables of traded prices with their adjustment factors."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from ..errors import InputError
from ..reading.dates_numbers import FormatHints
from ..reading.sheets import Sheet, sheet_of

_PRICES = ("open", "high", "low", "close")
_SYMBOLS_A_SHEET = 500
# Of a quotient of two numbers in single precision.
_PRECISION = 3e-7
# A factor that changes on more of the days was worked out from rounded prices.
_MOST_EX_DATES, _A_FEW = 0.05, 3
# Single precision shows whether a number is whole up to about here.
_EXACT_VOLUME = 2**21


def is_qlib_folder(path: Path) -> bool:
    return (path / "calendars").is_dir() and (path / "features").is_dir()


def qlib_sheets(folder: Path, hints: FormatHints) -> Iterator[tuple[Sheet, FormatHints]]:
    """qlib's prices are multiplied by `factor`. A symbol without one has only adjusted prices."""
    days = _calendar(folder / "calendars" / "day.txt")
    symbols = sorted(path.parent for path in folder.glob("features/*/close.day.bin"))
    for start in range(0, len(symbols), _SYMBOLS_A_SHEET):
        alike: dict[tuple[str, ...], list[pd.DataFrame]] = {}
        for symbol in symbols[start : start + _SYMBOLS_A_SHEET]:
            if len(bars := _bars(symbol, days)):
                alike.setdefault((*bars.columns,), []).append(bars)
        for columns, frames in alike.items():
            rows, has_factor = pd.concat(frames, ignore_index=True), "factor" in columns
            sheet = sheet_of(str(folder), _as_traded(rows) if has_factor else rows)
            yield sheet, replace(hints, adjusted="no" if has_factor else "yes")


def _calendar(path: Path) -> np.ndarray:
    try:
        return np.array(path.read_text("utf-8-sig").split(), "datetime64[D]")
    except (OSError, ValueError):
        raise InputError(f"{path} must list the days of qlib's daily data, one a line.") from None


def _bars(folder: Path, days: np.ndarray) -> pd.DataFrame:
    """One symbol's, without the days of a suspension, which are blank or repeat the last close."""
    files = {name: folder / f"{name}.day.bin" for name in (*_PRICES, "volume", "amount", "factor")}
    rows = pd.DataFrame({k: _field(path, len(days)) for k, path in files.items() if path.is_file()})
    rows = rows[rows["close"].notna()].dropna(axis="columns", how="all")
    if "volume" in rows:
        rows = rows[(rows["volume"] != 0) | (rows["close"].diff() != 0)]
    if "factor" in rows:
        rows["factor"] = rows["factor"].where(rows["factor"] > 0).ffill().bfill()
    return rows.assign(date=days[rows.index], symbol=folder.name)


def _as_traded(rows: pd.DataFrame) -> pd.DataFrame:
    factor = rows["factor"]
    traded = rows.assign(**{k: _shortest(rows[k] / factor) for k in _PRICES if k in rows})
    if "volume" in rows:
        # qlib's collector divides volumes by the factor. Other tools leave them whole.
        exact = rows["volume"][rows["volume"].between(1, _EXACT_VOLUME) & (factor != 1)]
        if exact.empty or (exact % 1 != 0).mean() > 0.5:
            traded["volume"] = _shortest(rows["volume"] * factor)
    steps = (factor.groupby(rows["symbol"]).pct_change().abs() > _PRECISION).sum()
    if steps > max(_MOST_EX_DATES * len(rows), _A_FEW):
        return traded.drop(columns="factor").assign(close_adj=rows["close"])
    return traded


def _field(path: Path, sessions: int) -> pd.Series:
    """By place in the calendar. The file's first number is the place of its first day."""
    numbers = np.fromfile(path, "<f4").astype(float)
    if not len(numbers):
        return pd.Series([], pd.RangeIndex(0), float)
    first, values = numbers[0], numbers[1:]
    if path.stat().st_size % 4 or first % 1 or not 0 <= first <= sessions - len(values):
        raise InputError(f"{path} is damaged, or does not fit calendars/day.txt. Dump it again.")
    return pd.Series(values, pd.RangeIndex(int(first), int(first) + len(values)))


def _shortest(values: pd.Series) -> pd.Series:
    """Each with the fewest decimals that single precision allows, as 21.19 for 21.190001."""
    exact = values.to_numpy()
    found = exact
    for decimals in (4, 3, 2, 0):
        rounded = exact.round(decimals)
        found = np.where(np.abs(rounded - exact) <= _PRECISION * np.abs(exact), rounded, found)
    return pd.Series(found, values.index)
