"""The yardsticks: forecasts that learn nothing."""

from collections.abc import Sequence

import numpy as np

from ..data import Market, Source
from .forecaster import Forecaster, State
from .parity import last_closes, parity_path, prices_on


class _Baseline(Forecaster):
    @property
    def reads(self) -> Sequence[Source]:
        return self.requires

    @property
    def lookback(self) -> int:
        return 1

    def fit(self, history: Market, seed: int) -> State:
        return {}


class NoChange(_Baseline):
    """The last close, at every horizon."""

    def predict(self, state: State, history: Market) -> np.ndarray:
        return last_closes(history, self.target).repeat(len(self.horizons), axis=1)


class Parity(_Baseline):
    """The last close, moved as the cost of carry implies."""

    @property
    def requires(self) -> Sequence[Source]:
        return (*self.target.prices, *self.target.carry)

    def predict(self, state: State, history: Market) -> np.ndarray:
        path = parity_path(history, self.target, np.array([-1]), max(self.horizons))
        return prices_on(path[0], history, self.target)
