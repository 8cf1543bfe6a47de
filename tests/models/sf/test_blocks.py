"""Work on many days at once gives the bits that a paper account gets a day at a time."""

import numpy as np
import pytest
from experiments import quick_tables, with_features

from basisline.data import build_market
from basisline.engine.forecasting.tasks import FeatureTask, Fit, RefitTask, unpack_row
from basisline.models import Target
from basisline.models.sf.features import Features
from basisline.models.sf.regressions import _ridge
from basisline.models.sf.transformer import SFTransformer

TARGET = Target("000300", "IF", (1, 5, 21))


@pytest.fixture(scope="module")
def history():
    market = build_market(quick_tables(start="2020-01-01", end="2022-06-30"))
    return with_features(SFTransformer(target=TARGET), market)


@pytest.mark.parametrize("places", [range(70), range(470, 540), [1], [580, 3, 501]])
def test_features_in_a_block_are_those_of_each_day(history, places):
    task = FeatureTask(Features(), {str(place): history.days[place] for place in places})
    rows = [*map(unpack_row, task.run(history).values())]
    np.testing.assert_array_equal(rows, history.output("features")[list(places)])


@pytest.mark.parametrize("seeds", [1, 3])
def test_forecasts_in_a_block_are_those_of_each_day(history, seeds, always_trusted):
    model = SFTransformer(target=TARGET, steps=5, seeds=seeds)
    state, days = model.fit(history, 0), [history.as_of(day, 2) for day in history.days[-45:]]
    alone = [model.predict(state, day) for day in days]
    np.testing.assert_array_equal(model.predict_days(state, days), alone)


def test_a_subclass_that_changes_predict_is_asked_day_by_day(history):
    class Doubled(SFTransformer):
        def predict(self, state, history):
            return 2 * super().predict(state, history)

    fit, days = Fit("fit", history.today, None, 0), {"day": history.today}
    plain, doubled = (
        unpack_row(
            RefitTask("m", kind(target=TARGET, steps=0), fit, None, days).run(history)["day"]
        )
        for kind in (SFTransformer, Doubled)
    )
    np.testing.assert_array_equal(doubled, 2 * plain)


def test_the_ridge_equals_one_with_a_row_for_each_label():
    rng = np.random.default_rng(0)
    shared, own = rng.normal(size=(50, 3)), rng.normal(size=(50, 4, 2))
    labels, weights = rng.uniform(-1, 1, (50, 4)), rng.choice([0, 0.5, 1], (50, 4))
    roots, penalty = np.sqrt(weights.ravel()), np.sqrt(0.1 * (weights > 0).sum()) * np.eye(5)
    rows = np.c_[shared.repeat(4, axis=0), own.reshape(-1, 2)] * roots[:, None]
    expected = np.linalg.lstsq(np.r_[rows, penalty], np.r_[labels.ravel() * roots, [0] * 5])[0]
    np.testing.assert_allclose(_ridge(shared, own, labels, weights, 0.1), expected, rtol=1e-7)
