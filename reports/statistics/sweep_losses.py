"""The losses by which a sweep ranks trials: a hedge's cost, and a forecast's squared error."""

import numpy as np
import pandas as pd

from ...engine.sweeps.results import Errors, HedgeBooks, Sweep
from .inference import loss_saved


def daily_costs(books: HedgeBooks) -> pd.DataFrame:
    """Over the holding of the night before, on the days when every trial had one."""
    return (books.cost / books.holding_value.shift().where(lambda value: value > 0)).dropna()


def cost_figures(sweep: Sweep, books: HedgeBooks) -> pd.DataFrame:
    """By trial, `yearly_cost` and `tracking_error` as a run's report has them."""
    year, book = sweep.sessions_a_year, books.holding_value.shift().where(lambda value: value > 0)
    book, ends = book.loc[: sweep.strategy_valued[-1]], sweep.strategy_valued
    periods = ends.searchsorted(book.index)
    returns = books.profit.reindex_like(book).where(book > 0).groupby(periods).sum()
    returns = returns / book.groupby(periods).mean()
    sessions = book.count() / returns.count()
    return pd.DataFrame(
        {
            "yearly_cost": daily_costs(books).mean() * year,
            "tracking_error": returns.std() * (year / sessions) ** 0.5,
        }
    )


def error_ratios(errors: Errors) -> pd.DataFrame:
    """Horizon by trial."""
    sums, baseline = (one.groupby("horizon").sum() for one in (errors.trials, errors.no_change))
    return pd.DataFrame(sums).div(baseline, axis="index")


def error_gains(errors: Errors) -> pd.DataFrame:
    """Origin by trial: the squared error saved, on a scale where its mean is 1 less the ratio."""
    baseline = errors.no_change
    saved = loss_saved(errors.trials.to_numpy(), baseline.to_numpy()[:, None])
    saved = pd.DataFrame(saved, errors.trials.index, errors.trials.columns)
    shares = saved.div(baseline.groupby("horizon").transform("sum"), axis="index")
    daily = shares.groupby("origin").sum()
    return daily * len(daily) / len(baseline.index.unique("horizon"))


def errors_among(errors: Errors, kept: np.ndarray) -> Errors:
    return Errors(errors.trials[kept], errors.no_change[kept])
