"""The combination method's buy signal: buy an open that is well below the forecast close."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any

import backtrader as bt
import numpy as np
from pydantic import Field, NonNegativeFloat, NonNegativeInt

from ..data import InputError, Source
from ..data.exchange.rules import Rules
from ..data.settings import sensible
from ..wording import Message
from .base import BaseStrategy
from .config import NO_CHANGE, ForecastFeed, StrategyConfig

_ENTRY, _EXIT = Message.of("events.buy_signal"), Message.of("events.exit")
# A sale's limit is rounded up to a tick, so this puts it one tick above the bid.
_JUST_ABOVE = 1 + 1e-7


class BuySignal(StrategyConfig):
    """Bids in the opening auction at the forecast less `errors` mean absolute errors.

    An index cannot be bought, so the bid is carried over to `instrument` in proportion. A series
    of closes alone has no auction, so its orders are limits on the next close.
    """

    instrument: str
    """What it buys: an ETF, or a product for its main contract."""
    model: str = "combination"
    """The model whose forecast of the next close it reads."""
    subject: str
    """The symbol whose forecast it reads. By default it is the config's `spot`."""
    errors: Annotated[NonNegativeFloat, sensible(0, 100)] = 1
    """How far below the forecast it bids, in mean absolute errors of the last year's forecasts."""
    hold_days: Annotated[NonNegativeInt, sensible(0, 5000)] = 1
    """It sells at the open this many sessions after it bought. With 0 it sells at that day's close,
    which T+1 allows only for futures, at the close-today fee."""
    share: float = Field(default=0.99, gt=0, le=5)
    """The value that it buys, as a fraction of equity."""

    def instruments(self) -> Sequence[str]:
        return (self.instrument,)

    def forecasts(self) -> Sequence[ForecastFeed]:
        return (ForecastFeed(model=self.model, subject=self.subject),)

    def controls(self) -> Mapping[str, StrategyConfig]:
        plain = self.model_copy(update={"model": NO_CHANGE})
        return {} if self.model == NO_CHANGE else {NO_CHANGE: plain}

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


class BuySignalStrategy(BaseStrategy):
    settings: BuySignal
    _sell_from = 0
    _has_opens = False

    def notify_order(self, order: Any) -> None:
        reason = order.info.get("reason")
        is_kept = (
            reason == _EXIT and order.exectype == order.Limit and order.status == order.Expired
        )
        if is_kept or (reason == _ENTRY and order.executed.size):
            self._sell_from = len(self.datas[0]) + self.settings.hold_days

    def next(self) -> None:
        """Units that it would sell and buy back in one auction are sold only above the bid."""
        settings, feed = self.settings, self.datas[0]
        if (held := self.held(feed)) and len(feed) + 1 < self._sell_from:
            return
        value, limit = settings.share * self.broker.getvalue(), self._bid()
        size = self.units(feed, value, limit) if limit > 0 else 0
        kept = min(held, size) if held > 0 and settings.hold_days else 0
        self._has_opens = self._has_opens or self._has_seen_an_open()
        auction: dict[str, Any] = {"exectype": bt.Order.Limit, "auction": self._has_opens}
        if held != kept:
            self.trade(feed, kept - held, _EXIT)
        if kept:
            self.trade(feed, -kept, _EXIT, price=limit * _JUST_ABOVE, **auction)
        if not size:
            reason = "events.no_lot" if limit > 0 else "events.no_bid"
            return self.broker.note(settings.instrument, Message.of(reason))
        added = min(size - kept, self.units(feed, value - self.broker.getvalue([feed]), limit))
        if added := added // feed.lot * feed.lot:
            entry = self.trade(feed, added, _ENTRY, price=limit, **auction)
            if settings.hold_days == 0:
                self.sell(feed, size=added, exectype=bt.Order.Close, parent=entry, reason=_EXIT)

    def _has_seen_an_open(self) -> bool:
        return bool(np.isfinite(self.broker.history.bars(self.settings.instrument)["open"]).any())

    def _bid(self) -> float:
        """On the feed's scale. NaN without a forecast and its past errors."""
        feed, forecast = self.datas
        bid = forecast.forecast[0] - self.settings.errors * forecast.error[0]
        return feed.close[0] * bid / forecast.last[0]
