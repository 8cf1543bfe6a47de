"""Rankers on the synthetic universe, whose signal is planted and not linear."""

import datetime as dt
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from basisline.data import InputError, Synthetic, synthetic_market
from basisline.data.market.market import UNIVERSE
from basisline.engine import Config, run
from basisline.models import Ranker, Target, forward_returns
from basisline.models.ranking.combination import CombinationRanker
from basisline.models.ranking.ridge import RidgeRanker
from basisline.models.ranking.transformer import SFRanker

SETTINGS = Synthetic(
    start=dt.date(2019, 1, 1), end=dt.date(2021, 6, 30), members=60, member_signal=0.25
)
TARGET = Target("000300", "IF")
SMALL = {"steps": 300, "seeds": 1, "width": 32, "batch_size": 256, "learning_rate": 0.01}
REFIT = "2020-12-31"


@pytest.fixture(scope="module")
def market():
    return synthetic_market(SETTINGS)


def scores_after_refit(model, market, learnt_from=None):
    state = model.fit((learnt_from or market).as_of(REFIT), 0)
    return model.predict_last(state, market, int((market.days > np.datetime64(REFIT)).sum()))


def ic(scores, market):
    returns = forward_returns(market)[-len(scores) :]
    return pd.DataFrame(scores).corrwith(pd.DataFrame(returns), axis=1).mean()


def test_the_network_finds_a_signal_that_ridge_and_its_untrained_self_do_not(market):
    """The IC's standard error is about 1 / sqrt(60 members x 117 days) = 0.012."""
    models = (
        SFRanker(target=TARGET, **SMALL),
        RidgeRanker(target=TARGET),
        SFRanker(target=TARGET, steps=0),
    )
    trained, linear, untrained = (ic(scores_after_refit(model, market), market) for model in models)
    assert 0.09 < trained < SETTINGS.member_signal
    assert max(abs(linear), abs(untrained)) < 0.04


def test_shuffled_labels_give_no_ic(market):
    class Shuffled(SFRanker):
        def learn(self, samples, rows, labels, seed):
            labels[rows] = np.random.default_rng(0).permutation(labels[rows])
            return super().learn(samples, rows, labels, seed)

    assert abs(ic(scores_after_refit(Shuffled(target=TARGET, **SMALL), market), market)) < 0.04


@pytest.mark.parametrize(
    "model", [SFRanker(target=TARGET, steps=5, seeds=2), RidgeRanker(target=TARGET)]
)
def test_a_day_scored_alone_equals_that_day_in_a_block_that_has_later_members(market, model):
    state = model.fit(market.as_of(REFIT), 0)
    block = model.predict_last(state, market, 120)
    for at in (0, 37, 119):
        history = market.as_of(market.days[at - 120], model.lookback)
        alone = model.predict(state, history)
        assert np.isfinite(alone).sum() > 55
        np.testing.assert_array_equal(alone, block[at, : len(alone)])
    assert len(market.as_of(market.days[-120]).symbols) < len(market.symbols)


def test_a_label_runs_from_the_next_close_and_is_dropped_where_no_order_could_trade(market):
    panel = market.as_of(market.days[5]).series[UNIVERSE]
    rows = panel.rows.copy()
    rows["close"][:, 0], rows["last"][:, 0] = [10, 10, 11, np.nan, 9, 18], [10, 10, 11, 11, 9, 18]
    short = replace(market.as_of(market.days[5]), series={UNIVERSE: replace(panel, rows=rows)})
    expected = [0.1, 0, np.nan, 18 / 9 - 1, np.nan, np.nan]
    np.testing.assert_allclose(forward_returns(short)[:, 0], expected, rtol=1e-5)


class Reversal(Ranker):
    def fit(self, history, seed):
        return {}

    def predict(self, state, history):
        closes = history.universe()["last"]
        return 1 - closes[-1] / closes[-2]


class OneScore(Reversal):
    def predict(self, state, history):
        return np.zeros(1)


def config(**models):
    dates = {"forecast_from": dt.date(2021, 1, 4), "refit": "year"}
    return Config(spot="000300", product="IF", synthetic=SETTINGS, models=models, **dates)


def test_a_run_scores_each_priced_member_each_day_with_each_model(market, tmp_path):
    network = {"steps": 0, "ranking": {"steps": 2, "seeds": 1}}
    models = {"sf-transformer": network, "ridge": {}, "mine": {"kind": Reversal}}
    result = run(config(**models), market, tmp_path / "run", jobs=1, cache=tmp_path)
    bars = market.universe()[market.days >= np.datetime64("2021-01-04")]
    expected = (bars["member"] & np.isfinite(bars["close"])).sum()
    assert result.scores["model"].value_counts().to_dict() == dict.fromkeys(models, expected)
    mine = result.scores.set_index(["model", "symbol", "date"])["score"]["mine"]["600030"]
    closes = market.spot("600030")["close"]
    assert mine.iloc[-1] == pytest.approx(1 - closes[-1] / closes[-2], abs=1e-6)
    assert "sf-transformer" in {*result.forecasts["model"]}
    pd.testing.assert_frame_equal(type(result).load(tmp_path / "run").scores, result.scores)


def test_a_ranker_that_gives_too_few_scores_is_refused(market, tmp_path):
    with pytest.raises(InputError, match=r"history\.symbols"):
        run(config(mine={"kind": OneScore}), market, jobs=1, cache=tmp_path)


def tomorrows_labels(market):
    """A leak on purpose, so that whatever carries it to a model shows."""
    labels = pd.DataFrame(forward_returns(market), market.days, market.symbols)
    return labels.rename_axis(index="datetime", columns="instrument").stack().dropna()


def ics(result, market):
    labels = tomorrows_labels(market).rename_axis(["date", "symbol"]).rename("label")
    both = result.scores.join(labels, on=["date", "symbol"]).groupby("model")
    return both[["score", "label"]].corr().xs("score", level=1)["label"]


def test_a_file_of_scores_as_qlib_saves_them_is_used_on_each_rows_day_alone(market, tmp_path):
    given = tomorrows_labels(market).rename("score").rename(index="SH{}".format, level=1)
    given = given[given.index.get_level_values(0) != "2021-03-02"]
    given.to_csv(tmp_path / "pred.csv")
    model = {"kind": "file", "path": str(tmp_path / "pred.csv")}
    result = run(config(qlib=model), market, jobs=1, cache=tmp_path)
    assert ics(result, market)["qlib"] == pytest.approx(1)
    assert not (result.scores["date"] == "2021-03-02").any()
    assert "signals.unaudited" in [one.code for one in result.manifest.warning_messages]


@pytest.mark.parametrize(("lag", "low", "high"), [(0, 0.3, 1), (1, -0.1, 0.1)])
def test_an_input_by_symbol_reaches_the_rankers_after_its_lag(market, tmp_path, lag, low, high):
    tomorrows_labels(market).rename("value").to_csv(tmp_path / "tip.csv")
    models = {
        "ridge": {},
        "sf-transformer": {"steps": 0, "ranking": SMALL | {"steps": 60}},
        "trees": {"kind": "regressor", "regressor": "lightgbm:LGBMRegressor"},
    }
    models["trees"]["regressor_settings"] = {"n_estimators": 3, "num_leaves": [2, 4]}
    settings = config(**{name: {**table, "inputs": ["tip"]} for name, table in models.items()})
    inputs = {"tip": {"path": str(tmp_path / "tip.csv"), "lag_days": lag}}
    result = run(Config(**dict(settings) | {"inputs": inputs}), market, jobs=1, cache=tmp_path)
    assert ics(result, market)[[*models]].between(low, high).all()


def test_each_members_bands_add_up_to_its_close_and_its_last_change(market):
    stage = CombinationRanker(target=TARGET).features()[0]
    history = market.as_of(REFIT, stage.lookback)
    edges, bars = stage.compute(history), history.universe()
    scored = bars[-1]["member"] & np.isfinite(bars[-1]["close"])
    np.testing.assert_array_equal(np.isfinite(edges).all(axis=1), scored)
    np.testing.assert_allclose(edges[scored, :3].sum(axis=1), 0, atol=1e-9)
    changes = 1 - bars["last"][-2] / bars["last"][-1]
    np.testing.assert_allclose(edges[scored, 3:].sum(axis=1), changes[scored], atol=1e-6)


def test_the_bands_change_the_combination_methods_scores(tmp_path):
    small = SETTINGS.model_copy(update={"members": 8, "start": dt.date(2020, 6, 1)})
    banded = {"kind": "combination", "window": 32, "trials": 2, "steps": 0}
    scores = [
        run(config(model=table), synthetic_market(small), jobs=1, cache=tmp_path).scores["score"]
        for table in (banded, banded | {"window": 48})
    ]
    assert len(scores[0]) == len(scores[1]) > 900
    assert (scores[0] != scores[1]).mean() > 0.9
