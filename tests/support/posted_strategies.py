"""Strategies in the ways that people write them for stock backtrader."""

import datetime as dt

import backtrader as bt


class Chatty(bt.Strategy):
    """Logs, and keeps one order at a time."""

    def __init__(self):
        self.order, self.mean = None, bt.ind.SMA(period=30)

    def log(self, text):
        print(f"{self.datas[0].datetime.date(0)}, {text}")

    def start(self):
        self.log(f"cash {self.broker.get_cash():.2f}")

    def notify_order(self, order):
        if order.status == order.Completed:
            done = order.executed
            self.log(f"{order.ordtypename()} {done.price:.2f} {done.value:.2f} {done.comm:.2f}")
            self.bar_executed = len(self)
        if not order.alive():
            self.order = None

    def notify_trade(self, trade):
        if trade.isclosed:
            self.log(f"{trade.pnlcomm:.2f} in {trade.barlen} bars from {trade.open_datetime()}")

    def next(self):
        if self.order:
            return
        if not self.position:
            if self.data.close[0] < self.data.close[-1] < self.mean[0]:
                self.order = self.buy()
        elif len(self) >= self.bar_executed + 3:
            self.order = self.sell()

    def stop(self):
        self.log(f"value {self.broker.getvalue():.2f}, {self.stats.broker.value[0]:.2f}")


class Rotation(bt.Strategy):
    """Each week it holds the feed that rose most, and begins before all its indicators do."""

    def __init__(self):
        self.rises = {feed: bt.ind.ROC(feed.close, period=8) for feed in self.datas}
        self.add_timer(when=dt.time(15), weekdays=[5], weekcarry=True)

    def notify_timer(self, timer, when, *args, **kwargs):
        ready = [feed for feed in self.datas if len(feed) > 8]
        for feed in ready:
            is_best = feed is max(ready, key=lambda one: self.rises[one][0])
            self.order_target_percent(feed, target=0.4 * is_best)

    def prenext(self):
        self.next()


class Trailing(bt.Strategy):
    """Enters on a stop-limit order above the day's high, and leaves on a trailing stop."""

    def __init__(self):
        self.range, self.order = bt.ind.ATR(), None

    def notify_order(self, order):
        if not order.alive():
            self.order = None

    def next(self):
        if self.order:
            return
        if self.position:
            self.order = self.close(exectype=bt.Order.StopTrail, trailamount=self.range[0])
        else:
            high, terms = self.data.high[0], {"valid": dt.timedelta(days=4)}
            self.order = self.buy(
                exectype=bt.Order.StopLimit, price=high, plimit=high * 1.002, **terms
            )


class TwoScreens(bt.Strategy):
    """The close against weekly and monthly lines."""

    def __init__(self):
        pivots = bt.ind.PivotPoint(self.data2)
        self.above = self.data0.close > pivots.s1()
        self.cross = bt.ind.CrossOver(self.data0.close, bt.ind.SMA(self.data1, period=2)())

    def next(self):
        if self.cross[0] > 0:
            self.order_target_percent(target=0.6 if self.above[0] else 0.3)
        elif self.cross[0] < 0:
            self.close()


class Cloud(bt.Strategy):
    """Long while the cloud ahead rises, with a bracket around each entry."""

    def __init__(self):
        self.cloud, self.orders = bt.ind.Ichimoku(tenkan=3, kijun=6, senkou=9, senkou_lead=6), []

    def next(self):
        rises = self.cloud.senkou_span_a[6] > self.cloud.senkou_span_a[5]
        if rises and not any(order.alive() for order in self.orders):
            close = self.data.close[0]
            exits = {"stopprice": close * 0.985, "limitprice": close * 1.015}
            self.orders = self.buy_bracket(exectype=bt.Order.Market, **exits)


class Signals(bt.SignalStrategy):
    def __init__(self):
        cross = bt.ind.CrossOver(bt.ind.EMA(period=3), bt.ind.EMA(period=8))
        self.signal_add(bt.SIGNAL_LONGSHORT, cross)


class Risking(bt.Sizer):
    """Risks a share of the account on a move of 3%."""

    params = (("share", 0.01),)

    def _getsizing(self, comminfo, cash, data, isbuy):
        return self.broker.getvalue() * self.p.share / (0.03 * data.close[0] * comminfo.p.mult)
