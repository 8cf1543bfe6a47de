"""What happens to an account each day without any order: income, marks, delivery, the books."""

import datetime as dt
import math
from typing import Literal

from ...wording import Message
from .account import Account
from .ledger import Position
from .records import Balance, Exposure, Fill, PositionRow, ProfitSplit
from .stress import cash_at_limit, state_cash
from .trades import BookedTrade, book

_FEE_YEAR_DAYS = 360


def begin_day(account: Account, day: dt.date, tomorrow: dt.date, risk_free: float) -> None:
    """Pays interest on last night's free cash, and the holdings' income and borrowing fees."""
    years = (day - account.today).days / _FEE_YEAR_DAYS
    account.today, account.tomorrow = day, tomorrow
    ledger, free_cash = account.ledger, account.free_cash()
    account.opened_under_call, ledger.share_flow, ledger.futures_flow = free_cash < 0, 0, 0
    for counter in (account.traded, account.opened, account.still_open, ledger.profit):
        counter.clear()
    if math.isnan(risk_free):
        account.record("", "data", 0, Message.of("events.no_rate"))
        risk_free = 0
    paid = sum(p.quantity * p.instrument.distributions.get(day, 0) for p in ledger.holdings())
    # A real broker's interest is in its statements.
    earning = (
        free_cash if math.isnan(ledger.broker_cash) else max(ledger.cash - ledger.broker_cash, 0)
    )
    interest = earning * risk_free * account.terms.interest_share
    rounded = account.instruments.market.calendar.spec.round_cash
    ledger.profit.update(interest=rounded(interest), distributions=rounded(paid))
    if shorts := ledger.shorts():
        yearly_fee = sum(short.value * short.instrument.borrow_fee_pct / 100 for short in shorts)
        ledger.profit["fees"] = rounded(yearly_fee * years)
    ledger.cash += sum(ledger.profit.values())


def mark(account: Account, moment: Literal["open", "close"]) -> None:
    account.marked_at = moment
    ledger, today = account.ledger, account.today
    for position in ledger.positions.values():
        instrument = position.instrument
        if (bar := instrument.bars.get(today)) and (price := getattr(bar, moment)) > 0:
            ledger.mark(position, price, account.index(instrument))


def settle(account: Account) -> list[BookedTrade]:
    """Marks to settlement, and delivers what expires."""
    deliveries, today = [], account.today
    for position in list(account.ledger.positions.values()):
        instrument, price = position.instrument, _settlement_price(account, position)
        account.ledger.mark(position, price, account.index(instrument))
        if instrument.expiry <= today:
            lots, reason = -position.quantity, Message.of("events.expiry")
            fee = instrument.delivery_fee(lots, price, today, account.terms)
            fill = Fill(today, instrument.code, "delivery", lots, price, fee, reason)
            deliveries.append(book(account, instrument, fill, price))
    account.last_settlement = today
    return deliveries


def _settlement_price(account: Account, position: Position) -> float:
    code, bar = position.instrument.code, position.instrument.bars.get(account.today)
    if bar is None:
        account.record(code, "data", position.quantity, Message.of("events.last_price_kept"))
        return position.mark
    if math.isnan(bar.settle):
        account.record(code, "data", position.quantity, Message.of("events.no_settlement"))
        return bar.close
    return bar.settle


def write_day(account: Account) -> None:
    """The day's rows, once it is settled."""
    ledger, records, day, margin = account.ledger, account.records, account.today, account.margin()
    income = ledger.profit["interest"], ledger.profit["distributions"]
    collateral = account.collateral()
    movable = ledger.cash - max(ledger.proceeds, collateral)
    futures_cash = movable if ledger.futures() else min(movable, 0)
    if not math.isnan(ledger.broker_cash):
        futures_cash = ledger.broker_cash
    holdings, futures = (sum([p.value for p in ps]) for ps in (ledger.holdings(), ledger.futures()))
    sub_accounts = ledger.cash - futures_cash, futures_cash
    account.tied_up = tied_up = margin + collateral
    records.equity.append(
        Balance(day, ledger.cash + holdings, ledger.cash, tied_up, *income, *sub_accounts)
    )
    records.profit.append(ProfitSplit(day, **ledger.profit))
    records.positions += [
        PositionRow(day, k, p.quantity, p.mark) for k, p in ledger.positions.items()
    ]
    at_limit = cash_at_limit(account) - margin
    records.exposure.append(Exposure(day, holdings, futures, at_limit, *state_cash(account)))
    if margin > futures_cash and (amount := round(float(margin - futures_cash), 2)):
        reason = Message.of("events.under_margin", amount=amount)
        if proceeds := round(ledger.proceeds, 2):
            reason = Message.of("cash.under_margin", amount=amount, proceeds=proceeds)
        account.record("", "margin call", 0, reason)
