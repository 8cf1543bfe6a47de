import numpy as np
import pandas as pd
import pytest
from experiments import SMALL_TRANSFORMER, plain_config, quick_tables

from basisline.data import build_market
from basisline.engine import run
from basisline.reports import tearsheet
from basisline.reports.statistics.inference import mean_test
from basisline.reports.statistics.learning import input_effects, network_gains


def test_a_gain_is_the_ratio_of_squared_errors_on_the_days_that_both_have():
    days = pd.bdate_range("2022-01-03", periods=101)
    misses = np.random.default_rng(0).normal(size=101)
    rows = pd.DataFrame({"subject": "000300", "horizon": 1, "origin": days, "target_date": days})
    rows = rows.assign(last=100.0, actual=100.0, lo80=99.0, hi80=101.0)
    trained = rows.assign(model="m", forecast=100 + misses)
    untrained = rows.assign(model="m/untrained", forecast=100 + 2 * misses)[1:]
    forecasts = pd.concat([trained, untrained, trained.assign(model="other")], ignore_index=True)
    (gain,) = network_gains(forecasts, "000300").itertuples(index=False)
    assert gain[:4] == ("m", "index", 1, 100)
    assert gain[4:6] == pytest.approx((0.25, mean_test(3 * misses[1:] ** 2)))


def test_effects_are_summed_up_by_their_size_and_their_latest_value():
    details = pd.DataFrame({"model": "m", "origin": pd.to_datetime(["2022-01-05", "2022-01-04"])})
    details = details.assign(name="effect/index/5/input:a/b", value=[-0.03, 0.01])
    (effect,) = input_effects(details).itertuples(index=False)
    assert effect == ("m", "index", 5, "input:a/b", pytest.approx(0.02), -0.03)


@pytest.mark.parametrize(
    ("language", "texts"),
    [
        (
            "en",
            [": training changed no forecast", "Your input &lt;b&gt;", "The calendar"],
        ),
        ("zh", ["训练没有改变任何预测", "自有输入 &lt;b&gt;", "交易日历"]),
    ],
)
def test_the_report_tells_of_training_and_of_each_input(language, texts, tmp_path):
    market = build_market(quick_tables(end="2022-06-30"))
    values = pd.DataFrame({"date": market.days, "value": np.sin(np.arange(len(market.days)))})
    values.to_csv(tmp_path / "own.csv", index=False)
    model = SMALL_TRANSFORMER | {"steps": 0, "inputs": ["<b>"]}
    config = plain_config(inputs={"<b>": tmp_path / "own.csv"}, models={"sf-transformer": model})
    report = tearsheet(run(config, market, jobs=1), language=language)
    assert all(text in report.html for text in texts)
    assert [row["target"] for row in report.metrics["network_gains"]] == ["basis", "index", "size"]
