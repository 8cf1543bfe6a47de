import math

import numpy as np
import pandas as pd
import pytest
from experiments import plain_config, quick_tables

from basisline.data import build_market
from basisline.engine import run
from basisline.engine.forecasting.intervals import conformal_multipliers
from basisline.models.volatility import implied_volatility
from basisline.reports import forecast_errors
from basisline.reports.statistics.accuracy import interval_scores


def test_coverage_is_within_two_points_on_a_long_synthetic_market():
    market = build_market(quick_tables(start="2003-01-01", predictability=0))
    config = plain_config(
        product=None, forecast_from="2004-01-01", horizons=[1, 5, 21], refit="year"
    )
    errors = forecast_errors(run(config, market, jobs=1).forecasts)
    assert errors.coverage80.tolist() == pytest.approx([0.8] * 3, abs=0.02)
    assert errors.coverage95.tolist() == pytest.approx([0.95] * 3, abs=0.02)


def test_calibration_recovers_from_a_scale_that_goes_wrong():
    scores = (
        np.abs(np.random.default_rng(0).normal(size=(4000, 1))) * np.repeat([1, 2], 2000)[:, None]
    )
    reach = conformal_multipliers(scores, np.array([1]))
    assert (scores <= reach)[:, 3000:, 0].mean(axis=1) == pytest.approx([0.8, 0.95], abs=0.03)


def test_an_error_moves_the_interval_only_once_it_has_matured():
    scores = np.zeros((20, 1))
    shocked = scores + 9 * (np.arange(20) == 10)[:, None]
    moved = conformal_multipliers(shocked, np.array([5])) != conformal_multipliers(
        scores, np.array([5])
    )
    assert np.flatnonzero(moved[0, :, 0])[0] == 15


def test_implied_volatility_is_read_back_from_the_straddle():
    market = build_market(quick_tables(end="2021-12-31", predictability=0))
    realised = np.diff(np.log(market.spot("000300")["close"]))[-90:].std(ddof=1) * 243**0.5
    assert implied_volatility(market, "000300")[-1] == pytest.approx(realised, rel=0.1)


def test_implied_volatility_inverts_black_scholes_and_caps_a_wild_quote():
    # At the money, a call and a put are each worth F (2 N(v sqrt(T) / 2) - 1), and T is 73 days.
    days, volatilities = pd.to_datetime(["2022-01-10", "2022-01-11"]), [0.25, 5]
    prices = [100 * math.erf(v * 0.2**0.5 / 2 / 2**0.5) for v in volatilities]
    quotes = {"date": days, "expiry": days + pd.Timedelta(days=73), "close": prices}
    chain = pd.DataFrame(quotes).assign(underlying="X", strike=100, volume=1)
    options = pd.concat([chain.assign(type=kind, contract=kind) for kind in "CP"])
    spot = pd.DataFrame({"date": days, "symbol": "X", "close": 100})
    market = build_market({"spot": spot, "options": options})
    assert implied_volatility(market, "X") == pytest.approx([0.25, 3], abs=1e-9)


def test_the_interval_score_by_hand():
    rows = {"last": [100, 100], "lo80": [95, 95], "hi80": [105, 105], "actual": [100, 107]}
    assert interval_scores(rows, 80) == pytest.approx([0.1, 0.1 + 10 * 0.02])
