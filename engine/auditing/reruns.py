"""One pass of the pipeline with no cache, and the first thing in which two such passes differ."""

import datetime as dt
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...data import Market
from ...data.market.series import Series, differing_days
from ...models import Ranker
from ..accounting.instruments import Instruments
from ..accounting.records import frame_of, tables_of
from ..cache import empty_cache
from ..execution.order_sheet import Order
from ..forecasting.walk_forward import Progress, WalkForwardState, no_progress, stages_of
from ..inputs.needs import first_trading_day
from ..inputs.opening import open_market
from ..runner import forecast_tables, walk_models
from ..setup.experiment import Experiment
from ..trading.backtest import Backtester

TOLERANCE = 1e-9
# How each kind of row is named, in the order that a day produces them.
_NAMES = {
    "fill": "the fill of {instrument} by '{strategy}' on {date:%Y-%m-%d}",
    "balance": "the balance of '{strategy}' on {date:%Y-%m-%d}",
    "forecast": "the forecast of {subject} by '{model}' on {date:%Y-%m-%d}, at horizon {horizon},",
    "score": "the score of {symbol} by '{model}' on {date:%Y-%m-%d}",
    "order": "the order in {instrument} that '{strategy}' gave on {date:%Y-%m-%d}",
}
_KEYS = ("date", "model", "symbol", "subject", "horizon", "strategy", "instrument")


@dataclass(frozen=True)
class Rerun:
    market: Market
    model_states: Mapping[str, WalkForwardState]
    tables: Mapping[str, pd.DataFrame]
    """By kind of row, each with the `date` on which it was known."""
    outcomes: pd.Series
    """The price that came, for each row of the forecasts."""


def rerun(
    experiment: Experiment,
    data: Market,
    jobs: int | None,
    progress: Progress = no_progress,
    done: Mapping[str, WalkForwardState] | None = None,
) -> Rerun:
    market = open_market(experiment, data)
    with empty_cache() as cache:
        model_states = walk_models(experiment, market, cache, jobs, progress, done)
    made = forecast_tables(experiment, market, model_states)
    first = first_trading_day(experiment, market)
    forecasts = made.forecasts
    backtester = Backtester(market, experiment.rules, first, forecasts, made.scores)
    tests = {name: backtester.run(spec, {}) for name, spec in experiment.strategies.items()}
    records = tables_of({name: test.records for name, test in tests.items()})
    tables = {
        "fill": records["fills"],
        "balance": records["equity"],
        "forecast": forecasts.drop(columns="actual").rename(columns={"origin": "date"}),
        "score": made.scores,
        "order": frame_of(Order, {name: test.log.orders for name, test in tests.items()}),
    }
    return Rerun(market, model_states, tables, forecasts["actual"])


def first_difference(experiment: Experiment, base: Rerun, other: Rerun, day: np.datetime64) -> str:
    """The earliest row through `day` that differs, and where that began. Empty if none does."""
    day = min(day, other.market.today)
    moves = [_moved_row(kind, base.tables[kind], other.tables[kind], day) for kind in _NAMES]
    first = min(filter(None, moves), key=lambda move: move[0], default=(day, ""))[1]
    cause = next(_causes(experiment, base, other, day), "")
    return " ".join(f"{text[0].upper()}{text[1:]}." for text in (first, cause) if text)


def same(first: np.ndarray, second: np.ndarray, tolerance: float = TOLERANCE) -> np.ndarray:
    """For each row, whether all its numbers agree."""
    close = np.isclose(first, second, tolerance, tolerance**2, equal_nan=True)
    return np.asarray(close.all(axis=tuple(range(1, close.ndim))))


def _moved_row(
    kind: str, base: pd.DataFrame, other: pd.DataFrame, day: np.datetime64
) -> tuple[pd.Timestamp, str] | None:
    keys = [name for name in _KEYS if name in base]
    early = [rows[rows["date"] <= day] for rows in (base, other)]
    numbered = [rows.assign(n=rows.groupby(keys).cumcount()) for rows in early]
    both = numbered[0].merge(
        numbered[1], "outer", [*keys, "n"], suffixes=("", "_now"), indicator=True
    )
    differs = pd.DataFrame(index=both.index)
    for name in base.columns.drop(keys):
        old, new = both[name], both[f"{name}_now"]
        is_number = pd.api.types.is_numeric_dtype(old)
        differs[name] = ~same(old.to_numpy(), new.to_numpy()) if is_number else old != new
    moved = differs[differs.any(axis="columns")]
    if moved.empty:
        return None
    # An outer merge sorts by its keys, and the first of them is the date.
    row, column = both.loc[moved.index[0]], moved.iloc[0].idxmax()
    change = {"left_only": "is gone", "right_only": "is new"}.get(
        str(row["_merge"]), f"moved: {column} was {row[column]}, and is {row[f'{column}_now']}"
    )
    return pd.Timestamp(str(row["date"])), f"{_NAMES[kind].format(**row.to_dict())} {change}"


def _causes(experiment: Experiment, base: Rerun, other: Rerun, day: np.datetime64) -> Iterator[str]:
    """Moves in the data and inside the models, which need not have reached a forecast yet."""
    before, after = base.market.as_of(day), other.market.as_of(day)
    if before.symbols != after.symbols:
        yield f"the universe's symbols on {day} depend on later data"
        return
    for source in filter(after.has, before.series):
        if len(days := differing_days(*(_flat(one.series[source]) for one in (before, after)))):
            yield f"the market's {source} on {days[0]} depend on later data"
    lookups = [Instruments(one.market, experiment.rules) for one in (base, other)]
    for product in (source.name for source in after.series if source.table == "main"):
        old, new = (lookup.main_after(product, day.astype(dt.date))[0] for lookup in lookups)
        if old != new:
            yield f"the main contract after {day} depends on later data: it was {old}, and is {new}"
    count = len(before.days)
    for name, model in experiment.models.items():
        outputs = base.model_states[name].outputs, other.model_states[name].outputs
        for stage, old, new in zip(stages_of(model), *outputs, strict=True):
            if isinstance(model, Ranker):
                old, new = old[:, : len(before.symbols)], new[:, : len(before.symbols)]
            alike = old.shape[1:] == new.shape[1:] and same(old[:count], new[:count])
            if not np.all(alike):
                since = before.days[np.argmin(alike)]
                yield f"the stage '{stage.name}' of '{name}' first moves on {since}"


def _flat(series: Series) -> Series:
    """With a row for each symbol's day, if it is a panel."""
    is_panel = series.rows.ndim > 1
    return (
        Series(series.dates.repeat(series.rows.shape[1]), series.rows.ravel())
        if is_panel
        else series
    )
