"""Joins each new export of a portfolio to the values that a paper account has booked.

An export may start later, or be on another scale. The account takes on the file's scale through a
split, which changes the number of its units and never their worth.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ....data import InputError, Market, Source
from ....data.funds.portfolio import MAX_VALUE_AGE, is_portfolio
from ....data.market.gaps import fill_forward
from ....data.market.series import Series, fields_of

_RECENT = 10
_EXACT = 1e-9
# A day's return on another scale differs by the rounding of the values, up to this.
_ROUNDING = 2e-3


def with_chained_portfolios(fresh: Market, seen: Market | None) -> Market:
    """`fresh`, with each portfolio as it was booked, and from there as its file has it."""
    if seen is None or not fresh.days[0] <= seen.today < fresh.today:
        return fresh
    chained = {
        source: _chained(source, seen.series[source], series)
        for source, series in fresh.series.items()
        if is_portfolio(series.rows) and seen.has(source)
    }
    return replace(fresh, series={**fresh.series, **chained})


def with_corrected_values(booked: Series, exported: Series) -> Series:
    """`booked`, with the file's value wherever that is another, in the units that were booked."""
    old, new = _shared(booked, exported)
    if old.empty:
        return booked
    scales, is_equal = _worth(old) / _worth(new), _is_equal(old, new)
    scale = scales[is_equal].iloc[0] if is_equal.any() else scales.iloc[:_RECENT].median()
    closes = scale * _worth(new) / old["units"]
    is_files = (closes / new["close"] - 1).abs() < _EXACT
    differs = (closes / old["close"] - 1).abs() > np.where(is_files, _EXACT, _ROUNDING)
    closes = closes.mask(is_files, new["close"])
    return _with_closes(booked, old["row"][differs].to_numpy(), closes[differs].to_numpy())


def with_late_values(booked: Series, exported: Series) -> Series:
    """`booked`, with the file's values in place of the estimates that it now has one for."""
    if "estimated" not in fields_of(booked.rows) or not booked.rows["estimated"].any():
        return booked
    old, new = _shared(booked, exported)
    rows = np.flatnonzero(booked.rows["estimated"])
    real = _values(exported).reindex(booked.dates[rows])
    if old.empty or not (came := real["close"].notna().to_numpy()).any():
        return booked
    anchor = _anchor(old, new)
    scale = _worth(old)[anchor] / _worth(new)[anchor]
    closes = scale * _worth(real) / np.cumprod(booked.rows["split"])[rows]
    closes = closes.mask((closes / real["close"] - 1).abs() < _EXACT, real["close"])
    return _with_closes(booked, rows[came], closes.to_numpy()[came])


def valued_days(series: Series) -> np.ndarray:
    """The days that a portfolio's real values are for."""
    return _values(series).index.to_numpy("datetime64[D]")


def scale_on(day: np.datetime64, booked: Series, exported: Series) -> float:
    """The booked value over the file's, on the nearest day that both have; else 1."""
    old, new = _shared(booked, exported)
    ratios = (old["close"] / new["close"]).mask(_is_equal(old, new), 1)
    return float(ratios.iloc[max((ratios.index <= day).sum() - 1, 0)]) if len(ratios) else 1.0


def _chained(source: Source, booked: Series, exported: Series) -> Series:
    days, rows = exported.dates, exported.rows.copy()
    first, had = int(days.searchsorted(booked.dates[-1], "right")), _values(booked)
    if had.empty:
        return exported
    old, new = _shared(booked, exported)
    if old.empty:
        raise InputError(
            f"The file of the portfolio '{source.name}' has none of the days that the account has "
            "booked, so its values cannot be joined to them. Export it from "
            f"{had.index[-1].date()} or earlier."
        )
    anchor = _anchor(old, new)
    ours = booked.rows["split"].prod() / old["units"][anchor] / old["close"][anchor]
    theirs = rows["split"][:first].prod() / new["units"][anchor] / new["close"][anchor]

    known = _values(exported.between(days[0], booked.dates[-1]))
    if known.index[-1] > had.index[-1] and np.isnan(rows["close"][first]):
        # It came after its day was booked, so it counts on the first day that is not.
        rows["close"][first] = known["close"].iloc[-1]
        rows["age"][first] = (days[:first] > known.index[-1]).sum() + 1
    if abs(theirs / ours - 1) > _EXACT:
        rows["split"][first + np.flatnonzero(np.isfinite(rows["close"][first:]))[:1]] *= (
            theirs / ours
        )

    earlier = booked.between(days[0], days[first - 1]).rows
    start = first - len(earlier)
    rows["age"][:first] = 0
    for name in fields_of(earlier):
        rows[name][start:first] = earlier[name]
    rows["last"][first:] = fill_forward(rows["close"], MAX_VALUE_AGE)[first:]
    return Series(days, rows)


def _values(series: Series) -> pd.DataFrame:
    """Each real `close`, its `row`, and the `units` that one has become, by the day it is for."""
    rows = series.rows
    is_real = rows["estimated"] == 0 if "estimated" in fields_of(rows) else True
    known = np.flatnonzero(np.isfinite(rows["close"]) & is_real)
    ages = rows["age"][known].astype(int) if is_portfolio(rows) else 0
    columns = {"close": rows["close"][known], "units": np.cumprod(rows["split"])[known]}
    values = pd.DataFrame(columns | {"row": known}, series.dates[np.maximum(known - ages, 0)])
    return values[~values.index.duplicated()]


def _shared(booked: Series, exported: Series) -> tuple[pd.DataFrame, pd.DataFrame]:
    return _values(booked).align(_values(exported), "inner", "index")


def _is_equal(old: pd.DataFrame, new: pd.DataFrame) -> pd.Series:
    return (old["close"] / new["close"] - 1).abs() < _EXACT


def _worth(values: pd.DataFrame) -> pd.Series:
    return values["close"] * values["units"]


def _anchor(old: pd.DataFrame, new: pd.DataFrame) -> Any:
    """On one scale, the last days may have been corrected, and that is a gain or a loss."""
    is_equal = _is_equal(old, new)
    return old.index[is_equal][-1] if is_equal[-_RECENT:].mean() >= 0.5 else old.index[-1]


def _with_closes(booked: Series, places: np.ndarray, closes: np.ndarray) -> Series:
    if not len(places):
        return booked
    rows, first = booked.rows.copy(), places.min()
    rows["close"][places] = closes
    if "estimated" in fields_of(rows):
        rows["estimated"][places] = 0
    rows["last"][first:] = fill_forward(rows["close"], MAX_VALUE_AGE)[first:]
    return Series(booked.dates, rows)
