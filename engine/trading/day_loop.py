"""backtrader's engine, with its loop over bars replaced by one over the exchange's sessions."""

import datetime as dt
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NoReturn

import backtrader as bt

from ...data import InputError
from ...strategies.base import BaseStrategy
from .broker import Broker
from .feeds import refuse_change
from .sizing import size_in_lots
from .strategy_driver import StrategyDriver


class DayLoop(bt.Cerebro):
    """Runs one strategy: the feeds and indicators over `warm_up_days`, then the broker's days.

    `on_day` is called with each session as it begins, and with `date.max` after the last.
    """

    # With preloading, backtrader would let a strategy index into tomorrow.
    params: Any = (("preload", False), ("runonce", False))
    driver: StrategyDriver

    def __init__(
        self,
        feeds: Mapping[str, Any],
        broker: Broker,
        warm_up_days: Sequence[dt.date],
        on_day: Callable[[dt.date], None],
    ) -> None:
        super().__init__()
        for name, feed in feeds.items():
            super().adddata(feed, name)
        self.setbroker(broker)
        self.datasbyname = _FeedsByName(feeds, broker)
        self._warm_up_days, self._on_day = warm_up_days, on_day

    adddata = refuse_change

    def runstop(self) -> NoReturn:
        raise InputError("runstop() is not supported: every strategy runs to the last day.")

    def stop_writers(self, runstrats: Any) -> None:
        """There are none."""

    def _runnext(self, runstrats: Any) -> None:
        """Cerebro calls this for the whole run, between the strategy's `start` and `stop`."""
        strategy, broker = runstrats[0], self.getbroker()
        self.driver = driver = StrategyDriver(strategy)
        size_in_lots(strategy, broker.refuse)
        for day in self._warm_up_days:
            if self._load_bars(day):
                driver.advance(day)
        driver.end_warm_up()

        for day in broker.days:
            self._on_day(day)
            has_bar = self._load_bars(day)
            broker.next()  # Last night's orders meet today's bars, and the account is settled.
            if has_bar:
                driver.queue(iter(broker.get_notification, None))
                self._fire_timers(day)
                driver.advance(day)
                driver.decide(day)
            is_overridden = broker.replay and broker.replay.take_orders()
            if is_overridden and isinstance(strategy, BaseStrategy):
                strategy.notify_overridden()
        self._on_day(dt.date.max)
        driver.finish()

    def _load_bars(self, day: dt.date) -> bool:
        """Whether any feed has a bar that day. A weekly one alone may have none."""
        ordinal = day.toordinal()
        return True in [feed.load_day(ordinal) for feed in self.datas]

    def _fire_timers(self, day: dt.date) -> None:
        """After the close, once on each of a timer's days, whatever its time."""
        for timer in self._timerscheat + self._timers:
            params = timer.p
            is_due = timer._check_month(day) and timer._check_week(day)
            if is_due and (params.allow is None or params.allow(day)):
                timer.lastwhen = dt.datetime.combine(day, timer._rstwhen) + params.offset
                params.owner.notify_timer(timer, timer.lastwhen, *timer.args, **timer.kwargs)


class _FeedsByName(dict[str, Any]):
    """So that a strategy can name a member of the universe wherever backtrader takes a feed."""

    def __init__(self, feeds: Mapping[str, Any], broker: Broker) -> None:
        super().__init__(feeds)
        self._broker = broker

    def __missing__(self, name: str) -> Any:
        return self._broker.member(name)
