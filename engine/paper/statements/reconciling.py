"""Sets an account's books against its broker's statements."""

import datetime as dt
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from ....data import Market, Message, Rules, to_day
from ...accounting.plausibility import is_contract, multiplier_of
from ...setup.experiment import Experiment
from ..journal.database import Journal
from ..journal.notices import days_named
from .stated_days import recorded_statements, standing
from .statement import Statement

Item = Literal["position", "settlement", "margin", "equity", "opening", "cash"]
# A broker rounds each position's margin by itself.
_TOLERANCES: dict[Item, float] = {"margin": 0.1, "settlement": 1e-6}
_HALF_A_FEN = 0.005


class Difference(NamedTuple):
    """`equity` is the futures account's, from the statement's opening one on.

    `opening` sets that against the statement before. `cash` is all the account's, and differs only
    if it is less than the broker's equity.
    """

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


def statement_warnings(
    journal: Journal, experiment: Experiment, market: Market, since: dt.date | None = None
) -> list[Message]:
    """Of the statements that end on or after `since`; by default, of each strategy's latest."""
    warnings = []
    for name in experiment.traders if journal.last("statements") else ():
        statements = standing(recorded_statements(journal, name))
        reconciler = Reconciler(journal, name, market, experiment.rules, statements)
        due = [*filter(reconciler.is_due, statements)]
        chosen = (
            [one for one in due if reconciler.last_session(one) >= since] if since else due[-1:]
        )
        warnings += reconciler.reconcile(chosen)[1]
    return warnings


class Reconciler:
    """For one strategy, whose standing `statements` are in date order."""

    def __init__(
        self,
        journal: Journal,
        strategy: str,
        market: Market,
        rules: Rules,
        statements: Sequence[Statement],
    ) -> None:
        self._journal, self._strategy, self._statements = journal, strategy, statements
        self._calendar, self._rules = market.calendar, rules
        self._balances = self._read("equity").set_index("date")
        self._ending = {self.last_session(one): one for one in reversed(statements)}

    def last_session(self, statement: Statement) -> dt.date:
        return self._calendar.between(*statement.period)[-1].item()

    def is_due(self, statement: Statement) -> bool:
        return self.last_session(statement) in self._balances.index

    def cash_elsewhere(self, statement: Statement) -> float:
        """The account's cash that is not with this broker. NaN until the day is booked."""
        cash = self._balances["cash"].get(self.last_session(statement), np.nan)
        return round(float(cash) - statement.equity, 2) + 0.0

    def reconcile(self, chosen: Sequence[Statement]) -> tuple[list[Difference], list[Message]]:
        """The differences, and all that there is to tell, those included."""
        differences, told = [], []
        for statement in chosen:
            told += self._unbooked(statement)
            if self.is_due(statement):
                found = [
                    one
                    for one in (*self._positions(statement), *self._money(statement))
                    if abs(one.amount) > _TOLERANCES.get(one.item, _HALF_A_FEN)
                ]
                differences += found
                told += [one.message for one in found]
        if chosen and len(gaps := self._gaps()):
            told.append(Message.of("book.no_statement", days=days_named(gaps)))
        return differences, told

    def _unbooked(self, statement: Statement) -> Iterator[Message]:
        codes = {trade.contract for trade in statement.trades} | {*statement.positions}
        if others := sorted(code for code in codes if not is_contract(code, self._rules)):
            yield Message.of("book.other_products", when=statement.when, codes=others)
        if not len(self._balances):
            return
        if self.last_session(statement) < (start := self._balances.index[0]):
            yield Message.of("book.before_start", when=statement.when, start=start)
        elif (
            self.is_due(statement) and statement.first > start and self._opening(statement) is None
        ):
            yield Message.of("book.no_opening", when=statement.when)

    def _positions(self, statement: Statement) -> Iterator[Difference]:
        day = self.last_session(statement)
        rows = self._futures[self._futures["date"] == day].set_index("instrument")
        stated = {k: n for k, n in statement.positions.items() if is_contract(k, self._rules)}
        for code in sorted({*stated, *rows.index}):
            held = int(rows["quantity"].get(code, 0))
            yield Difference(day, "position", code, stated.get(code, 0), held)
            if held and code in statement.settles:
                price = float(rows["price"][code])
                yield Difference(day, "settlement", code, statement.settles[code], price)

    def _money(self, statement: Statement) -> Iterator[Difference]:
        day, equity = self.last_session(statement), statement.equity
        margin, cash = (round(float(self._balances[k][day]), 2) for k in ("margin", "cash"))
        if statement.margin is not None:
            yield Difference(day, "margin", "", statement.margin, margin)
        night, opening = self._night_before(statement), self._opening(statement)
        if opening is not None and night in self._balances.index:
            paid_in = statement.total("transfer") + statement.total("interest")
            booked = round(opening + paid_in + self._result(night, day), 2)
            yield Difference(day, "equity", "", equity, booked)
        if opening is not None and (before := self._ending.get(night)):
            yield Difference(day, "opening", "", opening, before.equity)
        if cash < equity:
            yield Difference(day, "cash", "", equity, cash)

    def _night_before(self, statement: Statement) -> dt.date:
        return self._calendar.shift(self._calendar.shift(to_day(statement.first), 0), -1).item()

    def _opening(self, statement: Statement) -> float | None:
        before = self._ending.get(self._night_before(statement))
        return before.equity if before and statement.opening is None else statement.opening

    def _result(self, night: dt.date, day: dt.date) -> float:
        """What the account's futures made after `night`, through `day`, net of all their fees."""
        values, gains = self._flows
        worth = float(values.get(day, 0) - values.get(night, 0))
        return worth + float(gains[(gains.index > night) & (gains.index <= day)].sum())

    @cached_property
    def _flows(self) -> tuple[pd.Series, pd.Series]:
        """By day: the futures' value, and what their trades brought in less all their fees."""
        fills, held = self._read("fills"), self._futures
        is_future = self._are_futures(fills)
        # The day's fees are the holdings' too.
        traded = (-self._value(fills)).where(is_future, fills["fee"])
        fees = self._read("profit").set_index("date")["fees"]
        gains = fees.add(traded.groupby(fills["date"]).sum(), fill_value=0)
        return self._value(held).groupby(held["date"]).sum(), gains

    @cached_property
    def _futures(self) -> pd.DataFrame:
        held = self._read("positions")
        return held.loc[self._are_futures(held)]

    def _are_futures(self, rows: pd.DataFrame) -> np.ndarray:
        return np.array([is_contract(code, self._rules) for code in rows["instrument"]], bool)

    def _value(self, rows: pd.DataFrame) -> pd.Series:
        multipliers = np.array([multiplier_of(code, self._rules) for code in rows["instrument"]])
        return rows["quantity"] * rows["price"] * multipliers

    def _gaps(self) -> np.ndarray:
        """The booked sessions between statements that have none."""
        stated = np.concatenate([self._calendar.between(*s.period) for s in self._statements])
        booked = np.array(self._balances.index[1:], "datetime64[D]")
        return np.setdiff1d(booked[(booked > stated.min()) & (booked < stated.max())], stated)

    def _read(self, table: str) -> pd.DataFrame:
        rows = self._journal.read(table, strategy=self._strategy)
        return rows.assign(date=rows["date"].dt.date)
