"""The units of work. Each is independent, and gives the same bytes wherever it runs."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from ..data import InputError, Market
from ..models import Feature, Learner, ShortHistoryError
from .cache import pack, unpack

Results = dict[str, bytes]


@dataclass(frozen=True)
class FeatureTask:
    """Computes a feature on each of `days`, which are keyed as in the cache."""

    feature: Feature
    market: Market
    days: Mapping[str, np.datetime64]

    def run(self) -> Results:
        lookback = self.feature.lookback
        with threadpool_limits(1):
            return {
                key: _pack_row(self.feature.compute(self.market.as_of(day, lookback)))
                for key, day in self.days.items()
            }


@dataclass(frozen=True)
class Fit:
    """One refit: its cache key, what it may see, and its state if that is already known."""

    key: str
    history: Market
    seed: int
    state: bytes | None


@dataclass(frozen=True)
class RefitTask:
    """Fits a learner, unless that was done before, and predicts from each of `days`."""

    model: str
    learner: Learner
    fit: Fit
    market: Market
    days: Mapping[str, np.datetime64]

    def run(self) -> Results:
        with threadpool_limits(1):
            results = {} if self.fit.state else {self.fit.key: self._fitted()}
            # Always from the stored bytes, so that a cached fit predicts as a fresh one does.
            state = self.fit.state or results[self.fit.key]
            for key, day in self.days.items():
                history = self.market.as_of(day, self.learner.lookback)
                results[key] = _pack_row(self.learner.predict(unpack(state), history))
        return results

    def _fitted(self) -> bytes:
        history = self.fit.history
        try:
            state = self.learner.fit(history, self.fit.seed)
        except ShortHistoryError as error:
            raise InputError(
                f"The history is too short to fit '{self.model}' on {history.today}. From "
                f"{history.days[0]}, {error}. Set a later forecast_from or a longer window_days, "
                "or import earlier data."
            ) from None
        if not isinstance(state, Mapping):
            raise InputError(f"fit() of '{self.model}' must return a dict of named arrays.")
        return pack(state)


def _pack_row(values: np.ndarray) -> bytes:
    return pack({"row": np.asarray(values, dtype=float)})


def unpack_row(content: bytes) -> np.ndarray:
    return unpack(content)["row"]
