"""Scores made elsewhere, such as qlib's predictions, as a model."""

from collections.abc import Sequence

import numpy as np

from ...data import Market, Source
from ...data.signals.inputs import InputFile
from ..forecaster import State
from .ranker import Ranker


class ScoreFile(Ranker):
    """Its rows reach it as an input with no lag, so it is handed each on that row's day."""

    path: str
    """A table of `date, symbol, score`. The date is the close at which the score was known."""
    column: str = "score"
    """The column that holds the scores."""

    @property
    def file(self) -> InputFile:
        return InputFile(path=self.path, column=self.column, lag_days=0)

    @property
    def source(self) -> Source:
        return Source("inputs", f"{self.column} in {self.path}")

    @property
    def reads(self) -> Sequence[Source]:
        return *self.requires, self.source

    @property
    def lookback(self) -> int:
        return 1

    def fit(self, history: Market, seed: int) -> State:
        return {}

    def predict(self, state: State, history: Market) -> np.ndarray:
        return history.rows(self.source)["close"][-1]
