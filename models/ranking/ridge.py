"""Ridge regression across a universe: the linear benchmark for the networks."""

import numpy as np
from pydantic import PositiveFloat

from ..forecaster import State
from .learner import FeatureRanker, Scorer
from .samples import RankingSamples

_ROWS_AT_ONCE = 20_000


class RidgeRanker(FeatureRanker):
    penalty: PositiveFloat = 0.1
    """The L2 penalty for each training sample, on features whose variance is about 1."""

    def learn(
        self, samples: RankingSamples, rows: np.ndarray, labels: np.ndarray, seed: int
    ) -> State:
        width = samples.inputs(rows[:1]).shape[1]
        gram, moments = self.penalty * len(rows) * np.eye(width), np.zeros(width)
        for part in np.split(rows, range(_ROWS_AT_ONCE, len(rows), _ROWS_AT_ONCE)):
            inputs = samples.inputs(part)
            gram += inputs.T @ inputs
            moments += labels[part] @ inputs
        return {"slopes": np.linalg.solve(gram, moments)}

    def scorer(self, state: State) -> Scorer:
        return lambda samples, rows: samples.inputs(rows) @ state["slopes"]
