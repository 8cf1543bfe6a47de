"""Books a broker's statements in a paper account."""

import datetime as dt
import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from ....data import InputError
from ....wording import Message
from ...accounting.fill_checks import is_contract
from ...accounting.records import Fill
from ..account import open_account
from ..journal.real_book import REAL_FILL
from ..orders import StandingOrders
from ..real_fills import RealBook
from .parser import read_statements
from .reconciling import Difference, Reconciler
from .stated_days import StatedDay, futures_of, record_statement, recorded_statements, standing
from .statement import BrokerTrade, Statement

_SUMMARY = (
    *("file", "first", "last", "outcome", "trades", "fees", "transfers", "margin", "equity"),
    *("cash_elsewhere", "is_reconciled"),
)


@dataclass(frozen=True)
class Reconciliation:
    """The result of `paper_statement`: what was read, and where the account differs from it.

    Examples
    --------
    >>> paper_statement("practice", "statements").differences.columns.tolist()
    ['date', 'item', 'instrument', 'statement', 'account', 'difference']
    """

    statements: pd.DataFrame
    """`file, first, last, outcome, trades, fees, transfers, margin, equity`, as stated.

    The outcome is `new`, `corrects`, `known` or `superseded`. One `is_reconciled` once its last
    day is booked, and `cash_elsewhere` is then the account's cash beyond the broker's equity.
    """
    differences: pd.DataFrame
    """`date, item, instrument, statement, account, difference`: each figure that differs."""
    warnings: list[Message]
    """Each difference in words, and what could not be booked or compared."""
    sheet: StandingOrders | None
    """The new orders, if a booked day has changed and the sheet is not final."""
    language: str
    """The account's, for the warnings."""


def paper_statement(
    account: str | Path,
    *files: str | Path,
    strategy: str | None = None,
    replaces: bool = False,
    new_broker: bool = False,
    adopt: bool = False,
) -> Reconciliation:
    """Book a broker's statements, all or none. From its first, a strategy follows a real book.

    Parameters
    ----------
    account
        The account's folder.
    *files
        Statements, or folders of them. One that the account has seen changes nothing.
    strategy
        Whose they are. By default, the one that the report leads with.
    replaces
        Go back to a statement that has since been corrected.
    new_broker
        Accept another broker account than before.
    adopt
        Make the futures those of the latest statement, at its day's settlement prices.

    Returns
    -------
    Reconciliation
        What was read, and where the account differs from it.

    Examples
    --------
    >>> paper_statement("practice", "statements").statements["outcome"].tolist()
    ['new']
    """
    if not files:
        raise InputError("Name a statement's file, or a folder of them.")
    given = [statement for file in files for statement in read_statements(Path(file))]
    given.sort(key=lambda statement: (statement.last, statement.first))
    with open_account(account, "statement") as paper:
        book = RealBook(paper, strategy)
        recorded, before = recorded_statements(book.journal, book.strategy), book.stated_days()
        outcomes = _admit(book, given, recorded, replaces, new_broker)
        if adopt:
            _adopt(book, given[-1])
        days = book.stated_days()
        changed = [date for date, day in days.items() if day != before.get(date)]
        _record_trades(book, {date: days[date] for date in changed if date > paper.start})
        sheet = book.commit(changed)

        reconciler = Reconciler(book.paper, book.strategy, book.market)
        changed_statements = (
            statement
            for statement, was in zip(given, outcomes, strict=True)
            if was in ("new", "corrects")
        )
        periods = {statement.period for statement in (*changed_statements, given[-1])}
        chosen = [statement for statement in standing(recorded) if statement.period in periods]
        differences = [found for statement in chosen for found in reconciler.differences(statement)]
        warnings = [note for statement in chosen for note in reconciler.notes(statement)]
        rows = [
            _summary(statement, outcome, reconciler)
            for statement, outcome in zip(given, outcomes, strict=True)
        ]
        tables = _dated(rows, _SUMMARY), _table_of(differences)
        return Reconciliation(*tables, warnings, sheet, paper.experiment.config.report.language)


def _admit(
    book: RealBook,
    given: Sequence[Statement],
    recorded: list[Statement],
    replaces: bool,
    new_broker: bool,
) -> list[str]:
    """Adds the new ones to the journal and to `recorded`. Returns each one's outcome."""
    outcomes, added = [], dict[tuple, Statement]()
    for new in given:
        same_period = [other for other in recorded if other.period == new.period]
        if same_period and new.agrees_with(same_period[-1]):
            outcomes.append("known")
            continue
        if not replaces and any(map(new.agrees_with, same_period)):
            outcomes.append("superseded")
            continue
        _check(book, new, [] if new_broker and not added else recorded)
        if (other := added.setdefault(new.period, new)) is not new:
            raise InputError(
                f"{other.file} and {new.file} are both for {new.when}, and they differ. "
                "Import the one that is right."
            )
        outcomes.append("corrects" if same_period else "new")
        record_statement(book.journal, book.strategy, new)
        recorded.append(new)
    return outcomes


def _check(book: RealBook, new: Statement, others: Sequence[Statement]) -> None:
    named = [other for other in others if other.client]
    if named and not any(other.is_of_client(new.client) for other in named):
        raise InputError(
            f"{new.file} is of the broker account {new.client}, and '{book.strategy}' has "
            f"statements of {named[-1].client}. If it has moved there, add `new_broker=True`."
        )
    if not len(sessions := book.market.calendar.between(*new.period)):
        raise InputError(f"{new.file} is for {new.when}, when the exchange was closed.")
    if sessions[-1].item() > book.journal.clock.last_closed_day():
        raise InputError(
            f"{new.file} is for {new.when}, which is not over yet. Import the daily statements."
        )
    if closed := {trade.date for trade in new.trades} - {*sessions.tolist()}:
        raise InputError(f"{new.file} has a trade on {min(closed)}, when the exchange was closed.")


def _adopt(book: RealBook, statement: Statement) -> None:
    date = book.market.calendar.between(*statement.period)[-1].item()
    if not ((day := book.stated_days().get(date)) and day.ends):
        raise InputError(f"{statement.file} is from before the account's start. Adopt a later one.")
    if day.adopted is None:
        positions = futures_of(day.ends, book.rules)
        book.apply_corrected_prices({*positions} if date <= book.booked_through else set())
        row = {"strategy": book.strategy, "date": date, "positions": json.dumps(positions)}
        book.journal.add("adoptions", **row)


def _record_trades(book: RealBook, days: dict[dt.date, StatedDay]) -> None:
    """They take the place of all the futures fills that those days had."""
    had, fills = defaultdict[dt.date, list[BrokerTrade]](list), list[Fill]()
    for row in book.fills():
        if row.quantity and is_contract(row.instrument, book.rules):
            had[row.date].append(
                BrokerTrade(row.date, row.instrument, row.quantity, row.price, row.fee)
            )
    for date, day in days.items():
        if sorted(had[date]) != sorted(day.trades):
            gone = sorted({t.contract for t in had[date]} - {t.contract for t in day.trades})
            trades = [*day.trades, *(BrokerTrade(date, code, 0, 0, 0) for code in gone)]
            fills += [
                Fill(date, t.contract, "close", t.lots, t.price, t.fee, REAL_FILL) for t in trades
            ]
    try:
        book.record(fills, replaces=True)
    except InputError as error:
        raise InputError(f"No statement was booked. {error}") from None


def _summary(statement: Statement, outcome: str, reconciler: Reconciler) -> tuple:
    fees = round(sum(trade.fee for trade in statement.trades) - statement.total("fee"), 2)
    figures = (
        len(statement.trades),
        fees,
        statement.total("transfer"),
        statement.margin,
        statement.equity,
    )
    return (
        statement.file,
        *statement.period,
        outcome,
        *figures,
        reconciler.cash_elsewhere(statement),
        reconciler.is_booked(statement),
    )


def _table_of(differences: Sequence[Difference]) -> pd.DataFrame:
    rows = [(*statement, statement.amount) for statement in differences]
    return _dated(rows, (*Difference._fields, "difference"))


def _dated(rows: Sequence[tuple], columns: Sequence[str]) -> pd.DataFrame:
    dates = dict.fromkeys({"date", "first", "last"} & {*columns}, "datetime64[ms]")
    return pd.DataFrame(rows, columns=[*columns]).astype(dates)
