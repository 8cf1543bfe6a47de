"""Dates that come with a time: Unix time, UTC, dates that a time zone moved, and intraday rows."""

import re

import numpy as np
import pandas as pd

from ..errors import InputError
from ..text import ungrouped
from .dates_numbers import utc_clock

# From 1980 to 2033. A larger number of ten digits may be a date and an hour, as in 2023010309.
_UNIX_SECONDS = (3.2e8, 2e9)
_UNIX_TIME = re.compile(r"(-?\d{9,19})(?:\.\d+)?")
_MAY_BE_UTC = r":|^-?[^-/]{9,}$"
_DAY = pd.Timedelta(days=1)
# In UTC: the midnights and the early opens of exchanges whose date is then already the next.
_EASTERN_STARTS = [pd.Timedelta(hours=hours) for hours in (*range(10, 24), 18.5)]
_MONDAY, _FRIDAY, _SATURDAY, _SUNDAY = 0, 4, 5, 6
_WEEKS_RUNNING = 3
_CLOCK = r"\d\d?:\d\d.*"


def utc_times(cells: pd.Series, dates: pd.Series) -> pd.Series:
    """The moments of the cells that are in Unix time or marked as UTC, and NaT for the others.

    `dates` are the cells' dates as they are written.
    """
    which, spellings = cells.where(cells.str.contains(_MAY_BE_UTC)).factorize()
    texts = [*map(str, spellings.tolist())]
    numbers = [_UNIX_TIME.fullmatch(ungrouped(text)) for text in texts]
    if counts := [int(number[1]) for number in numbers if number]:
        for per_second in (1, 10**3, 10**6, 10**9):
            if _UNIX_SECONDS[0] < max(counts) / per_second < _UNIX_SECONDS[1]:
                seconds = [number and int(number[1]) // per_second for number in numbers]
                return pd.Series(np.array([*seconds, None], "datetime64[s]")[which], cells.index)
    return dates + np.array([*map(utc_clock, texts), None], "timedelta64[s]")[which]


def exchange_dates(times: pd.Series) -> pd.Series:
    """The session of each time in UTC, or NaT where that is ambiguous.

    16:00 is an afternoon in London and the next day's midnight in Beijing. The reading that keeps
    the rows off the weekends is the right one.
    """
    dates = times.dt.normalize()
    late = (times - dates).isin(_EASTERN_STARTS)
    fridays, sundays = ((dates[late].dt.day_of_week == day).sum() for day in (_FRIDAY, _SUNDAY))
    if sundays > 4 * fridays:
        return dates.mask(late, dates + _DAY)
    return dates if fridays > 4 * sundays else dates.mask(late)


def refuse_shifted(name: str, dates: pd.Series | pd.Index, weekends: bool = False) -> None:
    """For daily rows of a market that trades from Monday to Friday.

    With `weekends`, some rows may truly be dated on one, as the rates of China's banks are.
    """
    days = np.unique(dates.dropna().unique().to_numpy("datetime64[D]"))
    if np.is_busday(days).all():
        return
    for stray, lacking, fault, remedy in (
        (_SUNDAY, _FRIDAY, "a day early: they run from Sunday to Thursday", "Add a day to"),
        (_SATURDAY, _MONDAY, "a day late: they run from Tuesday to Saturday", "Take a day from"),
    ):
        if (first := _shifted_from(days, stray, lacking, weekends)) is not None:
            raise InputError(
                f"{name}: the dates around {first} look {fault}, as when a change of time zone "
                f"moves them. Export them in the exchange's own time. {remedy} those dates if you "
                "cannot."
            )


def _shifted_from(
    days: np.ndarray, stray: int, lacking: int, weekends: bool
) -> np.datetime64 | None:
    """The first weekend day that stands in for a weekday, for weeks running or in a short file."""
    weekdays = pd.DatetimeIndex(days).day_of_week
    strays, inward = days[weekdays == stray], 1 if stray == _SUNDAY else -1

    def has(offset: int) -> np.ndarray:
        return np.isin(strays + inward * offset, days)

    # Counted from a Sunday: it has its Monday or last Wednesday and Thursday, and no Friday.
    strays = strays[(has(1) | (has(-3) & has(-4))) & ~(has(-1) | has(-2) | has(5))]
    if not weekends and lacking not in weekdays and 0 < len(days) <= 10 * len(strays):
        return strays[0]
    span = _WEEKS_RUNNING - 1
    running = strays[span:] - strays[:-span] == np.timedelta64(7 * span, "D")
    return strays[int(running.argmax())] if running.any() else None


def refuse_intraday(name: str, body: pd.DataFrame, keys: pd.DataFrame) -> None:
    """`body` has each row's cells and its `date` as written. `keys` has its date and its series."""
    repeated = keys.duplicated(keep=False)
    if repeated.sum() <= len(keys) / 2:
        return
    first = keys[repeated].iloc[0]
    day = body.loc[keys.index[(keys == first).all(axis="columns")]].drop_duplicates()
    clocks = ["date", *(column for column in day if day[column].str.fullmatch(_CLOCK).all())]
    if len(day[clocks].drop_duplicates()) > 1:
        cause = "so these are intraday bars or ticks. Export daily bars"
    elif len(day) > 2:
        cause = (
            "as intraday bars or ticks do. Export daily bars or, if these are several series, "
            "head their codes 'symbol'"
        )
    else:
        return
    raise InputError(f"{name} has {len(day):,} rows for {first['date']:%Y-%m-%d}, {cause}.")
