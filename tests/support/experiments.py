"""Small experiments on the synthetic market."""

from dataclasses import replace

import numpy as np
import pandas as pd

from basisline.data import Synthetic, build_market, synthetic_tables
from basisline.data.settings import merge
from basisline.engine import Config

SIZES = ("volume", "open_interest")
SMALL_TRANSFORMER = {"width": 8, "heads": 2, "past_steps": 8, "known_steps": 2, "steps": 30}
SMALL_COMBINATION = {"window": 32, "error_window": 16, "trials": 3, "min_rows": 30, "steps": 30}


def quick_tables(**settings):
    return synthetic_tables(
        Synthetic(**{"start": "2021-01-01", "end": "2022-12-31", "predictability": 0.3} | settings)
    )


def quick_config(**changes):
    """Both models, and every built-in strategy, over nine months."""
    tables = {
        "spot": "000300",
        "product": "IF",
        "horizons": [1, 5],
        "forecast_from": "2022-04-01",
        "window_days": 400,
        "models": {
            "sf-transformer": SMALL_TRANSFORMER,
            "combination": SMALL_COMBINATION,
            "parity": {},
        },
        "account": {"cash": 20_000_000},
        "strategies": {
            "forecast": {"kind": "hedge", "holding": "H00300", "ratio": "forecast", "horizon": 5},
            "carry": {
                "kind": "hedge",
                "holding": "510300",
                "contract": "carry",
                "ratio": "min-variance",
            },
            "signal": {"kind": "buy-signal", "instrument": "510300", "errors": 0.25},
            "long-short": {"horizon": 5},
            "hold": {"holding": "510300"},
        },
    }
    return Config.parse(merge(tables, changes))


def plain_config(**tables):
    """No model but no-change, and only the strategies that are given."""
    return Config.parse(
        {"spot": "000300", "product": "IF", "forecast_from": "2022-04-01", **tables}
    )


def with_features(model, market):
    """What `fit` and `predict` are given in a run."""
    for stage in model.features():
        visible = market.only(stage.reads)
        rows = [stage.compute(visible.as_of(day, stage.lookback)) for day in market.days]
        market = market.with_output(stage.name, np.array(rows))
    return market


def cut(tables, day):
    return {name: rows[rows.date <= day] for name, rows in tables.items()}


def scrambled_market(tables, day):
    """The gate lets a synthetic market through."""
    return replace(build_market(scrambled(tables, day)), synthetic=True)


def scrambled(tables, day):
    """Every number dated after `day` is changed."""
    rng, changed = np.random.default_rng(0), {}
    for name, rows in tables.items():
        rows = rows.reset_index(drop=True)
        for column in rows.select_dtypes("number"):
            factors = rng.uniform(0.97, 1.03, len(rows)) ** (20 if column in SIZES else 1)
            rows[column] = rows[column] * np.where(rows.date > pd.Timestamp(day), factors, 1)
        changed[name] = rows
    return changed


def assert_same_until(first, second, day):
    """Forecasts, fills, equity and every other dated row agree exactly up to `day`."""
    for name in ("forecasts", "details", "fills", "equity", "events", "positions", "profit"):
        early = []
        for run in (first, second):
            rows = getattr(run, name)
            rows = rows[rows["origin" if "origin" in rows else "date"] <= day]
            if name == "forecasts":
                rows = rows.assign(actual=rows.actual.where(rows.target_date <= day))
            early.append(rows.reset_index(drop=True))
        pd.testing.assert_frame_equal(*early, check_exact=True)
