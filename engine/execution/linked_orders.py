"""How much of each linked order trades: the largest share that all of them can."""

import math
from bisect import bisect_left
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

from ...wording import Message
from ..accounting.account import Account
from ..accounting.instruments import Instrument, RejectReason
from ..accounting.limits import first_rejection
from ..accounting.matching import Quote
from .order_book import Link, Ticket
from .router import OrderRouter


class LinkedTrade(NamedTuple):
    ticket: Ticket
    instrument: Instrument
    quantity: int
    price: Quote


LegRejection = tuple[Instrument, RejectReason]


@dataclass(frozen=True)
class Legs:
    """A link at one moment of a session."""

    link: Link
    account: Account
    router: OrderRouter
    prices: Mapping[tuple[Ticket, str], Quote]
    """For each leg, by the instruments that it goes to."""

    def trades(self) -> tuple[list[LinkedTrade], LegRejection | None]:
        """Those to make, and what keeps them from being the whole of each leg."""
        if not self._rejection(share := Fraction(1)):
            return self._trades(share, _nearest), None
        # The share ends on a whole lot of whichever leg limits it, so each leg's lots are tried.
        counts = [math.ceil(_size(leg) / self._lot(leg)) for leg in self.link.legs]
        steps = [(self._first_refused(count), count) for count in counts if count]
        share = max(Fraction(lots - 1, count) for lots, count in steps)
        beyond = min(Fraction(lots, count) for lots, count in steps)
        return self._trades(share, _nearest), self._rejection(beyond)

    def _first_refused(self, count: int) -> int:
        def is_refused(lots: int) -> bool:
            return self._rejection(Fraction(lots, count)) is not None

        return bisect_left(range(count), True, lo=1, key=is_refused)

    def _rejection(self, share: Fraction) -> LegRejection | None:
        """A leg must have room for its share rounded up, or one that is shut would round to 0."""
        for leg in self.link.legs:
            if self._wanted(leg, share, math.ceil) > abs(leg.left):
                return self.router.route(leg)[0], RejectReason(Message.of("events.call_unmet"))
        for rounded in (math.ceil, _nearest):
            if rejection := first_rejection(
                self.account, (t[1:] for t in self._trades(share, rounded))
            ):
                return rejection
        return None

    def _trades(self, share: Fraction, rounded: Callable[[Fraction], int]) -> list[LinkedTrade]:
        trades = []
        for leg in self.router.legs(self.link):
            wanted = self._wanted(leg, share, rounded)
            for instrument, most in self.router.routes(leg):
                if (size := min(wanted, abs(most))) > 0:
                    price = self.prices[leg, instrument.code]
                    trades.append(LinkedTrade(leg, instrument, size if most > 0 else -size, price))
                    wanted -= size
        return trades

    def _wanted(self, leg: Ticket, share: Fraction, rounded: Callable[[Fraction], int]) -> int:
        """Without sign, and less what a margin call has traded in its place."""
        size, lot = _size(leg), self._lot(leg)
        done = sum(min(lots, forced.traded) for forced, lots in leg.superseded)
        return min(rounded(share * size / lot) * lot, size) - done

    def _lot(self, leg: Ticket) -> int:
        return self.router.route(leg)[0].lot


def _size(leg: Ticket) -> int:
    return abs(leg.left) + sum(lots for _, lots in leg.superseded)


def _nearest(lots: Fraction) -> int:
    return math.floor(lots + Fraction(1, 2))
