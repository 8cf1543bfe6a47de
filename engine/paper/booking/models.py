"""A paper account's models: their weights, and their stages' results on each day."""

from collections.abc import Mapping

import numpy as np

from ....data import Market, Source
from ....data.exchange.calendar import to_day
from ....data.market.market import UNIVERSE
from ...cache import Cache, pack, unpack
from ...forecasting.walk_forward import (
    Progress,
    WalkForwardState,
    Weights,
    model_version,
    stages_of,
)
from ...runner import walk_models
from ...setup.experiment import Experiment
from ..journal.database import Journal
from ..journal.members import stored_sources

_FIRST = "first"
"""Among a step's outputs, the number of their first day. Older ones follow the step before."""


def advance_models(
    journal: Journal,
    experiment: Experiment,
    market: Market,
    cache: Cache,
    jobs: int | None,
    progress: Progress,
    corrected: Mapping[Source, np.datetime64],
) -> dict[str, WalkForwardState]:
    """Takes each model through the new days, and again through those that saw a wrong figure.

    `corrected` has each series' first such day. A model whose code has changed starts over.
    """
    versions = {name: model_version(model) for name, model in experiment.models.items()}
    done = {name: _kept(journal, name, version) for name, version in versions.items()}
    for name, model in experiment.models.items():
        reads = {source for stage in stages_of(model) for source in stage.reads}
        read = {*stored_sources(market, reads - {UNIVERSE}), *reads}
        days = [day for source, day in corrected.items() if source in read]
        done[name] = _before(min(days, default=market.tomorrow), done[name], market)
    model_states = walk_models(experiment, market, cache, jobs, progress, done)
    for name, version in versions.items():
        before, after = done[name], model_states[name]
        arrays = {str(stage): rows[before.days :] for stage, rows in enumerate(after.outputs)}
        arrays[_FIRST] = np.array([before.days])
        journal.add("outputs", model=name, version=version, arrays=pack(arrays))
        for stage, weights in after.weights.items():
            if weights != before.weights.get(stage):
                journal.add(
                    "weights", model=name, version=version, stage=stage, **weights._asdict()
                )
    return model_states


def _kept(journal: Journal, model: str, version: str) -> WalkForwardState:
    parts = [unpack(a) for a in journal.read("outputs", model=model, version=version)["arrays"]]
    # A part that was walked again takes the place of the earlier ones, from its first day on.
    lengths, firsts = [len(part["0"]) for part in parts], []
    for number, part in enumerate(parts):
        follows = firsts[-1] + lengths[number - 1] if firsts else 0
        firsts.append(int(part[_FIRST][0]) if _FIRST in part else follows)
    ends = np.minimum.accumulate([*firsts[1:], np.iinfo(int).max][::-1])[::-1]
    kept = [*zip(parts, np.maximum(ends[: len(parts)] - firsts, 0), strict=True)]
    stages = map(str, range(len(parts[0].keys() - {_FIRST}) if parts else 0))
    fits = journal.read("weights", model=model, version=version)
    return WalkForwardState(
        [_joined([part[stage][:days] for part, days in kept]) for stage in stages],
        {
            stage: Weights(to_day(refit.date()), state)
            for stage, refit, state in zip(fits["stage"], fits["refit"], fits["state"], strict=True)
        },
    )


def _joined(parts: list[np.ndarray]) -> np.ndarray:
    """A ranker's results widen as symbols join, and earlier days have NaN for those."""
    shape = np.max([part.shape for part in parts], axis=0)[1:]
    joined, start = np.full((sum(map(len, parts)), *shape), np.nan), 0
    for part in parts:
        joined[start:][tuple(map(slice, part.shape))] = part
        start += len(part)
    return joined


def _before(day: np.datetime64, done: WalkForwardState, market: Market) -> WalkForwardState:
    """What a model had done before `day`. The last day is always left to do."""
    days = market.days.searchsorted(min(day, market.today))
    weights = {stage: fit for stage, fit in done.weights.items() if fit.refit < day}
    return WalkForwardState([rows[:days] for rows in done.outputs], weights)
