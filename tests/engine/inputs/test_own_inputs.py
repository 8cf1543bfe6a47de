import cloudpickle
import numpy as np
import pandas as pd
import pytest
from experiments import plain_config, quick_tables
from message_codes import says

from basisline.data import InputError, Source, build_market
from basisline.data.market.dividends import dividend_sources
from basisline.engine import load_config, run
from basisline.engine.inputs.needs import sources_read
from basisline.engine.setup.experiment import build_experiment
from basisline.models import Forecaster

MARKET = build_market(quick_tables())


class Echo(Forecaster):
    def fit(self, history, seed):
        return {}

    def predict(self, state, history):
        return np.full(2, 5000 + history.input("news")[-1])


class Shown(Echo):
    def inputs(self, history, origins):
        return history.input(*self.input_names)[origins]

    def predict(self, state, history):
        return np.full(2, 5000 + self.inputs(history, np.array([-1]))[0])


class ShownAgain(Shown):
    days: int = 3

    def inputs(self, history, origins):
        return Shown.inputs(self, history, origins) + 0 * super().inputs(history, origins)


@pytest.fixture
def news(tmp_path):
    days = pd.date_range("2021-06-01", "2022-10-31")
    pd.DataFrame({"date": days, "value": -days.day}).to_csv(tmp_path / "news.csv", index=False)
    return {"news": str(tmp_path / "news.csv")}


@pytest.mark.parametrize("kind", [Echo, Shown, ShownAgain])
def test_a_plug_in_reads_an_input_whether_or_not_it_has_an_inputs_method(news, kind):
    config = plain_config(inputs=news, models={"own": {"kind": kind, "inputs": ["news"]}})
    result = run(config, MARKET, jobs=1)
    own = result.forecasts.query("model == 'own' and subject == 'IF'").set_index("origin")
    assert own.forecast["2022-06-07"] == 5000 - 6
    assert own.index[-1] == pd.Timestamp("2022-11-08") < result.forecasts.origin.max()
    assert result.config.models["own"]["inputs"] == ["news"]
    sent = cloudpickle.loads(cloudpickle.dumps(build_experiment(config).models["own"]))
    assert Source("inputs", "news") in sent.reads


def test_a_class_keeps_a_setting_of_its_own_that_is_named_inputs():
    class Sized(Echo):
        inputs: int = 3

        def predict(self, state, history):
            return np.full(2, self.inputs)

    result = run(plain_config(models={"own": {"kind": Sized, "inputs": 7}}), MARKET, jobs=1)
    assert set(result.forecasts.query("model == 'own'").forecast) == {7}


class ReadsAFund(Echo):
    def predict(self, state, history):
        return np.full(2, history.spot("510300")["last"][-1])


@pytest.mark.parametrize("declared_in", ["reads", "requires"])
def test_a_plug_in_reads_an_imported_series_that_it_declares(declared_in):
    def declared(self):
        return [*self.target.prices, Source("spot", "510300")]

    kind = type("Declares", (ReadsAFund,), {declared_in: property(declared)})
    result = run(plain_config(models={"own": {"kind": kind}}), MARKET, jobs=1)
    last = result.forecasts.query("model == 'own'").forecast.iloc[-1]
    assert last == MARKET.spot("510300")["close"][-1]


@pytest.mark.parametrize(
    ("dates", "declared", "told"),
    [
        (pd.date_range("2021-01-01", "2022-12-31", freq="MS"), ["news"], "signals.month_starts"),
        (pd.date_range("2021-01-01", "2022-12-31", freq="ME"), [], "signals.unread"),
        (
            pd.date_range("2011-01-02", "2011-12-31"),
            ["news"],
            "signals.never_known",
        ),
    ],
)
def test_an_input_that_is_doubtful_or_idle_is_warned_of(tmp_path, dates, declared, told):
    pd.DataFrame({"date": dates, "value": 1}).to_csv(tmp_path / "news.csv")
    models = {"own": {"kind": Echo, "inputs": declared}} if declared else {}
    result = run(
        plain_config(inputs={"news": tmp_path / "news.csv"}, models=models), MARKET, jobs=1
    )
    assert [says(warning, told, name="news") for warning in result.manifest.warnings] == [True]


@pytest.mark.parametrize(
    ("table", "told"),
    [
        ({"kind": Echo}, r'inputs = \["news"\]'),
        ({"kind": Echo, "inputs": ["new"]}, r"'new'.*\[inputs\].*'news'"),
        ({"kind": "drift", "inputs": ["news"]}, "inputs.*ignored.*kind"),
        ({"kind": ReadsAFund}, r'Source\("spot", "510300"\).*`reads`'),
    ],
)
def test_a_read_that_fails_names_its_cause(news, table, told):
    with pytest.raises(InputError, match=told):
        run(plain_config(inputs=news, models={"own": table}), MARKET, jobs=1)


def test_a_change_to_an_inputs_lag_or_path_keeps_the_other(tmp_path):
    text = 'spot = "000300"\nforecast_from = 2022-01-01\n[inputs]\na = "a.csv"\n'
    (tmp_path / "c.toml").write_text(text + 'b = { path = "b.csv", lag_days = 5 }')
    changes = {"inputs.a.lag_days": 0, "inputs.b": str(tmp_path / "c.csv")}
    files = load_config(tmp_path / "c.toml", changes).inputs.values()
    assert [(file.path, file.lag_days) for file in files] == [
        (str(tmp_path / "a.csv"), 0),
        (str(tmp_path / "c.csv"), 5),
    ]


@pytest.mark.parametrize("declared", [True, False])
def test_the_csi_300_counts_as_read_in_another_indexs_run_if_a_model_names_it(declared):
    class Wider(Echo):
        @property
        def reads(self):
            return [
                *dividend_sources("000905", self.target.spec),
                *[Source("spot", "000300")] * declared,
            ]

    spot = quick_tables()["spot"]
    other = spot.assign(symbol=spot.symbol.str.replace("00300", "00905"))
    market = build_market({"spot": pd.concat([spot, other]).drop_duplicates()})
    config = plain_config(spot="000905", product=None, models={"own": {"kind": Wider}})
    assert (Source("spot", "000300") in sources_read(build_experiment(config), market)) == declared
