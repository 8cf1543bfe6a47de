"""The live orders and rolls of one evening as JSON, from which the broker can take them up."""

import datetime as dt
import json

from ...wording import Message
from ..accounting.instruments import Instruments
from .order_book import OrderBook, Roll, Ticket, Trail

_TERMS = ("feed", "left", "style", "level", "contract", "trim")
_DAYS = ("first_day", "last_day")
# By their keys in a journal.
_LINKS = {"children": "children", "rivals": "oco_siblings"}
# Not a date, so that an order for the next session outlives a holiday that is announced late.
_NEXT_SESSION = "next"


def decision_of(book: OrderBook, tomorrow: dt.date) -> str:
    """Linked orders name each other by position."""
    live, written = book.live, {tomorrow: _NEXT_SESSION}
    orders = [
        {
            **{name: getattr(ticket, name) for name in _TERMS},
            **{k: str(written.get(getattr(ticket, k), getattr(ticket, k))) for k in _DAYS},
            **{
                key: [live.index(t) for t in getattr(ticket, name) if t in live]
                for key, name in _LINKS.items()
            },
            **({"limit": ticket.limit} if ticket.style == "stop-limit" else {}),
            **({"trail": ticket.trail} if ticket.trail else {}),
            "message": ticket.reason.to_json(),
        }
        for ticket in live
    ]
    rolls = [(roll.old.code, roll.new.code, roll.lots, roll.moment) for roll in book.rolls]
    links = dict.fromkeys(ticket.link for ticket in live if ticket.link)
    legs = [[live.index(leg) for leg in link.legs if leg in live] for link in links]
    return json.dumps({"orders": orders, "rolls": rolls} | ({"legs": legs} if legs else {}))


def is_same_reason(first: Message, second: Message) -> bool:
    """By their codes. Plain text has none, and is all that a journal of format 1 kept."""
    return first.code == second.code or not (first.code and second.code)


def are_alike(*decisions: str) -> bool:
    """Whether two decisions have the same orders and rolls."""
    first, second = (json.loads(decision, parse_constant=str) for decision in decisions)
    reasons = [[*map(_pop_reason, one["orders"])] for one in (first, second)]
    return first == second and all(map(is_same_reason, *reasons))


def _pop_reason(order: dict) -> Message:
    text, message = order.pop("reason", ""), order.pop("message", None)
    return Message.from_json(message) if message else Message.given(text)


def restore(decision: str, book: OrderBook, instruments: Instruments, tomorrow: dt.date) -> None:
    """Cancels what is live, and puts `decision` in its place."""
    given, future = json.loads(decision), instruments.future
    book.cancel(book.live)
    for order in given["orders"]:
        for name in _DAYS:
            order[name] = dt.date.fromisoformat(order[name].replace(_NEXT_SESSION, str(tomorrow)))
        terms = {name: order[name] for name in (*_TERMS, *_DAYS, "limit") if name in order}
        trail = Trail(*order["trail"]) if "trail" in order else None
        book.open(Ticket(**terms, reason=_pop_reason(order), trail=trail))
        if instruments.is_product(order["feed"]):
            book.follows_main.setdefault(order["feed"], order["contract"] is None)
    for ticket, order in zip(book.live, given["orders"], strict=True):
        ticket.children, ticket.oco_siblings = (
            [book.live[n] for n in order[name]] for name in _LINKS
        )
    for legs in given.get("legs", ()):
        book.link([book.live[number] for number in legs])
    book.rolls = [Roll(future(old), future(new), *rest) for old, new, *rest in given["rolls"]]
