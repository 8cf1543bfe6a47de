"""A top-50 backtest over eight years of an index's members: ours, and stock backtrader's.

Both rank by last week's fall, hold 50, replace two a day and trade at the next close. The times
are CPU seconds, and leave out reading the store. Stock backtrader gets adjusted prices, and knows
nothing of lots, price limits, T+1 or volume caps.
"""

import time

import backtrader as bt
import numpy as np
import pandas as pd

from basisline.data import Market, Store
from basisline.data.exchange.rules import load_rules
from basisline.data.signals.members import read_members, with_universe
from basisline.engine import AccountConfig
from basisline.engine.setup.experiment import StrategySpec
from basisline.engine.trading.backtest import Backtester
from basisline.strategies import TopK

_SESSIONS, _HOLD, _SWAPS = 8 * 243, 50, 2


class StockTopK(bt.Strategy):
    params = (("scores", None),)

    def start(self) -> None:
        self.held, self.fills = set(), 0

    def notify_order(self, order: bt.Order) -> None:
        if order.status == order.Completed:
            self.fills += 1
            (self.held.add if order.isbuy() else self.held.discard)(order.data._name)

    def next(self) -> None:
        for order in [*self.broker.pending]:
            self.cancel(order)
        ranked = self.p.scores.loc[self.datetime.datetime()].dropna().sort_values(ascending=False)
        worst = [name for name in ranked.index[_HOLD:][::-1] if name in self.held][:_SWAPS]
        worst += [name for name in sorted(self.held) if name not in ranked.index]
        best = [name for name in ranked.index if name not in self.held]
        for name in worst:
            self.close(name, exectype=bt.Order.Close)
        for name in best[: max(_HOLD - len(self.held) + len(worst), 0)]:
            self.order_target_percent(name, 0.9 / _HOLD, exectype=bt.Order.Close)

    prenext = next


def _inputs(store: str, members: str) -> tuple[Market, pd.DataFrame]:
    """The market, and the scores of its last eight years as day by symbol."""
    market = with_universe(Store(store).market(), read_members(members))
    bars = market.universe()
    last = pd.DataFrame(bars["last"], pd.DatetimeIndex(market.days), market.symbols)
    scores = -last.pct_change(5).where(bars["member"] & np.isfinite(bars["close"]))
    return market, scores[-_SESSIONS:]


def ours(store: str, members: str) -> dict:
    market, scores = _inputs(store, members)
    rows = scores.rename_axis(index="date", columns="symbol").stack().dropna()
    table = rows.rename("score").reset_index().assign(model="reversal")
    plan = TopK(model="reversal", hold=_HOLD, swaps=_SWAPS)
    started, first = time.process_time(), len(market.days) - _SESSIONS
    backtester = Backtester(market, load_rules(), first, pd.DataFrame(), table)
    fills = backtester.run(StrategySpec(plan, AccountConfig(), ())).records.fills
    return {"seconds": time.process_time() - started, "fills": len(fills)}


def stock(store: str, members: str) -> dict:
    market, scores = _inputs(store, members)
    bars = market.universe()[-_SESSIONS:]
    started, cerebro = time.process_time(), bt.Cerebro(stdstats=False)
    for column, symbol in enumerate(market.symbols):
        prices = pd.DataFrame(bars[:, column], scores.index).dropna(subset="close")
        if len(prices):
            cerebro.adddata(bt.feeds.PandasData(dataname=prices.drop(columns="member")), symbol)
    cerebro.broker.setcash(1e8)
    cerebro.broker.setcommission(commission=0.001)
    cerebro.addstrategy(StockTopK, scores=scores)
    fills = cerebro.run()[0].fills
    return {"seconds": time.process_time() - started, "fills": fills}
