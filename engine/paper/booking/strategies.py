"""Books a paper account's days, by replaying each strategy against the journal."""

import datetime as dt
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from ....data import InputError, Market, Message, to_day
from ...accounting.instruments import Instruments
from ...accounting.plausibility import check_price
from ...accounting.records import Fill, frame_of, tables_of
from ...execution.order_sheet import Order
from ...execution.replay import RecordedDay
from ...inputs.needs import first_trading_day
from ...setup.experiment import Experiment
from ...trading.backtest import Backtest, backtest
from ...trading.forecast_book import ForecastBook
from ..journal.database import Journal
from ..journal.notices import days_named
from ..journal.real_book import opening_of, standing_fills
from ..journal.settings import dropped_feeds, earlier_terms, excused_through


def book_days(
    journal: Journal,
    experiment: Experiment,
    market: Market,
    forecasts: pd.DataFrame,
    first: dt.date,
) -> tuple[list[Message], list[Message]]:
    """Books the days from `first` on, and decides the last evening afresh.

    Returns where a strategy, replayed, no longer does what the journal says that it did, and
    why any has not begun to trade.
    """
    _check_waiting(journal, experiment, market)
    instruments, book = Instruments(market, experiment.rules), ForecastBook(forecasts)
    start, notices, idle = first_trading_day(experiment, market), [], []
    for name, trader in experiment.traders.items():
        record = _record(journal, name, first, market.days[-1].item())
        opening = opening_of(journal, name)
        record.setdefault(market.days[start].item(), RecordedDay()).opening = opening
        for feed, since in dropped_feeds(journal, name).items():
            if market.has(market.source_of(feed)) and feed not in trader.plan.instruments():
                for day in market.days[market.days >= to_day(since)].tolist():
                    record.setdefault(day, RecordedDay()).leaving += (feed,)
        test = backtest(
            trader.plan, trader.terms, instruments, book, start, trader.analyzers, record
        )
        if len(days := np.array(sorted(test.log.departures), "datetime64[D]")):
            notices.append(Message.of("paper.other_trades", strategy=name, days=days_named(days)))
        idle += test.activity.tonight(name, test.records)
        _write(journal, name, test, first)
    return notices, idle


def _check_waiting(journal: Journal, experiment: Experiment, market: Market) -> None:
    """A fill that was recorded before its day's prices were in is set against them now."""
    instruments, booked = Instruments(market, experiment.rules), journal.last("equity").get("date")
    for name in experiment.traders:
        rows = standing_fills(journal, name).query("unchecked == 1 and quantity != 0")
        rows = rows[(rows["date"].astype(str) > (booked or "")) & (rows["date"] <= market.today)]
        for row in rows.assign(date=rows["date"].dt.date).itertuples():
            try:
                check_price(instruments, _fill(row), must_have_traded=True)
            except InputError as error:
                raise InputError(
                    f"Nothing was booked, since a real fill of '{name}' cannot be. {error} Record "
                    "it again with paper fill --replace, or import a corrected statement."
                ) from None


def _record(
    journal: Journal, strategy: str, first: dt.date, today: dt.date
) -> dict[dt.date, RecordedDay]:
    days: dict[Any, RecordedDay] = defaultdict(RecordedDay)
    booked_in: dict[dt.date, int] = {}

    def rows(table: str | pd.DataFrame) -> Iterable[tuple[RecordedDay, Any]]:
        frame = journal.read(table, strategy=strategy) if isinstance(table, str) else table
        return ((days[r.date], r) for r in frame.assign(date=frame["date"].dt.date).itertuples())

    for known, row in rows("equity"):
        known.cash = row.cash if row.date < first else None
        booked_in[row.date] = row.entry
    for known, row in rows("simulated"):
        known.simulated.append(_fill(row))
    for known, row in rows("fills"):
        if row.date < first and row.phase != "delivery":
            known.fills.setdefault(row.instrument, []).append(_fill(row))
    real = standing_fills(journal, strategy)
    for known, row in rows(real.loc[real["date"] >= pd.Timestamp(first)]):
        known.fills.setdefault(row.instrument, []).extend([_fill(row)] * bool(row.quantity))
    for known, row in rows("stated_days"):
        known.charges = row.charges
    for known, row in rows("deposits"):
        known.deposit += row.amount
    excused = excused_through(journal)
    for known, row in rows("decisions"):
        known.decision = row.decision if row.date < today else None
        known.is_overtaken = row.date >= first or booked_in[row.date] > row.entry
        known.is_overtaken |= row.date <= excused
    for through, terms in earlier_terms(journal, strategy):
        for day, known in days.items():
            known.terms = terms if day <= through else known.terms
    return dict(days)


def _write(journal: Journal, strategy: str, test: Backtest, first: dt.date) -> None:
    books = tables_of({strategy: test.records})
    books["simulated"] = frame_of(Fill, {strategy: test.log.simulated})
    for table, rows in books.items():
        journal.append(table, rows[rows["date"] >= pd.Timestamp(first)])
    decisions = pd.DataFrame(test.log.decisions.items(), columns=["date", "decision"])
    journal.append("decisions", decisions.assign(strategy=strategy))
    journal.append("orders", frame_of(Order, {strategy: test.log.orders}))


def _fill(row: Any) -> Fill:
    reason = Message.from_json(row.message)
    return Fill(row.date, row.instrument, row.phase, row.quantity, row.price, row.fee, reason)
