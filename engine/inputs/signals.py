"""Adds a config's inputs and files of forecasts to its market, and says what they lack."""

from collections.abc import Iterator

import numpy as np

from ...data import InputError, Market, Source
from ...data.exchange.calendar import to_day
from ...data.signals.inputs import InputFile, with_input
from ...models import Chronos, ForecastFile
from ...models.ranking.file import ScoreFile
from ...wording import Message
from ..forecasting.walk_forward import stages_of
from ..setup.experiment import Experiment

# No forecast of an index's direction comes near this correlation with what followed.
_TOO_GOOD, _ENOUGH_FORECASTS = 0.5, 30


def with_signals(experiment: Experiment, market: Market) -> Market:
    """Those that `market` has are left as they are."""
    scores = [model for model in experiment.models.values() if isinstance(model, ScoreFile)]
    for name, file in input_files(experiment).items():
        if not market.has(Source("inputs", name)):
            market = with_input(market, name, file.read(name, market.spec), file.lag_days)
    for model in scores:
        if market.rows(model.source).ndim == 1:
            raise InputError(f"{model.path} must score several symbols, in a column named symbol.")
    for model in forecast_files(experiment).values():
        if not market.has(model.source):
            market = model.reader.added_to(market)
    return market


def input_files(experiment: Experiment) -> dict[str, InputFile]:
    """The config's inputs, and its files of scores, which reach their models as inputs."""
    scores = [model for model in experiment.models.values() if isinstance(model, ScoreFile)]
    return experiment.config.inputs | {model.source.name: model.file for model in scores}


def forecast_files(experiment: Experiment) -> dict[str, ForecastFile]:
    models = experiment.models.items()
    return {name: model for name, model in models if isinstance(model, ForecastFile)}


def inputs_read(experiment: Experiment) -> list[str]:
    stages = [stage for model in experiment.models.values() for stage in stages_of(model)]
    read = {source for stage in stages for source in stage.reads}
    return [name for name in experiment.config.inputs if Source("inputs", name) in read]


def refuse_absent_forecasts(experiment: Experiment, market: Market) -> None:
    """For a backtest. A paper account's file is yet to grow."""
    config = experiment.config
    start = to_day(config.start or config.forecast_from)
    for model in forecast_files(experiment).values():
        if not (market.series[model.source].dates >= start).any():
            raise InputError(
                f"{model.path} has no forecast on a session from {start} to {market.today}. "
                "Check its dates, or change forecast_from, start or end."
            )
    refuse_unserved_strategies(experiment, market)


def refuse_unserved_strategies(experiment: Experiment, market: Market) -> None:
    """A file may have fewer subjects and horizons than its config."""
    for name, model in forecast_files(experiment).items():
        given = set(market.rows(model.source)[["subject", "horizon"]].tolist())
        given |= {(None, horizon) for subject, horizon in given if subject not in model.subjects}
        for strategy, spec in experiment.strategies.items():
            wanted = [(feed.subject, feed) for feed in spec.plan.forecasts()]
            wanted += [(None, feed) for feed in spec.plan.contract_forecasts()]
            for subject, feed in wanted:
                if given and feed.model == name and (subject, feed.horizon) not in given:
                    raise InputError(
                        f"The strategy '{strategy}' reads "
                        f"{subject or f'the contracts of {feed.subject}'} at horizon "
                        f"{feed.horizon}, but {model.path} has no such forecast. Add it there, "
                        "with the columns subject and horizon, or change the strategy."
                    )


def unauditable(experiment: Experiment, market: Market) -> Iterator[Message]:
    """The forecasts that may rest on later data, in a way that no rerun can find."""
    config = experiment.config
    for name, model in experiment.models.items():
        if isinstance(model, ForecastFile | ScoreFile):
            yield Message.of("signals.unaudited", model=name)
        elif not isinstance(model, Chronos):
            continue
        elif (last := model.seen_through) is None:
            yield Message.of("signals.trained_on_any", model=name)
        elif last >= (config.start or config.forecast_from):
            part = "all" if to_day(last) >= market.today else "some"
            yield Message.of(f"signals.trained_on_{part}", model=name, day=last)


def signal_warnings(experiment: Experiment, market: Market) -> Iterator[Message]:
    """They hold no counts, so that a paper account reports each only once."""
    config, read = experiment.config, inputs_read(experiment)
    yield from unauditable(experiment, market)
    for name, model in forecast_files(experiment).items():
        if _is_too_good(market, model):
            yield Message.of("signals.too_good", model=name)
    since = to_day(config.start or config.forecast_from)
    for name in config.inputs:
        known = market.days[_days_with(market.input(name))]
        if name not in read:
            yield Message.of("signals.unread", name=name)
        elif not len(known):
            yield Message.of("signals.never_known", name=name)
        else:
            if known[0] > market.calendar.shift(since, 0):
                yield Message.of("signals.begins_late", name=name, day=known[0])
            if known[-1] < market.today:
                yield Message.of("signals.ends_early", name=name, day=known[-1])


def signal_notes(experiment: Experiment, market: Market) -> Iterator[Message]:
    config = experiment.config
    scored = market.days >= to_day(config.start or config.forecast_from)
    for name in inputs_read(experiment):
        rows, lag = market.rows(Source("inputs", name))[scored], config.inputs[name].lag_days
        new, known = (int(_days_with(rows[field]).sum()) for field in ("close", "last"))
        counts = {"new": new, "carried": known - new, "absent": len(rows) - known}
        yield Message.of("signals.coverage", name=name, lag=lag, **counts)


def _days_with(values: np.ndarray) -> np.ndarray:
    """Whether each day has a value, for any symbol."""
    return np.asarray(np.isfinite(values).any(axis=tuple(range(1, values.ndim))))


def _is_too_good(market: Market, model: ForecastFile) -> bool:
    """By its forecasts of the spot that do not overlap, at any horizon."""
    series, closes = market.series[model.source], market.spot(model.target.spot)["last"]
    for horizon in model.horizons:
        is_subject = (series.rows["subject"] == model.target.spot) & (
            series.rows["horizon"] == horizon
        )
        origins = market.days.searchsorted(series.dates[is_subject])
        moves = np.append(closes, np.full(horizon, np.nan))[origins + horizon] / closes[origins]
        pairs = np.column_stack([series.rows["growth"][is_subject], moves])
        pairs = pairs[np.isfinite(pairs).all(axis=1)][::horizon]
        varies = len(pairs) >= _ENOUGH_FORECASTS and pairs.std(axis=0).min() > 1e-9
        if varies and np.min(np.corrcoef(pairs.T)) > _TOO_GOOD:
            return True
    return False
