"""backtrader's orders as tickets, and what becomes of those as the notices that it expects."""

import datetime as dt
import math
from collections import defaultdict, deque
from collections.abc import Callable
from typing import Any

import backtrader as bt

from ...data import InputError
from ...wording import Message
from ..accounting.instruments import Instrument
from ..accounting.matching import Style
from ..accounting.trades import BookedTrade
from ..execution.order_book import ORDER, FinalStatus, Ticket, Trail
from .sizing import CommissionInfo

_STYLES: dict[int, Style] = {
    bt.Order.Market: "market",
    bt.Order.Close: "close",
    bt.Order.Limit: "limit",
    bt.Order.Stop: "stop",
    bt.Order.StopTrail: "stop",
    bt.Order.StopLimit: "stop-limit",
    bt.Order.StopTrailLimit: "stop-limit",
}
_TRAILING = (bt.Order.StopTrail, bt.Order.StopTrailLimit)
_EXECTYPES = "Market, Close, Limit, Stop, StopLimit, StopTrail or StopTrailLimit of bt.Order"
ORDER_PARAMS = dict(bt.Order.params._getitems())  # pyright: ignore[reportAttributeAccessIssue]
_STATUSES = {"filled": "Completed", "lapsed": "Expired", "cash": "Margin", "rule": "Rejected"}


def ticket_for(order: Any, code: str, tomorrow: dt.date) -> Ticket:
    """Reads an order's terms. Raises at once for those that are not supported."""
    style, size, info = _STYLES.get(order.exectype), order.created.size, order.info
    if style is None:
        raise InputError(f"An order's exectype must be {_EXECTYPES}, not {order.exectype!r}.")
    if order.tradeid:
        raise InputError("tradeid is not supported: an account has one position in each feed.")
    if not (math.isfinite(size) and size == int(size)):
        raise InputError(f"An order's size must be a whole number, not {abs(size)}.")
    trail = _trail_of(order) if order.exectype in _TRAILING else None
    level = math.nan if style in ("market", "close") else _checked(order.created.price)
    if info.get("auction"):
        if style != "limit":
            raise InputError("auction=True needs exectype=Order.Limit and a price.")
        style = "auction"
    ticket = Ticket(code, int(size), style, level, info.get("contract"), trail=trail)
    if style == "stop-limit":
        ticket.limit = _checked(order.created.pricelimit)
    ticket.reason, ticket.trim = Message.given(info.get("reason", ORDER)), bool(info.get("trim"))
    if order.p.valid is not None:
        # An order placed after the close and good for the day is good for the next session.
        ticket.last_day = bt.num2date(order.valid).date() if order.p.valid else tomorrow
        if style == "market":
            ticket.last_day = max(ticket.last_day, tomorrow)
    return ticket


def _checked(price: float) -> float:
    if not 0 < price < math.inf:
        raise InputError(f"A limit or stop price must be above 0, not {price}.")
    return float(price)


def _trail_of(order: Any) -> Trail:
    amount, share = order.trailamount or 0, order.trailpercent or 0
    if not (0 <= amount < math.inf and 0 <= share < 1):
        raise InputError(
            "trailamount must be 0 or more, and trailpercent is a share, so 2% is 0.02. "
            f"They were {order.trailamount} and {order.trailpercent}."
        )
    if order.info.get("contract") and not order.price:
        raise InputError("A trailing stop with contract= needs the price that it starts from.")
    return Trail(float(amount), 0.0 if amount else float(share))


def new_order(kind: Any, **params: Any) -> Any:
    """As `kind(**params)`, in a third of the time.

    backtrader finds an order's parameters only once a look-up has failed. Here they are attributes.
    """
    order, given = object.__new__(kind), object.__new__(kind.params)
    vars(given).update(params)
    vars(order).update(ORDER_PARAMS, **params, p=given, params=given)
    order.__init__()
    return order


def _copy(original: Any) -> Any:
    """As `copy.copy`, which takes five times as long."""
    other = object.__new__(type(original))
    other.__dict__ = original.__dict__.copy()
    return other


def _notice(order: Any) -> Any:
    """As `order.clone()`."""
    order.executed.markpending()
    notice = _copy(order)
    notice.executed = _copy(order.executed)
    return notice


class OrderAdapter:
    """The sessions' `Listener`. It keeps backtrader's orders and positions in step with them.

    `comminfo_of` gives a code's feed and its terms, or None if the strategy cannot trade it.
    """

    def __init__(self, comminfo_of: Callable[[str], CommissionInfo | None]) -> None:
        self.notifications: deque[Any] = deque()
        self.positions: dict[Any, Any] = defaultdict(bt.Position)
        """By feed."""
        self._comminfo_of, self.orders = comminfo_of, dict[Ticket, Any]()
        self.now = dt.datetime.min
        self._carried: dict[str, list[float]] = defaultdict(lambda: [0.0, 0.0])

    def accept(self, ticket: Ticket, order: Any, broker: Any) -> None:
        self.orders[ticket], order._ticket = order, ticket
        for step in (order.submit, order.accept):
            step(broker)
            self.notifications.append(_notice(order))

    def opened(self, ticket: Ticket) -> None:
        """A ticket that the strategy did not give gets an order too, so that it hears of it.

        It hears nothing of what a paper account holds outside its feeds.
        """
        if ticket not in self.orders and (comminfo := self._comminfo_of(ticket.feed)):
            kind: Any = bt.BuyOrder if ticket.left > 0 else bt.SellOrder
            feed = comminfo.feed
            # backtrader reads the feed's last bar, and a weekly one may have none yet.
            self.orders[ticket] = kind(data=feed, size=abs(ticket.left), simulated=not len(feed))
            self.orders[ticket].p.simulated = False
            self.orders[ticket]._ticket = ticket
            self.orders[ticket].addinfo(reason=ticket.reason)

    def filled(self, ticket: Ticket, booking: BookedTrade, scale: float) -> None:
        if not (ticket in self.orders and (comminfo := self._comminfo_of(ticket.feed))):
            return
        order, (instrument, quantity, real_price, fee, realised) = self.orders[ticket], booking
        order.triggered |= ticket.style == "stop-limit"
        price = real_price * scale
        position = self.positions[order.data]
        size, average, opened, closed = position.update(quantity, price, self.now)
        closing_fee = fee * closed / quantity
        self._carried[ticket.feed][0] += realised
        profit, roll_fees = self._carried.pop(ticket.feed) if closed else (0.0, 0.0)
        order.addcomminfo(realising := _copy(comminfo))
        realising.realised = profit
        order.addinfo(real_price=real_price, instrument=instrument.code)
        closing = comminfo.getvaluesize(-closed, position.price_orig)
        opening = comminfo.getvaluesize(opened, price)
        order.execute(
            *(float(self.now.toordinal()), quantity, price),
            *(closed, closing, closing_fee + roll_fees),
            *(opened, opening, fee - closing_fee),
            *(0.0, profit, size, average),
        )
        if quantity != ticket.left:
            self.notifications.append(_notice(order))

    def moved(self, ticket: Ticket) -> None:
        order = self.orders[ticket]
        if ticket.trail:
            order.created.price = ticket.level
        if ticket.style != "stop":
            order.triggered = ticket.style == "limit"
            order.created.pricelimit = ticket.limit

    def ended(self, ticket: Ticket, ending: FinalStatus) -> None:
        if (order := self.orders.pop(ticket, None)) is None:
            return
        order.status = getattr(bt.Order, _STATUSES.get(ending, "Canceled"))
        order.executed.dt = order.executed.dt or float(self.now.toordinal())
        self.notifications.append(_notice(order))
        for child in ticket.children:
            if ticket.traded and child in self.orders:
                self.orders[child].activate()

    def carried(self, booking: BookedTrade) -> None:
        """Keeps a roll's profit and fee for the open trade, which the roll does not end."""
        self._carried[booking.instrument.feed][0] += booking.realised
        self._carried[booking.instrument.feed][1] += booking.fee

    def split(self, spot: Instrument, added_units: int, scale: float) -> None:
        """The units come as a trade at the average price, which leaves the profit as it was."""
        for ticket, order in self.orders.items():
            if ticket.feed == spot.code:
                order.executed.remsize = ticket.left
        if added_units and (comminfo := self._comminfo_of(spot.code)):
            self.opened(ticket := Ticket(spot.code, added_units))
            price = self.positions[comminfo.feed].price / scale
            self.filled(ticket, BookedTrade(spot, added_units, price), scale)
            self.ended(ticket, "filled")
