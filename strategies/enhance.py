"""Long futures in place of the index, to earn their discount and the interest on the cash."""

import math
from collections.abc import Sequence
from typing import Any, Literal

from pydantic import Field

from ..data.exchange.rules import Rules
from ..wording import Message
from .base import BaseStrategy
from .config import Band, Multiple
from .contracts.choice import ContractChooser
from .contracts.settings import Contract, RolledFutures
from .futures_orders import trade_to


class Enhance(RolledFutures):
    product: str
    """The future that it buys. By default it is the config's `product`."""
    contract: Contract = "carry"
    """The contract that it prefers: `"front"` for the nearest, `"main"`, `"farthest"`, or `"carry"`
    for the one in which a long position expects to gain most."""
    share: Multiple = Field(default=1, gt=0)
    """The futures' value at the index's level, as a multiple of equity. It holds less if its cash
    would not cover them."""
    band: Band = 0.03
    """It trades when the position is off by more than this fraction of equity."""
    at: Literal["open", "close"] = "close"
    """When in the next session it trades."""

    @property
    def traded(self) -> tuple[str, ...]:
        return (self.product,)

    def instruments(self) -> Sequence[str]:
        return self.traded

    def replaces(self, rules: Rules) -> str | None:
        return rules.spec.total_return_symbol(rules.product(self.product).index)

    def strategy(self) -> tuple[type, dict[str, Any]]:
        return EnhanceStrategy, {"settings": self}


class EnhanceStrategy(BaseStrategy):
    settings: Enhance

    def start(self) -> None:
        self._chooser = ContractChooser(self.settings, self.broker, self.settings.product, 1)
        self._wanted, self._has_begun = 0, False

    def next(self) -> None:
        settings, broker, history = self.settings, self.broker, self.broker.history
        product, reason = broker.rules.product(settings.product), None
        lot = history.spot(product.index)["last"][-1] * product.multiplier
        if not self._has_begun:  # A paper account may start with a position.
            self._wanted, self._has_begun = sum(broker.lots(settings.product).values()), True
        if math.isnan(full := broker.getvalue() / lot):
            broker.note(settings.product, Message.of("mix.no_index"))
        elif full <= 0:
            self._wanted = 0
        else:
            liked, held = settings.share * full, sum(broker.lots(settings.product).values())
            scale, reason = settings.size_cap(broker, 0, {settings.product: liked}, held / liked)
            if reason:
                self._wanted = min(math.floor(round(scale * liked, 6)), held)
            elif abs(scale * liked - self._wanted) > settings.band * full:
                self._wanted = round(scale * liked)
                if scale < 1 and self._wanted != held:
                    note = Message.of("mix.held_back", share=scale * settings.share)
                    broker.note(settings.product, note)
        lots = self._chooser.allocate(self._chooser.curve(history), self._wanted)
        trade_to(self, settings.product, lots, reason or Message.of("mix.track_index"), settings.at)
