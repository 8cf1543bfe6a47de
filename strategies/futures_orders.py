"""Turns the futures that a strategy wants into rolls and orders, and keeps its legs in step."""

from collections.abc import Iterable, Mapping
from itertools import permutations
from typing import Any, Literal

from ..wording import Message
from .base import BaseStrategy, StrategyBroker


def trade_to(
    strategy: BaseStrategy,
    product: str,
    lots: Mapping[str, int],
    reason: Message,
    at: Literal["open", "close"],
) -> list[Any]:
    """Goes to signed `lots` in those of a product's contracts, by rolls as far as it can.

    Returns the orders for the rest. If a margin call is to cut any futures, they are its trades and
    no others: it may pick other contracts, and the position would be cut twice.
    """
    broker, feed = strategy.broker, strategy.getdatabyname(product)
    held, called = broker.lots(product), broker.called_lots()
    now = {code: held.get(code, 0) + called.get(code, 0) for code in lots}
    for old, new in permutations([code for code in lots if now[code] != lots[code]], 2):
        side = 1 if now[old] > 0 else -1
        excess, shortfall = side * (now[old] - lots[old]), side * (lots[new] - now[new])
        if (moved := side * min(excess, shortfall, abs(now[old]))) * side > 0:
            broker.roll(feed, old, new, moved, at)
            now[old] -= moved
            now[new] += moved
    changes = {code: lots[code] - now[code] for code in lots}
    changes = {code: called.get(code, 0) for code in held} if called else changes
    return [strategy.trade(feed, n, reason, at, contract=code) for code, n in changes.items() if n]


def link_offsetting(broker: StrategyBroker, orders: Iterable[Any]) -> None:
    """Links an evening's orders if some buy and some sell, since half of them would be a bet."""
    orders = [order for order in orders if order is not None]
    if len({order.isbuy() for order in orders}) > 1:
        broker.link(*orders)
