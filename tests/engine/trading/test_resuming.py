"""A built-in strategy that goes on from a saved state is the one that was never stopped."""

import datetime as dt
import json
import re
from collections import defaultdict, deque
from contextlib import suppress
from functools import cache

import backtrader as bt
import numpy as np
import pandas as pd
import pytest
from experiments import plain_config, quick_tables
from three_products import market_of, three_tables

from basisline.data import Market, Message, Rules, Settings
from basisline.engine.accounting.adverse_move import AdverseMoves
from basisline.engine.accounting.amendments import Holding, Opening
from basisline.engine.accounting.instruments import Future, Instruments, Spot
from basisline.engine.accounting.records import Records
from basisline.engine.execution.order_book import Link, Ticket, Trail
from basisline.engine.execution.plain_data import as_text, from_text
from basisline.engine.execution.replay import Log, RecordedDay
from basisline.engine.inputs.needs import first_trading_day
from basisline.engine.runner import make_forecasts
from basisline.engine.setup.experiment import STRATEGIES, build_experiment
from basisline.engine.trading.backtest import backtest
from basisline.engine.trading.broker import Broker
from basisline.engine.trading.forecast_book import ForecastBook
from basisline.engine.trading.resuming import Resuming, Saver

START = dt.date(2022, 7, 1)
HEDGE = {"kind": "hedge", "holding": "H00300"}
SLOW_ROLL = {"roll": "open-interest", "roll_over_days": 4}
TIGHT = {**HEDGE, "holding_share": 0.86, "raise_cash": False}
SIGNAL = {"kind": "buy-signal", "instrument": "510300", "model": "parity", "errors": 0}
# Each case, and what its states must show for it to be the test that it is meant to be.
CASES = {
    "hold": ({"kind": "hold", "holding": "510300", "rebalance_band": 0}, '"Ticket"'),
    "slow roll": ({**HEDGE, **SLOW_ROLL}, r'"Roll".*"<M8\[D\]"'),
    "carry": ({**HEDGE, "contract": "carry", "carry_model": ""}, '"deque",5'),
    "forecast": ({**HEDGE, "ratio": "forecast", "model": "parity", "horizon": 5}, '"Ticket"'),
    "thin": ({**HEDGE, "account": {"max_volume_share": 0.0002}}, '"Link"'),
    "call": (TIGHT, r'"opened_under_call",(true|\["numpy","\|b1",true)'),
    "sale": ({**TIGHT, "account": {"margin_call": "sell-holding"}}, r'"share_flow",[^,]*[1-9]'),
    "cheapest": (
        {**HEDGE, "products": ["IF", "IC", "IM"], "ratio": "cheapest", "carry_model": ""},
        r'"_cheapest_ratios",\["dict",\[',
    ),
    "enhance": ({"kind": "enhance", "carry_model": "", **SLOW_ROLL}, '"Roll"'),
    "long-short": (
        {"kind": "long-short", "model": "parity", "horizon": 5},
        r'\["IF",true\]',
    ),
    "held signal": ({**SIGNAL, "hold_days": 4}, '"_sell_from",[1-9]'),
    "day signal": ({**SIGNAL, "instrument": "IF", "hold_days": 0}, '"is_child":true'),
}
RECORD = {
    START: RecordedDay(opening=Opening({"IF2209": Holding(-2)}, None)),
    dt.date(2022, 7, 12): RecordedDay(deposit=100_000),
}
GIVEN = (
    Market,
    Rules,
    Settings,
    Instruments,
    AdverseMoves,
    ForecastBook,
    Records,
    Log,
    bt.CommInfoBase,
)
NOT_READ_AGAIN = {
    *("_rates", "days", "notifications"),
    # Each day sets these before it reads them.
    *("_cash", "_equity", "now"),
    # backtrader's lists of what is past, which no built-in strategy reads.
    *("_dlens", "_orders", "_orderspending", "_trades", "_tradespending"),
}


@cache
def setting(has_three):
    tables = quick_tables(start="2022-01-01", end="2022-09-30")
    market = market_of(three_tables((0.02, 0.1, 0.12)) if has_three else tables)
    models = {} if has_three else {"parity": {}}
    experiment = build_experiment(plain_config(models=models, horizons=[1, 5]))
    market = market.as_of("2022-09-30")
    rows = make_forecasts(experiment, market, 1).forecasts
    views = 1 + 0.005 * np.random.default_rng(0).standard_normal(len(rows))
    book = ForecastBook(rows.assign(forecast=rows.forecast * views))
    return Instruments(market, experiment.rules), book, models


def replay(table, resuming, record):
    instruments, book, models = setting("products" in table)
    tables = {"models": models, "horizons": [1, 5], "strategies": {"one": table}}
    experiment = build_experiment(plain_config(start=START, **tables))
    trader, first = experiment.traders["one"], first_trading_day(experiment, instruments.market)
    return backtest(trader.plan, trader.terms, instruments, book, first, (), record, resuming)


def picture(strategy, today):
    """Every attribute of ours that can be reached, whether or not anybody thought to save it."""
    found, seen, expired = {}, {}, f"{today.replace(day=1) - dt.timedelta(1):%y%m}"

    def visit(path, thing):
        kind, parts = type(thing), {}
        found[path] = kind, getattr(thing, "maxlen", None) if kind is deque else None
        if isinstance(thing, Future | Spot):
            found[path] = thing.code
        elif isinstance(thing, str | Message | int | float | dt.date | np.generic):
            found[path] = str(thing) if isinstance(thing, str) else repr(thing)
        elif isinstance(thing, bt.Position):
            parts = {"size": thing.size, "price": thing.price}
        elif isinstance(thing, bt.Order):
            parts = {"reason": thing.info.get("reason")}
        elif isinstance(thing, bt.feed.DataBase):
            found[path] = len(thing)
        elif kind is defaultdict and thing.default_factory is bt.Position:
            parts = {feed._name: position for feed, position in thing.items() if position.size}
        elif isinstance(thing, dict):
            is_over = lambda key: re.fullmatch(r"I\w\d{4}", str(key)) and key[2:] < expired  # noqa: E731
            parts = dict(enumerate(pair for pair in thing.items() if not is_over(pair[0])))
        elif isinstance(thing, list | tuple | deque | set):
            parts = dict(enumerate(sorted(thing) if kind is set else thing))
        elif isinstance(thing, (*GIVEN, bt.LineRoot, bt.Cerebro)) and thing is not strategy:
            del found[path]
        elif kind.__module__.startswith("basisline.") and seen.setdefault(id(thing), path) == path:
            parts = {k: v for k, v in sorted(vars(thing).items()) if k not in NOT_READ_AGAIN}
        else:
            found[path] = seen.get(id(thing), kind)
        if kind is Broker:
            parts.pop("orders", None)
        for name, part in parts.items():
            visit(f"{path}.{name}", part)

    visit("", strategy)
    return found


@pytest.mark.parametrize("case", CASES)
def test_every_evening_comes_back_whole_and_goes_on_alike(case, monkeypatch):
    (table, shown), pictures = CASES[case], []
    record = RECORD if case in ("hold", "enhance") else {}
    days = setting("products" in table)[0].market.days.tolist()
    after, restore = Saver.after, Saver.restore

    def pictured_after(saver, day, strategy, broker):
        after(saver, day, strategy, broker)
        pictures.append((day, picture(strategy, day)))

    def pictured_restore(saver, strategy, broker):
        restore(saver, strategy, broker)
        pictures.append(picture(strategy, broker._account.today))
        raise StopIteration

    with monkeypatch.context() as patch:
        patch.setattr(Saver, "after", pictured_after)
        whole = replay(table, Resuming(None, days), record)
        left, kept = dict(pictures), [*whole.states[:-1]]
        assert len(kept) > 50 and any(re.search(shown, state.text) for state in kept)
        patch.setattr(Saver, "restore", pictured_restore)
        for state in kept:
            with suppress(StopIteration):
                replay(table, Resuming(state), record)
            assert pictures.pop() == left[state.day], state.day

    telling = next(state for state in kept if re.search(shown, state.text))
    for state in (telling, kept[-25]):
        rest = replay(table, Resuming(state, days), record)
        assert rest.states == [later for later in whole.states if later.day > state.day]
        tables = [(vars(rest.records)[name], rows) for name, rows in vars(whole.records).items()]
        for own, rows in (*tables, (rest.log.orders, whole.log.orders)):
            assert repr(own) == repr([row for row in rows if row.date > state.day])
        assert rest.log.decisions.items() <= whole.log.decisions.items()
        assert rest.activity.tonight("one", rest.records) == []


def test_the_cases_have_every_kind_of_strategy():
    assert {table["kind"] for table, _ in CASES.values()} == {*STRATEGIES}


def test_a_strategy_that_has_not_traded_saves_nothing():
    days = pd.date_range(START, "2022-09-30").date.tolist()
    assert replay({**SIGNAL, "errors": 100}, Resuming(None, days), {}).states == []


def test_orders_that_name_each_other_do_so_again_and_numbers_keep_their_types():
    instruments = setting(False)[0]
    first, ended = Ticket("IF", 2, level=0.1 + 0.2, trail=Trail(1, 0)), Ticket("IF", 0)
    first.link = ended.link = Link([first, ended])
    first.ceded = [(ended, 3)]
    given = [first, np.float64(2.675), -np.inf, {"IF2203": 1, "IF2206": 2}]
    text = as_text(given, instruments.rules, START)
    ticket, *rest = from_text(json.dumps(json.loads(text)), instruments)
    assert ticket.link.legs[0] is ticket and ticket.link.legs[1] is ticket.ceded[0][0]
    assert (ticket.level, ticket.trail.amount) == (0.1 + 0.2, 1)
    assert repr(rest) == "[np.float64(2.675), -inf, {'IF2206': 2}]"
    with pytest.raises(TypeError, match="cannot be saved"):
        as_text(object(), instruments.rules, START)
