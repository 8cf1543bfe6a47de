"""What all members share on a day: the index's trend, the weekday, and spot-forward parity."""

import numpy as np

from ...data import Market, Source
from ...data.exchange.contracts import years_between
from ..forecaster import Target
from .windows import lagged, means

# The usual sizes, by which each is divided. Ranks have no meaning for a value that all share.
_DAILY_MOVE, _BASIS, _CARRY = 0.015, 0.01, 0.01


def index_state(history: Market, target: Target) -> list[np.ndarray]:
    closes = history.spot(target.spot)["last"]
    trends = [(closes / lagged(closes, n) - 1) / (_DAILY_MOVE * np.sqrt(n)) for n in (1, 5, 20)]
    volatility = np.sqrt(means((_DAILY_MOVE * trends[0]) ** 2, (20,))[20])
    trends += [lagged(trends[0], days) for days in range(1, 5)]
    weekday = (history.days.astype(int) + 3) % 7
    return [
        *trends,
        2 * np.log(volatility / _DAILY_MOVE),
        *(1.0 * (weekday == n) for n in range(5)),
    ]


def parity_state(history: Market, target: Target) -> list[np.ndarray]:
    """The main contract's basis, its gap to F = S exp((r - q) T), that gap's changes, and r - q.

    Each is NaN while the market lacks what it needs.
    """

    def series(source: Source) -> np.ndarray:
        return history.rows(source)["last"] if history.has(source) else unknown

    unknown = np.full(len(history.days), np.nan)
    main, (rates, yields) = Source("main", target.product or ""), target.carry
    expiry = history.rows(main)["expiry"] if history.has(main) else history.days
    basis = series(main) / history.spot(target.spot)["last"] - 1
    carry = series(rates) - series(yields)
    gap = (basis - np.nan_to_num(carry * years_between(history.days, expiry))) / _BASIS
    return [basis / _BASIS, gap, 2 * (gap - lagged(gap, 1)), gap - lagged(gap, 5), carry / _CARRY]
