"""An order in words, or why there is none, short enough for a phone."""

import re

from ....data import Message
from ....data.exchange.contracts import CONTRACT_PATTERN
from ....data.wording.messages import catalogue
from .sheet import Row

ENDED = "paper.ended"


def trade_text(order: Row) -> Message:
    """What to buy or sell. What no exchange lists has no units that could be bought."""
    code, action = "chat.fund_trade", order["side"]
    if re.fullmatch(CONTRACT_PATTERN, order["instrument"]):
        code, action = "chat.futures_trade", f"{action}_to_{order['effect']}"
    elif order["amount"] is None:
        code = "chat.units_trade"
    elif not order["exchange"]:
        code = "chat.basket_trade"
    sizes = {name: order[name] for name in ("lots", "amount", "instrument")}
    return Message.of(code, action=Message(f"chat.{action}"), **sizes)


def terms_text(order: Row) -> Message:
    """When, at what price, where and under which flag."""
    price = order["limit"] if order["price"] is None else order["price"]
    terms = [Message.of(f"chat.{order['type']}", price=price, stop=order["stop_price"])]
    if order["price"] is not None and order["type"] in ("market", "close", "stop"):
        terms.append(Message.of("chat.protected", price=price))
    if exchange := order["exchange"]:
        is_known = exchange in catalogue("chat")
        terms.append(Message(f"chat.{exchange}") if is_known else Message.given(exchange))
    if order["flag"]:
        terms.append(Message(f"chat.{order['flag']}"))
    return Message.joined("chat.next_term", terms)


def order_text(number: int, order: Row) -> Message:
    name = order["order_id"]
    if order["linked"]:
        name = Message.of("chat.linked_to", id=name, others=order["linked"].split())
    words = {"trade": trade_text(order), "terms": terms_text(order), "reason": order["reason"]}
    return Message.of("chat.order", number=number, id=name, strategy=order["strategy"], **words)


def lack_text(what: Message) -> Message:
    """Why there are no orders: a figure is missing, or the account has ended."""
    return what if what.code == ENDED else Message.of("chat.lacks", what=what)
