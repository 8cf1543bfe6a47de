"""One strategy on plain shares, under our engine and under backtrader's with the same costs."""

import operator
from collections import deque
from collections.abc import Mapping

import backtrader as bt
import numpy as np
import pandas as pd
import pytest

from basisline.data import build_market
from basisline.data.exchange.calendar import shanghai_calendar
from basisline.data.exchange.rules import load_rules
from basisline.engine import AccountConfig
from basisline.engine.setup.experiment import StrategySpec
from basisline.engine.setup.user_strategy import UserStrategy
from basisline.engine.trading.backtest import Backtester

CASH = 1e6
# We round each fee to the fen. With prices in fen, 10 bp of 1,000 shares needs no rounding.
BLOCK = 1000
PLAIN_SHARES = {"spots": {"plain": {"prefixes": ["SHARE"], "fee_bp": 10}}}


def random_bars(days, seed=0, start="2020-11-02", level=20):
    """Gaps and ranges of about 1% a day."""
    rng, sessions = np.random.default_rng(seed), shanghai_calendar().sessions
    moves = level * np.exp(np.cumsum(rng.normal(0, 0.012, 2 * days))).reshape(days, 2)
    beyond = rng.uniform(0.001, 0.012, (2, days))
    high, low = moves.max(axis=1) * (1 + beyond[0]), moves.min(axis=1) * (1 - beyond[1])
    columns = {"open": moves[:, 0], "high": high, "low": low, "close": moves[:, 1]}
    dates = pd.DatetimeIndex(sessions[sessions >= np.datetime64(start)][:days], name="date")
    return pd.DataFrame(columns, dates).round(2).assign(volume=rng.integers(1, 9, days) * 1e8)


def market_of(bars):
    rows = [own.reset_index().assign(symbol=symbol) for symbol, own in bars.items()]
    return build_market({"spot": pd.concat(rows)})


def with_ours(strategy, bars, first=0, analyzers=(), fee_bp=10, **settings):
    """The strategy as it ended, with our `outcome`. `bars` are by symbol."""
    ran, rules = [], {"spots": {"plain": PLAIN_SHARES["spots"]["plain"] | {"fee_bp": fee_bp}}}

    class Kept(strategy):
        def stop(self):
            super().stop()
            ran.append(self)

    plan = UserStrategy(strategy_class=Kept, **{"feeds": [*bars]} | settings)
    backtester = Backtester(market_of(bars), load_rules(rules), first, pd.DataFrame())
    outcome = backtester.run(StrategySpec(plan, AccountConfig(cash=CASH, rate_pct=0), analyzers))
    ran[0].outcome = outcome
    return ran[0]


class AsListed(bt.brokers.BackBroker):
    """backtrader's broker, with the two differences in timing of docs/reference/fills.md."""

    def check_submitted(self):
        super().check_submitted()
        self._expire(operator.lt)
        self.pending = deque(sorted(self.pending, key=self._turn))

    def _turn(self, order):
        """The open, the session and the close. Positions here are long, so sales go first."""
        kind, side = order.exectype, 1 if order.isbuy() else -1
        stop, limit = order.created.price, order.created.pricelimit
        is_stopped = order.triggered or side * (order.data.open[0] - stop) >= 0
        is_within = side * (limit - order.data.open[0]) >= 0
        at_open = {
            order.Market: True,
            order.Limit: is_within,
            order.Stop: is_stopped,
            order.StopTrail: is_stopped,
        }.get(kind, is_stopped and is_within)
        moment = 2 if kind == order.Close else int(not at_open)
        return moment, side, (kind, side) != (order.Market, -1), order.ref

    def next(self):
        super().next()
        self._expire(operator.eq)

    def _expire(self, is_due):
        for order in sorted(self.pending, key=lambda order: order.ref):
            today = order.data.datetime[0]
            is_dated = order.valid and order.exectype != order.Market
            if order.alive() and order.active() and is_dated and is_due(order.valid, today):
                self.pending.remove(order)
                order.status, order.executed.dt = order.Expired, today
                self.notify(order)
                self._ococheck(order)
                self._bracketize(order, cancel=True)


def with_stock(strategy, bars, analyzers=(), fee_bp=10, observers=(), sizer=None, params=None):
    cerebro = bt.Cerebro()
    cerebro.setbroker(AsListed())
    for symbol, own in bars.items():
        cerebro.adddata(bt.feeds.PandasData(dataname=own.assign(openinterest=0)), symbol)
    cerebro.broker.setcash(CASH)
    cerebro.broker.setcommission(commission=fee_bp / 1e4)
    cerebro.addstrategy(strategy, **params or {})
    for name in analyzers:
        cerebro.addanalyzer(getattr(bt.analyzers, name), _name=name)
    for name in observers:
        cerebro.addobserver(getattr(bt.observers, name))
    if sizer:
        terms = dict(sizer)
        cerebro.addsizer(getattr(bt.sizers, terms.pop("kind")), **terms)
    return cerebro.run()[0]


def bundled(module, base):
    """The names of backtrader's own classes of one kind, without aliases."""
    classes = {k: v for k, v in vars(module).items() if isinstance(v, type) and issubclass(v, base)}
    return [k for k, v in classes.items() if v is not base and not vars(v).get("aliased")]


def flat(nested, path=()):
    """Each leaf by its path."""
    if not isinstance(nested, Mapping | list | tuple):
        return {path: nested}
    items = nested.items() if isinstance(nested, Mapping) else enumerate(nested)
    return {k: leaf for key, one in items for k, leaf in flat(one, (*path, key)).items()}


def assert_alike(ours, theirs):
    ours, theirs = flat(ours), flat(theirs)
    assert theirs, "there is nothing to compare"
    assert ours.keys() == theirs.keys()
    for path, leaf in theirs.items():
        near = pytest.approx(leaf, 1e-9, 1e-7, nan_ok=True) if isinstance(leaf, float) else leaf
        assert ours[path] == leaf or ours[path] == near, path


class Logged(bt.Strategy):
    """Keeps all that it is told, by day."""

    def __init__(self):
        self.log, self.refs = {}, {}

    def told(self, kind, *values):
        self.log.setdefault(str(self.data.datetime.date()), {}).setdefault(kind, []).append(values)

    def notify_order(self, order):
        done, number = order.executed, self.refs.setdefault(order.ref, len(self.refs))
        amounts = done.size, done.price, done.value, done.comm, done.pnl, done.psize, done.pprice
        self.told(number, order.getstatusname(), *amounts, done.dt)

    def notify_trade(self, trade):
        amounts = trade.size, trade.price, trade.value, trade.commission, trade.pnl, trade.pnlcomm
        self.told("trades", trade.data._name, trade.status, *amounts, trade.barlen, trade.dtopen)

    def notify_cashvalue(self, cash, value):
        self.told("cash", cash, value, *(self.getposition(feed).size for feed in self.datas))
