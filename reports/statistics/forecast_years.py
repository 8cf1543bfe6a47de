"""One model's forecast errors, year by year."""

import pandas as pd

from ...engine import Run
from .accuracy import basis_squares


def error_ratios(run: Run, model: str, horizon: int) -> pd.DataFrame:
    """By the year of the target date, its squared error over a baseline's.

    `spot_ratio` is against a random walk, and `basis_ratio_to_decay` against linear basis decay.
    """
    spot, rows = run.config.spot, run.forecasts
    rows = rows[(rows["model"] == model) & (rows["horizon"] == horizon)].dropna(subset="actual")
    years = rows.drop_duplicates("origin").set_index("origin")["target_date"].dt.year
    index = rows[rows["subject"] == spot]
    squares = (index[["forecast", "last"]].sub(index["actual"], axis="index")) ** 2
    on_spot = squares.groupby(index["origin"].map(years)).sum()
    basis = basis_squares(rows, spot, run.config.trading_rules(stored=True))
    on_basis = basis[["squared_error", "linear_decay"]].groupby(basis["origin"].map(years)).sum()
    ratios = {
        "spot_ratio": on_spot["forecast"] / on_spot["last"].where(on_spot["last"] > 0),
        "basis_ratio_to_decay": on_basis["squared_error"]
        / on_basis["linear_decay"].where(lambda sums: sums > 0),
    }
    return pd.DataFrame(ratios).rename_axis("year")
