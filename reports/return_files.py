"""Reads a file of returns or of net asset values, and refuses to guess which."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from ..data import TABLES, InputError, suggest
from ..data.framing import Framed
from ..data.layouts import plain
from ..data.reader import parse_column, read_frame, refuse_any
from ..data.spellings import decimal_mark, parse_numbers
from ..data.wide import side_by_side

Unit = Literal["value", "fraction", "percent"]

_VALUES = re.compile(r"value|nav|close|equity|price|balance|净值|权益|收盘|资产")
_RETURNS = re.compile(r"ret|chg|change|收益|回报|涨跌幅|涨幅|增长率")
_CUMULATIVE = re.compile(r"cum|累计收益|累积收益|累计涨")
_PERCENT = re.compile(r"%|percent|_pct$")
# Read as fractions, even a bond fund's percentages are more volatile than this in a year.
_WILD = 0.6
_PERSISTENT = 0.9


@dataclass(frozen=True)
class Returns:
    """Simple returns by date. After a first NaN, the dates are those of a series of values."""

    name: str
    values: pd.Series
    unit: Unit
    """What they were made from."""
    blanks: int = 0
    """The gaps after the first date, which count as no change."""


def read_returns(path: str | Path, column: str | None = None, unit: Unit | None = None) -> Returns:
    """A file with a date column. `column` and `unit` are needed only where it leaves them open."""
    file = read_frame(path := Path(path))
    if "date" not in file.columns:
        raise InputError(f"{path} needs a column of dates, named 'date'.")
    if several := {plain(name): one for name, one in side_by_side(file)}:
        file = several[_chosen(file, several, column)]
    at = _column(file, None if several else column)
    texts = file.body[at].rename(file.headings[at])
    numbers = parse_numbers(texts, decimal_mark(file.name, [texts]))
    refuse_any(path, texts, texts.notna() & ~np.isfinite(numbers), "a number")
    signs = texts.dropna().map(plain).str.endswith("%")
    if signs.any():
        if unit not in (None, "percent") or not signs[numbers != 0].all():
            raise InputError(
                f"{path}: '{texts.name}' has percent signs, so all must be in percent."
            )
        unit = "percent" if unit or not _CUMULATIVE.search(plain(str(texts.name))) else None
    days = parse_column(path, file.cells("date"), TABLES["spot"])
    name = column or path.stem
    return as_returns(numbers.set_axis(days).rename(str(texts.name)), unit, name, str(path))


def as_returns(series: pd.Series, unit: Unit | None, name: str, source: str) -> Returns:
    """`series` is by date, and its own name is a clue to its unit. `source` is for messages."""
    series = _by_day(series, source)
    known = series.dropna()
    if len(known) < 3:
        raise InputError(f"{source} has {len(known)} numbers, which is too few to report on.")
    series = series.loc[known.index[0] : known.index[-1]]
    unit = unit or _unit_of(known, source)
    if unit == "value":
        _refuse(series <= 0, series, source, "a value must be above 0")
        returns = series.ffill().pct_change()
    else:
        returns = series.fillna(0) / (100 if unit == "percent" else 1)
        _refuse(returns <= -1, series, source, "a return must be above -100%")
    return Returns(name, returns, unit, len(series) - len(known))


def _column(file: Framed, wanted: str | None) -> int:
    """Values come before returns, which vendors round."""
    taken = [at for field in ("date", "symbol") for at in file.columns.get(field, [])]
    headings = {plain(text): at for at, text in file.headings.items() if at not in taken}
    if wanted is not None:
        return headings[_chosen(file, headings, wanted)]
    if field := next((field for field in ("value", "close") if field in file.columns), None):
        return file.column(field)
    for pattern in (_VALUES, _RETURNS):
        fits = [at for text, at in headings.items() if pattern.search(text)]
        if len(fits) == 1:
            return fits[0]
        if fits:
            break
    return headings[_chosen(file, headings, None)]


def _chosen(file: Framed, names: Collection[str], wanted: str | None) -> str:
    if wanted is None and len(names) != 1:
        raise InputError(
            f"{file.name} has {', '.join(names) or 'only dates'}. Name the column with the returns "
            "or the values, with --column (or --benchmark-column)."
        )
    if (name := plain(next(iter(names)) if wanted is None else wanted)) not in names:
        raise InputError(f"{file.name} has no column '{wanted}'. {suggest(name, names)}")
    return name


def _by_day(series: pd.Series, source: str) -> pd.Series:
    if series.index.inferred_type not in ("datetime64", "date") or series.index.hasnans:
        raise InputError(f"{source} must be indexed by date.")
    days = pd.DatetimeIndex(series.index).tz_localize(None).normalize().as_unit("ms").rename("date")
    numbers = pd.to_numeric(series, errors="coerce").astype(float).set_axis(days)
    bad = series.notna().to_numpy() & ~np.isfinite(numbers)
    _refuse(bad, series.set_axis(days), source, "it must be a number")
    numbers = numbers[~numbers.to_frame("x").reset_index().duplicated().to_numpy()].sort_index()
    _refuse(numbers.index.duplicated(), numbers, source, "that date has another number too")
    return numbers


def _unit_of(series: pd.Series, source: str) -> Unit:
    heading = plain(str(series.name))
    ask = "Say which it is, with --unit (or --benchmark-unit)"
    steps = (series.diff() / series.shift()).abs()
    like_values = series.min() > 0 and series.median() > 0.1 and steps.median() < 0.1
    if _VALUES.search(heading) and not _RETURNS.search(heading):
        return "value"
    if like_values and not _RETURNS.search(heading):
        return "value"
    wanders = len(series) > 30 and series.std() > 0.005 and series.autocorr() > _PERSISTENT
    if like_values or wanders or _CUMULATIVE.search(heading):
        raise InputError(
            f"{source}: '{series.name}' looks like values or cumulative returns, not like each "
            f"period's return. {ask} value, fraction or percent. Add 1 to cumulative returns "
            "(100, if in percent) to make them values."
        )
    if _PERCENT.search(heading):
        return "percent"
    a_year = len(series) / max((series.index[-1] - series.index[0]).days / 365, 1 / 365)
    # A money fund's percentages hardly vary, but as fractions they would be a fortune a year.
    too_good = series.mean() * a_year > _WILD and series.mean() > series.std()
    if too_good or series.min() <= -1 or (series**2).mean() * a_year > _WILD**2:
        raise InputError(
            f"{source}: '{series.name}' runs from {series.min():g} to {series.max():g}, which may "
            f"be in percent or in fractions. {ask} percent or fraction."
        )
    return "fraction"


def _refuse(bad: pd.Series | np.ndarray, series: pd.Series, source: str, rule: str) -> None:
    if len(faulty := series[bad]):
        raise InputError(
            f"{source} has {faulty.iloc[0]} on {faulty.index[0]:%Y-%m-%d}, but {rule}."
        )
