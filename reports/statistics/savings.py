"""What a choice of contract saved, and what forecasts added to the same rule without them."""

import pandas as pd

from ...data.exchange.calendar import Day, to_day
from ...engine import Run
from ...engine.backtests.controls import INDEX, MARKET
from ...strategies import Enhance, Hedge
from .hedging import book_days, daily_rows
from .inference import Estimate, mean_estimate

# Hedges that agree in these differ only in where they hold the same exposure.
_SIZING = {
    *("holding", "share", "floor", "cap", "beta_days", "half_life", "target_beta"),
    *("target_volatility_pct", "model", "subject", "horizon", "full_signal"),
}

Gaps = dict[tuple[str, str], pd.DataFrame]
"""By strategy and what it is set against: each day's `cost_saved`, and its `saving` in profit."""


def saving(
    run: Run, strategy: str, against: str, first: Day | None = None, last: Day | None = None
) -> dict[str, float]:
    """How much more one hedged holding earned than another, with a 95% interval.

    Parameters
    ----------
    run : Run
        A run with both strategies.
    strategy, against : str
        Their names.
    first, last : date or str, optional
        The span to compare. By default, the whole run.

    Returns
    -------
    dict
        `saving`, as a fraction of the holding a year, with its interval and its p-value.

    Examples
    --------
    >>> gap = saving(result, "hedge", "hold")
    >>> bool(gap["saving_low"] < gap["saving"] < gap["saving_high"])
    True
    """
    gap = book_days(run, strategy)["book_return"] - book_days(run, against)["book_return"]
    span = slice(*(day and pd.Timestamp(to_day(day)) for day in (first, last)))
    return yearly_mean(run, gap.loc[span]).named("saving")


def forecast_gains(run: Run) -> pd.DataFrame:
    """What the forecasts added to each strategy, as a fraction a year.

    There is a row for each control: `run-off` for linear basis decay, and `no-change` for a
    random walk.

    Parameters
    ----------
    run : Run
        A run with strategies.

    Examples
    --------
    >>> forecast_gains(result).empty  # its hedge reads no forecast
    True
    """
    return gap_figures(run, control_gaps(run), "control")


def choice_gaps(run: Run) -> Gaps:
    """Each hedge or enhanced index, against one that is sized alike, in the front months."""
    plans = {name: plan for name, plan in run.plans.items() if isinstance(plan, Hedge | Enhance)}
    like = {name: _sizing(plan) for name, plan in plans.items()}
    nearest = [
        k for k, plan in plans.items() if plan.contract == "front" and not plan.goes_by_carry
    ]
    front = {like[name]: name for name in reversed(nearest)}
    return {
        (name, against): _gaps(run, name, daily_rows(run, against))
        for name in plans
        if (against := front.get(like[name], name)) != name
    }


def control_gaps(run: Run) -> Gaps:
    rules = run.controls[~run.controls["control"].isin([INDEX, MARKET])].set_index("date")
    return {
        (str(name), str(control)): _gaps(run, str(name), days)
        for (name, control), days in rules.groupby(["strategy", "control"], sort=False)
    }


def gap_figures(run: Run, gaps: Gaps, other: str) -> pd.DataFrame:
    """Their annual means, with intervals and p-values. `other` is the column for the baseline."""
    rows = []
    for (name, against), days in gaps.items():
        rows.append({"strategy": name, other: against})
        for figure in ("cost_saved", "saving"):
            mean = yearly_mean(run, days[figure])
            rows[-1] |= mean.named(figure) | {f"{figure}_p": mean.p_value}
    return pd.DataFrame(rows, columns=None if rows else ["strategy", other])


def gap_years(run: Run, gaps: Gaps, other: str) -> pd.DataFrame:
    """`gap_figures` by calendar year, with no intervals."""
    rows = [
        (name, against, *row)
        for (name, against), days in gaps.items()
        for row in yearly_means(run, days).itertuples()
    ]
    return pd.DataFrame(rows, columns=["strategy", other, "year", "cost_saved", "saving"])


def yearly_means(run: Run, days: pd.DataFrame) -> pd.DataFrame:
    """A row a calendar year. A part of a year is annualised, and a lone day left out."""
    years = days.dropna().groupby(pd.DatetimeIndex(days.dropna().index).year.rename("year"))
    return years.mean()[years.size() > 1] * run.manifest.sessions_a_year


def yearly_mean(run: Run, daily: pd.Series) -> Estimate:
    return mean_estimate((daily.dropna() * run.manifest.sessions_a_year).to_numpy())


def _gaps(run: Run, strategy: str, other: pd.DataFrame) -> pd.DataFrame:
    """The cost saved and the profit added: over the holding for a hedge, else over equity."""
    base = "holding_value" if isinstance(run.plans.get(strategy), Hedge) else "equity"
    ours, theirs = (
        days[["profit", "cost"]].div(days[base].where(days[base] > 0).shift(), axis="index")
        for days in (daily_rows(run, strategy), other)
    )
    saved, added = theirs["cost"] - ours["cost"], ours["profit"] - theirs["profit"]
    return pd.DataFrame({"cost_saved": saved, "saving": added})


def _sizing(plan: Hedge | Enhance) -> tuple:
    if isinstance(plan, Enhance):
        return plan.product, plan.share
    ratio = "min-variance" if plan.ratio == "cheapest" else plan.ratio
    return (
        ratio,
        frozenset(plan.traded),
        plan.goes_by_index,
        *plan.model_dump(include=_SIZING).items(),
    )
