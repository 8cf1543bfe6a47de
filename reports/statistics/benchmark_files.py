"""A file's benchmark, with its dividends wherever they can be had."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from ...data import InputError, Store
from ...data.exchange.codes import normal_code
from ...data.exchange.spec import MarketSpec, load_spec, spec_of_symbols
from .return_files import Returns, read_returns
from .spacing import YEAR, day_before

# "Adj Close" proves nothing, since sites have it for price indices too.
_TOTAL_RETURN = re.compile(
    r"全收益|净收益|\d收益(?!率)|(?:单位|累计|复权)净值|total.?return"
    r"|(?<![a-z])(?:H[02]0\d{3}(?!\d)|(?:SPXT|(?:SPX|SP500)?TRI?)(?![a-z]))",
    re.IGNORECASE,
)
# Two series are the same index if their returns differ by less than this, on average.
_SAME = 2e-5


@dataclass(frozen=True)
class Benchmark:
    returns: Returns
    dividends: Literal["included", "swapped", "added", "unknown"]
    """`swapped` for the total-return index's, or `added` at a given yield."""
    source: str = ""
    """That index, or that yield."""


def benchmark_of(
    given: Returns, lead: Returns, store: str | Path | None, yield_pct: float | None
) -> Benchmark:
    reading = given.reading
    if yield_pct is not None:
        if not yield_pct:
            return Benchmark(given, "included")
        return Benchmark(_with_yield(given, yield_pct), "added", f"{yield_pct:g}%")
    if reading.events or _TOTAL_RETURN.search(f"{given.name} {given.symbol} {reading.column}"):
        return Benchmark(given, "included")
    needed = _around(given, lead.values.index)
    found = _from_file(needed) or (store and _from_store(needed, Store(store)))
    return found or Benchmark(given, "unknown")


def _around(given: Returns, days: pd.Index) -> Returns:
    """Only the part that spans `days`, since the total return may have a shorter history."""
    first, last = given.values.index.searchsorted([days[0], days[-1]])
    values = given.values.iloc[max(first - 1, 0) : last + 1].copy()
    if first:
        values.iloc[0] = np.nan
    reading = replace(given.reading, returns=values)
    return replace(given, values=values, reading=reading) if len(values) > 2 else given


def _with_yield(given: Returns, yield_pct: float) -> Returns:
    days = pd.DatetimeIndex(given.values.index)
    years = np.diff(days.insert(0, day_before(days))) / YEAR.to_timedelta64()
    return replace(given, values=(1 + given.values) * (1 + yield_pct / 100) ** years - 1)


def index_code(given: Returns) -> str | None:
    """The index that its symbol or its name stands for. A fund may have the same digits."""
    code = given.symbol or normal_code(given.name)
    is_fund = given.reading.events or "净值" in given.reading.column
    return code if code and not is_fund and _spec_of(code).is_index(code) else None


def _spec_of(code: str) -> MarketSpec:
    return spec_of_symbols([code]) or load_spec()


def _from_file(given: Returns) -> Benchmark | None:
    if not (given.path and (index := index_code(given))):
        return None
    total = _spec_of(index).total_return_symbol(index)
    try:
        values = read_returns(given.path, total).values
    except InputError:
        return None
    swapped = _on_dates_of(given, (1 + values.fillna(0)).cumprod())
    return None if swapped is None else Benchmark(replace(given, values=swapped), "swapped", total)


def _from_store(given: Returns, store: Store) -> Benchmark | None:
    """An index is known by its returns, whatever the file calls it."""
    spec = store.calendar_settings().spec
    rows = store.table("spot", spec.named_indices)
    closes = {
        str(k): series.set_index("date")["close"].dropna() for k, series in rows.groupby("symbol")
    }
    gaps = {}
    for symbol, levels in closes.items():
        if (series := _on_dates_of(given, levels)) is not None:
            gaps[symbol] = (series - given.values).abs().median()
    if not gaps or gaps[index := min(gaps, key=gaps.__getitem__)] > _SAME:
        return None
    if (total := spec.total_return_symbol(index)) == index:
        return Benchmark(given, "included")
    swapped = _on_dates_of(given, closes[total]) if total in closes else None
    return None if swapped is None else Benchmark(replace(given, values=swapped), "swapped", total)


def _on_dates_of(given: Returns, levels: pd.Series) -> pd.Series | None:
    """The returns of `levels` between the given series' dates, if they cover all of those."""
    days = pd.DatetimeIndex(given.values.index)
    ends = days.insert(0, day_before(days)) if given.values.notna().iloc[0] else days
    known = levels.sort_index().reindex(ends, method="ffill", tolerance=pd.Timedelta(days=11))
    return None if known.isna().any() else known.pct_change().reindex(days)
