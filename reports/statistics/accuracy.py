"""Forecast errors, beside those of no-change."""

import numpy as np
import pandas as pd

from ...data.exchange.calendar import load_calendar
from ...data.exchange.contracts import expiry_of, listed_months, month_of, product_of
from ...data.exchange.rules import Rules, load_rules
from ...models import BASELINE
from .inference import loss_saved, mean_test, ratio_interval
from .multiple_testing import Sample, confidence_set, family_p_values

LEVELS = (80, 95)
_KEYS = ["subject", "horizon", "model"]
_FIGURES = [
    *("origins", "mse", "rmse", "mae", "mape", "mse_ratio", "mae_ratio", "mape_ratio"),
    *("hit_rate", "hit_count", "p_value", "family_p", "in_confidence_set"),
    *(f"{figure}{level}" for figure in ("coverage", "score") for level in LEVELS),
]
_PRICES = ["last", "forecast", "actual"]
_BOUNDS = [f"{side}{level}" for side in ("lo", "hi") for level in LEVELS]
_BASIS_FIGURES = ["origins", "mse", "mse_ratio", "mse_p", "linear_decay_ratio", "linear_decay_p"]
_CONTRACT = r"[A-Z]{1,4}\d{4}"
# A forecast this close to the last price, as a share of it, predicts no change.
_ROUNDING = 1e-9

Rows = dict[str, np.ndarray]


def forecast_errors(
    forecasts: pd.DataFrame, spot: str | None = None, rules: Rules | None = None
) -> pd.DataFrame:
    """One row for each subject, horizon and model. Contracts are pooled by tenor.

    A subject's models are scored on the origins that they all share; a variant, on those of them
    that it has. A ratio is to no-change, so below 1 is better. `p_value` tests for equal squared
    error, and `in_confidence_set` says whether a model may be the best. `hit_rate` is of the
    `hit_count` forecasts for which both the forecast and the price moved. On `spot`, `family_p`
    is `p_value` allowing for every model and horizon.

    Parameters
    ----------
    forecasts : pandas.DataFrame
        A run's `forecasts`.
    spot : str, optional
        The subject that gets `family_p`.
    rules : Rules, optional
        The market's trading rules, by which contracts are pooled.

    Examples
    --------
    >>> forecast_errors(result.forecasts).query("subject == '000300'")["mse_ratio"].tolist()
    [1.0]
    """
    table, family = [], {}
    for (subject, horizon), group in by_tenor(forecasts, rules).groupby(_KEYS[:2], sort=False):
        steps = int(group["horizon"].iloc[0])
        models = _on_shared_origins(group)
        mains = [name for name in models if "/" not in name]
        squares = [(models[name]["forecast"] - models[name]["actual"]) ** 2 for name in mains]
        may_be_best = confidence_set(np.transpose(squares), steps) if mains else []
        kept = dict(zip(mains, may_be_best, strict=True))
        for name, rows in models.items():
            figures = _figures(rows, steps, name) | {"in_confidence_set": kept.get(name)}
            if subject == spot and name in mains:
                saved = (rows["last"] - rows["actual"]) ** 2 - squares[mains.index(name)]
                family[len(table)] = Sample(rows["origin"], saved, steps)
            table.append({"subject": subject, "horizon": horizon, "model": name, **figures})
    errors = pd.DataFrame(table, columns=_KEYS + _FIGURES).astype({"in_confidence_set": "boolean"})
    errors["family_p"] = _family_column(family)
    return errors.sort_values(_KEYS[:2], kind="stable", ignore_index=True)


def basis_squares(forecasts: pd.DataFrame, spot: str, rules: Rules | None = None) -> pd.DataFrame:
    """Each matured forecast of a contract, by tenor, with squared errors in contract less index.

    They are the model's `squared_error`, an unchanged basis's (`mse`), and a `linear_decay`'s.
    A product that `rules` do not know is taken to be on `spot`.
    """
    keys, products = ["model", "origin", "horizon"], (rules or load_rules()).products
    rows = by_tenor(forecasts[forecasts["model"] != BASELINE], rules).dropna(subset="expiry")
    codes = {tenor: tenor.split()[0] for tenor in rows["subject"].unique()}
    homes = {t: products[code].index if code in products else spot for t, code in codes.items()}
    indices = forecasts[forecasts["subject"].isin([*homes.values()])]
    rows = rows.assign(
        product=rows["subject"].map(codes).astype(str), home=rows["subject"].map(homes).astype(str)
    ).merge(
        indices[keys + _PRICES].assign(home=indices["subject"]),
        on=[*keys, "home"],
        suffixes=("", "_spot"),
    )
    last, forecast, actual = (rows[price] - rows[f"{price}_spot"] for price in _PRICES)
    left = (rows["expiry"] - rows["target_date"]) / (rows["expiry"] - rows["origin"])
    rows = rows[[*keys, "subject", "product"]].assign(
        squared_error=(forecast - actual) ** 2,
        mse=(last - actual) ** 2,
        linear_decay=(last * left - actual) ** 2,
    )
    return rows.dropna(subset="squared_error")


def basis_errors(
    forecasts: pd.DataFrame, spot: str, intervals: bool = False, rules: Rules | None = None
) -> pd.DataFrame:
    """Squared errors in contract less index, by tenor, for the models that forecast both.

    `mse_ratio` is to an unchanged basis, and `linear_decay_ratio` to one that falls straight to
    zero at expiry. `mse_p` and `linear_decay_p` test for equal error. With `intervals`, each ratio
    gets a 95% interval, as `_low` and `_high`. On all months together, `mse_family_p` and
    `linear_decay_family_p` allow for every model, product and horizon.
    """
    rows = basis_squares(forecasts, spot, rules)
    pooled = rows.assign(subject=rows["product"] + " all months")
    table, families = [], {"mse": {}, "linear_decay": {}}
    for key, group in pd.concat([rows, pooled]).groupby(_KEYS):
        daily = group.groupby("origin")[["squared_error", "mse", "linear_decay"]].sum()
        figures = {"origins": len(daily), "mse": group["squared_error"].mean()}
        for name in ("mse", "linear_decay"):
            losses, other = daily["squared_error"].to_numpy(), daily[name].to_numpy()
            figures[f"{name}_ratio"] = _ratio(losses, other)
            figures[f"{name}_p"] = mean_test(
                loss_saved(losses, other), int(group["horizon"].iloc[0])
            )
            if str(key[0]).endswith("all months") and "/" not in str(key[2]):
                days, saved = daily.index.to_numpy(), loss_saved(losses, other)
                families[name][len(table)] = Sample(days, saved, int(group["horizon"].iloc[0]))
            if intervals:
                bounds = ratio_interval(losses, other, int(group["horizon"].iloc[0]))
                figures |= {f"{name}_ratio_low": bounds[0], f"{name}_ratio_high": bounds[1]}
        table.append(dict(zip(_KEYS, key, strict=True)) | figures)
    errors = pd.DataFrame(table) if table else pd.DataFrame(columns=_KEYS + _BASIS_FIGURES)
    return errors.assign(
        **{f"{k}_family_p": _family_column(losses) for k, losses in families.items()}
    )


def _family_column(by_row: dict[int, Sample]) -> pd.Series:
    return pd.Series(family_p_values([*by_row.values()]), [*by_row], float)


def by_tenor(forecasts: pd.DataFrame, rules: Rules | None = None) -> pd.DataFrame:
    """The matured rows, with each contract named by its place at the origin, as `IF month 2`."""
    rows = forecasts.dropna(subset="actual")
    which, names = pd.factorize(rows["subject"])
    is_contract = np.asarray(pd.Series(names, dtype=str).str.fullmatch(_CONTRACT), bool)
    if not is_contract.any():
        return rows.assign(expiry=np.full(len(rows), np.datetime64("NaT", "ms")))
    calendar, chosen = load_calendar((rules or load_rules()).spec.reference), is_contract[which]
    codes = np.asarray(names)[is_contract]
    code = (is_contract.cumsum() - 1)[which[chosen]]
    months = np.array([month_of(name) for name in codes])
    day, origins = pd.factorize(rows["origin"].to_numpy()[chosen].astype("datetime64[D]"))
    place = (listed_months(origins, calendar)[day] < months[code, None]).sum(axis=1)
    count = place.max() + 1
    labels = [f"{product_of(name)} month {n + 1}" for name in codes for n in range(count)]
    which[chosen] = len(names) + count * code + place
    expiry = np.full(len(rows), np.datetime64("NaT", "ms"))
    expiry[chosen] = expiry_of(months, calendar)[code]
    return rows.assign(subject=pd.array([*names, *labels], dtype="str").take(which), expiry=expiry)


def interval_scores(rows: pd.DataFrame | Rows, level: int) -> np.ndarray:
    """Width, plus a penalty for a miss, as a share of the last close. Lower is better."""
    low, high, actual = (np.asarray(rows[name]) for name in (f"lo{level}", f"hi{level}", "actual"))
    missed = np.maximum(low - actual, 0) + np.maximum(actual - high, 0)
    return (high - low + 2 / (1 - level / 100) * missed) / np.asarray(rows["last"])


def _on_shared_origins(group: pd.DataFrame) -> dict[str, Rows]:
    columns = {name: group[name].to_numpy() for name in ("origin", *_PRICES, *_BOUNDS)}
    is_unchanged = np.isclose(columns["forecast"], columns["last"], _ROUNDING, 0)
    columns["forecast"] = np.where(is_unchanged, columns["last"], columns["forecast"])
    which, models = pd.factorize(group["model"])
    is_main = np.array(["/" not in name for name in models])
    origins, counts = np.unique(columns["origin"][is_main[which]], return_counts=True)
    shared = np.isin(columns["origin"], origins[counts == is_main.sum()]) | (not is_main.any())
    picks = {str(name): np.flatnonzero(shared & (which == i)) for i, name in enumerate(models)}
    picks = {
        name: pick[columns["origin"][pick].argsort()] for name, pick in picks.items() if len(pick)
    }
    return {
        name: {k: values[pick] for k, values in columns.items()} for name, pick in picks.items()
    }


def _figures(rows: Rows, horizon: int, model: str) -> dict[str, float]:
    actual, last = rows["actual"], rows["last"]
    errors, naive = np.abs(rows["forecast"] - actual), np.abs(last - actual)
    losses = {
        "mse": (errors**2, naive**2),
        "mae": (errors, naive),
        "mape": (errors / actual, naive / actual),
    }
    figures: dict[str, float] = {"origins": len(actual), "rmse": np.sqrt(np.mean(errors**2))}
    for name, (loss, baseline) in losses.items():
        figures |= {name: loss.mean(), f"{name}_ratio": _ratio(loss, baseline)}
    agreement = np.sign(rows["forecast"] - last) * np.sign(actual - last)
    figures["hit_rate"] = _mean(agreement[agreement != 0] > 0)
    figures["hit_count"] = int(np.count_nonzero(agreement))
    figures["p_value"] = np.nan if model == BASELINE else mean_test(naive**2 - errors**2, horizon)
    for level in LEVELS:
        low, high = rows[f"lo{level}"], rows[f"hi{level}"]
        figures[f"coverage{level}"] = _mean(((low <= actual) & (actual <= high))[np.isfinite(low)])
        figures[f"score{level}"] = _mean(interval_scores(rows, level)[np.isfinite(low)])
    return figures


def _mean(values: np.ndarray) -> float:
    return float(values.mean()) if len(values) else np.nan


def _ratio(losses: np.ndarray, baseline: np.ndarray) -> float:
    return float(losses.sum() / baseline.sum()) if baseline.any() else np.nan
