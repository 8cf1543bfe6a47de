"""What a strategy can ask of its broker beyond backtrader's calls."""

import math
from collections import defaultdict
from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
import pandas as pd

from ...data import InputError
from ...data.exchange.contracts import product_of
from ...strategies.base import MemberPosition
from ...wording import Message
from ..accounting.account import Account
from ..accounting.instruments.future import position_limit
from ..accounting.margin_call import called_share, forced_trades
from ..accounting.stress import cash_needed
from ..execution.order_book import Roll
from ..execution.replay import Record
from .base_broker import BaseBroker
from .forecast_book import ForecastBook


class Broker(BaseBroker):
    """A strategy's `self.broker`. `StrategyBroker` documents these calls."""

    def __init__(
        self,
        account: Account,
        feeds: Mapping[str, Any],
        forecasts: ForecastBook,
        first: int,
        record: Record | None,
    ) -> None:
        super().__init__(account, feeds, first, record)
        self._forecasts = forecasts
        self._symbols = pd.Index(account.instruments.market.symbols, dtype=object)

    def lots(self, product: str) -> Mapping[str, int]:
        return self._account.held(product) if self._account.instruments.is_product(product) else {}

    def expected_returns(self, model: str, horizon: int) -> Mapping[str, float]:
        return self._forecasts.expected_returns(model, horizon, self._account.today)

    @property
    def max_volume_share(self) -> float:
        return self._account.terms.max_volume_share

    def scores(self, model: str) -> pd.Series:
        known = len(self.history.symbols)
        scores = self._forecasts.scores(self._account.instruments.market, model)
        today = scores[self._sessions.row(), :known]
        if np.isnan(today).all():
            self.note("", Message.of("top_k.no_scores", model=model))
        return pd.Series(today, self._symbols[:known], copy=True)

    def member(self, symbol: str) -> Any:
        if (comminfo := self._comminfo_of(symbol)) is None:
            raise InputError(
                f"'{symbol}' is neither among the strategy's feeds, nor has it been a member of "
                f"the universe by {self._account.today}. See broker.history.symbols."
            )
        return comminfo.feed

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
            self._sessions.checks.check_contract(self._comminfo(feed).code, contract)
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
