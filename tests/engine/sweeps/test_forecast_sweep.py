import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from experiments import plain_config, quick_tables
from message_codes import worded
from own_signals import saved, tip_of

from basisline.data import InputError, build_market
from basisline.engine import load_config, run, sweep
from basisline.engine.sweeps.results import Errors, ForecastSweep
from basisline.reports import forecast_errors, sweep_report
from basisline.reports.statistics.sweep_summary import sweep_findings

MARKET = build_market(quick_tables(start="2020-01-01", predictability=0))
RIDGE = {"kind": "regressor", "regressor": "sklearn.linear_model:Ridge"}
ALPHA, LAG = "models.own.regressor_settings.alpha", "inputs.tip.lag_days"


@pytest.fixture
def config_of(tmp_path):
    inputs = {"tip": {"path": saved(tip_of(MARKET), tmp_path / "tip.csv"), "lag_days": 0}}

    def config(grid, own=RIDGE | {"inputs": ["tip"]}, **changes):
        settings = {"product": None, "forecast_from": "2021-01-01", "refit": "year"} | changes
        models = {"drift": {}, "own": own}
        return plain_config(inputs=inputs, models=models, horizons=[1, 2], sweep=grid, **settings)

    return config


def test_trials_are_ranked_by_the_ratios_that_a_run_reports(config_of, tmp_path):
    config = config_of({LAG: [1, 0], ALPHA: [1e5, 1.0]}, start="2021-02-01")
    report = sweep_report(sweep(config, MARKET, jobs=1), tmp_path / "out")
    best = json.loads((tmp_path / "out/metrics.json").read_text())["leaderboard"][0]
    assert (best["trial"], best[LAG], best[ALPHA]) == (4, 0, 1)
    rows = run(config, MARKET, jobs=1).forecasts.query("origin >= '2021-02-01'")
    ratios = forecast_errors(rows).query("model == 'own'").mse_ratio.tolist()
    assert [best["mse_ratio_1"], best["mse_ratio_2"]] == pytest.approx(ratios)
    assert best["mse_ratio"] == pytest.approx(np.mean(ratios))
    assert [answer.outcome for answer in report.page.answers] == ["better"] * 3
    assert pd.read_csv(tmp_path / "out/leaderboard.csv").mse_ratio.is_monotonic_increasing


@pytest.mark.parametrize("language", ["en", "zh"])
def test_with_nothing_to_find_nothing_is_beyond_luck(config_of, language):
    config = config_of({"models.own.inputs": [[], ["tip"]], ALPHA: [1, 1e3, 1e6], LAG: [1]})
    report = sweep_report(sweep(config, MARKET, jobs=1), language=language)
    assert not report.metrics["best_is_beyond_luck"] and report.metrics["luck_p_value"] > 0.05
    assert report.page.answers[2].outcome != "better"
    assert len(report.page.warnings) == 0 and "[&#39;tip&#39;]" in report.html


def test_a_model_of_the_contracts_is_also_given_its_error_in_the_basis(config_of, tmp_path):
    listed = pd.DataFrame(MARKET.futures("IF")).rename(columns={"contract": "subject"})
    rows = pd.concat([listed[["date", "subject"]], pd.DataFrame({"date": MARKET.days})])
    rows = rows.fillna({"subject": "000300"}).set_index("date")
    paths = [
        saved(rows.assign(**{"return": change * (rows.subject != "000300")}), tmp_path / name)
        for name, change in (("a.csv", 0.0), ("b.csv", 0.01))
    ]
    own = {"kind": "file", "path": paths[0]}
    swept = sweep(config_of({"models.own.path": paths}, own, product="IF"), MARKET, jobs=1)
    board = sweep_findings(swept).leaderboard
    assert board.mse_ratio.tolist() == [1, 1]
    assert board.basis_ratio[1] == pytest.approx(1) and board.basis_ratio[2] > 2
    assert sweep_report(swept).page.answers[0].headline == worded("say.none_beat")


def test_a_sweep_of_strategies_may_vary_an_input_too(config_of):
    strategy = {"kind": "buy-signal", "model": "own", "instrument": "510300", "errors": 0.1}
    swept = sweep(config_of({LAG: [0, 1]}, strategies={"s": strategy}), MARKET, jobs=1)
    informed, late = swept.strategy.equity.iloc[-1]
    assert informed > 1.2 * late


def test_the_example_finds_its_planted_signal():
    path = Path(__file__).parents[3] / "examples/forecast_sweep.toml"
    changes = {"sweep.models.trees.regressor_settings.n_estimators": [30], "end": "2020-12-31"}
    assert sweep_report(sweep(load_config(path, changes), jobs=1)).metrics["best_is_beyond_luck"]


def test_a_quarters_choice_uses_only_outcomes_that_were_known():
    days = pd.bdate_range("2021-01-04", "2022-06-30")
    index = pd.MultiIndex.from_product([[5], days], names=["horizon", "origin"])
    first = days.get_loc("2022-01-03")
    choices = []
    for origin in (first - 5, first - 4):
        trials = pd.DataFrame({1: 0.9, 2: 1.0}, index)
        trials.iloc[origin, 0] = 1000
        errors = Errors(trials, pd.Series(1.0, index))
        settings = pd.DataFrame(index=trials.columns)
        swept = ForecastSweep(None, settings, False, [], [], "own", errors, errors)
        choices.append(sweep_findings(swept).walk.choices.tolist())
    assert choices == [[2, 2], [1, 2]]


@pytest.mark.parametrize(
    ("grid", "told"),
    [
        ({}, r"sweep.models.drift.SETTING"),
        ({"horizons": [[1], [2]]}, "cannot vary 'horizons'"),
        ({"account.cash": [1e7, 1e8]}, "account.cash.*no strategies"),
        ({ALPHA: [1, 2], "models.drift.kind": ["drift"]}, "cannot vary 'models.drift.kind'"),
        ({"models.drift.kind": ["drift", "ridge"], LAG: [0, 1]}, "lag_days.*no model"),
    ],
)
def test_a_grid_that_cannot_be_ranked_is_refused(config_of, grid, told):
    with pytest.raises(InputError, match=told):
        sweep(config_of(grid), MARKET, jobs=1)
