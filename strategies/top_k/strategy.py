"""An evening of top-k: which members to hold, how much of each, and the futures against them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...wording import Message
from ..desk import DeskStrategy
from ..hedging.hedger import Hedger
from ..hedging.settings import HedgeSettings
from ..hold import Invested
from ..reserve import SizeCap
from .exposures import basket_rows, standard_exposures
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


class TopKStrategy(DeskStrategy):
    """It keeps no list of its own, so an order that failed is worked out again the next evening."""

    def start(self) -> None:
        hedge: HedgeSettings | None = self.settings.hedge
        self._invested: Invested = hedge or self.settings
        self._hedger = hedge and Hedger(self, hedge, self.datas)
        self._columns: dict[str, int] = {}

    def overruled(self) -> None:
        if self._hedger:
            self._hedger.restart()

    def next(self) -> None:
        self._observe()
        settings, members = self.settings, int(self._today["member"].sum())
        longs = min(settings.hold, members)
        shorts = min(settings.short, members - longs)
        book = self._invested.holding_share * max(self.desk.getvalue(), 0)
        equal = book / max(longs + shorts, 1)
        sides = [self._choose(1, longs, equal, [])]
        if shorts or any(position.units < 0 for position in self._held.values()):
            sides.append(self._choose(-1, shorts, equal, sides[0].entries))

        cap, value = SizeCap(), sum(position.value for position in self._held.values())
        if self._hedger:
            weights = sides[0].values | dict.fromkeys(sides[0].entries, equal)
            basket = basket_rows(self._bars, weights, settings.hedge.beta_days + 1)
            cap = self._hedger.update(basket, value)
        for side in sides:
            value += self._trade(side, cap.scale * equal, cap.urgent)
        if self._hedger:
            self._hedger.trade(max(value, 0), cap)

    def _observe(self) -> None:
        settings, history = self.settings, self.desk.history
        self._bars, self._symbols = history.universe(), history.symbols
        self._today, known = self._bars[-1], len(self._columns)
        self._columns |= {name: known + at for at, name in enumerate(self._symbols[known:])}
        self._held = {self._columns[k]: one for k, one in self.desk.member_positions().items()}
        self._scores = self.desk.scores(settings.model).to_numpy()
        self._is_trading = np.isfinite(self._today["close"])
        self._is_scored = np.isfinite(self._scores) & self._today["member"] & self._is_trading
        if not self._is_scored.any():
            self.desk.note("", Message.of("top_k.no_scores", model=settings.model))
        limits = np.array([settings.max_beta_exposure, settings.max_volatility_exposure], float)
        limited, self._exposures = np.isfinite(limits), np.zeros((len(self._symbols), 0))
        if limited.any():
            self._exposures = standard_exposures(self._bars, settings.exposure_days)[:, limited]
        self._limits = limits[limited]

    def _choose(self, sign: int, size: int, equal: float, taken: list[int]) -> _Side:
        """A suspended share keeps its place. One that trades and has no score ranks last."""
        held = {
            column: sign * one.value for column, one in self._held.items() if sign * one.units > 0
        }
        member, is_trading = self._today["member"].tolist(), self._is_trading.tolist()
        exits = {column: _LEFT for column in held if not member[column]}
        values = {k: value for k, value in held.items() if member[k] or not is_trading[k]}
        if not self._is_scored.any():
            return _Side(sign, size, values, exits, [])
        scores = sign * self._scores
        worst = scores[self._is_scored].min()
        scores = np.where(self._is_scored, scores, worst - abs(worst) - 1)
        is_free = self._is_scored.copy()
        is_free[[*self._held, *taken]] = False
        selector = Selector(scores, self._exposures, self._limits, size, self.settings.swaps)
        dropped, added = selector.select(
            [*values],
            [column for column in sorted(values) if is_trading[column]],
            np.flatnonzero(is_free).tolist(),
            lambda column: self._can_open(column, sign, equal),
        )
        for column in dropped:
            exits[column] = self._ranked("top_k.dropped", column)
            del values[column]
        return _Side(sign, size, values, exits, added)

    def _trade(self, side: _Side, equal: float, urgent: Message | None) -> float:
        """Sends a side's orders, and returns the signed value that they are expected to trade."""
        orders = [(column, -self._held[column].units, why) for column, why in side.exits.items()]
        gap = side.size * equal - sum(side.values.values())
        each = entry_value(gap, len(side.entries), equal)
        for column in side.entries:
            units = self._units(column, each) or self._units(column, equal)
            orders.append((column, side.sign * units, self._ranked("top_k.added", column)))
            gap -= units * self._price(column)
        if (urgent and gap < 0) or abs(gap) > self._invested.rebalance_band * self.desk.getvalue():
            tradable = [column for column in side.values if self._is_trading[column]]
            for column, change in rebalancing(side.values, tradable, gap, equal).items():
                units = self._units(column, abs(change)) * (1 if change > 0 else -1)
                orders.append((column, side.sign * units, (change < 0 and urgent) or _REBALANCE))
        return sum(self._send(*order) for order in orders if order[1])

    def _send(self, column: int, units: int, reason: Message) -> float:
        """Returns the signed value that would trade if tomorrow were like today."""
        self.trade(self._feed(column), units, reason, "close", trim=True)
        if not self._is_trading[column]:
            return 0
        most = np.fmin(self.desk.max_volume_share * float(self._today["turnover"][column]), np.inf)
        return min(max(units * self._price(column), -most), most)

    def _can_open(self, column: int, sign: int, equal: float) -> bool:
        is_allowed = sign > 0 or self.desk.rules.spot(self._symbols[column]).short_sales
        return is_allowed and self._units(column, equal) > 0

    def _ranked(self, code: str, column: int) -> Message:
        if not self._is_scored[column]:
            return Message.of("top_k.unscored")
        scores = self._scores[self._is_scored]
        rank = int((scores > self._scores[column]).sum()) + 1
        return Message.of(code, rank=rank, count=len(scores))

    def _feed(self, column: int) -> Any:
        return self.desk.member(self._symbols[column])

    def _units(self, column: int, value: float) -> int:
        return self.units(self._feed(column), value)

    def _price(self, column: int) -> float:
        return self._feed(column).raw_close[0]
