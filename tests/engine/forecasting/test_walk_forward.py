import os
import signal
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from experiments import assert_same_until, cut, plain_config, quick_config, quick_tables

from basisline.data import InputError, build_market
from basisline.data.exchange.calendar import shanghai_calendar
from basisline.engine import run
from basisline.engine.forecasting.walk_forward import Timeline

SPY = '''
import numpy as np
from basisline.models import Forecaster

class Spy(Forecaster):
    """Forecasts the first and last days that its fit saw, and the origin."""

    def fit(self, history, seed):
        return {"seen": history.days[[0, -1]].astype(float)}

    def predict(self, state, history):
        return np.array([*state["seen"], history.today.astype(float)]) + 0
'''


@pytest.fixture(scope="module")
def tables():
    return quick_tables(end="2022-10-31")


def counted(config, tables, **options):
    """A run, and how many tasks each of its steps had to compute."""
    tasks = Counter()
    note = lambda step, done, total: tasks.__setitem__(step, total)  # noqa: E731
    result = run(config, build_market(tables), progress=note, **{"jobs": 1} | options)
    del tasks["backtest"]
    return result, tasks


def spy_config(path, **changes):
    models = {"spy": {"kind": f"{path}:Spy"}}
    return plain_config(product=None, horizons=[1, 2, 3], models=models, **changes)


def test_refit_dates_are_anchored_to_the_calendar():
    timeline = Timeline(np.datetime64("2022-02-15"), "quarter", None)
    dates = timeline.refit_dates(shanghai_calendar(), np.datetime64("2022-07-01"))
    assert dates.astype(str).tolist() == ["2022-01-04", "2022-04-01", "2022-07-01"]


@pytest.mark.parametrize(("window", "first"), [(0, "2021-01-04"), (3, "2022-06-29")])
def test_a_fit_sees_its_window_and_a_prediction_its_origin(tables, tmp_path, window, first):
    (tmp_path / "spy.py").write_text(SPY)
    result, _ = counted(spy_config(tmp_path / "spy.py", window_days=window), tables, jobs=2)
    seen = result.forecasts.query("model == 'spy'").set_index("origin").forecast["2022-09-30"]
    assert seen.to_numpy(int).astype("M8[D]").astype(str).tolist() == [
        first,
        "2022-07-01",
        "2022-09-30",
    ]


def test_an_edit_to_a_plug_in_shows_in_the_next_run(tables, tmp_path):
    forecasts = []
    for source in (SPY, SPY.replace("+ 0", "+ 1")):
        (tmp_path / "spy.py").write_text(source)
        result, _ = counted(spy_config(tmp_path / "spy.py"), tables)
        forecasts.append(result.forecasts.forecast[0])
    assert forecasts[1] == forecasts[0] + 1


def test_a_plug_in_that_predicts_the_wrong_shape_is_told_so(tables, tmp_path):
    (tmp_path / "spy.py").write_text(SPY.replace('*state["seen"], ', ""))
    with pytest.raises(InputError, match="3 values, not 1"):
        counted(spy_config(tmp_path / "spy.py"), tables)


def test_fresh_cached_extended_and_parallel_runs_are_identical(tables, tmp_path):
    fresh, _ = counted(quick_config(), tables, cache=tmp_path / "fresh")
    cached, tasks = counted(
        quick_config(account={"cash": 20_000_000.0}), tables, cache=tmp_path / "fresh"
    )
    assert not tasks
    counted(quick_config(), cut(tables, "2022-10-28"), jobs=2)
    extended, tasks = counted(quick_config(), tables)
    assert set(tasks.values()) == {1}
    for other in (cached, extended):
        assert_same_until(fresh, other, "2022-10-31")


def test_a_revision_recomputes_only_what_saw_it(tables):
    counted(quick_config(), tables)
    options = tables["options"]
    revised = options.assign(close=options.close + (options.date == "2022-10-20"))
    _, tasks = counted(quick_config(), tables | {"options": revised})
    assert tasks["combination: forecast"] == 1
    assert all(step.startswith("combination") for step in tasks)


def test_a_killed_run_resumes_with_the_same_result(tables, tmp_path):
    script = f"""
import os, signal
from experiments import *
from basisline.data import build_market
from basisline.engine import run

def die(step, done, total):
    if (step, done) == ("sf-transformer: forecast", 2):
        os.kill(os.getpid(), signal.SIGTERM)

market = build_market(quick_tables(end="2022-10-31"))
run(quick_config(), market, jobs=1, cache={str(tmp_path / "killed")!r}, progress=die)
"""
    support = {"PYTHONPATH": str(Path(__file__).parents[2] / "support")}
    killed = subprocess.run([sys.executable, "-c", script], env=os.environ | support, check=False)
    assert abs(killed.returncode) == signal.SIGTERM
    fresh, all_tasks = counted(quick_config(), tables)
    resumed, tasks = counted(quick_config(), tables, cache=tmp_path / "killed")
    assert tasks["sf-transformer: forecast"] == all_tasks["sf-transformer: forecast"] - 2
    assert_same_until(fresh, resumed, "2022-10-31")


def test_the_forecast_table_names_origin_target_and_outcome(tables):
    result, _ = counted(plain_config(horizons=[2]), tables)
    closes = tables["spot"].query("symbol == '000300'").set_index("date").close
    rows = result.forecasts.query("subject == '000300'").set_index("origin")
    row = rows.loc["2022-09-29"]
    assert str(row.target_date.date()) == "2022-10-10"
    assert (row["last"], row.forecast, row.actual) == (
        *closes[["2022-09-29"] * 2],
        closes["2022-10-10"],
    )
    assert rows.actual.isna().tolist()[-3:] == [False, True, True]
