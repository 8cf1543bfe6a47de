"""Baselines and intervals for each subject of a run."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from basisline.data import Source, build_market
from basisline.data.exchange.calendar import shanghai_calendar
from basisline.engine import Config, run
from basisline.models import Forecaster

DAYS = shanghai_calendar().between("2021-01-01", "2022-06-30")
VOLATILITIES = {"510300": 0.004, "510500": 0.012, "510050": 0.03}
BASELINES = {"drift": {}, "ridge": {}, "garch": {}}


class ThreeFunds(Forecaster):
    @property
    def subjects(self):
        return tuple(VOLATILITIES)

    @property
    def reads(self):
        return [Source("spot", symbol) for symbol in self.subjects]

    def fit(self, history, seed):
        return {}

    def predict(self, state, history):
        return np.array([history.spot(symbol)["last"][-1] for symbol in self.subjects])


@pytest.fixture(scope="module")
def market():
    shocks = np.random.default_rng(0).standard_normal((len(VOLATILITIES), len(DAYS)))
    spot = [
        pd.DataFrame({"date": DAYS, "symbol": symbol, "close": 4 * np.exp(size * z.cumsum())})
        for (symbol, size), z in zip(VOLATILITIES.items(), shocks, strict=True)
    ]
    return replace(build_market({"spot": pd.concat(spot)}), synthetic=True)


def forecasts_of(market, cache, spot, **models):
    config = Config(spot=spot, forecast_from="2022-05-25", models=BASELINES | models)
    return run(config, market, jobs=1, cache=cache)


@pytest.fixture(scope="module")
def three(market, tmp_path_factory):
    return forecasts_of(market, tmp_path_factory.mktemp("c"), "510300", mine={"kind": ThreeFunds})


def test_a_plug_ins_other_subject_gets_the_baselines_that_it_would_as_the_spot(
    market, three, tmp_path
):
    assert three.subjects == tuple(VOLATILITIES)
    alone = forecasts_of(market, tmp_path, "510050").forecasts
    rows = three.forecasts.query("subject == '510050' and model != 'mine'")
    assert set(rows.model) == {*BASELINES, "no-change"}
    pd.testing.assert_frame_equal(rows.reset_index(drop=True), alone, check_exact=True)


def test_an_interval_is_as_wide_as_its_own_subjects_volatility(three):
    rows = three.forecasts.query("model == 'mine'")
    widths = np.log(rows.hi80 / rows.lo80).groupby(rows.subject).mean() / (2 * 1.28)
    assert widths.to_dict() == pytest.approx(VOLATILITIES, rel=0.3)
