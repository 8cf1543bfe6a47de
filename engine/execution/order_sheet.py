"""The next session's orders as a trader would send them: real contracts, real prices."""

import datetime as dt
import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Hashable
from dataclasses import replace
from fractions import Fraction
from itertools import accumulate
from typing import Literal, NamedTuple

from ...wording import Message
from ..accounting.account import Account
from ..accounting.instruments import Instrument, closing_part
from ..accounting.margin_call import forced_trades
from ..accounting.matching import NO_PRICES, OrderPrices, Style
from .order_book import ROLL_STYLES, Link, Roll, Ticket
from .pre_trade import PreTradeChecks
from .router import OrderRouter

_FLAGS = {"speculative": "speculation", "hedge": "hedge"}
_CONDITIONS = ("events.follows_entry", "events.linked")


class Order(NamedTuple):
    date: dt.date
    """The close at which it was decided."""
    session: dt.date
    instrument: str
    side: Literal["buy", "sell"]
    effect: Literal["open", "close"]
    lots: int
    """For a holding, units. 0 if the exchange would refuse it; then `reason` says why."""
    type: Style
    limit: float
    """The limit, or else the stop price; NaN if it has neither."""
    reason: Message
    stop_price: float
    exchange: str
    flag: str
    price: float
    """The limit to send it with."""
    amount: float
    """Its value at the last close."""
    linked: str = ""
    """The places in the list, from 0, of the orders that it goes with."""


def waits(style: str, reason: Message | None) -> bool:
    """Whether an order hangs on a stop price, or on what becomes of another order."""
    while reason and reason.code not in _CONDITIONS:
        reason = reason.values.get("reason")
    return bool(reason) or style in ("stop", "stop-limit")


def order_sheet(account: Account, today: OrderRouter) -> list[Order]:
    """Follows tomorrow's router through a day on which each order fills, if the rules let it."""
    sheet = _Sheet(account, today)
    for moment in ("open", "close"):
        for step in sheet.router.steps(moment):
            if isinstance(step, Roll):
                sheet.add_roll(step)
                continue
            tickets = sheet.router.legs(step) if isinstance(step, Link) else [step]
            sheet.add_tickets([t for t in tickets if (t.style == "close") == (moment == "close")])
    return sheet.linked_orders()


class _Sheet:
    def __init__(self, account: Account, today: OrderRouter) -> None:
        self._account, self._checks = account, PreTradeChecks(account)
        book = today.book.dry_run(account.tomorrow)
        main, scales = dict(today.main), dict(today.scales)
        for name in filter(book.follows_main.get, book.follows_main):
            main[name], change = account.instruments.main_after(name, account.today)
            scales[main[name]] = scales[name] * change
        book.cancel(book.overdue())
        for trade in forced_trades(account):
            book.force(*trade)
        self.router = replace(
            today, book=book, held=lambda: self._checks.held, main=main, scales=scales
        )
        self._due, self._orders = {*book.due()}, list[Order]()
        self._places = defaultdict[Hashable, list[int]](list)
        self._pairs: list[tuple[Hashable, Hashable]] = [
            (ticket, other)
            for ticket in book.live
            for other in (*ticket.oco_siblings, *ticket.children, *_other_legs(ticket))
        ]

    def add_roll(self, roll: Roll) -> None:
        """A pair of orders at a time, so that the position is never far from its size."""
        style, side = ROLL_STYLES[roll.moment], 1 if roll.lots > 0 else -1
        leaving = Message.of("events.roll_to", contract=roll.new.code)
        entering = Message.of("events.roll_from", contract=roll.old.code)
        lots, cause = self._checks.allowed(roll.new, roll.lots)
        for size in _slices(abs(lots), roll.new.max_order_lots(self._account.tomorrow), 1):
            self._pairs.append(pair := (object(), object()))
            self._add(pair[0], roll.old, -side * size, style, leaving)
            self._add(pair[1], roll.new, side * size, style, entering)
        if cause:
            self._hold_back(roll.new, roll.lots - lots, style, entering, cause)

    def add_tickets(self, tickets: list[Ticket]) -> None:
        """One order, or the legs of a link, which the rules cut by the same share."""
        trial, cuts = self._checks.copy(), list[tuple[Fraction, Message]]()
        for ticket in tickets if len(tickets) > 1 else ():
            for instrument, wanted in self.router.routes(ticket):
                quantity, cause = trial.allowed(instrument, wanted)
                trial.count(instrument, quantity)
                if cause:
                    why = Message.of(
                        "events.leg_blocked", instrument=instrument.code, obstacle=cause
                    )
                    cuts.append((1 - Fraction(wanted - quantity, ticket.left), why))
        reasons = [*map(self._reason, tickets)]
        for ticket, reason in zip(tickets, reasons, strict=True):
            ticket.link = None
            if cuts:
                self._cut(ticket, *min(cuts, key=lambda cut: cut[0]))
            self._add_ticket(ticket, reason)

    def linked_orders(self) -> list[Order]:
        """Of two linked orders in several rows, the rows for the same share name each other."""
        links = defaultdict[int, set[int]](set)
        for pair in self._pairs:
            legs = [*map(self._ends, pair)]
            for share in {share for ends in legs for share in ends} if all(legs) else ():
                one, other = (
                    self._places[key][bisect_left(ends, share)]
                    for key, ends in zip(pair, legs, strict=True)
                )
                links[one].add(other)
                links[other].add(one)
        return [
            order._replace(linked=" ".join(map(str, sorted(links[place]))))
            for place, order in enumerate(self._orders)
        ]

    def _ends(self, key: Hashable) -> list[float]:
        """The share of an order that is sent by the end of each of its rows."""
        sent = [*accumulate(self._orders[place].lots for place in self._places[key])]
        return [lots / sent[-1] for lots in sent]

    def _reason(self, ticket: Ticket) -> Message:
        reason = ticket.reason
        if ticket.trail:
            reason = Message.of("events.trailing", reason=reason)
        if ticket not in self._due:
            reason = Message.of("events.follows_entry", reason=reason)
        if ticket.link:
            others = (self.router.route(leg)[0].code for leg in _other_legs(ticket))
            reason = Message.of("events.in_step", reason=reason, others=[*dict.fromkeys(others)])
        return Message.of("events.linked", reason=reason) if ticket.oco_siblings else reason

    def _cut(self, ticket: Ticket, share: Fraction, cause: Message) -> None:
        instrument = self.router.route(ticket)[0]
        kept = int(share * ticket.left / instrument.lot) * instrument.lot
        self._hold_back(instrument, ticket.left - kept, ticket.style, ticket.reason, cause)
        ticket.left = kept
        if not kept:
            self.router.book.end(ticket, "rule")

    def _add_ticket(self, ticket: Ticket, reason: Message) -> None:
        router, before = self.router, self._checks
        if ticket.oco_siblings:
            # Only one of a linked group trades, so each is listed, from the same position.
            ticket.oco_siblings, self._checks = [], before.copy()
        while ticket in router.book.live:
            instrument, wanted = router.route(ticket)
            order_prices, why = router.prices(ticket, instrument), reason
            if ticket.style == "stop-limit":
                why = Message.of("events.after_stop", reason=reason, stop=order_prices.stop)
            quantity, cause = self._checks.allowed(instrument, wanted)
            if beyond := self._checks.beyond_limits(instrument, wanted, order_prices):
                quantity, cause = 0, beyond
            self._add(ticket, instrument, quantity, ticket.style, why, order_prices)
            router.book.fill(ticket, quantity)
            if cause:
                self._hold_back(instrument, ticket.left, ticket.style, ticket.reason, cause)
                router.book.end(ticket, "rule")
        self._checks = before

    def _add(
        self,
        key: Hashable,
        instrument: Instrument,
        quantity: int,
        style: Style,
        reason: Message,
        order_prices: OrderPrices = NO_PRICES,
    ) -> None:
        """A trade through zero is two orders, since the exchange wants each marked."""
        rules, side = self._checks, 1 if quantity > 0 else -1
        closing = abs(closing_part(rules.held[instrument.code], quantity))
        row = self._row(instrument, side, style, reason)._replace(
            limit=order_prices.stop if style == "stop" else order_prices.limit,
            stop_price=order_prices.stop,
            price=rules.price(instrument, side, style, order_prices),
        )
        worth = rules.last_prices(instrument)[0] * instrument.multiplier
        for effect, size in (("close", closing), ("open", abs(quantity) - closing)):
            for lots in _slices(
                size, instrument.max_order_lots(self._account.tomorrow), instrument.lot
            ):
                self._places[key].append(len(self._orders))
                self._orders.append(
                    row._replace(effect=effect, lots=lots, amount=round(lots * worth, 2))
                )
        rules.count(instrument, quantity)

    def _hold_back(
        self, instrument: Instrument, quantity: int, style: Style, reason: Message, why: Message
    ) -> None:
        message = Message.of(
            "sheet.held_back",
            action=Message("sheet.buying" if quantity > 0 else "sheet.selling"),
            lots=abs(quantity),
            instrument=instrument.code,
            reason=reason,
            obstacle=why,
        )
        self._orders.append(self._row(instrument, quantity, style, message))

    def _row(self, instrument: Instrument, side: int, style: Style, reason: Message) -> Order:
        account = self._account
        return Order(
            date=account.today,
            session=account.tomorrow,
            instrument=instrument.code,
            side="buy" if side > 0 else "sell",
            effect="open",
            lots=0,
            type=style,
            limit=math.nan,
            reason=reason,
            stop_price=math.nan,
            exchange=instrument.exchange,
            flag=_FLAGS[account.terms.kind] if instrument.is_margined else "",
            price=math.nan,
            amount=math.nan,
        )


def _other_legs(ticket: Ticket) -> list[Ticket]:
    return [leg for leg in ticket.link.legs if leg is not ticket] if ticket.link else []


def _slices(size: int, most_lots: float, lot: int) -> list[int]:
    """Full orders, and then the rest, with any odd units."""
    most = int(max(min(most_lots, size), 1)) * lot
    return [most] * (size // most) + [size % most] * bool(size % most)
