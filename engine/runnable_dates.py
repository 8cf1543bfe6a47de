"""Which configs a store can run, and over which dates."""

from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from ..data import ImpossibleDataError, InputError, Market, Store
from ..models import BASELINE
from .inputs.default_config import load_config
from .inputs.needs import first_trading_day, pooled_sources, required_sources, start_of
from .inputs.opening import config_for, with_user_files
from .inputs.validation import known_days, market_to_run
from .runner import timeline_of
from .setup.config import Config, bundled_configs
from .setup.experiment import build_experiment


class Readiness(NamedTuple):
    """A config can trade from `first` to `last`; without them it cannot run. `remark` says why."""

    config: str
    first: str | None = None
    last: str | None = None
    remark: str = ""
    has_impossible_data: bool = False
    """By the config's own rules, which the store's check does not know."""

    def __str__(self) -> str:
        verdict = f"can run from {self.first} to {self.last}" if self.first else "cannot run"
        return f"{self.config}: {verdict}. {self.remark}".strip()


def readiness(store: str | Path, configs: Sequence[str | Path] = ()) -> Iterator[Readiness]:
    """For the named configs, or else the bundled ones of the store's market. Nothing is fitted."""
    loaded = {str(name): load_config(name) for name in configs or bundled_configs()}
    loaded = {
        name: config for name, config in loaded.items() if not (config.synthetic or config.prices)
    }
    if not configs:
        spec = Store(store).calendar_settings().spec
        loaded = {name: config for name, config in loaded.items() if config.spec.name == spec.name}
    market = cache(lambda: Store(store).market())
    for name, config in loaded.items():
        try:
            yield _readiness_of(name, config, market())
        except InputError as error:
            is_impossible = isinstance(error, ImpossibleDataError)
            yield Readiness(name, remark=str(error), has_impossible_data=is_impossible)


def _readiness_of(name: str, config: Config, stored: Market) -> Readiness:
    experiment = build_experiment(config_for(config, stored))
    whole = with_user_files(experiment, stored)
    known = {source: known_days(whole, source) for source in required_sources(experiment, whole)}
    if lacking := dict.fromkeys(str(source) for source, days in known.items() if not len(days)):
        return Readiness(name, remark=f"It needs {', '.join(lacking)}.")
    # A product that joins a mix later does not hold the start back.
    start = max(start_of(experiment), whole.days[0])
    early = known.keys() & required_sources(experiment, whole.as_of(start)).keys()
    begins = max(filter(early.__contains__, known), key=lambda s: known[s][0])
    ends = min(known, key=lambda s: known[s][-1])

    learns = set(experiment.models) != {BASELINE}
    # A model that also learns from older products needs no history of its own.
    pooled = [s for s in pooled_sources(experiment, whole) if s.table == "futures" and whole.has(s)]
    oldest = min([known[begins][0], *(whole.series[source].dates[0] for source in pooled)])
    ready = whole.calendar.shift(oldest, whole.spec.sessions_a_year if learns else 0)
    anchors = whole.calendar.period_starts(config.refit)
    fitted = anchors[anchors.searchsorted(ready)]
    earliest = max(fitted, known[begins][0])
    if earliest >= known[ends][-1]:
        return Readiness(
            name,
            remark=f"The history is too short: the {begins} begin on {known[begins][0]}, and the "
            f"{ends} end on {known[ends][-1]}.",
        )
    refits = timeline_of(config).refit_dates(whole.calendar, whole.calendar.sessions[-1])
    if not (fitted <= refits[0] < known[ends][-1] and earliest <= whole.calendar.shift(start, 0)):
        change = f"`changes={{'forecast_from': '{earliest}'}}`"
        remark = f"That is with {change}, in place of {config.forecast_from}."
        return Readiness(name, str(earliest), str(known[ends][-1]), remark)
    market = market_to_run(experiment, stored)
    first = market.days[first_trading_day(experiment, market)]
    remark = f"The {ends} end first." if market.ended_early else ""
    return Readiness(name, str(first), str(market.today), remark)
