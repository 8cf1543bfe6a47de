"""Cash and positions, and where the profit came from."""

import math
from collections import defaultdict
from copy import copy
from dataclasses import dataclass
from typing import Self

from .instruments import Instrument, closing_part
from .records import Fill


@dataclass(slots=True)
class Position:
    instrument: Instrument
    quantity: int
    mark: float
    """The price that it was last valued at."""
    cost: float
    """The average price paid."""
    index: float = math.nan
    """For a future, the index's level when it was last valued."""

    @property
    def value(self) -> float:
        """Signed: for a future, its notional."""
        return self.quantity * self.mark * self.instrument.multiplier


class Ledger:
    """`cash` is that of the share account and the futures account together, margin included.

    Cash is moved between the two as it is needed, so only what cannot yet move is kept apart.
    A real book's transfers are known, and `broker_cash` is then the futures account's part.
    """

    def __init__(self, cash: float) -> None:
        self.cash = cash
        self.broker_cash = math.nan
        """At the last settlement."""
        self.futures_flow = 0.0
        """What futures have made today, after fees."""
        self.share_flow = 0.0
        """What today's trades in holdings have brought in, less what they cost."""
        self.positions: dict[str, Position] = {}
        self.quantities: dict[str, int] = {}
        """Those of the `positions`."""
        self._futures: dict[str, Position] = {}
        self.profit: dict[str, float] = defaultdict(float)
        """Today's, by the causes of `ProfitSplit`."""

    def copy(self) -> Self:
        other = copy(self)
        other.positions = {code: copy(position) for code, position in self.positions.items()}
        other._futures = {code: other.positions[code] for code in self._futures}
        other.quantities, other.profit = copy(self.quantities), copy(self.profit)
        return other

    @property
    def proceeds(self) -> float:
        """They can buy shares today, and reach the futures account next session."""
        return max(self.share_flow, 0)

    @property
    def gains(self) -> float:
        """Today's on futures. They serve as margin at once, and can buy shares next session."""
        return max(self.profit["index_move"] + self.profit["basis"], 0)

    def quantity(self, code: str) -> int:
        return self.quantities.get(code, 0)

    def holdings(self) -> list[Position]:
        return [p for p in self.positions.values() if not p.instrument.is_margined]

    def shorts(self) -> list[Position]:
        """The holdings that are sold short."""
        short = (self.positions[code] for code, units in self.quantities.items() if units < 0)
        return [position for position in short if not position.instrument.is_margined]

    def futures(self) -> list[Position]:
        return [*self._futures.values()]

    def mark(self, position: Position, price: float, index: float) -> None:
        """Revalue a position. `index` may be NaN, which leaves the whole move to the basis."""
        size = position.quantity * position.instrument.multiplier
        gain = size * (price - position.mark)
        position.mark = price
        if not position.instrument.is_margined:
            self.profit["holding"] += gain
            return
        moved = 0 if math.isnan(index - position.index) else size * (index - position.index)
        position.index = position.index if math.isnan(index) else index
        self.cash += gain
        self.futures_flow += gain
        self.profit["index_move"] += moved
        self.profit["basis"] += gain - moved

    def trade(self, instrument: Instrument, fill: Fill, market: float, index: float) -> float:
        """What is paid beyond the `market` price is slippage. Returns the realised profit."""
        quantity, paid = fill.quantity, fill.price
        position = self.positions.setdefault(instrument.code, Position(instrument, 0, market, paid))
        self.mark(position, market, index)
        slippage = quantity * instrument.multiplier * (paid - market)
        outlay = fill.fee + (slippage if instrument.is_margined else quantity * paid)
        self.cash -= outlay
        if instrument.is_margined:
            self.futures_flow -= outlay
        else:
            self.share_flow -= outlay
        self.profit["fees"] -= fill.fee
        self.profit["slippage"] -= slippage

        closed = closing_part(position.quantity, quantity)
        realised = -closed * instrument.multiplier * (paid - position.cost)
        self._resize(position, position.quantity + quantity)
        if position.quantity:
            position.cost += (quantity - closed) / position.quantity * (paid - position.cost)
        return realised

    def split(self, code: str, ratio: float) -> None:
        """Each unit becomes `ratio` of them. A part of a unit is paid in cash, so equity stays."""
        position = self.positions[code]
        exact = round(position.quantity * ratio, 6)
        self._resize(position, math.floor(exact))
        position.mark, position.cost = position.mark / ratio, position.cost / ratio
        self.cash += (exact - position.quantity) * position.mark

    def _resize(self, position: Position, quantity: int) -> None:
        code = position.instrument.code
        position.quantity = self.quantities[code] = quantity
        if position.instrument.is_margined:
            self._futures[code] = position
        if not quantity:
            for by_code in (self.positions, self.quantities, self._futures):
                by_code.pop(code, None)
