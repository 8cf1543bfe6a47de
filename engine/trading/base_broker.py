"""Our account behind backtrader's broker interface."""

import datetime as dt
from collections.abc import Mapping
from functools import partialmethod
from typing import Any, NoReturn

import backtrader as bt

from ...data import InputError, Market
from ..accounting.account import Account
from ..execution.order_sheet import Order, order_sheet
from ..execution.replay import Record, Replay, ReplayLog, feeds_held
from ..execution.session import SessionSimulator
from .feeds import member_feed
from .order_adapter import ORDER_PARAMS, OrderAdapter, new_order, ticket_for
from .sizing import CommissionInfo

_FIRST_FUND_VALUE = 100.0


class BaseBroker(bt.BrokerBase):
    """The calls that any backtrader broker answers.

    `feeds` has, for each instrument, the feed that takes its orders.
    """

    def __init__(
        self,
        account: Account,
        feeds: Mapping[str, Any],
        first: int,
        record: Record | None,
    ) -> None:
        super().__init__()
        self._account, self._first = account, first
        self._adapter, self.log = OrderAdapter(self._comminfo_of), ReplayLog()
        held = feeds_held(record or {}, account.instruments)
        self._sessions = SessionSimulator(account, feeds, first, self._adapter, held)
        self._by_code = {
            code: CommissionInfo(feed, code, self._sessions) for code, feed in feeds.items()
        }
        self._by_feed = {comminfo.feed: comminfo for comminfo in self._by_code.values()}
        self.replay = None if record is None else Replay(self._sessions, record, self.log)
        self.rules, self.startingcash = account.instruments.rules, account.terms.cash
        self.days, self.positions, self.orders = self._sessions.days, self._adapter.positions, []
        self._cash = self._equity = self.p.cash = self.startingcash
        self._shares, self._is_fund = self.startingcash / _FIRST_FUND_VALUE, False

    def next(self) -> None:
        account, sessions = self._account, self._sessions
        self._adapter.now = dt.datetime.combine(sessions.days[sessions.done], dt.time())
        if self.replay:
            self.replay.play_day()
        else:
            sessions.trade_day()
            sessions.settle()
        self._cash, self._equity = account.free_cash(), account.equity()
        if self.replay and 0 != (paid_in := sum(self.replay.today().deposits)) < self._equity:
            self._shares *= self._equity / (self._equity - paid_in)
        for position in account.ledger.positions.values():
            if (comminfo := self._by_code.get(position.instrument.feed)) and len(comminfo.feed):
                self.positions[comminfo.feed].adjbase = comminfo.feed.close[0]

    def next_orders(self) -> list[Order]:
        """As a trader would send them for the next session."""
        return order_sheet(self._account, self._sessions.router)

    def cancel(self, order: Any) -> None:
        if order:
            self._sessions.book.end(order._ticket, "cancelled")

    def get_notification(self) -> Any:
        return self._adapter.notifications.popleft() if self._adapter.notifications else None

    def get_orders_open(self, safe: bool = False) -> list[Any]:
        known = self._adapter.orders
        orders = [known[ticket] for ticket in self._sessions.book.live if ticket in known]
        return [order.clone() if safe else order for order in orders]

    pending = property(get_orders_open)

    def orderstatus(self, order: Any) -> int:
        """Now, whereas a notice shows an order as it then was."""
        return next((placed for placed in reversed(self.orders) if placed == order), order).status

    def getposition(self, data: Any) -> Any:
        return self.positions[data]

    def getcommissioninfo(self, data: Any) -> Any:
        return self._comminfo(data).as_of_today()

    def getcash(self) -> float:
        """Cash that is not tied up as margin."""
        return self._cash

    def getvalue(self, datas: Any = None, mkt: bool = False, lever: bool = False) -> float:
        """Equity; or the signed value of what is held in some feeds, or with `mkt` in all."""
        if not (datas or mkt):
            return self._equity
        comminfos = (self._by_feed.get(feed) for feed in datas or self._by_feed)
        return self._account.value({comminfo.code for comminfo in comminfos if comminfo})

    get_cash, get_value, cash = getcash, getvalue, property(getcash)

    def get_leverage(self) -> float:
        """backtrader's is for holdings bought on credit, which no account has."""
        return 1.0

    def get_fundshares(self) -> float:
        return self._shares

    def get_fundvalue(self) -> float:
        return self._equity / self._shares

    def get_fundmode(self) -> Any:
        return self._is_fund

    def set_fundmode(self, fundmode: bool, fundstartval: float | None = None) -> None:
        self._is_fund = fundmode
        if fundstartval:
            self.set_fundstartval(fundstartval)

    def set_fundstartval(self, fundstartval: float) -> None:
        self._shares = self._equity / fundstartval

    fundshares, fundvalue = property(get_fundshares), property(get_fundvalue)
    fundmode = property(get_fundmode, set_fundmode)

    def _fixed_by_config(self, *_: Any, **__: Any) -> NoReturn:
        raise InputError("Cash and costs are set in the config, under [account] and [rules].")

    setcommission = addcommissioninfo = setcash = set_cash = add_cash = _fixed_by_config  # pyright: ignore[reportAssignmentType]
    set_slippage_perc = set_slippage_fixed = set_filler = _fixed_by_config
    set_checksubmit = set_shortcash = set_eosbar = set_int2pnl = _fixed_by_config

    def set_coc(self, cheats: bool) -> None:
        if cheats:
            raise InputError(
                "Cheating on the open or the close is not supported, since it trades at a price "
                "that the strategy has already seen. Use exectype=Order.Close for the next close."
            )

    set_coo = set_coc

    def add_order_history(self, *_: Any, **__: Any) -> NoReturn:  # pyright: ignore[reportIncompatibleMethodOverride]
        raise InputError("A history of orders or of fund values is not supported.")

    set_fund_history = add_order_history  # pyright: ignore[reportAssignmentType]

    @property
    def history(self) -> Market:
        return self._account.instruments.history(self._account.today)

    def _place(
        self, kind: Any, /, owner: Any, data: Any, size: float, *_: Any, **terms: Any
    ) -> Any:
        comminfo, sessions = self._comminfo(data), self._sessions
        if not (sessions.done and len(data)):
            raise InputError(
                "Orders are placed after a close, in next(), and not before the first."
            )
        params = {name: terms.pop(name) for name in terms.keys() & ORDER_PARAMS.keys()}
        params |= {"owner": owner, "data": data, "pricelimit": terms.pop("plimit", None)}
        order = new_order(kind, size=size, **params)
        order.addinfo(**terms)
        order.addcomminfo(comminfo)
        ticket = ticket_for(order, comminfo.code, self._account.tomorrow)
        sessions.checks.check_contract(ticket.feed, ticket.contract)
        self.orders.append(order)
        self._adapter.accept(ticket, order, self)
        parent, oco = (other and other._ticket for other in (order.parent, order.oco))
        sessions.book.add(ticket, parent, oco, order.transmit)
        sessions.checks.check_lots(ticket)
        return order

    buy, sell = partialmethod(_place, bt.BuyOrder), partialmethod(_place, bt.SellOrder)  # pyright: ignore[reportAssignmentType]

    def _comminfo_of(self, code: str) -> CommissionInfo | None:
        """A member of the universe gets its feed when it is first asked for."""
        instruments = self._account.instruments
        if code not in self._by_code and code in self.history.symbols:
            feed = member_feed(instruments, code, self._first, self._sessions.row)
            self._by_code[code] = self._by_feed[feed] = CommissionInfo(feed, code, self._sessions)
        return self._by_code.get(code)

    def _comminfo(self, feed: Any) -> CommissionInfo:
        if feed not in self._by_feed:
            names = " or ".join(traded._name for traded in self._by_feed)
            raise InputError(f"'{feed._name}' cannot be traded. Trade {names}.")
        return self._by_feed[feed]
