"""Whether the last evening's orders may still be replaced."""

import datetime as dt

from ...data import Calendar
from ...data.exchange.calendar import to_day
from .account import PaperAccount
from .briefs.sheet import is_given
from .journal.database import Journal
from .statements.stated_days import recorded_statements


def latest_session(paper: PaperAccount) -> dt.date:
    """The last that is known to have opened, in an account that has booked a day."""
    journal, market = paper.journal, paper.seen
    assert market is not None
    days = [paper.booked_through, min(paper.due, market.tomorrow.astype(dt.date))]
    days += [fill.date for fill in journal.rows("real_fills", "date > :day", day=days[0])]
    days += [
        statement.last
        for k in paper.experiment.strategies
        for statement in recorded_statements(journal, k)
    ]
    days += [journal.clock.last_opened_day()] * _is_live(journal, market.calendar)
    return market.calendar.between(market.today, to_day(max(days)))[-1].item()


def is_final(paper: PaperAccount) -> bool:
    """Whether the last evening gave a sheet, and its session has opened."""
    last = paper.booked_through
    return is_given(paper.journal, last) and latest_session(paper) > last


def is_missed(paper: PaperAccount) -> bool:
    """Whether a real book's next session has closed, so that no sheet could be sent for it."""
    journal, market = paper.journal, paper.seen
    if not (market and journal.rows("broker_days", date=paper.booked_through)):
        return False
    is_over = market.tomorrow.astype(dt.date) <= journal.clock.last_closed_day()
    return is_over and _is_live(journal, market.calendar)


def _is_live(journal: Journal, calendar: Calendar) -> bool:
    """If its last list came after that session had closed, it replays history, and has no clock."""
    if not (last := journal.last("lists")):
        return False
    session = calendar.shift(to_day(last["date"]), 1).item()
    return journal.written_at(last["entry"]) < journal.clock.closes_at(session)
