"""What a strategy can ask of its broker, and the base of the built-in strategies."""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple, Protocol

import backtrader as bt
import pandas as pd

from ..data import Market
from ..data.exchange.rules import Rules
from ..wording import Message


class MemberPosition(NamedTuple):
    """Both are negative for a short."""

    units: int
    value: float


class StrategyBroker(Protocol):
    """`self.broker` inside any strategy. Nothing here reaches past today's close."""

    history: Market
    rules: Rules
    max_volume_share: float
    """The most of an instrument's volume that the account trades in a day."""

    def getvalue(self, datas: Any = None) -> float: ...

    def getcommissioninfo(self, data: Any) -> Any: ...

    def lots(self, product: str) -> Mapping[str, int]:
        """The signed position in each of a product's contracts."""
        ...

    def expected_returns(self, model: str, horizon: int) -> Mapping[str, float]:
        """Today's forecast over the last close, less 1, for each subject that has one."""
        ...

    def scores(self, model: str) -> pd.Series:
        """Today's score for each of `history.symbols`, in that order. NaN where there is none."""
        ...

    def member(self, symbol: str) -> Any:
        """The feed that takes orders in one of `history.symbols`."""
        ...

    def member_positions(self) -> Mapping[str, MemberPosition]:
        """What is held of `history.symbols`, at its last price."""
        ...

    def trading_cost(self, contract: str) -> float:
        """The fee and slippage of one trade, as a share of its value."""
        ...

    def roll(self, feed: Any, old: str, new: str, lots: int, at: Literal["open", "close"]) -> None:
        """Move `lots`, signed as the position is, in the next session: both legs or neither."""
        ...

    def link(self, *orders: Any) -> None:
        """Have these orders trade at one moment, each the same share of its size."""
        ...

    def position_limit(self, product: str) -> float:
        """The most lots that the account may hold tomorrow on one side of one contract."""
        ...

    def total_cash(self) -> float:
        """In the share account and the futures account together, margin included."""
        ...

    def cash_needed(self, lots: Mapping[str, float] | None = None) -> float:
        """What futures' margin and losses stay under until a top-up could arrive, at 99%.

        For those held, or for signed `lots` by contract or by product, for its main contract.
        NaN if that has no price today.
        """
        ...

    def called_lots(self) -> Mapping[str, int]:
        """The signed trades in contracts that a margin call forces at the next open."""
        ...

    def called_share(self) -> float:
        """The share of the futures, or of the holdings, that a margin call closes at the open."""
        ...

    def note(self, instrument: str, reason: str | Message) -> None:
        """Record a fallback among the run's events."""
        ...


class BaseStrategy(bt.Strategy):
    """The base of the built-in strategies, which decide afresh after each close."""

    broker: StrategyBroker

    def __init__(self, settings: Any) -> None:
        self.settings = settings

    def notify_overridden(self) -> None:
        """A paper account's journal has other orders for tonight than those just given."""

    def trade(
        self, feed: Any, quantity: int, reason: Message, at: str = "open", **terms: Any
    ) -> Any:
        """A signed order for the next session only: by default a market order, `at` its open."""
        terms.setdefault("exectype", bt.Order.Close if at == "close" else bt.Order.Market)
        send = self.buy if quantity > 0 else self.sell
        return send(feed, size=abs(quantity), valid=bt.Order.DAY, reason=reason, **terms)

    def units(self, feed: Any, value: float, price: float | None = None) -> int:
        """The whole lots that `value` buys, at the close or at `price` on the feed's scale."""
        return self.broker.getcommissioninfo(feed).getsize(price or feed.close[0], max(value, 0))

    def held(self, feed: Any) -> int:
        return self.getposition(feed).size
