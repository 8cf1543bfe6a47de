"""Runs the SF-Transformer paper's experiment, on its products and its days."""

from dataclasses import dataclass
from functools import partial
from itertools import product

import numpy as np
import pandas as pd

from ...data import Market, Source
from ...data.checks.impossible import refuse_impossible
from ...data.exchange.contracts import years_between
from ...data.exchange.rules import load_rules
from ...models.networks.schedule import Schedule
from ...models.sf import paper as sf_paper
from ...models.sf.shape import Architecture
from ..compute.parallel import in_parallel
from ..compute.workers import all_cores
from ..forecasting.walk_forward import Progress, no_progress

PRODUCTS = ("IF", "IH", "IC")
NETWORKS: dict[str, tuple[Architecture, bool]] = {
    "SF-MLP": ("mlp", False),
    "SF-LSTM": ("lstm", False),
    "SF-Transformer": ("transformer", False),
    "MLP": ("mlp", True),
    "LSTM": ("lstm", True),
    "Transformer": ("transformer", True),
}


@dataclass(frozen=True)
class SFResults:
    series: dict[str, pd.DataFrame]
    """By product: F, S, q and rf on the paper's days."""
    errors: pd.DataFrame
    """`product, model, seed, horizon, mape, rmse`, at each day ahead, over the test origins."""


def reproduce_sf(
    market: Market,
    seeds: int = 3,
    jobs: int | None = None,
    progress: Progress = no_progress,
    schedule: Schedule = sf_paper.SCHEDULE,
    products: tuple[str, ...] = PRODUCTS,
) -> SFResults:
    market, rules = sf_paper.paper_days(market), load_rules()
    indices = {code: rules.product(code).index for code in products}
    read = [Source(t, name) for t in ("spot", "dividend_yields") for name in indices.values()]
    read += [Source("rates"), *(Source("futures", code) for code in products)]
    refuse_impossible(market, read, rules)
    series = {code: sf_paper.paper_series(market, code, index) for code, index in indices.items()}
    days = market.only([])
    calls = [
        partial(_network_errors, days, series[code], code, name, seed, schedule)
        for code, name, seed in product(products, NETWORKS, range(seeds))
    ]
    tables = [
        _errors(days, series[code], prices).assign(product=code, model=name, seed=0)
        for code in products
        for name, prices in _formulas(days, series[code]).items()
    ]
    progress("networks", 0, len(calls))
    for done, table in enumerate(in_parallel(calls, jobs or all_cores()), start=1):
        tables.append(table)
        progress("networks", done, len(calls))
    errors = pd.concat(tables).sort_values(
        ["product", "model", "seed", "horizon"], ignore_index=True
    )
    return SFResults(
        {p: rows[rows.index <= sf_paper.TESTED_TO] for p, rows in series.items()}, errors
    )


def _network_errors(
    market: Market, series: pd.DataFrame, code: str, name: str, seed: int, schedule: Schedule
) -> pd.DataFrame:
    prices = sf_paper.level_forecasts(market, series, *NETWORKS[name], seed, schedule)
    return _errors(market, series, prices).assign(product=code, model=name, seed=seed)


def _formulas(market: Market, series: pd.DataFrame) -> dict[str, np.ndarray]:
    origins, steps = sf_paper.scored_origins(market)[:, None], np.arange(1, sf_paper.STEPS + 1)
    future, index, payout, rate = (
        series[name].to_numpy()[origins] for name in ("F", "S", "q", "rf")
    )
    years = years_between(market.days[origins], market.days[origins + steps])
    return {
        "No-change": future * np.ones(len(steps)),
        "Arbitrage-free": index * np.exp((rate - payout) / 100 * years),
        "Arbitrage-free, in percent and days": index * np.exp((rate - payout) * steps),
    }


def _errors(market: Market, series: pd.DataFrame, prices: np.ndarray) -> pd.DataFrame:
    steps = np.arange(1, sf_paper.STEPS + 1)
    actual = series["F"].to_numpy()[sf_paper.scored_origins(market)[:, None] + steps]
    errors = prices - actual
    mape, rmse = np.abs(errors / actual).mean(axis=0), np.sqrt((errors**2).mean(axis=0))
    return pd.DataFrame({"horizon": steps, "mape": mape, "rmse": rmse})
