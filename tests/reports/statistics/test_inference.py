import numpy as np
import pandas as pd
import pytest

from basisline.reports import forecast_errors
from basisline.reports.statistics.inference import ratio_interval
from basisline.reports.statistics.multiple_testing import confidence_set


def overlapping(rng, overlap, models):
    return np.array(
        [np.convolve(rng.normal(size=700), np.ones(overlap), "valid") for _ in range(models)]
    ).T


@pytest.mark.parametrize("overlap", [1, 21])
def test_the_confidence_set_drops_one_of_equal_models_about_one_time_in_twenty(overlap):
    rng = np.random.default_rng(overlap)
    dropped = [
        not confidence_set(overlapping(rng, overlap, 3) ** 2, overlap).all() for _ in range(400)
    ]
    assert 0.02 < np.mean(dropped) < 0.085


def test_the_confidence_set_drops_a_worse_model_and_keeps_twins():
    losses = overlapping(np.random.default_rng(0), 1, 2) ** 2 * [1, 2]
    assert confidence_set(losses[:, [0, 1, 0]]).tolist() == [True, False, True]


def test_a_ratios_interval_covers_the_truth():
    low, high = ratio_interval(
        *(overlapping(np.random.default_rng(0), 5, 2) ** 2 * [1, 2]).T, overlap=5
    )
    assert 0.3 < low < 0.5 < high < 0.8


def test_hit_rate_and_a_variants_gaps_leave_the_models_origins_alone():
    base = pd.DataFrame({"origin": range(4), "last": 100.0, "actual": [101.0, 99, 101, 101]})
    models = {
        "no-change": base.assign(forecast=100.0),
        "model": base.assign(forecast=[102.0, 102, 102, 100]),
    }
    models["model/step"] = models["model"][:2]
    table = pd.concat(models, names=["model"]).reset_index(0).assign(subject="X", horizon=1)
    table = table.assign(**dict.fromkeys(["lo80", "hi80", "lo95", "hi95"], np.nan))
    errors = forecast_errors(table).set_index("model")
    assert errors.origins.tolist() == [4, 4, 2]
    assert errors.hit_rate.tolist()[1:] == pytest.approx([2 / 3, 1 / 2])
    assert errors.rmse["model"] == pytest.approx(3**0.5)
