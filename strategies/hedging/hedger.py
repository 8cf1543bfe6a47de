"""Keeps short futures against a holding: a fund, a portfolio, or a strategy's shares."""

import math
from typing import Any

import numpy as np

from ...data import Market
from ...wording import Message
from ..base import BaseStrategy
from ..cash_reserve import SizeCap
from ..contracts.choice import ContractChooser
from ..futures_orders import trade_to
from ..market_cache import cached_per_market
from .lots import Lots, is_off, whole_lots
from .mix import Mixer
from .settings import HedgeSettings


class Hedger:
    """Each evening, `update` it, order the holding within the cap that it gives, and `trade`."""

    def __init__(self, strategy: BaseStrategy, settings: HedgeSettings) -> None:
        self._strategy, self._broker, self._settings = strategy, strategy.broker, settings
        products = settings.traded
        self._forecast_feeds = strategy.datas[len(strategy.settings.instruments()) :]
        self._choosers = {
            code: ContractChooser(settings, self._broker, code, -1) for code in products
        }
        # By product: the last ratios that could be worked out, those that the cheapest mix put in
        # their place, and the lots to be short.
        self._ratios: Lots = {}
        self._cheapest_ratios: Lots = {}
        self._target: dict[str, int] = {}
        self._starts_from_held = True

    def restart(self) -> None:
        """The next evening starts from the lots that are held, and not from the last target."""
        self._starts_from_held = True

    def update(self, holding: np.ndarray, held_value: float, age: int = 0) -> SizeCap:
        """Works out tonight's ratios, and how large a holding the cash can hedge.

        `holding` has recent rows as of `Market.spot`, and its last value is `age` sessions old.
        """
        settings, broker = self._settings, self._broker
        if self._starts_from_held:
            held = {code: -sum(broker.lots(code).values()) for code in settings.traded}
            self._target, self._starts_from_held = {k: n for k, n in held.items() if n}, False
        self._mixer, book = (
            self._mixer_for(holding, age),
            settings.holding_share * broker.getvalue(),
        )
        self._has_ratios = self._update_ratios(book)
        values, mix = self._mixer.lot_values, self._mix
        lots = {code: -mix[code] * book / values[code] for code in values if code in mix}
        if book <= 0 or math.isnan(sum(lots.values())):
            return SizeCap()
        return settings.size_cap(broker, book, lots, held_value / book)

    def trade(self, value: float, cap: SizeCap) -> list[Any]:
        """Orders the futures for a holding that will have this `value`, and returns the orders."""
        settings, values, is_urgent = self._settings, self._mixer.lot_values, bool(cap.urgent)
        lots = None
        if settings.tracking_allowance is not None and self._has_ratios and value > 0:
            lots = self._cheapest(value, settings.tracking_allowance, is_urgent)
        if lots is None:
            if is_urgent or self._has_ratios:
                self._resize(value, is_urgent)
            lots = {
                code: self._choosers[code].allocate(curve, self._target.get(code, 0))
                for code, curve in self._mixer.curves.items()
            }
        short = sum(size * values.get(code, 0) for code, size in self._target.items())
        reason = Message.of("events.hedge_ratio", ratio=round(short / (value or 1), 2))
        return [
            order
            for code, contracts in lots.items()
            for order in trade_to(self._strategy, code, contracts, reason, settings.at)
        ]

    @property
    def _mix(self) -> Lots:
        return (self._ratios and self._cheapest_ratios) or self._ratios

    def _mixer_for(self, holding: np.ndarray, age: int) -> Mixer:
        """Over the products that have listed. A lot is valued on the day of the holding's value."""
        broker, history, traded = self._broker, self._broker.history, self._settings.traded
        listed = [code for code in traded if _has_listed(history, code) or broker.lots(code)]
        curves = {code: self._choosers[code].curve(history) for code in listed or traded[:1]}
        rules = {code: broker.rules.product(code) for code in curves}
        values = {code: _level(history, p.index, age) * p.multiplier for code, p in rules.items()}
        return Mixer(self._settings, broker, history, holding, curves, values)

    def _update_ratios(self, book: float) -> bool:
        """Whether today has them. Lots with no price cannot move, so they fix the mix for a day."""
        mixer, curves, ratios = self._mixer, self._mixer.curves.values(), None
        fixed = self._settings.ratio_without_beta(mixer.history, self._forecast_feeds)
        is_stuck = len(curves) > 1 and any(curve.unpriced_lots for curve in curves)
        if not (is_stuck or math.isnan(fixed + sum(mixer.lot_values.values()))):
            ratios = mixer.ratios(max(book, 1), fixed)
        if ratios is None:
            self._broker.note(" ".join(mixer.curves), Message.of("events.no_ratio"))
            return False
        self._ratios = ratios
        return True

    def _resize(self, value: float, is_urgent: bool) -> None:
        values, mix, band = self._mixer.lot_values, self._mix, self._settings.band * value
        exact = {code: mix.get(code, 0) * value / values[code] for code in values}
        is_due = is_urgent or not any(exact.values())
        is_due = is_due or is_off(exact, self._target, values, band, band)
        if is_due and math.isfinite(sum(exact.values())):
            self._target = whole_lots(exact, values)

    def _cheapest(
        self, value: float, allowance: float, is_urgent: bool
    ) -> dict[str, dict[str, int]] | None:
        """Signed lots, by product and contract."""
        mixer = self._mixer
        if (lots := mixer.cheapest(self._ratios, value, allowance, is_urgent)) is None:
            return None
        shorts = {
            product: {contract.code: -lots[contract.code] for contract in curve.contracts}
            for product, curve in mixer.curves.items()
        }
        self._target = {product: -sum(sizes.values()) for product, sizes in shorts.items()}
        self._cheapest_ratios = {
            product: size * mixer.lot_values[product] / value
            for product, size in self._target.items()
            if size
        }
        return shorts


@cached_per_market
def _has_listed(history: Market, product: str) -> bool:
    return history.main(product)["last"].item(-1) > 0


@cached_per_market
def _level(history: Market, index: str, age: int) -> float:
    return history.spot(index)["last"].item(-1 - age)
