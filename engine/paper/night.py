"""Each strategy's account on the last booked night, and when its futures must be rolled."""

import datetime as dt
import math
from collections.abc import Iterator
from typing import NamedTuple

from ...data.exchange.contracts import expiry_of, month_of
from ..accounting.fill_checks import is_contract
from .account import PaperAccount
from .briefs.sheet import StandingOrders


class HeldFuture(NamedTuple):
    instrument: str
    quantity: int
    expiry: dt.date
    roll_by: dt.date
    """A strategy may leave it sooner, as a later contract gets cheaper or takes the lead."""
    sessions_left: int


class Night(NamedTuple):
    """Amounts are in the account's currency, and NaN is unknown."""

    strategy: str
    futures: list[HeldFuture]
    equity: float
    holding_value: float
    futures_value: float
    cash: float
    broker_cash: float
    """A real broker's part of `cash`."""
    margin: float
    margin_call: float
    """How far the futures account is under margin, or 0."""
    margin_after: float
    """Once the sheet's futures have filled, if it has any."""
    cash_needed: float
    """Cash at risk (99%). In a real book, the larger of that before the sheet and after it."""
    purchases: float
    """What the sheet buys of holdings, less what it sells."""

    @property
    def bank_cash(self) -> float:
        return self.cash - self.broker_cash

    @property
    def spare(self) -> float:
        """What the futures have beyond `cash_needed`."""
        return (self.cash if math.isnan(self.broker_cash) else self.broker_cash) - self.cash_needed


def nights_of(paper: PaperAccount, sheet: StandingOrders | None) -> Iterator[Night]:
    """In the config's order. `sheet` is the one that stands."""
    journal, orders = paper.journal, sheet.rows() if sheet else []
    for name in paper.experiment.strategies if paper.seen else ():
        where = {"strategy": name, "date": paper.booked_through}
        (balance,), (exposure,), (decision,) = (
            journal.rows(table, **where) for table in ("equity", "exposure", "decisions")
        )
        broker = next((row.balance for row in journal.rows("broker_days", **where)), math.nan)
        strategy_orders = [order for order in orders if order["strategy"] == name]
        after = (
            decision.cash_needed_after if strategy_orders and not math.isnan(broker) else math.nan
        )
        yield Night(
            strategy=name,
            futures=[*_futures(paper, name)],
            equity=balance.equity,
            holding_value=exposure.holding_value,
            futures_value=exposure.futures_value,
            cash=balance.cash,
            broker_cash=broker,
            margin=balance.margin,
            margin_call=max(0, round(balance.margin - balance.futures_cash, 2)),
            margin_after=decision.margin_after if strategy_orders else math.nan,
            cash_needed=max(exposure.cash_needed, after),
            purchases=sum(
                (order["amount"] or 0) * (1 if order["side"] == "buy" else -1)
                for order in strategy_orders
                if not is_contract(order["instrument"], paper.experiment.rules)
            ),
        )


def _futures(paper: PaperAccount, strategy: str) -> Iterator[HeldFuture]:
    market, experiment = paper.seen, paper.experiment
    assert market is not None
    days_before = experiment.strategies[strategy].plan.rolls_before_expiry()
    calendar = market.calendar
    for held in paper.journal.rows("positions", strategy=strategy, date=paper.booked_through):
        if is_contract(held.instrument, experiment.rules):
            expiry = expiry_of(month_of(held.instrument), calendar)
            by = calendar.shift(expiry, -days_before)
            left = max(int(calendar.count(market.today, by)), 0)
            yield HeldFuture(held.instrument, held.quantity, expiry.item(), by.item(), left)
