"""Turns the vendors' units into the store's: percent a year, and plain counts."""

import re

import pandas as pd

from ..errors import InputError
from ..reading.dates_numbers import RateUnit
from ..reading.table_finder import RawTable
from ..reading.vendor_headings import MULTIPLES

_MULTIPLE = re.compile(rf"(?<![a-z十])(?:{'|'.join(MULTIPLES)})(?=s?\b|[手股份张元])")
# No overnight rate or index yield is typically 25% a year, so larger figures are percentages.
_LARGEST_FRACTION = 0.25
# A spreadsheet holds 2% as 0.02, even under a heading that says percent.
_SURELY_PERCENT = 0.1


def as_percent(
    table: RawTable, values: pd.Series, unit: RateUnit | None, notes: list[str]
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
            "be a percentage or a fraction. Add `rates='percent'` or `rates='fraction'`."
        )
    if not stated:
        notes.append(f"read '{heading}' as percent a year")
    return values


def count_multiple(unit: str) -> float:
    """10,000 for `(万手)`."""
    found = _MULTIPLE.search(unit)
    return MULTIPLES[found[0]] if found else 1
