import pickle
import subprocess

import numpy as np
import pytest
import skops.io
from accounts import assert_equals_run, backtest, step
from experiments import plain_config, quick_tables
from lightgbm import LGBMRegressor
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, TimeSeriesSplit
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from threadpoolctl import threadpool_limits

from basisline.data import InputError, Store
from basisline.engine import paper_init, run
from basisline.engine.cache import pack
from basisline.engine.forecasting.states import pack_state, state_copier

ROWS = np.random.default_rng(0).normal(size=(80, 3))
PLUG_IN = """
import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.pipeline import make_pipeline
from basisline.models import Forecaster

class Centred(TransformerMixin, BaseEstimator):
    def fit(self, rows, labels):
        self.mean_ = rows.mean()
        return self

    def transform(self, rows):
        return rows - self.mean_

class Trees(Forecaster):
    def fit(self, history, seed):
        moves = np.diff(np.log(history.spot("000300")["last"]))
        trees = make_pipeline(Centred(), ExtraTreesRegressor(3, random_state=seed))
        return {"trees": trees.fit(moves[:-1, None], moves[1:]), "share": 0.5}

    def predict(self, state, history):
        spot, future = (history.bars(name)["last"] for name in self.subjects)
        move = state["share"] * state["trees"].predict(np.diff(np.log(spot[-2:]))[:, None])
        state["trees"][0].mean_ += 1
        return np.array([spot[-1], future[-1]]) * np.exp(move)
"""


@pytest.mark.parametrize(
    "estimator",
    [
        RandomForestRegressor(3),
        HistGradientBoostingRegressor(max_iter=3),
        KNeighborsRegressor(),
        LGBMRegressor(n_estimators=3, verbose=-1, n_jobs=1),
        GridSearchCV(Ridge(), {"alpha": [1, 9]}, scoring="r2", cv=TimeSeriesSplit()),
        make_pipeline(FunctionTransformer(np.tanh), StandardScaler(), Ridge()),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_a_fitted_estimator_comes_back_whole_and_nothing_is_unpickled(estimator, monkeypatch):
    with threadpool_limits(1):
        expected = estimator.fit(ROWS, ROWS[:, 0]).predict(ROWS)
        content = pack_state("own", {"one": estimator, "each": {1: [estimator]}, "n": [1, 2]})
        for name in ("load", "loads", "Unpickler"):
            monkeypatch.delattr(pickle, name)
        state = state_copier(content)()
        assert state["n"].tolist() == [1, 2]
        for kept in (state["one"], state["each"][1][0]):
            assert kept.predict(ROWS).tolist() == expected.tolist()


@pytest.mark.parametrize("value", [subprocess.run, FunctionTransformer(lambda rows: rows)])
def test_what_only_a_pickle_could_keep_is_refused_when_fitted_and_when_stored(value):
    with pytest.raises(InputError, match=r"'m'.*pickling"):
        pack_state("own", {"m": value})
    stored = pack({"skops:m": np.frombuffer(skops.io.dumps(value), np.uint8)})
    with pytest.raises(InputError, match=r"model holds .*cannot be loaded"):
        state_copier(stored)


def test_a_plug_ins_estimator_gives_the_same_in_workers_and_from_a_paper_account(tmp_path):
    (tmp_path / "trees.py").write_text(PLUG_IN)
    Store(tmp_path / "store").write(quick_tables(start="2022-01-01", end="2022-05-31"))
    market = Store(tmp_path / "store").market()
    config = plain_config(
        refit="month",
        start="2022-04-27",
        models={"own": {"kind": f"{tmp_path / 'trees.py'}:Trees"}},
        strategies={"long-short": {"model": "own", "horizon": 1}},
    )
    assert run(config, market, jobs=2).forecasts.equals(run(config, market, jobs=1).forecasts)
    paper_init(tmp_path / "account", config, tmp_path / "store")
    for day in ("2022-04-27", "2022-04-28", "2022-05-06"):
        step(tmp_path / "account", day)
    assert_equals_run(tmp_path / "account", backtest(config, market, "2022-05-06"))
