"""The way into an account for real fills, typed or from a statement: checked, then booked."""

import datetime as dt
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from ...data import InputError, Market, Source
from ...data.checks.impossible import refuse_impossible
from ...data.exchange.contracts import product_of
from ...data.market.series import Series
from ..accounting.fill_checks import check_known, check_price, check_size, is_contract
from ..accounting.instruments import Instruments
from ..accounting.records import Fill
from ..inputs.needs import sources_read
from .account import PaperAccount, latest_market
from .booking.strategies import book_again
from .finality import is_final
from .journal.market import first_seen, record_series
from .journal.real_book import record_fills, standing_fills
from .orders import StandingOrders, commit_evening
from .statements.stated_days import StatedDay, stated_days


class RealBook:
    """One strategy's part of an open account. Nothing is kept until `commit`."""

    def __init__(self, paper: PaperAccount, strategy: str | None) -> None:
        self.paper, self.journal = paper, paper.journal
        self.strategy, self.rules = paper.strategy(strategy), paper.experiment.rules
        self.booked_through = paper.booked_through

    @cached_property
    def latest(self) -> Market:
        """The store's, which may have days that are not booked; or else the journal's."""
        paper = self.paper
        strategies = {
            name: replace(spec, holds=()) for name, spec in paper.experiment.strategies.items()
        }
        experiment = replace(paper.experiment, strategies=strategies)
        if paper.seen is None:
            return latest_market(experiment, paper.store)
        with suppress(InputError):
            return latest_market(experiment, paper.store)
        return paper.seen

    @property
    def market(self) -> Market:
        return self.paper.seen or self.latest

    def rows(self, table: str) -> list[Any]:
        return self.journal.rows(table, strategy=self.strategy)

    def fills(self) -> list[Any]:
        return standing_fills(self.journal, self.strategy)

    def stated_days(self) -> dict[dt.date, StatedDay]:
        calendar, start = self.market.calendar, self.paper.start
        return stated_days(self.journal, self.strategy, calendar, self.rules, start)

    def record(self, fills: Sequence[Fill], replaces: bool) -> None:
        """Raises for one that cannot be true."""
        self.apply_corrected_prices(
            {fill.instrument for fill in fills if fill.date <= self.booked_through}
        )
        record_fills(self.journal, self.strategy, fills, replaces, self.booked_through)
        net = Counter[tuple[dt.date, str]]()
        for row in self.fills():
            net[row.date, row.instrument] += row.quantity
        for date in sorted({fill.date for fill in fills}):
            prices = self._booked if date <= self.booked_through else self._unbooked
            worth, held = self._before(date)
            for fill in (fill for fill in fills if fill.date == date):
                check_known(prices, fill.instrument, date)
                if fill.quantity:
                    check_price(prices, fill, must_have_traded=date <= self.booked_through)
                    old = held.get(fill.instrument, 0)
                    new = old + net[date, fill.instrument]
                    check_size(self.rules, fill, new if abs(new) > abs(old) else 0, worth)

    def commit(self, changed: Iterable[dt.date]) -> StandingOrders | None:
        """Books again from the first `changed` day. Returns the orders, if it decided them anew."""
        paper, first = self.paper, min(changed, default=dt.date.max)
        is_decided = first <= self.booked_through and not is_final(paper)
        if first <= self.booked_through:
            strategies = {self.strategy: paper.experiment.strategies[self.strategy]}
            book_again(
                replace(paper, experiment=replace(paper.experiment, strategies=strategies)), first
            )
        evening = commit_evening(paper)
        return evening.sheet if evening and is_decided else None

    def _before(self, date: dt.date) -> tuple[float, dict[str, int]]:
        """The last booked night's equity, with subscriptions up to `date`, and its positions."""
        where = {"strategy": self.strategy, "day": str(date)}
        last = "strategy = :strategy AND date = (SELECT MAX(date) FROM equity WHERE date < :day)"
        night = next(iter(self.journal.rows("equity", last, **where)), None)
        since = night.date if night else dt.date.min
        paid = (row.amount for row in self.rows("deposits") if since < row.date <= date)
        worth = (
            night.equity if night else self.paper.experiment.strategies[self.strategy].terms.cash
        )
        held = self.journal.rows("positions", strategy=self.strategy, date=since)
        return worth + sum(max(deposit, 0) for deposit in paid), {
            k.instrument: k.quantity for k in held
        }

    def apply_corrected_prices(self, codes: set[str]) -> None:
        """An account keeps up only what it reads, so the journal may lack another's booked days."""
        paper, experiment = self.paper, self.paper.experiment
        if not (codes and (seen := paper.seen)):
            return
        read, wanted = {*sources_read(experiment, seen)}, set[Source]()
        for code in codes:
            product = (
                self.rules.products[product_of(code)] if is_contract(code, self.rules) else None
            )
            wanted |= {Source("spot", product.index if product else code)}
            wanted |= {Source("futures", product_of(code))} if product else set()
        if not (new := {source for source in wanted - read if self.latest.has(source)}):
            return
        record_series(self.journal, {source: _lacking(source, seen, self.latest) for source in new})
        self.paper = replace(paper, seen=first_seen(self.journal))
        files = {Source("spot", name) for name in experiment.config.portfolios}
        refuse_impossible(
            replace(self.market, vouched=self.latest.vouched), new - files, self.rules
        )

    @cached_property
    def _booked(self) -> Instruments:
        return Instruments(self.market, self.rules)

    @cached_property
    def _unbooked(self) -> Instruments:
        return Instruments(self.latest, self.rules)


def _lacking(source: Source, seen: Market, latest: Market) -> Series:
    """The rows of the booked days on which the journal has no close."""
    series = latest.series_of(source).between(seen.days[0], seen.today)
    if not seen.has(source):
        return series
    had = seen.series[source]
    is_new = ~np.isin(series.dates, had.dates[np.isfinite(had.rows["close"])])
    return Series(series.dates[is_new], series.rows[is_new])
