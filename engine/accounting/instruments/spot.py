"""A fund, a share or a basket: paid for in full, with distributions and splits."""

import datetime as dt
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from ....data import Market
from ....data.exchange.rules import SpotRules, in_force
from ....data.market.gaps import fill_forward
from ....wording import Message
from ..terms import AccountConfig
from .bars import Bars
from .base import Instrument, MarginRate, RejectReason, SizeLimit

_NO_SHORT_SALE = RejectReason(Message.of("events.no_short_sale"), "rule")
_T_PLUS_ONE = RejectReason(Message.of("events.t_plus_one"))
# Regulation T: the broker keeps the proceeds of a short sale, and half as much again.
_SHORT_COLLATERAL = MarginRate(1.5)


@dataclass(frozen=True, eq=False, kw_only=True)
class Spot(Instrument):
    is_margined = False

    rules: SpotRules

    @classmethod
    def load(
        cls, symbol: str, market: Market, rules: SpotRules, row_of: Mapping[dt.date, int]
    ) -> Self:
        """`row_of` gives the position of each of the market's days."""
        rows, days, spec = market.spot(symbol), market.days, market.calendar.spec
        units = np.cumprod(rows["split"])
        carried = fill_forward(rows["close"] * units, len(days)) / units
        # After a long suspension the limits are still set from the last close.
        last = np.where(np.isnan(rows["last"]), carried, rows["last"])
        references = (np.append(np.nan, last[:-1]) - rows["distribution"]) / rows["split"]
        dated = sorted(rules.limits_of(symbol).items())
        changes = np.array([day for day, _ in dated[1:]], days.dtype)
        limits = np.array([percent for _, percent in dated])[changes.searchsorted(days, "right")]

        def by_day(column: str, happens: np.ndarray) -> dict[dt.date, float]:
            return dict(zip(days[happens].tolist(), rows[column][happens].tolist(), strict=True))

        return cls(
            code=symbol,
            feed=symbol,
            exchange=spec.exchange_of(symbol) if rules.tick else "",
            decimals=spec.currency_decimals,
            tick=rules.tick,
            bars=Bars(row_of, rows, rows["close"], references, limits, rules.tick),
            lot=rules.lot,
            min_units=rules.min_units,
            can_be_short=rules.short_sales,
            borrow_fee_pct=rules.borrow_fee_pct,
            distributions=by_day("distribution", rows["distribution"] > 0),
            splits=by_day("split", rows["split"] != 1),
            rules=rules,
        )

    def fee(
        self, quantity: int, price: float, held: int, fresh: int, day: dt.date, terms: AccountConfig
    ) -> float:
        """Commission, and stamp duty on a sale."""
        rules, value = self.rules, abs(quantity) * price
        duty_bp = in_force(rules.stamp_duty_bp, day) if quantity < 0 else 0
        commission = max(value * rules.fee_bp / 1e4, rules.min_fee)
        return round(commission + value * duty_bp / 1e4, self.decimals)

    def fee_rate(self, price: float, day: dt.date, terms: AccountConfig) -> float:
        return self.rules.fee_bp / 1e4

    def margin_rate(
        self, short: bool, day: dt.date, known_on: dt.date, terms: AccountConfig
    ) -> MarginRate:
        return _SHORT_COLLATERAL if short else MarginRate()

    def limit_pct(self, day: dt.date) -> float:
        return in_force(self.rules.limits_of(self.code), day)

    def max_order_lots(self, day: dt.date) -> float:
        return (self.rules.order_units or math.inf) / self.lot

    def size_limits(
        self, side: int, held: int, opened: Mapping[str, int], day: dt.date, terms: AccountConfig
    ) -> list[SizeLimit]:
        limits: list[SizeLimit] = []
        if side < 0 and not self.can_be_short:
            limits.append((max(held, 0), _NO_SHORT_SALE))
        if side < 0 < held and self.rules.t_plus_one and opened[self.code]:
            limits.append((max(held - opened[self.code], 0), _T_PLUS_ONE))
        return limits
