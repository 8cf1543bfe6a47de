"""The orders that a backtest ends with, which are those for the session after its last."""

import datetime as dt
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import pandas as pd

from ..accounting.records import frame_of
from ..execution.order_sheet import Order, waits


class NextOrder(NamedTuple):
    date: dt.date
    """The close at which it was decided."""
    instrument: str
    quantity: int
    """Signed: lots of a contract, or units of a holding."""
    type: str
    limit: float
    """The limit, or else the stop price; NaN if it has neither."""
    contingent: bool
    """It waits for a stop price or another order, or it offers above the strategy's bid."""
    why: str


def order_table(orders: Mapping[str, Sequence[Order]]) -> pd.DataFrame:
    """Each strategy's, with a `strategy` column first."""
    return frame_of(NextOrder, {k: [_row(o, sheet) for o in sheet] for k, sheet in orders.items()})


def _row(order: Order, sheet: Sequence[Order]) -> NextOrder:
    quantity = order.lots if order.side == "buy" else -order.lots
    bids = (
        other.limit
        for other in sheet
        if other.side == "buy" and other.instrument == order.instrument
    )
    is_above_bid = order.side == "sell" and any(order.limit > bid for bid in bids)
    contingent = is_above_bid or waits(order.type, order.reason)
    terms = order.type, order.limit, contingent, str(order.reason)
    return NextOrder(order.date, order.instrument, quantity, *terms)
