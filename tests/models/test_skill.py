"""Each default model finds a planted signal that only it can see, and finds nothing otherwise."""

import planted
import pytest
from experiments import plain_config

from basisline.data import Synthetic, synthetic_market
from basisline.engine import run
from basisline.reports import forecast_errors, performance
from basisline.reports.statistics.learning import input_effects, network_gains

HEDGE = {"kind": "hedge", "holding": "H00300"}
SIGNAL = {"kind": "buy-signal", "instrument": "510300", "errors": 0.25}
CASES = {
    "sf-transformer": ({}, {**HEDGE, "ratio": "forecast", "horizon": 5}, {**HEDGE, "share": 0.5}),
    "combination": ({"trials": 4}, SIGNAL, {**SIGNAL, "model": "no-change"}),
}


QUICK = {"trials": 2, "window": 32, "error_window": 16, "sources": ["futures"]}


def outcome(model, **market):
    settings, strategy, control = CASES[model]
    config = plain_config(
        forecast_from="2021-01-01",
        refit="year",
        horizons=[1, 5],
        models={model: settings},
        account={"cash": 20_000_000},
        strategies={"strategy": strategy, "control": control},
    )
    result = run(config, synthetic_market(Synthetic(**market)), jobs=1)
    errors = forecast_errors(result.forecasts).query("subject == '000300' and model == @model")
    return errors.set_index("horizon"), performance(result)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("model", CASES)
def test_with_nothing_planted_no_model_beats_no_change(model, seed):
    errors, _ = outcome(model, seed=seed)
    assert not ((errors.mse_ratio < 1) & (errors.p_value < 0.05)).any()
    assert errors.mse_ratio.between(0.985, 1.03).all()


@pytest.mark.parametrize(
    ("model", "channel"), [("sf-transformer", "parity"), ("combination", "options")]
)
def test_a_planted_signal_is_found_and_earns(model, channel):
    errors, strategies = outcome(model, predictability=0.25, signal_in=[channel])
    assert errors.mse_ratio[1] < 0.92
    assert errors.p_value[1] < 0.05
    assert strategies.total_return["strategy"] > max(strategies.total_return["control"], 0)
    assert strategies.alpha_t["strategy"] > 2


@pytest.mark.parametrize(
    ("model", "channel"), [("sf-transformer", "options"), ("combination", "parity")]
)
def test_a_signal_in_what_a_model_cannot_see_is_not_found(model, channel):
    errors, _ = outcome(model, predictability=0.25, signal_in=[channel])
    assert errors.mse_ratio[1] > 0.985


@pytest.mark.parametrize(
    ("model", "plant", "moved_by"),
    [
        ("sf-transformer", planted.product_of_inputs, {"input:first", "input:second"}),
        ("sf-transformer", planted.regimes_in_the_basis, {"curve", "index", "pool"}),
        ("combination", planted.product_of_inputs, {"input:first", "input:second"}),
        ("combination", planted.regimes_in_the_index, {"bands"}),
    ],
)
def test_only_training_finds_what_no_regression_can_see(model, plant, moved_by, tmp_path):
    market = plant()
    result = planted.forecast(market, tmp_path, model, QUICK if model == "combination" else {})
    assert planted.recovered(market, result.forecasts, model) > 0.6
    assert planted.recovered(market, result.forecasts, f"{model}/untrained") < 0.15

    target = "basis" if market.in_basis else "index"
    gain = network_gains(result.forecasts, planted.INDEX).set_index("target").loc[target]
    assert gain.trained_ratio < 0.9 and gain.p_value < 0.05
    effects = input_effects(result.details).set_index(["target", "inputs"]).usual_effect[target]
    assert effects.idxmax() in moved_by


@pytest.mark.parametrize("model", CASES)
def test_inputs_that_say_nothing_change_little(model, tmp_path):
    market = planted.product_of_inputs(share=0)
    result = planted.forecast(market, tmp_path, model, QUICK if model == "combination" else {})
    gains = network_gains(result.forecasts, planted.INDEX).set_index("target")
    assert 0.99 < gains.trained_ratio["index"] < 1.02
