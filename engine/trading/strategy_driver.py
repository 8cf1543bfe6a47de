"""Steps a backtrader strategy with its indicators, observers and analyzers, one bar at a time."""

import datetime as dt
import math
from array import array
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from .bounded_lines import bound
from .indicators import Indicators

# What backtrader's observers would have shown before the first day, besides the cash.
_ZERO_AT_FIRST = ("drawdown", "maxdrawdown", "len", "maxlen")
# backtrader's status for a bar on which it calls `next`. At 0 it calls `nextstart`, and while
# indicators lack bars, `prenext`.
_RUNNING = -1


@dataclass
class LateStart:
    """The indicators had too little history on the first day."""

    feed: str
    bars: int
    """How many more they needed then."""
    bars_at_end: int
    ended: dt.date | None = None


class StrategyDriver:
    """In the warm-up only the indicators run, so the strategy can send no order then.

    The strategy's length counts from the first trading day. To analyzers and observers, the feeds'
    lengths do too.
    """

    def __init__(self, strategy: Any) -> None:
        self._strategy, self._indicators, self._is_ready = strategy, Indicators(strategy), False
        self.late_start: LateStart | None = None
        self.lookaheads = 0
        """How often the strategy asked for a future bar, and caught the error."""
        for analyzer in strategy.analyzers:
            vars(strategy.analyzers).setdefault(type(analyzer).__name__.lower(), analyzer)

    def advance(self, day: dt.date) -> None:
        """Moves the strategy's lines to a new bar, and computes its indicators there."""
        lines = self._strategy.lines.lines
        for line in lines:
            line.forward()
        lines[0][0] = day.toordinal()
        self._indicators.next()

    def end_warm_up(self) -> None:
        strategy = self._strategy
        self._warm_up_bars = [*map(len, strategy.datas)]
        self._fill_observers()
        strategy.lines[0].lencount = 0
        bound(_lines_of(strategy, *strategy.getobservers()))
        self._input_lines = bound(_lines_of(*strategy.datas, *strategy.getindicators()))

    def queue(self, orders: Iterable[Any]) -> None:
        """For `notify_order`, and for `notify_trade` where they open or close a trade."""
        for order in orders:
            self._strategy._addnotification(order)

    def decide(self, day: dt.date) -> None:
        """Delivers the notifications, calls the strategy, and then its analyzers and observers."""
        strategy = self._strategy
        status = _RUNNING if self._is_ready else self._bars_lacking(day)
        strategy._notify()
        if status == _RUNNING:
            strategy.next()
        else:
            (strategy.prenext if status else strategy.nextstart)()
        if strategy.getobservers() or strategy.analyzers:
            self._hide_warm_up(True)
            strategy._next_analyzers(status)
            strategy._next_observers(status)
            self._hide_warm_up(False)
        strategy.clear()

    def finish(self) -> None:
        """backtrader next stops the strategy, which sees the warm-up, and then its analyzers."""
        self.lookaheads = sum(line.lookaheads for line in self._input_lines)
        stop_strategy = self._strategy.stop

        def stop() -> None:
            stop_strategy()
            self._hide_warm_up(True)

        self._strategy.stop = stop

    def _fill_observers(self) -> None:
        """A strategy runs ahead of its observers, so on its first day it reads their past."""
        strategy, cash = self._strategy, self._strategy.broker.getcash()
        before = dict.fromkeys(_ZERO_AT_FIRST, 0) | {"cash": cash, "value": cash}
        for observer in strategy.getobservers():
            observer._minperiod = 1
            for name, line in zip(observer.getlinealiases(), observer.lines, strict=False):
                line.array = array("d", [before.get(name, math.nan)]) * max(len(strategy), 1)
                line.idx = len(line.array) - 1

    def _bars_lacking(self, day: dt.date) -> int:
        bars, feed = self._indicators.lacking()
        self._is_ready = not bars
        if bars and not self.late_start:
            self.late_start = LateStart(feed._name, bars, bars)
        if self.late_start:
            self.late_start.bars_at_end, self.late_start.ended = bars, None if bars else day
        return bars

    def _hide_warm_up(self, is_hidden: bool) -> None:
        for feed, bars in zip(self._strategy.datas, self._warm_up_bars, strict=True):
            feed.hidden = bars * is_hidden


def _lines_of(*owners: Any) -> list[Any]:
    return [line for owner in owners for line in owner.lines]
