"""How much of a trade the market, the rules and the cash allow."""

import math
from collections.abc import Iterable

from ...wording import Message
from .account import Account
from .instruments import Instrument, RejectReason, closing_part
from .matching import Quote
from .records import Fill
from .trades import book, execute

_ORDER = Message.of("events.order")
_UNTRADED = RejectReason(Message.of("events.untraded"))
_LOCKED = RejectReason(Message.of("events.locked"))
_VOLUME_CAP = RejectReason(Message.of("events.volume_cap"))


def tradable(
    account: Account, instrument: Instrument, quantity: int, price: Quote
) -> tuple[int, RejectReason | None]:
    """The signed part of `quantity` that the market and the rules allow, cash aside."""
    day, code, side = account.today, instrument.code, 1 if quantity > 0 else -1
    bar, held = instrument.bars[day], account.ledger.quantity(code)
    limits: list[tuple[float, RejectReason]] = []
    if bar.volume == 0:
        limits.append((0, _UNTRADED))
    if price.is_locked:
        limits.append((0, _LOCKED))
    limits += instrument.size_limits(side, held, account.opened, day, account.terms)
    if bar.volume > 0:
        capacity = account.terms.max_volume_share * bar.volume - account.traded[code]
        limits.append((instrument.whole_lots(capacity), _VOLUME_CAP))
    size, rejection = min(limits, key=lambda limit: limit[0], default=(math.inf, None))
    return (quantity, None) if size >= abs(quantity) else (side * int(max(size, 0)), rejection)


def affordable(
    account: Account, instrument: Instrument, quantity: int, price: Quote, trim: bool
) -> tuple[int, RejectReason | None]:
    """All of `quantity` if cash covers it; otherwise the part that lowers a position."""
    closing = closing_part(account.ledger.quantity(instrument.code), quantity)
    if closing == quantity:
        return quantity, None
    size, ledger = quantity * instrument.multiplier, account.ledger
    change = instrument, quantity, size * price.market
    outlay = account.fee(instrument, quantity, price.paid) + size * price.paid
    if instrument.is_margined:
        outlay, margin = outlay - size * price.market, account.margin(change)
        # The smaller side of a two-way position offsets the larger, and takes no margin.
        if not closing and margin <= account.margin():
            return quantity, None
        in_all = float(outlay + margin + account.collateral() - ledger.cash)
        lacking, wait = in_all + ledger.proceeds, "cash.proceeds_wait"
    else:
        in_all = float(outlay + account.margin() + account.collateral(change) - ledger.cash)
        # Only what today's proceeds do not pay for comes out of the futures account.
        drawn = min(in_all + ledger.gains, outlay - ledger.share_flow)
        lacking, wait = max(in_all, drawn), "cash.gains_wait"
    if lacking <= 0:
        return quantity, None
    if trim and not instrument.is_margined:
        each, lot = account.cash_per_unit(instrument, quantity < 0, price.paid), instrument.lot
        funded = instrument.whole_lots(abs(quantity) - math.ceil(lacking / each / lot) * lot)
        closing = int(math.copysign(max(funded, abs(closing)), quantity))
    cause = wait if lacking > in_all else "events.short_of_cash"
    return closing, RejectReason(Message.of(cause, amount=round(lacking, 2)), "cash")


def freeze_cash(
    trial: Account, instrument: Instrument, quantity: int, limit: float, trim: bool
) -> tuple[int, RejectReason | None]:
    """As `affordable`, at an order's `limit`. The `trial` account pays for what that opens."""
    funded, lacking = affordable(trial, instrument, quantity, Quote(limit, limit), trim)
    if opening := funded - closing_part(trial.ledger.quantity(instrument.code), funded):
        fill = Fill(trial.today, instrument.code, "open", opening, limit, math.nan, _ORDER)
        book(trial, instrument, fill, limit)
    return funded, lacking


def first_rejection(
    account: Account, trades: Iterable[tuple[Instrument, int, Quote]]
) -> tuple[Instrument, RejectReason] | None:
    """What would keep `trades` from all being made in full, one after another. None is made."""
    trial = account.trial()
    for instrument, quantity, price in trades:
        rejection = tradable(trial, instrument, quantity, price)[1]
        if rejection := rejection or affordable(trial, instrument, quantity, price, False)[1]:
            return instrument, rejection
        execute(trial, instrument, quantity, price, _ORDER)
    return None
