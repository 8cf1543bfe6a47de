"""Books a paper account's days, by replaying each strategy against the journal."""

import datetime as dt
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from ....data import InputError, Market
from ....wording import Message
from ...accounting.fill_checks import check_price
from ...accounting.instruments import Instruments
from ...execution.replay import RecordedDay
from ...forecasting.forecast_table import ModelTables
from ...inputs.needs import first_trading_day
from ...trading.backtest import Backtest, Backtester
from ..account import PaperAccount
from ..briefs.sheet import sent_sheets
from ..finality import is_final
from ..journal.database import Journal
from ..journal.forecasts import traded_forecasts
from ..journal.notices import days_named, record_notices
from ..journal.real_book import fill_of, opening_of, standing_fills
from ..journal.scores import as_table, given_scores
from ..journal.settings import amended_through, dropped_feeds, earlier_terms
from ..statements.stated_days import stated_days


def book_days(
    paper: PaperAccount, market: Market, tables: ModelTables, first: dt.date
) -> tuple[list[Message], list[Message]]:
    """Books the days from `first` on, and decides the last evening unless its sheet is final.

    Returns where a strategy, replayed, no longer does what the journal says that it did, and
    why any has not begun to trade.
    """
    journal, experiment = paper.journal, paper.experiment
    start, notices, diagnostics = first_trading_day(experiment, market), [], []
    backtester = Backtester(market, experiment.rules, start, tables.forecasts, tables.scores)
    _check_waiting(paper, backtester.instruments)
    days = market.days[start:].tolist()
    is_held = paper.booked_through < days[-1] or is_final(paper)
    for name, spec in experiment.strategies.items():
        record = _record(journal, name, days, first)
        record[days[0]].opening = opening_of(journal, name)
        if not is_held:
            record[days[-1]].decision = None
        _add_real_book(record, paper, name, market)
        for feed, since in dropped_feeds(journal, name).items():
            if market.has(market.source_of(feed)) and feed not in spec.plan.instruments():
                for day in days[bisect_left(days, since) :]:
                    record[day].leaving += (feed,)
        test = backtester.run(spec, record)
        if len(departures := np.array(sorted(test.log.departures), "datetime64[D]")):
            notice = Message.of("paper.other_trades", strategy=name, days=days_named(departures))
            notices.append(notice)
        diagnostics += test.activity.tonight(name, test.records)
        _write(journal, name, test, first)
    return notices, diagnostics


def book_again(paper: PaperAccount, first: dt.date) -> list[Message]:
    """As `book_days`, on the journal's own prices and forecasts. Returns the new notices."""
    assert paper.seen is not None
    forecasts = traded_forecasts(paper.journal, paper.experiment)
    tables = ModelTables(forecasts, pd.DataFrame(), [], as_table(given_scores(paper.journal)))
    return record_notices(paper.journal, book_days(paper, paper.seen, tables, first)[0])


def _check_waiting(paper: PaperAccount, instruments: Instruments) -> None:
    """A fill that was recorded before its day's prices were in is set against them now."""
    for name in paper.experiment.strategies:
        for row in standing_fills(paper.journal, name):
            is_due = paper.booked_through < row.date <= instruments.market.days[-1].item()
            try:
                if row.unchecked and row.quantity and is_due:
                    check_price(instruments, fill_of(row), must_have_traded=True)
            except InputError as error:
                raise InputError(
                    f"Nothing was booked, since a real fill of '{name}' cannot be. {error} Record "
                    "it again with `paper_fill(replaces=True)`, or import a corrected statement."
                ) from None


def _record(
    journal: Journal, strategy: str, days: list[dt.date], first: dt.date
) -> dict[dt.date, RecordedDay]:
    """What the journal has of each of the `days`. The books of those before `first` are closed."""
    record, booked_in = {day: RecordedDay() for day in days}, dict[dt.date, int]()

    def rows(table: str) -> Iterator[tuple[RecordedDay, Any]]:
        found = journal.rows(table, strategy=strategy)
        return ((record[row.date], row) for row in found if row.date in record)

    for known, row in rows("equity"):
        known.cash = row.cash if row.date < first else None
        booked_in[row.date] = row.entry
    for known, row in rows("broker_days"):
        known.broker_cash, known.sheet = row.balance, []
    for known, row in rows("simulated"):
        known.simulated.append(fill_of(row))
    for known, row in rows("fills"):
        if row.date < first and row.phase != "delivery":
            known.fills.setdefault(row.instrument, []).append(fill_of(row))
    for row in standing_fills(journal, strategy):
        if first <= row.date <= days[-1]:
            day_fills = record[row.date].fills.setdefault(row.instrument, [])
            day_fills += [fill_of(row)] * bool(row.quantity)
    for known, row in rows("deposits"):
        known.deposits.append(row.amount)
    excused = amended_through(journal)
    for known, row in rows("decisions"):
        known.decision = row.decision
        known.is_overtaken = row.date >= first or booked_in[row.date] > row.entry
        known.is_overtaken |= row.date <= excused
    for through, terms in earlier_terms(journal, strategy):
        for day in days[: bisect_right(days, through)]:
            record[day].terms = terms
    return record


def _add_real_book(
    record: dict[dt.date, RecordedDay], paper: PaperAccount, strategy: str, market: Market
) -> None:
    """From the first statement on. A closed day stays as it was booked, real or simulated."""
    journal, days = paper.journal, [*record]
    stated = stated_days(journal, strategy, market.calendar, paper.experiment.rules, paper.start)
    sheets = sent_sheets(journal, strategy, paper.start) if stated else {}
    since = min(stated, default=dt.date.max)
    for eve, day in zip([None, *days], days, strict=False):
        known = record[day]
        if day in stated:
            known.statement = stated[day].cash(follows_gap=eve not in stated)
            known.adopted = stated[day].adopted
        if day >= since and (known.cash is None or known.sheet is not None):
            known.sheet = sheets.get(eve or dt.date.min, [])


def _write(journal: Journal, strategy: str, test: Backtest, first: dt.date) -> None:
    log = test.log
    books = {**vars(test.records), "simulated": log.simulated, "broker_days": log.broker_days}
    tables = {name: [row for row in rows if row.date >= first] for name, rows in books.items()}
    for table, rows in (tables | {"decisions": log.decisions, "orders": log.orders}).items():
        journal.extend(table, ({"strategy": strategy, **row._asdict()} for row in rows))
