"""What the built-in rankers share: the same features, labels and scaling of their scores."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

import numpy as np

from ...data import Market, Source
from ..forecaster import ShortHistoryError, State
from .features import LOOKBACK
from .market_state import index_state
from .ranker import Ranker
from .samples import RankingSamples
from .windows import rolling

Scorer = Callable[[RankingSamples, np.ndarray], np.ndarray]
"""Gives a score for each of one day's rows."""

# The week's return favours signals that last, which are those that pay for their trading.
LABEL_WEIGHTS = {1: 2 / 3, 5: 1 / 3}
_WARM_UP_DAYS = 20
_MIN_SAMPLES = 500


class FeatureRanker(Ranker):
    """Learns the standardised return of a member from its features, over all members and days."""

    @abstractmethod
    def learn(
        self, samples: RankingSamples, rows: np.ndarray, labels: np.ndarray, seed: int
    ) -> State:
        """`rows` are the samples whose labels are known, and `labels` has one for every sample."""

    @abstractmethod
    def scorer(self, state: State) -> Scorer: ...

    @property
    def reads(self) -> Sequence[Source]:
        outputs = (Source("output", feature.name) for feature in self.features())
        return *self.requires, *self.input_sources, *outputs

    @property
    def lookback(self) -> int:
        return LOOKBACK

    def market_state(self, history: Market) -> list[np.ndarray]:
        shared = [series for series in map(history.input, self.input_names) if series.ndim == 1]
        return [*index_state(history, self.target), *map(_against_its_past, shared)]

    def characteristics(self, history: Market) -> Iterator[np.ndarray]:
        """Day by symbol, besides those of the bars."""
        return (series for series in map(history.input, self.input_names) if series.ndim == 2)

    @np.errstate(divide="ignore", invalid="ignore")
    def fit(self, history: Market, seed: int) -> State:
        if len(history.days) <= 2 * _WARM_UP_DAYS:
            raise ShortHistoryError(0, _MIN_SAMPLES)
        samples = self._samples(history, _WARM_UP_DAYS)
        labels, unit = samples.labels(history, LABEL_WEIGHTS)
        if len(rows := np.flatnonzero(np.isfinite(labels))) < _MIN_SAMPLES:
            raise ShortHistoryError(len(rows), _MIN_SAMPLES)
        return {**self.learn(samples, rows, labels, seed), "unit": np.array(unit)}

    def predict(self, state: State, history: Market) -> np.ndarray:
        return self.predict_last(state, history, 1)[0]

    @np.errstate(divide="ignore", invalid="ignore")
    def predict_last(self, state: State, history: Market, count: int) -> np.ndarray:
        """Day by symbol. Each day is scored by itself, so its digits do not depend on `count`."""
        first, score = len(history.days) - count, self.scorer(state)
        samples = self._samples(history, first)
        scores = np.full((count, len(history.symbols)), np.nan)
        starts = samples.day.searchsorted(np.arange(first, len(history.days) + 1))
        for today, (start, end) in zip(scores, pairwise(starts), strict=True):
            if end > start:
                values = score(samples, np.arange(start, end)).astype(float)
                today[samples.symbol[start:end]] = (values - values.mean()) * state["unit"]
        return scores

    @np.errstate(divide="ignore", invalid="ignore")
    def inputs(self, history: Market, origins: np.ndarray) -> np.ndarray:
        """Origin by symbol by feature, for the audit. NaN for a symbol that is not scored."""
        samples = self._samples(history, int(origins[0]))
        rows = np.flatnonzero(np.isin(samples.day, origins))
        features = samples.inputs(rows)
        table = np.full((len(origins), len(history.symbols), features.shape[1]), np.nan)
        table[origins.searchsorted(samples.day[rows]), samples.symbol[rows]] = features
        return table

    def _samples(self, history: Market, first: int) -> RankingSamples:
        state, extra = self.market_state(history), self.characteristics(history)
        return RankingSamples.of(history, self.target.spot, state, extra, first)


def _against_its_past(values: np.ndarray) -> np.ndarray:
    """An input of any scale, as its place in the range of its last 240 days."""
    high, low = (rolling(extreme, values, (240,))[240] for extreme in (np.fmax, np.fmin))
    return 4 * ((values - low) / (high - low) - 0.5)
