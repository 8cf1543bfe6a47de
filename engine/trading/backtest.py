"""Runs one strategy through backtrader, over our broker."""

import gc
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import pandas as pd

from ...data import InputError, Market
from ...data.exchange.rules import Rules
from ...strategies import StrategyConfig
from ..accounting.account import Account
from ..accounting.instruments import Instruments
from ..accounting.records import Records
from ..code.plugins import analyzer_named
from ..code.user_errors import locate_user_error
from ..execution.order_sheet import Order
from ..execution.replay import Record, ReplayLog
from ..setup.experiment import StrategySpec
from ..setup.user_strategy import PriceBars, UserStrategy
from .broker import Broker
from .day_loop import DayLoop
from .diagnostics import Activity
from .feeds import Feed, first_priced, forecast_feed, price_feeds
from .forecast_book import ForecastBook
from .muting import muted_on

_OBJECTS_BETWEEN_COLLECTIONS = 50_000


@dataclass(frozen=True)
class Backtest:
    records: Records
    analyses: dict[str, Any]
    """What each of backtrader's analyzers found."""
    log: ReplayLog
    """Empty, unless it was a replay."""
    activity: Activity
    next_orders: Sequence[Order]
    """Those for the session after the last."""


class Backtester:
    """Runs strategies on one market, where they share what is worked out from it.

    Parameters
    ----------
    market, rules
        The prices, and how they can be traded.
    first
        The position in `market.days` of the close at which the first decision is made.
    forecasts, scores
        The models' tables, as in a run folder.
    """

    def __init__(
        self,
        market: Market,
        rules: Rules,
        first: int,
        forecasts: pd.DataFrame,
        scores: pd.DataFrame | None = None,
    ) -> None:
        self.instruments, self._market, self._first = Instruments(market, rules), market, first
        self._forecasts = ForecastBook(forecasts, scores)

    def run(self, spec: StrategySpec, record: Record | None = None) -> Backtest:
        """With a `record`, even an empty one, it is a replay, which keeps to it and logs orders."""
        market, first, first_day = self._market, self._first, self._market.days[self._first]
        plan = spec.plan.within(market, first_day)
        user = plan if isinstance(plan, UserStrategy) else None
        warms_up = bool(user and user.warm_up)
        begins = {k: first_priced(market, k) if warms_up else first for k in plan.instruments()}
        feeds, traded = self._feeds(
            plan, user.bars() if user else [*map(PriceBars, begins)], begins
        )
        moves = self._forecasts.moves(self.instruments, plan.cash_at_risk_model())
        account = Account(self.instruments, spec.terms, first_day.item(), moves)
        broker = Broker(account, traded, self._forecasts, first, record)
        if broker.replay and not plan.chooses_contracts():
            broker.replay.roll_opening(traded)

        warm_up_days = market.days[min(begins.values(), default=first) : first].tolist()
        booked = {day for day, known in (record or {}).items() if known.cash is not None}
        strategy, arguments = plan.strategy()
        with muted_on(booked) as on_day, locate_user_error(strategy), _collecting_seldom():
            loop = DayLoop(feeds, broker, warm_up_days, on_day)
            loop.addstrategy(strategy, **arguments)
            _attach(loop, user, spec.analyzers)
            ran: Any = loop.run()
            if not ran:
                raise InputError("It raised StrategySkipError, which leaves nothing to run.")
            analyses = {k: ran[0].analyzers.getbyname(k).get_analysis() for k in spec.analyzers}
        orders = len(broker.orders), len(broker.pending)
        activity = Activity(loop.driver.late_start, warms_up, *orders, loop.driver.lookaheads)
        return Backtest(account.records, analyses, broker.log, activity, broker.next_orders())

    def _feeds(
        self, plan: StrategyConfig, bars: Sequence[PriceBars], begins: Mapping[str, int]
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        """All by name, and by code those that take orders."""
        days, first = self._market.days, self._first
        feeds, traded = price_feeds(self.instruments, bars, begins, first)
        # backtrader takes its dates from a feed, and a strategy on a universe may have none.
        feeds = feeds or {"sessions": Feed(days[first:], {})}
        for forecast in plan.forecasts():
            begin = max(begins.values())
            name = f"{forecast.model}/{forecast.subject}/{forecast.horizon}"
            lines = self._forecasts.lines(forecast, self._market.spec.sessions_a_year)
            feeds[name] = forecast_feed(days[begin:], lines, first - begin)
        return feeds, traded


@contextmanager
def _collecting_seldom() -> Iterator[None]:
    """A backtest keeps nearly all that it makes, so the search for garbage finds little."""
    usual = gc.get_threshold()
    gc.set_threshold(usual[0] and _OBJECTS_BETWEEN_COLLECTIONS)
    try:
        yield
    finally:
        gc.set_threshold(*usual)


def _attach(loop: Any, user: UserStrategy | None, analyzers: Sequence[str]) -> None:
    """An analyzer may read the standard observers, and a built-in strategy never does."""
    loop.p.stdstats = bool(user or analyzers)
    for name in analyzers:
        loop.addanalyzer(analyzer_named(name), _name=name)
    if user:
        sizer, params, observers = user.attachments
        loop.addsizer(sizer, **params)
        for observer in observers:
            loop.addobserver(observer)
