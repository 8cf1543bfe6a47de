"""Which of a product's contracts can take a position, at what cost, and when it leaves them."""

from collections import defaultdict, deque
from collections.abc import Mapping
from typing import Literal, NamedTuple

import numpy as np

from ...data import Market
from ...data.exchange.contracts import years_between
from ...wording import Message
from ..base import StrategyBroker
from ..market_cache import cached_per_market
from .allocation import Candidate, allocate
from .carry import expected_carry
from .listing import Listed, listing
from .settings import RolledFutures

# Contracts are compared over the sessions from one monthly roll to the next.
_COMPARED_SESSIONS = 21
# One close's mispricing is mostly gone by the next, and acting on it moves lots to and fro.
_AVERAGED_EVENINGS = 5


class Curve(NamedTuple):
    """A product's contracts on one evening. Lots are counted without sign."""

    contracts: list[Candidate]
    """Those with a price, nearest first."""
    unpriced_lots: int
    """The lots that are held in contracts with no price, which stay where they are."""
    has_carry: bool
    """Whether the contracts' costs are a yearly carry, and not just their ranks."""

    @property
    def capacity(self) -> float:
        return self.unpriced_lots + sum(contract.soft_limit for contract in self.contracts)


class ContractChooser:
    """For a long (`side` 1) or a short (-1) in one product, and for trades on the next session."""

    def __init__(
        self, settings: RolledFutures, broker: StrategyBroker, product: str, side: Literal[1, -1]
    ) -> None:
        self._settings, self._broker, self._product, self._side = settings, broker, product, side
        self._overtaken: dict[str, np.datetime64] = {}
        self._costs: dict[str, deque[float]] = defaultdict(lambda: deque(maxlen=_AVERAGED_EVENINGS))

    def curve(self, history: Market) -> Curve:
        settings, product = self._settings, self._product
        rows, listed = listing(history, product, settings.volume_days)
        held = {code: self._side * lots for code, lots in self._broker.lots(product).items()}
        steps = [self._steps_left(history, contract) for contract in listed]
        carry = self._carry(history, rows, steps) if settings.goes_by_carry and steps else None
        costs = self._ranks(listed) if carry is None else carry
        contracts, limit = [], self._broker.position_limit(product)
        for contract, cost, left in zip(listed, costs, steps, strict=True):
            lots, capacity = held.pop(contract.code, 0), settings.max_volume_share * contract.volume
            keep = self._keep(max(lots, 0), left)
            contracts.append(Candidate(contract.code, cost, lots, capacity, keep, limit))
        return Curve(contracts, sum(held.values()), carry is not None)

    def allocate(self, curve: Curve, total: int) -> dict[str, int]:
        """Signed lots for tomorrow in each of the curve's contracts."""
        settings, total = self._settings, max(total - curve.unpriced_lots, 0)
        threshold = settings.switch_threshold_pct / 100 if settings.goes_by_carry else 0
        allocation = allocate(total, curve.contracts, threshold)
        if missing := total - sum(allocation.values()):
            is_limited = any(contract.limit < contract.capacity for contract in curve.contracts)
            cause = "events.no_room" if is_limited else "events.no_capacity"
            self._broker.note(self._product, Message.of(cause, lots=missing))
        return {code: self._side * lots for code, lots in allocation.items()}

    def _steps_left(self, history: Market, contract: Listed) -> int:
        """How many of the sessions until its expiry it may use to get out of a contract."""
        settings = self._settings
        steps = contract.sessions_left - settings.roll_days_before
        if contract.is_overtaken and (
            settings.roll == "open-interest" or settings.contract == "main"
        ):
            since = self._overtaken.setdefault(contract.code, history.today)
            waited = int(history.calendar.count(since, history.today))
            steps = min(steps, settings.roll_over_days - waited)
        return steps

    def _keep(self, lots: int, steps: int) -> int | None:
        """A choice by carry puts no new lots in a contract whose roll begins on the day after."""
        days = self._settings.roll_over_days
        if steps <= days:
            return lots * (steps - 1) // steps if steps > 0 else 0
        return lots if steps == days + 1 and self._settings.goes_by_carry else None

    def _ranks(self, listed: list[Listed]) -> list[float]:
        rule, ranks = self._settings.contract, range(len(listed))
        if rule == "main":
            return [len(listed) if listed[at].is_overtaken else at for at in ranks]
        return [-at if rule == "farthest" else at for at in ranks]

    def _carry(self, history: Market, rows: np.ndarray, steps: list[int]) -> list[float] | None:
        """What each contract is expected to lose a year against the index, after trading.

        One that must soon be left counts for the sessions that it has, and the next for the rest.
        """
        settings, broker = self._settings, self._broker
        index, model = broker.rules.product(self._product).index, settings.carry_model

        def forecasts(horizon: int) -> Mapping[str, float]:
            return broker.expected_returns(model, horizon) if model else {}

        known, key = _carries(history), (self._product, model, settings.carry_horizon)
        if key not in known:
            known[key] = expected_carry(history, index, rows, forecasts, settings.carry_horizon)
        carry = known[key]
        trading = np.array([2 * broker.trading_cost(contract) for contract in rows["contract"]])
        costs = trading / years_between(history.today, rows["expiry"]) - self._side * carry
        if not np.isfinite(costs).all():
            broker.note(self._product, Message.of("events.no_carry"))
            return None
        for rank, code in enumerate(rows["contract"].tolist()):
            recent = self._costs[code]
            recent.append(costs[rank])
            costs[rank] = sum(recent) / len(recent)
        for rank in reversed(range(len(rows) - 1)):
            weight = min(max(steps[rank] - 1, 0) / _COMPARED_SESSIONS, 1)
            costs[rank] = weight * costs[rank] + (1 - weight) * costs[rank + 1]
        return costs.tolist()


@cached_per_market
def _carries(history: Market) -> dict[tuple[str, str, int], np.ndarray]:
    """By product, model and horizon. Strategies that share a `history` share their forecasts."""
    return {}
