"""What the bundled hedges cost, and what the choice of contract saved."""

from pathlib import Path

from measuring import print_table

from basisline.engine import load_config, run
from basisline.reports import hedge_figures, saving

_FIGURES = {
    "yearly_cost": "Yearly cost",
    "book_return": "Book's return",
    "tracking_error": "Tracking error",
    "book_drawdown": "Worst drawdown",
    "cash_daily": "Cash, daily top-ups",
    "cash_weekly": "weekly",
    "cash_monthly": "monthly",
}
_PERIODS = {"to 2020": (None, "2020-12-31"), "2021 to 2023": ("2021-01-01", None)}


def hedges(store: Path, cache: Path) -> None:
    runs = {name: run(name, store, cache=cache) for name in ("if-hedge", "ic-hedge", "ih-hedge")}
    print_table(
        "Hedges, in percent of the holding",
        ["Config", "Strategy", *_FIGURES.values()],
        (
            (name, strategy, *(f"{100 * row[figure]:z.1f}" for figure in _FIGURES))
            for name, result in runs.items()
            for strategy, row in hedge_figures(result).iterrows()
        ),
    )
    # The IC future began too late for a model to be fitted by 2016, but carry needs none.
    early = load_config("ic-hedge", {"forecast_from": "2016-01-01"})
    fixed = {name: early.strategies[name] for name in ("carry", "front-month")}
    plain = {"models": {}, "strategies": fixed, "report": type(early.report)()}
    runs["IC from 2016, no model"] = run(early.model_copy(update=plain), store, cache=cache)
    rows = []
    for name, result in runs.items():
        saved = [saving(result, "carry", "front-month", *days) for days in _PERIODS.values()]
        cells = [
            "{:z.1f} ({:z.1f} to {:z.1f})".format(*(100 * x for x in s.values())) for s in saved
        ]
        errors = hedge_figures(result)["tracking_error"]
        rows.append((name, *cells, f"{100 * (errors['carry'] - errors['front-month']):+.1f}"))
    print_table("Points a year that carry saved", ["Config", *_PERIODS, "Tracking error"], rows)
