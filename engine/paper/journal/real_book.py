"""What a journal knows of the real account: its first positions, its fills, what it holds."""

import datetime as dt
import json
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from ....data.exchange.contracts import product_of
from ....wording import Message
from ...accounting.amendments import Holding, Opening
from ...accounting.fill_checks import is_contract
from ...accounting.records import Fill
from ...setup.experiment import Experiment
from .database import Journal

REAL_FILL = Message.of("events.real_fill")
CASH = "cash"
"""The instrument of the opening row that gives the cash."""
_MESSAGE_FIELDS = ("strategy", "date", "instrument", "quantity", "amount")


def opening_of(journal: Journal, strategy: str) -> Opening | None:
    rows = journal.rows("opening", strategy=strategy)
    holdings = {row.instrument: Holding(row.quantity, row.amount) for row in rows}
    cash = holdings.pop(CASH, None)
    return Opening(holdings, cash.amount if cash else None) if rows else None


def fill_of(row: Any) -> Fill:
    return Fill(*(getattr(row, name) for name in Fill._fields))


def standing_fills(journal: Journal, strategy: str) -> list[Any]:
    """The real fills that no later one has replaced. One of 0 lots says that nothing traded."""
    fills: dict[tuple, list[Any]] = {}
    for row in journal.rows("real_fills", strategy=strategy):
        key = row.date, row.instrument
        fills[key] = [*([] if row.replaces else fills.get(key, [])), row]
    return [row for group in fills.values() for row in group]


def record_fills(
    journal: Journal, strategy: str, fills: Sequence[Fill], replaces: bool, booked: dt.date
) -> None:
    """Those dated after the last `booked` day have yet to be set against their day's prices."""
    seen = set()
    for fill in fills:
        key = fill.date, fill.instrument
        marks = {"replaces": replaces and key not in seen, "unchecked": fill.date > booked}
        journal.add("real_fills", strategy=strategy, **fill._asdict(), **marks)
        seen.add(key)


def waiting_entries(journal: Journal, experiment: Experiment, booked: dt.date) -> list[Message]:
    """The real fills and the deposits of days that are not booked."""
    tables = [("real_fills", standing_fills(journal, name)) for name in experiment.strategies]
    return [
        Message.of(
            f"paper.waiting_{table}", **{k: v for k, v in vars(row).items() if k in _MESSAGE_FIELDS}
        )
        for table, rows in (*tables, ("deposits", journal.rows("deposits")))
        for row in rows
        if row.date > booked
    ]


def holding(experiment: Experiment, strategy: str, codes: Iterable[str]) -> Experiment:
    """The experiment, whose strategy now also needs the prices of these instruments."""
    spec, rules = experiment.strategies[strategy], experiment.rules
    feeds = {product_of(code) if is_contract(code, rules) else code for code in codes}
    holds = tuple(sorted({*spec.holds, *feeds}))
    return replace(
        experiment, strategies=experiment.strategies | {strategy: replace(spec, holds=holds)}
    )


def with_holdings(experiment: Experiment, journal: Journal) -> Experiment:
    """So that what is held, or waits to be booked, is fetched, checked and waited for."""
    today = journal.last("days").get("date", "")
    for name in experiment.strategies:
        held = journal.rows("positions", strategy=name, date=today)
        held = held if today else journal.rows("opening", strategy=name)
        waiting = (row for row in standing_fills(journal, name) if str(row.date) > today)
        codes = {row.instrument for row in (*held, *waiting) if row.quantity} - {CASH}
        for row in journal.rows("adoptions", strategy=name):
            codes |= {*json.loads(row.positions)} if str(row.date) > today else set()
        experiment = holding(experiment, name, codes)
    return experiment
