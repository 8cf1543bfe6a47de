"""A hedge's evening: the ratio in each product, the holding, and then the contracts."""

import math
from typing import TYPE_CHECKING, Any

from ...data import Market, Message
from ...data.funds.portfolio import is_portfolio, value_age
from ..config import conviction
from ..hold import HoldStrategy
from ..legs import link_offsetting, trade_to
from ..months.choice import ContractChooser
from ..reserve import SizeCap
from ..shared_work import shared
from .lots import Lots, is_off, whole_lots
from .mix import Mixer

if TYPE_CHECKING:
    from .settings import Hedge


class HedgeStrategy(HoldStrategy):
    settings: "Hedge"  # pyright: ignore[reportIncompatibleVariableOverride]

    def start(self) -> None:
        settings, count = self.settings, len(self.settings.traded)
        self._futures: dict[str, Any] = dict(zip(settings.traded, self.datas[1:], strict=False))
        self._views, self._view = self.datas[1 + count :], settings.view
        self._choosers = {k: ContractChooser(settings, self.desk, k, -1) for k in settings.traded}
        # By product: the last ratios that could be worked out, those that `cheapest` put in their
        # place, and the lots to be short.
        self._ratios: Lots = {}
        self._cheapest_ratios: Lots = {}
        self._wanted: dict[str, int] = {}
        self._starts_from_held = True

    def overruled(self) -> None:
        self._starts_from_held = True

    def next(self) -> None:
        settings, desk, history = self.settings, self.desk, self.desk.history
        if self._starts_from_held:
            held = {code: -sum(desk.lots(code).values()) for code in settings.traded}
            self._wanted, self._starts_from_held = {k: n for k, n in held.items() if n}, False
        mixer, book = self._mixer(history), settings.holding_share * desk.getvalue()
        values, is_known = mixer.lot_values, self._update_ratios(mixer, book)

        ceiling = self._ceiling(book, values)
        value, order = self.rebalance(ceiling)
        if _is_valued_seldom(history, settings.holding):
            # Its order fills only on a day with a value, which may be far off.
            value, order = desk.getvalue(self.datas[:1]), None

        lots, is_urgent = None, bool(ceiling.urgent)
        if settings.ratio == "cheapest" and is_known and value > 0:
            lots = self._cheapest(mixer, value, is_urgent)
        if lots is None:
            exact = {code: self._mix.get(code, 0) * value / values[code] for code in values}
            if is_urgent or is_known:
                self._resize(exact, values, settings.band * value, is_urgent)
            spread = {k: (offer, self._wanted.get(k, 0)) for k, offer in mixer.offers.items()}
            lots = {code: self._choosers[code].spread(*spread[code]) for code in spread}

        short = sum(size * values.get(code, 0) for code, size in self._wanted.items())
        why, orders = (
            Message.of("events.hedge_ratio", ratio=round(short / (value or 1), 2)),
            [order],
        )
        for code, own in lots.items():
            orders += trade_to(self, self._futures[code], own, why, settings.at)
        link_offsetting(desk, orders)

    @property
    def _mix(self) -> Lots:
        return (self._ratios and self._cheapest_ratios) or self._ratios

    def _mixer(self, history: Market) -> Mixer:
        """Over the products that have listed."""
        desk, traded = self.desk, self.settings.traded
        listed = [code for code in traded if _has_listed(history, code) or desk.lots(code)]
        offers = {code: self._choosers[code].offer(history) for code in listed or traded[:1]}
        rules, holding = {code: desk.rules.product(code) for code in offers}, self.settings.holding
        values = {k: _level(history, p.index, holding) * p.multiplier for k, p in rules.items()}
        return Mixer(self.settings, desk, history, offers, values)

    def _update_ratios(self, mixer: Mixer, book: float) -> bool:
        """Whether today has them. Lots with no price cannot move, so they fix the mix for a day."""
        settings, offers, ratios = self.settings, mixer.offers.values(), None
        fixed = settings.share
        if settings.ratio == "forecast":
            view = conviction(self._views[0], mixer.history, self._view, settings.full_signal)
            fixed *= (1 - view) / 2
        is_stuck = len(offers) > 1 and any(offer.stranded for offer in offers)
        if not (is_stuck or math.isnan(fixed + sum(mixer.lot_values.values()))):
            ratios = mixer.ratios(max(book, 1), fixed)
        if ratios is None:
            self.desk.note(" ".join(mixer.offers), Message.of("events.no_ratio"))
            return False
        self._ratios = ratios
        return True

    def _ceiling(self, book: float, values: Lots) -> SizeCap:
        lots = {
            code: -self._mix[code] * book / values[code] for code in values if code in self._mix
        }
        if book <= 0 or math.isnan(sum(lots.values())):
            return SizeCap()
        present = self.desk.getvalue(self.datas[:1]) / book
        return self.settings.ceiling(self.desk, book, lots, present)

    def _resize(self, exact: Lots, values: Lots, band: float, is_urgent: bool) -> None:
        is_due = is_urgent or not any(exact.values())
        is_due = is_due or is_off(exact, self._wanted, values, band, band)
        if is_due and math.isfinite(sum(exact.values())):
            self._wanted = whole_lots(exact, values)

    def _cheapest(
        self, mixer: Mixer, value: float, is_urgent: bool
    ) -> dict[str, dict[str, int]] | None:
        """Signed lots, by product and contract."""
        if (lots := mixer.cheapest(self._ratios, value, is_urgent)) is None:
            return None
        shorts = {
            product: {month.contract: -lots[month.contract] for month in offer.months}
            for product, offer in mixer.offers.items()
        }
        self._wanted = {product: -sum(own.values()) for product, own in shorts.items()}
        self._cheapest_ratios = {
            product: size * mixer.lot_values[product] / value
            for product, size in self._wanted.items()
            if size
        }
        return shorts


@shared
def _has_listed(history: Market, product: str) -> bool:
    return history.main(product)["last"].item(-1) > 0


@shared
def _level(history: Market, index: str, holding: str) -> float:
    """The index on the day that the holding's last value is for, which may be days ago."""
    return history.spot(index)["last"].item(-1 - value_age(history.spot(holding)))


@shared
def _is_valued_seldom(history: Market, holding: str) -> bool:
    rows = history.spot(holding)
    return is_portfolio(rows) and any(map(math.isnan, rows["close"][-3:]))
