"""The baselines that learn nothing."""

from collections.abc import Sequence

import numpy as np
from pydantic import Field

from ..data import Market, Source
from .forecaster import Column, Forecaster, State, listed_today
from .parity import parity_path, prices_on


class Baseline(Forecaster):
    """A simple model that others are compared with, on each of the run's subjects that it can."""

    other_subjects: tuple[str, ...] = Field(default=(), exclude=True)
    """Those that a user's model forecasts, besides the config's spot and product."""


class _Stateless(Baseline):
    @property
    def reads(self) -> Sequence[Source]:
        return (*self.requires, *self.target.contracts)

    @property
    def lookback(self) -> int:
        return 1

    def fit(self, history: Market, seed: int) -> State:
        return {}


class NoChange(_Stateless):
    """The random walk: the last close, at every horizon, for every subject and contract."""

    @property
    def subjects(self) -> tuple[str, ...]:
        return *self.target.subjects, *self.other_subjects

    @property
    def reads(self) -> Sequence[Source]:
        others = [source for name in self.other_subjects for source in self.target.prices_of(name)]
        return *super().reads, *others

    @property
    def columns(self) -> Sequence[Column]:
        return [*super().columns, *self.target.contract_columns()]

    def predict(self, state: State, history: Market) -> np.ndarray:
        product = self.target.product
        closes = [history.bars(subject)["last"][-1] for subject in self.subjects]
        closes = np.append(closes, listed_today(history, product)[1] if product else [])
        return closes[:, None].repeat(len(self.horizons), axis=1)


class Parity(_Stateless):
    """The last close, moved as the cost of carry implies."""

    @property
    def requires(self) -> Sequence[Source]:
        return (*self.target.prices, *self.target.carry)

    def predict(self, state: State, history: Market) -> np.ndarray:
        path = parity_path(history, self.target, np.array([-1]), max(self.horizons))
        return prices_on(path[0], history, self.target)


class ArbitrageFree(Parity):
    """The first paper's S exp((r - q) T), with T the horizon, for the future as for the spot."""

    def predict(self, state: State, history: Market) -> np.ndarray:
        return super().predict(state, history)[:1].repeat(len(self.subjects), axis=0)
