"""The combination method's buy signal: buy an open that is well below the forecast close."""

import math
from collections.abc import Sequence
from typing import Annotated, Any

import backtrader as bt
from pydantic import Field, NonNegativeFloat, NonNegativeInt

from ..data import InputError, Message, Rules, Source
from ..data.settings import sensible
from .desk import DeskStrategy
from .plan import ForecastFeed, Plan

_ENTRY, _EXIT = Message.of("events.buy_signal"), Message.of("events.exit")


class BuySignal(Plan):
    """Bids in the opening auction at the forecast less `errors` mean absolute errors.

    An index cannot be bought, so the bid is carried over to `instrument` in proportion.
    """

    instrument: str
    model: str = "combination"
    subject: str
    errors: Annotated[NonNegativeFloat, sensible(0, 100)] = 1
    hold_days: Annotated[NonNegativeInt, sensible(0, 5000)] = 1
    """It sells at the open this many sessions after it bought; with 0, at that day's close."""
    share: float = Field(default=0.99, gt=0, le=5)
    """The value bought, as a share of equity."""

    def instruments(self) -> Sequence[str]:
        return (self.instrument,)

    def forecasts(self) -> Sequence[ForecastFeed]:
        return (ForecastFeed(model=self.model, subject=self.subject),)

    def requires(self, rules: Rules) -> Sequence[Source]:
        is_spot = self.instrument not in rules.products
        if self.hold_days == 0 and is_spot and rules.spot(self.instrument).t_plus_one:
            raise InputError(
                f"{self.instrument} cannot be sold on the day it is bought (T+1). "
                "Set hold_days to 1 or more, or trade the future."
            )
        return ()

    def strategy(self) -> tuple[type, dict[str, Any]]:
        return BuySignalStrategy, {"settings": self}


class BuySignalStrategy(DeskStrategy):
    settings: BuySignal
    remembered = ("_sell_from",)
    _sell_from = 0

    def notify_order(self, order: Any) -> None:
        if order.info.get("reason") == _ENTRY and order.executed.size:
            self._sell_from = len(self.datas[0]) + self.settings.hold_days

    def next(self) -> None:
        settings, (feed, forecast) = self.settings, self.datas
        if held := self.held(feed):
            if len(feed) + 1 < self._sell_from:
                return
            self.trade(feed, -held, _EXIT)
        bid = forecast.forecast[0] - settings.errors * forecast.error[0]
        limit = feed.close[0] * bid / forecast.last[0]
        if math.isnan(limit) or limit <= 0:
            self.desk.note(settings.instrument, Message.of("events.no_bid"))
            return
        size = self.units(feed, settings.share * self.desk.getvalue(), limit)
        if not size:
            self.desk.note(settings.instrument, Message.of("events.no_lot"))
            return
        terms = {"exectype": bt.Order.Limit, "price": limit, "auction": True}
        entry = self.trade(feed, size, _ENTRY, **terms)
        if settings.hold_days == 0:
            self.sell(feed, size=size, exectype=bt.Order.Close, parent=entry, reason=_EXIT)
