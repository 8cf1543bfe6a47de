"""Holding a spot instrument: the buy-and-hold benchmark, and the long side of a hedge."""

import math
from collections.abc import Sequence
from typing import Any, Literal

from pydantic import Field

from ..wording import Message
from .base import BaseStrategy
from .cash_reserve import SizeCap
from .config import StrategyConfig


class Invested(StrategyConfig):
    """What it holds is kept near `holding_share` of equity. The rest earns interest."""

    holding_share: float = Field(default=0.99, gt=0, le=1)
    """The value of what it holds, as a fraction of equity. The rest is cash, which earns
    interest."""
    rebalance_band: float = Field(default=0.02, ge=0, le=1)
    """It trades back to `holding_share` once it is off by this fraction of equity."""


class Hold(Invested):
    """Holds one index, fund, share or portfolio."""

    holding: str
    """What it holds: a total-return index, an ETF, a share, or a name under `[portfolios]`."""
    at: Literal["open", "close"] = "close"
    """When in the next session it trades."""

    def instruments(self) -> Sequence[str]:
        return (self.holding,)

    def strategy(self) -> tuple[type, dict[str, Any]]:
        return HoldStrategy, {"settings": self}


class HoldStrategy(BaseStrategy):
    settings: Hold

    def next(self) -> None:
        self.rebalance(SizeCap())

    def rebalance(self, cap: SizeCap) -> tuple[float, Any]:
        """Orders the holding back to its share, times the `cap`, if need be.

        Returns the value that it will then have, and the order or None.
        """
        feed, settings, equity = self.datas[0], self.settings, self.broker.getvalue()
        price, units = feed.raw_close[0], self.held(feed)
        if math.isnan(price) or equity <= 0:
            return self.broker.getvalue([feed]), None
        share, order = settings.holding_share * cap.scale, None
        drift = units * price / equity - share
        urgent = cap.urgent if drift > 0 else None
        if not units or urgent or abs(drift) > settings.rebalance_band:
            wanted = self.units(feed, round(share * equity, 2))
            if wanted > units:
                wanted -= (wanted - units) % feed.lot
            if wanted != units:
                reason = urgent or Message.of("events.rebalance" if units else "events.buy_holding")
                order = self.trade(feed, wanted - units, reason, settings.at, trim=True)
                if cap.scale < 1 and not urgent:
                    self.broker.note(settings.holding, Message.of("cash.held_back", share=share))
            units = wanted
        return units * price, order
