"""Results on the real data that are too good to be true, however they came about.

A plug-in that reads its own file passes every rerun, since the audit cannot change that file.
"""

import numpy as np
import pandas as pd

from ..setup.experiment import Experiment
from .reruns import Rerun

# Generous limits on real skill: the rank correlation of forecast and actual moves, and the share
# of days that gain.
_CORRELATION, _HIT_RATE = 0.3, 0.65
# The strongest signal that a synthetic market can hide.
_PLANTED_CORRELATION = 0.6
_LEVEL = 0.001
_FEWEST = 10
# A day counts if equity moved by this share. A money fund gains less, and does so every day.
_A_MOVE = 0.001


def accuracy_fault(experiment: Experiment, name: str, base: Rerun) -> str | None:
    """Of a model's forecasts of the spot, a horizon apart. None if there are too few."""
    from scipy import stats

    spot = experiment.config.spot
    limit = _PLANTED_CORRELATION if base.market.synthetic else _CORRELATION
    rows = base.tables["forecast"].query("model == @name and subject == @spot")
    rows = rows.assign(actual=base.outcomes).dropna(subset=["forecast", "actual"])
    is_tested = False
    for horizon, scored in rows.groupby("horizon"):
        scored = scored.sort_values("date")[:: int(str(horizon))]
        if len(scored) < _FEWEST:
            continue
        is_tested, moves = True, scored[["forecast", "actual"]].div(scored["last"], axis="index")
        correlation = moves.round(12).corr("spearman").to_numpy()[0, 1]
        # Fisher's z. A forecast that is always wrong knows as much as one that is always right.
        margin = stats.norm.isf(_LEVEL) / np.sqrt(len(scored) - 3)
        if abs(correlation) > np.tanh(np.arctanh(limit) + margin):
            return (
                f"At horizon {horizon}, its {len(scored)} forecasts of {spot} had a rank "
                f"correlation of {correlation:.2f} with the moves that followed. "
                "Real skill stays under "
                f"{limit:.1f}, so it has seen the future."
            )
    return "" if is_tested else None


def profit_fault(name: str, balances: pd.DataFrame) -> str:
    """Whether a strategy gained on far more of its days than any rule could."""
    from scipy import stats

    account = balances[balances["strategy"] == name]
    gains = (account["equity"].diff() - account["interest"]) / account["equity"].abs()
    wins, days = int((gains > _A_MOVE).sum()), int((gains.abs() > _A_MOVE).sum())
    if stats.binom.sf(wins - 1, days, _HIT_RATE) >= _LEVEL:
        return ""
    return f"It gained on {wins} of the {days} days that moved it, so it has seen the future."
