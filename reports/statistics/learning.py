"""What each model's networks added to its untrained self, and which inputs moved its forecasts."""

import numpy as np
import pandas as pd

from ...data.exchange.rules import Rules
from ...models.forecaster import EFFECT, UNTRAINED
from .accuracy import basis_squares, interval_scores
from .inference import loss_saved, mean_test
from .multiple_testing import Sample, family_p_values

_GAINS = ["model", "target", "horizon", "origins", "trained_ratio", "p_value", "family_p"]
_EFFECTS = ["model", "target", "horizon", "inputs", "usual_effect", "latest_effect"]
_INTERVAL = 80


def network_gains(forecasts: pd.DataFrame, spot: str, rules: Rules | None = None) -> pd.DataFrame:
    """Each model's loss over that of its `untrained` variant, with a Diebold-Mariano test.

    The loss is the squared error for the `index` and for the `basis` of all months together. For
    the `size` of the index's move it is the 80% interval's score.
    `family_p` allows for the horizons.
    """
    suffix, table = f"/{UNTRAINED}", []
    models = [n.removesuffix(suffix) for n in forecasts["model"].unique() if n.endswith(suffix)]
    rows = forecasts[forecasts["model"].isin([*models, *(model + suffix for model in models)])]
    index, basis = rows[rows["subject"] == spot], basis_squares(rows, spot, rules)
    # Only the config's product has the variant.
    basis = basis[basis["product"].isin(basis["product"][~basis["model"].isin(models)].unique())]
    losses = {
        "basis": basis.assign(loss=basis["squared_error"]),
        "index": index.assign(loss=(index["forecast"] - index["actual"]) ** 2),
        "size": index.assign(loss=interval_scores(index, _INTERVAL)),
    }
    for model in models:
        for target, target_losses in losses.items():
            pair = target_losses[target_losses["model"].isin([model, model + suffix])].dropna(
                subset="loss"
            )
            # A model that does not forecast the basis does not forecast the size either.
            if target == "size" and model not in basis["model"].unique():
                continue
            daily = pair.groupby(["horizon", "origin", "model"])["loss"].sum().unstack()
            family, first = [], len(table)
            for horizon, days in daily.dropna().groupby("horizon"):
                trained, untrained = days[model].to_numpy(), days[model + suffix].to_numpy()
                ratio = trained.sum() / untrained.sum() if untrained.any() else np.nan
                saved, origins = loss_saved(trained, untrained), days.index.unique("origin")
                family.append(Sample(origins.to_numpy(), saved, int(str(horizon))))
                table.append([model, target, horizon, len(days), ratio, mean_test(*family[-1][1:])])
            for row, p_value in zip(table[first:], family_p_values(family), strict=True):
                row.append(p_value)
    return pd.DataFrame(table, columns=_GAINS)


def input_effects(details: pd.DataFrame) -> pd.DataFrame:
    """For each `effect/TARGET/HORIZON/INPUTS` detail, its mean absolute value and its latest."""
    rows, table = details[details["name"].str.startswith(f"{EFFECT}/")], []
    for _, days in rows.dropna(subset="value").groupby(["model", "name"], sort=False):
        latest = days.iloc[days["origin"].argmax()]
        _, target, horizon, inputs = latest["name"].split("/", 3)
        usual = days["value"].abs().mean()
        table.append((latest["model"], target, int(horizon), inputs, usual, latest["value"]))
    return pd.DataFrame(table, columns=_EFFECTS)
