"""A fit's learning curves, as they are kept in its state."""

from collections.abc import Sequence

import numpy as np

LOSSES = "training.losses"
"""The state's entry with a row of `LOSS_COLUMNS` for each check of each network."""
LOSS_COLUMNS = ("network", "step", "training", "validation")

Curve = list[tuple[int, float, float]]
"""By check: the step, and the training and validation MSE over those of an output of zero."""


def loss_state(curves: Sequence[Curve]) -> dict[str, np.ndarray]:
    rows = [(network, *check) for network, curve in enumerate(curves) for check in curve]
    return {LOSSES: np.array(rows, float)}
