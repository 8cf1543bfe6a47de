"""The cash that each strategy said its futures could need, at 99%, and how that held."""

import numpy as np
import pandas as pd
from scipy import special, stats

from ...engine import Run
from ...engine.accounting.adverse_move import BREACH_RATE
from ...engine.accounting.cash_record import breach_counts

# With fewer, the test cannot find too few breaches, and its p is far from exact.
_FEWEST_NIGHTS = 250


def cash_figures(run: Run) -> pd.DataFrame:
    """One row for each strategy that held futures. Amounts are the last night's."""
    nights = run.exposure.merge(run.equity[["strategy", "date", "equity", "cash"]])
    stated = nights[nights["cash_needed"] > 0]
    own = stated["strategy"].unique()
    counts = breach_counts(nights).loc[own]
    last = nights.drop_duplicates("strategy", keep="last").set_index("strategy")
    shares = stated["cash_needed"] / stated["equity"].where(stated["equity"] > 0)
    peaks = stated.sort_values("cash_needed", kind="stable").groupby("strategy").last()
    forced = run.events[run.events["kind"] == "forced"].groupby("strategy")["date"].nunique()
    return counts.assign(
        breach_rate=counts["cash_breaches"] / counts["cash_nights"],
        kupiec_p=[kupiec(breaches, known) for known, breaches in counts.to_numpy()],
        mean_cash_needed=shares.groupby(stated["strategy"]).mean().reindex(own),
        peak_cash_needed=peaks["cash_needed"],
        peak_cash_date=peaks["date"],
        cash_needed=last["cash_needed"].reindex(own),
        cash_held=last["cash"].reindex(own),
        forced_days=forced.reindex(own, fill_value=0),
    )


def kupiec(breaches: int, nights: int) -> float:
    """The p-value of Kupiec's likelihood ratio, against a true rate of 1%. NaN on few nights."""
    if nights < _FEWEST_NIGHTS:
        return np.nan
    expected = nights * np.array([BREACH_RATE, 1 - BREACH_RATE])
    ratio = 2 * special.rel_entr([breaches, nights - breaches], expected).sum()
    return float(stats.chi2.sf(ratio, 1))
