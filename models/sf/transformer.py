"""The SF-Transformer, which is given the terms of spot-forward parity; and the paper's peers."""

from collections.abc import Sequence
from dataclasses import fields
from functools import cached_property
from typing import Annotated, Any, ClassVar, Self

import numpy as np
import pandas as pd
from pydantic import Field, PositiveInt, model_validator

from ...data import Market, Source
from ...data.errors import suggest
from ...data.settings import DISTINCT
from ...wording import Message
from ..forecaster import USER_INPUT, Column, Feature, Forecaster, State, Target, remarks_on
from ..networks.schedule import Device, Schedule
from ..sources import if_available
from .features import GROUPS, Features
from .learning import Learning
from .outlook import outlooks
from .prices import PriceForecasts
from .quotes import Quotes
from .samples import FEATURE_COUNT, KINDS, Samples
from .shape import Architecture, Shape
from .spans import Spans

_GPU_STACK = 32


class SFTransformer(Forecaster, Schedule):
    """`fit` and `predict` give each span's change in the basis, the index's move, and its size."""

    architecture: ClassVar[Architecture] = "transformer"
    price_only: ClassVar[bool] = False

    products: Annotated[tuple[str, ...], DISTINCT] = ()
    """Other futures to forecast, with their indices, such as `["IC", "IM"]`. By default they are
    those among which a strategy chooses by carry."""
    pool: bool = True
    """Whether it also learns from the store's products that it does not forecast."""
    width: int = Field(default=16, ge=2, le=1024)
    """The number of units in each layer."""
    heads: PositiveInt = 4
    """The number of attention heads."""
    encoder_layers: int = Field(default=2, ge=1, le=24)
    """The number of layers in the encoder."""
    decoder_layers: int = Field(default=1, ge=1, le=24)
    """The number of layers in the decoder."""
    past_steps: int = Field(default=2, ge=2, le=512)
    """The number of sessions that the encoder reads. Each session's features already summarise up
    to 500 earlier ones."""
    known_steps: PositiveInt = 1
    """How many of those sessions the decoder also reads."""
    batch_size: int = Field(default=128, ge=1, le=4096)
    """The number of samples in a training step."""
    seeds: int = Field(default=1, ge=1, le=256)
    """The number of networks that are trained and averaged."""
    linear_start: bool = True
    """Whether it starts from a linear regression, so that the network learns only the residual."""
    blend: bool = True
    """Whether the index's forecast is shrunk toward the random walk, by its out-of-sample
    record."""
    device: Device = "cpu"
    """Where it trains. `"auto"` takes a GPU if there is one. It always predicts on the CPU."""
    stack: int = Field(default=1, ge=1, le=1024)
    """The most refits that train as one batched model, with all their seeds. By default it is 32 on
    a GPU."""

    @model_validator(mode="before")
    @classmethod
    def _placed(cls, values: Any) -> Any:
        """Settled here, so that fits from a GPU and from a CPU never share a cache key."""
        device = values.get("device", "cpu")
        if device == "auto":
            import torch

            device = "cuda" if torch.cuda.is_available() else "cpu"
        return {"stack": _GPU_STACK if device == "cuda" else 1, **values, "device": device}

    @model_validator(mode="before")
    @classmethod
    def _sees_its_known_steps(cls, values: Any) -> Any:
        known, usual = values.get("known_steps"), cls.model_fields["past_steps"].default
        return (
            {"past_steps": known, **values} if isinstance(known, int) and known > usual else values
        )

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        known = [*dict(self.target.known), *filter(None, [self.target.product])]
        for code in self.products:
            if code not in known:
                raise ValueError(
                    f"products has '{code}', which has no rules. {suggest(code, known)}"
                )
        if len({target.spot for target in self._forecast}) < len(self._forecast):
            raise ValueError("products would forecast one index twice. Give each its own model")
        if self.width % self.heads or self.width % 2:
            raise ValueError("width must be even, and a multiple of heads")
        if self.known_steps > self.past_steps:
            raise ValueError("known_steps must not exceed past_steps")
        return self

    def also_for(self, products: Sequence[str]) -> Self:
        """The same model, with those of `products` that are futures on other indices."""
        indices = {index: code for code, index in self.target.known if code in products}
        others = [code for index, code in indices.items() if index != self.target.spot]
        settings = self.model_dump() | {"target": self.target}
        return self.model_validate(settings | {"products": others}) if others else self

    def unread_settings(self) -> dict[str, str]:
        layers = () if self.architecture == "transformer" else ("encoder_layers", "decoder_layers")
        return dict.fromkeys(layers, f"the network is an {self.architecture.upper()}")

    @property
    def requires(self) -> Sequence[Source]:
        return (*self.target.prices, *if_available(self.target.carry))

    @property
    def reads(self) -> Sequence[Source]:
        return Source("output", "features"), *self.input_sources

    @property
    def lookback(self) -> int:
        return self.past_steps

    @property
    def subjects(self) -> tuple[str, ...]:
        return tuple(subject for target in self._forecast for subject in target.subjects)

    @property
    def columns(self) -> Sequence[Column]:
        return self._prices.columns

    @property
    def details(self) -> tuple[str, ...]:
        return self._prices.details

    def features(self) -> Sequence[Feature]:
        others = [self.target.of(code) for code, _ in self.target.known if self.pool]
        pooled = [target for target in others if target not in self._forecast]
        return Quotes(self._forecast, tuple(pooled)), Features()

    def corrections(self) -> Sequence[Feature]:
        return (self._prices,)

    def remarks(self, details: pd.DataFrame) -> list[Message]:
        is_unused = (details.filter(like="network_trust/") == 0).all(axis="columns")
        days = {Message.of("models.leant_to_no_change"): details["blend_trust"] < 0.5}
        return remarks_on(days | {Message.of("models.network_idle"): is_unused & bool(self.steps)})

    def fit(self, history: Market, seed: int) -> State:
        return self.fit_many([history], [seed])[0]

    def fit_many(self, histories: Sequence[Market], seeds: Sequence[int]) -> list[State]:
        return self._learning.fit(map(self._samples, histories), seeds)

    def predict(self, state: State, history: Market) -> np.ndarray:
        return self.predict_days(state, [history])[0]

    def predict_days(self, state: State, histories: Sequence[Market]) -> np.ndarray:
        return outlooks(self._learning, state, [*map(self._samples, histories)], self._prices)

    def inputs(self, history: Market, origins: np.ndarray) -> np.ndarray:
        """For the audit."""
        return self._samples(history).inputs[origins]

    def _samples(self, history: Market) -> Samples:
        return Samples.of(history, self._learning.spans, self.input_names)

    @cached_property
    def _forecast(self) -> tuple[Target, ...]:
        return tuple(dict.fromkeys([self.target, *map(self.target.of, self.products)]))

    @cached_property
    def _prices(self) -> PriceForecasts:
        user_inputs = (USER_INPUT + name for name in self.input_names)
        return PriceForecasts(self._forecast, (*GROUPS, *user_inputs), self.blend)

    @cached_property
    def _learning(self) -> Learning:
        spans, inputs = Spans(self.horizons), FEATURE_COUNT + len(self.input_names)
        sizes = self.model_dump(include={field.name for field in fields(Shape)} - {"inputs"})
        return Learning(
            spans,
            Shape(self.architecture, inputs, len(KINDS), 2, len(spans.ends), False, **sizes),
            Schedule.model_construct(**self.model_dump(include={*Schedule.model_fields})),
            self.batch_size,
            self.seeds,
            self.linear_start,
            self.price_only,
            bool(self.target.product),
            self.stack > 1 or self.device == "cuda",
            self.device,
        )


class SFLSTM(SFTransformer):
    architecture = "lstm"


class SFMLP(SFTransformer):
    architecture = "mlp"


class PriceTransformer(SFTransformer):
    price_only = True


class PriceLSTM(SFLSTM):
    price_only = True


class PriceMLP(SFMLP):
    price_only = True
