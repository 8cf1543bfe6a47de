"""What the account may ask of any instrument."""

import datetime as dt
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import ClassVar, Literal, NamedTuple

from ....wording import Message
from ..terms import AccountConfig
from .bars import Bars


class RejectReason(NamedTuple):
    """Why a trade cannot be made in full. Only one in the `market` may clear by tomorrow."""

    reason: Message
    kind: Literal["market", "cash", "rule"] = "market"


SizeLimit = tuple[float, RejectReason]
"""The most that may trade, without sign, and why no more."""


class MarginRate(NamedTuple):
    """A share of a position's value, plus an amount for each lot."""

    share: float = 0
    per_lot: float = 0

    def on(self, lots: float, value: float) -> float:
        return abs(value) * self.share + abs(lots) * self.per_lot


@dataclass(frozen=True, eq=False, kw_only=True)
class Instrument(ABC):
    """A future's contract, or a fund, a share or a basket. Amounts are in the market's currency."""

    is_margined: ClassVar[bool]
    """Whether it is held in the futures account: only margin is paid, and gains settle daily."""

    code: str
    feed: str
    """The name that a strategy trades it under: a contract's product, or else its code."""
    exchange: str
    decimals: int
    """Of the currency's smallest unit, to which fees are rounded."""
    tick: float
    bars: Bars
    multiplier: float = 1
    lot: int = 1
    """An order's size is a multiple of this."""
    min_units: int = 0
    """The least that an order may hold, unless it closes the position."""
    can_be_short: bool = True
    borrow_fee_pct: float = 0
    """A year, on the value of a short position."""
    index: str | None = None
    """The index that it settles on."""
    expiry: dt.date = dt.date.max
    distributions: Mapping[dt.date, float] = field(default_factory=dict)
    """Cash for each unit, by ex-date."""
    splits: Mapping[dt.date, float] = field(default_factory=dict)
    """New units for each old one, by ex-date."""

    @property
    def contract(self) -> str | None:
        """What an order on its feed must name to reach it."""
        return None if self.code == self.feed else self.code

    def value(self, quantity: float, price: float) -> float:
        """Signed: for a future, its notional."""
        return quantity * price * self.multiplier

    def whole_lots(self, size: float) -> int:
        """The largest order that the exchange takes, of at most `size` units."""
        units = int(size // self.lot) * self.lot
        return units if units >= self.min_units else 0

    def accepts(self, quantity: int, held: int) -> bool:
        """Whether an order may have that size. Odd units, as a split leaves, are sold in one go."""
        size, left = abs(quantity), held + quantity
        sheds_odd_units = quantity < 0 and size >= self.min_units and left % self.lot == 0
        return size == self.whole_lots(size) or not left or sheds_odd_units

    @abstractmethod
    def fee(
        self, quantity: int, price: float, held: int, fresh: int, day: dt.date, terms: AccountConfig
    ) -> float:
        """On a signed trade. Of the position `held`, `fresh` is today's."""

    @abstractmethod
    def fee_rate(self, price: float, day: dt.date, terms: AccountConfig) -> float:
        """The commission on an ordinary trade at `price`, as a share of its value."""

    def delivery_fee(
        self, quantity: int, price: float, day: dt.date, terms: AccountConfig
    ) -> float:
        return 0.0

    def margin_rate(
        self, short: bool, day: dt.date, known_on: dt.date, terms: AccountConfig
    ) -> MarginRate:
        """At the settlement of `day`, as far as it was announced by the evening `known_on`."""
        return MarginRate()

    @abstractmethod
    def limit_pct(self, day: dt.date) -> float:
        """How far its price may move that day, in percent. NaN if there is no limit."""

    def stress_pct(self, day: dt.date) -> float:
        """The worst move that a stress figure assumes for that day, in percent."""
        return self.limit_pct(day)

    @abstractmethod
    def max_order_lots(self, day: dt.date) -> float:
        """The most lots that one order may hold."""

    @abstractmethod
    def size_limits(
        self, side: int, held: int, opened: Mapping[str, int], day: dt.date, terms: AccountConfig
    ) -> list[SizeLimit]:
        """The rules' limits on a purchase (`side` 1) or a sale (-1).

        `opened` has the units opened earlier that day, by code and by feed.
        """


def closing_part(held: int, quantity: int) -> int:
    """The signed part of a trade that reduces a position."""
    return max(quantity, min(-held, 0)) if quantity < 0 else min(quantity, max(-held, 0))
