"""Holds a backtest to a record of what happened, and logs the orders that it gives."""

import datetime as dt
import math
from collections import Counter
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ...data.exchange.contracts import product_of
from ...wording import Message
from ..accounting.amendments import Opening, adopt, amend, charge, deposit, restate_cash, take_over
from ..accounting.broker_cash import BrokerDay, StatedCash, reconcile, take_first_balance
from ..accounting.instruments import Instruments
from ..accounting.records import Fill
from ..accounting.settlement import write_day
from ..accounting.stress import cash_needed, margin_needed
from ..accounting.terms import AccountConfig
from .assumed_fills import Fills, SentOrder, assumed_fills
from .decisions import are_alike, decision_of, is_same_reason, restore
from .order_book import Ticket
from .order_sheet import Order, order_sheet, waits
from .session import SessionSimulator

_HALF_A_CENT = 0.005
_LEFT = Message.of("paper.no_longer_traded")


@dataclass
class RecordedDay:
    """What is known of a day, whatever the simulation says."""

    fills: Fills = field(default_factory=dict)
    """By instrument, the trades that take the place of the simulated ones."""
    simulated: list[Fill] = field(default_factory=list)
    """What the simulation gave when the day was booked."""
    deposits: list[float] = field(default_factory=list)
    """Paid in after the close, or out if negative."""
    cash: float | None = None
    """The settled cash, if the day's books are closed. Then `fills` are all that traded."""
    broker_cash: float = math.nan
    """The part of that which a real broker had."""
    decision: str | None = None
    """The orders that were given that evening."""
    is_overtaken: bool = False
    """Whether the day was booked again after them, so that the strategy now sees other books."""
    sheet: list[SentOrder] | None = None
    """In a real book, the orders that were sent for the session. None in a simulated one."""
    statement: StatedCash | None = None
    """If the broker's has the day. Then `fills` are all that traded in futures."""
    adopted: Mapping[str, int] | None = None
    """The broker's futures, if they are to be taken as true."""
    opening: Opening | None = None
    """What was already held at the first close."""
    terms: AccountConfig | None = None
    """The day's terms with the broker, if they have been changed since."""
    leaving: tuple[str, ...] = ()
    """The feeds that a change of settings took from the strategy. What they hold is closed."""


Record = Mapping[dt.date, RecordedDay]


def feeds_held(record: Record, instruments: Instruments) -> list[str]:
    """Each product and spot symbol in it, whether or not the strategy trades them."""
    days = [known for day, known in record.items() if day <= instruments.market.days[-1].item()]
    codes = {code for known in days for code, fills in known.fills.items() if fills}
    codes |= {code for known in days if known.opening for code in known.opening.holdings}
    codes |= {code for known in days for code in known.adopted or ()}
    codes |= {feed for known in days for feed in known.leaving}
    return sorted({product_of(k) if instruments.is_product(product_of(k)) else k for k in codes})


class Decision(NamedTuple):
    """One evening's, with what its futures take once its orders have filled; NaN if it has none."""

    date: dt.date
    decision: str
    margin_after: float
    cash_needed_after: float


@dataclass
class ReplayLog:
    simulated: list[Fill] = field(default_factory=list)
    """The fills before any amendment, without deliveries."""
    decisions: list[Decision] = field(default_factory=list)
    """Those of the evenings for which the record has none, as are the `orders`."""
    orders: list[Order] = field(default_factory=list)
    broker_days: list[BrokerDay] = field(default_factory=list)
    departures: set[dt.date] = field(default_factory=set)
    """The days on which the record overruled other orders, fills or cash."""


@dataclass
class Replay:
    sessions: SessionSimulator
    record: Record
    log: ReplayLog

    def __post_init__(self) -> None:
        self._latest_terms = self.sessions.account.terms

    def play_day(self) -> None:
        """Simulates the next session, and then puts what is on record in its place."""
        sessions, account = self.sessions, self.sessions.account
        known = self.record.get(sessions.days[sessions.done], RecordedDay())
        account.take_terms(known.terms or self._latest_terms)
        stated = known.statement or StatedCash()
        is_real = known.sheet is not None
        linked = self._linked()
        is_first = is_real and take_first_balance(account, stated)
        sessions.trade_day(is_idle=known.sheet == [])
        self.log.simulated += (simulated := account.fills_today())
        self._amend(known, simulated, linked)
        if known.statement:
            charge(account, stated.fees)
        deposit(account, sum(known.deposits))
        sessions.deliver()
        if is_real:
            self.log.broker_days.append(reconcile(account, stated, known.deposits, is_first))
        write_day(account)
        if known.cash is not None:
            other_cash = abs(restate_cash(account, known.cash, known.broker_cash)) > _HALF_A_CENT
            if other_cash or not _are_same(simulated, known.simulated):
                self.log.departures.add(account.today)

    def today(self) -> RecordedDay:
        return self.record.get(self.sessions.account.today, RecordedDay())

    def roll_opening(self, feeds: Container[str]) -> None:
        """Futures that were held at the start in these feeds roll as if they had been ordered."""
        opening = self.today().opening
        products = map(product_of, opening.holdings if opening else ())
        self.sessions.checks.presume_main({product for product in products if product in feeds})

    def take_orders(self) -> bool:
        """Is called once the strategy has decided. Returns whether the record overruled it."""
        account, book, given = self.sessions.account, self.sessions.book, self.today().decision
        for feed in self.today().leaving:
            self._leave(feed)
        decided = decision_of(book, account.tomorrow)
        if given is None:
            self.log.orders += (orders := order_sheet(account, self.sessions.router))
            self.log.decisions.append(Decision(account.today, decided, *self._cash_after(orders)))
        elif not are_alike(given, decided):
            if not self.today().is_overtaken:
                self.log.departures.add(account.today)
            restore(given, book, account.instruments, account.tomorrow)
            return True
        return False

    def _linked(self) -> set[str]:
        """The feeds whose orders go in step with futures."""
        is_product = self.sessions.account.instruments.is_product
        links = (ticket.link.legs for ticket in self.sessions.book.live if ticket.link)
        return {leg.feed for legs in links if any(is_product(t.feed) for t in legs) for leg in legs}

    def _amend(self, known: RecordedDay, simulated: list[Fill], linked: set[str]) -> None:
        sessions, account = self.sessions, self.sessions.account
        named, is_closed = account.instruments.named, known.cash is not None
        fills: Fills = {
            fill.instrument: []
            for fill in simulated
            if is_closed or (known.statement and named(fill.instrument).is_margined)
        }
        fills |= known.fills
        if known.sheet and not is_closed:
            fills |= assumed_fills(account, known.sheet, fills, linked)
        for booking in take_over(account, known.opening) if known.opening else ():
            sessions.report(booking)
        for code, real in fills.items():
            if not _are_same(real, [fill for fill in simulated if fill.instrument == code]):
                sessions.report_real(amend(account, code, real))
        for booking in () if known.adopted is None else adopt(account, known.adopted):
            sessions.report(booking)

    def _cash_after(self, orders: Sequence[Order]) -> tuple[float, float]:
        account = self.sessions.account
        futures = [
            one for one in orders if one.flag and one.lots and not waits(one.type, one.reason)
        ]
        if not futures:
            return math.nan, math.nan
        held, named = account.held().items(), account.instruments.named
        lots = Counter({code: n for code, n in held if named(code).is_margined})
        for order in futures:
            lots[order.instrument] += order.lots if order.side == "buy" else -order.lots
        return margin_needed(account, lots), cash_needed(account, lots)

    def _leave(self, feed: str) -> None:
        """At the next close, and ahead of the orders that its proceeds may pay for."""
        account, book = self.sessions.account, self.sessions.book
        book.cancel([ticket for ticket in book.live if ticket.feed == feed])
        if is_product := account.instruments.is_product(feed):
            book.follows_main[feed] = False
        for code, held in account.held(feed).items():
            terms = {"contract": code if is_product else None, "last_day": account.tomorrow}
            book.open(Ticket(feed, -held, "close", reason=_LEFT, **terms), first=True)


def _are_same(first: Sequence[Fill], second: Sequence[Fill]) -> bool:
    ordered = (sorted(fills, key=lambda fill: fill[:-1]) for fills in (first, second))
    return len(first) == len(second) and all(
        one[:-1] == other[:-1] and is_same_reason(one.reason, other.reason)
        for one, other in zip(*ordered, strict=True)
    )
