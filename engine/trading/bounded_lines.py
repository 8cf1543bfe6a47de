"""What a line gives beyond its ends, where stock backtrader would show the future."""

import math
from array import array
from collections.abc import Iterable
from typing import Any

from backtrader.linebuffer import LineBuffer


class Bounded(LineBuffer):
    """Before its first bar it repeats that bar. What has not happened raises `IndexError`."""

    lookaheads = 0
    """How often it was asked for that."""

    def __getitem__(self, ago: int) -> float:
        place = self._idx + ago
        try:
            return self.array[place if place > 0 else 0]
        except IndexError:
            if not self.lencount:
                raise IndexError(
                    "this feed has no bar yet. Read it in next(), and in prenext() only if "
                    "len(feed) is above 0"
                ) from None
            self.lookaheads += 1
            raise IndexError(
                f"[{ago}] is a bar that has not happened yet. [0] is today, and [-1] the bar before"
            ) from None

    def __setitem__(self, ago: int, value: float) -> None:
        self.array[self._idx + ago] = value
        for binding in self.bindings:
            binding[ago] = value

    def forward(self, value: float = math.nan, size: int = 1) -> None:
        self._idx += size
        self.lencount += size
        self.array.extend([value] * size)

    def get(self, ago: int = 0, size: int = 1) -> Any:
        """Empty until there are that many bars, as in stock backtrader."""
        return super().get(ago, size) if self._idx + ago + 1 >= size else array("d")


def bound(lines: Iterable[Any]) -> list[Bounded]:
    """Makes the plain ones `Bounded`, and returns those that are."""
    lines = [*lines]
    for line in lines:
        if type(line) is LineBuffer:
            line.__class__ = Bounded
    return [line for line in lines if isinstance(line, Bounded)]
