"""What a backtest carries from one evening to the next, as JSON from which it comes back exactly.

Each value but a plain one is a list that begins with the name of its kind.
"""

import datetime as dt
import json
from collections import Counter, deque
from typing import Any

import numpy as np

from ...data import Message, Rules, month_of
from ..accounting.account import Statement
from ..accounting.instruments import Future, Instruments, Spot
from ..accounting.ledger import Position
from ..accounting.plausibility import is_contract
from .order_book import Link, Roll, Ticket, Trail

_OBJECTS: dict[str, Any] = {kind.__name__: kind for kind in (Link, Position, Statement, Ticket)}
_FROM_ITEMS: dict[str, Any] = {
    "list": list,
    "tuple": tuple,
    "set": set,
    "Roll": Roll._make,
    "Trail": Trail._make,
}


def as_text(value: Any, rules: Rules, today: dt.date) -> str:
    """Entries under the codes of contracts that are long expired are left out."""
    numbers, last_month = dict[int, int](), np.datetime64(today, "M") - 1

    def is_over(key: Any) -> bool:
        return isinstance(key, str) and is_contract(key, rules) and bool(month_of(key) < last_month)

    def plain(one: Any) -> Any:
        kind = type(one).__name__
        match one:
            # numpy's numbers round otherwise than Python's, so they stay numpy's.
            case np.number() | np.bool_() | np.datetime64():
                return ["numpy", one.dtype.str, str(one) if kind == "datetime64" else one.item()]
            case None | int() | float() | str():
                return one
            case dt.date():
                return ["date", str(one)]
            case Message():
                return ["message", one.to_json()]
            case Future() | Spot():
                return ["instrument", one.code]
            case deque():
                return ["deque", one.maxlen, *map(plain, one)]
            case dict():
                pairs = ([plain(k), plain(item)] for k, item in one.items() if not is_over(k))
                return ["counter" if isinstance(one, Counter) else "dict", *pairs]
            case _ if kind in _FROM_ITEMS:
                return [kind, *map(plain, sorted(one) if kind == "set" else one)]
            case _ if id(one) in numbers:
                return ["again", numbers[id(one)]]
            case _ if kind in _OBJECTS:
                numbers[id(one)] = len(numbers)
                return [kind, {name: plain(field) for name, field in vars(one).items()}]
        raise TypeError(f"A {kind} cannot be saved.")

    return json.dumps(plain(value), separators=(",", ":"))


def from_text(text: str, instruments: Instruments) -> Any:
    """Orders that named each other do so again."""
    objects = []

    def made(one: Any) -> Any:
        match one:
            case ["numpy", layout, item]:
                return np.array(item, layout)[()]
            case ["date", day]:
                return dt.date.fromisoformat(day)
            case ["message", message]:
                return Message.from_json(message)
            case ["instrument", code]:
                return instruments.named(code)
            case ["deque", most, *items]:
                return deque(map(made, items), most)
            case ["dict" | "counter" as kind, *pairs]:
                entries = {made(key): made(item) for key, item in pairs}
                return Counter(entries) if kind == "counter" else entries
            case ["again", number]:
                return objects[number]
            case [kind, dict(fields)]:
                objects.append(new := object.__new__(_OBJECTS[kind]))
                vars(new).update({name: made(field) for name, field in fields.items()})
                return new
            case [kind, *items]:
                return _FROM_ITEMS[kind](map(made, items))
        return one

    return made(json.loads(text))
