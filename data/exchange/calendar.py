"""Trading sessions, which are known ahead of time."""

import datetime as dt
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import tomli_w
from numpy.typing import ArrayLike
from pydantic import field_validator

from ...wording import Message
from ..errors import InputError
from ..settings import Settings
from .sessions import LAST_YEAR, Day, sessions_of, to_day
from .spec import DEFAULT_MARKET, MarketSpec, bundled_specs, load_spec, spec_of_symbols

__all__ = ["LAST_YEAR", "Calendar", "CalendarSettings", "Day", "Period", "to_day"]

Period = Literal["month", "quarter", "year"]

_MONTHS_IN: dict[Period, int] = {"month": 1, "quarter": 3, "year": 12}
# A file may have a stray row on a holiday, and a share may be suspended now and then.
_STRAY_DATES, _MISSING_SESSIONS = 0.002, 0.1


@dataclass(frozen=True, eq=False)
class Calendar:
    """An exchange's trading days. A `Market` has one as `calendar`.

    Examples
    --------
    >>> calendar = Store("store").market().calendar
    >>> calendar.between("2023-09-28", "2023-10-09").astype(str).tolist()  # over a holiday
    ['2023-09-28', '2023-10-09']
    """

    sessions: np.ndarray
    """Every trading day in order, as `datetime64`."""
    published_through: np.datetime64
    """The last day whose holidays are known. Later sessions are provisional."""
    market: str = DEFAULT_MARKET
    """A `MarketSpec.reference`."""

    @cached_property
    def spec(self) -> MarketSpec:
        return load_spec(self.market)

    @property
    def name(self) -> str:
        return self.spec.name

    def is_provisional(self, days: np.ndarray | np.datetime64) -> np.ndarray:
        return np.asarray(days > self.published_through)

    @property
    def sessions_a_year(self) -> int:
        return self.spec.sessions_a_year

    @property
    def caveat(self) -> Message:
        """What to say beside a result that has a provisional date."""
        return Message.of("inputs.provisional", day=self.published_through, calendar=self.name)

    def between(self, first: Day, last: Day) -> np.ndarray:
        """Return the sessions in a span.

        Parameters
        ----------
        first, last : date or str
            Both are included.
        """
        start = self.sessions.searchsorted(to_day(first))
        return self.sessions[start : self.sessions.searchsorted(to_day(last), "right")]

    def shift(self, days: np.ndarray | np.datetime64, sessions: np.ndarray | int) -> np.ndarray:
        """Return the day that comes some sessions after each of `days`.

        Parameters
        ----------
        days : numpy.datetime64 or array
            A closed day stands for the next session.
        sessions : int or array
            How many sessions to go forward.
        """
        positions = self.sessions.searchsorted(days) + sessions
        if np.any(positions >= len(self.sessions)):
            raise InputError(
                f"The trading calendar ends on {self.sessions[-1]}, too soon for these dates. "
                "Check them."
            )
        return self.sessions[positions]

    def count(self, after: np.datetime64, through: np.ndarray | np.datetime64) -> np.ndarray:
        """Count the sessions in a span.

        Parameters
        ----------
        after, through : numpy.datetime64
            The first is excluded, and the second is included. `through` may be an array.
        """
        ends = self.sessions.searchsorted(through, "right")
        return np.asarray(ends - self.sessions.searchsorted(after, "right"))

    def period_starts(self, period: Period) -> np.ndarray:
        """Return the first session of every period.

        Parameters
        ----------
        period : {"month", "quarter", "year"}
            The kind of period.
        """
        number = self.sessions.astype("datetime64[M]").astype(int) // _MONTHS_IN[period]
        return self.sessions[np.diff(number, prepend=-1) != 0]


class CalendarSettings(Settings):
    """A store's market, with a user's corrections to its sessions."""

    name: str = DEFAULT_MARKET
    """A `MarketSpec.reference`."""
    closed: tuple[dt.date, ...] = ()
    open: tuple[dt.date, ...] = ()
    through: dt.date | None = None
    """The user's list of holidays is complete up to this day."""

    @field_validator("name")
    @classmethod
    def _as_reference(cls, name: str) -> str:
        return load_spec(name).reference

    @property
    def spec(self) -> MarketSpec:
        return load_spec(self.name)

    def build(self) -> Calendar:
        spec = self.spec
        closed = tuple(day for day in (*spec.holidays, *self.closed) if day not in self.open)
        return Calendar(*sessions_of(spec.calendar, closed, self.open, self.through), self.name)


def load_calendar(market: str = DEFAULT_MARKET) -> Calendar:
    """A market's sessions, with no corrections.

    Parameters
    ----------
    market : str
        Anything that `load_spec` takes.

    Examples
    --------
    >>> len(load_calendar("XNYS").between("2020-01-01", "2020-12-31"))
    253
    """
    return CalendarSettings(name=market).build()


def shanghai_calendar() -> Calendar:
    """The sessions of the Shanghai exchange, for reading files in Chinese vendors' layouts."""
    return load_calendar("XSHG")


def calendar_from_dates(dates: ArrayLike, symbols: Iterable[str] = ()) -> Calendar:
    """The calendar of prices whose market is not named.

    Parameters
    ----------
    dates : array-like of dates
        The days that have prices.
    symbols : iterable of str
        Their codes. One that a bundled market knows, such as `SPX`, settles the matter.

    Returns
    -------
    Calendar
        A bundled market's, if it knows the symbols or it alone has those sessions. Otherwise the
        sessions are the dates themselves and then every weekday, in a market with no currency,
        taxes or limits.
    """
    days = np.unique(np.asarray(dates).astype("datetime64[D]"))
    if spec := spec_of_symbols(symbols) or spec_of_dates(days):
        return load_calendar(spec.reference)
    week = "24/5" if np.is_busday(days).mean() > 0.8 else "24/7"
    keys: dict[str, object] = {"name": "file", "calendar": week}
    if (years := (days[-1] - days[0]) / np.timedelta64(1, "D") / 365.25) >= 1:
        keys["sessions_a_year"] = max(round((len(days) - 1) / years), 1)
    usual = load_calendar(tomli_w.dumps(keys))
    sessions = np.concatenate([days, usual.sessions[usual.sessions > days[-1]]])
    return Calendar(sessions, usual.published_through, usual.market)


def spec_of_dates(days: np.ndarray) -> MarketSpec | None:
    """The one bundled market whose sessions these are. They must be distinct, and in order."""
    fits = [spec for spec in bundled_specs() if _fits(days, load_calendar(spec.name))]
    return fits[0] if len(fits) == 1 else None


def _fits(days: np.ndarray, calendar: Calendar) -> bool:
    sessions = calendar.between(days[0], days[-1])
    return bool(
        len(sessions)
        and np.mean(~np.isin(days, sessions)) <= _STRAY_DATES
        and np.mean(~np.isin(sessions, days)) <= _MISSING_SESSIONS
    )
