"""The SF-Transformer: a Transformer that is given the terms of spot-forward parity."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd
from pydantic import Field, PositiveInt, model_validator

from ..data import Market, Source
from .forecaster import Forecaster, ShortHistoryError, State
from .parity import prices_on
from .schedule import Schedule
from .sf_samples import OUTPUTS, Samples, build_samples, lookback_for, outcome_paths
from .validation import earned_trust, purged_split

if TYPE_CHECKING:
    from .sf_network import Shape

_MIN_SAMPLES = 150
_INPUT_LIMIT = 5


class SFTransformer(Forecaster, Schedule):
    """Forecasts the index and its main contract as departures from the parity path."""

    width: int = Field(default=32, ge=2, le=1024)
    heads: PositiveInt = 8
    encoder_layers: int = Field(default=2, ge=1, le=24)
    decoder_layers: int = Field(default=1, ge=1, le=24)
    past_steps: int = Field(default=32, ge=1, le=512)
    known_steps: PositiveInt = 8
    """How many of the past steps the decoder also gets."""
    batch_size: int = Field(default=32, ge=1, le=4096)

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if not self.target.product:
            raise ValueError('this model needs a future: set product, such as product = "IF"')
        if self.width % self.heads or self.width % 2:
            raise ValueError("width must be even, and a multiple of heads")
        if self.known_steps > self.past_steps:
            raise ValueError("known_steps must not exceed past_steps")
        return self

    @property
    def requires(self) -> Sequence[Source]:
        return (*self.target.prices, *self.target.carry)

    @property
    def lookback(self) -> int:
        return lookback_for(self.past_steps)

    @property
    def details(self) -> tuple[str, ...]:
        return "index_trust", "basis_trust"

    def fit(self, history: Market, seed: int) -> State:
        from .sf_network import fit_network, run_network, step_weights

        steps = max(self.horizons)
        needed = _MIN_SAMPLES + 2 * steps
        origins = np.arange(self.lookback - 1, len(history.days) - steps)
        if len(origins):
            outcomes = outcome_paths(history, self.target, origins, steps)
            known = np.isfinite(outcomes).all(axis=(1, 2))
            origins = origins[known & self._samples(history, origins).complete()]
        if len(origins) < needed:
            raise ShortHistoryError(len(origins), needed)

        samples = self._samples(history, origins)
        labels = samples.outputs(outcome_paths(history, self.target, origins, steps))
        training, validation = split = purged_split(origins, steps)
        scaler = {
            "mean": samples.inputs[training].mean(axis=(0, 1)),
            "deviation": np.maximum(samples.inputs[training].std(axis=(0, 1)), 1e-6),
        }
        arrays = (_scaled(samples, scaler), samples.calendar, labels)
        network = fit_network(self._shape(), self, self.batch_size, arrays, split, seed)

        inputs, calendar, actual = (array[validation] for array in arrays)
        root = np.sqrt(step_weights(steps))
        predicted, actual = (
            root * run_network(self._shape(), network, inputs, calendar),
            root * actual,
        )
        trust = [earned_trust(predicted[..., i], actual[..., i], steps) for i in range(OUTPUTS)]
        return {**network, **scaler, "trust": np.array(trust)}

    def predict(self, state: State, history: Market) -> np.ndarray:
        from .sf_network import run_network

        samples = self._samples(history, np.array([len(history.days) - 1]))
        outputs = run_network(self._shape(), state, _scaled(samples, state), samples.calendar)
        prices = prices_on(samples.path(outputs * state["trust"])[0], history, self.target)
        return np.concatenate([prices.ravel(), state["trust"]])

    def remarks(self, details: pd.DataFrame) -> list[str]:
        idle = int((details["index_trust"] == 0).sum())
        note = f"the index forecast is the parity path on {idle:,} of {len(details):,} days"
        return [f"{note}, because the network showed no skill in validation"] if idle else []

    def _samples(self, history: Market, origins: np.ndarray) -> Samples:
        return build_samples(history, self.target, origins, self.past_steps, max(self.horizons))

    def _shape(self) -> "Shape":
        from .sf_network import Shape

        layers = (self.encoder_layers, self.decoder_layers)
        steps = (self.past_steps, self.known_steps, max(self.horizons))
        return Shape(self.width, self.heads, *layers, *steps)


def _scaled(samples: Samples, scaler: State) -> np.ndarray:
    standard = (samples.inputs - scaler["mean"]) / scaler["deviation"]
    return standard.clip(-_INPUT_LIMIT, _INPUT_LIMIT)
