"""What a desk that follows a real book must do or check: transfers, and assumed trades."""

import datetime as dt
import math
from collections import Counter
from collections.abc import Iterator

from ...data.exchange.calendar import to_day
from ...wording import Message
from ..accounting.fill_checks import is_contract
from .account import PaperAccount
from .briefs.sheet import sent_sheets
from .journal.real_book import standing_fills
from .night import Night


def transfer_needed(night: Night) -> int:
    """From the bank to the broker, or back if negative, so that each can pay for tomorrow."""
    if math.isnan(night.broker_cash):
        return 0
    if night.spare < 0:
        return round(-night.spare)
    return -math.floor(min(night.spare, max(night.purchases - night.bank_cash, 0)))


def transfer_text(night: Night, date: dt.date) -> Iterator[Message]:
    values = {"strategy": night.strategy, "needed": night.cash_needed, "bank": night.bank_cash}
    if (amount := transfer_needed(night)) < 0:
        yield Message.of("book.withdraw", amount=-amount, **values)
    elif amount:
        code = "book.top_up" if amount <= night.bank_cash else "book.top_up_lacking"
        yield Message.of(code, amount=amount, date=date, balance=night.broker_cash, **values)


def assumed_trades(paper: PaperAccount, strategy: str) -> Iterator[Message]:
    """The holdings on the last sheet that is booked, unless their fills were typed."""
    journal, market = paper.journal, paper.seen
    before = journal.last("lists", "date < :day", day=str(paper.booked_through))
    if not (market and before):
        return
    evening = dt.date.fromisoformat(before["date"])
    where = {
        "strategy": strategy,
        "date": (day := market.calendar.shift(to_day(evening), 1).item()),
    }
    ordered = Counter[str]()
    for order in sent_sheets(journal, strategy, evening).get(evening, ()):
        if not is_contract(order.instrument, paper.experiment.rules):
            ordered[order.instrument] += order.quantity
    if not (ordered and journal.rows("broker_days", **where)):
        return
    typed = {fill.instrument for fill in standing_fills(journal, strategy) if fill.date == day}
    for code in (code for code in ordered if code not in typed):
        fills = journal.rows("fills", instrument=code, **where)
        quantity = sum(fill.quantity for fill in fills)
        price = fills[-1].price if fills else market.as_of(day).spot(code)["last"][-1]
        yield Message.of(
            "book.assumed_trade",
            **{"date": day, "instrument": code, "quantity": quantity, "ordered": ordered[code]},
            command=paper.advice(
                "paper_fill",
                day=str(day),
                instrument=code,
                quantity=int(quantity),
                price=float(f"{price:.10g}"),
                strategy=strategy,
            ),
        )
