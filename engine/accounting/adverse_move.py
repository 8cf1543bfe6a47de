"""How far a set of futures may move against its holder, at 99%, before a top-up could arrive.

Cash that is missed at tomorrow's settlement is raised the session after, and reaches the futures
account on the morning after that. So tonight's cash has to last for two settlements.
"""

import datetime as dt
import math
from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from ...models.volatility import session_variances
from .instruments import Future, Instruments, limit_pct

SESSIONS_TO_TOP_UP = 2
Reach = Callable[[str], np.ndarray]
"""For an index, by the market's day: half an average session's 95% interval, as a log, or NaN."""

BREACH_RATE = 0.01
# A 99% move starts at this multiple of the 95% interval's reach, as for Student's t with four
# degrees of freedom. A breach raises it by the step, and 99 nights without one take that back.
_FIRST_TAIL, _LEAST_TAIL, _STEP = 1.35, 1.0, 0.03
_RECENT_DAYS, _FEWEST_DAYS = 120, 20


class _History(NamedTuple):
    """A product's, by the market's day."""

    returns: np.ndarray
    """The main contract's, and its index's until it lists."""
    scales: np.ndarray
    """By day, for a short and for a long: from the length of recent returns to a 99% move."""


class AdverseMoves:
    """A forecast gives the size of each index's move. The recent past gives how contracts follow.

    That is how much more they move than their indices, how closely they move together, and how far
    out the 99th percentile lies on each side.
    """

    def __init__(self, instruments: Instruments, reach: Reach) -> None:
        self._instruments, self._market, self._reach = instruments, instruments.market, reach
        coming = self._market.calendar.shift(self._market.today, np.arange(SESSIONS_TO_TOP_UP) + 1)
        sessions = np.append(self._market.days, coming)
        self._days: list[dt.date] = sessions.tolist()
        self._numbers = {day: number for number, day in enumerate(self._days)}
        variances = session_variances(sessions)
        self._spans = np.sqrt(np.convolve(variances, np.ones(SESSIONS_TO_TOP_UP), "valid"))
        self._product, self._returns = cache(self._product_history), cache(self._contract_returns)
        self._cross = cache(self._cross_products)
        self._limits: dict[tuple[str, dt.date], tuple[float, float]] = {}

    def sessions_after(self, day: dt.date) -> list[dt.date]:
        """Those whose settlements that evening's cash has to meet."""
        first = self._numbers[day] + 1
        return self._days[first : first + SESSIONS_TO_TOP_UP]

    def within(self, future: Future, day: dt.date) -> tuple[float, float]:
        """The least and the most that the price limits allow by then, as multiples of its mark."""
        if (key := (future.code, day)) not in self._limits:
            lowest = highest = 1
            for session in self.sessions_after(day):
                limit = min(limit_pct(future.rules, session, future.expiry) / 100, 1)
                lowest, highest = lowest * (1 - limit), highest * (1 + limit)
            self._limits[key] = lowest, highest
        return self._limits[key]

    def against(self, values: Sequence[tuple[Future, float]], day: dt.date) -> list[float]:
        """The return of each contract from its close, when the signed `values` lose that much.

        With too little history for that, each moves against its holder by one day's limit.
        """
        number, net = self._numbers[day], {}
        for future, value in values:
            net[future.feed] = net.get(future.feed, 0) + value
        scales, weights = [], []
        for future, value in values:
            scales.append(self._product(future.feed).scales.item(number, int(net[future.feed] > 0)))
            weights.append((future.code, scales[-1] * value))
        if not math.isfinite(sum(scales)):
            day = self._days[number + 1]
            return [math.copysign(limit_pct(f.rules, day, f.expiry) / 100, -v) for f, v in values]
        with_all, variance = [], 0.0
        for code, own in weights:
            shared = 0.0
            for other, weight in weights:
                shared += weight * self._cross(code, other).item(number)
            with_all.append(shared)
            variance += own * shared
        size = math.sqrt(max(variance, 0)) or math.inf
        return [-scale * shared / size for scale, shared in zip(scales, with_all, strict=True)]

    def _cross_products(self, first: str, second: str) -> np.ndarray:
        """By day, the sum of two contracts' recent returns times each other."""
        return _recent_sums(self._returns(first) * self._returns(second))

    def _product_history(self, product: str) -> _History:
        index, main = self._instruments.rules.product(product).index, self._market.main(product)
        moves = _changes(self._market.spot(index)["last"])
        counts, squares = (_recent_sums(one) for one in (np.isfinite(moves), moves**2))
        usable = (counts >= _FEWEST_DAYS) & (squares > 0)
        scales = self._reach(index) * self._spans / np.sqrt(np.where(usable, squares, np.nan))
        own = _changes(main["last"] * main["factor"])
        returns = np.nan_to_num(np.where(np.isnan(own), moves, own))
        sizes, outcomes = scales * np.sqrt(_recent_sums(returns**2)), self._outcomes(product)
        tails = [_tails((side * outcomes).max(axis=1), sizes) for side in (1, -1)]
        return _History(returns, scales[:, None] * np.transpose(tails))

    def _outcomes(self, product: str) -> np.ndarray:
        """By day, the main contract's returns from its close to each of the next settlements."""
        rows, main = self._market.futures(product), self._market.main(product)
        days = self._market.days.searchsorted(rows["date"])
        expiries, months = np.unique(rows["expiry"], return_inverse=True)
        settles = np.full((len(self._days), len(expiries) + 1), np.nan)
        settles[days, months] = np.where(rows["settle"] > 0, rows["settle"], rows["close"])
        later = np.arange(len(main))[:, None] + np.arange(SESSIONS_TO_TOP_UP) + 1
        outcomes = settles[later, expiries.searchsorted(main["expiry"])[:, None]]
        return outcomes / main["close"][:, None] - 1

    def _contract_returns(self, contract: str) -> np.ndarray:
        """On a day when it has none, the main contract's."""
        future = self._instruments.future(contract)
        closes = np.full(len(self._market.days), np.nan)
        for day, bar in future.bars.items():
            closes[self._numbers[day]] = bar.close
        own = _changes(closes)
        return np.where(np.isnan(own), self._product(future.feed).returns, own)


def _tails(outcomes: np.ndarray, sizes: np.ndarray) -> list[float]:
    """Each day's multiple of its size. A day's outcome is looked at only once it is known."""
    tails = [_FIRST_TAIL] * SESSIONS_TO_TOP_UP
    for day, (outcome, size) in enumerate(zip(outcomes.tolist(), sizes.tolist(), strict=True)):
        surprise = 0 if math.isnan(outcome + size) else (outcome > tails[day] * size) - BREACH_RATE
        tails.append(max(tails[-1] * math.exp(_STEP * surprise), _LEAST_TAIL))
    return tails[: len(sizes)]


def _changes(prices: np.ndarray) -> np.ndarray:
    return np.append(np.nan, np.diff(np.log(np.where(prices > 0, prices, np.nan))))


def _recent_sums(values: np.ndarray) -> np.ndarray:
    totals = np.nancumsum(values)
    return totals - np.append(np.zeros(_RECENT_DAYS), totals)[: len(totals)]
