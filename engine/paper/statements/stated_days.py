"""The statements in a journal, and what they say of each session, in whatever order they came."""

import datetime as dt
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from ....data import Calendar, Rules, to_day
from ...accounting.plausibility import is_contract
from ..journal.database import Journal
from .statement import Statement, Trade


@dataclass
class StatedDay:
    trades: list[Trade] = field(default_factory=list)
    """In the futures whose rules are known."""
    fees: list[float] = field(default_factory=list)
    """Besides those of the trades, and negative for a cost."""
    transfers: list[float] = field(default_factory=list)

    @property
    def charges(self) -> float:
        return round(-sum(self.fees), 2) + 0.0


def record_statement(journal: Journal, strategy: str, statement: Statement) -> None:
    journal.add("statements", strategy=strategy, statement=statement.model_dump_json())


def recorded_statements(journal: Journal, strategy: str) -> list[Statement]:
    """In the order imported, those since corrected included."""
    texts = journal.read("statements", strategy=strategy)["statement"]
    return [*map(Statement.model_validate_json, texts)]


def standing(recorded: Iterable[Statement]) -> list[Statement]:
    """Each period's latest, by last day, and a month's after its last day's."""
    latest = {statement.period: statement for statement in recorded}
    return sorted(latest.values(), key=lambda one: (one.last, one.last - one.first))


def stated_days(
    statements: Sequence[Statement], calendar: Calendar, rules: Rules
) -> dict[dt.date, StatedDay]:
    """A day's own statement counts before its month's, which has only the days that are left."""
    days: dict[dt.date, StatedDay] = {}
    for statement in sorted(statements, key=lambda one: one.last - one.first):
        sessions = calendar.between(*statement.period).tolist()
        if not (own := {date: StatedDay() for date in sessions if date not in days}):
            continue
        days |= own
        for trade in statement.trades:
            if trade.date in own and is_contract(trade.contract, rules):
                own[trade.date].trades.append(trade)
        for kind in ("fee", "transfer"):
            amounts = {d: days[d].fees if kind == "fee" else days[d].transfers for d in sessions}
            for moved in statement.movements:
                date = min(calendar.shift(to_day(moved.date), 0).item(), sessions[-1])
                if moved.kind == kind and date in own and moved.date < statement.last:
                    amounts[date].append(moved.amount)
            # A month's last day also carries what it gives no date for.
            last = [
                m.amount for m in statement.movements if (m.kind, m.date) == (kind, statement.last)
            ]
            rest = round(statement.total(kind) - sum(map(sum, amounts.values())), 2)
            amounts[max(own)] += last if rest == round(sum(last), 2) else [rest] * bool(rest)
    return dict(sorted(days.items()))
