"""One contract of a cash-settled index future."""

import datetime as dt
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from ....data import Calendar
from ....data.exchange.contracts import product_of
from ....data.exchange.rules import Product, in_force
from ....wording import Message
from ..terms import AccountConfig
from .bars import Bars
from .base import Instrument, MarginRate, RejectReason, SizeLimit, closing_part

_OPENING_LIMIT = RejectReason(Message.of("events.opening_limit"))
_POSITION_LIMIT = RejectReason(Message.of("events.position_limit"), "rule")


@dataclass(frozen=True, eq=False, kw_only=True)
class Future(Instrument):
    is_margined = True

    rules: Product

    @classmethod
    def load(cls, contract: str, rows: np.ndarray, rules: Product, calendar: Calendar) -> Self:
        """From the contract's `rows` of `Market.futures`."""
        days, expiry = rows["date"], rows["expiry"][0].item()
        marks = np.where(np.isnan(rows["settle"]), rows["close"], rows["settle"])
        follows = calendar.shift(days[:-1], 1) == days[1:]
        references = np.append(np.nan, np.where(follows, marks[:-1], np.nan))
        row_of = {day: row for row, day in enumerate(days.tolist())}
        limits = np.array([rules.limit_on(day, expiry) for day in days.tolist()])
        return cls(
            code=contract,
            feed=product_of(contract),
            exchange=rules.exchange,
            decimals=calendar.spec.currency_decimals,
            tick=rules.tick,
            bars=Bars(row_of, rows, rows["settle"], references, limits, rules.tick),
            multiplier=rules.multiplier,
            index=rules.index,
            expiry=expiry,
            rules=rules,
        )

    def fee(
        self, quantity: int, price: float, held: int, fresh: int, day: dt.date, terms: AccountConfig
    ) -> float:
        """Lots opened today count as closed first, at the close-today rate."""
        rules, size, closing = self.rules, abs(quantity), abs(closing_part(held, quantity))
        same_day = min(closing, fresh)
        ordinary = (size - same_day) * in_force(rules.fee_bp, day)
        close_today = same_day * in_force(rules.close_today_bp, day)
        # An order either opens or closes, and holds only so many lots.
        most = min(self.max_order_lots(day), size or 1)
        orders = math.ceil(closing / most) + math.ceil((size - closing) / most)
        fee = self._exchange_fee(size, ordinary + close_today, price, day, terms)
        return round(fee + orders * in_force(rules.order_fee, day), self.decimals)

    def fee_rate(self, price: float, day: dt.date, terms: AccountConfig) -> float:
        flat_bp = 1e4 * in_force(self.rules.fee_per_contract, day) / self.value(1, price)
        return (in_force(self.rules.fee_bp, day) + flat_bp) * terms.fee_multiple / 1e4

    def delivery_fee(
        self, quantity: int, price: float, day: dt.date, terms: AccountConfig
    ) -> float:
        lots, rate_bp = abs(quantity), in_force(self.rules.delivery_bp, day)
        return self._exchange_fee(lots, lots * rate_bp, price, day, terms)

    def margin_rate(
        self, short: bool, day: dt.date, known_on: dt.date, terms: AccountConfig
    ) -> MarginRate:
        """The exchange's, plus the broker's add-on."""
        margin = self.rules.margin_on(day, known_on)
        percent = margin.percent(terms.kind, short) + terms.margin_add_on_pct
        return MarginRate(percent / 100, margin.per_contract)

    def limit_pct(self, day: dt.date) -> float:
        return self.rules.limit_on(day, self.expiry)

    def stress_pct(self, day: dt.date) -> float:
        return self.rules.stress_on(day, self.expiry)

    def max_order_lots(self, day: dt.date) -> float:
        return in_force(self.rules.order_lots, day)

    def size_limits(
        self, side: int, held: int, opened: Mapping[str, int], day: dt.date, terms: AccountConfig
    ) -> list[SizeLimit]:
        if terms.kind != "speculative":
            return []
        opening = min(
            in_force(self.rules.product_opening_lots, day) - opened[self.feed],
            in_force(self.rules.contract_opening_lots, day) - opened[self.code],
        )
        return [
            (max(-side * held, 0) + opening, _OPENING_LIMIT),
            (max(position_limit(self.rules, day, terms) - side * held, 0), _POSITION_LIMIT),
        ]

    def _exchange_fee(
        self, lots: int, lots_times_bp: float, price: float, day: dt.date, terms: AccountConfig
    ) -> float:
        on_value = lots_times_bp / 1e4 * price * self.multiplier
        per_contract = lots * in_force(self.rules.fee_per_contract, day)
        return round((on_value + per_contract) * terms.fee_multiple, self.decimals)


def position_limit(rules: Product, day: dt.date, terms: AccountConfig) -> float:
    """Lots on one side of one contract. A hedger's approved quota is taken to be enough."""
    return in_force(rules.position_lots, day) if terms.kind == "speculative" else math.inf
