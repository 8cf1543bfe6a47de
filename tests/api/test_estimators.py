"""`fit` and `predict` are the walk-forward's own stages."""

import numpy as np
import pandas as pd
import pytest
from experiments import SMALL_COMBINATION, SMALL_TRANSFORMER, cut, quick_tables
from sklearn.base import clone

import basisline as bl

REFIT = "2018-10-01"
MODELS = {
    bl.SFTransformer: SMALL_TRANSFORMER | {"past_steps": 2, "known_steps": 1, "check_every": 10},
    bl.Combination: SMALL_COMBINATION | {"trials": 1},
}


def walked(run, kind, day, columns):
    rows = run.forecasts.query("model == @kind and subject == @run.config.spot")
    return rows[rows.origin == day][columns].reset_index(drop=True)


@pytest.mark.parametrize("cls", MODELS)
def test_a_saved_fit_forecasts_as_the_walk_forward_until_its_next_refit(cls, prices, tmp_path):
    shared = {"horizons": (1, 5), "seed": 3, "window_days": 240}
    config = bl.Config(spot="X", forecast_from=REFIT, models={cls.kind: MODELS[cls]}, **shared)
    run = bl.run(config, prices[:"2018-10-31"], jobs=1, cache=tmp_path / "run")
    fitted = cls(**shared, **MODELS[cls]).fit(prices[:REFIT], jobs=1, cache=tmp_path / "fit")
    fitted.save(tmp_path / "model.zip")
    model = cls.load(tmp_path / "model.zip")
    for day in (REFIT, "2018-10-31"):
        found = model.predict(prices[:day])
        assert [*found] == ["horizon", "target_date", "forecast", "lo80", "hi80", "lo95", "hi95"]
        pd.testing.assert_frame_equal(found, walked(run, cls.kind, day, [*found]), check_exact=True)
    pd.testing.assert_frame_equal(model.losses, run.losses)
    assert len(model.losses) > 1
    with pytest.raises(bl.InputError, match="2018-09-28"):
        model.predict(prices[:"2018-09-28"])


def test_futures_among_the_prices_are_used():
    tables = cut(quick_tables(), "2022-04-01")
    config = bl.Config(
        spot="000300",
        product="IF",
        forecast_from="2022-04-01",
        models={"sf-transformer": {"steps": 0}},
    )
    run = bl.run(config, cut(quick_tables(), "2022-04-06"), jobs=1)
    model = bl.SFTransformer(steps=0).fit(tables, jobs=1)
    found = model.predict(tables)
    pd.testing.assert_frame_equal(found, walked(run, model.kind, "2022-04-01", [*found]))
    with pytest.raises(bl.InputError, match="IF"):
        model.predict(tables["spot"].query("symbol == '000300'"))


def test_one_series_gives_up_a_planted_signal_and_an_input_is_learnt():
    rng, days = np.random.default_rng(0), pd.bdate_range("2015-01-01", periods=701)
    shocks, news = rng.normal(0, 0.01, (2, len(days)))
    returns = shocks + np.append(0, 0.5 * shocks[:-1] + news[:-1])
    closes = pd.Series(100 * np.exp(returns.cumsum()), days)

    def forecast(model, jump, tone):
        given = pd.Series(np.append(news[:-1], tone), days)
        moved = pd.concat([closes[:-1], pd.Series(closes.iloc[-2] * np.exp(jump), days[-1:])])
        rows = model.predict(moved, {"news": {"path": given, "lag_days": 0}})
        return np.log(rows.forecast[0] / moved.iloc[-1])

    inputs = {"news": {"path": pd.Series(news, days), "lag_days": 0}}
    model = bl.SFTransformer(steps=0, blend=False).fit(closes[:-1], inputs, jobs=1)
    assert forecast(model, 0, 0.01) - forecast(model, 0, -0.01) == pytest.approx(0.02, rel=0.3)
    # The first autocorrelation is 0.5 / 2.25, and more once the news is known.
    assert 0.002 < forecast(model, 0.01, 0) - forecast(model, -0.01, 0) < 0.01


def test_its_settings_follow_scikit_learns_conventions(prices):
    model = bl.SFTransformer(horizons=(1, 5), width=8)
    assert clone(model).get_params() == model.get_params()
    assert (model.get_params()["width"], model.get_params()["heads"]) == (8, 4)
    assert repr(model.set_params(steps=0)) == "SFTransformer(horizons=(1, 5), width=8, steps=0)"
    with pytest.raises(bl.InputError, match="'width'"):
        bl.SFTransformer(widht=8)
    with pytest.raises(bl.InputError, match="fit"):
        model.predict(prices)


def test_a_file_of_another_kind_is_not_loaded(prices, tmp_path):
    bl.SFTransformer(steps=0).fit(prices, jobs=1).save(tmp_path / "sf.zip")
    prices.to_csv(tmp_path / "prices.csv")
    for name in ("sf.zip", "prices.csv", "absent.zip"):
        with pytest.raises(bl.InputError, match=name):
            bl.Combination.load(tmp_path / name)
