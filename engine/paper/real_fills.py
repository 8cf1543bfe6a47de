"""The way into an account for real fills, typed or from a statement: checked, then booked."""

import datetime as dt
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from ...data import InputError, Market, Source, product_of, refuse_impossible
from ...data.market.series import Series
from ..accounting.instruments import Instruments
from ..accounting.plausibility import check_known, check_price, check_size, is_contract
from ..accounting.records import Fill
from ..inputs.needs import sources_read
from .account import PaperAccount, latest_market
from .booking.strategies import book_days
from .journal.forecasts import traded_forecasts
from .journal.market import first_seen, record_series
from .journal.notices import record_notices
from .journal.real_book import record_fills, standing_fills
from .orders import StandingOrders, issue_orders
from .scores import journal_drift
from .statements.reconciling import statement_warnings


class RealBook:
    """One strategy's part of an open account. Nothing is kept until `commit`."""

    def __init__(self, paper: PaperAccount, strategy: str | None, folder: str | Path) -> None:
        self.paper, self.journal, self.folder = paper, paper.journal, Path(folder)
        self.strategy, self.rules = paper.strategy(strategy), paper.experiment.rules
        self.booked_through: dt.date = paper.seen.days[-1].item() if paper.seen else dt.date.min

    @cached_property
    def latest(self) -> Market:
        """The store's, which may have days that are not booked; or else the journal's."""
        paper = self.paper
        traders = {name: replace(one, holds=()) for name, one in paper.experiment.traders.items()}
        experiment = replace(paper.experiment, traders=traders)
        if paper.seen is None:
            return latest_market(experiment, paper.store)
        with suppress(InputError):
            return latest_market(experiment, paper.store)
        return paper.seen

    @property
    def market(self) -> Market:
        return self.paper.seen or self.latest

    def read(self, table: str) -> pd.DataFrame:
        return self.journal.read(table, strategy=self.strategy)

    def fills(self) -> pd.DataFrame:
        return standing_fills(self.journal, self.strategy)

    def record(self, fills: Sequence[Fill], replaces: bool) -> None:
        """Raises for one that cannot be true. Transfers that pay for them are recorded first."""
        self._take_up_prices(
            {fill.instrument for fill in fills if fill.date <= self.booked_through}
        )
        record_fills(self.journal, self.strategy, fills, replaces, self.booked_through)
        net = self.fills().groupby(["date", "instrument"])["quantity"].sum()
        positions, equity, deposits = map(self.read, ("positions", "equity", "deposits"))
        for date in sorted({fill.date for fill in fills}):
            prices = self._booked if date <= self.booked_through else self._unbooked
            day, before = pd.Timestamp(date), equity[equity["date"] < pd.Timestamp(date)]
            night = before["date"].max() if len(before) else pd.Timestamp.min
            held = positions[positions["date"] == night].set_index("instrument")["quantity"]
            paid = deposits["amount"][(deposits["date"] > night) & (deposits["date"] <= day)]
            worth = before["equity"].iloc[-1] if len(before) else self._first_cash
            for fill in (fill for fill in fills if fill.date == date):
                check_known(prices, fill.instrument, date)
                if fill.quantity:
                    check_price(prices, fill, must_have_traded=date <= self.booked_through)
                    old = held.get(fill.instrument, 0)
                    new = old + net[day, fill.instrument]
                    grown = new if abs(new) > abs(old) else 0
                    check_size(self.rules, fill, grown, worth + paid.clip(lower=0).sum())

    def commit(self, changed: Iterable[dt.date]) -> StandingOrders | None:
        """Books again from the first `changed` day, and returns the orders; None if it waits."""
        experiment, market = self.paper.experiment, self.paper.seen
        if not (market and (first := min(changed, default=dt.date.max)) <= self.booked_through):
            self.journal.commit()
            return None
        alone = replace(experiment, traders={self.strategy: experiment.traders[self.strategy]})
        notices, _ = book_days(
            self.journal, alone, market, traded_forecasts(self.journal, alone), first
        )
        record_notices(self.journal, notices)
        self.journal.commit()
        return self._issue(market)

    def make_good(self) -> None:
        """For a command that is repeated, since it may have been killed before it wrote orders."""
        entries = {
            self.journal.last(t).get("entry") for t in ("real_fills", "deposits", "statements")
        }
        if self.paper.seen and self.journal.last("decisions")["entry"] in entries:
            self._issue(self.paper.seen)

    def _take_up_prices(self, codes: set[str]) -> None:
        """An account keeps up only what it reads, so the journal may lack another's booked days."""
        paper, experiment = self.paper, self.paper.experiment
        if not (seen := paper.seen):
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

    def _issue(self, market: Market) -> StandingOrders | None:
        journal, experiment = self.journal, self.paper.experiment
        warnings = journal_drift(journal, experiment.config)
        warnings += statement_warnings(journal, experiment, market, self.booked_through)
        return issue_orders(self.paper, self.folder, warnings)

    @property
    def _first_cash(self) -> float:
        return self.paper.experiment.traders[self.strategy].terms.cash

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
