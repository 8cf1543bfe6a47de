"""Any scikit-learn regressor across a universe, on the features that the networks get."""

from typing import Any

import numpy as np

from ..forecaster import State
from ..outside.estimators import best_choice, fitted
from ..outside.regressor import RegressorSettings
from .learner import LABEL_WEIGHTS, FeatureRanker, Scorer
from .samples import RankingSamples


class RegressorRanker(FeatureRanker, RegressorSettings):
    def learn(
        self, samples: RankingSamples, rows: np.ndarray, labels: np.ndarray, seed: int
    ) -> State:
        inputs, choices = samples.inputs(rows), self._choices()
        overlap = (max(LABEL_WEIGHTS) + 2) * int(np.bincount(samples.day).max())
        best = best_choice(self.regressor, choices, seed, inputs, labels[rows], overlap)
        return {"estimator": fitted(self.regressor, choices[best], seed, inputs, labels[rows])}

    def scorer(self, state: State) -> Scorer:
        estimator: Any = state["estimator"]
        return lambda samples, rows: np.ravel(estimator.predict(samples.inputs(rows)))
