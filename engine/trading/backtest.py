"""Runs one strategy through backtrader, over our broker."""

import gc
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from ...data import InputError
from ...strategies import StrategyConfig
from ..accounting.account import Account
from ..accounting.instruments import Instruments
from ..accounting.records import Records
from ..accounting.terms import AccountConfig
from ..code.plugins import analyzer_named
from ..code.user_errors import locate_user_error
from ..execution.order_sheet import Order
from ..execution.replay import Log, Record
from ..setup.user_strategy import PriceBars, UserStrategy
from .broker import Broker
from .day_loop import DayLoop
from .diagnostics import Activity
from .feeds import first_priced, forecast_feed, price_feeds
from .forecast_book import ForecastBook
from .quiet import muted_on

_OBJECTS_BETWEEN_COLLECTIONS = 50_000


@dataclass(frozen=True)
class Backtest:
    records: Records
    analyses: dict[str, Any]
    """What each of backtrader's analyzers found."""
    log: Log
    """Empty, unless it was a replay."""
    activity: Activity
    next_orders: Sequence[Order]
    """Those for the session after the last."""


def backtest(
    plan: StrategyConfig,
    terms: AccountConfig,
    instruments: Instruments,
    forecasts: ForecastBook,
    first: int,
    analyzers: Sequence[str] = (),
    record: Record | None = None,
) -> Backtest:
    """The first decision is at the close of the market's day number `first`.

    With a `record`, even an empty one, it is a replay: it keeps to that, and logs its orders.
    """
    market, own = instruments.market, plan if isinstance(plan, UserStrategy) else None
    plan = plan.within(market, market.days[first])
    warms_up = bool(own and own.warm_up)
    begins = {k: first_priced(market, k) if warms_up else first for k in plan.instruments()}
    wanted = own.bars() if own else [*map(PriceBars, begins)]
    feeds, traded = price_feeds(instruments, wanted, begins, first)
    for one in plan.forecasts():
        begin, name = max(begins.values()), f"{one.model}/{one.subject}/{one.horizon}"
        feeds[name] = forecast_feed(market.days[begin:], forecasts.lines(one), first - begin)
    moves = forecasts.moves(instruments, plan.sizes_moves_by())
    account = Account(instruments, terms, market.days[first].item(), moves)
    broker = Broker(account, traded, forecasts, first, record)
    earlier = market.days[min(begins.values()) : first].tolist()
    if broker.replay and not plan.chooses_months():
        broker.replay.roll_opening(traded)
    booked = {day for day, known in (record or {}).items() if known.cash is not None}
    strategy, arguments = plan.strategy()
    with muted_on(booked) as on_day, locate_user_error(strategy), _collecting_seldom():
        loop = DayLoop(feeds, broker, earlier, on_day)
        loop.addstrategy(strategy, **arguments)
        _attach(loop, own, analyzers)
        ran: Any = loop.run()
        if not ran:
            raise InputError("It raised StrategySkipError, which leaves nothing to run.")
        analyses = {name: ran[0].analyzers.getbyname(name).get_analysis() for name in analyzers}
    orders = len(broker.orders), len(broker.pending)
    activity = Activity(loop.late_start, warms_up, *orders, loop.peeks)
    return Backtest(account.records, analyses, broker.log, activity, broker.next_orders())


@contextmanager
def _collecting_seldom() -> Iterator[None]:
    """A backtest keeps nearly all that it makes, so the search for garbage finds little."""
    usual = gc.get_threshold()
    gc.set_threshold(usual[0] and _OBJECTS_BETWEEN_COLLECTIONS)
    try:
        yield
    finally:
        gc.set_threshold(*usual)


def _attach(loop: Any, own: UserStrategy | None, analyzers: Sequence[str]) -> None:
    """An analyzer may read the standard observers, and a built-in strategy never does."""
    loop.p.stdstats = bool(own or analyzers)
    for name in analyzers:
        loop.addanalyzer(analyzer_named(name), _name=name)
    if own:
        sizer, params, observers = own.attachments
        loop.addsizer(sizer, **params)
        for observer in observers:
            loop.addobserver(observer)
