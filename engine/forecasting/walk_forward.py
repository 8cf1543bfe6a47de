"""Runs a model's stages through time: cached, in parallel, and never ahead of the day."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar

import numpy as np

from ...data import Calendar, InputError, Market
from ...data.exchange.calendar import Period
from ...data.market.market import UNIVERSE
from ...models import Chronos, Feature, Forecaster, Learner, Ranker, Stacker, Stage
from ..cache import Cache, empty_cache, hash_of
from ..code.versions import is_builtin, version_of
from ..compute.parallel import Shared, in_parallel
from .day_keys import DayKeys
from .loss_table import Curves
from .tasks import FeatureTask, Fit, RefitTask, Results, StackTask, unpack_row

Progress = Callable[[str, int, int], None]
"""A callback with a step's name, how many of its parts are done, and how many there are."""

Item = TypeVar("Item")
_DAYS_A_TASK = 64


def no_progress(step: str, done: int, total: int) -> None:
    pass


@dataclass(frozen=True)
class Timeline:
    """When forecasts begin, when models are refitted, and on how many sessions (None: all)."""

    forecast_from: np.datetime64
    refit: Period
    window_days: int | None

    def refit_dates(self, calendar: Calendar, through: np.datetime64) -> np.ndarray:
        """From the last anchor on or before the first forecast, so no date depends on the data."""
        anchors = calendar.period_starts(self.refit)
        first = anchors.searchsorted(calendar.shift(self.forecast_from, 0), "right") - 1
        return anchors[max(first, 0) : anchors.searchsorted(through, "right")]


class Weights(NamedTuple):
    """A stage's state fitted on a refit date, packed as in the cache."""

    refit: np.datetime64
    state: bytes


@dataclass(frozen=True)
class WalkForwardState:
    """How far a model has got. Stages go by their position in `stages_of`."""

    outputs: Sequence[np.ndarray] = ()
    """Each stage's result on the market's days so far; NaN before its first."""
    weights: Mapping[int, Weights] = field(default_factory=dict)
    """Each learner's latest."""
    curves: Sequence[Curves] = ()
    """Of the fits that were in force on the days just walked."""

    @property
    def days(self) -> int:
        return len(self.outputs[0]) if self.outputs else 0


@dataclass(frozen=True)
class WalkForward:
    timeline: Timeline
    seed: int
    cache: Cache
    jobs: int
    progress: Progress = no_progress

    def resume(
        self, name: str, model: Forecaster, market: Market, done: WalkForwardState
    ) -> WalkForwardState:
        """Walks on through the days that follow `done`, at a cost that its length does not set."""
        refits = self.timeline.refit_dates(market.calendar, market.today)
        if refits[0] < market.days[0]:
            raise InputError(
                f"The history is too short: the first fit is due on {refits[0]}, and the data "
                f"begins on {market.days[0]}. Set a later forecast_from, or import earlier data."
            )
        features = model.features()
        starts = self._feature_starts(model, features, int(market.days.searchsorted(refits[0])))
        origin = int(market.days.searchsorted(self.timeline.forecast_from))
        outputs, weights, curves = [], {}, []
        for position, stage in enumerate(stages_of(model)):
            start = starts[position] if position < len(features) else origin
            visible, days = market.only(stage.reads), market.days[max(start, done.days) :]
            with empty_cache() as scratch:
                walk = self if is_builtin(stage) else replace(self, cache=scratch)
                if isinstance(stage, Feature):
                    rows = walk._compute(name, stage, visible, days)
                else:
                    kept = done.weights.get(position)
                    rows, fits = walk._refit(name, stage, visible, days, refits, kept)
                    weights[position] = fits[-1]
                    curves += [Curves.of(stage.name, *fit) for fit in fits]
            earlier = list(done.outputs[position]) if done.days else []
            rows, by_symbol = earlier + rows, isinstance(model, Ranker)
            rows = _for_all_symbols(name, rows, market) if by_symbol else rows
            outputs.append(_aligned(name, rows, len(market.days)))
            market = market.with_output(stage.name, outputs[-1], by_symbol)
        return WalkForwardState(outputs, weights, curves)

    def _feature_starts(self, model: Stage, features: Sequence[Stage], refit: int) -> list[int]:
        """For each feature, the first day that a later stage can see."""
        reach = max(self.timeline.window_days or np.inf, model.lookback or np.inf)
        starts = []
        for feature in reversed(features):
            starts.insert(0, int(max(refit + 1 - reach, 0)))
            reach += feature.lookback or np.inf
        return starts

    def _compute(
        self, model: str, feature: Feature, market: Market, days: np.ndarray
    ) -> list[np.ndarray]:
        keyed = DayKeys(market, feature.lookback, days).under(_identity(feature), days)
        results = self.cache.get(keyed)
        missing = [(key, day) for key, day in keyed.items() if key not in results]
        tasks = [FeatureTask(feature, dict(part)) for part in _batches(missing, _DAYS_A_TASK)]
        results |= self._execute(f"{model}: {feature.name}", feature, tasks, market)
        return [unpack_row(results[key]) for key in keyed]

    def _refit(
        self,
        model: str,
        learner: Learner,
        market: Market,
        days: np.ndarray,
        refits: np.ndarray,
        kept: Weights | None,
    ) -> tuple[list[np.ndarray], list[Weights]]:
        identity, keys, results, pending, fit_keys = _identity(learner), [], {}, [], {}
        day_keys = DayKeys(market, learner.lookback, days)
        in_force = refits[refits.searchsorted(days[0], "right") - 1 :]
        for refit, until in pairwise([*in_force, market.today + 1]):
            window = self.timeline.window_days
            seed = int(hash_of(self.seed, model, learner.name, str(refit))[:8], 16)
            if kept and kept.refit == refit:
                fit_key = hash_of(identity, kept.state)
                results[fit_key] = kept.state
            else:
                fit_key = hash_of(identity, seed, market.as_of(refit, window).digest())
                results |= self.cache.get([fit_key])
            keyed = day_keys.under(fit_key, days[(days >= refit) & (days < until)])
            keys += keyed
            fit_keys[refit] = fit_key
            results |= self.cache.get(keyed)
            missing = {key: day for key, day in keyed.items() if key not in results}
            if missing or fit_key not in results:
                pending.append((Fit(fit_key, refit, window, seed), missing))
        on_gpu = getattr(learner, "device", None) == "cuda"
        if isinstance(learner, Stacker) and (learner.stack > 1 or on_gpu):
            unfitted = [fit for fit, _ in pending if fit.key not in results]
            stacks = [StackTask(model, learner, fits) for fits in _batches(unfitted, learner.stack)]
            # Each stack is sized to the GPU's free memory, so they must take turns.
            results |= self._execute(f"{model}: stacked fits", learner, stacks, market, on_gpu)
        tasks = [
            RefitTask(model, learner, fit, results.get(fit.key), view) for fit, view in pending
        ]
        results |= self._execute(f"{model}: {learner.name}", learner, tasks, market)
        fits = [Weights(refit, results[key]) for refit, key in fit_keys.items()]
        return [unpack_row(results[key]) for key in keys], fits

    def _execute(
        self,
        step: str,
        stage: Stage,
        tasks: Sequence[FeatureTask | RefitTask | StackTask],
        market: Market,
        in_turn: bool = False,
    ) -> Results:
        results: Results = {}
        if not tasks:
            return results
        self.progress(step, 0, len(tasks))
        markets: list[Any] = [Shared(market, task.needs(market)) for task in tasks]
        calls = [partial(task.run, view) for task, view in zip(tasks, markets, strict=True)]
        rounds = _batches(calls, 1 if in_turn else len(calls))
        finishing = (one for together in rounds for one in in_parallel(together, self.jobs))
        for done, finished in enumerate(finishing, start=1):
            self.cache.put(finished)
            results |= finished
            self.progress(step, done, len(tasks))
        return results


def stages_of(model: Forecaster) -> list[Feature | Learner]:
    return [*model.features(), model, *model.corrections()]


def model_version(model: Forecaster) -> str:
    """A hash of the code and the settings of all its stages."""
    return hash_of([_identity(stage) for stage in stages_of(model)])


def _identity(stage: Stage) -> str:
    weights = stage.fingerprint if isinstance(stage, Chronos) else ""
    return hash_of(version_of(stage), repr(stage), weights)


def _batches(items: Sequence[Item], size: int) -> list[Sequence[Item]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


def _for_all_symbols(model: str, rows: list[np.ndarray], market: Market) -> list[np.ndarray]:
    """`rows` for the last days, each with NaN for the symbols that joined after its day."""
    widened = []
    for day, row in zip(market.days[-len(rows) :], rows, strict=True):
        known = len(market.series[UNIVERSE].between(day, day).layout)
        if not row.ndim or len(row) < known or not np.isnan(row[known:]).all():
            raise InputError(
                f"'{model}' must give one value for each of history.symbols: {known} on {day}, "
                f"and not an array of the shape {row.shape}."
            )
        widened.append(np.full((len(market.symbols), *row.shape[1:]), np.nan))
        widened[-1][:known] = row[:known]
    return widened


def _aligned(model: str, rows: list[np.ndarray], days: int) -> np.ndarray:
    """`rows` for the last days, after NaN for the earlier ones."""
    if len(shapes := {row.shape for row in rows}) > 1:
        raise InputError(
            f"'{model}' returned arrays of the shapes {sorted(shapes)}. "
            "Return one shape on every day, with NaN for what is not known."
        )
    aligned = np.full((days, *rows[0].shape), np.nan)
    aligned[days - len(rows) :] = rows
    return aligned
