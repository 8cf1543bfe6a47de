"""Learning from several products, and forecasting them in one run."""

import numpy as np
import pandas as pd
import pytest
from experiments import assert_same_until, cut, plain_config, quick_tables

from basisline.data import InputError, Source, build_market
from basisline.engine import run
from basisline.engine.paper.completeness import Completeness
from basisline.engine.setup.experiment import build_experiment
from basisline.reports.statistics.accuracy import basis_errors

LISTED = "2022-05-05"


@pytest.fixture(scope="module")
def tables():
    """IF, and a young IM at one and a half times the prices of another synthetic market."""
    own, other = (quick_tables(end="2022-07-29", seed=seed) for seed in (0, 1))
    prices = ["open", "high", "low", "close"]
    index = other["spot"].query("symbol == '000300'").assign(symbol="000852")
    futures = (
        other["futures"].query("date >= @LISTED").replace({"contract": "^IF"}, "IM", regex=True)
    )
    added = {
        "spot": index.assign(**1.5 * index[prices]),
        "futures": futures.assign(**1.5 * futures[[*prices, "settle"]]),
        "dividend_yields": other["dividend_yields"]
        .query("symbol == '000300'")
        .assign(symbol="000852"),
    }
    del own["options"]
    return own | {name: pd.concat([own[name], rows]) for name, rows in added.items()}


def forecast(tables, model, **config):
    models = {"sf-transformer": {"steps": 0, **model}}
    return run(plain_config(models=models, horizons=[1, 5], **config), build_market(tables), jobs=1)


def own_rows(result, subjects):
    rows = result.forecasts.query("model == 'sf-transformer'")
    return rows[rows.subject.str.match(subjects)].reset_index(drop=True)


def test_a_new_product_is_forecast_from_its_first_weeks(tables):
    young = {"spot": "000852", "product": "IM", "forecast_from": "2022-05-12"}
    rows = own_rows(forecast(tables, {}, **young), r"IM\d")
    assert rows.origin.min() == pd.Timestamp("2022-05-12")
    assert np.isfinite(rows[["forecast", "lo95"]].to_numpy()).all()


def test_a_product_counts_only_once_it_is_listed(tables):
    pooled, early = forecast(tables, {}), forecast(cut(tables, "2022-04-29"), {})
    assert_same_until(pooled, early, "2022-04-29")
    rows, alone = (own_rows(one, r"IF\d") for one in (pooled, forecast(tables, {"pool": False})))
    moved = rows.origin[~np.isclose(rows.forecast, alone.forecast, rtol=1e-9, atol=0)]
    assert len(moved) and moved.min() >= pd.Timestamp(LISTED)


def test_other_products_are_forecast_beside_the_configs_own(tables):
    both, one = forecast(tables, {"products": ["IM"]}), forecast(tables, {})
    pd.testing.assert_frame_equal(own_rows(both, "IF|000300"), own_rows(one, "IF|000300"))
    rows = own_rows(both, r"IM\d")
    assert rows.origin.min() >= pd.Timestamp(LISTED) and rows.subject.nunique() >= 4
    # Against the CSI 300, IM's basis would be some 2,000 points, and change by dozens a day.
    errors = basis_errors(both.forecasts, "000300").set_index(["subject", "horizon", "model"])
    assert errors.mse["IM all months", 1, "sf-transformer"] < 30**2


def test_a_product_that_the_data_lacks_is_noted_and_an_unknown_one_refused(tables):
    notes = forecast(tables, {"products": ["IC"]}).manifest.notes
    assert any("no forecast of 000905" in note and "IC" in note for note in notes)
    with pytest.raises(InputError, match="no rules"):
        forecast(tables, {"products": ["IX"]})


@pytest.mark.parametrize(("products", "waits"), [([], False), (["IM"], True)])
def test_an_account_does_not_wait_for_what_is_only_learnt_from(tables, products, waits):
    market = build_market(
        tables | {"futures": tables["futures"].query("date < '2022-07-29' or contract < 'IM'")}
    )
    assert market.has(Source("futures", "IM"))
    experiment = build_experiment(plain_config(models={"sf-transformer": {"products": products}}))
    completeness = Completeness(experiment, market, market.as_of("2022-07-28"))
    assert bool(completeness.missing(market.today)) == waits


@pytest.mark.parametrize(("given", "forecast"), [({}, ("IM",)), ({"products": []}, ())])
def test_it_forecasts_the_products_that_a_hedge_chooses_among(given, forecast):
    hedge = {"holding": "H00300", "products": ["IF", "IM"], "ratio": "cheapest"}
    config = plain_config(
        models={"sf-transformer": given}, horizons=[21], strategies={"hedge": hedge}
    )
    assert build_experiment(config).models["sf-transformer"].products == forecast
