"""Writes trades and splits into an account's ledger and records."""

import math
from typing import NamedTuple

from ...wording import Message
from .account import Account
from .instruments import Instrument, closing_part
from .matching import Quote
from .records import Fill


class BookedTrade(NamedTuple):
    instrument: Instrument
    quantity: int
    price: float
    fee: float = 0
    realised: float = 0
    """The profit on what it closed, before the fee."""


def execute(
    account: Account, instrument: Instrument, quantity: int, price: Quote, reason: Message
) -> BookedTrade:
    """A trade in the market, at this point of the day."""
    code, day, bar = instrument.code, account.today, instrument.bars[account.today]
    if instrument.is_margined and math.isnan(bar.volume):
        account.record(code, "data", quantity, Message.of("events.no_volume"))
    if price.market >= bar.upper if quantity > 0 else price.market <= bar.lower:
        account.record(code, "fallback", quantity, Message.of("events.left_limit"))
    fill = Fill(day, code, account.marked_at, quantity, price.paid, math.nan, reason)
    return book(account, instrument, fill, price.market)


def book(account: Account, instrument: Instrument, fill: Fill, market: float) -> BookedTrade:
    """A fee of NaN is the usual one. `market` is the price before slippage."""
    code, quantity = instrument.code, fill.quantity
    if math.isnan(fill.fee):
        fill = fill._replace(fee=account.fee(instrument, quantity, fill.price))
    closing = abs(closing_part(account.ledger.quantity(code), quantity))
    opening = abs(quantity) - closing
    account.traded[code] += abs(quantity)
    for name in {code, instrument.feed}:
        account.opened[name] += opening
    account.still_open[code] += opening - min(closing, account.still_open[code])
    account.records.fills.append(fill)
    realised = account.ledger.trade(instrument, fill, market, account.index(instrument))
    return BookedTrade(instrument, quantity, fill.price, fill.fee, realised)


def book_split(account: Account, spot: Instrument, ratio: float) -> tuple[int, int]:
    """Returns the units held before and after."""
    if old := account.ledger.quantity(spot.code):
        account.ledger.split(spot.code, ratio)
    if (new := account.ledger.quantity(spot.code)) != old:
        account.record(spot.code, "split", new - old, Message.of("events.split", ratio=ratio))
    return old, new
