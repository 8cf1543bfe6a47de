"""The combination method: options, CEEMDAN bands, band networks, error adjustment, weights."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal, Self

import numpy as np
import pandas as pd
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from ...data import Market, Source
from ...data.market.volatility import VOLATILITY_DAYS, trailing_volatility
from ...data.settings import A_SHARE, DISTINCT, sensible
from ...wording import Message
from ..blend import blend_lookback, blend_weights
from ..emd.decomposition import Backend
from ..forecaster import (
    EFFECT,
    UNTRAINED,
    USER_INPUT,
    Column,
    Feature,
    Forecaster,
    Learner,
    ShortHistoryError,
    State,
    inputs_of,
    remarks_on,
)
from ..sources import IfAvailable
from .band_regression import BandRegression, BandSettings
from .bands import BANDS, Banding
from .error_adjustment import BANDED, EFFECTS, ErrorAdjustment, ErrorBands
from .implied_spot import OPTION_SOURCES, ImpliedSpot
from .outliers import OutlierFilter
from .price_bands import SOURCES, PriceBands, band_inputs, plain_inputs, premiums
from .weighting import Weighting

STAGES = ("plain", "bands", "adjusted")
ImpliedSource = Literal[
    "atm", "itm-volume", "itm-interest", "otm-volume", "otm-interest", "futures"
]


class Combination(Forecaster, BandSettings):
    """Forecasts tomorrow's close. `predict` is stage 3, by source.

    Its rows are the plain price, the banded one, that one untrained, and each input's effect.
    """

    sources: Annotated[tuple[ImpliedSource, ...], DISTINCT] = OPTION_SOURCES
    """The implied spot prices that it combines. Five come from call options: `"atm"`,
    `"itm-volume"`, `"itm-interest"`, `"otm-volume"` and `"otm-interest"`. `"futures"` comes from
    the main contract."""
    window: int = Field(default=128, ge=16, le=2048)
    """The number of sessions in each CEEMDAN decomposition of prices."""
    error_window: int = Field(default=64, ge=16, le=2048)
    """The number of sessions in each decomposition of past forecast errors."""
    trials: int = Field(default=100, ge=1, le=2000)
    """The number of noise trials that CEEMDAN averages."""
    noise: Annotated[PositiveFloat, sensible(0, 1, A_SHARE)] = 0.005
    """The size of that noise, as a fraction of the signal's standard deviation."""
    backend: Backend = "numba"
    """The implementation of CEEMDAN. Both give the same modes, and numba is faster."""
    volatility_days: int = Field(default=90, ge=10, le=1000)
    """The number of sessions of historical volatility with which Black-Scholes is inverted."""
    min_days_left: Annotated[PositiveInt, sensible(1, 365)] = 5
    """Calls with fewer calendar days to expiry than this are not used."""
    outlier_limit: NonNegativeFloat = 6
    """An implied spot's premium over the close is winsorised at this many robust standard
    deviations from its 60-day median. With 0 there is no filter."""
    blend: bool = True
    """Whether the forecast is shrunk toward the random walk, by its out-of-sample record."""

    @model_validator(mode="after")
    def _fits_the_target(self) -> Self:
        if 1 not in self.target.horizons:
            raise ValueError("this model forecasts one day ahead: add 1 to horizons")
        if "futures" in self.sources and not self.target.product:
            raise ValueError('the futures source needs a product, such as product = "IF"')
        return self

    def unread_settings(self) -> dict[str, str]:
        unread = super().unread_settings()
        if not set(self.sources) & set(OPTION_SOURCES):
            unread |= dict.fromkeys(("volatility_days", "min_days_left"), "sources has no option")
        return unread if self.sources else unread | {"outlier_limit": "sources is empty"}

    @property
    def subjects(self) -> tuple[str, ...]:
        return (self.target.spot,)

    @property
    def horizons(self) -> tuple[int, ...]:
        return (1,)

    @property
    def reads(self) -> Sequence[Source]:
        return Source("spot", self.target.spot), Source("output", "bands"), *self.input_sources

    @property
    def requires(self) -> Sequence[Source]:
        prices = self.target.prices if "futures" in self.sources else self.target.prices[:1]
        return *prices, IfAvailable("rates")

    @property
    def lookback(self) -> int:
        return VOLATILITY_DAYS + 10

    @property
    def columns(self) -> Sequence[Column]:
        stages = [f"{stage}/{source}" for stage in STAGES for source in SOURCES]
        variants = ["", UNTRAINED, "weighted", *stages]
        return [Column(self.target.spot, 1, variant=variant) for variant in variants]

    @property
    def details(self) -> tuple[str, ...]:
        weights, bands = (f"weight_{s}" for s in SOURCES), (f"band_{band}" for band in BANDS)
        groups = "bands", "premium", *(USER_INPUT + name for name in self.input_names), "errors"
        effects = (f"{EFFECT}/index/1/{group}" for group in groups)
        return *weights, "error_adjusted", *bands, "outliers", *effects, "blend_trust"

    @property
    def regression(self) -> BandRegression:
        return BandRegression.model_construct(
            **self.model_dump(include={*BandSettings.model_fields})
        )

    def features(self) -> Sequence[Feature]:
        spot, product = self.target.spot, self.target.product
        return (
            ImpliedSpot(spot, product, self.sources, self.volatility_days, self.min_days_left),
            OutlierFilter(self.outlier_limit),
            PriceBands(spot, self.banding(self.window)),
        )

    def corrections(self) -> Sequence[Feature | Learner]:
        spot = self.target.spot
        return (
            ErrorBands(spot, self.banding(self.error_window)),
            ErrorAdjustment(spot, self.regression),
            Weighting(spot),
            EveryStage(spot, self.blend),
        )

    def fit(self, history: Market, seed: int) -> State:
        closes, edges = history.spot(self.target.spot)["last"], history.output("bands")
        changes = np.append(closes[1:] / closes[:-1] - 1, np.nan) / trailing_volatility(closes)
        inputs, starts = _stage_inputs(edges, closes)
        labels, given = np.tile(changes, (len(inputs), 1)), inputs_of(history, self.input_names)
        state = self.regression.fit(inputs, labels, seed, starts, given)
        if len(SOURCES) not in state["sources"]:
            raise ShortHistoryError(int(np.isfinite(edges[:, 0, 0] + changes).sum()), self.min_rows)
        return state

    def predict(self, state: State, history: Market) -> np.ndarray:
        closes = history.spot(self.target.spot)["last"]
        inputs, starts = _stage_inputs(history.output("bands"), closes)
        rows = self.regression.explain(state, inputs, starts, inputs_of(history, self.input_names))
        changes = np.vstack([rows[:1, : len(SOURCES)], rows[:, len(SOURCES) :]])
        changes *= trailing_volatility(closes)[-1]
        return np.vstack([closes[-1] * (1 + changes[:EFFECTS]), changes[EFFECTS:]])

    def inputs(self, history: Market, origins: np.ndarray) -> np.ndarray:
        """For the audit."""
        rows, _ = _stage_inputs(history.output("bands"), history.spot(self.target.spot)["last"])
        rows = np.moveaxis(rows, 1, 0).reshape(len(history.days), -1)
        return np.c_[rows, inputs_of(history, self.input_names)][origins]

    def remarks(self, details: pd.DataFrame) -> list[Message]:
        left_out = {
            Message.of("models.source_left_out", source=source): details[f"weight_{source}"] == 0
            for source in self.sources
            if (details["weight_spot"] < 1).any()
        }
        others = {
            Message.of("models.spot_only"): details["weight_spot"] == 1,
            Message.of("models.error_stage_off"): details["error_adjusted"] == 0,
            Message.of("models.outlier"): details["outliers"] > 0,
            Message.of("models.leant_to_no_change"): details["blend_trust"] < 0.5,
        }
        return remarks_on(left_out | others)

    def banding(self, window: int, seed: int = 0) -> Banding:
        return Banding(window, self.trials, self.noise, self.backend, seed)


def _stage_inputs(edges: np.ndarray, closes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Inputs and premiums for every source without the decomposition, and then with it."""
    inputs = np.concatenate([plain_inputs(edges, closes), band_inputs(edges)])
    return inputs, np.tile(premiums(edges), (2, 1))


@dataclass(frozen=True)
class EveryStage:
    """Blends the weighted forecast with no-change, and lays out `Combination`'s whole row."""

    spot: str
    blend: bool
    name: str = "blended"
    lookback: int = blend_lookback(1)

    @property
    def reads(self) -> Sequence[Source]:
        stages = ("filtered", "bands", "forecast", "adjusted", "weighted")
        return Source("spot", self.spot), *(Source("output", stage) for stage in stages)

    def compute(self, history: Market) -> np.ndarray:
        closes, weighted = history.spot(self.spot)["last"], history.output("weighted")
        moves = np.log(weighted[:, :2].T / closes)[..., None]
        shrinkage = blend_weights(closes, moves)[:, 0] if self.blend else np.ones(2)
        forecasts = closes[-1] * np.exp(shrinkage * moves[:, -1, 0])
        third, adjusted = history.output("forecast")[-1], history.output("adjusted")[-1, 0]
        effects = np.vstack([third[EFFECTS:], (adjusted - third[BANDED]) / closes[-1]])
        effects = shrinkage[0] * np.nan_to_num(effects) @ weighted[-1, 2:-1]
        bands = closes[-1] * (history.output("bands")[-1, 0] + [0, 0, 1])
        outliers = history.output("filtered")[-1, 1].sum()
        prices = [forecasts, weighted[-1, 0], *third[: BANDED + 1], adjusted]
        return np.hstack([*prices, weighted[-1, 2:], bands, outliers, effects, shrinkage[0]])
