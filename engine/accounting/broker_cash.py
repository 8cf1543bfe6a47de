"""The cash at a real futures broker, which follows its statements. The rest is at the bank."""

import datetime as dt
import math
from collections.abc import Sequence
from typing import NamedTuple

from .account import Account

MATERIAL_GAP = 0.001
"""As a share of equity. A smaller gap between two statements is taken to be prices and fees."""


class StatedCash(NamedTuple):
    """What a statement says of one session's cash. NaN where it says nothing."""

    opening: float = math.nan
    closing: float = math.nan
    transfer: float = 0
    """From the bank to the broker."""
    interest: float = 0
    fees: float = 0
    """Besides those of the trades."""
    follows_gap: bool = False
    """Whether the session before has no statement."""


class BrokerDay(NamedTuple):
    """One night's reconciliation of the broker's cash."""

    date: dt.date
    balance: float
    """NaN until a statement has given one."""
    opening_gap: float
    """The stated opening equity, less the balance that was booked the night before."""
    profit_gap: float
    """The stated profit after fees, less that of the account's futures."""
    unfunded: float
    """The part of the day's transfer to the broker that the bank did not have."""


def reconcile(
    account: Account, stated: StatedCash, deposits: Sequence[float], is_first: bool
) -> BrokerDay:
    """Take the broker's balance from its statement, after the day's settlement.

    A transfer changes no equity. Whatever else the statement has beyond the books is slippage.

    Parameters
    ----------
    account
        Its `ledger.broker_cash` is last night's balance, and becomes tonight's.
    stated
        The session's statement, or the default for a session that has none.
    deposits
        The day's subscriptions, and redemptions if negative, which the account's cash already has.
    is_first
        Whether no earlier night had a balance. The whole of it then came from the bank.
    """
    ledger, opening = account.ledger, stated.opening
    moved = ledger.futures_flow + stated.transfer + stated.interest
    if math.isnan(opening):
        opening = stated.closing - moved if is_first or stated.follows_gap else math.nan
    opening = ledger.broker_cash if math.isnan(opening) else opening
    if math.isnan(opening):
        return BrokerDay(account.today, math.nan, 0, 0, 0)
    opening_gap = 0 if is_first else round(opening - ledger.broker_cash, 2)
    closing = opening + moved if math.isnan(stated.closing) else stated.closing
    profit_gap = closing - opening - moved
    is_transfer = abs(opening_gap) > MATERIAL_GAP * account.equity()
    slippage = profit_gap + (0 if is_transfer else opening_gap)
    ledger.profit["slippage"] += slippage
    ledger.profit["interest"] += stated.interest
    ledger.cash += slippage + stated.interest
    ledger.broker_cash = closing

    transfer = stated.transfer + (opening if is_first else opening_gap * is_transfer)
    # The bank may have paid for shares or a redemption after the transfer.
    at_bank = ledger.cash - closing - sum(min(flow, 0) for flow in (*deposits, ledger.share_flow))
    unfunded = max(min(transfer - sum(max(flow, 0) for flow in deposits), -at_bank), 0)
    return BrokerDay(account.today, closing, opening_gap, round(profit_gap, 2), round(unfunded, 2))


def take_first_balance(account: Account, stated: StatedCash) -> bool:
    """Before a session, so that it earns no interest on that. Returns whether it has none yet."""
    if is_first := math.isnan(account.ledger.broker_cash):
        account.ledger.broker_cash = stated.opening
    return is_first
