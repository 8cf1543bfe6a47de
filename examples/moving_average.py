"""An ordinary backtrader strategy. It runs unchanged on a share, a fund or a future."""

import backtrader as bt


class MovingAverageCross(bt.Strategy):
    params = (("fast", 10), ("slow", 30))

    def __init__(self) -> None:
        fast, slow = (bt.ind.SMA(period=days) for days in (self.p.fast, self.p.slow))
        self.cross = bt.ind.CrossOver(fast, slow)

    def next(self) -> None:
        if self.cross > 0 and not self.position:
            self.order_target_percent(target=0.9)
        elif self.cross < 0 and self.position:
            self.close()
