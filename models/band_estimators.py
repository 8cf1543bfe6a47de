"""Any scikit-learn regressor in place of the band networks."""

import importlib
import json
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np


def estimator_named(name: str, settings: Mapping[str, Any]) -> Any:
    """`module:Class`, such as `sklearn.svm:SVR`, with its settings."""
    module, _, attribute = name.partition(":")
    try:
        estimator = getattr(importlib.import_module(module), attribute)(**settings)
    except (ImportError, AttributeError, TypeError, ValueError) as error:
        raise ValueError(
            f"regressor must be mlp, lstm, gru, transformer, or a scikit-learn class such as "
            f"sklearn.svm:SVR with its regressor_settings ({error})"
        ) from None
    if not all(hasattr(estimator, method) for method in ("fit", "predict", "get_params")):
        raise ValueError(f"{name} is not a scikit-learn regressor")
    return estimator


def estimate(
    name: str, settings: Mapping[str, Any], rows: np.ndarray, labels: np.ndarray, inputs: np.ndarray
) -> np.ndarray:
    """The sum over bands for `inputs`, having learnt `labels` from `rows` (row by band by input).

    An estimator cannot be stored without pickling, so a fit stores its rows, and the same
    estimators are made from them again, once in each process.
    """
    bands = _fitted(name, json.dumps(settings), rows.tobytes(), rows.shape, labels.tobytes())
    return np.sum([band.predict(inputs[:, i]) for i, band in enumerate(bands)], axis=0)


@lru_cache(maxsize=32)
def _fitted(
    name: str, settings: str, rows: bytes, shape: tuple[int, ...], labels: bytes
) -> list[Any]:
    """Each band learns what the faster ones left."""
    inputs, left, bands = np.frombuffer(rows).reshape(shape), np.frombuffer(labels).copy(), []
    for band in inputs.transpose(1, 0, 2).copy():
        estimator = estimator_named(name, json.loads(settings))
        if estimator.get_params().get("random_state", 0) is None:
            estimator.set_params(random_state=0)
        bands.append(estimator.fit(band, left))
        left = left - estimator.predict(band)
    return bands
