"""What the exchange will take in the next session, going by tonight's data alone."""

import math
from collections import Counter
from copy import copy
from typing import Self

import numpy as np

from ...data.exchange.calendar import to_day
from ...wording import Message
from ..accounting.account import Account
from ..accounting.instruments import Instrument, closing_part, on_tick
from ..accounting.matching import OrderPrices, Style

# A protective price stops a wild fill, and must seldom stop an ordinary one.
_DEVIATIONS, _DAYS, _LEAST = 4, 20, 0.02


class PreTradeChecks:
    """Each order that it is asked to `count` is taken to have filled."""

    def __init__(self, account: Account) -> None:
        self._account, self.held = account, Counter(account.held())
        self._opened = Counter[str]()

    def copy(self) -> Self:
        other = copy(self)
        other.held, other._opened = self.held.copy(), self._opened.copy()
        return other

    def count(self, instrument: Instrument, quantity: int) -> None:
        opening = abs(quantity - closing_part(self.held[instrument.code], quantity))
        self._opened.update(dict.fromkeys((instrument.code, instrument.feed), opening))
        self.held[instrument.code] += quantity

    def allowed(self, instrument: Instrument, quantity: int) -> tuple[int, Message | None]:
        """The signed part of `quantity` that the rules allow, and which one cuts it."""
        account, side, held = self._account, 1 if quantity > 0 else -1, self.held[instrument.code]
        if instrument.expiry < account.tomorrow:
            return 0, Message("sheet.expired") if quantity else None
        limits = instrument.size_limits(side, held, self._opened, account.tomorrow, account.terms)
        capacity, cause = min(limits, key=lambda limit: limit[0], default=(math.inf, None))
        if not cause or capacity >= abs(quantity):
            return quantity, None
        return side * int(max(capacity, 0)), cause.reason

    def last_prices(self, instrument: Instrument) -> tuple[float, float]:
        """Its latest close, and the price that its limits are set from. NaN if it has none."""
        if (bar := instrument.bars.latest(self._account.today)) is None:
            return math.nan, math.nan
        close, settle = bar.close, bar.settle
        return close if close > 0 else settle, settle if settle > 0 else close

    def limits(self, instrument: Instrument) -> tuple[float, float]:
        """The session's lowest and highest price."""
        percent, tick = instrument.limit_pct(self._account.tomorrow), instrument.tick
        reference = self.last_prices(instrument)[1]
        if math.isnan(percent * reference):
            return tick, math.inf
        lower, upper = (reference * (1 + side * percent / 100) for side in (-1, 1))
        return max(on_tick(lower, tick, up=True), tick), on_tick(upper, tick, up=False)

    def beyond_limits(
        self, instrument: Instrument, side: int, order_prices: OrderPrices
    ) -> Message | None:
        """Why, if no price of the session can reach an order's limit or its stop."""
        lower, upper = self.limits(instrument)
        under, over = (
            (order_prices.limit, order_prices.stop)
            if side > 0
            else (order_prices.stop, order_prices.limit)
        )
        if not (under < lower or over > upper):
            return None
        price = under if under < lower else over
        return Message.of("sheet.beyond_limits", price=price, lower=lower, upper=upper)

    def price(
        self, instrument: Instrument, side: int, style: Style, order_prices: OrderPrices
    ) -> float:
        """The limit to send: the order's, or else a protective one. NaN for a basket at market."""
        price, tick = order_prices.limit, instrument.tick
        if math.isnan(price) and tick:
            start = order_prices.stop if style == "stop" else self.last_prices(instrument)[0]
            # A stop that the price has already passed is triggered where the price stands.
            start = side * max(side * start, side * self.last_prices(instrument)[0])
            price = on_tick(start * (1 + side * self._protection(instrument)), tick, up=side < 0)
        return float(np.clip(price, *self.limits(instrument)))

    def _protection(self, instrument: Instrument) -> float:
        market = self._account.instruments.market
        symbol = instrument.index or instrument.code
        end = market.days.searchsorted(to_day(self._account.today), "right")
        rows = market.spot(symbol)[:end][-_DAYS - 1 :]
        moves = np.diff(np.log(rows["last"] * np.cumprod(rows["split"])))
        moves = moves[np.isfinite(moves)]
        return max(_DEVIATIONS * math.sqrt(moves @ moves / max(len(moves), 1)), _LEAST)
