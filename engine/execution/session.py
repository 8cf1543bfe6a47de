"""Trading days at the broker: what the router lists is tried against each day's bars."""

import math
from collections.abc import Collection, Iterable, Mapping
from functools import cache, partial
from typing import Protocol

from ...wording import Message
from ..accounting import settlement
from ..accounting.account import Account
from ..accounting.instruments import Instrument, RejectReason, closing_part, feed_scales
from ..accounting.limits import affordable, freeze_cash, tradable
from ..accounting.margin_call import forced_trades
from ..accounting.matching import (
    MOMENTS,
    NO_PRICES,
    Moment,
    OrderPrices,
    Quote,
    Style,
    quote,
    triggers,
)
from ..accounting.trades import BookedTrade, book_split, execute
from .linked_orders import Legs
from .order_book import MARGIN_CALL, ROLL_STYLES, FinalStatus, Link, OrderBook, Roll, Ticket
from .order_checks import OrderChecks
from .router import OrderRouter

_NO_PRICE = RejectReason(Message.of("events.no_price"))
_NOT_A_MEMBER = RejectReason(Message.of("top_k.not_a_member"), "rule")


class Listener(Protocol):
    """Keeps the strategy informed. `scale` takes a real price to the feed's."""

    def opened(self, ticket: Ticket) -> None: ...

    def filled(self, ticket: Ticket, booking: BookedTrade, scale: float) -> None: ...

    def moved(self, ticket: Ticket) -> None: ...

    def ended(self, ticket: Ticket, ending: FinalStatus) -> None: ...

    def carried(self, booking: BookedTrade) -> None: ...

    def split(self, spot: Instrument, added_units: int, scale: float) -> None: ...


class SessionSimulator:
    """Works an order book against an account, from the market's day number `first` on.

    `feeds` are the strategy's, and `products` any others whose contracts the account holds.
    """

    def __init__(
        self,
        account: Account,
        feeds: Collection[str],
        first: int,
        listener: Listener,
        products: Iterable[str] = (),
    ) -> None:
        self.account, self._listener, market = account, listener, account.instruments.market
        self.book, self.done = OrderBook(account.today, listener.opened, listener.ended), 0
        self.router = OrderRouter(account.instruments, self.book, account.held, {}, {}, self.scale)
        self.days = market.days[first:].tolist()
        self._tomorrows = market.calendar.shift(market.days[first:], 1).tolist()
        self._risk_free = [0, *account.terms.risk_free(market)[first + 1 :].tolist()]
        self._first, self._number = first, 0
        self._scales = cache(partial(feed_scales, market, first=first))
        products = filter(account.instruments.is_product, [*feeds, *products])
        self._mains = {name: market.main(name)["contract"][first:].tolist() for name in products}
        self.checks = OrderChecks(account, self.book, feeds, self._mains)

    def row(self) -> int:
        """Today's position in the market's days."""
        return self._first + self._number

    def scale(self, feed: str) -> float:
        """Today's prices on a feed, over the real ones."""
        return self._scales(feed).item(self._number)

    def instrument_of(self, feed: str) -> Instrument | None:
        """A spot symbol's, or a product's main contract. None for a product that has none yet."""
        instruments = self.account.instruments
        if feed not in self._mains:
            return instruments.spot(feed)
        contract = self._mains[feed][self._number]
        return instruments.future(contract) if contract else None

    def trade_day(self, is_idle: bool = False) -> None:
        """The next day, all but its settlement. On an idle one no order reaches the market."""
        self.done += 1
        self._number = self.done - 1
        self._begin_day(self._number, is_idle)
        if is_idle:
            settlement.mark(self.account, "close")
            for ticket in self.book.live:
                ticket.blocked_on = self.account.today
        else:
            self._trade()
        self.book.rolls = []
        for ticket in self.book.due():
            self._review(ticket)

    def settle(self) -> None:
        self.deliver()
        settlement.write_day(self.account)

    def deliver(self) -> None:
        for delivery in settlement.settle(self.account):
            self.report(delivery)

    def report(self, booking: BookedTrade) -> None:
        """Notifies the strategy of a trade that it did not order."""
        if not booking.quantity:
            return self._listener.carried(booking)
        self.book.open(ticket := Ticket(booking.instrument.feed, booking.quantity))
        self._fill(ticket, booking)

    def report_real(self, booking: BookedTrade) -> None:
        """What really traded beyond the simulation first fills the orders that are still live."""
        for ticket in self.book.due():
            size = closing_part(-ticket.left, booking.quantity)
            is_live = size and ticket in self.book.live
            if is_live and self.router.route(ticket)[0].code == booking.instrument.code:
                self._fill(ticket, booking._replace(quantity=size))
                booking = booking._replace(quantity=booking.quantity - size, fee=0, realised=0)
        self.report(booking)

    def _begin_day(self, number: int, is_idle: bool) -> None:
        account, book, day = self.account, self.book, self.days[number]
        main = {product: contracts[number] for product, contracts in self._mains.items()}
        scales = {product: self.scale(product) for product in main}
        scales = {**self.router.scales, **scales, **{main[name]: scales[name] for name in main}}
        self.router = OrderRouter(account.instruments, book, account.held, main, scales, self.scale)
        book.today = day
        forced = [] if is_idle else forced_trades(account)
        settlement.begin_day(account, day, self._tomorrows[number], self._risk_free[number])
        for ticket in book.overdue():
            self._lapse(ticket)
        for instrument, quantity in forced:
            account.record(instrument.code, "forced", quantity, MARGIN_CALL)
            book.force(instrument, quantity)
        self._split()
        for ticket in filter(self.checks.opens_non_member, book.due()):
            self._block({ticket: False}, ticket.feed, _NOT_A_MEMBER)

    def _split(self) -> None:
        """Only what is held or ordered, so a day's work does not grow with the universe."""
        account, book = self.account, self.book
        held = account.spot_held()
        ordered = [account.instruments.spot(t.feed) for t in book.live if t.feed not in self._mains]
        for spot in dict.fromkeys(held + ordered):
            if ratio := spot.splits.get(account.today):
                old, new = book_split(account, spot, ratio)
                book.split(spot, ratio, old, new)
                self._listener.split(spot, new - old, self.scale(spot.code))

    def _trade(self) -> None:
        if self.router.is_idle():
            settlement.mark(self.account, "open")
            return settlement.mark(self.account, "close")
        self._fund_auction()
        for moment in MOMENTS:
            if moment != "session":
                settlement.mark(self.account, moment)
            for step in self.router.steps(moment):
                if isinstance(step, Roll):
                    self._roll(step)
                elif isinstance(step, Link):
                    self._work_legs(step, moment)
                else:
                    self._work(step, moment)

    def _fund_auction(self) -> None:
        """Cash is frozen for each auction order at its limit, before anything has traded."""
        orders = self.router.auction()
        trial = self.account.trial() if orders else self.account
        for ticket in orders:
            instrument, wanted = self.router.route(ticket)
            limit = self._prices(ticket, instrument).limit
            funded, lacking = freeze_cash(trial, instrument, wanted, limit, ticket.trim)
            if lacking and funded:
                reason = Message.of("events.ends", obstacle=lacking.reason)
                self.account.record(instrument.code, "partial", wanted - funded, reason)
                self.book.resize(ticket, ticket.left - wanted + funded)
            elif lacking:
                self._block({ticket: False}, instrument.code, lacking)

    def _work(self, ticket: Ticket, moment: Moment) -> None:
        account = self.account
        while ticket in self.book.live and ticket.blocked_on != account.today:
            instrument, wanted = self.router.route(ticket)
            order_prices = self._prices(ticket, instrument)
            if not (price := self._quote(instrument, wanted, moment, ticket.style, order_prices)):
                return
            quantity, rejection = tradable(account, instrument, wanted, price)
            quantity, lacking = affordable(account, instrument, quantity, price, ticket.trim)
            if quantity:
                self._execute(ticket, instrument, quantity, price)
            if rejection := lacking or rejection:
                self._block({ticket: bool(quantity)}, instrument.code, rejection)

    def _work_legs(self, link: Link, moment: Moment) -> None:
        """At the open if all of them can trade there, and else at the close."""
        legs, style = self.router.legs(link), ROLL_STYLES.get(moment)
        if not (legs and style) or legs[0].blocked_on == self.account.today:
            return
        routes = [(leg, *route) for leg in legs for route in self.router.routes(leg)]
        prices = {(leg, to.code): self._quote(to, size, moment, style) for leg, to, size in routes}
        unpriced = [code for (_, code), price in prices.items() if not price]
        calls = [
            forced for leg in link.legs for forced, _ in leg.superseded if forced in self.book.live
        ]
        if moment == "open" and (unpriced or calls or legs[0].style == "close"):
            return
        if unpriced:
            return self._block(dict.fromkeys(legs, False), unpriced[0], _NO_PRICE)
        priced = {key: price for key, price in prices.items() if price}
        trades, rejected = Legs(link, self.account, self.router, priced).trades()
        for trade in trades:
            if trade.ticket in self.book.live:
                self._execute(*trade)
        if rejected:
            traded = {trade.ticket for trade in trades}
            left = {leg: leg in traded for leg in self.router.legs(link)}
            self._block(left, rejected[0].code, rejected[1])

    def _execute(self, ticket: Ticket, instrument: Instrument, quantity: int, price: Quote) -> None:
        account = self.account
        if ticket.style != "close" and math.isnan(instrument.bars[account.today].open):
            account.record(instrument.code, "data", quantity, Message.of("events.no_open"))
        self._fill(ticket, execute(account, instrument, quantity, price, ticket.reason))

    def _roll(self, roll: Roll) -> None:
        """As many lots as both legs can trade. Cash never stops a roll."""
        account, (old, new, wanted, moment) = self.account, roll
        out = self._quote(old, -wanted, moment, ROLL_STYLES[moment])
        into = self._quote(new, wanted, moment, ROLL_STYLES[moment])
        lots, rejection = 0, RejectReason(Message.of("events.no_leg_price"))
        if out and into:
            legs = tradable(account, old, -wanted, out), tradable(account, new, wanted, into)
            allowed, rejection = min(legs, key=lambda leg: abs(leg[0]))
            lots = int(math.copysign(allowed, wanted))
        if rejection:
            reason = Message.of("events.roll_blocked", obstacle=rejection.reason)
            account.record(old.code, "partial" if lots else "refused", lots - wanted, reason)
        if lots and out and into:
            for leg in ((old, -lots, out), (new, lots, into)):
                self._listener.carried(execute(account, *leg, Message.of("events.roll")))

    def _quote(
        self,
        instrument: Instrument,
        size: int,
        at: Moment,
        style: Style,
        order_prices: OrderPrices = NO_PRICES,
    ) -> Quote | None:
        bar, slippage = instrument.bars.get(self.account.today), self.account.terms.slippage_ticks
        return bar and quote(bar, at, style, size > 0, order_prices, instrument.tick, slippage)

    def _prices(self, ticket: Ticket, instrument: Instrument) -> OrderPrices:
        """A distribution lowers the exchange's reference price, and so an auction's limit."""
        gap, day = 0.0, self.account.today
        if ticket.style == "auction":
            gap = instrument.distributions.get(day, 0) / instrument.splits.get(day, 1)
        return self.router.prices(ticket, instrument, gap)

    def _fill(self, ticket: Ticket, booking: BookedTrade) -> None:
        self._listener.filled(ticket, booking, self.router.scale(booking.instrument))
        self.book.fill(ticket, booking.quantity)

    def _block(self, tickets: Mapping[Ticket, bool], code: str, rejection: RejectReason) -> None:
        """An order, or linked ones, each with whether it traded in part. `code` met `rejection`."""
        account = self.account
        lasts = all(t.last_day > account.today and t.style != "auction" for t in tickets)
        carries = rejection.kind == "market" and account.terms.unfilled == "carry" and lasts
        outcome = "events.carries_over" if carries else "events.ends"
        linked = Message.of("events.leg_blocked", instrument=code, obstacle=rejection.reason)
        codes = {ticket: self.router.route(ticket)[0].code for ticket in tickets}
        for ticket, partly in tickets.items():
            cause = linked if ticket.link and codes[ticket] != code else rejection.reason
            reason = Message.of(outcome, obstacle=cause)
            account.record(codes[ticket], "partial" if partly else "refused", ticket.left, reason)
            ticket.blocked_on = account.today
        for ticket in sorted(tickets, key=lambda ticket: codes[ticket] != code):
            if not carries:
                self.book.end(ticket, rejection.kind)
            elif ticket.style == "stop":
                ticket.trigger()

    def _review(self, ticket: Ticket) -> None:
        """After the close: why an order did not trade, and whether it lives on."""
        if ticket not in self.book.live:
            return
        instrument, today = self.router.route(ticket)[0], self.account.today
        if ticket.style in ("market", "close") and ticket.blocked_on != today:
            self._block({ticket: False}, instrument.code, _NO_PRICE)
        expired = ticket.contract and instrument.expiry <= today
        if expired or ticket.style == "auction" or ticket.last_day <= today:
            self._lapse(ticket)
        elif ticket.style in ("stop", "stop-limit") and (bar := instrument.bars.get(today)):
            stop = self.router.prices(ticket, instrument).stop
            if bar.close > 0:
                ticket.follow(bar.close * self.router.scale(instrument))
            if ticket.style == "stop-limit" and triggers(bar, ticket.left > 0, stop):
                ticket.trigger()
            self._listener.moved(ticket)

    def _lapse(self, ticket: Ticket) -> None:
        if ticket in self.book.live:
            code = self.router.route(ticket)[0].code
            self.account.record(code, "lapsed", ticket.left, Message.of("events.lapsed"))
            self.book.end(ticket, "lapsed")
