"""The exchange's clock, by which a session has opened or closed."""

import datetime as dt

_ZONE = dt.timezone(dt.timedelta(hours=8))
_OPEN, _CLOSE = dt.time(9, 15), dt.time(15)


def now() -> dt.datetime:
    return dt.datetime.now(_ZONE)


def opens_at(day: dt.date) -> dt.datetime:
    """When its opening auction begins to take orders."""
    return dt.datetime.combine(day, _OPEN, _ZONE)


def closes_at(day: dt.date) -> dt.datetime:
    return dt.datetime.combine(day, _CLOSE, _ZONE)


def last_opened_day() -> dt.date:
    """The latest day, trading or not, whose opening time has passed."""
    moment = now()
    return moment.date() - dt.timedelta(days=moment.time() < _OPEN)


def last_closed_day() -> dt.date:
    """The latest day, trading or not, whose closing time has passed."""
    moment = now()
    return moment.date() - dt.timedelta(days=moment.time() < _CLOSE)
