"""Steps a strategy's indicators, from before the strategy itself begins."""

from collections.abc import Iterator, Sized
from dataclasses import dataclass
from functools import partial
from typing import Any

import backtrader as bt
from backtrader.functions import CmpEx
from backtrader.lineiterator import MultiCoupler, SingleCoupler

from ...data import InputError
from .feeds import Feed
from .precomputed_lines import precompute_lines


class Indicators:
    """Each begins once all the feeds that it reads have a bar, and counts its bars from there."""

    def __init__(self, strategy: Any) -> None:
        self._strategy, self._all = strategy, strategy.getindicators()
        self._steps: list[None] = []
        known: dict[int, list[Feed]] = {}
        self._waiting = {id(indicator): _feeds_of(indicator, known) for indicator in self._all}
        parts = [part for indicator in self._all for part in _parts(indicator)]
        for part in parts:
            _go_bar_by_bar(part)
        precompute_lines(parts)

    def next(self) -> None:
        self._steps.append(None)
        for indicator in self._all:
            if self._waiting and id(indicator) in self._waiting:
                if not all(map(len, self._waiting[id(indicator)])):
                    continue
                self._begin(indicator)
            indicator._next()

    def lacking(self) -> tuple[int, Feed]:
        """How many more bars they need, at least, and of which feed. 0 once all have values."""
        feeds = self._strategy.datas
        needed = zip(self._strategy._minperiods, feeds, strict=True)
        bars, feed = max(((n - len(feed), feed) for n, feed in needed), key=lambda pair: pair[0])
        if bars > 0:
            return bars, feed
        youngest = min(feeds, key=lambda feed: (feed._timeframe, len(feed)))
        return max(
            [0, *(indicator._minperiod - len(indicator) for indicator in self._all)]
        ), youngest

    def _begin(self, indicator: Any) -> None:
        del self._waiting[id(indicator)]
        for part in _parts(indicator):
            # The strategy's own length leaves out the warm-up.
            if part._clock is self._strategy:
                part._clock = self._steps
            if len(part._clock) > 1:
                part._clock = _Since(part._clock, len(part._clock) - 1)


@dataclass(frozen=True)
class _Since:
    clock: Sized
    missed: int

    def __len__(self) -> int:
        return len(self.clock) - self.missed


def _parts(indicator: Any) -> Iterator[Any]:
    """In the order in which they are computed."""
    for inner in indicator.getindicators():
        yield from _parts(inner)
    yield indicator


def _go_bar_by_bar(part: Any) -> None:
    """By default backtrader calls `once`, on all the bars together. Here `next` has to do."""
    kind = type(part)
    if kind is CmpEx:
        # Its own `next` gives -1, 0 or 1, in place of the three results.
        part.next = partial(_choose, part)
    elif kind.next is bt.Indicator.next and kind.once is not bt.Indicator.once:
        raise InputError(
            f"{kind.__name__} has once() and no next(). once() is not supported, since it is "
            "shown all the bars together. Compute each bar in next()."
        )


def _choose(line: Any) -> None:
    first, second = line.a[0], line.b[0]
    line[0] = (line.r1 if first < second else line.r3 if first > second else line.r2)[0]


def _feeds_of(line: Any, known: dict[int, list[Feed]]) -> list[Feed]:
    """Those that it cannot do without. A coupler shows NaN until its feed begins."""
    if isinstance(line, Feed):
        return [line]
    if line is None or isinstance(line, bt.Strategy | SingleCoupler | MultiCoupler):
        return []
    if id(line) not in known:
        if isinstance(line, bt.LineActions):
            inputs = vars(line)["_datas"]
        elif isinstance(line, bt.LineSeriesStub):
            inputs = [line.lines[0]]
        else:
            inputs = vars(line).get("datas", [line._owner])
        feeds = {id(feed): feed for source in inputs for feed in _feeds_of(source, known)}
        known[id(line)] = [*feeds.values()]
    return known[id(line)]
