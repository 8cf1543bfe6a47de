"""Tests that nothing in a config, plug-ins included, depends on the future."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from ...data import Market
from ...data.exchange.calendar import to_day
from ...data.market.market import MEMBERS
from ...data.market.series import is_daily
from ...data.market.universe import member_symbols
from ...models import BASELINE, ForecastFile
from ...models.ranking.file import ScoreFile
from ..cache import pack
from ..code.versions import is_builtin
from ..forecasting.walk_forward import Progress, WalkForwardState, no_progress
from ..inputs.needs import sources_read
from ..inputs.opening import config_for
from ..inputs.signals import inputs_read, unauditable
from ..runner import timeline_of
from ..setup.config import Config
from ..setup.experiment import Experiment, build_experiment
from .plausibility import accuracy_fault, profit_fault
from .reruns import Rerun, first_difference, rerun
from .scenarios import Scenario, Tables, market_data, open_scenario
from .skill import skill_fault
from .training import shows_inputs, training_fault

# The short span reaches this many sessions either side of a refit.
_REACH = 30
_SCRAMBLED_DAYS = 5
_FULL_DAYS_A_KIND = 3


@dataclass(frozen=True)
class Audit:
    """The result of `audit`.

    Examples
    --------
    >>> found = audit(Config(prices="arch:sp500", spot="SPX", forecast_from="2018-12-03"), jobs=1)
    >>> found.checks.query("fault != ''").empty
    True
    """

    config: Config
    """The config, with the span that was audited as its `start` and `end`."""
    checks: pd.DataFrame
    """`check, subject, fault`. The fault is empty where the check passed."""
    limits: list[str]
    """What this audit does not cover."""

    @property
    def passed(self) -> bool:
        """Whether no check found a fault."""
        return not self.checks["fault"].any()


def audit(
    config: str | Path | Config,
    store: str | Path | Tables | None = None,
    *,
    full: bool = False,
    jobs: int | None = None,
    progress: Progress = no_progress,
) -> Audit:
    """Test that no forecast, score, order or balance depends on later data. No cache is used.

    Parameters
    ----------
    config, store, jobs, progress
        As for `run`. `store` may also be a dict of a store's tables, by name.
    full : bool, default False
        Audit all of the config's dates, and not only 61 sessions around its last refit.

    Returns
    -------
    Audit
        Each check with its fault, if any, and what the checks do not cover.

    Examples
    --------
    >>> audit(config, "store", jobs=1).passed
    True
    """
    full_span = build_experiment(config_for(config, market_data(store)))
    scenario = open_scenario(full_span, store)
    experiment = _spanning(full_span, scenario.market, full)
    base = rerun(experiment, scenario.market, jobs, progress)
    checks, days = [], _probe_days(experiment, base.market, _FULL_DAYS_A_KIND if full else 1)
    for count, (day, kind) in enumerate(days.items()):
        progress("audit: reruns", count, len(days))
        done = {} if full else _before_refit(experiment, base, day)
        faults = _future_faults(experiment, scenario, base, day, done, jobs)
        checks += [(check, f"after {day}, {kind}", fault) for check, fault in faults.items()]
        if any(faults.values()):
            break
    progress("audit: reruns", len(days), len(days))
    limits = [*map(str, unauditable(full_span, scenario.market)), *_limits(experiment, base)]
    for name, model in experiment.models.items():
        if model.features() or shows_inputs(model):
            checks.append(("training rows", name, training_fault(experiment, name, scenario, base)))
        if name == BASELINE:
            continue
        if (fault := accuracy_fault(experiment, name, base)) is None:
            limits.append(f"'{name}' has too few outcomes in this span to judge its accuracy.")
        else:
            checks.append(("plausible accuracy", name, fault))
        if isinstance(model, ForecastFile | ScoreFile):
            continue
        try:
            fault = skill_fault(full_span, name, full, jobs, progress)
        except ValueError as error:
            limits.append(f"'{name}' could not run on the market with nothing to predict: {error}")
        else:
            checks.append(("nothing to predict", name, fault))
    for name in _user_strategies(experiment):
        checks.append(("plausible profit", name, profit_fault(name, base.tables["balance"])))
    return Audit(
        experiment.config, pd.DataFrame(checks, columns=["check", "subject", "fault"]), limits
    )


def _spanning(experiment: Experiment, market: Market, full: bool) -> Experiment:
    """The short span lies around the last refit that has enough days after it."""
    config, calendar = experiment.config, market.calendar
    start = calendar.shift(to_day(config.start or config.forecast_from), 0)
    if full:
        return _changed(experiment, start=start.item(), end=market.today.item())
    refits = timeline_of(config).refit_dates(
        calendar, to_day(calendar.shift(market.today, -_REACH).item())
    )
    first = np.append(calendar.shift(refits[-1:], -_REACH), start).max()
    last = min(calendar.shift(first, 2 * _REACH), market.today)
    # Forecasts begin a year earlier, so that stages which learn from past errors are on.
    origin = max(calendar.shift(first, -calendar.sessions_a_year).item(), config.forecast_from)
    return _changed(experiment, forecast_from=origin, start=first.item(), end=last.item())


def _changed(experiment: Experiment, **settings: object) -> Experiment:
    return replace(experiment, config=experiment.config.model_copy(update=settings))


def _probe_days(experiment: Experiment, market: Market, each: int) -> dict[np.datetime64, str]:
    """The days where a leak is likeliest, in order, each with what kind of day it is."""
    days, config = market.days, experiment.config
    refit = np.isin(days, timeline_of(config).refit_dates(market.calendar, market.today))
    members = set(member_symbols(market.series))
    roll, gap, news = np.zeros((3, len(days)), bool)
    for source in sources_read(experiment, market):
        rows = market.rows(source)
        if source.table == "main":
            roll[1:] |= rows["contract"][1:] != rows["contract"][:-1]
        if source.table == "inputs":
            news |= np.isfinite(rows["close"]).reshape(len(days), -1).any(axis=1)
        # A universe has some member without a price on nearly every day.
        elif is_daily(rows) and source.name not in members:
            gap |= np.isnan(rows["close"])
    joins = np.isin(days, market.series[MEMBERS].dates if market.has(MEMBERS) else days[:0])
    kinds = {
        "a refit day": refit,
        "the eve of a refit": np.roll(refit, -1),
        "a roll day": roll,
        "the eve of a roll": np.roll(roll, -1),
        "a day with a gap in the data": gap,
        "the eve of an input's new value": np.roll(news, -1),
        "the eve of a change of members": np.roll(joins, -1),
        "an ordinary day": ~(refit | roll | gap | np.roll(refit | roll | joins, -1)),
    }
    usable = np.arange(
        days.searchsorted(to_day(config.start or config.forecast_from)) + 1, len(days) - 1
    )
    probes: dict[np.datetime64, str] = {}
    for kind, is_kind in kinds.items():
        found = days[usable[is_kind[usable]]]
        for day in found[np.linspace(-1, -len(found), min(each, len(found))).astype(int)]:
            probes.setdefault(day, kind)
    return dict(sorted(probes.items()))


def _before_refit(
    experiment: Experiment, base: Rerun, day: np.datetime64
) -> dict[str, WalkForwardState]:
    """What a short audit keeps: the results from before its span, or before the fit in force."""
    config = experiment.config
    refit = timeline_of(config).refit_dates(base.market.calendar, day)[-1]
    kept = base.market.days.searchsorted(max(refit, to_day(config.start or config.forecast_from)))
    return {
        name: WalkForwardState([rows[:kept] for rows in state.outputs])
        for name, state in base.model_states.items()
    }


def _future_faults(
    experiment: Experiment,
    scenario: Scenario,
    base: Rerun,
    day: np.datetime64,
    done: Mapping[str, WalkForwardState],
    jobs: int | None,
) -> dict[str, str]:
    end = min(base.market.calendar.shift(day, _SCRAMBLED_DAYS), base.market.today)
    shorter = _changed(experiment, end=end.item())

    def fault(market: Market) -> str:
        try:
            other = rerun(shorter, market, jobs, done=done)
        # A plug-in that reaches for a day that is no longer there may raise anything.
        except Exception as error:
            return f"It ran on the real future, but now fails with {type(error).__name__}: {error}"
        return first_difference(experiment, base, other, day)

    faults = {
        "future cut off": fault(scenario.cut(day)),
        "future scrambled": fault(scenario.scrambled(day)),
    }
    if any(faults.values()) and fault(scenario.market):
        caveat = " It also moves with the data unchanged, so look for an unseeded random number."
        faults = {check: found and found + caveat for check, found in faults.items()}
    return faults


def _user_strategies(experiment: Experiment) -> list[str]:
    return [name for name, spec in experiment.strategies.items() if not is_builtin(spec.plan)]


def _limits(experiment: Experiment, base: Rerun) -> list[str]:
    user_models = [name for name, model in experiment.models.items() if not is_builtin(model)]
    limits = [
        f"'{name}' runs code that is not Basisline's. Whatever that reads for itself, such as a "
        "file, is not cut or scrambled."
        for name in (*user_models, *_user_strategies(experiment))
    ]
    limits += [
        f"The strategy '{name}' gave no order in this span."
        for name in experiment.strategies
        if name not in set(base.tables["order"]["strategy"])
    ]
    limits += [
        f"The input '{name}' is taken to have been known when its dates and lag_days say."
        for name in inputs_read(experiment)
    ]
    if base.market.has(MEMBERS) and not base.market.synthetic:
        limits.append(
            "The universe's members are taken to have been known on their dates. A list of today's "
            "members has survivorship bias, which no rerun can show."
        )
    for name, model in experiment.models.items():
        learns = any(len(w.state) > len(pack({})) for w in base.model_states[name].weights.values())
        if learns and not shows_inputs(model):
            limits.append(f"'{name}' defines no inputs(), so its training rows were not compared.")
    return limits
