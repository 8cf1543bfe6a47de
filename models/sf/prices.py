"""From what the model expects of each span to prices: each index and each contract."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...data import Market, Source
from ...data.market.dividends import dividend_sources, expected_dividends
from ..blend import blend_lookback, blend_weights
from ..forecaster import EFFECT, LISTED_CONTRACTS, UNTRAINED, Column, Target
from ..parity import next_expiry
from .spans import Spans
from .structured import layout, records_of

QUANTITIES = ("basis", "index", "size")
_CONTRACTS = (LISTED_CONTRACTS,)


@dataclass(frozen=True)
class PriceForecasts:
    """The model's whole row: `columns`, and then `details`.

    Each contract is its index's forecast times its own basis, so they all agree. The main contract
    is whichever is expected to lead on the day, so its forecast has the jump at the roll.
    """

    targets: tuple[Target, ...]
    """The first is the config's own. It alone has variants and effects."""
    groups: tuple[str, ...]
    """Of inputs."""
    blend: bool
    name: str = "prices"

    @property
    def reads(self) -> Sequence[Source]:
        futures = [target for target in self.targets if target.product]
        dividends = [
            source for future in futures for source in dividend_sources(future.spot, future.spec)
        ]
        return *dividends, self.targets[0].prices[0], Source("output", "forecast")

    @property
    def lookback(self) -> int:
        return blend_lookback(max(self._spans.horizons))

    @cached_property
    def views(self) -> list[tuple[int, str]]:
        """The place in `targets` and the variant of each thing that is forecast."""
        others = [(place, "") for place in range(1, len(self.targets))]
        return [(0, ""), (0, UNTRAINED), *others]

    @cached_property
    def layout(self) -> np.dtype:
        """Of the stage before. `rates` are changes in a contract's remainder for each day left."""
        spans = len(self._spans.ends)
        view = layout(
            left=_CONTRACTS,
            remainder=_CONTRACTS,
            main_left=(),
            rates=(spans, *_CONTRACTS),
            moves=(spans,),
            variances=(spans,),
        )
        by_group = layout(rates=(spans,), moves=(spans,), variances=(spans,))
        fields = [("views", view, len(self.views)), ("effects", by_group, len(self.groups))]
        return np.dtype(
            [*((n, kind, (count,)) for n, kind, count in fields), ("shrinkage", float, (3,))]
        )

    @cached_property
    def columns(self) -> list[Column]:
        columns = []
        for place, variant in self.views:
            target = self.targets[place]
            subject_columns = [
                Column(s, h, None, variant) for s in target.subjects for h in target.horizons
            ]
            subject_columns += target.contract_columns(variant)
            columns += [
                c._replace(size=_size_name(target, c.horizon, variant)) for c in subject_columns
            ]
        first = self.targets[0]
        unblended = [(h, _size_name(first, h, "")) for h in first.horizons]
        return columns + [Column(first.spot, h, None, "unblended", s) for h, s in unblended]

    @property
    def details(self) -> tuple[str, ...]:
        horizons = self._spans.horizons
        sizes = [_size_name(self.targets[p], h, v) for p, v in self.views for h in horizons]
        effects = [
            f"{EFFECT}/{quantity}/{horizons[place]}/{group}"
            for quantity in QUANTITIES[self._quantities]
            for group in self.groups
            for place in self._explained
        ]
        shrinkages = [f"network_trust/{quantity}" for quantity in QUANTITIES[self._quantities]]
        return *sizes, *effects, *shrinkages, "blend_trust"

    def compute(self, history: Market) -> np.ndarray:
        rows, spans = records_of(history.output("forecast"), self.layout), self._spans
        days = history.calendar.shift(history.today, np.array(spans.horizons))
        views, prices, weights = rows["views"][-1], [], []
        for place, target in enumerate(self.targets):
            places = [at for at, (owner, _) in enumerate(self.views) if owner == place]
            closes = _closes(history, target)
            moves = rows["views"]["moves"][:, places].transpose(1, 0, 2)
            weight = blend_weights(closes, moves, spans.ends) if self.blend else moves[:, -1] ** 0
            index = closes[-1] * np.exp(_at_horizons(weight * moves[:, -1], spans.shares))[:, None]
            if target.product:
                basis = _basis(history, target.spot, views[places], days, spans.shares)
                index = np.hstack([index, index * np.exp(basis)])
            prices.append(index.ravel())
            weights.append(weight[0])
        growth = np.exp(_at_horizons(views["moves"][0], spans.shares))
        shares = spans.variance_shares(history.calendar, history.today)
        sizes = np.sqrt(_at_horizons(views["variances"], shares))
        effects = self._effects(rows[-1], (days - history.today).astype(float), weights[0], shares)
        unblended = _closes(history, self.targets[0])[-1] * growth
        details = sizes, effects[self._quantities], rows["shrinkage"][-1][self._quantities]
        return np.concatenate([*prices, unblended, *map(np.ravel, details), weights[0][:1]])

    @cached_property
    def _spans(self) -> Spans:
        return Spans(self.targets[0].horizons)

    @property
    def _quantities(self) -> slice:
        """Of `QUANTITIES`. A series with no future has no basis."""
        return slice(0 if self.targets[0].product else 1, None)

    @property
    def _explained(self) -> list[int]:
        """The shortest horizon and the longest."""
        return sorted({0, len(self._spans.horizons) - 1})

    def _effects(
        self, today: np.ndarray, passed: np.ndarray, weight: np.ndarray, shares: np.ndarray
    ) -> np.ndarray:
        """Quantity by group by horizon, as logs. The basis is the back contract's."""
        view, effects, even = today["views"][0], today["effects"], self._spans.shares
        left = np.fmax.reduce(view["left"]) - passed
        variances = view["variances"] @ shares
        found = [
            effects["rates"] @ even * np.where(left >= 0, left, np.nan),
            weight * effects["moves"] @ even,
            np.log(variances / (variances - effects["variances"] @ shares)) / 2,
        ]
        return np.array(found)[..., self._explained]


def _size_name(target: Target, horizon: int, variant: str) -> str:
    return f"size/{target.spot}/{horizon}/{variant}".removesuffix("/")


def _at_horizons(by_span: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """`by_span @ shares`, rounded the same way however many rows there are."""
    return (by_span[..., None] * shares).sum(axis=-2)


def _closes(history: Market, target: Target) -> np.ndarray:
    known = history.has(target.prices[0])
    return history.spot(target.spot)["last"] if known else np.full(len(history.days), np.nan)


def _basis(
    history: Market, index: str, views: np.ndarray, days: np.ndarray, shares: np.ndarray
) -> np.ndarray:
    """View by contract by horizon: the log basis of the main contract, and of each listed one.

    It is NaN once a contract has expired. One that has no price, or is not yet listed, takes
    its remainder from those on either side.
    """
    left, today = views["left"][0], history.today
    known, passed = np.isfinite(left + views["remainder"][0]), (days - today).astype(float)
    if not known.any():
        return np.full((len(views), 1 + LISTED_CONTRACTS, len(days)), np.nan)
    main = np.maximum(views["main_left"][0], (next_expiry(history, days) - today).astype(float))
    now = np.vstack([main, left[:, None].repeat(len(days), axis=1)])
    alive = now >= passed
    now = np.where(alive, now, passed)
    rates = (views["remainder"] / left)[..., None] + _at_horizons(views["rates"].mT, shares)
    # Contract by horizon by priced contract: its weight in a linear interpolation.
    nearness = np.stack(
        [np.interp(now, left[known], unit) for unit in np.eye(known.sum())], axis=-1
    )
    daily = (nearness * rates[:, None, known].mT).sum(axis=-1)
    dates = today + np.append(now, passed).astype("timedelta64[D]")
    paid = expected_dividends(history, index, dates).reshape(-1, len(days))
    return np.where(alive, daily * (now - passed) - (paid[:-1] - paid[-1]), np.nan)
