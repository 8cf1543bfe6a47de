"""Prints the tables of docs/results.md from the folders that result_runs.py makes.

python benchmarks/results.py RUNS
"""

import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

import pandas as pd

from basisline import Run
from basisline.reports import (
    cash_figures,
    enhancement_figures,
    forecast_errors,
    forecast_gains,
    hedge_figures,
    hedge_years,
    performance,
    saving,
)
from basisline.reports.statistics.accuracy import basis_errors
from basisline.reports.statistics.learning import network_gains
from basisline.reports.statistics.savings import choice_gaps, gap_figures

PRODUCTS = ("IF", "IC", "IH", "IM", "ES")
MODEL = "sf-transformer"
_SIGNALS = ("csi300-signal", "etf50-signal", "sp500-signal")
_HORIZONS = (1, 5, 21)
_PERIODS = {"2021 to 2023": ("2021-01-01", "2023-12-31"), "2024": ("2024-01-01", "2024-12-31")}
_MONEY = ["cagr", "sharpe", "alpha", "alpha_p", "fills"]
_HEDGE = ["yearly_cost", "book_return", "tracking_error", "book_drawdown", "cash_weekly"]

Runs = Mapping[str, Run]


def load_hedges(folder: Path) -> Runs:
    return {code: Run.load(folder / f"{code.lower()}-hedge") for code in PRODUCTS}


def load_funds(folder: Path) -> Runs:
    return {path.name: Run.load(path) for path in sorted((folder / "funds").iterdir())}


def periods(hedges: Runs) -> Iterator[tuple[tuple[str, str], Run, pd.DataFrame]]:
    """The forecasts whose origin and outcome both fall in a period. ES's are taken whole."""
    for code, run in hedges.items():
        rows = run.forecasts.dropna(subset="actual")
        spans = {"2016 to 2022": ("2016-01-01", "2022-12-31")} if code == "ES" else _PERIODS
        for years, (first, last) in spans.items():
            inside = rows[(rows["origin"] >= first) & (rows["target_date"] <= last)]
            if len(inside):
                yield (code, years), run, inside


def basis_ratios(run: Run, rows: pd.DataFrame) -> pd.DataFrame:
    """By horizon, over all listed contracts."""
    errors = basis_errors(rows, run.config.spot, rules=run.config.trading_rules())
    pooled = errors["subject"] == f"{run.config.product} all months"
    return errors[pooled & (errors["model"] == MODEL)].set_index("horizon")


def _show(title: str, tables: Mapping, scale: float = 1) -> None:
    table = pd.concat(tables) * scale
    print(f"\n{title}\n{table.to_string(float_format='{:z.3f}'.format, sparsify=False)}")


def _forecasts(hedges: Runs) -> None:
    prices, intervals, basis, networks = {}, {}, {}, {}
    for key, run, rows in periods(hedges):
        rows, spot = rows[rows["horizon"].isin(_HORIZONS)], run.config.spot
        errors = forecast_errors(rows[rows["subject"].isin(run.subjects)])
        model, garch = (
            errors[errors["model"] == name].set_index(["subject", "horizon"])
            for name in (MODEL, "garch")
        )
        prices[key] = model[["mse_ratio", "p_value"]]
        scores = model.loc[spot, ["score80", "score95"]] / garch.loc[spot, ["score80", "score95"]]
        intervals[key] = model.loc[spot, ["coverage80", "coverage95"]].join(scores)
        basis[key] = basis_ratios(run, rows).filter(regex="(ratio|mse_p|decay_p)$")
        gains = network_gains(rows, spot, run.config.trading_rules())
        networks[key] = gains.pivot(index="horizon", columns="target", values="trained_ratio")
    _show("MSE in the price, over a random walk's", prices)
    _show("MSE in the basis, over a random walk's and linear decay's", basis)
    _show("Loss with the network, over that without", networks)
    _show("Coverage, and the interval score over GARCH's", intervals)


def _signals(signals: Runs) -> None:
    errors = {
        name: forecast_errors(run.forecasts)
        .query(f"model in ('combination', '{MODEL}')")
        .set_index(["model", "horizon"])[["mse_ratio", "p_value"]]
        for name, run in signals.items()
    }
    _show("MSE in the price, over a random walk's", errors)
    _show("Buy signals", {name: performance(run)[_MONEY] for name, run in signals.items()})


def _savings(run: Run) -> pd.DataFrame:
    """In cost, against the front contract and against the same rule without forecasts."""
    against = {
        "front contract": gap_figures(run, choice_gaps(run), "against"),
        "no forecasts": forecast_gains(run),
    }
    rows = pd.concat({name: table.set_index("strategy") for name, table in against.items()})
    return rows.filter(regex="^(cost_saved|saving)")


def _costs(name: str, runs: Runs) -> None:
    _show(f"{name}, in %", {k: hedge_figures(run)[_HEDGE] for k, run in runs.items()}, 100)
    _show("Saved a year, and p, in %", {k: _savings(run) for k, run in runs.items()}, 100)
    cash = {k: cash_figures(run)[["breach_rate", "kupiec_p"]] for k, run in runs.items()}
    _show("Cash at risk", cash)


def _costs_by_period(hedges: Runs) -> None:
    spans = {"to 2020": (None, "2020-12-31"), "from 2021": ("2021-01-01", None)}
    savings = {
        code: pd.DataFrame({k: saving(run, "carry", "front-month", *spans[k]) for k in spans}).T
        for code, run in hedges.items()
    }
    _show("Carry's return over the front contract's, in % a year", savings, 100)
    costs = {
        code: hedge_years(run).pivot(index="strategy", columns="year", values="yearly_cost")
        for code, run in hedges.items()
    }
    _show("Cost by year, in %", costs, 100)


def main(folder: Path) -> None:
    hedges, enhance = load_hedges(folder), Run.load(folder / "ic-enhance")
    _forecasts(hedges)
    _signals({name: Run.load(folder / name) for name in _SIGNALS})
    _costs("Hedges", hedges)
    _costs_by_period(hedges)
    _show("IC in place of the CSI 500", {"IC": enhancement_figures(enhance)})
    _show("Saved a year, and p, in %", {"IC": _savings(enhance)}, 100)
    _costs("Funds", load_funds(folder))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
