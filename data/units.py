"""Turns the vendors' units into the store's: percent a year, and volumes in units."""

import re

import numpy as np
import pandas as pd

from .codes import is_continuous, is_index
from .errors import InputError
from .framing import Framed
from .layouts import MULTIPLES, vendor_of
from .spellings import RateUnit

_SHARES_A_LOT = 100
# No overnight rate or index yield is typically 25% a year, so larger figures are percentages.
_LARGEST_FRACTION = 0.25
# A spreadsheet holds 2% as 0.02, even under a heading that says percent.
_SURELY_PERCENT = 0.1


def as_percent(
    table: Framed, values: pd.Series, unit: RateUnit | None, notes: list[str]
) -> pd.Series:
    name = str(values.name)
    marked = table.cells(name).str.contains("%")
    heading = table.headings[table.column(name)]
    if unit == "fraction":
        notes.append(f"turned '{heading}' from fractions into percent")
        return values.where(marked, (values * 100).round(10))
    bare = values[~marked].dropna()
    if unit or not bare.any():
        return values
    stated, sizes = "%" in table.unit(name), bare.abs()
    if sizes.max() < _SURELY_PERCENT if stated else sizes.median() <= _LARGEST_FRACTION:
        raise InputError(
            f"{table.name}, line {bare.index[0]}: '{heading}' is {bare.iloc[0]:g}, which may "
            "be a percentage or a fraction. Add --rates percent or --rates fraction."
        )
    if not stated:
        notes.append(f"read '{heading}' as percent a year")
    return values


def count_multiple(unit: str) -> float:
    """10,000 for `(万手)`."""
    return MULTIPLES.get(re.sub(r"\W|单位|[手股份张]", "", unit), 1)


def spot_volume(table: Framed, rows: pd.DataFrame, notes: list[str]) -> pd.Series:
    """The heading's unit decides, or else the vendor's habit. Spliced futures stay in lots."""
    unit, vendor = table.unit("volume"), vendor_of(table.words)

    def factor(code: str) -> float:
        if is_continuous(code):
            return 1
        if re.search("[手股份]", unit):
            return _SHARES_A_LOT if "手" in unit else 1
        if vendor is None:
            return 1
        return vendor.index_volume if is_index(code) else vendor.volume

    factors = {code: factor(code) for code in rows["symbol"].unique()}
    source = f"{vendor.name}'s" if vendor else "the"
    for size in sorted(set(factors.values()) - {1}):
        notes.append(
            f"left out {source} index volumes, whose unit is not stated"
            if np.isnan(size)
            else f"multiplied {source} volumes by {size:,.0f}, to count units"
        )
    return (rows["volume"] * rows["symbol"].map(factors)).round(3)
