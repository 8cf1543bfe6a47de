"""Trading sessions, which are known ahead of time."""

import datetime as dt
from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np

from .errors import InputError

Day = np.datetime64 | dt.date | str
Period = Literal["month", "quarter", "year"]

_MONTHS_IN: dict[Period, int] = {"month": 1, "quarter": 3, "year": 12}
_FIRST_DAY = "2000-01-01"
_PROJECTED_DAYS = 3 * 366


def to_day(day: Day) -> np.datetime64:
    """Any spelling of a date as a numpy day."""
    return np.datetime64(day).astype("datetime64[D]")


@dataclass(frozen=True, eq=False)
class Calendar:
    """Sessions in order. Those after `published_through` are plain weekdays."""

    sessions: np.ndarray
    published_through: np.datetime64

    def between(self, first: Day, last: Day) -> np.ndarray:
        """The sessions from `first` to `last`, both included."""
        start = self.sessions.searchsorted(to_day(first))
        return self.sessions[start : self.sessions.searchsorted(to_day(last), "right")]

    def shift(self, days: np.ndarray | np.datetime64, sessions: np.ndarray | int) -> np.ndarray:
        """Count `sessions` forward from each day. A closed day stands for the next session."""
        positions = self.sessions.searchsorted(days) + sessions
        if np.any(positions >= len(self.sessions)):
            raise InputError(
                f"The trading calendar ends on {self.sessions[-1]}, too soon for these dates. "
                "Check them, or upgrade the exchange_calendars package."
            )
        return self.sessions[positions]

    def count(self, after: np.datetime64, through: np.ndarray | np.datetime64) -> np.ndarray:
        """How many sessions follow `after`, up to and including `through`."""
        ends = self.sessions.searchsorted(through, "right")
        return np.asarray(ends - self.sessions.searchsorted(after, "right"))

    def period_starts(self, period: Period) -> np.ndarray:
        """The first session of every month, quarter or year."""
        number = self.sessions.astype("datetime64[M]").astype(int) // _MONTHS_IN[period]
        return self.sessions[np.diff(number, prepend=-1) != 0]


@cache
def shanghai_calendar() -> Calendar:
    """The sessions of the Shanghai exchange, which CFFEX shares."""
    from exchange_calendars.exchange_calendar_xshg import XSHGExchangeCalendar

    last = XSHGExchangeCalendar.bound_max()
    published = XSHGExchangeCalendar(start=_FIRST_DAY, end=last).sessions.to_numpy("datetime64[D]")
    beyond = to_day(last) + np.arange(1, _PROJECTED_DAYS)
    sessions = np.concatenate([published, beyond[np.is_busday(beyond)]])
    sessions.flags.writeable = False
    return Calendar(sessions, to_day(last))
