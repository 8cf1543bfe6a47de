"""backtrader's engine, with a loop of our own over the days."""

import datetime as dt
import math
from array import array
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NoReturn

import backtrader as bt

from ...data import InputError
from ...strategies.desk import DeskStrategy
from .broker import Broker
from .feeds import refuse_change
from .indicators import Indicators
from .line_ends import bound
from .sizing import size_in_lots

# What backtrader's observers would have shown before the first day, besides the cash.
_ZERO_AT_FIRST = ("drawdown", "maxdrawdown", "len", "maxlen")


@dataclass
class LateStart:
    """The indicators had too little history on the first day."""

    feed: str
    bars: int
    """How many more they needed then."""
    still: int
    """And how many at the end."""
    ended: dt.date | None = None


class _FeedsByName(dict[str, Any]):
    """So that a strategy can name a member of the universe wherever backtrader takes a feed."""

    def __init__(self, feeds: Mapping[str, Any], broker: Broker) -> None:
        super().__init__(feeds)
        self._broker = broker

    def __missing__(self, name: str) -> Any:
        return self._broker.member(name)


class DayLoop(bt.Cerebro):
    """Before the first trading day only the feeds and the indicators run.

    So the strategy can send no order then, and its own length counts from that day. To analyzers
    and observers, the feeds' lengths do too.
    """

    # With preloading, backtrader would let a strategy index into tomorrow.
    params: Any = (("preload", False), ("runonce", False))

    def __init__(
        self,
        feeds: Mapping[str, Any],
        broker: Broker,
        earlier: Sequence[dt.date],
        on_day: Callable[[dt.date], None],
    ) -> None:
        super().__init__()
        for name, feed in feeds.items():
            super().adddata(feed, name)
        self.setbroker(broker)
        self.datasbyname = _FeedsByName(feeds, broker)
        self._earlier, self._on_day = earlier, on_day
        self._is_ready, self._history = False, list[int]()
        self.late_start: LateStart | None = None
        self.peeks = 0
        """How often the strategy asked for tomorrow, and caught the error."""

    adddata = refuse_change

    def runstop(self) -> NoReturn:
        raise InputError("runstop() is not supported: every strategy runs to the last day.")

    def stop_writers(self, runstrats: Any) -> None:
        """There are none."""

    def _runnext(self, runstrats: Any) -> None:
        strategy, broker = runstrats[0], self.getbroker()
        self._indicators = Indicators(strategy)
        size_in_lots(strategy, broker.refuse)
        for analyzer in strategy.analyzers:
            vars(strategy.analyzers).setdefault(type(analyzer).__name__.lower(), analyzer)
        self._warm_up(strategy)
        bound(line for one in (strategy, *strategy.getobservers()) for line in one.lines)
        lines = bound(
            line for one in (*self.datas, *strategy.getindicators()) for line in one.lines
        )
        for day in broker.days:
            self._on_day(day)
            has_bar = self._reach(day)
            broker.next()
            if has_bar:
                for order in iter(broker.get_notification, None):
                    strategy._addnotification(order)
                self._fire_timers(day)
                self._forward(strategy, day)
                self._decide(strategy, day)
            if broker.replay and broker.replay.take_orders() and isinstance(strategy, DeskStrategy):
                strategy.overruled()
        self.peeks = sum(line.peeks for line in lines)
        strategy.stop = partial(self._stop, strategy.stop)

    def _warm_up(self, strategy: Any) -> None:
        for day in self._earlier:
            if self._reach(day):
                self._forward(strategy, day)
        self._history, cash = [*map(len, self.datas)], self.getbroker().getcash()
        before = dict.fromkeys(_ZERO_AT_FIRST, 0) | {"cash": cash, "value": cash}
        # A strategy runs ahead of its observers, so on its first day it reads their past.
        for observer in strategy.getobservers():
            observer._minperiod = 1
            for name, line in zip(observer.getlinealiases(), observer.lines, strict=False):
                line.array = array("d", [before.get(name, math.nan)]) * max(len(strategy), 1)
                line.idx = len(line.array) - 1
        strategy.lines[0].lencount = 0

    def _reach(self, day: dt.date) -> bool:
        stamp = day.toordinal()
        return True in [feed.reach(stamp) for feed in self.datas]

    def _forward(self, strategy: Any, day: dt.date) -> None:
        for line in strategy.lines.lines:
            line.forward()
        strategy.lines.lines[0][0] = day.toordinal()
        self._indicators.next()

    def _fire_timers(self, day: dt.date) -> None:
        """After the close, once on each of its days, whatever its time."""
        for timer in self._timerscheat + self._timers:
            terms = timer.p
            is_due = timer._check_month(day) and timer._check_week(day)
            if is_due and (terms.allow is None or terms.allow(day)):
                timer.lastwhen = dt.datetime.combine(day, timer._rstwhen) + terms.offset
                terms.owner.notify_timer(timer, timer.lastwhen, *timer.args, **timer.kwargs)

    def _decide(self, strategy: Any, day: dt.date) -> None:
        status = -1 if self._is_ready else self._bars_lacking(day)
        strategy._notify()
        if status < 0:
            strategy.next()
        else:
            (strategy.prenext if status else strategy.nextstart)()
        if strategy.getobservers() or strategy.analyzers:
            self._hide_history(True)
            strategy._next_analyzers(status)
            strategy._next_observers(status)
            self._hide_history(False)
        strategy.clear()

    def _bars_lacking(self, day: dt.date) -> int:
        bars, feed = self._indicators.lacking()
        self._is_ready = not bars
        if bars and not self.late_start:
            self.late_start = LateStart(feed._name, bars, bars)
        if self.late_start:
            self.late_start.still, self.late_start.ended = bars, None if bars else day
        return bars

    def _hide_history(self, is_hidden: bool) -> None:
        for feed, bars in zip(self.datas, self._history, strict=True):
            feed.hidden = bars * is_hidden

    def _stop(self, stop: Callable[[], None]) -> None:
        """The analyzers stop next."""
        self._on_day(dt.date.max)
        stop()
        self._hide_history(True)
