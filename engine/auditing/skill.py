"""Runs a model where there is nothing to predict, so that any skill must be a leak."""

import datetime as dt
from dataclasses import replace

from ...data import Synthetic, synthetic_market
from ...data.exchange.spec import load_spec
from ...data.market.synthetic import INDEX, PRODUCT
from ...models import BASELINE, Ranker
from ...models.ranking.ranker import SCORES
from ..forecasting.walk_forward import Progress
from ..inputs.signals import inputs_read
from ..setup.config import Config
from ..setup.experiment import Experiment, resolve
from .plausibility import ic_fault
from .reruns import rerun

_FROM = dt.date(2021, 1, 1)
_SHORT_WINDOW, _LONGEST_WINDOW = 500, 1500
# Independent forecasts in a short audit and in a full one, as far as the years allow.
_SHORT_COUNT, _FULL_COUNT, _MOST_YEARS = 200, 700, 3
_MEMBERS = 50
_FEWEST = 10
_LEVEL = 0.001
_LABEL = "nothing to predict, "


def skill_fault(
    experiment: Experiment, name: str, full: bool, jobs: int | None, progress: Progress
) -> str:
    """Tests whether the index's forecast moves go with its real ones, at the shortest horizon.

    Forecasts are taken a horizon apart, so that with no skill their products are uncorrelated
    and have a mean of zero. A ranker's IC is tested instead. Raises a ValueError if the model
    cannot be tested.
    """
    from scipy.stats import ttest_1samp

    model = experiment.models[name]
    horizon = 1 if isinstance(model, Ranker) else min(model.horizons)
    table = name.removesuffix(SCORES)
    parts = {k: one for k, one in experiment.models.items() if k.removesuffix(SCORES) == table}
    inputs = inputs_read(replace(experiment, models=parts))
    config = _config(experiment.config, table, inputs, horizon, full)
    market, alone = synthetic_market(config.synthetic), resolve(config)
    alone = replace(alone, models={key: alone.models[key] for key in (name, BASELINE)})
    null = rerun(alone, market, jobs, lambda step, *n: progress(_LABEL + step, *n))
    if isinstance(model, Ranker):
        if (fault := ic_fault(name, null, {0: 0, 1: 0})) is None:
            raise ValueError("it scored too few days to judge.")
        return fault
    rows = null.tables["forecast"].query(
        "model == @name and subject == @INDEX and horizon == @horizon"
    )
    rows = rows[rows["target_date"] <= market.today][::horizon]
    if len(rows) < _FEWEST:
        raise ValueError(
            f"it gave {len(rows)} independent forecasts of the index, too few to judge."
        )
    targets = market.days.searchsorted(rows["target_date"].to_numpy("datetime64[D]"))
    predicted = (rows["forecast"] / rows["last"] - 1).to_numpy()
    moves = market.spot(INDEX)["close"][targets] / rows["last"].to_numpy() - 1
    if not predicted.any():
        return ""
    p_value = float(ttest_1samp(predicted * moves, 0, alternative="greater").pvalue)  # pyright: ignore[reportAttributeAccessIssue]
    if p_value >= _LEVEL:
        return ""
    return (
        f"It called the direction of {(predicted * moves > 0).mean():.0%} of {len(rows)} moves "
        f"that cannot be predicted (p = {p_value:.1g})."
    )


def _config(config: Config, name: str, inputs: list[str], horizon: int, full: bool) -> Config:
    """The model alone, on the synthetic market's symbols."""
    window = min(config.window_days or _LONGEST_WINDOW, _LONGEST_WINDOW if full else _SHORT_WINDOW)
    year = load_spec().sessions_a_year
    years = min((_FULL_COUNT if full else _SHORT_COUNT) * horizon / year, _MOST_YEARS)
    first = _FROM - dt.timedelta(days=round(365 * (window / year + 0.5)))
    last, members = _FROM + dt.timedelta(days=round(365 * years)), _MEMBERS * config.has_universe
    return Config(
        spot=INDEX,
        product=config.product and PRODUCT,
        horizons=config.horizons,
        forecast_from=_FROM,
        refit=config.refit if full else "year",
        window_days=window,
        seed=config.seed,
        synthetic=Synthetic(start=first, end=last, members=members, member_signal=0),
        inputs={k: file for k, file in config.inputs.items() if k in inputs},
        models={name: config.models[name]},
    )
