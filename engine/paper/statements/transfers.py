"""A statement's transfers as deposits, of which those that were typed in count only once."""

import datetime as dt
from collections import Counter
from collections.abc import Mapping

from ....data import to_day
from ..journal.real_book import STATED, TYPED
from ..real_fills import RealBook
from .stated_days import StatedDay


def record_transfers(book: RealBook, days: Mapping[dt.date, StatedDay]) -> list[dt.date]:
    """Adds what each day's deposits lack, and returns the days that it changed."""
    rows, changed = book.read("deposits"), []
    stated = rows[rows["origin"] == STATED]
    booked = stated["amount"].groupby(stated["date"].dt.date).sum()
    for date, amounts in untyped_transfers(book, days).items():
        if lacking := round(sum(amounts) - booked.get(date, 0), 2):
            row = {"date": date, "amount": lacking, "origin": STATED}
            book.journal.add("deposits", strategy=book.strategy, **row)
            changed.append(date)
    return changed


def untyped_transfers(
    book: RealBook, days: Mapping[dt.date, StatedDay]
) -> dict[dt.date, list[float]]:
    """Less those typed for that day or, as one does before the step, for the session before."""
    rows = book.read("deposits")
    rows = rows[rows["origin"] == TYPED]
    typed = Counter(zip(rows["date"].dt.date, rows["amount"], strict=True))
    left = {date: [*day.transfers] for date, day in days.items()}
    # The other side of a transfer within the account is not the next day's transfer back.
    typed -= Counter(
        (date, -amount) for date in left for amount in left[date] if -amount not in left[date]
    )
    for back in (0, -1):
        for date in filter(left.get, left):
            on = book.market.calendar.shift(to_day(date), back).item()
            net = round(sum(left[date]), 2)
            if typed[on, net] and len(left[date]) > 1:
                left[date] = [net]
            for amount in [*left[date]]:
                if typed[on, amount]:
                    typed[on, amount] -= 1
                    left[date].remove(amount)
    return left
