"""A moving-average cross on thirteen years of IF: our broker, and stock backtrader's."""

from collections.abc import Iterator
from pathlib import Path

import backtrader as bt
import pandas as pd
from measuring import measure, timed

from basisline.data import Store

_FIRST_DAY, _DAYS = "2010-04-19", 20


class Trend(bt.Strategy):
    """Long one lot above the average, and short one below it."""

    def __init__(self) -> None:
        self.average = bt.ind.SMA(self.data, period=_DAYS)

    def wanted(self) -> int:
        return 1 if self.data.close[0] > self.average[0] else -1

    def next(self) -> None:
        self.order_target_size(target=self.wanted())


class TrendOnContracts(Trend):
    """The same, where each contract is a feed and the strategy must roll for itself."""

    params = (("mains", None),)

    def start(self) -> None:
        self.held, self.lots, self.fills = None, 0, 0

    def notify_order(self, order: bt.Order) -> None:
        self.fills += order.status == order.Completed

    def prenext(self) -> None:
        if len(self.data) < _DAYS:
            return
        main, lots = self.getdatabyname(self.p.mains[len(self.data) - 1]), self.wanted()
        if self.held is not None and main is not self.held:
            self.order_target_size(self.held, 0)
        if main is not self.held or lots != self.lots:
            self.order_target_size(main, lots)
        self.held, self.lots = main, lots

    next = prenext


def ours(store: str) -> dict:
    from basisline.data.exchange.rules import load_rules
    from basisline.engine import AccountConfig
    from basisline.engine.setup.experiment import StrategySpec
    from basisline.engine.setup.user_strategy import UserStrategy
    from basisline.engine.trading.backtest import Backtester

    market, plan, fills = (
        Store(store).market(),
        UserStrategy(strategy_class=Trend, feeds=["IF"]),
        [],
    )
    first = len(market.as_of(_FIRST_DAY).days) - 1

    def work() -> None:
        backtester = Backtester(market, load_rules(), first, pd.DataFrame())
        fills[:] = backtester.run(StrategySpec(plan, AccountConfig(), ())).records.fills

    return {"seconds": timed(work, 3), "fills": len(fills)}


def stock(store: str) -> dict:
    market = Store(store).market()
    main = pd.DataFrame(market.main("IF"), index=pd.DatetimeIndex(market.days))[_FIRST_DAY:]
    adjusted = main[["open", "high", "low", "close"]].mul(main["factor"], axis=0)
    contracts = pd.DataFrame(market.futures("IF")).set_index("date").groupby("contract")
    mains, ran = main["contract"].shift(-1).ffill().tolist(), []

    def work() -> None:
        cerebro = bt.Cerebro(stdstats=False)
        cerebro.adddata(bt.feeds.PandasData(dataname=adjusted))
        for name, rows in contracts:
            cerebro.adddata(bt.feeds.PandasData(dataname=rows), name)
        cerebro.broker.setcash(1e8)
        cerebro.broker.setcommission(commission=25, margin=150_000, mult=300)
        cerebro.addstrategy(TrendOnContracts, mains=mains)
        ran[:] = cerebro.run()

    return {"seconds": timed(work, 3), "fills": ran[0].fills}


def comparisons(store: Path) -> Iterator[tuple]:
    own, peer = measure(ours, store), measure(stock, store)
    fills = f"{own.result['fills']} fills against {peer.result['fills']}"
    yield "A 13-year futures backtest", own, "stock backtrader", peer, fills
