"""Turns the futures that a strategy wants into rolls and orders, and keeps its legs in step."""

from collections.abc import Iterable, Mapping
from itertools import permutations
from typing import Any, Literal

from ..data import Message
from .desk import Desk, DeskStrategy


def trade_to(
    strategy: DeskStrategy,
    feed: Any,
    lots: Mapping[str, int],
    why: Message,
    at: Literal["open", "close"],
) -> list[Any]:
    """Goes to signed `lots` in those of a product's contracts, by rolls as far as it can.

    Returns the orders for the rest. If a margin call is to cut any futures, they are its trades and
    no others: it may pick other contracts, and the position would be cut twice.
    """
    held, called = strategy.desk.lots(feed._name), strategy.desk.called_lots()
    now = {code: held.get(code, 0) + called.get(code, 0) for code in lots}
    for old, new in permutations([code for code in lots if now[code] != lots[code]], 2):
        side = 1 if now[old] > 0 else -1
        spare, room = side * (now[old] - lots[old]), side * (lots[new] - now[new])
        if (moved := side * min(spare, room, abs(now[old]))) * side > 0:
            strategy.desk.roll(feed, old, new, moved, at)
            now[old] -= moved
            now[new] += moved
    changes = {code: lots[code] - now[code] for code in lots}
    changes = {code: called.get(code, 0) for code in held} if called else changes
    return [strategy.trade(feed, n, why, at, contract=code) for code, n in changes.items() if n]


def link_offsetting(desk: Desk, orders: Iterable[Any]) -> None:
    """Links an evening's orders if some buy and some sell, since half of them would be a bet."""
    orders = [order for order in orders if order is not None]
    if len({order.isbuy() for order in orders}) > 1:
        desk.link(*orders)
