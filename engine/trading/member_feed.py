"""A feed for one member of a universe, which costs nothing on the days when nobody reads it."""

import datetime as dt
from collections.abc import Callable, Mapping
from types import SimpleNamespace
from typing import Any

import backtrader as bt
import numpy as np

Clock = Callable[[], int]
"""Gives today's position in the market's days."""


class MemberLine:
    """Reads as a backtrader line does: `[0]` is today, and `[-1]` the session before."""

    def __init__(self, values: np.ndarray, clock: Clock) -> None:
        self._values, self._clock = values, clock

    def __getitem__(self, ago: int) -> float:
        if ago > 0:
            raise IndexError(f"[{ago}] is a bar that has not happened yet. [0] is today")
        row = self._clock() + ago
        return self._values.item(row if row > 0 else 0)

    def get(self, ago: int = 0, size: int = 1) -> list[float]:
        return [self[ago - back] for back in reversed(range(size))]

    def datetime(self, ago: int = 0) -> dt.datetime:
        return dt.datetime.fromordinal(int(self[ago]))

    def date(self, ago: int = 0) -> dt.date:
        return dt.date.fromordinal(int(self[ago]))


class MemberFeed:
    """Has what backtrader's orders, positions and trades use of a feed. It drives no indicator."""

    p = params = SimpleNamespace(sessionend=dt.time(23, 59, 59, 999_990))
    _compensate = _tz = None
    multiplier = 1

    def __init__(self, name: str, lines: Mapping[str, np.ndarray], lot: int, clock: Clock) -> None:
        self._name, self.lot, self._clock = name, lot, clock
        vars(self).update({line: MemberLine(values, clock) for line, values in lines.items()})

    def __len__(self) -> int:
        return self._clock() + 1

    def date2num(self, moment: dt.date) -> float:
        return bt.date2num(moment)

    def num2date(self, dt: float, tz: Any = None, naive: bool = True) -> Any:
        return bt.num2date(dt, tz, naive)
