"""Which of a file's dates are real observations, and how much of a year lies between them."""

import numpy as np
import pandas as pd

from ...data import InputError
from ...data.funds.net_values import market_calendar, sessions_between

YEAR = pd.Timedelta(days=365.25)
_MONTH = range(27, 35)
_NEIGHBOURS = 13


def without_filled_down(returns: pd.Series) -> pd.Series:
    """Leaves out the flat days between changes that come weekly or monthly.

    Other flat days stay, since a strategy may well be in cash.
    """
    changes = returns.index[returns.fillna(0) != 0].to_series()
    if len(changes) < _NEIGHBOURS // 2:
        return returns
    # A month's end may come between two weeks' ends.
    gap, two_gaps = (changes.diff(count).dt.days for count in (1, 2))
    on_time = gap.isin([7, 14, *_MONTH]) | (two_gaps == 7)
    is_sparse = on_time[1:].rolling(_NEIGHBOURS, 1, center=True).mean() >= 0.5
    is_sparse = (is_sparse & (gap[1:] <= _MONTH[-1])).astype(float).reindex(returns.index)
    is_filled = (returns == 0) & (is_sparse.bfill().ffill() == 1)
    is_filled &= sessions_between(returns.index) <= 1
    return returns[~is_filled] if is_filled.sum() > is_sparse.sum() else returns


def spans_of(days: pd.DatetimeIndex) -> pd.Series:
    """The years from each day to the next. A bundled market's daily dates count in sessions."""
    sessions = sessions_between(days)[1:]
    if (calendar := market_calendar(days)) and sessions.median() == 1:
        return sessions / calendar.sessions_a_year
    return days.to_series().diff()[1:] / YEAR


def day_before(days: pd.DatetimeIndex) -> pd.Timestamp:
    """When the first of some returns began, by the spacing of the next few."""
    sessions = sessions_between(days)[1:6]
    if sessions.median() != 1:
        return days[0] - pd.Timedelta(days=days[:6].to_series().diff().dt.days.median() // 1)
    if calendar := market_calendar(days):
        return pd.Timestamp(calendar.shift(np.datetime64(days[0], "D"), -1).item())
    return days[0] - pd.offsets.BDay()


def refuse_left_out_days(name: str, days: pd.Index) -> None:
    """Among daily returns, a day that is left out may be flat, lost, or part of the next."""
    sessions = sessions_between(days)[1:]
    if (sessions <= 3).mean() > 0.5 and sessions.between(2, 3).mean() > 0.1:
        raise InputError(
            f"The returns of {name} look daily, but lack {(sessions - 1).clip(0).sum():,} days. "
            "Add the dates that are left out, with 0 for a flat day, or give values instead, or "
            "give the number of returns a year with `periods=`."
        )
