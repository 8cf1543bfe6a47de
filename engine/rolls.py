"""Moves a position that follows the main contract into the new one."""

import math
from typing import Literal

from .account import Account, Booking
from .instruments import Future, Instrument
from .ledger import Position
from .matching import Quote, quote


def unrolled(account: Account, main: Future) -> list[Position]:
    """The positions in `main`'s product that are in other months."""
    return [
        position
        for position in account.ledger.positions.values()
        if isinstance(position.instrument, Future)
        and position.instrument.product == main.product
        and position.instrument.code != main.code
    ]


def roll(account: Account, contract: str, moment: Literal["open", "close"]) -> list[Booking]:
    """Rolls into `contract` as many lots as both legs can trade. Cash never stops a roll."""
    main, bookings = account.instruments.future(contract), []
    for position in unrolled(account, main):
        old, held = position.instrument, position.quantity
        out, into = _price(account, old, -held, moment), _price(account, main, held, moment)
        reason = "one leg had no price"
        if out and into:
            legs = account.tradable(old, -held, out), account.tradable(main, held, into)
            allowed, obstacle = min(legs, key=lambda leg: abs(leg[0]))
            reason = obstacle.reason if obstacle else ""
            if lots := int(math.copysign(allowed, held)):
                bookings.append(account.execute(old, -lots, out, moment, "roll"))
                bookings.append(account.execute(main, lots, into, moment, "roll"))
        if reason and moment == "close":
            left = account.ledger.quantity(old.code)
            account.record(old.code, "refused", -left, f"{reason}; the roll carries over")
    return bookings


def _price(
    account: Account, future: Instrument, lots: int, moment: Literal["open", "close"]
) -> Quote | None:
    bar, style = account.bar(future), "market" if moment == "open" else "close"
    tick, slippage = future.rules.tick, account.terms.slippage_ticks
    return quote(bar, moment, style, lots > 0, math.nan, tick, slippage) if bar else None
