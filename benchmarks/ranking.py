"""The ranking figures of docs/results.md, for the years of choosing and for the years after.

    python benchmarks/ranking.py models STORE MEMBERS.csv [MODEL ...]
    python benchmarks/ranking.py tune STORE MEMBERS.csv
    python benchmarks/ranking.py money RUN_FOLDER
    python benchmarks/ranking.py etfs STORE PRICES.csv

`models` sets each of `MODELS` against the SF-Transformer. `tune` is the search for LightGBM's
settings, and reads nothing after 2020. `money` takes a finished run of `csi300-neutral`.
`etfs` ranks the symbols of a price file. The model `qlib` is what `peer_qlib.py` wrote to ./qlib.
"""

import sys
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from measuring import print_table

import basisline as bl
from basisline.engine.inputs.validation import market_to_run
from basisline.engine.setup.experiment import build_experiment
from basisline.models import forward_returns
from basisline.models.ranking.transformer import SFRanker
from basisline.reports import performance
from basisline.reports.statistics.ranking.attribution import FACTORS, PARTS
from basisline.reports.statistics.ranking.findings import ranking_findings
from basisline.reports.statistics.ranking.information import correlations, daily_mean, ranks
from basisline.reports.statistics.relative import active_figures
from basisline.reports.statistics.returns import track_of

_LEAD = "sf-transformer"
# The first is the span of qlib's published figures.
_IC_PERIODS = {"2017 to July 2020": ("2017", "2020-07"), "2021 to 2024": ("2021", "2024")}
_MONEY_PERIODS = {
    "2017 to 2020": ("2017", "2020-12-31"),
    "2021 to 2024": ("2020-12-31", "2024-12-31"),
}
_MONEY = (
    *("cagr", "sharpe", "sharpe_low", "sharpe_high", "max_drawdown", "beta", "excess"),
    *("information_ratio", "information_ratio_low", "information_ratio_high"),
)


class Shuffled(SFRanker):
    """Learns each row with another row's label."""

    def learn(self, samples: Any, rows: np.ndarray, labels: np.ndarray, seed: int) -> Any:
        labels[rows] = np.random.default_rng(seed).permutation(labels[rows])
        return super().learn(samples, rows, labels, seed)


def lightgbm(leaves: int, leaf_rows: int, trees: int, rate: float) -> dict[str, Any]:
    sizes = {"num_leaves": leaves, "min_child_samples": leaf_rows, "n_estimators": trees}
    sampling = {"colsample_bytree": 0.3, "subsample": 0.5, "subsample_freq": 1, "max_bin": 31}
    settings = sizes | sampling | {"learning_rate": rate}
    regressor = "lightgbm:LGBMRegressor"
    return {"kind": "regressor", "regressor": regressor, "regressor_settings": settings}


_SEARCH = [
    (leaves, leaf_rows, trees, rate)
    for leaves, leaf_rows in ((15, 500), (63, 200), (63, 2000), (255, 500))
    for trees, rate in ((150, 0.04), (400, 0.025), (1000, 0.02))
]
MODELS = {
    "untrained": {"kind": SFRanker, "steps": 0},
    "no-attention": {"kind": SFRanker, "heads": 0},
    "no-parity": {"kind": SFRanker, "parity": False},
    "ridge": {},
    "lightgbm": lightgbm(63, 200, 1000, 0.02),
    "qlib": {"kind": "file", "path": "qlib/scores.csv"},
    "shuffled": {"kind": Shuffled},
    "no-bands": {"kind": "combination", "bands": False},
    "combination": {},
}


def _config(members: str | list[str], tables: dict[str, Any], **others: Any) -> bl.Config:
    settings = {"spot": "000300", "product": "IF", "forecast_from": "2017-01-01", "refit": "year"}
    return bl.Config(**settings | others, universe=members, models=tables)


def _interval(daily: pd.Series, style: str = ".4f") -> str:
    mean = daily_mean(daily)
    return f"{mean.value:{style}} ({mean.low:{style}} to {mean.high:{style}})"


def models(store: str, members: str, *names: str) -> None:
    chosen = {_LEAD: {}} | {name: MODELS[name] for name in names or MODELS}
    _print_ics(bl.run(_config(members, chosen), store))


def _print_ics(run: bl.Run) -> None:
    daily, chosen = ranking_findings(run).daily_ic, run.scores["model"].unique()
    pairs = [(_LEAD, name) for name in chosen if name != _LEAD]
    pairs += [("combination", "no-bands")] if {"combination", "no-bands"} <= {*chosen} else []
    for period, (first, last) in _IC_PERIODS.items():
        days = {name: daily[name][first:last] for name in chosen}
        rows = ((name, *(_interval(one[k]) for k in one)) for name, one in days.items())
        print_table(period, ["Model", "IC", "Rank IC"], rows)
        gaps = {f"{ours} less {other}": days[ours] - days[other] for ours, other in pairs}
        rows = (
            (name, *(f"{_interval(gap[k])}, p = {daily_mean(gap[k]).p_value:.2g}" for k in gap))
            for name, gap in gaps.items()
        )
        print_table(f"{period}: differences", ["Models", "IC", "Rank IC"], rows)


def tune(store: str, members: str) -> None:
    """Each setting is fitted once, on the years to 2017, and scored on 2018 to 2020."""
    tables = {f"trees-{at}": lightgbm(*settings) for at, settings in enumerate(_SEARCH)}
    experiment = build_experiment(_config(members, tables, end="2020-12-31"))
    market, split = market_to_run(experiment, store), np.datetime64("2018-01-01")
    returns = forward_returns(market)[market.days > split]

    def row(name: str, settings: tuple) -> tuple:
        model: Any = experiment.models[name]
        scores = model.predict_last(model.fit(market.as_of("2017-12-29"), 0), market, len(returns))
        ics = correlations(scores, returns), correlations(ranks(scores), ranks(returns))
        return *settings, *(f"{np.nanmean(daily):.4f}" for daily in ics)

    headings = ["Leaves", "Rows in a leaf", "Trees", "Rate", "IC", "Rank IC"]
    print_table("LightGBM", headings, map(row, tables, _SEARCH))


def _money_rows(run: bl.Run, first: str, last: str) -> Iterator[tuple]:
    tables = {name: getattr(run, name) for name in ("equity", "profit", "fills", "risk_free")}
    part = replace(run, **{k: v[v["date"].between(first, last)] for k, v in tables.items()})
    for name, figures in performance(part).drop("index").iterrows():
        figures = {**figures, **active_figures(track_of(part, str(name)))}
        yield name, *(f"{figures[key]:.3f}" for key in _MONEY)


def money(folder: str) -> None:
    run = bl.Run.load(folder)
    findings, year = ranking_findings(run), run.manifest.sessions_a_year
    for period, (first, last) in _MONEY_PERIODS.items():
        print_table(period, ["Strategy", *_MONEY], _money_rows(run, first, last))
        split = findings.daily_attribution["neutral"]
        split = split[(split.index > first) & (split.index <= last)]
        rows = ((part, _interval(year * split[part], ".1%")) for part in (*PARTS, *FACTORS))
        print_table(f"{period}: the return of neutral, a year", ["Part", "Mean"], rows)


def etfs(store: str, prices: str) -> None:
    symbols = sorted(pd.read_csv(prices, dtype=str)["symbol"].unique())
    strategies = {
        "top-10": {"kind": "top-k", "model": _LEAD, "hold": 10, "swaps": 1},
        "index": {"kind": "hold", "holding": "H00300", "holding_share": 1},
    }
    settings = {"forecast_from": "2019-01-01", "report": {"benchmark": "index"}}
    config = _config(symbols, {_LEAD: {}, "ridge": {}}, strategies=strategies, **settings)
    _print_ics(run := bl.run(config, store, "runs/etfs"))
    print_table("2021 to 2024", ["Strategy", *_MONEY], _money_rows(run, "2020-12-31", "2024-12-31"))


if __name__ == "__main__":
    step, *arguments = sys.argv[1:]
    {"models": models, "tune": tune, "money": money, "etfs": etfs}[step](*arguments)
