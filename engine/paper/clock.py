"""A market's clock, by which a session has opened or closed."""

import datetime as dt
from zoneinfo import ZoneInfo

from ...data.exchange.spec import MarketSpec


def now() -> dt.datetime:
    return dt.datetime.now(dt.UTC)


class Clock:
    """Its times are the exchange's local ones, with no zone attached."""

    def __init__(self, spec: MarketSpec) -> None:
        self._spec = spec

    def local(self, moment: dt.datetime) -> dt.datetime:
        return moment.astimezone(ZoneInfo(self._spec.time_zone)).replace(tzinfo=None)

    def today(self) -> dt.date:
        return self.local(now()).date()

    def opens_at(self, day: dt.date) -> dt.datetime:
        """When the exchange begins to take that day's orders."""
        return dt.datetime.combine(day, self._spec.opens)

    def closes_at(self, day: dt.date) -> dt.datetime:
        return dt.datetime.combine(day, self._spec.closes)

    def last_opened_day(self) -> dt.date:
        """The latest day, trading or not, whose opening time has passed."""
        return self._last_day_past(self._spec.opens)

    def last_closed_day(self) -> dt.date:
        """The latest day, trading or not, whose closing time has passed."""
        return self._last_day_past(self._spec.closes)

    def _last_day_past(self, time: dt.time) -> dt.date:
        moment = self.local(now())
        return moment.date() - dt.timedelta(days=moment.time() < time)
