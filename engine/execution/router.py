"""What a session will try, in which contracts and in what order. It changes nothing itself."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass

from ..accounting.instruments import Instrument, Instruments, closing_part
from ..accounting.matching import NO_PRICES, Moment, OrderPrices, prices_on_tick
from .order_book import Link, OrderBook, Roll, Ticket


@dataclass(frozen=True)
class OrderRouter:
    """For one day. Each step depends on what filled before it, so it looks again every time."""

    instruments: Instruments
    book: OrderBook
    held: Callable[[], Mapping[str, int]]
    main: Mapping[str, str]
    """Each product's main contract."""
    scales: Mapping[str, float]
    """A product's feed prices over the real ones, and a contract's as it last was the main one."""
    spot_scale: Callable[[str], float] = lambda _: 1
    """The same for a spot symbol."""

    def steps(self, moment: Moment) -> Iterator[Ticket | Link | Roll]:
        """After the auction, orders that free cash go first, so no switch is refused halfway."""
        if moment == "open" and self.book.live:
            yield from self.auction()
            at_market = _joined(ticket for ticket in self.book.due() if ticket.style == "market")
            yield from filter(self._lowers_risk, at_market)
        if moment != "session":
            rolls = [roll for roll in self.book.rolls if roll.moment == moment]
            for product in filter(self.book.follows_main.get, self.book.follows_main):
                for code, lots in self._unrolled(product).items():
                    old, new = map(self.instruments.future, (code, self.main[product]))
                    rolls.append(Roll(old, new, lots, moment))
            for roll in rolls:
                if lots := -closing_part(self.held().get(roll.old.code, 0), -roll.lots):
                    yield roll._replace(lots=lots)
        tried: set[Ticket] = set()
        while self.book.live and (waiting := [t for t in self.book.due() if t not in tried]):
            yield from sorted(_joined(waiting), key=self._lowers_risk, reverse=True)
            tried.update(waiting)

    def is_idle(self) -> bool:
        """Whether there is no order and no roll to try."""
        book = self.book
        follows_main = filter(book.follows_main.get, book.follows_main)
        return not (book.live or book.rolls or any(map(self._unrolled, follows_main)))

    def auction(self) -> list[Ticket]:
        """The orders for the opening auction. Those that take cash come first."""
        orders = (ticket for ticket in self.book.due() if ticket.style == "auction")
        return sorted(orders, key=self._lowers_risk)

    def route(self, ticket: Ticket) -> tuple[Instrument, int]:
        """What it trades next."""
        return self.routes(ticket)[0]

    def routes(self, ticket: Ticket) -> list[tuple[Instrument, int]]:
        """All that it trades. An order on a main feed first closes what has not yet rolled."""
        if ticket.feed not in self.main:
            return [(self.instruments.spot(ticket.feed), ticket.left)]
        parts, left, future = [], ticket.left, self.instruments.future
        for code, lots in ({} if ticket.contract else self._unrolled(ticket.feed)).items():
            if closing := closing_part(lots, left):
                parts.append((future(code), closing))
                left -= closing
        if left or not parts:
            parts.append((future(ticket.contract or self.main[ticket.feed]), left))
        return parts

    def legs(self, link: Link) -> list[Ticket]:
        """Those that have still to trade, in the order to send them."""
        live = (leg for leg in link.legs if leg in self.book.live)
        return sorted(live, key=self._lowers_risk, reverse=True)

    def scale(self, instrument: Instrument) -> float:
        """Prices are on the feed's scale, unless the strategy names its own contracts."""
        if instrument.feed not in self.main:
            return self.spot_scale(instrument.code)
        if not self.book.follows_main.get(instrument.feed):
            return 1
        return self.scales.get(instrument.code, self.scales[instrument.feed])

    def prices(self, ticket: Ticket, instrument: Instrument, less: float = 0) -> OrderPrices:
        """Its stop, and its limit `less` a real amount, as they are sent in that instrument."""
        if ticket.style in ("market", "close"):
            return NO_PRICES
        scale, tick = self.scale(instrument), instrument.tick
        is_stop = ticket.style in ("stop", "stop-limit")
        stop, limit = (ticket.level, ticket.limit) if is_stop else (math.nan, ticket.level)
        return prices_on_tick(stop / scale, limit / scale - less, tick, ticket.left > 0)

    def _lowers_risk(self, order: Ticket | Link) -> bool:
        if isinstance(order, Link):
            return all(map(self._lowers_risk, self.legs(order)))
        return self.held().get(self.route(order)[0].code, 0) * order.left < 0

    def _unrolled(self, product: str) -> dict[str, int]:
        """The positions in a product's contracts other than the main one."""
        main, named, held = self.main[product], self.instruments.named, self.held().items()
        return {k: n for k, n in held if k != main and n and named(k).feed == product}


def _joined(tickets: Iterable[Ticket]) -> list[Ticket | Link]:
    """A link stands where its first leg did."""
    return [*dict.fromkeys(ticket.link or ticket for ticket in tickets)]
