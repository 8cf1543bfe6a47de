"""The cash that each strategy said its futures could need, at 99%, and how that held."""

import numpy as np
import pandas as pd
from scipy import special, stats

from ...engine import Run
from ...engine.accounting.adverse_move import BREACH_RATE
from ...engine.accounting.cash_record import breach_counts

# With fewer, so few breaches are expected that the test's size is far from 5%.
_FEWEST_NIGHTS = 600
# Before any are seen, one breach in four is taken to follow another, as with Student's t(4) moves.
_PRIOR_BREACHES, _PRIOR_REPEATS = 4, 1


def cash_figures(run: Run) -> pd.DataFrame:
    """One row for each strategy that held futures. Amounts are the last night's.

    Parameters
    ----------
    run : Run
        A run with strategies.

    Examples
    --------
    >>> cash_figures(result).index.tolist()
    ['hedge']
    """
    nights = run.exposure.merge(run.equity[["strategy", "date", "equity", "cash"]])
    stated = nights[nights["cash_needed"] > 0]
    strategies = stated["strategy"].unique()
    counts = breach_counts(nights).loc[strategies]
    last = nights.drop_duplicates("strategy", keep="last").set_index("strategy")
    shares = stated["cash_needed"] / stated["equity"].where(stated["equity"] > 0)
    peaks = stated.sort_values("cash_needed", kind="stable").groupby("strategy").last()
    forced = run.events[run.events["kind"] == "forced"].groupby("strategy")["date"].nunique()
    overruns = nights.groupby("strategy")["cash_overrun"]
    return counts.assign(
        breach_rate=counts["cash_breaches"] / counts["cash_nights"],
        kupiec_p=[
            coverage_test(overruns.get_group(name).dropna().to_numpy() > 0) for name in strategies
        ],
        mean_cash_needed=shares.groupby(stated["strategy"]).mean().reindex(strategies),
        peak_cash_needed=peaks["cash_needed"],
        peak_cash_date=peaks["date"],
        cash_needed=last["cash_needed"].reindex(strategies),
        cash_held=last["cash"].reindex(strategies),
        forced_days=forced.reindex(strategies, fill_value=0),
    )


def coverage_test(breached: np.ndarray) -> float:
    """`kupiec` for these nights in order. Neighbours share a session, and so breach together."""
    breaches, repeats = int(breached.sum()), int((breached[1:] & breached[:-1]).sum())
    repeat_rate = (repeats + _PRIOR_REPEATS) / (breaches + _PRIOR_BREACHES)
    return kupiec(breaches, len(breached), 1 + 2 * repeat_rate)


def kupiec(breaches: int, nights: int, inflation: float = 1) -> float:
    """The p-value of Kupiec's likelihood ratio, against a true rate of 1%. NaN on few nights.

    `inflation` is the variance of the count over that for independent nights.
    """
    if nights < _FEWEST_NIGHTS:
        return np.nan
    expected = nights * np.array([BREACH_RATE, 1 - BREACH_RATE])
    ratio = 2 * special.rel_entr([breaches, nights - breaches], expected).sum()
    return float(stats.chi2.sf(ratio / inflation, 1))
