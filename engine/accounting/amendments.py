"""Puts what really happened in the place of what was simulated."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ...data import InputError
from ...wording import Message
from .account import Account
from .instruments import Instrument
from .records import Fill
from .trades import BookedTrade, book

ADOPTED = Message.of("events.adopted")


class Holding(NamedTuple):
    """Signed lots or units; or, if those are NaN, as many units as are worth `amount`."""

    quantity: float
    amount: float = math.nan

    def units(self, price: float) -> int:
        return round(self.amount / price if math.isnan(self.quantity) else self.quantity)


class Opening(NamedTuple):
    holdings: Mapping[str, Holding]
    cash: float | None
    """Beside them. If None, the holdings are paid for out of the account's starting cash."""


def take_over(account: Account, opening: Opening) -> list[BookedTrade]:
    """At the first close, with no fee and no profit. These are no trades, so none is recorded."""
    ledger, bookings = account.ledger, []
    for code, holding in opening.holdings.items():
        instrument = account.instruments.named(code)
        if not (price := _mark(account, instrument)) > 0:
            raise InputError(f"{code} is held from {account.today}, and has no price on that day.")
        fill = Fill(account.today, code, "close", holding.units(price), price, 0, Message.given(""))
        ledger.trade(instrument, fill, price, account.index(instrument))
        bookings.append(BookedTrade(instrument, fill.quantity, price))
    ledger.share_flow = 0
    ledger.cash = ledger.cash if opening.cash is None else opening.cash
    return bookings


def amend(account: Account, code: str, fills: Sequence[Fill]) -> BookedTrade:
    """After the close, takes back today's trades in an instrument, and books `fills` instead.

    What the change costs by the close counts as slippage. Returns the net change, as one trade.
    """
    ledger, instrument = account.ledger, account.instruments.named(code)
    today, held = account.fills_today(), ledger.quantity(code)
    undone = [f._replace(quantity=-f.quantity, fee=-f.fee) for f in today if f.instrument == code]
    close, start = account.price(instrument), len(account.records.fills) - len(today)
    close = close if close > 0 else [*undone, *fills][0].price
    bookings = [book(account, instrument, fill, close) for fill in reversed(undone)]
    account.records.fills[start:] = [fill for fill in today if fill.instrument != code]
    account.still_open[code] = 0
    bookings += [book(account, instrument, fill, close) for fill in fills]
    if not instrument.can_be_short and ledger.quantity(code) < 0:
        raise InputError(
            f"The fills of {account.today} sell {-ledger.quantity(code):,} more of {code} than "
            "was held. Record them again, with `replaces=True`."
        )
    fees, realised = sum(b.fee for b in bookings), sum(b.realised for b in bookings)
    return BookedTrade(instrument, ledger.quantity(code) - held, close, fees, realised)


def adopt(account: Account, lots: Mapping[str, int]) -> list[BookedTrade]:
    """Makes the futures these signed `lots`, at tonight's settlement and with no fee."""
    bookings, ledger = [], account.ledger
    for code in sorted({*lots, *(position.instrument.code for position in ledger.futures())}):
        future, change = account.instruments.future(code), lots.get(code, 0) - ledger.quantity(code)
        # A statement no longer lists what was delivered that day.
        if change and future.expiry > account.today:
            if not (price := _mark(account, future)) > 0:
                raise InputError(f"There is no price of {code} on {account.today}. Import it.")
            fill = Fill(account.today, code, "close", change, price, 0, ADOPTED)
            bookings.append(book(account, future, fill, price))
    return bookings


def charge(account: Account, fees: float) -> None:
    """A broker's fees besides those of trades. They stand in for tonight's delivery fees too."""
    for position in account.ledger.futures():
        if (future := position.instrument).expiry <= account.today:
            price = _mark(account, future)
            price = price if price > 0 else position.mark
            fees -= future.delivery_fee(position.quantity, price, account.today, account.terms)
    account.ledger.cash -= fees
    account.ledger.futures_flow -= fees
    account.ledger.profit["fees"] -= fees


def deposit(account: Account, amount: float) -> None:
    account.ledger.cash += amount


def restate_cash(account: Account, cash: float, broker_cash: float) -> float:
    """Returns how far off all the cash was."""
    ledger = account.ledger
    error, ledger.cash, ledger.broker_cash = ledger.cash - cash, cash, broker_cash
    return error


def _mark(account: Account, instrument: Instrument) -> float:
    """Tonight's settlement, or else a spot's last close; NaN if there is none."""
    if bar := instrument.bars.get(account.today):
        return bar.settle if bar.settle > 0 else bar.close
    if instrument.is_margined:
        return math.nan
    return float(account.instruments.history(account.today).spot(instrument.code)["last"][-1])
