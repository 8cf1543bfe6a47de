"""A one-hidden-layer network for each band of each source, trained as one batch.

A source's three networks are trained on their sum (equation 10). A trailing window's bands trade
modes with each other from day to day; that cancels in the sum, but would swamp a single band.
"""

import numpy as np
import torch
from torch import Tensor, nn

from .forecaster import State
from .schedule import Schedule
from .training import Weights, as_state, as_tensor, as_weights, reproducibly, train
from .validation import earned_trust, purged_split

_INPUT_LIMIT = 5


def fit_bands(
    inputs: np.ndarray,
    labels: np.ndarray,
    hidden: int,
    min_rows: int,
    schedule: Schedule,
    seed: int,
) -> State:
    """`inputs` is source by band by day by input, and `labels` source by day, with NaN for gaps.

    A source with fewer than `min_rows` complete days is left untrained, with a `trust` of NaN.
    """
    sources, bands, _, width = inputs.shape
    complete = np.isfinite(inputs).all(axis=(1, 3)) & np.isfinite(labels)
    ready = np.flatnonzero(complete.sum(axis=1) >= min_rows)
    training, validation = np.zeros((2, *complete.shape), bool)
    mean, whitener = np.zeros((sources, bands, 1, width)), np.zeros((sources, bands, width, width))
    for source in ready:
        days = np.flatnonzero(complete[source])
        training[source, days], validation[source, days] = purged_split(days, horizon=1)
        mean[source], whitener[source] = _whitening(inputs[source][:, training[source]])
    state = {"mean": mean, "whitener": whitener}
    x, y = _whitened(inputs, state), as_tensor(np.nan_to_num(labels))

    with reproducibly(seed):
        network = nn.ParameterDict(
            {
                "hidden": torch.randn(sources, bands, width, hidden) * 0.25,
                "bias": torch.randn(sources, bands, 1, hidden) * 0.25,
                # With outputs of zero, an untrained network predicts no change.
                "output": torch.zeros(sources, bands, hidden, 1),
            }
        )
        training_rows, validation_rows = as_tensor(training), as_tensor(validation)

        def losses(rows: Tensor) -> Tensor:
            squares = (_forward(dict(network), x) - y) ** 2
            return (squares * rows).sum(dim=1) / rows.sum(dim=1).clamp(min=1)

        best = train(
            network, schedule, lambda: losses(training_rows).sum(), lambda: losses(validation_rows)
        )
        weights = {
            name: torch.stack([best[s][name][s] for s in range(sources)]) for name in network
        }
        predicted = _forward(weights, x).numpy()

    trust = np.full(sources, np.nan)
    for source in ready:
        held_out = validation[source]
        trust[source] = earned_trust(predicted[source, held_out], labels[source, held_out])
    return {**state, **as_state(weights), "trust": trust}


def run_bands(state: State, inputs: np.ndarray) -> np.ndarray:
    """Source by day: the sum over bands. NaN where an input is missing or nothing was learnt."""
    with reproducibly():
        predicted = _forward(as_weights(state), _whitened(inputs, state)).numpy()
    complete = np.isfinite(inputs).all(axis=(1, 3))
    return np.where(complete, predicted * state["trust"][:, None], np.nan)


def _forward(weights: Weights, inputs: Tensor) -> Tensor:
    hidden = torch.tanh(inputs @ weights["hidden"] + weights["bias"])
    return (hidden @ weights["output"]).sum(dim=(1, 3)) / hidden.shape[-1] ** 0.5


def _whitening(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and the matrix that make each band's inputs uncorrelated, with variance 1.

    What options add is a small difference between large, nearly equal inputs, which gradient
    descent would otherwise hardly find.
    """
    mean = rows.mean(axis=1, keepdims=True)
    centred = rows - mean
    variances, axes = np.linalg.eigh(centred.transpose(0, 2, 1) @ centred / rows.shape[1])
    used = variances > np.maximum(1e-8 * variances[:, -1:], 1e-20)
    return mean, axes * (used / np.sqrt(np.where(used, variances, 1)))[:, None]


def _whitened(inputs: np.ndarray, state: State) -> Tensor:
    white = np.nan_to_num(inputs - state["mean"]) @ state["whitener"]
    return as_tensor(white.clip(-_INPUT_LIMIT, _INPUT_LIMIT))
