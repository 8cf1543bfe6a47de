"""Forecast errors, beside those of no-change."""

import numpy as np
import pandas as pd

from ..engine import YARDSTICK
from .inference import mean_test

_KEYS = ["subject", "horizon", "model"]
_FIGURES = [
    *("origins", "mse", "mae", "mape", "mse_ratio", "mae_ratio", "mape_ratio", "p_value"),
    *("coverage80", "coverage95"),
]


def forecast_errors(forecasts: pd.DataFrame) -> pd.DataFrame:
    """One row for each subject, horizon and model, over the origins that all its models share.

    A ratio is to no-change, so below 1 is better. `p_value` tests for equal squared error.
    """
    rows = []
    matured = forecasts.dropna(subset="actual")
    for (subject, horizon), group in matured.groupby(["subject", "horizon"], sort=False):
        shared = group[
            group.groupby("origin")["model"].transform("size") == group["model"].nunique()
        ]
        rows += [
            {"subject": subject, "horizon": horizon, "model": model, **_figures(own, model)}
            for model, own in shared.groupby("model", sort=False)
        ]
    errors = pd.DataFrame(rows, columns=_KEYS + _FIGURES)
    return errors.sort_values(_KEYS[:2], kind="stable", ignore_index=True)


def _figures(rows: pd.DataFrame, model: object) -> dict[str, float]:
    actual = rows["actual"].to_numpy()
    own, naive = (np.abs(rows[column].to_numpy() - actual) for column in ("forecast", "last"))
    losses = {
        "mse": (own**2, naive**2),
        "mae": (own, naive),
        "mape": (own / actual, naive / actual),
    }
    figures: dict[str, float] = {"origins": len(rows)}
    for name, (loss, yardstick) in losses.items():
        ratio = loss.mean() / yardstick.mean() if yardstick.any() else np.nan
        figures |= {name: loss.mean(), f"{name}_ratio": ratio}
    gains = naive**2 - own**2
    figures["p_value"] = np.nan if model == YARDSTICK else mean_test(gains, rows["horizon"].iloc[0])
    for level in (80, 95):
        low, high = rows[f"lo{level}"], rows[f"hi{level}"]
        figures[f"coverage{level}"] = rows["actual"].between(low, high)[low.notna()].mean()
    return figures
