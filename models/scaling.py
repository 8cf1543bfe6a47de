"""Puts inputs of any unit, with gaps, into deviations from a training window's means."""

import numpy as np

from .forecaster import State

USER_INPUT_SCALE = 3
"""A user's inputs reach a network this much larger, or they would be lost among its others."""
_FEWEST_VALUES = 20
_LIMIT = 4


def fit_scaler(rows: np.ndarray) -> dict[str, np.ndarray]:
    """For each column. One with few values, or always the same, gets a scale of 0."""
    known = np.isfinite(rows)
    counts = np.maximum(known.sum(axis=0), 1)
    mean = np.where(known, rows, 0).sum(axis=0) / counts
    deviation = np.sqrt((np.where(known, rows - mean, 0) ** 2).sum(axis=0) / counts)
    used = (counts >= _FEWEST_VALUES) & (deviation > 1e-9 * np.abs(mean))
    return {"mean": mean, "scale": used / np.where(used, deviation, 1)}


def scaled(scaler: State, rows: np.ndarray) -> np.ndarray:
    """What is not known counts as usual, and what is far out as less far."""
    values = (rows - scaler["mean"]) * scaler["scale"]
    return np.where(np.isfinite(values), values, 0).clip(-_LIMIT, _LIMIT)
