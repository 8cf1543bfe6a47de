"""The orders and rolls that wait to trade, and the links by which they start and end."""

import datetime as dt
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from ...data import InputError
from ...wording import Message
from ..accounting.instruments import Instrument, closing_part
from ..accounting.matching import Style

ORDER, MARGIN_CALL = Message.of("events.order"), Message.of("events.margin_call")
ROLL_STYLES: dict[str, Style] = {"open": "market", "close": "close"}
# The last three are the kinds of rejection.
FinalStatus = Literal["filled", "cancelled", "lapsed", "market", "cash", "rule"]


class Trail(NamedTuple):
    """How far a stop keeps from the best close: on the feed's scale, or as a share of it."""

    amount: float
    share: float


@dataclass(eq=False)
class Ticket:
    """An order as the broker works it."""

    feed: str
    left: int
    """Signed, and still to trade."""
    style: Style = "market"
    level: float = math.nan
    """The stop price, or else the limit, on the feed's scale."""
    contract: str | None = None
    reason: Message = ORDER
    last_day: dt.date = dt.date.max
    trim: bool = False
    """Buy as much of a holding as cash allows, rather than all or nothing."""
    first_day: dt.date = dt.date.min
    """`date.max` while it waits to be transmitted, or for its parent."""
    children: list["Ticket"] = field(default_factory=list)
    oco_siblings: list["Ticket"] = field(default_factory=list)
    """One cancels the other: those that end when this one trades or ends."""
    is_child: bool = False
    traded: int = 0
    blocked_on: dt.date | None = None
    link: "Link | None" = None
    superseded: list[tuple["Ticket", int]] = field(default_factory=list)
    """A margin call's trades that took its place, each with the lots that it took."""
    limit: float = math.nan
    """A stop-limit order's, on the feed's scale."""
    trail: Trail | None = None

    def follow(self, close: float) -> None:
        """A trailing stop comes after a close, on the feed's scale, and never goes back."""
        if self.trail:
            distance = self.trail.amount + self.trail.share * close
            nearer, side = (min, 1) if self.left > 0 else (max, -1)
            level = nearer(self.level, close + side * distance)
            self.level, self.limit = level, self.limit + (level - self.level)

    def trigger(self) -> None:
        """Its stop was reached, so it goes on as the order that the stop held back."""
        self.style = "limit" if self.style == "stop-limit" else "market"
        self.level, self.trail = self.limit if self.style == "limit" else self.level, None


@dataclass(eq=False)
class Link:
    """Orders that trade at one moment, each the same share of its size."""

    legs: list[Ticket]


class Roll(NamedTuple):
    old: Instrument
    new: Instrument
    lots: int
    """Signed as the position is."""
    moment: Literal["open", "close"]


@dataclass
class OrderBook:
    today: dt.date
    on_open: Callable[[Ticket], None]
    on_end: Callable[[Ticket, FinalStatus], None]
    live: list[Ticket] = field(default_factory=list)
    rolls: list[Roll] = field(default_factory=list)
    follows_main: dict[str, bool] = field(default_factory=dict)
    """For each product traded so far, whether its orders go to the main contract."""

    def open(self, ticket: Ticket, first: bool = False) -> None:
        self.live.insert(0 if first else len(self.live), ticket)
        self.on_open(ticket)

    def add(
        self, ticket: Ticket, parent: Ticket | None, oco: Ticket | None, transmit: bool
    ) -> None:
        """A child waits for its parent, and an untransmitted parent for its last child."""
        self.open(ticket)
        if parent or not transmit:
            ticket.first_day, ticket.is_child = dt.date.max, bool(parent)
        if parent and parent not in self.live:
            return self.end(ticket, "rule")
        ticket.oco_siblings += parent.children if parent else []
        if oco and oco in self.live:
            ticket.oco_siblings += [oco, *oco.oco_siblings]
        for other in ticket.oco_siblings:
            other.oco_siblings.append(ticket)
        if parent:
            parent.children.append(ticket)
            if transmit and not parent.is_child:
                parent.first_day = dt.date.min

    def link(self, tickets: Iterable[Ticket]) -> None:
        """Joins them, and any that they are linked to. If one has ended, so do the others."""
        legs = [*dict.fromkeys(leg for t in tickets for leg in (t.link.legs if t.link else [t]))]
        if {leg.style for leg in legs} not in (set(), {"market"}, {"close"}):
            raise InputError("Linked orders must all be Market orders, or all be Close orders.")
        if any(leg.first_day > self.today for leg in legs):
            raise InputError("An order that waits for a parent or a child cannot be linked.")
        link = Link([leg for leg in legs if leg.left])
        for leg in link.legs:
            leg.link = link if len(link.legs) > 1 else None
        if any(leg not in self.live for leg in link.legs):
            self.cancel(link.legs)

    def due(self) -> list[Ticket]:
        return [ticket for ticket in self.live if ticket.first_day <= self.today]

    def overdue(self) -> list[Ticket]:
        return [ticket for ticket in self.live if ticket.last_day < self.today]

    def force(self, instrument: Instrument, quantity: int) -> None:
        """A margin call's trade goes first. The strategy's orders like it shrink by as much."""
        terms = {"contract": instrument.contract, "reason": MARGIN_CALL, "last_day": self.today}
        forced = Ticket(instrument.feed, quantity, **terms)
        for ticket in self.due():
            is_alike = ticket.feed == instrument.feed and ticket.contract in (None, instrument.code)
            if is_alike and (taken := closing_part(-quantity, ticket.left)):
                ticket.superseded = [*ticket.superseded, (forced, abs(taken))]
                # Its other legs now follow a trade that is good for today only.
                for leg in ticket.link.legs if ticket.link else ():
                    leg.last_day = self.today
                self.resize(ticket, ticket.left - taken)
        self.open(forced, first=True)

    def split(self, spot: Instrument, ratio: float, old: int, new: int) -> None:
        """Turns its orders into new units. One that sold all `old` units sells all the `new`."""
        for ticket in [ticket for ticket in self.live if ticket.feed == spot.code]:
            whole = int(round(ticket.left * ratio, 6) / spot.lot) * spot.lot
            self.resize(ticket, -new if ticket.left == -old else whole)

    def fill(self, ticket: Ticket, quantity: int) -> None:
        ticket.left -= quantity
        ticket.traded += abs(quantity)
        if not ticket.left:
            self.end(ticket, "filled")
        self.cancel(ticket.oco_siblings)

    def end(self, ticket: Ticket, ending: FinalStatus) -> None:
        """Its children take over as much as it traded, or lapse with it if that was nothing."""
        if ticket not in self.live:
            return
        self.live.remove(ticket)
        self.on_end(ticket, ending)
        self.cancel(ticket.oco_siblings + ([] if ticket.traded else ticket.children))
        self.cancel(ticket.link.legs if ticket.link and ticket.left else ())
        for child in ticket.children:
            child.left = max(-ticket.traded, min(ticket.traded, child.left))
            child.first_day = self.today + dt.timedelta(days=child.style != "close")

    def cancel(self, tickets: Iterable[Ticket]) -> None:
        for ticket in list(tickets):
            self.end(ticket, "cancelled")

    def dry_run(self, day: dt.date) -> "OrderBook":
        """A copy to try `day` on, which notifies nobody."""
        copies = {ticket: replace(ticket) for ticket in self.live}
        for copy in copies.values():
            copy.children = [copies[ticket] for ticket in copy.children if ticket in copies]
            copy.oco_siblings = [copies[ticket] for ticket in copy.oco_siblings if ticket in copies]
        for link in {ticket.link for ticket in self.live if ticket.link}:
            copied = Link([copies[leg] for leg in link.legs if leg in copies])
            for leg in copied.legs:
                leg.link = copied
        live, rolls = [*copies.values()], self.rolls
        return OrderBook(day, lambda _: None, lambda *_: None, live, rolls, self.follows_main)

    def resize(self, ticket: Ticket, left: int) -> None:
        ticket.left = left
        if not left:
            self.end(ticket, "cancelled")
