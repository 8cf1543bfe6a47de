"""Whether a model trains on the same inputs that it would have had live on those days."""

from collections.abc import Iterator, Sequence
from typing import Protocol, TypeGuard

import numpy as np

from ...data import Market
from ...data.market.splits import without_splits
from ...models import Forecaster, Ranker
from ..forecasting.tasks import FeatureTask, unpack_row
from ..inputs.opening import with_user_files
from ..runner import timeline_of
from ..setup.experiment import Experiment
from .reruns import Rerun, same
from .scenarios import Scenario

# Where in the training window the market is built anew.
_PLACES = (0.5, 0.75, 0.95)
# A batch and a single row may round differently.
_TOLERANCE = 1e-6
# A ranker's row is a whole day's members.
_RANKER_DAYS = 12


class ShowsInputs(Protocol):
    def inputs(self, history: Market, origins: np.ndarray) -> np.ndarray:
        """One row for each of `origins`, which are positions in `history.days`, before scaling."""
        ...


def shows_inputs(model: object) -> TypeGuard[ShowsInputs]:
    return callable(getattr(model, "inputs", None))


def training_fault(experiment: Experiment, name: str, scenario: Scenario, base: Rerun) -> str:
    """Computes rows of the last fit's window again, as they were on their own days."""
    timeline = timeline_of(experiment.config)
    refit = timeline.refit_dates(base.market.calendar, base.market.today)[-1]
    model, outputs = experiment.models[name], base.model_states[name].outputs
    market = _with_features(base.market, model, outputs)
    window = market.as_of(refit, timeline.window_days)
    days = window.days[[int(place * len(window.days)) for place in _PLACES]]
    cut = [with_user_files(experiment, scenario.cut(day)) for day in days]
    cut = [_with_features(live, model, outputs) for live in cut if _has_subjects(live, model)]
    try:
        for what, day in _differences(model, window, market, cut):
            return (
                f"In the fit of {refit}, the row of {day} from {what} is not what was computed "
                "live on that day."
            )
    # A plug-in that reaches for a day that is no longer there may raise anything.
    except Exception as error:
        return f"On a training row's own day, it fails with {type(error).__name__}: {error}"
    return ""


def _differences(
    model: Forecaster, window: Market, market: Market, cut: Sequence[Market]
) -> Iterator[tuple[str, np.datetime64]]:
    """Features are slow, so only the `cut` markets try them. `inputs` is tried on more days."""
    for live in cut:
        for feature in model.features():
            task = FeatureTask(feature, {"": live.today})
            trained = market.as_of(live.today).output(feature.name)[-1]
            if not _agree(trained, unpack_row(task.run(live.only(feature.reads))[""])):
                yield f"the feature '{feature.name}'", live.today
    reads, lookback = model.reads, model.lookback
    origins = np.arange((lookback or 1) - 1, len(window.days))
    markets = {live.today: live for live in cut}
    if isinstance(model, Ranker):
        origins = origins[window.universe()["member"][origins].any(axis=1)]
        tried = origins[:: max(len(origins) // _RANKER_DAYS, 1)]
        origins = np.union1d(tried, np.flatnonzero(np.isin(window.days, [*markets])))
    if not (shows_inputs(model) and len(origins)):
        return
    rows = model.inputs(window.only(reads), origins)
    for day, trained in zip(window.days[origins], rows, strict=True):
        history = markets.get(day, market).only(reads).as_of(day, lookback)
        trained = trained[: len(history.symbols)] if isinstance(model, Ranker) else trained
        if not _agree(trained, model.inputs(history, np.array([len(history.days) - 1]))[0]):
            yield "inputs()", day


def _agree(first: np.ndarray, second: np.ndarray) -> bool:
    pair = np.asarray([first]), np.asarray([second])
    return pair[0].shape == pair[1].shape and bool(same(*pair, _TOLERANCE).all())


def _with_features(market: Market, model: Forecaster, outputs: Sequence[np.ndarray]) -> Market:
    market = without_splits(market)
    for feature, rows in zip(model.features(), outputs, strict=False):
        rows, by_symbol = rows[: len(market.days)], isinstance(model, Ranker)
        rows = rows[:, : len(market.symbols)] if by_symbol else rows
        market = market.with_output(feature.name, rows.copy(), by_symbol)
    return market


def _has_subjects(market: Market, model: Forecaster) -> bool:
    """A universe may begin later than its index."""
    return bool(market.symbols) or not isinstance(model, Ranker)
