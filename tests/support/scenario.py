"""Tiny hand-made markets, and a strategy that follows a script."""

import math
from dataclasses import dataclass

import backtrader as bt
import numpy as np
import pandas as pd

from basisline.data import build_market
from basisline.data.exchange.calendar import shanghai_calendar
from basisline.data.exchange.rules import load_rules
from basisline.engine import AccountConfig
from basisline.engine.setup.experiment import StrategySpec
from basisline.engine.setup.user_strategy import UserStrategy
from basisline.engine.trading.backtest import Backtester

PLAIN_TERMS = {"cash": 1_000_000, "rate_pct": 0, "margin_add_on_pct": 0, "slippage_ticks": 0}


def bar(open, close=None, *, high=None, low=None, **others):
    close = open if close is None else close
    prices = {"open": open, "high": high or max(open, close), "low": low or min(open, close)}
    return {**prices, "close": close, "settle": close, "volume": 1e9, **others}


class Script(bt.Strategy):
    """Calls `steps[n]` after the close of day n, counting from 0."""

    params = (("steps", None), ("seen", None))

    def next(self):
        if step := self.p.steps.get(len(self) - 1):
            step(self)

    def notify_order(self, order):
        self.p.seen.orders.append(order)

    def notify_trade(self, trade):
        self.p.seen.trades.append(trade)


@dataclass
class Outcome:
    orders: list
    trades: list
    records: object = None

    @property
    def fills(self):
        return [(f.instrument, f.phase, f.quantity, f.price) for f in self.records.fills]

    @property
    def fill_days(self):
        days = [balance.date for balance in self.records.equity]
        return [days.index(fill.date) for fill in self.records.fills]

    @property
    def fees(self):
        return [fill.fee for fill in self.records.fills]

    @property
    def equity(self):
        return [round(balance.equity, 2) for balance in self.records.equity]

    @property
    def events(self):
        return [f"{event.kind}: {event.reason}" for event in self.records.events]

    @property
    def statuses(self):
        """How each order stood at the end."""
        return list({order.ref: order.getstatusname() for order in self.orders}.values())


def zigzag(days, move=0.01):
    """Prices that go up and down by that log return, and end at 4,000."""
    return [4000 * math.exp(move * (day % 2)) for day in reversed(range(days))]


def intervals(market, reach, model="no-change", since=0):
    """Next-day forecasts of both indices, whose 95% intervals reach that far on average."""
    days = market.days[since:]
    reach *= (np.cbrt((market.calendar.shift(days, 1) - days).astype(float)) / 1.1) ** 0.5
    bounds = {"lo95": 4000 * np.exp(-reach), "hi95": 4000 * np.exp(reach)}
    rows = {"model": model, "horizon": 1, "origin": days, **bounds}
    return pd.concat(pd.DataFrame(rows | {"subject": index}) for index in ("000300", "000905"))


def tiny_market(bars, start="2021-03-01", index=None, distributions=None, before=0):
    """`bars` gives each instrument's days as a price, a `bar` or None. Day `before` is `start`.

    One more day repeats the first, so that there is a main contract and a price limit.
    """
    calendar = shanghai_calendar()
    length = max(map(len, bars.values()))
    first = calendar.sessions.searchsorted(pd.Timestamp(start).to_datetime64()) - before
    days = calendar.sessions[first - 1 : first + length]
    levels = index or [4000] * length
    rows = {"spot": [], "futures": []}
    for code, own in {"000300": levels, "000905": levels, **bars}.items():
        table, key = ("futures", "contract") if code[0] == "I" else ("spot", "symbol")
        for day, one in zip(days, [own[0], *own], strict=False):
            if one is not None:
                rows[table].append(
                    {"date": day, key: code, **(one if isinstance(one, dict) else bar(one))}
                )
    tables = {name: pd.DataFrame(own) for name, own in rows.items()}
    tables["dividend_yields"] = pd.DataFrame({"date": days, "symbol": "000300", "yield_pct": 0.0})
    if distributions:
        paid = [(days[day + 1], "510300", cash) for day, cash in distributions.items()]
        tables["distributions"] = pd.DataFrame(paid, columns=["date", "symbol", "cash"])
    return build_market(tables)


def play(bars, steps, start="2021-03-01", index=None, distributions=None, rules=None, **terms):
    """Runs a script. The feeds are the products and symbols of `bars`, in order."""
    market = tiny_market(bars, start, index, distributions)
    outcome = Outcome([], [])
    feeds = [*dict.fromkeys(code[:2] if code[0] == "I" else code for code in bars)]
    plan = UserStrategy(
        strategy_class=Script, feeds=feeds, params={"steps": steps, "seen": outcome}
    )
    outcome.records = trade(plan, market, rules=rules, **terms)
    return outcome


def trade(plan, market, forecasts=None, first=1, rules=None, scores=None, **terms):
    columns = ["model", "horizon", "subject", "origin", "last", "forecast"]
    empty = pd.DataFrame(columns=columns).astype({"origin": "datetime64[s]"})
    forecasts = empty if forecasts is None else forecasts
    backtester = Backtester(market, load_rules(rules), first, forecasts, scores)
    return backtester.run(StrategySpec(plan, AccountConfig(**PLAIN_TERMS | terms), ())).records
