"""Results on the real data that are too good to be true, however they came about.

A plug-in that reads its own file passes every rerun, since the audit cannot change that file.
"""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from ...models import Ranker
from ...models.ranking.ranker import SCORES
from ..forecasting.daily_ic import daily_ic
from ..setup.experiment import Experiment
from .reruns import Rerun

# Generous limits on real skill: the rank correlation of forecast and actual moves, and the share
# of days that gain.
_CORRELATION, _HIT_RATE = 0.3, 0.65
# The strongest signal that a synthetic market can hide.
_PLANTED_CORRELATION = 0.6
# The same for a mean rank IC, by the sessions from the score's close to the start of the return.
# No order earns the first session's, so real scores can know more of it.
_RANK_IC = {0: 0.3, 1: 0.1}
_LEVEL = 0.001
_FEWEST = 10
# A day counts if equity moved by this share. A money fund gains less, and does so every day.
_A_MOVE = 0.001


def accuracy_fault(experiment: Experiment, name: str, base: Rerun) -> str | None:
    """Of a model's scores, or its forecasts of the spot a horizon apart. None if too few."""
    from scipy import stats

    if isinstance(experiment.models[name], Ranker):
        planted = dict.fromkeys(_RANK_IC, _PLANTED_CORRELATION)
        return ic_fault(name, base, planted if base.market.synthetic else _RANK_IC)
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
                f"Real skill stays under {limit:.1f}, so it has seen the future."
            )
    return "" if is_tested else None


def ic_fault(name: str, base: Rerun, limits: Mapping[int, float]) -> str | None:
    """Whether a ranker's mean rank IC is significantly beyond a limit, of either sign.

    `limits` go by the `delay` of `daily_ic`. None if too few days were scored.
    """
    from scipy import stats

    scores = base.tables["score"]
    scores = scores[scores["model"] == name.removesuffix(SCORES)]
    for delay, limit in limits.items():
        daily = daily_ic(scores, base.market, delay)["rank_ic"].to_numpy()
        if len(daily) < _FEWEST:
            return None
        margin = stats.t.isf(_LEVEL / (2 * len(limits)), len(daily) - 1) * stats.sem(daily)
        if abs(daily.mean()) > limit + margin:
            period = "the session after the next" if delay else "the next session"
            cause = f"Real skill stays under {limit:.1f}" if limit else "Those cannot be predicted"
            return (
                f"Over {len(daily)} days, its scores had a rank IC of {daily.mean():.2f} with the "
                f"returns of {period}. {cause}, so it has seen the future."
            )
    return ""


def profit_fault(name: str, balances: pd.DataFrame) -> str:
    """Whether a strategy gained on far more of its days than any rule could."""
    from scipy import stats

    account = balances[balances["strategy"] == name]
    gains = (account["equity"].diff() - account["interest"]) / account["equity"].abs()
    wins, days = int((gains > _A_MOVE).sum()), int((gains.abs() > _A_MOVE).sum())
    if stats.binom.sf(wins - 1, days, _HIT_RATE) >= _LEVEL:
        return ""
    return f"It gained on {wins} of the {days} days that moved it, so it has seen the future."
