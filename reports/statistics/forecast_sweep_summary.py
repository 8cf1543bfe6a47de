"""The figures of a sweep that ranks forecasts by their errors."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...engine import ForecastSweep
from ...engine.sweeps.forecast_sweep import Errors
from .inference import loss_saved, mean_test
from .multiple_testing import spa_p_values
from .overfitting import overfitting_of_means
from .sweep_summary import HINDSIGHT, WALKED, choice_days


@dataclass(frozen=True)
class ForecastWalk:
    """Each quarter, from the second year on, takes the trial with the least error until then."""

    choices: pd.Series
    """The trial, by the first origin that it served."""
    gains: pd.DataFrame
    """By origin, its gain and that of the best trial in hindsight. One less the mean is a ratio."""
    p_value: float


@dataclass(frozen=True)
class ForecastSweepFindings:
    sweep: ForecastSweep
    leaderboard: pd.DataFrame
    """By trial, from the least error to the most. `mse_ratio` is the mean over the horizons."""
    overfitting: float
    walk: ForecastWalk | None
    """None if the sweep is too short."""

    @property
    def luck(self) -> float:
        """The chance of as clear a gain in any trial if none beats no-change."""
        return float(self.leaderboard["spa_p"].min())

    @property
    def horizons(self) -> list[int]:
        return self.sweep.spot.trials.index.unique("horizon").tolist()


def forecast_sweep_findings(sweep: ForecastSweep) -> ForecastSweepFindings:
    ratios, gains = _ratios(sweep.spot), _gains(sweep.spot)
    overlap = int(ratios.index.max())
    figures = pd.DataFrame(
        {
            "mse_ratio": ratios.mean(),
            "p_value": [mean_test(own, overlap) for own in gains.to_numpy().T],
            "spa_p": spa_p_values(gains.to_numpy(), overlap),
            **{f"mse_ratio_{horizon}": own for horizon, own in ratios.iterrows()},
            **({"basis_ratio": _ratios(sweep.basis).mean()} if len(sweep.basis.trials) else {}),
        }
    )
    board = sweep.settings.join(figures).sort_values("mse_ratio", kind="stable")
    differ = board["mse_ratio"].nunique() > 1
    return ForecastSweepFindings(
        sweep,
        board,
        overfitting_of_means(gains.to_numpy()) if differ else np.nan,
        _walk(sweep, int(board.index[0]), overlap),
    )


def _ratios(errors: Errors) -> pd.DataFrame:
    """Horizon by trial."""
    sums, yardstick = (own.groupby("horizon").sum() for own in (errors.trials, errors.no_change))
    return pd.DataFrame(sums).div(yardstick, axis="index")


def _gains(errors: Errors) -> pd.DataFrame:
    """Origin by trial: the squared error saved, on a scale where its mean is 1 less the ratio."""
    yardstick = errors.no_change
    saved = loss_saved(errors.trials.to_numpy(), yardstick.to_numpy()[:, None])
    saved = pd.DataFrame(saved, errors.trials.index, errors.trials.columns)
    shares = saved.div(yardstick.groupby("horizon").transform("sum"), axis="index")
    daily = shares.groupby("origin").sum()
    return daily * len(daily) / len(yardstick.index.unique("horizon"))


def _walk(sweep: ForecastSweep, best: int, overlap: int) -> ForecastWalk | None:
    errors = sweep.spot
    origins = errors.trials.index.get_level_values("origin")
    days = pd.DatetimeIndex(origins.unique().sort_values())
    starts = choice_days(days, ((days - days[0]) / pd.Timedelta(days=365)).to_numpy())
    if not len(starts := starts[starts >= overlap]):
        return None

    def among(kept: np.ndarray) -> Errors:
        return Errors(errors.trials[kept], errors.no_change[kept])

    # A choice uses only the outcomes that are known by the close of its first origin.
    matures = days.get_indexer(origins) + errors.trials.index.get_level_values("horizon").to_numpy()
    picks = np.array([_ratios(among(matures <= start)).mean().argmin() for start in starts])
    later = _gains(among(origins >= days[starts[0]]))
    held = picks.repeat(np.diff(starts, append=len(days)))
    walked = later.to_numpy()[np.arange(len(later)), held]
    return ForecastWalk(
        pd.Series(picks + 1, days[starts].rename("date"), name="trial"),
        pd.DataFrame({WALKED: walked, HINDSIGHT: later[best]}),
        mean_test(walked, overlap),
    )
