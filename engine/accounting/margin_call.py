"""What the broker sells when cash no longer covers the margin."""

import math

from .account import Account
from .instruments import Instrument

# It frees this share of the margin beyond the call, or the next day would bring another.
_CUSHION = 0.1


def forced_trades(account: Account) -> list[tuple[Instrument, int]]:
    """Signed trades for the next open that meet the call at the latest marks, if there is one.

    Today's proceeds count, since they arrive before that open. What a real book owes at the bank
    is nothing to its broker.
    """
    ledger, terms, margin = account.ledger, account.terms, account.tied_up
    if (free := max(ledger.cash, ledger.broker_cash) - margin) >= 0:
        return []
    lacking = _CUSHION * margin - free
    # Cutting the smaller side of a two-way position frees nothing, so the larger goes first.
    net_short = sum(position.value for position in ledger.futures()) < 0
    futures = sorted(ledger.futures(), key=lambda p: ((p.quantity < 0) != net_short, -abs(p.value)))
    waits = terms.margin_call == "sell-holding" and not account.opened_under_call
    trades = []
    for position in ledger.holdings() + futures if waits else futures + ledger.holdings():
        if lacking <= 0:
            break
        instrument, lot, short = position.instrument, position.instrument.lot, position.quantity < 0
        frees = account.cash_per_unit(instrument, short, position.mark)
        if frees > 0:
            size = min(math.ceil(lacking / frees / lot) * lot, abs(position.quantity))
            trades.append((instrument, size if short else -size))
            lacking -= size * frees
    return trades


def called_share(account: Account) -> float:
    """The share by value that `forced_trades` close, of the futures or of the holdings if more."""
    cut = {instrument.code: quantity for instrument, quantity in forced_trades(account)}
    shares = [
        sum(abs(p.value * cut.get(p.instrument.code, 0) / p.quantity) for p in positions)
        / sum(abs(p.value) for p in positions)
        for positions in (account.ledger.futures(), account.ledger.holdings())
        if positions and cut
    ]
    return max(shares, default=0.0)
