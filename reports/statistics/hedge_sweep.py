"""What each trial of a hedge cost, and whether the cheapest is more than luck."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...engine import Sweep
from ...engine.sweeps.sweeper import HedgeBooks
from .inference import Estimate, mean_estimate


@dataclass(frozen=True)
class CostWalk:
    """Each quarter, from the second year on, takes the trial that was cheapest until then."""

    choices: pd.Series
    """The trial, by the first day that it was held."""
    saving: Estimate
    """A year, against the average trial."""


def daily_costs(books: HedgeBooks) -> pd.DataFrame:
    """Over the holding of the night before, on the days when every trial had one."""
    return (books.cost / books.holding_value.shift().where(lambda value: value > 0)).dropna()


def cost_figures(sweep: Sweep, books: HedgeBooks) -> pd.DataFrame:
    """By trial, `yearly_cost` and `tracking_error` as a run's report has them."""
    year, book = sweep.sessions_a_year, books.holding_value.shift().where(lambda value: value > 0)
    book, ends = book.loc[: sweep.own_valued[-1]], sweep.own_valued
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


def cost_walk(saved: pd.DataFrame, starts: np.ndarray, sessions_a_year: int) -> CostWalk:
    """`saved` is day by trial. A choice for one of `starts` sees up to two sessions before it."""
    picks = saved.to_numpy().cumsum(axis=0)[starts - 2].argmax(axis=1)
    held = picks.repeat(np.diff(starts, append=len(saved)))
    walked = saved.to_numpy()[np.arange(starts[0], len(saved)), held]
    choices = pd.Series(picks + 1, saved.index[starts].rename("date"), name="trial")
    return CostWalk(choices, mean_estimate(walked * sessions_a_year))
