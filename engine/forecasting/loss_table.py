"""Each refit's learning curves, as rows of a run's `losses`."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...models.networks.losses import LOSS_COLUMNS, LOSSES
from ..cache import unpack

_TYPES = {"model": "str", "stage": "str", "date": "datetime64[ms]", "network": int, "step": int}


class Curves(NamedTuple):
    """The learning curves of a stage's networks on a refit date, with rows of `LOSS_COLUMNS`."""

    stage: str
    date: np.datetime64
    rows: np.ndarray

    @classmethod
    def of(cls, stage: str, date: np.datetime64, state: bytes) -> "Curves":
        """From a fit's packed state. One that trained no network has no rows."""
        return cls(stage, date, unpack(state).get(LOSSES, np.empty((0, len(LOSS_COLUMNS)))))


def loss_table(fits: Iterable[tuple[str, Curves]] = ()) -> pd.DataFrame:
    """`model, stage, date, network, step, training, validation`, from each model's curves."""
    rows = [(model, fit.stage, fit.date, *row) for model, fit in fits for row in fit.rows.tolist()]
    table = pd.DataFrame(rows, columns=["model", "stage", "date", *LOSS_COLUMNS])
    return table.astype(dict.fromkeys(LOSS_COLUMNS, float) | _TYPES)
