"""Spells a config's `[sweep]` table out as one experiment a trial."""

import math
from collections.abc import Iterable
from dataclasses import replace
from itertools import product
from typing import Any

from ...data import InputError
from ...models import BASELINE
from ...models.ranking.ranker import SCORES
from ..code.user_modules import user_modules
from ..inputs.signals import inputs_read
from ..setup.config import Config, ReportConfig, with_changes
from ..setup.experiment import Experiment, refuse_unread, resolve

MAX_TRIALS = 10_000
FORECAST_SETTINGS = ("models", "inputs", "horizons", "refit", "window_days", "seed")


def settings_of(config: Config) -> list[dict[str, Any]]:
    """Each trial's value of each of the grid's keys."""
    return [dict(zip(config.sweep, row, strict=True)) for row in product(*config.sweep.values())]


def trials_of(config: Config) -> list[Experiment]:
    """Every combination of the grid's values, all checked before any of them runs."""
    user_modules.begin_run()
    whole = resolve(config)
    grid, report = config.sweep, _focus_of(whole.config)
    ranked = f"strategies.{report.strategy}" if report.strategy else f"models.{model_of(config)}"
    if not grid:
        raise InputError(
            "The config has no [sweep] table. Add one, or give each setting's values as in "
            f"`changes={{'sweep.{ranked}.SETTING': [1, 2, 3]}}`."
        )
    for key, values in grid.items():
        _check(key, values, ranked)
    if not 2 <= (count := math.prod(map(len, grid.values()))) <= MAX_TRIALS:
        raise InputError(f"[sweep] makes {count:,} trials, and it takes 2 to {MAX_TRIALS:,}.")
    if report.strategy:
        names = (report.strategy, report.benchmark)
        kept = {"strategies": {name: config.strategies[str(name)] for name in names}}
    else:
        kept = {"models": {name: config.models.get(name, {}) for name in [model_of(config)]}}
    base = config.model_copy(update={**kept, "report": report, "sweep": {}})
    trials = [_trial(base, settings) for settings in settings_of(config)]
    # Where the grid varies `ratio`, say, it is enough that some trials read a setting.
    refuse_unread([whole, *trials])
    _refuse_unused_inputs(grid, trials)
    if report.strategy:
        _refuse_unused_models(grid, trials)
        return trials
    return [_one_task(trial, model_of(config), grid) for trial in trials]


def _one_task(trial: Experiment, name: str, keys: Iterable[str]) -> Experiment:
    """A model that forecasts and ranks is judged as a ranker, unless only its forecasts vary."""
    if name + SCORES not in trial.models:
        return trial
    varied = {key.split(".")[2] for key in keys if key.startswith(f"models.{name}.")}
    forecasting = varied - {"ranking", "kind", "inputs", "device"}
    if forecasting and "ranking" in varied:
        raise InputError(
            f"[sweep] varies 'models.{name}.ranking', which changes the scores, and "
            f"'models.{name}.{min(forecasting)}', which does not. Sweep one at a time."
        )
    unused = name + SCORES if forecasting else name
    return replace(trial, models={k: model for k, model in trial.models.items() if k != unused})


def _focus_of(config: Config) -> ReportConfig:
    """The report's; or, if the grid varies one other strategy, that one against the last."""
    varied = {key.split(".")[1] for key in config.sweep if key.startswith("strategies.")}
    names, report = [*config.strategies], config.report
    if len(varied) > 1 or not varied & {*names[:-1]} - {report.strategy}:
        return report
    return report.model_copy(update={"strategy": varied.pop(), "benchmark": names[-1]})


def model_of(config: Config) -> str:
    """The model that a sweep with no strategies ranks: the one that it varies, or the first."""
    varied = [key.split(".")[1] for key in config.sweep if key.startswith("models.")]
    if not (names := [name for name in (*varied, *config.models) if name != BASELINE]):
        raise InputError(
            "A sweep needs a strategy or a model to judge. Add one under [strategies] or [models]."
        )
    return names[0]


def _check(key: str, values: list[Any], ranked: str) -> None:
    """Trials must differ, and must share their prices and their dates."""
    if ranked.startswith("models."):
        tables = (ranked, "inputs", "refit", "window_days", "seed")
        advice = "With no strategies, it ranks one model by its errors or its IC."
    else:
        tables = (ranked, *FORECAST_SETTINGS, "account", "rules")
        advice = "To sweep another strategy, name it as report.strategy."
    if not any(f"{key}.".startswith(f"{table}.") for table in tables):
        raise InputError(f"[sweep] cannot vary '{key}'. It varies {', '.join(tables)}. {advice}")
    distinct = {value if isinstance(value, float | int) else repr(value) for value in values}
    if len(distinct) < len(values):
        raise InputError(f"[sweep] gives '{key}' the same value twice. Keep one.")
    if key.startswith(f"{ranked}.analyzers"):
        raise InputError(f"[sweep] cannot vary '{key}', since a sweep runs no analyzers.")


def _refuse_unused_inputs(keys: Iterable[str], experiments: list[Experiment]) -> None:
    for key in keys:
        table, *rest = key.split(".")
        if table == "inputs" and rest and not any(rest[0] in inputs_read(e) for e in experiments):
            raise InputError(
                f"[sweep] varies '{key}', but no model reads that input. Name it in one's inputs."
            )


def _refuse_unused_models(keys: Iterable[str], experiments: list[Experiment]) -> None:
    read = {
        name
        for experiment in experiments
        for name in experiment.config.models
        if any(strategy.plan.may_read(name) for strategy in experiment.strategies.values())
    }
    for key in keys:
        table, *rest = key.split(".")
        named = read & {*rest[:1]} if table == "models" and rest else read
        if table in FORECAST_SETTINGS and not named:
            raise InputError(
                f"[sweep] varies '{key}', which changes no forecast that the strategy or its "
                "benchmark reads. Remove it, or name another report.strategy."
            )


def _trial(base: Config, settings: dict[str, Any]) -> Experiment:
    try:
        return resolve(Config.parse(with_changes(base.model_dump(exclude_none=True), settings)))
    except InputError as error:
        where = ", ".join(f"{key} = {value!r}" for key, value in settings.items())
        raise InputError(f"In [sweep], with {where}: {error}") from None
