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
import pandas as pd

from ...models.volatility import session_variances
from .instruments import Instrument, Instruments

SESSIONS_TO_TOP_UP = 2
Reach = Callable[[str], np.ndarray]
"""For an index, by the market's day: half an average session's 95% interval, as a log, or NaN."""

BREACH_RATE = 0.01
# A 99% move starts at this multiple of the 95% interval's reach, as for Student's t with four
# degrees of freedom. A breach raises it by the step, and 99 nights without one take that back.
_FIRST_TAIL, _LEAST_TAIL, _STEP = 1.35, 1.0, 0.03
_RECENT_DAYS, _FEWEST_DAYS = 120, 20


class _Tenor(NamedTuple):
    """A generic contract: on each day, the product's nearest contract (0), the next (1), ..."""

    product: str
    rank: int


class _Curve(NamedTuple):
    """A product's contracts, as arrays of day by rank. The farthest stands in for later ranks."""

    listings: list[tuple[dt.date, ...]]
    """Each day's expiries."""
    returns: np.ndarray
    """From close to close. Where a contract has none, the nearer one's, and else the index's."""
    outcomes: np.ndarray
    """From the close to each of the next settlements, along a third axis."""
    index_scales: np.ndarray
    """By day: from the length of recent returns to the 95% reach of the next sessions."""


class AdverseMoves:
    """A forecast gives the size of each index's move. The recent past gives how contracts follow.

    That is how much more they move than their indices, how closely they move together, and how far
    out the 99th percentile lies on each side. All three are estimated for each tenor, since a far
    contract's basis moves more than a near one's, and a newly listed contract has no past.
    """

    def __init__(self, instruments: Instruments, reach: Reach) -> None:
        self._instruments, self._market, self._reach = instruments, instruments.market, reach
        coming = self._market.calendar.shift(self._market.today, np.arange(SESSIONS_TO_TOP_UP) + 1)
        sessions = np.append(self._market.days, coming)
        self._days: list[dt.date] = sessions.tolist()
        self._numbers = {day: number for number, day in enumerate(self._days)}
        variances = session_variances(sessions)
        self._spans = np.sqrt(np.convolve(variances, np.ones(SESSIONS_TO_TOP_UP), "valid"))
        self._curve, self._scales = cache(self._curve_of), cache(self._tenor_scales)
        self._tenor, self._cross = cache(self._tenor_of), cache(self._cross_products)
        self._limits: dict[tuple[str, dt.date], tuple[float, float]] = {}

    def sessions_after(self, day: dt.date) -> list[dt.date]:
        """Those whose settlements that evening's cash has to meet."""
        first = self._numbers[day] + 1
        return self._days[first : first + SESSIONS_TO_TOP_UP]

    def within(self, future: Instrument, day: dt.date) -> tuple[float, float]:
        """The least and the most that the price limits allow by then, as multiples of its mark."""
        if (key := (future.code, day)) not in self._limits:
            lowest = highest = 1
            for session in self.sessions_after(day):
                limit = min(1.0, future.limit_pct(session) / 100)  # NaN, for no limit, gives 1.
                lowest, highest = lowest * (1 - limit), highest * (1 + limit)
            self._limits[key] = lowest, highest
        return self._limits[key]

    def against(self, values: Sequence[tuple[Instrument, float]], day: dt.date) -> list[float]:
        """The return of each contract from its close, when the signed `values` lose that much.

        With too little history for that, each moves against its holder by one day's limit.
        """
        number, net = self._numbers[day], {}
        for future, value in values:
            net[future.feed] = net.get(future.feed, 0) + value
        scales, weights = [], []
        for future, value in values:
            tenor = self._tenor(
                future.feed, future.expiry, self._curve(future.feed).listings[number]
            )
            scales.append(self._scales(tenor, net[future.feed] > 0).item(number))
            weights.append((tenor, scales[-1] * value))
        if not math.isfinite(sum(scales)):
            day = self._days[number + 1]
            return [math.copysign(f.stress_pct(day) / 100, -v) for f, v in values]
        with_all, variance = [], 0.0
        for tenor, weight in weights:
            shared = 0.0
            for other, other_weight in weights:
                shared += other_weight * self._cross(tenor, other).item(number)
            with_all.append(shared)
            variance += weight * shared
        size = math.sqrt(max(variance, 0)) or math.inf
        return [-scale * shared / size for scale, shared in zip(scales, with_all, strict=True)]

    def _tenor_of(self, product: str, expiry: dt.date, listing: tuple[dt.date, ...]) -> _Tenor:
        nearer = {listed for listed in listing if listed}
        rank = sum(listed < expiry for listed in nearer)
        return _Tenor(product, min(rank, max(len(nearer) - 1, 0)))

    def _returns(self, tenor: _Tenor) -> np.ndarray:
        return self._curve(tenor.product).returns[:, tenor.rank]

    def _cross_products(self, first: _Tenor, second: _Tenor) -> np.ndarray:
        """By day, the sum of two tenors' recent returns times each other."""
        return _recent_sums(self._returns(first) * self._returns(second))

    def _tenor_scales(self, tenor: _Tenor, is_long: bool) -> np.ndarray:
        """By day: from the length of recent returns to a 99% move against that side."""
        curve = self._curve(tenor.product)
        sizes = curve.index_scales * np.sqrt(self._cross(tenor, tenor))
        losses = curve.outcomes[:, tenor.rank] * (-1 if is_long else 1)
        return curve.index_scales * _tails(losses.max(axis=1), sizes)

    def _curve_of(self, product: str) -> _Curve:
        index, rows = self._instruments.rules.product(product).index, self._market.futures(product)
        moves = _changes(self._market.spot(index)["last"])
        counts, squares = (_recent_sums(one) for one in (np.isfinite(moves), moves**2))
        usable = (counts >= _FEWEST_DAYS) & (squares > 0)
        scales = self._reach(index) * self._spans / np.sqrt(np.where(usable, squares, np.nan))

        days = self._market.days.searchsorted(rows["date"])
        expiries, contracts = np.unique(rows["expiry"], return_inverse=True)
        closes, settles = np.full((2, len(self._days), len(expiries) + 1), np.nan)
        closes[days, contracts] = rows["close"]
        settles[days, contracts] = np.where(rows["settle"] > 0, rows["settle"], rows["close"])

        ranks = np.arange(len(rows)) - days.searchsorted(days)
        generic = np.full((len(moves), ranks.max(initial=0) + 1), np.nan)
        generic[days, ranks] = contracts
        held = pd.DataFrame(generic).ffill(axis=1).fillna(len(expiries)).to_numpy(int)
        today = np.arange(len(moves))[:, None]
        returns = pd.DataFrame(np.column_stack([moves, _changes(closes)[today, held]]))
        later = [settles[today + ahead + 1, held] for ahead in range(SESSIONS_TO_TOP_UP)]
        return _Curve(
            [*map(tuple, np.append(expiries, np.datetime64("NaT"))[held].tolist())],
            returns.ffill(axis=1).fillna(0).to_numpy()[:, 1:],
            np.stack(later, axis=2) / closes[today, held][..., None] - 1,
            scales,
        )


def _tails(outcomes: np.ndarray, sizes: np.ndarray) -> list[float]:
    """Each day's multiple of its size. A day's outcome is looked at only once it is known."""
    tails = [_FIRST_TAIL] * SESSIONS_TO_TOP_UP
    for day, (outcome, size) in enumerate(zip(outcomes.tolist(), sizes.tolist(), strict=True)):
        surprise = 0 if math.isnan(outcome + size) else (outcome > tails[day] * size) - BREACH_RATE
        tails.append(max(tails[-1] * math.exp(_STEP * surprise), _LEAST_TAIL))
    return tails[: len(sizes)]


def _changes(prices: np.ndarray) -> np.ndarray:
    return np.diff(np.log(np.where(prices > 0, prices, np.nan)), axis=0, prepend=np.nan)


def _recent_sums(values: np.ndarray) -> np.ndarray:
    totals = np.nancumsum(values)
    return totals - np.append(np.zeros(_RECENT_DAYS), totals)[: len(totals)]
