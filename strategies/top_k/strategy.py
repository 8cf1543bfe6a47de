"""An evening of top-k: which members to hold, how much of each, and the futures against them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...wording import Message
from ..base import BaseStrategy
from ..cash_reserve import SizeCap
from ..hedging.hedger import Hedger
from ..hold import Invested
from .cross_section import CrossSection
from .exposures import basket_rows
from .selection import Selector
from .weights import entry_value, rebalancing

_LEFT, _REBALANCE = Message.of("top_k.left"), Message.of("events.rebalance")


@dataclass
class _Side:
    """The longs (`sign` 1) or the shorts (-1). Symbols are columns of the universe."""

    sign: int
    size: int
    values: dict[int, float]
    """Of the positions that stay, without sign."""
    exits: dict[int, Message]
    entries: list[int]


class TopKStrategy(BaseStrategy):
    """It starts each evening from what is held, so an order that failed is worked out again."""

    def start(self) -> None:
        hedge = self.settings.hedge
        self._invested: Invested = hedge or self.settings
        self._hedger = Hedger(self, hedge) if hedge else None
        self._columns: dict[str, int] = {}

    def notify_overridden(self) -> None:
        if self._hedger:
            self._hedger.restart()

    def next(self) -> None:
        settings, broker = self.settings, self.broker
        today = self._observe()
        members = int(today.is_member.sum())
        longs = min(settings.hold, members)
        shorts = min(settings.short, members - longs)
        equal = self._invested.holding_share * max(broker.getvalue(), 0) / max(longs + shorts, 1)
        sides = [self._choose(1, longs, equal, [])]
        if shorts or any(position.units < 0 for position in self._held.values()):
            sides.append(self._choose(-1, shorts, equal, sides[0].entries))

        cap, value = SizeCap(), sum(position.value for position in self._held.values())
        if self._hedger:
            weights = sides[0].values | dict.fromkeys(sides[0].entries, float(equal))
            basket = basket_rows(today.bars, weights, settings.hedge.beta_days + 1)
            cap = self._hedger.update(basket, value)
        for side in sides:
            value += self._trade(side, cap.scale * equal, cap.urgent)
        if self._hedger:
            self._hedger.trade(max(value, 0), cap)

    def _observe(self) -> CrossSection:
        settings, broker = self.settings, self.broker
        limits = settings.max_beta_exposure, settings.max_volatility_exposure
        scores = broker.scores(settings.model).to_numpy()
        self._today = today = CrossSection(broker.history, scores, limits, settings.exposure_days)
        known = len(self._columns)
        self._columns |= {name: at for at, name in enumerate(today.symbols[known:], known)}
        self._held = {
            self._columns[name]: position for name, position in broker.member_positions().items()
        }
        return today

    def _choose(self, sign: int, size: int, equal: float, taken: list[int]) -> _Side:
        """A suspended share keeps its place, even if it has left the universe."""
        today = self._today
        held = {
            k: sign * position.value
            for k, position in self._held.items()
            if sign * position.units > 0
        }
        exits = {column: _LEFT for column in held if not today.is_member[column]}
        values = {
            k: value for k, value in held.items() if k not in exits or not today.is_trading[k]
        }
        if not today.is_scored.any():
            return _Side(sign, size, values, exits, [])
        is_candidate = today.is_scored.copy()
        is_candidate[[*self._held, *taken]] = False
        swaps, scores = self.settings.swaps, today.scores_for(sign)
        dropped, added = Selector(scores, today.exposures, today.limits, size, swaps).select(
            held=[*values],
            droppable=[column for column in sorted(values) if today.is_trading[column]],
            candidates=np.flatnonzero(is_candidate).tolist(),
            can_add=lambda column: self._can_open(column, sign, equal),
        )
        for column in dropped:
            exits[column] = today.with_rank("top_k.dropped", column)
            del values[column]
        return _Side(sign, size, values, exits, added)

    def _trade(self, side: _Side, equal: float, urgent: Message | None) -> float:
        """Sends a side's orders, and returns the signed value that they are expected to trade."""
        orders = [(k, -self._held[k].units, reason) for k, reason in side.exits.items()]
        gap = side.size * equal - sum(side.values.values())
        each = entry_value(gap, len(side.entries), equal)
        for column in side.entries:
            units = self._units(column, each) or self._units(column, equal)
            orders.append((column, side.sign * units, self._today.with_rank("top_k.added", column)))
            gap -= units * self._price(column)
        invested, equity = self._invested, self.broker.getvalue()
        # Purchases beyond the spare cash would be cut, so sales must make way for them.
        most_over = 0 if urgent else min(invested.rebalance_band, 1 - invested.holding_share)
        if not -most_over * equity <= gap <= invested.rebalance_band * equity:
            tradable = [column for column in side.values if self._today.is_trading[column]]
            for column, change in rebalancing(side.values, tradable, gap, equal).items():
                units = self._units(column, abs(change)) * (1 if change > 0 else -1)
                orders.append((column, side.sign * units, (change < 0 and urgent) or _REBALANCE))
        return sum(self._send(column, units, reason) for column, units, reason in orders if units)

    def _send(self, column: int, units: int, reason: Message) -> float:
        """Returns the signed value that would trade if tomorrow were like today."""
        feed = self._feed(column)
        self.trade(feed, units, reason, "close", trim=True)
        if not self._today.is_trading[column]:
            return 0
        # A feed shows an unknown volume as 0, and that caps nothing.
        most = self.broker.max_volume_share * feed.volume[0] or abs(units)
        return min(max(units, -most), most) * self._price(column)

    def _can_open(self, column: int, sign: int, equal: float) -> bool:
        is_allowed = sign > 0 or self.broker.rules.spot(self._today.symbols[column]).short_sales
        return is_allowed and self._units(column, equal) > 0

    def _feed(self, column: int) -> Any:
        return self.broker.member(self._today.symbols[column])

    def _units(self, column: int, value: float) -> int:
        return self.units(self._feed(column), value)

    def _price(self, column: int) -> float:
        return self._feed(column).raw_close[0]
