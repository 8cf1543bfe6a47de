"""Holds a backtest to a record of what happened, and logs the orders that it gives."""

import datetime as dt
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field

from ...data import Message, product_of
from ..accounting.amendments import Opening, amend, charge, deposit, restate_cash, take_over
from ..accounting.instruments import Future, Instruments
from ..accounting.records import Fill
from ..accounting.terms import Terms
from .decisions import are_alike, decision_of, is_same_reason, restore
from .order_book import Ticket
from .order_sheet import Order, order_sheet
from .session import Sessions

_HALF_A_FEN = 0.005
_LEFT = Message.of("paper.no_longer_traded")


@dataclass
class RecordedDay:
    """What is known of a day, whatever the simulation says."""

    fills: dict[str, list[Fill]] = field(default_factory=dict)
    """By instrument, the trades that take the place of the simulated ones."""
    simulated: list[Fill] = field(default_factory=list)
    """What the simulation gave when the day was booked."""
    deposit: float = 0
    """Paid in after the close, or out if negative."""
    cash: float | None = None
    """The settled cash, if the day's books are closed. Then `fills` are all that traded."""
    decision: str | None = None
    """The orders that were given that evening."""
    is_overtaken: bool = False
    """Whether the day was booked again after them, so that the strategy now sees other books."""
    charges: float | None = None
    """If a broker's statement has the day, its fees besides those of trades.

    Then `fills` are all that traded in futures.
    """
    opening: Opening | None = None
    """What was already held at the first close."""
    terms: Terms | None = None
    """The day's terms with the broker, if they have been changed since."""
    leaving: tuple[str, ...] = ()
    """The feeds that a change of settings took from the strategy. What they hold is closed."""


Record = Mapping[dt.date, RecordedDay]


def feeds_held(record: Record, instruments: Instruments) -> list[str]:
    """Each product and spot symbol in it, whether or not the strategy trades them."""
    days = [known for day, known in record.items() if day <= instruments.market.days[-1].item()]
    codes = {code for known in days for code, fills in known.fills.items() if fills}
    codes |= {code for known in days if known.opening for code in known.opening.holdings}
    codes |= {feed for known in days for feed in known.leaving}
    return sorted({product_of(k) if instruments.is_product(product_of(k)) else k for k in codes})


@dataclass
class Log:
    simulated: list[Fill] = field(default_factory=list)
    """The fills before any amendment, without deliveries."""
    decisions: dict[dt.date, str] = field(default_factory=dict)
    """Those of the evenings for which the record has none, as are the `orders`."""
    orders: list[Order] = field(default_factory=list)
    departures: set[dt.date] = field(default_factory=set)
    """The days on which the record overruled other orders, fills or cash."""


@dataclass
class Replay:
    sessions: Sessions
    record: Record
    log: Log

    def __post_init__(self) -> None:
        self._latest_terms = self.sessions.account.terms

    def begin(self, day: dt.date) -> None:
        known = self.record.get(day)
        self.sessions.account.take_terms((known and known.terms) or self._latest_terms)

    def today(self) -> RecordedDay:
        return self.record.get(self.sessions.account.today, RecordedDay())

    def roll_opening(self, feeds: Container[str]) -> None:
        """Futures that were held at the start in these feeds roll as if they had been ordered."""
        opening = self.today().opening
        products = map(product_of, opening.holdings if opening else ())
        self.sessions.presume_main({product for product in products if product in feeds})

    def settle(self) -> None:
        account, known = self.sessions.account, self.today()
        simulated = account.fills_today()
        self.log.simulated += simulated
        for booking in take_over(account, known.opening) if known.opening else ():
            self.sessions.report(booking)
        is_stated, named = known.charges is not None, account.instruments.named
        closed = [
            fill.instrument
            for fill in simulated
            if known.cash is not None or (is_stated and isinstance(named(fill.instrument), Future))
        ]
        for code in dict.fromkeys([*closed, *known.fills]):
            fills = known.fills.get(code, [])
            if not _are_same(fills, [f for f in simulated if f.instrument == code]):
                self.sessions.report_real(amend(account, code, fills))
        if known.charges is not None:
            charge(account, known.charges)
        deposit(account, known.deposit)
        self.sessions.settle()
        if known.cash is not None:
            other_cash = abs(restate_cash(account, known.cash)) > _HALF_A_FEN
            if other_cash or not _are_same(simulated, known.simulated):
                self.log.departures.add(account.today)

    def take_orders(self) -> bool:
        """Is called once the strategy has decided. Returns whether the record overruled it."""
        account, book, given = self.sessions.account, self.sessions.book, self.today().decision
        for feed in self.today().leaving:
            self._leave(feed)
        decided = decision_of(book, account.tomorrow)
        if given is None:
            self.log.decisions[account.today] = decided
            self.log.orders += order_sheet(account, self.sessions.planner)
        elif not are_alike(given, decided):
            if not self.today().is_overtaken:
                self.log.departures.add(account.today)
            restore(given, book, account.instruments, account.tomorrow)
            return True
        return False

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
