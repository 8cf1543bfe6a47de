"""Runs a model where there is nothing to predict, so that any skill must be a leak."""

import datetime as dt

from ...data import Synthetic, load_spec, synthetic_market
from ...data.market.synthetic import INDEX, PRODUCT
from ..forecasting.walk_forward import Progress
from ..setup.config import Config
from ..setup.experiment import Experiment, resolve
from .reruns import rerun

_FROM = dt.date(2021, 1, 1)
_SHORT_WINDOW, _LONGEST_WINDOW = 500, 1500
# Independent forecasts in a short audit and in a full one, as far as the years allow.
_SHORT_COUNT, _FULL_COUNT, _MOST_YEARS = 200, 700, 3
_FEWEST = 10
_LEVEL = 0.001
_LABEL = "nothing to predict, "


def skill_fault(
    experiment: Experiment, name: str, full: bool, jobs: int | None, progress: Progress
) -> str:
    """Tests whether the index's forecast moves go with its real ones, at the shortest horizon.

    Forecasts are taken a horizon apart, so that with no skill their products are uncorrelated
    and have a mean of zero. Raises a ValueError if the model cannot be tested.
    """
    from scipy.stats import ttest_1samp

    horizon = min(experiment.models[name].horizons)
    config = _config(experiment.config, name, horizon, full)
    market = synthetic_market(config.synthetic)
    hinted = rerun(resolve(config), market, jobs, lambda step, *n: progress(_LABEL + step, *n))
    rows = hinted.tables["forecast"].query(
        "model == @name and subject == @INDEX and horizon == @horizon"
    )
    rows = rows[rows["target_date"] <= market.today][::horizon]
    if len(rows) < _FEWEST:
        raise ValueError(
            f"it gave {len(rows)} independent forecasts of the index, too few to judge."
        )
    targets = market.days.searchsorted(rows["target_date"].to_numpy("datetime64[D]"))
    claims = (rows["forecast"] / rows["last"] - 1).to_numpy()
    moves = market.spot(INDEX)["close"][targets] / rows["last"].to_numpy() - 1
    if not claims.any():
        return ""
    chance = float(ttest_1samp(claims * moves, 0, alternative="greater").pvalue)  # pyright: ignore[reportAttributeAccessIssue]
    if chance >= _LEVEL:
        return ""
    return (
        f"It called the direction of {(claims * moves > 0).mean():.0%} of {len(rows)} moves that "
        f"cannot be predicted (p = {chance:.1g})."
    )


def _config(config: Config, name: str, horizon: int, full: bool) -> Config:
    """The model alone, on the synthetic market's symbols."""
    window = min(config.window_days or _LONGEST_WINDOW, _LONGEST_WINDOW if full else _SHORT_WINDOW)
    year = load_spec().sessions_a_year
    years = min((_FULL_COUNT if full else _SHORT_COUNT) * horizon / year, _MOST_YEARS)
    first = _FROM - dt.timedelta(days=round(365 * (window / year + 0.5)))
    return Config(
        spot=INDEX,
        product=config.product and PRODUCT,
        horizons=config.horizons,
        forecast_from=_FROM,
        refit=config.refit if full else "year",
        window_days=window,
        seed=config.seed,
        synthetic=Synthetic(start=first, end=_FROM + dt.timedelta(days=round(365 * years))),
        inputs=config.inputs,
        models={name: config.models[name]},
    )
