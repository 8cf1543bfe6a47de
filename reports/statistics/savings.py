"""What a choice of contract saved, and what forecasts added to the same rule without them."""

import numpy as np
import pandas as pd

from ...data import Day, to_day
from ...engine import Run
from ...engine.backtests.controls import INDEX
from ...strategies import Hedge
from .hedging import book_days, daily_rows
from .inference import bootstrap_interval

# Hedges that agree in these differ only in where they hold the same exposure.
_SIZING = {
    *("holding", "share", "floor", "cap", "beta_days", "half_life", "target_beta"),
    *("target_volatility_pct", "model", "subject", "horizon", "full_signal"),
}


def saving(
    run: Run, strategy: str, against: str, first: Day | None = None, last: Day | None = None
) -> dict[str, float]:
    """How much more a year one hedged book earned than another, with a 95% interval."""
    gap = book_days(run, strategy)["book_return"] - book_days(run, against)["book_return"]
    span = slice(*(day and pd.Timestamp(to_day(day)) for day in (first, last)))
    return yearly_mean(run, gap.loc[span], "saving")


def savings(run: Run) -> pd.DataFrame:
    """For each hedge, against one that is sized alike and sits in the front months."""
    plans = {name: plan for name, plan in run.plans.items() if isinstance(plan, Hedge)}
    like = {name: _sizing(plan) for name, plan in plans.items()}
    nearest = [
        k for k, plan in plans.items() if plan.contract == "front" and not plan.goes_by_carry
    ]
    front, rows = {like[name]: name for name in reversed(nearest)}, {}
    for name in plans:
        if (against := front.get(like[name], name)) != name:
            pair = daily_rows(run, name), daily_rows(run, against)
            rows[name] = {"against": against, **_gaps(run, *pair)}
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("strategy")


def forecast_gains(run: Run) -> pd.DataFrame:
    """A row for each strategy and each of its controls: `run-off` or `no-change`."""
    rules = run.controls[run.controls["control"] != INDEX]
    rows = [
        {"strategy": name, "control": control, **_gaps(run, daily_rows(run, str(name)), days)}
        for (name, control), days in rules.set_index("date").groupby(
            ["strategy", "control"], sort=False
        )
    ]
    return pd.DataFrame(rows)


def yearly_mean(run: Run, daily: pd.Series, name: str) -> dict[str, float]:
    """Under `name`, and the ends of its 95% interval under that with `_low` and `_high`."""
    yearly = daily.dropna() * run.manifest.sessions_a_year
    low, high = bootstrap_interval(np.mean, yearly.to_numpy())
    return {name: yearly.mean(), f"{name}_low": low, f"{name}_high": high}


def _gaps(run: Run, own: pd.DataFrame, other: pd.DataFrame) -> dict[str, float]:
    """The cost saved and the profit added, over the holding, or over equity if there is none."""
    base = "holding_value" if own["holding_value"].any() else "equity"
    ours, theirs = (
        days[["profit", "cost"]].div(days[base].where(days[base] > 0).shift(), axis="index")
        for days in (own, other)
    )
    saved, added = theirs["cost"] - ours["cost"], ours["profit"] - theirs["profit"]
    return yearly_mean(run, saved, "cost_saved") | yearly_mean(run, added, "saving")


def _sizing(plan: Hedge) -> tuple:
    ratio = "min-variance" if plan.ratio == "cheapest" else plan.ratio
    return (
        ratio,
        frozenset(plan.traded),
        plan.goes_by_index,
        *plan.model_dump(include=_SIZING).items(),
    )
