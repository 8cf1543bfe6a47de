"""Long futures in place of the index, to earn their discount and the interest on the cash."""

import math
from collections.abc import Sequence
from typing import Any, Literal

from pydantic import Field

from ..data import Message, Rules
from ..data.market.dividends import total_return_symbol
from .config import Band, Multiple
from .desk import DeskStrategy
from .legs import trade_to
from .months.choice import ContractChooser
from .months.settings import Contract, RolledFutures


class Enhance(RolledFutures):
    product: str
    contract: Contract = "carry"
    share: Multiple = Field(default=1, gt=0)
    """The index value of the futures, over equity."""
    band: Band = 0.03
    at: Literal["open", "close"] = "close"

    @property
    def traded(self) -> tuple[str, ...]:
        return (self.product,)

    def instruments(self) -> Sequence[str]:
        return self.traded

    def replaces(self, rules: Rules) -> str | None:
        return total_return_symbol(rules.product(self.product).index)

    def strategy(self) -> tuple[type, dict[str, Any]]:
        return EnhanceStrategy, {"settings": self}


class EnhanceStrategy(DeskStrategy):
    settings: Enhance

    def start(self) -> None:
        self._chooser = ContractChooser(self.settings, self.desk, self.settings.product, 1)
        self._wanted, self._has_begun = 0, False

    def next(self) -> None:
        settings, desk, history = self.settings, self.desk, self.desk.history
        product, why = desk.rules.product(settings.product), None
        lot = history.spot(product.index)["last"][-1] * product.multiplier
        if not self._has_begun:  # A paper account may start with a position.
            self._wanted, self._has_begun = sum(desk.lots(settings.product).values()), True
        if math.isnan(full := desk.getvalue() / lot):
            desk.note(settings.product, Message.of("mix.no_index"))
        elif full <= 0:
            self._wanted = 0
        else:
            liked, held = settings.share * full, sum(desk.lots(settings.product).values())
            scale, why = settings.ceiling(desk, 0, {settings.product: liked}, held / liked)
            if why:
                self._wanted = min(math.floor(round(scale * liked, 6)), held)
            elif abs(scale * liked - self._wanted) > settings.band * full:
                self._wanted = round(scale * liked)
                if scale < 1 and self._wanted != held:
                    note = Message.of("mix.held_back", share=scale * settings.share)
                    desk.note(settings.product, note)
        lots = self._chooser.spread(self._chooser.offer(history), self._wanted)
        trade_to(self, self.datas[0], lots, why or Message.of("mix.track_index"), settings.at)
