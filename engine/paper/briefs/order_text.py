"""An order in words, or why there is none, short enough for a phone."""

from ....data.exchange.codes import is_share
from ....data.exchange.contracts import is_contract_code
from ....wording import Message, catalogue
from .sheet import Row

MISSING_DATA = ("paper.lacks", "paper.data_ends")
_BLANK = Message.given("")


def trade_text(order: Row) -> Message:
    """What to buy or sell. What no exchange lists has no units that could be bought."""
    code, action = "chat.fund_trade", order["side"]
    if is_contract_code(order["instrument"]):
        code, action = "chat.futures_trade", f"{action}_to_{order['effect']}"
    elif order["amount"] is None:
        code = "chat.units_trade"
    elif not order["exchange"]:
        code = "chat.basket_trade"
    elif is_share(order["instrument"]):
        code = "chat.share_trade"
    sizes = {"lots": order["lots"], "amount": order["amount"], "instrument": order["code"]}
    return Message.of(code, action=Message(f"chat.{action}"), **sizes)


def when_text(order: Row) -> Message:
    return Message.of(f"chat.when_{order['type']}", stop=order["stop_price"])


def price_text(order: Row) -> Message:
    """Its limit, or the protective price that it is sent with. Blank if it has neither."""
    price = order["limit"] if order["price"] is None else order["price"]
    if order["type"] not in ("market", "close", "stop"):
        return Message.of("chat.limit", price=price)
    return _BLANK if order["price"] is None else Message.of("chat.protected", price=price)


def venue_text(order: Row) -> Message:
    """The exchange and the flag, where it has them."""
    exchange, flag = order["exchange"] or "", order["flag"]
    is_known = exchange in catalogue("en")["chat"]
    named = Message(f"chat.{exchange}") if is_known else Message.given(exchange)
    return _listed(named, Message(f"chat.{flag}") if flag else _BLANK)


def order_text(number: int, order: Row) -> Message:
    name = order["order_id"]
    if order["linked"]:
        name = Message.of("chat.linked_to", id=name, others=order["linked"].split())
    terms = _listed(when_text(order), price_text(order), venue_text(order))
    words = {"trade": trade_text(order), "terms": terms, "reason": order["reason"]}
    return Message.of("chat.order", number=number, id=name, strategy=order["strategy"], **words)


def missing_text(what: Message) -> Message:
    """Why there are no orders, as a sentence."""
    return Message.of("chat.lacks", what=what) if what.code in MISSING_DATA else what


def _listed(*terms: Message) -> Message:
    return Message.joined("chat.next_term", [term for term in terms if term != _BLANK] or [_BLANK])
