"""Reconciles an account with its broker's statements, and reports the breaks."""

import datetime as dt
import math
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from ....data import Market
from ....data.exchange.calendar import to_day
from ....wording import Message
from ...accounting.broker_cash import MATERIAL_GAP
from ...accounting.fill_checks import is_contract
from ..account import PaperAccount
from ..journal.notices import days_named
from .stated_days import futures_of, stated_days
from .statement import Statement

Item = Literal["position", "settlement", "margin", "equity", "opening"]
# A broker rounds each position's margin by itself.
_TOLERANCES: dict[Item, float] = {"margin": 0.1, "settlement": 1e-6}
_HALF_A_CENT = 0.005
# As a share of equity. Below it, a day's profit may differ by other products or a wrong price.
_MATERIAL_PROFIT = 0.01


class Difference(NamedTuple):
    """`equity` is the futures account's, and `opening` sets its start against the night before."""

    date: dt.date
    item: Item
    instrument: str
    statement: float
    account: float

    @property
    def amount(self) -> float:
        return round(self.statement - self.account, 6 if self.item == "settlement" else 2)

    @property
    def message(self) -> Message:
        return Message.of(f"book.{self.item}_differs", **self._asdict(), amount=self.amount)


class Reconciler:
    """For one strategy. It has nothing to say of one that has no statement."""

    def __init__(self, paper: PaperAccount, strategy: str, market: Market) -> None:
        self._paper, self._strategy = paper, strategy
        self._calendar, self._rules = market.calendar, paper.experiment.rules
        self.days = stated_days(paper.journal, strategy, market.calendar, self._rules, paper.start)
        ended = (day.ends for date, day in self.days.items() if date <= paper.booked_through)
        self._latest = [*filter(None, ended)][-1:]
        self._accepted = max(
            (row.through for row in paper.journal.rows("acceptances")), default=dt.date.min
        )

    def last_session(self, statement: Statement) -> dt.date:
        return self._calendar.between(*statement.period)[-1].item()

    def is_booked(self, statement: Statement) -> bool:
        return self._paper.start <= self.last_session(statement) <= self._paper.booked_through

    def cash_elsewhere(self, statement: Statement) -> float:
        """The account's cash that is not with this broker. NaN until the day is booked."""
        balance = self._balances.get(self.last_session(statement))
        return round(balance.cash - statement.equity, 2) + 0.0 if balance else math.nan

    def differences(self, statement: Statement) -> list[Difference]:
        found = self._compared(statement) if self.is_booked(statement) else ()
        return [
            difference
            for difference in found
            if abs(difference.amount) > _TOLERANCES.get(difference.item, _HALF_A_CENT)
        ]

    def notes(self, statement: Statement) -> Iterator[Message]:
        """What could not be booked, and each difference."""
        codes = {trade.contract for trade in statement.trades} | {*statement.positions}
        if others := sorted(code for code in codes if not is_contract(code, self._rules)):
            yield Message.of("book.other_products", when=statement.when, codes=others)
        if unpriced := sorted(futures_of(statement, self._rules).keys() - statement.settles.keys()):
            yield Message.of("book.no_settlement", when=statement.when, codes=unpriced)
        if self.last_session(statement) < self._paper.start:
            yield Message.of("book.before_start", when=statement.when, start=self._paper.start)
        yield from (difference.message for difference in self.differences(statement))

    def latest_notes(self) -> list[Message]:
        return [note for statement in self._latest for note in self.notes(statement)]

    def unstated(self, through: dt.date) -> np.ndarray:
        """The sessions up to that one since the last statement."""
        stated = [date for date in self.days if date <= through]
        return self._calendar.between(stated[-1] if stated else through, through)[1:]

    def assumptions(self) -> Iterator[Message]:
        """That the sheets filled, on the sessions since the last statement that were accepted."""
        days = self.unstated(self._paper.booked_through)
        if len(days := days[days <= to_day(self._accepted)]):
            yield Message.of("book.assumed_filled", strategy=self._strategy, days=days_named(days))

    def gaps(self, due: dt.date) -> Iterator[Message]:
        """The breaks that `accept_gaps` can waive, and has not yet."""
        if due > self._accepted and len(days := self.unstated(due)):
            yield self._no_statement(days)
        adopted = [date for date, day in self.days.items() if day.adopted is not None]
        for date, night in self._nights.items():
            if date <= self._accepted or not (night.opening_gap or night.profit_gap):
                continue
            previous, equity = self._previous_session(date), self._balances[date].equity
            profit, opening = self._of_cash(night)
            if night.opening_gap and previous not in self.days:
                if previous > self._accepted:
                    yield self._no_statement(self.unstated(previous))
            elif abs(night.opening_gap) > MATERIAL_GAP * equity:
                yield Message.of("book.unexplained", difference=opening.message)
            is_explained = adopted and date <= adopted[-1]
            if abs(night.profit_gap) > _MATERIAL_PROFIT * equity and not is_explained:
                yield Message.of("book.unexplained", difference=profit.message)
        for night, is_owed in self._unfunded():
            if is_owed and night.date > self._accepted:
                yield Message.of("book.or_unpaid", question=self._ask_about(night))

    def conflicts(self) -> Iterator[Message]:
        """The breaks that only the user can resolve: positions, and unexplained cash.

        Positions that differed on an earlier night count too, since an expiry would hide that.
        """
        for date, day in reversed(self.days.items()):
            if day.adopted is not None and date <= self._paper.booked_through:
                break
            is_compared = date in self._nights or day.ends in self._latest
            lots = [*self._positions(day.ends)] if day.ends and is_compared else []
            if unlike := [
                difference.message
                for difference in lots
                if difference.item == "position" and difference.amount
            ]:
                command = self._advice("paper_statement", "FILE", adopt=True)
                yield from (*unlike, Message.of("book.positions_unlike", command=command))
                break
        yield from (self._ask_about(night) for night, is_owed in self._unfunded() if not is_owed)

    def _unfunded(self) -> Iterator[tuple[Any, bool]]:
        """Transfers that have left the bank overdrawn, and whether redemptions could be why."""
        for night in (night for night in self._nights.values() if night.unfunded):
            since = (row for date, row in self._balances.items() if date >= night.date)
            if all(balance.share_cash < -_HALF_A_CENT for balance in since):
                paid_out = self._rows("deposits", "amount < 0 AND date < :day", day=night.date)
                yield night, night.unfunded <= -sum(row.amount for row in paid_out)

    def _ask_about(self, night: Any) -> Message:
        command = self._advice("paper_cash", "AMOUNT", day=str(night.date))
        return Message.of("book.unfunded", date=night.date, amount=night.unfunded, command=command)

    def _positions(self, statement: Statement) -> Iterator[Difference]:
        day, stated = self.last_session(statement), futures_of(statement, self._rules)
        held = self._futures[day]
        for code in sorted({*stated, *held}):
            lots = held[code].quantity if code in held else 0
            yield Difference(day, "position", code, stated.get(code, 0), lots)
            if lots and code in statement.settles:
                yield Difference(day, "settlement", code, statement.settles[code], held[code].price)

    def _compared(self, statement: Statement) -> Iterator[Difference]:
        yield from self._positions(statement)
        if statement.margin is not None:
            day = self.last_session(statement)
            margin = round(self._balances[day].margin, 2)
            yield Difference(day, "margin", "", statement.margin, margin)
        for date in self._calendar.between(*statement.period).tolist():
            yield from self._of_cash(self._nights[date]) if date in self._nights else ()

    def _of_cash(self, night: Any) -> tuple[Difference, Difference]:
        """Of the day's profit, and of its opening equity."""
        before = self._nights.get(self._previous_session(night.date))
        opening, closing = round(before.balance, 2) if before else math.nan, night.balance
        return (
            Difference(night.date, "equity", "", closing, round(closing - night.profit_gap, 2)),
            Difference(night.date, "opening", "", round(opening + night.opening_gap, 2), opening),
        )

    def _previous_session(self, date: dt.date) -> dt.date:
        return self._calendar.shift(to_day(date), -1).item()

    @cached_property
    def _nights(self) -> dict[dt.date, Any]:
        return {row.date: row for row in self._rows("broker_days")}

    @cached_property
    def _futures(self) -> dict[dt.date, dict[str, Any]]:
        held = defaultdict[dt.date, dict[str, Any]](dict)
        for row in self._rows("positions"):
            if is_contract(row.instrument, self._rules):
                held[row.date][row.instrument] = row
        return held

    @cached_property
    def _balances(self) -> dict[dt.date, Any]:
        return {row.date: row for row in self._rows("equity")}

    def _no_statement(self, days: np.ndarray) -> Message:
        return Message.of("book.statement_missing", strategy=self._strategy, days=days_named(days))

    def _advice(self, function: str, *arguments: str, **keywords: object) -> str:
        return self._paper.advice(function, *arguments, **keywords, strategy=self._strategy)

    def _rows(self, table: str, where: str = "", **values: object) -> list:
        where = where and f"strategy = :strategy AND ({where})"
        return self._paper.journal.rows(table, where, strategy=self._strategy, **values)
