"""Trading sessions, which are known ahead of time."""

import datetime as dt
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Literal

import numpy as np
from pydantic import field_validator

from ...wording import Message
from ..errors import InputError, suggest
from ..settings import Settings

Day = np.datetime64 | dt.date | str
Period = Literal["month", "quarter", "year"]

SHANGHAI = "XSHG"
LAST_YEAR = 2046
"""The last year that data may be dated in. Calendars reach three years further."""

_MONTHS_IN: dict[Period, int] = {"month": 1, "quarter": 3, "year": 12}
_START, _END = np.datetime64("1970-01-01"), np.datetime64(f"{LAST_YEAR + 3}-12-31")


def to_day(day: Day) -> np.datetime64:
    """Any spelling of a date as a numpy day."""
    return np.datetime64(day).astype("datetime64[D]")


@dataclass(frozen=True, eq=False)
class Calendar:
    """Sessions in order. Those after `published_through` are provisional: a guess from weekdays."""

    sessions: np.ndarray
    published_through: np.datetime64
    name: str = SHANGHAI

    def is_provisional(self, days: np.ndarray | np.datetime64) -> np.ndarray:
        return np.asarray(days > self.published_through)

    @cached_property
    def sessions_a_year(self) -> int:
        """The mean of a fixed decade, so that no figure moves as more years are published."""
        return round(len(self.between("2012-01-01", "2021-12-31")) / 10)

    @property
    def caveat(self) -> Message:
        """What to say beside a result that has a provisional date."""
        return Message.of("inputs.provisional", day=self.published_through, calendar=self.name)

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
                "Check them."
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


class CalendarSettings(Settings):
    """An exchange, as the exchange_calendars package names it, with a user's corrections."""

    name: str = SHANGHAI
    closed: tuple[dt.date, ...] = ()
    open: tuple[dt.date, ...] = ()
    through: dt.date | None = None
    """The user's list of holidays is complete up to this day."""

    @field_validator("name")
    @classmethod
    def _known(cls, name: str) -> str:
        import exchange_calendars

        if (name := name.upper()) not in (known := exchange_calendars.get_calendar_names()):
            raise ValueError(f"there is no calendar '{name}'. {suggest(name, known)}")
        return exchange_calendars.resolve_alias(name)

    def build(self) -> Calendar:
        return _calendar(self.name, self.closed, self.open, self.through)


def shanghai_calendar() -> Calendar:
    """The sessions of the Shanghai exchange, which CFFEX shares."""
    return CalendarSettings().build()


@cache
def _calendar(
    name: str, closed: tuple[dt.date, ...], opened: tuple[dt.date, ...], through: dt.date | None
) -> Calendar:
    published, last = _published(name)
    known = max(last, to_day(through)) if through else last
    beyond = np.arange(last + 1, _END + 1)
    beyond = beyond[np.is_busday(beyond)]
    if name == SHANGHAI:
        beyond = beyond[(beyond <= known) | ~np.isin(beyond, _statutory_holidays())]
    sessions = np.concatenate([published, beyond, np.array(opened, "datetime64[D]")])
    sessions = np.setdiff1d(sessions, np.array(closed, "datetime64[D]"))
    sessions.flags.writeable = False
    return Calendar(sessions, known, name)


@cache
def _published(name: str) -> tuple[np.ndarray, np.datetime64]:
    """The sessions that the package knows, and the last day that it speaks for."""
    import exchange_calendars

    kind = type(exchange_calendars.get_calendar(name, start="2024-01-01", end="2024-01-31"))
    first = max(to_day(kind.bound_min() or _START), _START)
    last = min(to_day(kind.bound_max() or _END), _END)
    return kind(start=str(first), end=str(last)).sessions.to_numpy("datetime64[D]"), last


def _statutory_holidays() -> np.ndarray:
    """The days that China's law closes. Each year's notice adds days around them."""
    from exchange_calendars import lunisolar_holidays as lunar

    years = np.arange(np.datetime64("2025"), _END.astype("datetime64[Y]") + 1)
    months = years.astype("datetime64[M]")
    holidays = (
        (months, [0]),
        (months + 4, [0, 1]),
        (months + 9, [0, 1, 2]),
        (lunar.chinese_lunar_new_year_dates, [-1, 0, 1, 2]),
        (lunar.qingming_festival_dates, [0]),
        (lunar.dragon_boat_festival_dates, [0]),
        (lunar.mid_autumn_festival_dates, [0]),
    )
    return np.concatenate(
        [np.asarray(days).astype("datetime64[D]") + at for days, span in holidays for at in span]
    )
