"""Whether the last evening's orders may still be replaced."""

import datetime as dt

from ...data import to_day
from . import clock
from .account import PaperAccount
from .handout.sheet import is_given
from .statements.stated_days import recorded_statements


def latest_session(paper: PaperAccount) -> dt.date:
    """The last that is known to have opened, in an account that has booked a day.

    An account whose last list was written after its session had closed is replaying history. The
    clock says nothing of that, so only a step, a statement or a typed fill moves it on.
    """
    journal, market = paper.journal, paper.seen
    assert market is not None
    days = [paper.booked_through, paper.last_step.due]
    days += [fill.date for fill in journal.rows("real_fills", "date > :day", day=days[0])]
    days += [one.last for k in paper.experiment.traders for one in recorded_statements(journal, k)]
    if last := journal.last("lists"):
        session = market.calendar.shift(to_day(last["date"]), 1).item()
        if journal.written_at(last["entry"]) < clock.closes_at(session):
            days.append(clock.last_opened_day())
    return market.calendar.between(market.today, to_day(max(days)))[-1].item()


def is_final(paper: PaperAccount) -> bool:
    """Whether the last evening gave a sheet, and its session has opened."""
    last = paper.booked_through
    return is_given(paper.journal, last) and latest_session(paper) > last
