"""Funds hedged with the best single product, with the tightest mix and with the cheapest.

    python benchmarks/fund_hedges.py STORE FUND_FILE...

STORE holds IF, IC and IM to 2024, and each file a fund's daily values from 2018 on.
"""

import argparse
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import pandas as pd
from hedge_costs import in_points
from measuring import print_table

from basisline.engine import Run, load_config, run
from basisline.reports import forecast_gains, hedge_figures, hedge_years
from basisline.reports.statistics.savings import choice_gaps, gap_figures

_FIGURES = ("yearly_cost", "tracking_error", "cash_weekly")
_SINGLES = {"if-only": "IF", "ic-only": "IC", "im-only": "IM"}
_MIXES = ("front-month", "cheapest")
_HEADINGS = ("Best single", "Its cost, error, cash", "`min-variance`", "`cheapest`")
_IM_START, _IM_FIRST_YEAR = "2022-12-01", 2023


class Fund(NamedTuple):
    run: Run
    """Of `fund-hedge`."""
    years: pd.DataFrame
    """By year and strategy, with IM alone in the whole years that it has."""


def hedged(file: Path, store: Path, cache: Path | None = None) -> Fund:
    config = load_config("fund-hedge", {"portfolios.fund": str(file.resolve())})
    result = run(config, store, cache=cache)
    alone = {"im-only": config.strategies["ic-only"] | {"product": "IM"}}
    plain = {
        "models": {},
        "strategies": alone,
        "report": {},
        "sweep": {},
        "forecast_from": _IM_START,
    }
    later = hedge_years(run(config.parse(config.model_dump() | plain), store, cache=cache))
    years = pd.concat([hedge_years(result), later[later["year"] >= _IM_FIRST_YEAR]])
    return Fund(result, years.set_index(["year", "strategy"]))


def print_tables(funds: Mapping[str, Fund]) -> None:
    whole = {name: hedge_figures(fund.run) for name, fund in funds.items()}
    print_table(
        "All years, in percent of the holding",
        ["Fund", *_HEADINGS, "Error of `min-variance` over the single's"],
        ((name, *_cells(figures), _tightness(figures)) for name, figures in whole.items()),
    )
    print_table(
        "Points a year that cheapest saved",
        ["Fund", "Cost, on `min-variance`", "Return, on it", "Cost, on its own run-off"],
        ((name, *_savings(fund.run)) for name, fund in funds.items()),
    )
    print_table(
        "By year",
        ["Fund", "Year", *_HEADINGS],
        (
            (name, year, *_cells(figures.droplevel("year")))
            for name, fund in funds.items()
            for year, figures in fund.years.groupby("year")
        ),
    )


def _best_single(figures: pd.DataFrame) -> str:
    """The tightest, in hindsight."""
    return str(figures["tracking_error"].filter([*_SINGLES]).idxmin())


def _cells(figures: pd.DataFrame) -> Iterator[str]:
    yield _SINGLES[best := _best_single(figures)]
    for strategy in (best, *_MIXES):
        cost, error, cash = 100 * figures[[*_FIGURES]].loc[strategy].to_numpy()
        yield f"{cost:z.1f}, {error:.1f}, {cash:.0f}"


def _tightness(figures: pd.DataFrame) -> str:
    errors = figures["tracking_error"]
    return f"{errors['front-month'] / errors[_best_single(figures)]:.3f}"


def _savings(result: Run) -> Iterator[str]:
    savings = gap_figures(result, choice_gaps(result), "against").set_index("strategy")
    saved, gain = savings.loc["cheapest"], forecast_gains(result).iloc[0]
    return map(in_points, (saved, saved, gain), ("cost_saved", "saving", "cost_saved"))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("store", type=Path)
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--cache", type=Path)
    given = parser.parse_args()
    print_tables({file.stem: hedged(file, given.store, given.cache) for file in given.files})
