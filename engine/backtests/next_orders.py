"""The orders that a backtest ends with, which are those for the session after its last."""

import datetime as dt
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import pandas as pd

from ..accounting.records import frame_of
from ..execution.order_sheet import Order


class NextOrder(NamedTuple):
    date: dt.date
    """The close at which it was decided."""
    instrument: str
    quantity: int
    """Signed: lots of a contract, or units of a holding."""
    type: str
    limit: float
    """The limit, or else the stop price; NaN if it has neither."""
    why: str


def order_table(orders: Mapping[str, Sequence[Order]]) -> pd.DataFrame:
    """Each strategy's, with a `strategy` column first."""
    return frame_of(NextOrder, {name: [*map(_row, sheet)] for name, sheet in orders.items()})


def _row(order: Order) -> NextOrder:
    quantity = order.lots if order.side == "buy" else -order.lots
    terms = order.type, order.limit, str(order.reason)
    return NextOrder(order.date, order.instrument, quantity, *terms)
