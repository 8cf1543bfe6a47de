"""One trading account: what it holds, the margin on that, and where it stands in the day."""

import datetime as dt
import math
from bisect import bisect_left, bisect_right
from collections import Counter, deque
from collections.abc import Container, Iterable, Sequence
from copy import copy
from dataclasses import dataclass, field
from typing import Literal, Self

from ...wording import Message
from .adverse_move import AdverseMoves
from .instruments import Instrument, Instruments, MarginRate
from .ledger import Ledger, Position
from .records import Event, EventKind, Fill, Records
from .terms import AccountConfig

MarkedContract = tuple[Instrument, float, float]
"""A contract, its signed lots times its multiplier, and its settlement price."""
Sized = tuple[Instrument, float, float]
"""An instrument, with a signed quantity and its signed value."""


@dataclass
class CashAtRisk:
    """One night's 99% figure, and the cash that its futures have `taken` at each settlement."""

    needed: float
    held: list[MarkedContract]
    prices: list[float]
    """Their latest."""
    taken: list[float] = field(default_factory=list)


class Account:
    """Only the functions of this package change its `ledger`, or read it."""

    def __init__(
        self,
        instruments: Instruments,
        terms: AccountConfig,
        first_day: dt.date,
        moves: AdverseMoves,
    ) -> None:
        self.instruments, self.terms = instruments, terms
        self.ledger, self.records = Ledger(terms.cash), Records()
        self.today = self.tomorrow = self.last_settlement = first_day
        self.marked_at: Literal["open", "close"] = "close"
        # Today's lots by contract. `opened` also counts by product.
        self.traded, self.opened, self.still_open = (Counter[str]() for _ in range(3))
        self.opened_under_call = False
        self.tied_up = 0.0
        """Margin and collateral at the last settlement."""
        self.moves, self.open_figures = moves, deque[CashAtRisk]()
        self._rates: dict[tuple[str, bool, int, int], MarginRate] = {}
        products = instruments.rules.products.values()
        self._changes = sorted({day for product in products for day in product.margin_changes})

    def take_terms(self, terms: AccountConfig) -> None:
        """From now on. The starting cash and the risk-free rate stay."""
        if terms is not self.terms:
            self.terms, self._rates = terms, {}
            self.tied_up = self.margin() + self.collateral()

    def trial(self) -> Self:
        """A copy to try trades on."""
        other = copy(self)
        other.ledger, other.records = self.ledger.copy(), Records()
        counters = self.traded, self.opened, self.still_open
        other.traded, other.opened, other.still_open = map(copy, counters)
        return other

    def held(self, feed: str | None = None) -> dict[str, int]:
        """The signed positions, all or those of one feed."""
        if feed is None:
            return self.ledger.quantities.copy()
        positions = self.ledger.positions.items()
        return {code: p.quantity for code, p in positions if p.instrument.feed == feed}

    def spot_held(self) -> list[Instrument]:
        """The shares, funds and baskets in which it has a position."""
        return [position.instrument for position in self.ledger.holdings()]

    def quantity(self, code: str) -> int:
        """The signed position in one instrument."""
        return self.ledger.quantity(code)

    def value(self, feeds: Container[str]) -> float:
        """Signed, and for futures their notional."""
        return sum(p.value for p in self.ledger.positions.values() if p.instrument.feed in feeds)

    def equity(self) -> float:
        return self.ledger.cash + sum(position.value for position in self.ledger.holdings())

    def free_cash(self) -> float:
        """Overnight, in both accounts together. All of it can be in either one by the next open."""
        return self.ledger.cash - self.tied_up

    def margin(self, *changes: Sized) -> float:
        """On the larger side over all products, at the latest marks, with any `changes`."""
        return self.margin_on(_with(self.ledger.futures(), changes), self.last_settlement)

    def collateral(self, *changes: Sized) -> float:
        """The cash that stays in the share account against short sales, with any `changes`."""
        shorts = self.ledger.shorts()
        if not (shorts or any(quantity < 0 for _, quantity, _ in changes)):
            return 0.0
        longs = [
            p
            for changed, _, _ in changes
            if (p := self.ledger.positions.get(changed.code)) and p.quantity > 0
        ]
        return self.margin_on(_with(shorts + longs, changes), self.last_settlement)

    def margin_on(self, positions: Iterable[Sized], day: dt.date) -> float:
        """At the rates of that day's settlement."""
        long = short = 0.0
        for instrument, quantity, value in positions:
            share, per_lot = self.margin_rate(instrument, value < 0, day)
            if value < 0:
                short += abs(quantity) * per_lot - value * share
            else:
                long += abs(quantity) * per_lot + value * share
        return short if short > long else long

    def margin_rate(self, instrument: Instrument, short: bool, day: dt.date) -> MarginRate:
        """A coming day's is as announced."""
        changes, known_on = self._changes, self.last_settlement
        key = instrument.feed, short, bisect_right(changes, day), bisect_right(changes, known_on)
        if (rate := self._rates.get(key)) is None:
            rate = self._rates[key] = instrument.margin_rate(short, day, known_on, self.terms)
        return rate

    def cash_per_unit(self, instrument: Instrument, short: bool, price: float) -> float:
        """What opening one unit or lot ties up, and what closing it frees."""
        value = instrument.value(1, price)
        paid = 0 if instrument.is_margined else -value if short else value
        return paid + self.margin_rate(instrument, short, self.last_settlement).on(1, value)

    def fee(self, instrument: Instrument, quantity: int, price: float) -> float:
        """For a trade that is not yet booked."""
        held, fresh = self.ledger.quantity(instrument.code), self.still_open[instrument.code]
        return instrument.fee(quantity, price, held, fresh, self.today, self.terms)

    def price(self, instrument: Instrument) -> float:
        """Today's open or close, whichever the account is marked at. NaN if there is none."""
        return getattr(instrument.bars.get(self.today), self.marked_at, math.nan)

    def index(self, instrument: Instrument) -> float:
        """The `price` of a future's index."""
        return self.price(self.instruments.spot(instrument.index)) if instrument.index else math.nan

    def record(self, instrument: str, kind: EventKind, quantity: int, reason: Message) -> None:
        self.records.events.append(Event(self.today, instrument, kind, quantity, reason))

    def fills_today(self) -> list[Fill]:
        fills = self.records.fills
        return fills[bisect_left(fills, self.today, key=lambda fill: fill.date) :]


def _with(positions: Iterable[Position], changes: Sequence[Sized]) -> list[Sized]:
    if not changes:
        return [(p.instrument, p.quantity, p.value) for p in positions]
    sizes = {p.instrument: (float(p.quantity), p.value) for p in positions}
    for instrument, added, added_value in changes:
        quantity, value = sizes.get(instrument, (0, 0))
        sizes[instrument] = quantity + added, value + added_value
    return [(instrument, *size) for instrument, size in sizes.items()]
