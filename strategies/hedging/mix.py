"""How much of the holding each product hedges, and for `cheapest` each contract."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from ...data import Market, Message, product_of
from ..desk import Desk
from ..months.allocation import SMALLEST_MOVE
from ..months.choice import Offer
from .cheapest import Choice
from .comovement import Comovement
from .lots import Lots, is_off, whole_lots
from .prices import month_prices, product_prices
from .settings import HedgeSettings


@dataclass(frozen=True)
class Mixer:
    """For one evening."""

    settings: HedgeSettings
    desk: Desk
    history: Market
    holding: np.ndarray
    """Its recent rows, as of `Market.spot`."""
    offers: Mapping[str, Offer]
    lot_values: Lots
    """By product, as are the `offers`."""

    def ratios(self, book: float, fixed: float) -> dict[str, float] | None:
        """The tightest mix that has room for a holding worth `book`; None if the solver failed.

        It adds up to the `fixed` ratio, unless the settings size it by beta.
        """
        settings, shares, total = self.settings, dict.fromkeys([*self.offers][:1], 1.0), fixed
        if settings.is_sized_by_beta or len(self.offers) > 1:
            by_index = settings.goes_by_index
            moves = self._measure({code: self._prices(code, by_index) for code in self.offers})
            if moves is None:
                self.desk.note(settings.holding, Message.of("events.no_beta"))
            else:
                room = [self.offers[k].room * self.lot_values[k] / book for k in moves.names]
                if (mix := moves.tightest(np.array(room))) is None:
                    self.desk.note(settings.holding, Message.of("mix.no_tightest"))
                    return None
                shares = dict(zip(moves.names, mix.tolist(), strict=True))
                total = settings.ratio_from_beta(moves, mix) if settings.is_sized_by_beta else fixed
        total = min(max(total, settings.floor), settings.cap)
        return {code: total * share for code, share in shares.items() if share}

    def cheapest(
        self, ratios: Lots, value: float, allowance: float, is_urgent: bool
    ) -> dict[str, int] | None:
        """Lots by contract against a holding of that `value`; None if today has no answer.

        Those that are held stay while they are allowed, and the answer is not far from them.
        """
        if (choice := self._choice(ratios, value, allowance)) is None:
            return None
        if (found := choice.cheapest()) is None:
            self.desk.note(self.settings.holding, Message.of("mix.no_cheapest"))
            return None
        months = [month for offer in self.offers.values() for month in offer.months]
        held = {month.contract: month.held for month in months}
        values = {code: self.lot_values[product_of(code)] for code in held}
        chosen = dict(zip(choice.moves.names, found.tolist(), strict=True))
        exact = {code: chosen.get(code, 0) * value / values[code] for code in held}
        band = self.settings.band * value
        part_band = band if choice.is_too_loose else max(band, SMALLEST_MOVE * value)
        is_due = is_urgent or any(month.held != month.staying for month in months)
        is_due = is_due or is_off(exact, held, values, band, part_band)
        return whole_lots(exact, values) if is_due else held

    def _choice(self, ratios: Lots, value: float, allowance: float) -> Choice | None:
        """The mix to compare with is the tightest `ratios`, in the nearest months."""
        settings, prices, entries = self.settings, {}, {}
        for product, offer in self.offers.items():
            if offer.stranded or not offer.has_carry:
                return None
            series = month_prices(self.history, product, self._prices(product), len(offer.months))
            lot, left = self.lot_values[product] / value, ratios.get(product, 0)
            worth = self._worth(product)
            for month, own in zip(offer.months, series, strict=True):
                staying = int(month.staying) * lot
                most = max(float(np.floor(month.comfortable)) * lot, staying)
                near = min(left, most)
                prices[month.contract], left = own, left - near
                entries[month.contract] = worth[month.contract], month.cost, staying, most, near
        if (moves := self._measure(prices)) is None:
            return None
        scale, cost, staying, most, tightest = np.transpose([entries[k] for k in moves.names])
        if not tightest.any():
            return None
        moves, sizes = replace(moves, hedges=moves.hedges * scale), (staying, most - staying)
        terms = allowance, settings.switch_threshold_pct / 100, (settings.floor, settings.cap)
        return Choice(moves, cost * scale, *sizes, tightest, *terms)

    def _worth(self, product: str) -> dict[str, float]:
        """Each contract's price over the index. At a discount of 5%, a lot hedges 5% less."""
        rows, index = self.history.listed(product), self.desk.rules.product(product).index
        worth = rows["close"] / self.history.spot(index)["last"][-1]
        return dict(zip(rows["contract"].tolist(), worth.tolist(), strict=True))

    def _prices(self, product: str, by_index: bool = False) -> np.ndarray:
        index, days = self.desk.rules.product(product).index, self.settings.beta_days + 2
        if by_index:
            return self.history.spot(index)["close"][-days:]
        return product_prices(self.history, product, index, days)

    def _measure(self, prices: Mapping[str, np.ndarray]) -> Comovement | None:
        settings = self.settings
        window = settings.beta_days, settings.half_life
        return Comovement.measure(self.history, self.holding, prices, *window)
