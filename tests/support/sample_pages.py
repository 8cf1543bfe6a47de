"""A small page of each kind. What it shows is computed once, for both languages."""

from dataclasses import replace
from functools import cache
from itertools import product

import numpy as np
import pandas as pd
from experiments import plain_config, quick_config, quick_tables

from basisline.data import build_market
from basisline.engine import run, sweep
from basisline.engine.reproductions.combination import PROTOCOLS, CombinationResults
from basisline.engine.reproductions.sf import NETWORKS, SFResults
from basisline.models.combination.method import STAGES
from basisline.models.combination.price_bands import SOURCES
from basisline.reports import Investor, compare, returns_tearsheet, sweep_report, tearsheet
from basisline.reports.pages.reproduce_combination import combination_reproduction
from basisline.reports.pages.reproduce_sf import sf_reproduction

FEES = Investor(management_fee_pct=1.5, performance_fee_pct=20)
_HEDGE = {"kind": "hedge", "holding": "H00300"}
_GRID = {"strategies.long-short.band": [0.1, 0.5], "strategies.long-short.full_signal": [0.01, 0.1]}
# A config's keys and values are shown as they are typed.
TYPED = {
    "comparison": ["title", "account.cash", "start"],
    "sweep": ["band", "full_signal"],
    "hedge sweep": ["share", "contract", "front", "farthest"],
    "forecast sweep": ["window_days"],
}


@cache
def market():
    return build_market(quick_tables(start="2020-06-01"))


@cache
def hedges(title="CSI 300 hedged with IF", cash=20_000_000, carry_share=1):
    """One has too little cash for its margin, so that there are events with amounts in them."""
    strategies = {
        "forecast": {**_HEDGE, "ratio": "forecast", "model": "parity", "horizon": 5},
        "carry": {**_HEDGE, "contract": "carry", "share": carry_share},
        "front-month": {**_HEDGE, "holding_share": 0.88, "raise_cash": False},
        "unhedged": {"kind": "hold", "holding": "H00300"},
    }
    settings = {"title": title, "horizons": [1, 5], "forecast_from": "2021-11-01", "refit": "year"}
    settings |= {"models": {"parity": {}}, "account": {"cash": cash}}
    return run(plain_config(**settings, strategies=strategies), market(), jobs=1)


def led_by(result, strategy):
    report = result.config.report.model_copy(update={"strategy": strategy})
    return replace(result, config=result.config.model_copy(update={"report": report}))


@cache
def signalled():
    signal = {"kind": "buy-signal", "instrument": "510300", "errors": 0.1}
    strategies = {
        "signal": signal | {"model": "drift"},
        "no-change-signal": signal | {"model": "no-change"},
        "buy-and-hold": {"kind": "hold", "holding": "510300"},
    }
    settings = {"forecast_from": "2021-11-01", "horizons": [1], "models": {"drift": {}}}
    return run(plain_config(**settings, strategies=strategies), market(), jobs=1)


@cache
def enhanced():
    strategies = {
        "enhance": {},
        "front-month": {"kind": "enhance", "contract": "front"},
        "index": {"kind": "hold", "holding": "H00300", "holding_share": 1},
    }
    settings = {"forecast_from": "2021-11-01", "account": {"cash": 50_000_000}}
    return run(plain_config(**settings, strategies=strategies), market(), jobs=1)


@cache
def neutral():
    top_k = {"kind": "top-k", "model": "ridge", "hold": 8, "swaps": 1}
    strategies = {
        "neutral": top_k | {"hedge": {"product": "IF"}},
        "long-only": top_k,
        "index": {"kind": "hold", "holding": "H00300", "holding_share": 1},
    }
    settings = {"synthetic": {"start": "2021-01-01", "end": "2022-08-31", "members": 30}}
    settings |= {"horizons": [1], "account": {"cash": 20_000_000}}
    settings |= {"models": {"ridge": {}, "drift": {}}}
    return run(plain_config(**settings, strategies=strategies), jobs=1)


@cache
def forecasts():
    config = quick_config(forecast_from="2022-10-10").model_dump(exclude_unset=True)
    return run(
        plain_config(**{k: config[k] for k in ("forecast_from", "models")}), market(), jobs=1
    )


@cache
def swept(is_traded):
    settings = {"forecast_from": "2021-07-01", "refit": "year", "horizons": [1, 5]}
    if not is_traded:
        grid = {"window_days": [0, 130, 200]}
        return sweep(plain_config(**settings, models={"drift": {}}, sweep=grid), market(), jobs=1)
    strategies = {"long-short": {"model": "drift", "horizon": 5}, "hold": {"holding": "H00300"}}
    settings |= {
        "models": {"drift": {}},
        "strategies": strategies,
        "account": {"kind": "hedge", "cash": 2e7},
    }
    return sweep(plain_config(**settings, sweep=_GRID), market(), jobs=1)


@cache
def swept_hedge():
    grid = {"strategies.hedge.share": [1, 0.5], "strategies.hedge.contract": ["front", "farthest"]}
    strategies = {"hedge": _HEDGE, "hold": {"holding": "H00300"}}
    config = plain_config(forecast_from="2021-07-01", strategies=strategies, sweep=grid)
    return sweep(config, market(), jobs=1)


def weekly(count=80, last="2024-06-28"):
    """A fund's values and its benchmark's."""
    steps = np.random.default_rng(0).normal(0.002, 0.02, (count, 2)) @ [[1, 0.6], [0, 0.8]]
    values = pd.DataFrame(
        np.exp(steps.cumsum(axis=0)), pd.date_range(end=last, periods=count, freq="W-FRI")
    )
    return values[0].rename("FUND"), values[1].rename("INDEX")


def _made_up(*figures, **labels):
    rows = pd.DataFrame(product(*labels.values()), columns=[*labels])
    rng = np.random.default_rng(0)
    return rows.assign(**{name: rng.uniform(0.01, 0.09, len(rows)) for name in figures})


def first_paper():
    models = [*NETWORKS, "Arbitrage-free", "Arbitrage-free, in percent and days", "No-change"]
    errors = _made_up("mape", "rmse", model=models, horizon=range(1, 29), seed=[0, 1])
    series = pd.DataFrame({name: [4000.0, 4200, 4300, 5000] for name in ("F", "S", "q", "rf")})
    return SFResults({"IF": series}, errors.assign(product="IF"))


def second_paper():
    days, each = pd.bdate_range("2023-01-03", periods=9), {"protocol": PROTOCOLS, "seed": [0]}
    sources, modes = [name for name in SOURCES if name != "futures"], ["IMF1", "IMF2", "Residual"]
    errors = pd.concat(
        _made_up("error", **each, stage=stages, source=own, date=days)
        for stages, own in ((STAGES, sources), (["weighted", "blended", "no-change"], [""]))
    )
    entropies = _made_up("entropy", **each, series=["price", "error"], source=sources, mode=modes)
    bands = entropies["mode"].map(dict(zip(modes, ["high", "medium", "low"], strict=True)))
    waves = pd.DataFrame(np.random.default_rng(0).normal(0, 30, (9, 3)), days, modes)
    return CombinationResults(
        errors.assign(error=900 * errors["error"], actual=4000.0),
        entropies.assign(band=bands),
        {"price": waves, "error": waves},
    )


PAGES = {
    "run": lambda language: tearsheet(hedges(), language=language),
    "signal": lambda language: tearsheet(signalled(), language=language),
    "enhanced": lambda language: tearsheet(enhanced(), language=language),
    "universe": lambda language: tearsheet(neutral(), language=language),
    "forecasts": lambda language: tearsheet(forecasts(), language=language),
    "returns": lambda language: returns_tearsheet(*weekly(), language=language),
    "investor": lambda language: tearsheet(hedges(), language=language, audience=FEES),
    "comparison": lambda language: compare(
        {"A": hedges(), "B": hedges("Demo", 30_000_000)}, language=language
    ),
    "sweep": lambda language: sweep_report(swept(True), language=language),
    "hedge sweep": lambda language: sweep_report(swept_hedge(), language=language),
    "forecast sweep": lambda language: sweep_report(swept(False), language=language),
    "first paper": lambda language: sf_reproduction(first_paper(), language),
    "second paper": lambda language: combination_reproduction(second_paper(), language),
}
