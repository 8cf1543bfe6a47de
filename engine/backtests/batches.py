"""Many backtests on one set of forecasts: equal ones once, cached, and in parallel."""

import hashlib
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple, TypeVar

import joblib
import pandas as pd

from ...data import Market, Rules
from ..cache import Cache, hash_of, pack_frame
from ..code.versions import is_keepable, version_of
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
    """`keep(backtest, *about)` is what is kept of the trader's backtest."""

    trader: StrategySpec
    keep: Callable[..., bytes]
    about: tuple[str, ...] = ()


def is_ours(trader: StrategySpec) -> bool:
    """Whether it runs no code of the user's, so that its result can be kept."""
    return is_keepable(trader.plan) and not trader.analyzers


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
        keepable = {key for key, one in distinct.items() if is_ours(one.trader)}
        results = self.cache.get(keepable)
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
            # Sent to a worker, a shelf weighs as much as the store. Only a user's code reads it.
            all_ours = keepable == {*distinct}
            market = replace(self.market, lazy=None) if all_ours else self.market
            data = Shared(market), *map(Shared, self._read)
            done = in_parallel([partial(task.run, *data) for task in tasks], jobs)
        else:
            done = (task.run(self.market, *self._read) for task in tasks)
        self.progress(step, len(results), len(distinct))
        for finished in done:
            self.cache.put({key: finished[key] for key in finished.keys() & keepable})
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
        versions, keys = {}, {}
        for name, (trader, keep, about) in wanted.items():
            plan, (cls, _) = trader.plan, trader.plan.strategy()
            if (code := (type(plan), cls, keep)) not in versions:
                versions[code] = version_of(BacktestTask, *code), keep.__name__, cls.__qualname__
            # Two of a user's classes may share a name and a file, as when one function makes both.
            which = None if is_keepable(cls) else id(cls)
            settings = joblib.hash(plan.model_dump()), repr(trader.terms), trader.analyzers
            keys[name] = hash_of(shared, versions[code], which, settings, about)
        return keys
