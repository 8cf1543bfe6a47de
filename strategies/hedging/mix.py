"""How much of the holding each product hedges, and for `cheapest` each contract."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from ...data import Market
from ...data.exchange.contracts import product_of
from ...wording import Message
from ..base import StrategyBroker
from ..contracts.allocation import MIN_SWITCH_SHARE
from ..contracts.choice import Curve
from .cheapest import CheapestMix
from .covariance import Covariance
from .lots import Lots, is_off, whole_lots
from .prices import generic_prices, product_prices
from .settings import HedgeSettings


@dataclass(frozen=True)
class Mixer:
    """Shares a hedge out over products and contracts, on one evening."""

    settings: HedgeSettings
    broker: StrategyBroker
    history: Market
    holding: np.ndarray
    """Its recent rows, as of `Market.spot`."""
    curves: Mapping[str, Curve]
    lot_values: Lots
    """By product, as are the `curves`."""

    def ratios(self, book: float, fixed: float) -> dict[str, float] | None:
        """The minimum-variance mix with the capacity for a holding worth `book`.

        It adds up to the `fixed` ratio, unless the settings size it by beta. None means
        that the solver failed.
        """
        settings, shares, total = self.settings, dict.fromkeys([*self.curves][:1], 1.0), fixed
        if settings.is_sized_by_beta or len(self.curves) > 1:
            by_index = settings.goes_by_index
            covariance = self._measure({code: self._prices(code, by_index) for code in self.curves})
            if covariance is None:
                self.broker.note(settings.holding, Message.of("events.no_beta"))
            else:
                capacity = [
                    self.curves[k].capacity * self.lot_values[k] / book for k in covariance.names
                ]
                if (mix := covariance.min_variance_mix(np.array(capacity))) is None:
                    self.broker.note(settings.holding, Message.of("mix.no_tightest"))
                    return None
                shares = dict(zip(covariance.names, mix.tolist(), strict=True))
                if settings.is_sized_by_beta:
                    total = settings.ratio_from_beta(covariance, mix)
        total = min(max(total, settings.floor), settings.cap)
        return {code: total * share for code, share in shares.items() if share}

    def cheapest(
        self, ratios: Lots, value: float, allowance: float, is_urgent: bool
    ) -> dict[str, int] | None:
        """Lots by contract against a holding of that `value`; None if today has no answer.

        Those that are held stay while they are allowed, and the answer is not far from them.
        """
        if (problem := self._problem(ratios, value, allowance)) is None:
            return None
        if (found := problem.solve()) is None:
            self.broker.note(self.settings.holding, Message.of("mix.no_cheapest"))
            return None
        contracts = [contract for curve in self.curves.values() for contract in curve.contracts]
        held = {contract.code: contract.held for contract in contracts}
        values = {code: self.lot_values[product_of(code)] for code in held}
        chosen = dict(zip(problem.covariance.names, found.tolist(), strict=True))
        exact = {code: chosen.get(code, 0) * value / values[code] for code in held}
        band = self.settings.band * value
        part_band = band if problem.exceeds_allowance else max(band, MIN_SWITCH_SHARE * value)
        is_due = is_urgent or any(contract.held != contract.retained for contract in contracts)
        is_due = is_due or is_off(exact, held, values, band, part_band)
        return whole_lots(exact, values) if is_due else held

    def _problem(self, ratios: Lots, value: float, allowance: float) -> CheapestMix | None:
        """The mix to compare with is the minimum-variance `ratios`, in the nearest contracts."""
        settings, prices, entries = self.settings, {}, {}
        for product, curve in self.curves.items():
            if curve.unpriced_lots or not curve.has_carry:
                return None
            series = generic_prices(
                self.history, product, self._prices(product), len(curve.contracts)
            )
            lot, left = self.lot_values[product] / value, ratios.get(product, 0)
            worth = self._worth(product)
            for contract, closes in zip(curve.contracts, series, strict=True):
                retained = int(contract.retained) * lot
                most = max(float(np.floor(contract.soft_limit)) * lot, retained)
                near = min(left, most)
                prices[contract.code], left = closes, left - near
                entries[contract.code] = worth[contract.code], contract.cost, retained, most, near
        if (covariance := self._measure(prices)) is None:
            return None
        scale, cost, retained, most, reference = np.transpose(
            [entries[k] for k in covariance.names]
        )
        if not reference.any():
            return None
        covariance = replace(covariance, hedges=covariance.hedges * scale)
        terms = allowance, settings.switch_threshold_pct / 100, (settings.floor, settings.cap)
        return CheapestMix(covariance, cost * scale, retained, most - retained, reference, *terms)

    def _worth(self, product: str) -> dict[str, float]:
        """Each contract's price over the index. At a discount of 5%, a lot hedges 5% less."""
        rows, index = self.history.listed(product), self.broker.rules.product(product).index
        worth = rows["close"] / self.history.spot(index)["last"][-1]
        return dict(zip(rows["contract"].tolist(), worth.tolist(), strict=True))

    def _prices(self, product: str, by_index: bool = False) -> np.ndarray:
        index, days = self.broker.rules.product(product).index, self.settings.beta_days + 2
        if by_index:
            return self.history.spot(index)["close"][-days:]
        return product_prices(self.history, product, index, days)

    def _measure(self, prices: Mapping[str, np.ndarray]) -> Covariance | None:
        settings = self.settings
        window = settings.beta_days, settings.half_life
        return Covariance.measure(self.history, self.holding, prices, *window)
