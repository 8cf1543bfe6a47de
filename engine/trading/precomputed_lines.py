"""Lines that are drawn ahead from past bars, such as Ichimoku's cloud.

`line(-26)` shows today's value 26 bars from now, so it is known that far ahead. So is arithmetic on
such lines. They get that many more places, and an index beyond those still raises IndexError.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

from backtrader.functions import Logic
from backtrader.linebuffer import LineOwnOperation, LinesOperation, _LineDelay, _LineForward

_SHIFTS = (_LineDelay, _LineForward)
_BAR_BY_BAR = (*_SHIFTS, LinesOperation, LineOwnOperation, Logic)


def precompute_lines(indicators: Iterable[Any]) -> None:
    """`indicators` are in the order in which they are computed, and have not begun."""
    known: dict[int, int] = {}
    for line in indicators:
        if not (isinstance(line, _BAR_BY_BAR) and vars(line)["_datas"]):
            continue
        inputs = [one.lines[0] for one in vars(line)["_datas"]]
        furthest = min(known.get(id(one), 0) for one in inputs)
        reach = furthest - (line.ago if isinstance(line, _SHIFTS) else 0)
        # A delay reads from behind the place that it is at, and its opposite writes there.
        if steps := max(furthest, reach):
            outputs = [*_with_bindings(line)]
            for output in outputs:
                known[id(output)] = max(reach, 0)
                output.extend(size=max(reach, 0))
            moved = {id(one): one for one in (*inputs, *outputs)}
            line._next = partial(_next, line, line._next, [*moved.values()], steps)


def _next(line: Any, today: Callable[[], None], moved: list[Any], steps: int) -> None:
    today()
    if len(line) and len(line) + steps >= line._minperiod:
        for one in moved:
            one.idx += steps
        line.next()
        for one in moved:
            one.idx -= steps


def _with_bindings(line: Any) -> Iterator[Any]:
    yield line
    for bound in line.bindings:
        yield from _with_bindings(bound)
