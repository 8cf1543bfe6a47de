"""Turns the volumes of indices, funds and shares into units, and checks them against turnover."""

import re
from collections.abc import Mapping
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError
from ..exchange.codes import is_chinese, is_continuous, is_holding, is_listed
from ..reading.dates_numbers import VolumeUnit
from ..reading.table_finder import RawTable
from ..tables import TABLES
from ..text import normalize_text, some
from .parsed_sheet import ParsedSheet
from .units import count_multiple

_SIZES: dict[VolumeUnit, float] = {"units": 1, "lots": 100}
_WORDS = {100: r"手|\blots?\b", 1: r"[股份]|\b(?:shares|units)\b"}
_VOLUME_UNITS, _MONEY_UNITS = (1, 1e2, 1e4, 1e6, 1e8), (1, 1e3, 1e4, 1e6, 1e8)
# In yuan: an index's mean share price, within 10 times, and its day's turnover, within 100.
_SHARE_PRICE, _INDEX_TURNOVER = 20, 1e11
# Under a heading with no unit, turnover this small is a percentage of the units in issue.
_LARGEST_RATE = 100
# In powers of ten: how far a mean price may lie from its close, and a row from its series.
_NEAR, _STRAY = 0.1, 1.5
_NATIVE_HEADINGS = {*TABLES["spot"].columns, "split", "factor"}


def mean_prices(table: RawTable, rows: pd.DataFrame) -> pd.Series:
    """Turnover over volume, in the file's units. NaN where a row lacks either."""
    if "turnover" not in rows or "volume" not in rows or "%" in table.unit("turnover"):
        return pd.Series(np.nan, rows.index)
    money, volume = (rows[name].where(rows[name] > 0) for name in ("turnover", "volume"))
    is_money = _money_unit(table) or (money > _LARGEST_RATE).sum() > money.count() / 2
    return money / volume if is_money else money * np.nan


def spot_volume(
    table: RawTable, rows: pd.DataFrame, hint: VolumeUnit | None, parsed: ParsedSheet
) -> pd.Series:
    """The heading decides, then turnover, the vendor's habit and the user's `hint`, in that order.

    Spliced futures stay in lots.
    """
    days = rows.reindex(columns=["volume", "turnover"]).assign(mean=mean_prices(table, rows))
    days["scale"] = np.log10(days["mean"] / rows["close"].where(rows["close"] > 0))
    usual = days[days["volume"] > 0].groupby(rows["symbol"]).median()
    unit, vendor = table.unit("volume"), table.vendor
    multiple, money = count_multiple(unit), _money_unit(table) if "turnover" in rows else None
    stated = next((multiple * size for size, word in _WORDS.items() if re.search(word, unit)), None)
    hinted = multiple * _SIZES[hint] if hint else np.nan
    headings = {*map(normalize_text, table.headings.values())}
    is_native_layout = "symbol" in headings and headings <= _NATIVE_HEADINGS

    def size_of(code: str, day: Mapping[Any, float]) -> tuple[float, str]:
        """The units that a volume of 1 stands for, and how that is known."""
        if is_continuous(code):
            return multiple, "as the heading says"
        shown = _shown_by_turnover(code, day, money)
        if stated and shown and stated not in shown:
            raise InputError(
                f"{table.name}: a volume of 1 for {code} is {stated:,.0f} units by its heading, "
                f"but {shown[0]:,.0f} by its turnover. Correct the units in the headings."
            )
        if stated:
            return stated, "as the heading says"
        habit = np.nan
        if vendor:
            habit = multiple * (vendor.index_volume if _is_basket(code) else vendor.volume)
        if shown:
            known = [size for size in (habit, hinted) if size in shown]
            if not known and len(shown) > 1 and _is_basket(code):
                return shown[0], "as fits turnover best. If not, put the unit in the heading"
            return (known or shown)[0], "as turnover shows"
        if vendor and not (hint and np.isnan(habit)):
            return habit, f"since {vendor.name} counts so"
        if hint:
            return hinted, "as `volumes=` says"
        return multiple, "as the heading says" if is_native_layout or not is_chinese(code) else ""

    sizes, noted = {}, {}
    for code, day in usual.to_dict("index").items():
        sizes[code], reason = size_of(str(code), day)
        if note := _note(sizes[code], reason):
            noted.setdefault(note, []).append(code)
    parsed.notes += [f"{some(codes)}: {note}" for note, codes in noted.items()]
    # Where files were joined, or a vendor's count overflowed, some rows are in another unit.
    which, codes = rows["symbol"].factorize()
    stray = (days["scale"] - usual["scale"].reindex(codes).to_numpy()[which]).abs() > _STRAY
    if lines := [*stray.index[stray]]:
        parsed.skipped.append(f"volumes that turnover contradicts, on line {some(lines)}")
    volumes = (rows["volume"] * np.array([sizes.get(code, np.nan) for code in codes])[which]).round(
        3
    )
    return volumes.mask(stray).mask(rows["volume"] == 0, 0)


def _is_basket(code: str) -> bool:
    """Whether it is a Chinese index of any publisher, whose volume is that of all its shares."""
    return is_chinese(code) and not is_holding(code)


def _money_unit(table: RawTable) -> float | None:
    unit = table.unit("turnover")
    return count_multiple(unit) if "元" in unit or count_multiple(unit) != 1 else None


def _shown_by_turnover(code: str, day: Mapping[Any, float], money: float | None) -> list[float]:
    """The sizes of a volume that give a likely mean price, the likeliest first."""
    if np.isnan(day["mean"]) or not (_is_basket(code) or is_listed(code)):
        return []
    fits = []
    for size, yuan in product(_VOLUME_UNITS, [money] if money else _MONEY_UNITS):
        if _is_basket(code):
            miss = abs(np.log10(day["mean"] * yuan / size / _SHARE_PRICE))
            spread = abs(np.log10(day["turnover"] * yuan / _INDEX_TURNOVER)) / 2
            if miss < 1 and spread < 1:
                fits.append((0 if yuan == 1 else miss**2 + spread**2, size))
        elif abs(day["scale"] + np.log10(yuan / size)) < _NEAR:
            fits.append((0, size))
    return [size for _, size in sorted(fits)]


def _note(size: float, reason: str) -> str | None:
    if np.isnan(size):
        return "left out the volumes, which this vendor does not give in units or lots"
    if not reason:
        return (
            "nothing shows the unit of the volumes, so they were taken as units. If they are lots "
            "of 100 (手), import again with `volumes='lots'` and `replace=True`"
        )
    return f"multiplied the volumes by {size:,.0f} to count units, {reason}" if size != 1 else None
