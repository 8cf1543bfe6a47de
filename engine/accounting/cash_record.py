"""How an account's cash at risk has held, from its `exposure` table."""

import pandas as pd


def breach_counts(exposure: pd.DataFrame) -> pd.DataFrame:
    """By strategy: `cash_nights`, the figures whose outcome is known, and `cash_breaches`."""
    overruns = exposure["cash_overrun"]
    marks = pd.DataFrame({"cash_nights": overruns.notna(), "cash_breaches": overruns > 0})
    return marks.groupby(exposure["strategy"], sort=False).sum()
