"""Our account behind backtrader's broker interface."""

import datetime as dt
import math
from collections import defaultdict
from collections.abc import Mapping
from functools import partialmethod
from typing import Any, Literal, NoReturn

import backtrader as bt
import pandas as pd

from ...data import InputError, Market, Message, product_of
from ...strategies.base import MemberPosition
from ..accounting.account import Account
from ..accounting.instruments.future import position_limit
from ..accounting.margin_call import called_share, forced_trades
from ..accounting.stress import cash_needed
from ..execution.order_book import Roll
from ..execution.order_sheet import Order, order_sheet
from ..execution.replay import Record, Replay, ReplayLog, feeds_held
from ..execution.session import SessionSimulator
from .feeds import member_feed
from .forecast_book import ForecastBook
from .order_adapter import OrderAdapter, ticket_for
from .sizing import CommissionInfo

_FIRST_FUND_VALUE = 100.0


class Broker(bt.BrokerBase):
    """Also the `StrategyBroker` that strategies ask for history, contracts and forecasts.

    `feeds` has, for each instrument, the feed that takes its orders.
    """

    def __init__(
        self,
        account: Account,
        feeds: Mapping[str, Any],
        forecasts: ForecastBook,
        first: int,
        record: Record | None,
    ) -> None:
        super().__init__()
        self._account, self._forecasts, self._first = account, forecasts, first
        self._adapter, self.log = OrderAdapter(self._sizing_of), ReplayLog()
        held = feeds_held(record or {}, account.instruments)
        self._sessions = SessionSimulator(account, feeds, first, self._adapter, held)
        self._by_code = {
            code: CommissionInfo(feed, code, self._sessions) for code, feed in feeds.items()
        }
        self._sizings = {sizing.feed: sizing for sizing in self._by_code.values()}
        self._symbols = pd.Index(account.instruments.market.symbols, dtype=object)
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
        for code in {position.instrument.feed for position in account.ledger.positions.values()}:
            if (sizing := self._by_code.get(code)) and len(sizing.feed):
                self.positions[sizing.feed].adjbase = sizing.feed.close[0]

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
        return self._sizing(data).as_of_today()

    def getcash(self) -> float:
        """Cash that is not tied up as margin."""
        return self._cash

    def getvalue(self, datas: Any = None, mkt: bool = False, lever: bool = False) -> float:
        """Equity; or the signed value of what is held in some feeds, or with `mkt` in all."""
        if not (datas or mkt):
            return self._equity
        sizings = (self._sizings.get(feed) for feed in datas or self._sizings)
        return self._account.value({sizing.code for sizing in sizings if sizing})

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

    def lots(self, product: str) -> Mapping[str, int]:
        return self._account.held(product) if self._account.instruments.is_product(product) else {}

    def expected_returns(self, model: str, horizon: int) -> Mapping[str, float]:
        return self._forecasts.expected_returns(model, horizon, self._account.today)

    @property
    def max_volume_share(self) -> float:
        return self._account.terms.max_volume_share

    def scores(self, model: str) -> pd.Series:
        scores = self._forecasts.scores(self._account.instruments.market, model)
        known = len(self.history.symbols)
        return pd.Series(scores[self._sessions.row(), :known], self._symbols[:known], copy=True)

    def member(self, symbol: str) -> Any:
        if (sizing := self._sizing_of(symbol)) is None:
            raise InputError(
                f"'{symbol}' is neither among the strategy's feeds, nor has it been a member of "
                f"the universe by {self._account.today}. See broker.history.symbols."
            )
        return sizing.feed

    def member_positions(self) -> Mapping[str, MemberPosition]:
        account, known = self._account, len(self.history.symbols)
        return {
            code: MemberPosition(position.quantity, position.value)
            for code, position in account.ledger.positions.items()
            if account.instruments.column_of.get(code, known) < known
        }

    def trading_cost(self, contract: str) -> float:
        account = self._account
        future, terms = account.instruments.future(contract), account.terms
        close = future.bars[account.today].close
        slippage = terms.slippage_ticks * future.tick / close
        return future.fee_rate(close, account.today, terms) + slippage

    def roll(self, feed: Any, old: str, new: str, lots: int, at: Literal["open", "close"]) -> None:
        for contract in (old, new):
            self._sessions.check_contract(self._sizing(feed).code, contract)
        future = self._account.instruments.future
        self._sessions.book.rolls.append(Roll(future(old), future(new), int(lots), at))

    def link(self, *orders: Any) -> None:
        given = [order for order in orders if order is not None]
        if not all(hasattr(order, "_ticket") for order in given):
            raise InputError("link takes the orders that buy and sell return, as in link(a, b).")
        self._sessions.book.link(order._ticket for order in given)

    def position_limit(self, product: str) -> float:
        account = self._account
        return position_limit(self.rules.product(product), account.tomorrow, account.terms)

    def total_cash(self) -> float:
        return self._account.ledger.cash

    def cash_needed(self, lots: Mapping[str, float] | None = None) -> float:
        if lots is None:
            return self._account.records.exposure[-1].cash_needed
        by_contract: dict[str, float] = defaultdict(float)
        for name, size in lots.items():
            if not (contract := self._contract_for(name)):
                return math.nan
            by_contract[contract] += size
        return cash_needed(self._account, by_contract)

    def called_lots(self) -> Mapping[str, int]:
        return {
            instrument.code: n
            for instrument, n in forced_trades(self._account)
            if instrument.is_margined
        }

    def called_share(self) -> float:
        return called_share(self._account)

    def _contract_for(self, name: str) -> str | None:
        """For a product, its main contract; None if that has no price today."""
        account, main = self._account, self._sessions.router.main
        if name in main:
            bars = account.instruments.future(main[name]).bars if main[name] else {}
            return main[name] if account.today in bars else None
        is_traded = (product := product_of(name)) in main
        if not (is_traded and name in (*account.held(), *self.history.listed(product)["contract"])):
            raise InputError(
                f"'{name}' is neither a product among the strategy's feeds nor one of their "
                f"contracts on {account.today}."
            )
        return name

    def note(self, instrument: str, reason: str | Message) -> None:
        self._account.record(instrument, "fallback", 0, Message.given(reason))

    def refuse(self, instrument: str, reason: Message) -> None:
        """Records that no order came of what the strategy asked for."""
        self._account.record(instrument, "refused", 0, reason)

    def _place(
        self, kind: Any, /, owner: Any, data: Any, size: float, *_: Any, **terms: Any
    ) -> Any:
        sizing, sessions = self._sizing(data), self._sessions
        if not (sessions.done and len(data)):
            raise InputError(
                "Orders are placed after a close, in next(), and not before the first."
            )
        params = {name: terms.pop(name) for name in kind.params._getkeys() if name in terms}
        order = kind(
            owner=owner, data=data, size=size, pricelimit=terms.pop("plimit", None), **params
        )
        order.addinfo(**terms)
        order.addcomminfo(sizing)
        ticket = ticket_for(order, sizing.code, self._account.tomorrow)
        sessions.check_contract(ticket.feed, ticket.contract)
        self.orders.append(order)
        self._adapter.accept(ticket, order, self)
        parent, oco = (other and other._ticket for other in (order.parent, order.oco))
        sessions.book.add(ticket, parent, oco, order.transmit)
        sessions.check_lots(ticket)
        return order

    buy, sell = partialmethod(_place, bt.BuyOrder), partialmethod(_place, bt.SellOrder)  # pyright: ignore[reportAssignmentType]

    def _sizing_of(self, code: str) -> CommissionInfo | None:
        """A member of the universe gets its feed when it is first asked for."""
        instruments = self._account.instruments
        if code not in self._by_code and code in self.history.symbols:
            feed = member_feed(instruments, code, self._first, self._sessions.row)
            self._by_code[code] = self._sizings[feed] = CommissionInfo(feed, code, self._sessions)
        return self._by_code.get(code)

    def _sizing(self, feed: Any) -> CommissionInfo:
        if feed not in self._sizings:
            names = " or ".join(traded._name for traded in self._sizings)
            raise InputError(f"'{feed._name}' cannot be traded. Trade {names}.")
        return self._sizings[feed]
