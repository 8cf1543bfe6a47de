"""From Python, a `regressor` may be an estimator, and a fit may return torch's weights."""

import numpy as np
import pytest
import torch
from experiments import SMALL_COMBINATION, plain_config, quick_tables
from lightgbm import LGBMRegressor
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC

from basisline.data import InputError, build_market
from basisline.engine import Run, paper_init, run
from basisline.engine.forecasting.states import pack_state, state_copier
from basisline.models.combination.band_estimators import estimate
from basisline.models.outside.estimators import estimator_of, predictions
from basisline.reports import tearsheet

MARKET = build_market(quick_tables(start="2021-01-01", end="2022-04-29"))
ROWS = np.random.default_rng(0).normal(size=(70, 3))


def config_of(regressor, settings=None, **tables):
    model = {"kind": "regressor", "regressor": regressor, "regressor_settings": settings or {}}
    return plain_config(models={"m": model}, **tables)


def forecasts(*arguments):
    result = run(config_of(*arguments), MARKET, jobs=1)
    return result.forecasts.query("model == 'm'")["forecast"].tolist()


@pytest.mark.parametrize(
    ("estimator", "name", "settings"),
    [
        (Ridge(alpha=30), "sklearn.linear_model:Ridge", {"alpha": 30}),
        (LGBMRegressor(n_estimators=3), "lightgbm:LGBMRegressor", {"n_estimators": 3}),
    ],
)
def test_an_estimator_forecasts_as_its_name_does_and_stays_unfitted(estimator, name, settings):
    before = dict(vars(estimator))
    assert forecasts(estimator) == forecasts(name, settings)
    assert vars(estimator) == before


def test_a_change_that_its_repr_does_not_show_is_not_served_from_the_cache():
    scale = {"by": 1.0}
    scaler = FunctionTransformer(lambda rows: rows * scale["by"])
    pipeline = make_pipeline(scaler, Ridge(alpha=1e3))
    before = forecasts(pipeline)
    scale["by"] = 2.0
    assert forecasts(pipeline) == pytest.approx(forecasts(Ridge(alpha=250))) != before


def test_a_pipeline_is_seeded_and_a_users_step_never_sees_a_later_day():
    trees = make_pipeline(StandardScaler(), ExtraTreesRegressor(2))
    assert estimator_of(trees, {"extratreesregressor__max_depth": 2}, 7)[-1].random_state == 7
    demeaned = make_pipeline(FunctionTransformer(lambda x: x - x.mean(axis=0)), Ridge())
    found = predictions([demeaned.fit(ROWS, ROWS[:, 0])], ROWS, np.arange(70))
    assert np.ptp(found) == 0


def test_the_bands_see_a_changed_estimator():
    ridge, rows = Ridge(alpha=1e-9), ROWS[:, None]
    assert estimate(ridge, {}, rows, ROWS[:, 0], rows) == pytest.approx(ROWS[:, 0])
    assert np.ptp(estimate(ridge.set_params(alpha=1e12), {}, rows, ROWS[:, 0], rows)) < 1e-6


def test_a_run_with_an_estimator_is_saved_and_reported(tmp_path):
    pipeline = make_pipeline(FunctionTransformer(np.round, kw_args={"decimals": 1}), Ridge())
    bands = {k: v for k, v in SMALL_COMBINATION.items() if k != "steps"}
    models = config_of(pipeline).models | {"combination": bands | {"regressor": pipeline}}
    run(plain_config(models=models), MARKET, tmp_path, jobs=1)
    assert "Pipeline(" in Run.load(tmp_path).config.models["m"]["regressor"]
    assert "combination" in tearsheet(tmp_path).html


def test_a_paper_account_cannot_keep_an_estimator_and_says_so_at_once(tmp_path):
    synthetic = {"start": "2021-01-01", "end": "2022-04-29"}
    config = config_of(Ridge(), synthetic=synthetic, strategies={"hold": {"holding": "H00300"}})
    with pytest.raises(InputError, match="module:Class"):
        paper_init(tmp_path / "account", config, start="2022-04-06")
    assert not (tmp_path / "account").exists()


@pytest.mark.parametrize(
    ("thing", "cause"),
    [(3, "not a regressor"), (make_pipeline(SVC()), "classifier")],
)
def test_what_is_no_regressor_is_refused(thing, cause):
    with pytest.raises(InputError, match=cause):
        forecasts(thing)


def test_torchs_weights_are_kept_and_a_module_gets_advice():
    net, other = torch.nn.Linear(3, 1), torch.nn.Linear(3, 1)
    state = state_copier(pack_state("m", {**net.state_dict(), "with_grad": net.bias}))()
    other.load_state_dict({k: torch.tensor(state[k]) for k in other.state_dict()})
    assert torch.equal(other.weight, net.weight) and state["with_grad"] == net.bias.item()
    for wrong in (net, {"net": net}, {"net": net.state_dict()}):
        with pytest.raises(InputError, match=r"state_dict\(\)"):
            pack_state("m", wrong)
