"""Many backtests on one set of forecasts: equal ones once, cached, and in parallel."""

import hashlib
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple, TypeVar

import joblib
import pandas as pd

from ...data import Market
from ...data.exchange.rules import Rules
from ..cache import Cache, hash_of, pack_frame
from ..code.versions import is_builtin, version_of
from ..compute.parallel import Shared, executor, in_parallel, workers_are_ready
from ..forecasting.score_table import no_scores
from ..forecasting.walk_forward import Progress
from ..setup.experiment import StrategySpec
from ..trading.backtest import Backtester

Name = TypeVar("Name")
# A task's backtests share what they work out from the market, and a stopped sweep loses a task.
_FEWEST_A_TASK, _MOST_A_TASK = 5, 25
# So many take about as long as a worker takes to start.
_NOT_WORTH_A_WORKER = 5


class BacktestSpec(NamedTuple):
    """`keep(backtest, *about)` is what is kept of the strategy's backtest."""

    strategy: StrategySpec
    keep: Callable[..., bytes]
    about: tuple[str, ...] = ()


@dataclass(frozen=True)
class BacktestTask:
    accounts: Mapping[str, BacktestSpec]
    """By the cache keys of their results."""
    rules: Rules
    first: int

    def run(
        self, market: Market, forecasts: pd.DataFrame, scores: pd.DataFrame
    ) -> dict[str, bytes]:
        backtester = Backtester(market, self.rules, self.first, forecasts, scores)
        accounts = self.accounts.items()
        return {key: keep(backtester.run(spec), *about) for key, (spec, keep, about) in accounts}


@dataclass(frozen=True)
class Backtests:
    market: Market
    forecasts: pd.DataFrame
    rules: Rules
    first: int
    cache: Cache
    progress: Progress
    scores: pd.DataFrame = field(default_factory=no_scores)

    def run(
        self, step: str, wanted: Mapping[Name, BacktestSpec], jobs: int | None
    ) -> dict[Name, bytes]:
        """With no `jobs`, they run in this process even where there is a cluster."""
        if not wanted:
            return {}
        keys = self._keys(wanted)
        distinct = {keys[name]: one for name, one in wanted.items()}
        cacheable = {key for key, one in distinct.items() if one.strategy.is_builtin}
        results = self.cache.get(cacheable)
        missing = [item for item in distinct.items() if item[0] not in results]
        if jobs and len(missing) <= _NOT_WORTH_A_WORKER and not workers_are_ready():
            jobs = 1
        each = math.ceil(len(missing) / (jobs or 1)) or 1
        # A cluster has more workers than this machine has cores.
        most = _FEWEST_A_TASK if executor.get() else _MOST_A_TASK
        size = min(max(math.ceil(each / 4), _FEWEST_A_TASK), most, each)
        batches = [dict(missing[at : at + size]) for at in range(0, len(missing), size)]
        tasks = [BacktestTask(batch, self.rules, self.first) for batch in batches]
        if jobs:
            # Sent to a worker, the lazy series weigh as much as the store. Only a user reads them.
            all_builtin = cacheable == {*distinct}
            market = replace(self.market, lazy=None) if all_builtin else self.market
            data = Shared(market), *map(Shared, self._read)
            done = in_parallel([partial(task.run, *data) for task in tasks], jobs)
        else:
            done = (task.run(self.market, *self._read) for task in tasks)
        self.progress(step, len(results), len(distinct))
        for finished in done:
            self.cache.put({key: finished[key] for key in finished.keys() & cacheable})
            results |= finished
            self.progress(step, len(results), len(distinct))
        return {name: results[key] for name, key in keys.items()}

    @property
    def _read(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The models' tables that a strategy can read."""
        return self.forecasts, self.scores

    def _keys(self, wanted: Mapping[Name, BacktestSpec]) -> dict[Name, str]:
        tables = [hashlib.sha256(pack_frame(table)).hexdigest() for table in self._read]
        shared = hash_of(self.market.digest(), self.first, self.rules, *tables)
        keys = {}
        for name, (spec, keep, about) in wanted.items():
            cls, _ = spec.plan.strategy()
            # A user's are never cached, but two may share a name, as when one function makes both.
            code = (
                version_of(type(spec.plan), keep),
                version_of(cls) if is_builtin(cls) else id(cls),
            )
            settings = joblib.hash(spec.plan.model_dump()), repr(spec.terms), spec.analyzers
            keys[name] = hash_of(shared, code, settings, about)
        return keys
