"""The papers' other models and settings, and the learnt baselines."""

import numpy as np
import pandas as pd
import pytest
import torch
from arch import arch_model
from experiments import (
    SMALL_COMBINATION,
    SMALL_TRANSFORMER,
    assert_same_until,
    cut,
    plain_config,
    quick_tables,
    scrambled_market,
    with_features,
)

from basisline.data import InputError, build_market
from basisline.engine import run
from basisline.engine.forecasting import walk_forward
from basisline.engine.forecasting.tasks import StackTask
from basisline.models import MODELS, Target
from basisline.models.blend import blend_weights
from basisline.models.combination.band_regression import BandRegression
from basisline.models.combination.outliers import OutlierFilter
from basisline.models.networks.attention import Layer
from basisline.models.sf.structured import records_of
from basisline.models.sf.transformer import SFTransformer
from basisline.models.validation import linear_start

TARGET = Target("000300", "IF", (1, 5))
SMALL = {**SMALL_TRANSFORMER, "steps": 10}


@pytest.fixture(scope="module")
def tables():
    return quick_tables(end="2022-05-31")


@pytest.fixture(scope="module")
def market(tables):
    return build_market(tables)


def test_no_other_model_looks_ahead(tables, tmp_path):
    models = dict.fromkeys(("sf-lstm", "sf-mlp", "transformer", "lstm", "mlp"), SMALL)
    models |= {name: {} for name in ("arbitrage-free", "drift", "ridge", "garch")}
    models["sixth"] = {"kind": "combination", **SMALL_COMBINATION, "sources": ["futures"]}
    config, day = plain_config(models=models, horizons=[1, 5]), "2022-05-10"
    first = run(config, build_market(cut(tables, day)), jobs=1, cache=tmp_path / "cut")
    second = run(config, scrambled_market(tables, day), jobs=1, cache=tmp_path / "scrambled")
    assert {*models, "sixth/bands/futures"} <= set(first.forecasts.model)
    assert_same_until(first, second, day)


def test_attention_layers_equal_torchs_own():
    torch.manual_seed(0)
    ours = Layer(8, 2, decodes=True)
    theirs = torch.nn.TransformerDecoderLayer(8, 2, 16, 0.0, batch_first=True, norm_first=True)
    for own, other in (
        (ours.self_attention, theirs.self_attn),
        (ours.cross, theirs.multihead_attn),
    ):
        other.in_proj_weight.data = torch.cat([own.query.weight, own.key_value.weight])
        other.in_proj_bias.data = torch.cat([own.query.bias, own.key_value.bias])
        other.out_proj.load_state_dict(own.output.state_dict())
    theirs.linear1, theirs.linear2 = ours.feed_forward[1], ours.feed_forward[3]
    hidden, memory = torch.randn(3, 5, 8), torch.randn(3, 7, 8)
    causal = torch.nn.Transformer.generate_square_subsequent_mask(5)
    torch.testing.assert_close(ours(hidden, memory, causal.T), theirs(hidden, memory, causal))


@pytest.fixture(scope="module")
def history(market):
    return with_features(SFTransformer(target=TARGET), market)


def added(model, state, history):
    """What the networks add to the last day's index moves, beside the untrained view."""
    row = model.predict(state, history.as_of(history.today, model.lookback))
    trained, untrained = records_of(row, model.corrections()[0].layout)["views"]["moves"]
    return trained - untrained


@pytest.mark.parametrize("name", ["sf-transformer", "sf-mlp", "sf-lstm"])
def test_stacked_refits_learn_what_they_would_alone(history, name, always_trusted):
    settings = {**SMALL, "seeds": 2, "linear_start": False, "learning_rate": 0.003}
    model, together = (MODELS[name](target=TARGET, **settings, stack=n) for n in (1, 2))
    histories = [history.as_of("2022-03-01"), history]
    stacked = together.fit_many(histories, [1, 5])
    for window, seed, state in zip(histories, [1, 5], stacked, strict=True):
        network_outputs = [added(model, own, history) for own in (state, model.fit(window, seed))]
        assert np.abs(network_outputs[1]).max() > 1e-7
        assert (
            np.abs(network_outputs[0] - network_outputs[1]).max()
            < 0.01 * np.abs(network_outputs[1]).max()
        )


def test_an_ensemble_is_the_mean_of_its_seeds(history, always_trusted):
    def moves(seeds, seed):
        model = SFTransformer(target=TARGET, **SMALL, seeds=seeds, linear_start=False)
        return added(model, model.fit(history, seed), history)

    assert (moves(1, 3) != moves(1, 4)).all()
    np.testing.assert_allclose(moves(2, 3), (moves(1, 3) + moves(1, 4)) / 2, atol=1e-9)


@pytest.mark.parametrize(
    ("regressor", "settings"),
    [("mlp", {}), ("lstm", {}), ("gru", {}), ("transformer", {}), ("sklearn.svm:SVR", {"C": 3})],
)
def test_each_band_regressor_learns_a_sum_over_bands(regressor, settings):
    inputs = np.random.default_rng(0).normal(size=(1, 340, 3, 1))
    labels = inputs[:, :, 0, 0] - np.tanh(inputs[:, :, 2, 0])
    regression = BandRegression(
        regressor=regressor, regressor_settings=settings, steps=60, learning_rate=0.05
    )
    state = regression.fit(inputs[:, :300], labels[:, :300], seed=0)
    predicted = [regression.predict(state, inputs[:, : day + 1])[0] for day in range(300, 340)]
    assert np.mean((predicted - labels[0, 300:]) ** 2) < 0.15 * labels.var()


def test_an_unknown_regressor_is_refused():
    with pytest.raises(InputError, match="scikit-learn class"):
        run(plain_config(models={"combination": {"regressor": "sklearn.svm:SVT"}}))


def test_the_linear_start_keeps_a_clear_slope_and_drops_noise_and_one_off_ones():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(2000, 3))
    labels = 0.5 * x[:, 0] + x[:, 2] * (np.arange(2000) < 300) + rng.normal(size=2000)
    assert linear_start(x, labels[:, None])[:, 0] == pytest.approx([0.5, 0, 0], abs=0.03)


def test_blend_weights_are_bayes_rule():
    # The index moves 1% a day. Tomorrow's call is right ten times; the day after's is wrong nine.
    moves = 0.01 * (-1.0) ** np.arange(70)
    predicted = np.full((71, 2), np.nan)
    predicted[60:70] = 0.5 * moves[60:, None]
    odds = np.array([np.exp(10 * (0.5 - 0.125)), np.exp(9 * (-0.5 - 0.125)) / 4])
    weights = blend_weights(np.exp(np.append(0, moves.cumsum())), predicted, np.array([1, 2]))
    assert weights == pytest.approx(odds / (1 + odds))


def test_an_outlier_is_cut_back_by_the_days_before_it(market):
    ratios = np.append(np.resize([0.999, 1.001], 60), 1.2)[:, None]
    history = market.as_of(market.today, 61).with_output("implied", ratios)
    assert OutlierFilter(6).compute(history)[:, 0] == pytest.approx([1 + 6 * 1.4826 * 0.001, 1])
    assert OutlierFilter(0).compute(history)[:, 0].tolist() == [1.2, 0]


def test_drift_and_garch_match_their_definitions(tables, market):
    forecasts = run(
        plain_config(models={"drift": {}, "garch": {}}, horizons=[5]), market, jobs=1
    ).forecasts
    rows = forecasts[forecasts.origin == "2022-04-01"].set_index("model")
    closes = tables["spot"].query("symbol == '000300' and date <= '2022-04-01'").close.to_numpy()
    growth = (closes[-1] / closes[0]) ** (5 / (len(closes) - 1))
    assert rows.forecast["drift"] == pytest.approx(closes[-1] * growth)
    fitted = arch_model(100 * pd.Series(np.log(closes)).diff().dropna(), mean="zero").fit(
        disp="off"
    )
    deviation = fitted.forecast(horizon=5).variance.iloc[-1].sum() ** 0.5 / 100
    assert np.log(rows.hi95["garch"] / closes[-1]) == pytest.approx(1.96 * deviation, rel=1e-3)


def test_ridge_finds_momentum():
    days = build_market(quick_tables(start="2019-01-01")).days
    moves = np.convolve(np.random.default_rng(0).normal(0, 0.01, len(days) + 1), [1, 0.6], "valid")
    spot = pd.DataFrame({"date": days, "symbol": "000300", "close": 4000 * np.exp(moves.cumsum())})
    result = run(
        plain_config(product=None, models={"ridge": {}}), build_market({"spot": spot}), jobs=1
    )
    squares = (
        ((result.forecasts.forecast - result.forecasts.actual) ** 2)
        .groupby(result.forecasts.model)
        .sum()
    )
    assert squares["ridge"] < 0.9 * squares["no-change"]


def test_a_stacked_run_has_its_own_cache_and_nearly_the_same_forecasts(market, always_trusted):
    steps = []

    def forecasts(**settings):
        models = {"sf-transformer": {**SMALL, "blend": False, **settings}}
        config = plain_config(models=models, refit="month")
        rows = run(config, market, jobs=1, progress=lambda *step: steps.append(step)).forecasts
        return rows.query("model == 'sf-transformer' and subject == '000300'").forecast.to_numpy()

    untrained, alone, stacked = forecasts(steps=0), forecasts(), forecasts(stack=4)
    assert ("sf-transformer: stacked fits", 1, 1) in steps
    assert np.abs(stacked - alone).max() < 0.01 * np.abs(alone - untrained).max()


@pytest.mark.parametrize("stack", [1, 2])
def test_fits_on_a_gpu_take_turns(monkeypatch, market, stack):
    fitted, in_parallel = [], walk_forward.in_parallel

    def noted(calls, jobs):
        tasks = [call.func.__self__ for call in calls]
        fitted.extend((len(task.fits), len(calls)) for task in tasks if isinstance(task, StackTask))
        return in_parallel(calls, 1)

    monkeypatch.setattr(walk_forward, "in_parallel", noted)
    models = {"sf-transformer": {"steps": 0, "device": "cuda", "stack": stack}}
    run(plain_config(models=models, refit="month", forecast_from="2022-02-07"), market, jobs=2)
    assert fitted == [(stack, 1)] * (4 // stack)


@pytest.mark.parametrize(("has_gpu", "placed"), [(True, ("cuda", 32)), (False, ("cpu", 1))])
def test_auto_takes_a_gpu_if_there_is_one(monkeypatch, history, has_gpu, placed):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: has_gpu)
    model = SFTransformer(target=TARGET, device="auto")
    assert (model.device, model.stack) == placed
    if not has_gpu:
        with pytest.raises(InputError, match="no GPU"):
            SFTransformer(target=TARGET, device="cuda").fit(history, 0)
