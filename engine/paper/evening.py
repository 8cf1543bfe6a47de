"""Where an account stands tonight: its orders, or why there are none, and every warning.

The step's output, `status`, the brief and the chat message all show this one state.
"""

import datetime as dt
from collections.abc import Iterator
from dataclasses import dataclass

from ...data import Calendar
from ...data.exchange.calendar import to_day
from ...wording import Message
from ..trading.diagnostics import ONGOING
from .account import PaperAccount
from .briefs.order_text import missing_text
from .briefs.sheet import StandingOrders, standing_orders
from .estimates import estimate_warnings
from .journal.notices import last_notes
from .journal.real_book import waiting_entries
from .journal.settings import waiting_changes
from .night import Night, nights_of
from .real_book_notes import assumed_trades, transfer_needed, transfer_text
from .scores import journal_drift
from .statements.reconciling import Reconciler
from .suspensions import suspension_notes


@dataclass(frozen=True)
class Evening:
    date: dt.date
    """The last booked day, or a later one that a step could not book."""
    session: dt.date
    """The next to trade."""
    sheet: StandingOrders | None
    """That session's latest list, which may be one that withdraws them all."""
    missing: list[Message]
    """Why a step gives no orders."""
    alerts: list[Message]
    """What comes before the orders: assumed fills, what is missing, and transfers to make."""
    notes: list[Message]
    nights: list[Night]

    @property
    def warnings(self) -> list[Message]:
        return [*self.alerts, *self.notes]

    @property
    def orders(self) -> StandingOrders | None:
        """The sheet, unless it was withdrawn."""
        return None if self.sheet is None or self.sheet.is_withdrawn else self.sheet

    @property
    def transfers(self) -> dict[str, int]:
        """By strategy, from the bank to the broker, or back if negative."""
        return {
            night.strategy: amount for night in self.nights if (amount := transfer_needed(night))
        }


def reconcilers_of(paper: PaperAccount) -> dict[str, Reconciler]:
    """For each strategy that follows a real book, once a day is booked."""
    if not (paper.seen and paper.journal.count("statements")):
        return {}
    found = {name: Reconciler(paper, name, paper.seen) for name in paper.experiment.strategies}
    return {name: reconciler for name, reconciler in found.items() if reconciler.days}


def reconciliation_breaks(paper: PaperAccount) -> list[Message]:
    """Why the books may not be the broker's. While there are any, no orders are given."""
    reconcilers = reconcilers_of(paper).values()
    return [
        item
        for reconciler in reconcilers
        for item in (*reconciler.gaps(paper.due), *reconciler.conflicts())
    ]


def evening_of(paper: PaperAccount, calendar: Calendar, breaks: list[Message]) -> Evening:
    """`breaks` are the account's `reconciliation_breaks`."""
    due, reconcilers = paper.due, reconcilers_of(paper)
    session, last_step = calendar.shift(to_day(due), 1).item(), paper.last_step
    is_current, end = last_step.due == due, paper.coming.config.end
    ended = [Message.of("paper.ended", end=end, account=str(paper.folder))]
    sheet = standing_orders(paper.journal, paper.folder) if due == paper.booked_through else None
    given = sheet if sheet and not sheet.is_withdrawn else None
    missing = [*last_step.missing * is_current, *breaks, *ended * bool(end and end < due)]
    if not (given or missing):
        missing = [Message.of("paper.step_again", command=paper.advice("paper_step"))]
    nights = [*nights_of(paper, given)]
    alerts = [
        *(note for reconciler in reconcilers.values() for note in reconciler.assumptions()),
        *map(missing_text, missing),
        *(sheet.change_texts() if sheet and sheet.is_withdrawn else ()),
        *(text for night in nights for text in transfer_text(night, paper.booked_through)),
    ]
    notes = [
        *(note for night in nights for note in _cash_notes(night)),
        *(note for reconciler in reconcilers.values() for note in reconciler.latest_notes()),
        *(note for name in reconcilers for note in assumed_trades(paper, name)),
        *paper.settings.warnings,
        *last_step.warnings * is_current,
        *_booked_notes(paper),
        *ended * bool(end and end < session),
    ]
    notes = [note for note in notes if note not in missing]
    return Evening(due, session, sheet, missing, alerts, notes, nights)


def _cash_notes(night: Night) -> Iterator[Message]:
    if night.margin_call:
        yield Message.of("cash.margin_call", strategy=night.strategy, amount=night.margin_call)
    if (lacking := night.cash_needed - night.cash) > 0:
        yield Message.of("cash.short", strategy=night.strategy, amount=lacking)
    if round(night.bank_cash, 2) < 0:
        yield Message.of("book.overdrawn", strategy=night.strategy, amount=-night.bank_cash)


def _booked_notes(paper: PaperAccount) -> Iterator[Message]:
    if not (market := paper.seen):
        return
    journal, experiment = paper.journal, paper.experiment
    yield from journal_drift(journal, experiment.config)
    yield from suspension_notes(market)
    yield from estimate_warnings(experiment, market)
    yield from waiting_entries(journal, experiment, paper.booked_through)
    for row in waiting_changes(journal, paper.booked_through):
        yield Message.of("paper.will_be_set", day=row.date, key=row.key, now=row.now or "-")
    yield from (note for note in last_notes(journal) if note.code in ONGOING)
