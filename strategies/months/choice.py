"""Which of a product's months can take a position, at what cost, and when it leaves them."""

from collections import defaultdict, deque
from typing import Literal, NamedTuple

import numpy as np

from ...data import Market, Message, years_between
from ..desk import Desk
from .allocation import Month, allocate
from .carry import expected_carry
from .listing import Listed, listing
from .settings import RolledFutures

# Months are compared over the sessions from one monthly roll to the next.
_COMPARED_SESSIONS = 21
# One close's mispricing is mostly gone by the next, and acting on it moves lots to and fro.
_AVERAGED_EVENINGS = 5


class Offer(NamedTuple):
    """One evening's places in a product. Lots are counted without sign."""

    months: list[Month]
    """Those with a price, nearest first."""
    stranded: int
    """The lots that are held in contracts with no price, which stay where they are."""
    has_carry: bool
    """Whether the months' costs are a yearly carry, and not just their ranks."""

    @property
    def room(self) -> float:
        return self.stranded + sum(month.comfortable for month in self.months)


class ContractChooser:
    """For a long (`side` 1) or a short (-1) in one product, and for trades on the next session."""

    def __init__(
        self, settings: RolledFutures, desk: Desk, product: str, side: Literal[1, -1]
    ) -> None:
        self._settings, self._desk, self._product, self._side = settings, desk, product, side
        self._overtaken: dict[str, np.datetime64] = {}
        self._costs: dict[str, deque[float]] = defaultdict(lambda: deque(maxlen=_AVERAGED_EVENINGS))

    def offer(self, history: Market) -> Offer:
        settings, product = self._settings, self._product
        rows, listed = listing(history, product, settings.volume_days)
        held = {code: self._side * lots for code, lots in self._desk.lots(product).items()}
        steps = [self._steps_left(history, month) for month in listed]
        carry = self._carry(history, rows, steps) if settings.goes_by_carry and steps else None
        costs = self._ranks(listed) if carry is None else carry
        months, limit = [], self._desk.position_limit(product)
        for month, cost, left in zip(listed, costs, steps, strict=True):
            lots, capacity = held.pop(month.contract, 0), settings.max_volume_share * month.volume
            keep = self._keep(max(lots, 0), left)
            months.append(Month(month.contract, cost, lots, capacity, keep, limit))
        return Offer(months, sum(held.values()), carry is not None)

    def spread(self, offer: Offer, total: int) -> dict[str, int]:
        """Signed lots for tomorrow in each of the offer's months."""
        settings, total = self._settings, max(total - offer.stranded, 0)
        threshold = settings.switch_threshold_pct / 100 if settings.goes_by_carry else 0
        allocation = allocate(total, offer.months, threshold)
        if missing := total - sum(allocation.values()):
            is_limited = any(month.limit < month.capacity for month in offer.months)
            cause = "events.no_room" if is_limited else "events.no_capacity"
            self._desk.note(self._product, Message.of(cause, lots=missing))
        return {code: self._side * lots for code, lots in allocation.items()}

    def _steps_left(self, history: Market, month: Listed) -> int:
        """How many of the sessions until its expiry it may use to get out of a contract."""
        settings = self._settings
        steps = month.sessions_left - settings.roll_days_before
        if month.is_overtaken and (settings.roll == "open-interest" or settings.contract == "main"):
            since = self._overtaken.setdefault(month.contract, history.today)
            waited = int(history.calendar.count(since, history.today))
            steps = min(steps, settings.roll_over_days - waited)
        return steps

    def _keep(self, lots: int, steps: int) -> int | None:
        """A choice by carry puts no new lots in a month whose roll begins on the day after."""
        days = self._settings.roll_over_days
        if steps <= days:
            return lots * (steps - 1) // steps if steps > 0 else 0
        return lots if steps == days + 1 and self._settings.goes_by_carry else None

    def _ranks(self, listed: list[Listed]) -> list[float]:
        rule, places = self._settings.contract, range(len(listed))
        if rule == "main":
            return [len(listed) if listed[at].is_overtaken else at for at in places]
        return [-at if rule == "farthest" else at for at in places]

    def _carry(self, history: Market, rows: np.ndarray, steps: list[int]) -> list[float] | None:
        """What each month is expected to lose a year against the index, after trading.

        One that must soon be left counts for the sessions that it has, and the next for the rest.
        """
        settings, desk = self._settings, self._desk

        def forecasts(horizon: int) -> dict[str, float]:
            model = settings.carry_model
            return {**desk.expected_returns(model, horizon)} if model else {}

        index = desk.rules.product(self._product).index
        carry = expected_carry(history, index, rows, forecasts, settings.carry_horizon)
        trading = np.array([2 * desk.trading_cost(contract) for contract in rows["contract"]])
        costs = trading / years_between(history.today, rows["expiry"]) - self._side * carry
        if not np.isfinite(costs).all():
            desk.note(self._product, Message.of("events.no_carry"))
            return None
        for month, contract in enumerate(rows["contract"].tolist()):
            recent = self._costs[contract]
            recent.append(costs[month])
            costs[month] = sum(recent) / len(recent)
        for month in reversed(range(len(rows) - 1)):
            own = min(max(steps[month] - 1, 0) / _COMPARED_SESSIONS, 1)
            costs[month] = own * costs[month] + (1 - own) * costs[month + 1]
        return costs.tolist()
