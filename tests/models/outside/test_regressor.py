import numpy as np
import pandas as pd
import pytest
from experiments import plain_config, quick_tables
from own_signals import mse_ratio, own_rows, saved, tip_of
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, TimeSeriesSplit
from sklearn.svm import SVR

from basisline.data import InputError, build_market
from basisline.engine import audit, run
from basisline.engine.code.versions import is_builtin
from basisline.engine.setup.experiment import build_experiment
from basisline.models.outside.estimators import best_choice, predictions

TABLES = quick_tables(start="2020-01-01", predictability=0)
MARKET = build_market(TABLES)
RIDGE = {"kind": "regressor", "regressor": "sklearn.linear_model:Ridge"}
TREES = {"kind": "regressor", "regressor": "lightgbm:LGBMRegressor"}


class Demeaned(Ridge):
    """Given several days at once, it would let later ones move the earlier."""

    def predict(self, rows):
        return super().predict(rows - rows.mean())


def config_of(model, inputs=None, **settings):
    own = model | {"inputs": [*(inputs or ())]}
    return plain_config(models={"own": own}, inputs=inputs or {}, **{"refit": "year"} | settings)


def tip(folder, values=None, lag=0):
    path = saved(tip_of(MARKET) if values is None else values, folder / "tip.csv")
    return {"tip": {"path": path, "lag_days": lag}}


@pytest.mark.parametrize("model", [RIDGE, TREES | {"regressor_settings": {"num_leaves": 3}}])
def test_it_finds_a_signal_in_an_input_only_while_that_is_still_news(tmp_path, model, capfd):
    fresh, late = (run(config_of(model, tip(tmp_path, lag=n)), MARKET, jobs=1) for n in (0, 1))
    assert mse_ratio(own_rows(fresh, "own")) < 0.75 > mse_ratio(own_rows(fresh, "own", "IF"))
    assert mse_ratio(own_rows(late, "own")) > 0.97
    assert capfd.readouterr() == ("", "")


def test_a_list_is_tuned_in_each_window_by_what_that_window_shows(tmp_path):
    model = RIDGE | {"regressor_settings": {"alpha": [1, 1e9], "solver": ["svd", "cholesky"]}}
    values = tip_of(MARKET, 0.3)
    values[:"2021-12-31"] = 0
    settings = {"refit": "quarter", "window_days": 250, "forecast_from": "2022-01-01"}
    result = run(config_of(model, tip(tmp_path, values), **settings), MARKET, jobs=1)
    chosen = result.details.query("name == 'chosen_alpha_1'").set_index("origin").value
    assert (chosen.iloc[0], chosen.iloc[-1]) == (1e9, 1)
    assert any(note.startswith("own: tuning chose solver = ") for note in result.manifest.notes)


@pytest.mark.parametrize("seed", range(5))
def test_tuning_agrees_with_scikit_learns_search_over_purged_folds(seed):
    rng, alphas = np.random.default_rng(seed), np.logspace(0, 4, 17)
    rows = rng.normal(size=(200, 8))
    labels = 0.3 * rows[:, 0] + rng.normal(size=200)
    folds = TimeSeriesSplit(3, gap=21)
    search = GridSearchCV(Ridge(), {"alpha": alphas}, scoring="neg_mean_squared_error", cv=folds)
    ours = best_choice(Ridge, [{"alpha": alpha} for alpha in alphas], 0, rows, labels, 21)
    assert ours == search.fit(rows, labels).best_index_


def test_tuning_never_scores_a_day_whose_label_overlaps_one_that_was_fitted():
    gaps = []

    class Watching(Ridge):
        def fit(self, rows, labels):
            self.last_ = rows.max()
            return self

        def predict(self, rows):
            gaps.append(rows.min() - self.last_)
            return rows

    best_choice(Watching, [{}, {}], 0, np.arange(200.0)[:, None], np.zeros(200), 21)
    assert gaps == [22] * 6


def test_it_goes_on_without_an_input_that_begins_late_or_ends_early(tmp_path):
    inputs = tip(tmp_path, tip_of(MARKET)["2022-05-01":"2022-08-31"])
    result, bare = (run(config_of(RIDGE, own), MARKET, jobs=1) for own in (inputs, None))
    assert np.allclose(own_rows(result, "own").forecast, own_rows(bare, "own").forecast)
    begins, ends = result.manifest.warnings
    assert "only from 2022-05-05" in begins and "after 2022-09-07" in ends


def test_workers_and_the_cache_give_the_same_and_a_revised_input_counts_from_its_day(tmp_path):
    settings = {"n_estimators": [3, 9], "subsample": 0.5, "subsample_freq": 1}
    model, values = TREES | {"regressor_settings": settings}, tip_of(MARKET)
    config = config_of(model, tip(tmp_path), refit="quarter", horizons=[1, 5])
    first = run(config, MARKET, jobs=2, cache=tmp_path / "a")
    assert first.forecasts.equals(run(config, MARKET, jobs=1, cache=tmp_path / "b").forecasts)
    values["2022-08-10"] = -9 * np.sign(values["2022-08-10"])
    tip(tmp_path, values)
    revised = run(config, MARKET, jobs=1, cache=tmp_path / "a")
    moved = own_rows(revised, "own").forecast != own_rows(first, "own").forecast
    assert moved.idxmax() == pd.Timestamp("2022-08-10")


def test_it_passes_the_audit_with_an_input(tmp_path):
    weekly = tip(tmp_path, tip_of(MARKET).resample("W").last().dropna(), lag=3)
    found = audit(config_of(RIDGE, weekly, forecast_from="2022-11-01"), TABLES, jobs=1)
    assert found.passed and "training rows" in set(found.checks.check)
    assert ["'tip'" in limit and "lag_days" in limit for limit in found.limits] == [True]


def test_lightgbm_is_cached_unless_it_reads_a_file():
    forced = TREES | {"regressor_settings": {"forcedsplits_filename": "splits.json"}}
    models = [build_experiment(config_of(table)).models["own"] for table in (TREES, forced)]
    assert [is_builtin(model) for model in models] == [True, False]


@pytest.mark.parametrize(
    ("model", "told"),
    [
        ({"kind": "regressor"}, "'models.own.regressor' is missing"),
        (RIDGE | {"regressor": "ridge"}, "must be module:Class"),
        (RIDGE | {"regressor": "absent:Ridge"}, "Cannot import 'absent'"),
        (RIDGE | {"regressor": "sklearn.linear_model:Rigde"}, "Did you mean 'Ridge'"),
        (RIDGE | {"regressor": "sklearn.svm:SVC"}, "is a classifier"),
        (RIDGE | {"alpha": 3}, r"Unknown setting 'models.own.alpha'.*regressor_settings"),
        (RIDGE | {"regressor_settings": {"alfa": 3}}, "unexpected keyword argument 'alfa'"),
        (RIDGE | {"regressor_settings": {"alpha": -3}}, "Ridge cannot be fitted.*alpha"),
        (RIDGE | {"regressor_settings": {"alpha": []}}, "make 0 choices"),
        (RIDGE | {"regressor_settings": {"alpha": [*range(501)]}}, "make 501 choices"),
        (TREES | {"regressor_settings": {"num_leafs": 3}}, "LightGBM.*'num_leafs'.*'num_leaf'"),
    ],
)
def test_a_regressor_that_cannot_work_is_refused(model, told):
    with pytest.raises(InputError, match=told):
        run(config_of(model), MARKET, jobs=1)


def test_a_short_window_is_told_of():
    with pytest.raises(InputError, match=r"'own'.*forecast_from.*window_days"):
        run(config_of(RIDGE, window_days=50), MARKET, jobs=1)


@pytest.mark.parametrize("cls", [Ridge, SVR, GaussianProcessRegressor, Demeaned])
def test_a_days_forecast_has_the_same_bits_alone_as_among_others(cls):
    rows, days = np.random.default_rng(0).normal(size=(150, 13)), np.arange(150)
    estimators = [cls().fit(rows, rows[:, 0] ** 2)]
    together = predictions(estimators, rows, days)
    for at in range(0, 150, 7):
        assert predictions(estimators, rows[[at]], days[[at]]) == together[at]
        assert together[at] == pytest.approx(estimators[0].predict(rows[[at]]))
