"""The statements in a journal, and what they say of each session, in whatever order they came."""

import datetime as dt
import json
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from ....data import Calendar
from ....data.exchange.calendar import to_day
from ....data.exchange.rules import Rules
from ...accounting.broker_cash import StatedCash
from ...accounting.fill_checks import is_contract
from ..journal.database import Journal
from .statement import BrokerTrade, Statement

_KINDS = ("transfer", "interest", "fee")


@dataclass
class StatedDay:
    trades: list[BrokerTrade] = field(default_factory=list)
    """In the futures whose rules are known."""
    moved: dict[str, float] = field(default_factory=lambda: dict.fromkeys(_KINDS, 0.0))
    """The cash that came in besides, by kind."""
    opening: float | None = None
    ends: Statement | None = None
    """The statement whose closing equity and positions are this night's."""
    adopted: dict[str, int] | None = None
    """Those positions, if the user has taken them as true."""

    def cash(self, follows_gap: bool) -> StatedCash:
        opening = math.nan if self.opening is None else self.opening
        transfer, interest, fee = (round(self.moved[kind], 2) for kind in _KINDS)
        closing = self.ends.equity if self.ends else math.nan
        return StatedCash(opening, closing, transfer, interest, -fee, follows_gap)


def record_statement(journal: Journal, strategy: str, statement: Statement) -> None:
    journal.add("statements", strategy=strategy, statement=statement.model_dump_json())


def recorded_statements(journal: Journal, strategy: str) -> list[Statement]:
    """In the order imported, those since corrected included."""
    rows = journal.rows("statements", strategy=strategy)
    return [Statement.model_validate_json(row.statement) for row in rows]


def standing(recorded: Iterable[Statement]) -> list[Statement]:
    """Each period's latest, by last day, and a month's after its last day's."""
    latest = {statement.period: statement for statement in recorded}
    return sorted(latest.values(), key=lambda item: (item.last, item.last - item.first))


def futures_of(statement: Statement, rules: Rules) -> dict[str, int]:
    """Its positions in the products whose rules are known."""
    return {code: lots for code, lots in statement.positions.items() if is_contract(code, rules)}


def stated_days(
    journal: Journal, strategy: str, calendar: Calendar, rules: Rules, start: dt.date
) -> dict[dt.date, StatedDay]:
    """By session from `start` on, in order. The strategy follows a real book from the first.

    What happened up to that close is in the opening positions, so that day has only its balance.
    """
    days = _by_session(standing(recorded_statements(journal, strategy)), calendar, rules)
    days = {date: days[date] for date in sorted(days) if date >= start}
    if start in days:
        days[start] = StatedDay(ends=days[start].ends)
    for row in journal.rows("adoptions", strategy=strategy):
        day, positions = days[row.date], json.loads(row.positions)
        if day.ends and futures_of(day.ends, rules) == positions:
            day.adopted = positions
    return days


def _by_session(
    statements: Sequence[Statement], calendar: Calendar, rules: Rules
) -> dict[dt.date, StatedDay]:
    """A daily statement takes precedence, and a monthly one fills the remaining days."""
    days: dict[dt.date, StatedDay] = {}
    for statement in sorted(statements, key=lambda one: one.last - one.first):
        sessions = calendar.between(*statement.period).tolist()
        if not (uncovered := {date: StatedDay() for date in sessions if date not in days}):
            continue
        days |= uncovered
        uncovered.get(sessions[0], StatedDay()).opening = statement.opening
        uncovered.get(sessions[-1], StatedDay()).ends = statement
        for trade in statement.trades:
            if trade.date in uncovered and is_contract(trade.contract, rules):
                uncovered[trade.date].trades.append(trade)
        for moved in statement.movements:
            date = min(calendar.shift(to_day(moved.date), 0).item(), sessions[-1])
            uncovered.get(date, StatedDay()).moved[moved.kind] += moved.amount
        # A month's last day also carries what it gives no date for.
        for kind in _KINDS:
            dated = math.fsum(days[date].moved[kind] for date in sessions)
            uncovered[max(uncovered)].moved[kind] += round(statement.total(kind) - dated, 2)
    return days
