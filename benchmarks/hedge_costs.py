"""What the bundled hedges cost, and what the choice of contract saved."""

import math
from collections.abc import Iterator, Mapping
from pathlib import Path

import pandas as pd
from measuring import print_table

from basisline.engine import Run, run
from basisline.reports import enhancement_figures, forecast_gains, hedge_figures, saving

_FIGURES = {
    "yearly_cost": "Yearly cost",
    "book_return": "Book's return",
    "tracking_error": "Tracking error",
    "book_drawdown": "Worst drawdown",
    "cash_daily": "Cash, daily top-ups",
    "cash_weekly": "weekly",
    "cash_monthly": "monthly",
}
_HEDGES = ("if-hedge", "ic-hedge", "ih-hedge", "im-hedge")
_PERIODS = {"to 2020": (None, "2020-12-31"), "from 2021": ("2021-01-01", None)}


def hedges(store: Path, cache: Path) -> None:
    runs = {name: run(name, store, cache=cache) for name in _HEDGES}
    print_table(
        "Hedges, in percent of the holding",
        ["Config", "Strategy", *_FIGURES.values()],
        (
            (name, strategy, *(f"{100 * row[figure]:z.1f}" for figure in _FIGURES))
            for name, result in runs.items()
            for strategy, row in hedge_figures(result).iterrows()
        ),
    )
    print_table(
        "Points a year that carry saved, and that forecasts added",
        ["Config", *_PERIODS, "Cost, on a run-off", "`forecast`'s return, on no-change"],
        ((name, *_gains(result)) for name, result in runs.items()),
    )
    enhanced = run("ic-enhance", store, cache=cache)
    print_table(
        "IC in place of the CSI 500, in percent of equity",
        ["Strategy", "Excess a year", "Tracking error"],
        (
            (name, in_points(row, "excess"), f"{100 * row['tracking_error']:.1f}")
            for name, row in enhancement_figures(enhanced).iterrows()
        ),
    )
    print("Cost, on a run-off:", in_points(forecast_gains(enhanced).iloc[0], "cost_saved"))


def in_points(row: Mapping[str, float] | pd.Series, name: str) -> str:
    """That figure with its interval, or nothing if there were no days for it."""
    mean, low, high = (100 * row[name + end] for end in ("", "_low", "_high"))
    return "" if math.isnan(mean) else f"{mean:z.1f} ({low:z.1f} to {high:z.1f})"


def _gains(result: Run) -> Iterator[str]:
    for days in _PERIODS.values():
        yield in_points(saving(result, "carry", "front-month", *days), "saving")
    gains = forecast_gains(result).set_index("strategy")
    yield in_points(gains.loc["carry"], "cost_saved")
    yield in_points(gains.loc["forecast"], "saving")
