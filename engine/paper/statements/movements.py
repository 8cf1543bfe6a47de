"""The cash that a statement shows besides its trades: transfers, interest and other fees.

Brokers list some items twice, and leave others out of their totals, without saying which. So each
way of reading them is tried against the opening and closing equity.
"""

import datetime as dt
import re
from collections.abc import Iterator, Sequence
from itertools import product

from ....data import InputError
from ..file_rows import Row
from .layout import Layout
from .statement import BrokerTrade, Movement

OPENING = ("期初结存", "上日结存", "上月结存", "期初权益")
PLEDGE = ("质押金", "非货币充抵金额")
_BALANCE = ("期末结存", "当日结存", "当月结存")
_FEES = ("手续费", "当日手续费", "当月手续费", "交易手续费")
_OTHER_FEES = ("交割手续费", "行权手续费")
_OTHER_PROFITS = {
    **dict.fromkeys(("期权执行盈亏", "行权盈亏", "交割盈亏", "权利金收入", "货币质入"), 1),
    **dict.fromkeys(("当日总权利金", "当月总权利金"), 1),
    **dict.fromkeys(("权利金支出", "货币质出"), -1),
}
_HALF_A_CENT = 0.005


def read_movements(
    layout: Layout, trades: Sequence[BrokerTrade], last: dt.date, is_by_trade: bool
) -> tuple[Movement, ...]:
    """The likeliest reading that adds up. Raises if none does.

    A statement that gives no opening equity or no profit gets the likeliest, and is checked when
    it is set against the account.
    """
    trade_fees = sum(trade.fee for trade in trades)
    readings = [*_readings(layout, trade_fees, last)]
    if (change := _change_besides_profit(layout, is_by_trade)) is None:
        return readings[0]
    residuals = [
        change + trade_fees - sum(movement.amount for movement in movements)
        for movements in readings
    ]
    for reading, residual in zip(readings, residuals, strict=True):
        if abs(residual) < _HALF_A_CENT:
            return reading
    raise InputError(
        f"{layout.source} does not add up: its closing equity is {min(residuals, key=abs):+,.2f} "
        "from its opening equity plus its profit and transfers, less its fees. Save or download "
        "it again, or ask the broker."
    )


def _change_besides_profit(layout: Layout, is_by_trade: bool) -> float | None:
    """Floating profit and a pledge are in the equity, and in neither balance."""
    is_equity = not (is_by_trade or layout.figure(*PLEDGE))
    closing = layout.figure(*["客户权益"] * is_equity, *_BALANCE)
    closed = layout.figure("平仓盈亏")
    marked = layout.figure("持仓盯市盈亏", "盯市盈亏", "持仓盈亏")
    profit = layout.figure("当日盈亏", "当月盈亏")
    if is_by_trade:
        profit = closed
    elif profit is None and marked is not None:
        profit = marked + (closed or 0)
    if closing is None or profit is None or (opening := layout.figure(*OPENING)) is None:
        return None
    profit += sum(sign * (layout.figure(name) or 0) for name, sign in _OTHER_PROFITS.items())
    return closing - opening - profit


def _readings(layout: Layout, trade_fees: float, last: dt.date) -> Iterator[tuple[Movement, ...]]:
    """Likeliest first. What the totals have beyond the rows counts on the last day."""
    moved, others = (
        [row for table in layout.tables if table.kind == kind for row in table.rows]
        for kind in ("transfers", "others")
    )
    stated_fees = layout.figure(*_FEES)
    extra = 0 if stated_fees is None else stated_fees - trade_fees
    if extra < -_HALF_A_CENT:
        raise InputError(
            f"{layout.source}: the trades' fees are {-extra:,.2f} more than the statement's "
            "total (手续费). Save or download it again."
        )
    apart = sum(layout.figure(name) or 0 for name in _OTHER_FEES)
    listed = [_movement(row, last) for row in moved]
    for kept in ([row for row in others if "交易手续费" not in row.text("type")], others):
        rows = [*listed, *(_movement(row, last) for row in kept)]
        fee_rows = [movement.amount for movement in rows[len(listed) :] if movement.kind == "fee"]
        order_fee = abs(layout.figure("中金所申报费", "申报费") or 0)
        order_fee *= not any(movement.kind == "fee" for movement in rows)
        # The other fees may be within the total of fees, or beside it.
        fees = [
            max(extra + sum(fee_rows), order_fee) + apart,
            max(extra + apart + sum(fee_rows), 0),
        ]
        fees += [extra + apart + order_fee, extra + apart, extra]
        for transfer, fee in product(_unlisted(layout, listed, rows), fees):
            rest = (
                Movement(last, "transfer", round(transfer, 2)),
                Movement(last, "fee", -round(fee, 2)),
            )
            yield tuple(movement for movement in (*rows, *rest) if movement.amount)


def _unlisted(layout: Layout, listed: list[Movement], rows: list[Movement]) -> list[float]:
    """What the total of transfers may have beyond the rows. A total of 0 may leave rows out."""
    if not (total := layout.figure("出入金", "当日存取合计", "当月存取合计")):
        return [0]
    transfers = [movement for movement in listed if movement.kind == "transfer"]
    rests = [
        total - sum(movement.amount for movement in movements)
        for movements in (listed, transfers, rows)
    ]
    return [*sorted(rests, key=lambda rest: abs(rest) > _HALF_A_CENT), 0]


def _movement(row: Row, last: dt.date) -> Movement:
    words, is_other = row.text("type") + row.text("note"), "deposit" not in row.columns
    if is_other:
        amount = row.number("amount", 0)
    else:
        amount = row.number("deposit", 0) - abs(row.number("withdrawal", 0))
    is_fee = is_other or re.search("申报费|手续费|返还|返佣", words)
    kind = "interest" if re.search("利息|结息", words) else "fee" if is_fee else "transfer"
    return Movement(row.date(last), kind, round(amount, 2))
