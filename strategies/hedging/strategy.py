"""A hedge's evening: the hedge ratio, the holding, and then the futures that match it."""

import math

from ...data import Market
from ...data.funds.portfolio import is_portfolio, value_age
from ..futures_orders import link_offsetting
from ..hold import HoldStrategy
from ..market_cache import cached_per_market
from .hedger import Hedger
from .settings import HedgeSettings


class HedgeStrategy(HoldStrategy):
    settings: HedgeSettings  # pyright: ignore[reportIncompatibleVariableOverride]

    def start(self) -> None:
        self._hedger = Hedger(self, self.settings)

    def notify_overridden(self) -> None:
        self._hedger.restart()

    def next(self) -> None:
        history, holding = self.broker.history, self.settings.holding
        held = self.broker.getvalue(self.datas[:1])
        age, is_valued_seldom = _stale(history, holding)
        cap = self._hedger.update(history.spot(holding), held, age)
        value, order = self.rebalance(cap)
        if is_valued_seldom:
            # Its order fills only on a day with a value, which may be far off.
            value, order = held, None
        link_offsetting(self.broker, [order, *self._hedger.trade(value, cap)])


@cached_per_market
def _stale(history: Market, holding: str) -> tuple[int, bool]:
    """How many sessions old its last value is, and whether it is a portfolio that skips days."""
    rows = history.spot(holding)
    return value_age(rows), is_portfolio(rows) and any(map(math.isnan, rows["close"][-3:]))
