"""The units of work. Each is independent, and gives the same bytes wherever it runs."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import numpy as np

from ...data import InputError, Market
from ...models import Feature, Learner, ShortHistoryError, Stacker, State
from ..cache import pack, unpack
from ..code.user_errors import locate_user_error
from ..compute.threads import one_thread
from .states import pack_state, state_copier

Results = dict[str, bytes]
Days = Mapping[str, np.datetime64]
"""Days, by the cache keys of their results."""


@runtime_checkable
class _Batcher(Protocol):
    """A learner that is faster on many days at once. Each row must be what `predict` gives."""

    def predict_days(self, state: State, histories: Sequence[Market]) -> np.ndarray: ...


@runtime_checkable
class _BlockLearner(Protocol):
    """A learner that is faster on a run of days. Each row must be what `predict` gives."""

    def predict_last(self, state: State, history: Market, count: int) -> np.ndarray: ...


@runtime_checkable
class _Block(Protocol):
    """A feature that is faster on a run of days. Each row must be what `compute` gives."""

    def compute_last(self, history: Market, count: int) -> np.ndarray: ...


@dataclass(frozen=True)
class FeatureTask:
    feature: Feature
    days: Days

    def needs(self, market: Market) -> Market:
        return span(market, [*self.days.values()], self.feature.lookback)

    def run(self, market: Market) -> Results:
        feature, days = self.feature, [*self.days.values()]
        with one_thread(), locate_user_error(type(feature)):
            if isinstance(feature, _Block):
                places = _places(market, days)
                rows = feature.compute_last(self.needs(market), int(places.max()) + 1)[places]
            else:
                rows = (feature.compute(market.as_of(day, feature.lookback)) for day in days)
            return dict(zip(self.days, map(_pack_row, rows), strict=True))


@dataclass(frozen=True)
class Fit:
    """One refit, by its cache key. It sees `window_days` sessions up to `day`; None for all."""

    key: str
    day: np.datetime64
    window_days: int | None
    seed: int

    def history(self, market: Market) -> Market:
        return market.as_of(self.day, self.window_days)


@dataclass(frozen=True)
class RefitTask:
    """Fits a learner, unless its `state` is known, and predicts from each of `days`."""

    model: str
    learner: Learner
    fit: Fit
    state: bytes | None
    days: Days

    def needs(self, market: Market) -> Market:
        reach = (self.learner.lookback, 1 if self.state else self.fit.window_days)
        longest = None if None in reach else max(days or 0 for days in reach)
        return span(market, [self.fit.day, *self.days.values()], longest)

    def run(self, market: Market) -> Results:
        with one_thread(), locate_user_error(type(self.learner)):
            results = {} if self.state else {self.fit.key: self._fitted(market)}
            # Always from the stored bytes, so that a cached fit predicts as a fresh one does.
            state = state_copier(self.state or results[self.fit.key])
            learner, days = self.learner, [*self.days.values()]
            histories = (market.as_of(day, learner.lookback) for day in days)
            if isinstance(learner, _BlockLearner) and not _overrides_predict(learner):
                places, history = _places(market, days), span(market, days, learner.lookback)
                rows = learner.predict_last(state(), history, int(places.max()) + 1)[places]
            elif isinstance(learner, _Batcher) and not _overrides_predict(learner):
                rows = learner.predict_days(state(), [*histories])
            else:
                rows = (learner.predict(state(), history) for history in histories)
            return results | dict(zip(self.days, map(_pack_row, rows), strict=True))

    def _fitted(self, market: Market) -> bytes:
        history = self.fit.history(market)
        with _explained(self.model, history):
            return pack_state(self.model, self.learner.fit(history, self.fit.seed))


@dataclass(frozen=True)
class StackTask:
    """Several refits, in date order, trained as one batched model."""

    model: str
    learner: Stacker
    fits: Sequence[Fit]

    def needs(self, market: Market) -> Market:
        return span(market, [fit.day for fit in self.fits], self.fits[0].window_days)

    def run(self, market: Market) -> Results:
        histories = [fit.history(market) for fit in self.fits]
        with (
            one_thread(),
            locate_user_error(type(self.learner)),
            _explained(self.model, histories[0]),
        ):
            states = self.learner.fit_many(histories, [fit.seed for fit in self.fits])
            pairs = zip(self.fits, states, strict=True)
            return {fit.key: pack_state(self.model, state) for fit, state in pairs}


def span(market: Market, days: Sequence[np.datetime64], lookback: int | None) -> Market:
    """As much of `market` as holds each of `days` with its `lookback`."""
    first, last = min(days), max(days)
    return market.as_of(last, lookback and lookback + int(market.calendar.count(first, last)))


def _places(market: Market, days: Sequence[np.datetime64]) -> np.ndarray:
    """Sessions since the first of `days`."""
    return market.days.searchsorted(days) - market.days.searchsorted(min(days))


def _overrides_predict(learner: object) -> bool:
    """Whether a subclass has changed `predict`, and left its form for many days as it was."""
    names = {"predict", "predict_days", "predict_last"}
    defined = (names & vars(kind).keys() for kind in type(learner).__mro__)
    return next(filter(None, defined), None) == {"predict"}


@contextmanager
def _explained(model: str, history: Market) -> Iterator[None]:
    try:
        yield
    except ShortHistoryError as error:
        raise InputError(
            f"The history is too short to fit '{model}' on {history.today}. From "
            f"{history.days[0]}, {error}. Set a later forecast_from or a longer window_days, "
            "or import earlier data."
        ) from None


def _pack_row(values: np.ndarray | None) -> bytes:
    if values is None:
        raise InputError("It returned nothing. Return an array, with NaN for what is not known.")
    return pack({"row": np.asarray(values, dtype=float)})


def unpack_row(content: bytes) -> np.ndarray:
    return unpack(content)["row"]
