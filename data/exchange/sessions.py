"""What the exchange_calendars package knows of an exchange, and a guess at later sessions."""

import datetime as dt
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..errors import suggest

if TYPE_CHECKING:
    from exchange_calendars import ExchangeCalendar

Day = np.datetime64 | dt.date | str

LAST_YEAR = 2046
"""The last year that data may be dated in. Calendars reach three years further."""

_START, _END = np.datetime64("1970-01-01"), np.datetime64(f"{LAST_YEAR + 3}-12-31")


def to_day(day: Day) -> np.datetime64:
    """Any spelling of a date as a numpy day."""
    return np.datetime64(day).astype("datetime64[D]")


def calendar_name(name: str) -> str:
    """`XNYS` for `nyse`. Raises `ValueError` if the package has no such calendar."""
    import exchange_calendars

    known = {one.upper(): one for one in exchange_calendars.get_calendar_names()}
    if name.upper() not in known:
        raise ValueError(f"there is no calendar '{name}'. {suggest(name.upper(), known)}")
    return exchange_calendars.resolve_alias(known[name.upper()])


def usual_hours(name: str) -> dict[str, Any]:
    """A calendar's time zone, hours and sessions a year, as keys of a `MarketSpec`."""
    sample, sessions = _sample(name), _published(name)[0]
    # A fixed decade, so that no figure moves as more years are published.
    years = sessions.astype("datetime64[Y]").astype(int) + 1970
    years = years[(years >= 2012) & (years <= 2021)]
    closes = sample.close_times[-1][1]
    return {
        "time_zone": str(sample.tz),
        "opens": dt.time.min if sample.open_offset else sample.open_times[-1][1],
        "closes": dt.time(23, 59) if sample.close_offset else closes,
        "sessions_a_year": round(len(years) / len(np.unique(years))),
    }


@cache
def sessions_of(
    name: str, closed: tuple[dt.date, ...], opened: tuple[dt.date, ...], through: dt.date | None
) -> tuple[np.ndarray, np.datetime64]:
    """A calendar's sessions with these corrections, and the last day that is not a guess."""
    published, last = _published(name)
    known = max(last, to_day(through)) if through else last
    beyond = np.arange(last + 1, _END + 1)
    beyond = beyond[np.is_busday(beyond)]
    if name == "XSHG":
        beyond = beyond[(beyond <= known) | ~np.isin(beyond, _chinese_statutory_holidays())]
    sessions = np.concatenate([published, beyond, np.array(opened, "datetime64[D]")])
    sessions = np.setdiff1d(sessions, np.array(closed, "datetime64[D]"))
    sessions.flags.writeable = False
    return sessions, known


@cache
def early_closes(name: str) -> pd.Series:
    """The local moment of the close on each half day, by its date."""
    first, last = _published(name)[0][[0, -1]]
    calendar = type(_sample(name))(start=str(first), end=str(last))
    return calendar.closes[calendar.early_closes].dt.tz_convert(calendar.tz).dt.tz_localize(None)


def _sample(name: str) -> "ExchangeCalendar":
    import exchange_calendars

    return exchange_calendars.get_calendar(name, start="2024-01-01", end="2024-01-31")


@cache
def _published(name: str) -> tuple[np.ndarray, np.datetime64]:
    """The sessions that the package knows, and the last day that it speaks for."""
    kind = type(_sample(name))
    first = max(to_day(kind.bound_min() or _START), _START)
    last = min(to_day(kind.bound_max() or _END), _END)
    return kind(start=str(first), end=str(last)).sessions.to_numpy("datetime64[D]"), last


def _chinese_statutory_holidays() -> np.ndarray:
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
