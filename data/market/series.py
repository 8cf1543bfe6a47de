"""Dated rows with named fields, of which a market is made."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import DTypeLike

_NOTHING_HAPPENED = {"distribution": 0, "split": 1, "age": 0, "estimated": 0}


@dataclass(frozen=True, eq=False)
class Series:
    """Rows in date order, with each row's date."""

    dates: np.ndarray
    rows: np.ndarray

    def __post_init__(self) -> None:
        self.dates.flags.writeable = self.rows.flags.writeable = False

    def between(self, first: np.datetime64, last: np.datetime64) -> "Series":
        span = slice(self.dates.searchsorted(first), self.dates.searchsorted(last, "right"))
        return Series(self.dates[span], self.rows[span])

    @property
    def layout(self) -> tuple[object, ...]:
        """What tells its rows from another series' that have the same bytes."""
        return self.rows.shape[1:]


@dataclass(frozen=True, eq=False)
class Panel(Series):
    """Rows of day by symbol. The `symbols` are in the order of the dates on which they `joined`."""

    symbols: tuple[str, ...]
    joined: np.ndarray

    def between(self, first: np.datetime64, last: np.datetime64) -> "Panel":
        days, known = super().between(first, last), int(self.joined.searchsorted(last, "right"))
        return Panel(days.dates, days.rows[:, :known], self.symbols[:known], self.joined[:known])

    @property
    def layout(self) -> tuple[object, ...]:
        return *self.rows.shape[2:], *self.symbols


def fields_of(rows: np.ndarray | np.void) -> tuple[str, ...]:
    return rows.dtype.names or ()


def is_daily(rows: np.ndarray) -> bool:
    """Whether a series has one row for each session, with NaN for a missing one."""
    return rows.ndim == 1 and "last" in fields_of(rows)


def rows_of(columns: Mapping[str, np.ndarray]) -> np.ndarray:
    length = len(next(iter(columns.values())))
    rows = np.empty(length, [(name, values.dtype) for name, values in columns.items()])
    for name, values in columns.items():
        rows[name] = values
    return rows


def blank_rows(length: int, layout: DTypeLike) -> np.ndarray:
    """Days on which nothing is known, and nothing was paid out or split."""
    rows = np.zeros(length, layout)
    for name in fields_of(rows):
        if rows[name].dtype.kind in "fM":
            rows[name] = _NOTHING_HAPPENED.get(name)
    return rows


def differing_days(first: Series, second: Series) -> np.ndarray:
    """The dates on which two series do not have the same rows."""
    days = np.union1d(first.dates, second.dates)
    counts = [np.bincount(days.searchsorted(s.dates), None, len(days)) for s in (first, second)]
    uneven = days[counts[0] != counts[1]]
    keep = [~np.isin(series.dates, uneven) for series in (first, second)]
    left, right = first.rows[keep[0]], second.rows[keep[1]]
    differs = np.zeros(len(left), bool)
    for name in {*fields_of(left)} & {*fields_of(right)}:
        differs |= (left[name] != right[name]) & ~(pd.isna(left[name]) & pd.isna(right[name]))
    return np.union1d(uneven, first.dates[keep[0]][differs])
