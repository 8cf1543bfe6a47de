"""Any scikit-learn regressor in place of the band networks."""

import pickle
from functools import lru_cache
from typing import Any

import cloudpickle
import numpy as np

from ..outside.estimators import Choice, RegressorSpec, fitted, resolve_regressor


def estimate(
    regressor: RegressorSpec,
    settings: Choice,
    rows: np.ndarray,
    labels: np.ndarray,
    inputs: np.ndarray,
) -> np.ndarray:
    """The sum over bands for `inputs`, fitted to `labels` and `rows` (row by band by input).

    An estimator cannot be stored without pickling, so a fit stores its rows, and the same
    estimators are made from them again, once in each process.
    """
    problem = cloudpickle.dumps((regressor, settings, rows, labels))
    bands = _fitted(resolve_regressor(regressor), problem)
    return np.sum([band.predict(inputs[:, i]) for i, band in enumerate(bands)], axis=0)


@lru_cache(maxsize=32)
def _fitted(source: Any, problem: bytes) -> list[Any]:
    """Each band learns what the faster ones left. `source` tells a reloaded class from the old."""
    _, settings, rows, residuals = pickle.loads(problem)
    bands = []
    for band in rows.transpose(1, 0, 2).copy():
        bands.append(fitted(source, settings, 0, band, residuals))
        residuals = residuals - bands[-1].predict(band)
    return bands
