"""The top-level package, and DataFrames in a config."""

import subprocess
import sys
from importlib.metadata import version

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import basisline as bl
from basisline.cli.app import app


def test_the_import_loads_no_library_and_each_name_exists():
    code = "import sys, basisline; print({'numpy', 'pandas', 'torch'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
    assert 15 <= len(bl.__all__) <= 25 and all(getattr(bl, name) for name in bl.__all__)
    assert bl.__version__ == version("basisline")
    assert bl.__version__ in CliRunner().invoke(app, ["--version"]).stdout.split()


@pytest.mark.parametrize("mistake", [{"horizon": [1]}, {"refit": "week"}, {"account": {"cash": 1}}])
def test_a_mistake_in_a_config_reads_as_it_does_in_a_file(mistake):
    with pytest.raises(bl.InputError) as in_file:
        bl.load_config("sp500-signal", mistake)
    with pytest.raises(bl.InputError) as in_python:
        bl.Config(spot="SPX", forecast_from="2014-01-01", **mistake)
    assert str(in_python.value) == str(in_file.value)


def test_a_stored_config_is_still_read_leniently():
    tables = {"spot": "SPX", "forecast_from": "2014-01-01", "account": {"cash": 1}}
    assert bl.Config.parse(tables, stored=True).account.cash == 1


def test_dataframes_give_what_their_files_do(prices, tmp_path):
    rng, days = np.random.default_rng(0), prices.index.rename("date")
    walks = 50 * np.exp(rng.normal(0, 0.01, (len(days), 4)).cumsum(axis=0))
    closes = pd.DataFrame(walks, days, ["AAA", "BBB", "CCC", "DDD"]).rename_axis(columns="symbol")
    frames = {
        "prices": closes.stack().rename("close").reset_index(),
        "fund": (prices.Close / 2500).rename("nav").to_frame(),
        "news": pd.Series(rng.normal(size=len(days)), days, name="value"),
        "made": pd.DataFrame({"forecast": closes.AAA * 1.001}),
        "members": pd.DataFrame({"symbol": ["BBB", "CCC"], "from": ["2017-01-01", "2018-12-10"]}),
    }
    files = {name: tmp_path / f"{name}.parquet" for name in frames}
    for name, rows in frames.items():
        pd.DataFrame(rows).to_parquet(files[name])

    def run(given, **settings):
        config = bl.Config(spot="AAA", forecast_from="2018-12-03", refit="month", **settings)
        return bl.run(config, given["prices"], tmp_path / "run", jobs=1)

    def both(given):
        models = {
            "file": {"path": given["made"]},
            "regressor": {"regressor": "sklearn.linear_model:Ridge", "inputs": ["news"]},
        }
        settings = {"portfolios": {"fund": given["fund"]}, "inputs": {"news": given["news"]}}
        first = run(given, models=models, strategies={"hold": {"holding": "fund"}}, **settings)
        second = run(given, universe=given["members"], models={"rank": {"kind": Momentum}})
        return first.forecasts, first.equity, second.scores

    for ours, theirs in zip(both(frames), both(files), strict=True):
        assert len(ours) > 10
        pd.testing.assert_frame_equal(ours, theirs)


class Momentum(bl.Ranker):
    def fit(self, history, seed):
        return {}

    def predict(self, state, history):
        last = history.universe()["last"]
        return last[-1] / last[-5] - 1


def test_each_refit_has_a_learning_curve_that_falls_where_there_is_a_signal():
    models = {"sf-transformer": {"steps": 20, "check_every": 10, "linear_start": False}}
    config = bl.Config(
        spot="000300",
        product="IF",
        forecast_from="2022-03-28",
        end="2022-04-06",
        synthetic={"start": "2021-01-01", "predictability": 0.3},
        models=models,
    )
    result = bl.run(config, jobs=1)
    losses = result.losses.set_index(["date", "step"])
    assert [str(day.date()) for day in losses.index.unique("date")] == result.manifest.refit_dates
    assert (losses.xs(0, level="step")[["training", "validation"]] == 1).all(axis=None)
    assert (losses.xs(20, level="step").training < 0.99).all()
    lines = result.plot_losses().axes[1].lines
    assert [*lines[1].get_ydata()] == [*losses.loc["2022-04-01"].validation]
