"""Whether a column of no known role holds values or returns, and in which unit."""

import re
from typing import NoReturn

import numpy as np
import pandas as pd

from ..errors import InputError
from ..text import normalize_text
from .nav_table import NavTable, Unit
from .roles import RETURNS, VALUES

_CUMULATIVE = re.compile(
    r"cum(?!.*(?:nav|value))|(?:累[计积]|总|成立以来)(?:净值|超额|对数)?(?:收益|涨|增长|回报)|since.inception"
)
_TOTAL_RETURN_INDEX = re.compile(r"(?:全收益|\d收益|(?:收益|回报|return).?(?:指数|index))(?!率)")
_YEARLY = re.compile(r"年化|万份|annuali[sz]ed")
_PERCENT = re.compile(r"%|percent|_pct$|日增长率|jzzzl")
_LOGARITHM = re.compile(r"(?<![a-z])(?:log|ln)[ _]?ret|对数")
# Read as fractions, even a bond fund's percentages are more volatile than this in a year.
_WILD = 0.6
# Only a money fund's returns hardly change from one period to the next, and they add up to less.
_STEADY_A_YEAR = 0.12
_FEWEST_ROWS = 12
# No series usually moves by this many percent from one row to the next.
_MOST_PERCENT = 30


def unit_of(file: NavTable, role: str, given: Unit | None) -> Unit:
    """What the user has `given` settles an ambiguity, but not against the evidence."""
    series, heading = file.rows[role].dropna(), normalize_text(file.headings[role])
    if _YEARLY.search(heading):
        _refuse(file, role, "is a yield, and not each period's return. Export the net asset value.")
    if _TOTAL_RETURN_INDEX.search(heading) and series.min() > 0 and not given:
        return "value"
    is_percent = _PERCENT.search(heading) and not _like_fractions(series, heading)
    unit = given or ("percent" if is_percent or role in file.in_percent else None)
    if is_cumulative(heading):
        return _of_cumulative(file, role, unit)
    is_value = VALUES.search(heading) or _like_values(series)
    if unit == "value" or (is_value and not (unit or RETURNS.search(heading))):
        return "value"
    years, scale = _years(series), 100 if unit == "percent" else 1
    is_level = _like_values(series) or _wanders(series)
    if is_level and series.abs().sum() / scale / years > _STEADY_A_YEAR:
        _refuse(
            file,
            role,
            "looks like values or cumulative returns, not like each period's return. Name it "
            "'value' or 'cumulative return', whichever it is.",
        )
    if not unit and (_is_wild(series, years) or _PERCENT.search(heading)):
        largest = max(series.tolist(), key=abs)
        _refuse_money(file, role, series)
        fraction = f", and if it means {largest:.1%}, `unit='fraction'`" * bool(series.min() > -1)
        _refuse(
            file,
            role,
            f"may be in percent or in fractions. If {largest:g} means {largest:g}%, add percent "
            f"signs. For a report, `unit='percent'` says the same{fraction}.",
        )
    return unit or "fraction"


def is_cumulative(heading: str) -> bool:
    return bool(_CUMULATIVE.search(normalize_text(heading)))


def as_fractions(numbers: pd.Series, heading: str, unit: Unit) -> pd.Series:
    """Simple returns, from those of a column in this unit, which may be logarithms."""
    fractions = numbers / (100 if unit == "percent" else 1)
    return fractions.apply(np.expm1) if _LOGARITHM.search(normalize_text(heading)) else fractions


def _of_cumulative(file: NavTable, role: str, unit: Unit | None) -> Unit:
    """Under such a heading people also keep the growth of 1, which is a value."""
    series = file.rows[role].dropna()
    starts_at_one = _like_values(series) and (
        abs(series.iloc[0] - 1) < 0.1 or series.iloc[0] == 100
    )
    if unit in ("percent", "fraction") or (unit and starts_at_one):
        return unit
    first, last = series.iloc[[0, -1]]
    if starts_at_one:
        remedy = f"If {first:g} is the starting value, name it 'value', or pass `unit='value'`."
    elif series.min() <= -1 or _is_wild(series.diff().dropna(), _years(series)):
        _refuse_money(file, role, series.diff())
        remedy = f"If {last:g} means {last:g}%, add (%) to the heading, or pass `unit='percent'`."
    else:
        remedy = (
            f"If {last:g} means {last:.1%}, add 1 to each and name it 'value', or pass "
            "`unit='fraction'`."
        )
    _refuse(file, role, f"holds cumulative returns, and nothing shows their unit. {remedy}")


def _refuse_money(file: NavTable, role: str, changes: pd.Series) -> None:
    if changes.abs().median() > _MOST_PERCENT:
        _refuse(file, role, "looks like amounts of money. Give the account's total worth (总资产).")


def _refuse(file: NavTable, role: str, fault: str) -> NoReturn:
    raise InputError(f"{file.source}: '{file.headings[role]}' {fault}")


def _years(series: pd.Series) -> float:
    return max((series.index[-1] - series.index[0]).days, 1) / 365 if len(series) else 1


def _like_values(series: pd.Series) -> bool:
    steps = (series.diff() / series.shift()).abs()
    return bool(series.min() > 0 and series.median() > 0.1 and steps.median() < 0.1)


def _wanders(series: pd.Series) -> bool:
    """Whether each number is nearer the last than even smoothed returns are by chance."""
    if len(series) < _FEWEST_ROWS or series.std() <= 0.005:
        return False
    persistence = 1 - series.diff().pow(2).mean() / (2 * series.var())
    return bool(persistence > max(0.7, 0.3 + 2 / len(series) ** 0.5))


def _is_wild(fractions: pd.Series, years: float) -> bool:
    """A money fund's percentages hardly vary, but as fractions they would be a fortune a year."""
    too_good = fractions.sum() / years > _WILD and fractions.mean() > fractions.std()
    return bool(too_good or fractions.min() <= -1 or (fractions**2).sum() / years > _WILD**2)


def _like_fractions(series: pd.Series, heading: str) -> bool:
    """Funds publish 日增长率 in percent, but a workbook keeps 0.5% as 0.005."""
    return "%" not in heading and "日增长率" in heading and series.abs().max() < 0.2
