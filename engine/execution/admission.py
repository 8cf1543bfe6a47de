"""What the exchange will take in the next session, judged from tonight's data alone."""

import math
from collections import Counter
from copy import copy
from typing import Self

import numpy as np

from ...data import Message, in_force, to_day
from ..accounting.account import Account
from ..accounting.instruments import Future, Instrument, limit_pct, on_tick
from ..accounting.ledger import closing_part
from ..accounting.limits import position_limit
from ..accounting.matching import Prices, Style

# A protective price stops a wild fill, and must seldom stop an ordinary one.
_DEVIATIONS, _DAYS, _LEAST = 4, 20, 0.02


class Admission:
    """Counts the orders that it is told of as filled."""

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
        """The signed part of `quantity` that the rules leave room for, and which one cuts it."""
        side = 1 if quantity > 0 else -1
        rooms = self._rooms(instrument, side)
        code = min(rooms, key=rooms.__getitem__, default="")
        if not code or rooms[code] >= abs(quantity):
            return quantity, None
        return side * int(max(rooms[code], 0)), Message(code)

    def most_lots(self, instrument: Instrument) -> float:
        """That one order may hold."""
        if isinstance(instrument, Future):
            return in_force(instrument.rules.order_lots, self._account.tomorrow)
        return (instrument.rules.order_units or math.inf) / instrument.lot

    def last_prices(self, instrument: Instrument) -> tuple[float, float]:
        """Its latest close, and the price that its limits are set from. NaN if it has none."""
        today, bars = self._account.today, instrument.bars
        day = today if today in bars else max((day for day in bars if day < today), default=None)
        if day is None:
            return math.nan, math.nan
        close, settle = bars[day].close, bars[day].settle
        return close if close > 0 else settle, settle if settle > 0 else close

    def limits(self, instrument: Instrument) -> tuple[float, float]:
        """The session's lowest and highest price."""
        day, tick = self._account.tomorrow, instrument.rules.tick
        if isinstance(instrument, Future):
            percent = limit_pct(instrument.rules, day, instrument.expiry)
        else:
            percent = in_force(instrument.rules.limits_of(instrument.code), day)
        reference = self.last_prices(instrument)[1]
        if math.isnan(percent * reference):
            return tick, math.inf
        lower, upper = (reference * (1 + side * percent / 100) for side in (-1, 1))
        return max(on_tick(lower, tick, up=True), tick), on_tick(upper, tick, up=False)

    def beyond_limits(self, instrument: Instrument, side: int, own: Prices) -> Message | None:
        """Why, if no price of the session can reach an order's limit or its stop."""
        lower, upper = self.limits(instrument)
        under, over = (own.limit, own.stop) if side > 0 else (own.stop, own.limit)
        if not (under < lower or over > upper):
            return None
        price = under if under < lower else over
        return Message.of("sheet.beyond_limits", price=price, lower=lower, upper=upper)

    def price(self, instrument: Instrument, side: int, style: Style, own: Prices) -> float:
        """The limit to send: its own, or else a protective one. NaN for a basket at market."""
        price, tick = own.limit, instrument.rules.tick
        if math.isnan(price) and tick:
            start = own.stop if style == "stop" else self.last_prices(instrument)[0]
            # A stop that the price has already passed is set off where the price stands.
            start = side * max(side * start, side * self.last_prices(instrument)[0])
            price = on_tick(start * (1 + side * self._reach(instrument)), tick, up=side < 0)
        return float(np.clip(price, *self.limits(instrument)))

    def _reach(self, instrument: Instrument) -> float:
        market = self._account.instruments.market
        symbol = instrument.rules.index if isinstance(instrument, Future) else instrument.code
        end = market.days.searchsorted(to_day(self._account.today), "right")
        rows = market.spot(symbol)[:end][-_DAYS - 1 :]
        moves = np.diff(np.log(rows["last"] * np.cumprod(rows["split"])))
        moves = moves[np.isfinite(moves)]
        return max(_DEVIATIONS * math.sqrt(moves @ moves / max(len(moves), 1)), _LEAST)

    def _rooms(self, instrument: Instrument, side: int) -> dict[str, float]:
        account, day, opened = self._account, self._account.tomorrow, self._opened
        held = side * self.held[instrument.code]
        if not isinstance(instrument, Future):
            bought = opened[instrument.code] * instrument.rules.t_plus_one
            sales = {"events.no_short_sale": -held, "events.t_plus_one": -held - bought}
            return {} if side > 0 else {code: max(room, 0) for code, room in sales.items()}
        if instrument.expiry < day:
            return {"sheet.expired": 0}
        if account.terms.kind != "speculative":
            return {}
        rules = instrument.rules
        opening = min(
            in_force(rules.product_opening_lots, day) - opened[instrument.feed],
            in_force(rules.contract_opening_lots, day) - opened[instrument.code],
        )
        return {
            "events.opening_limit": max(-held, 0) + opening,
            "events.position_limit": position_limit(account, rules, day) - held,
        }
