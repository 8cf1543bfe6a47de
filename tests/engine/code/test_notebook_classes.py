import sys
from pathlib import Path
from types import ModuleType

import pytest
from experiments import plain_config, quick_tables

from basisline.data import InputError, build_market
from basisline.engine import Run, run, sweep

MODEL = """
import numpy as np
from basisline.models import Forecaster
DRIFT = 1.01
def moved(price):
    return price * DRIFT
class Mine(Forecaster):
    def fit(self, history, seed):
        return {}
    def predict(self, state, history):
        return np.array([moved(history.bars(name)["last"][-1]) for name in self.subjects])
"""
STRATEGY = (Path(__file__).parents[3] / "examples/forecast_strategy.py").read_text()


@pytest.fixture(scope="module")
def market():
    return build_market(quick_tables(end="2022-05-31"))


@pytest.fixture
def cell(monkeypatch):
    """Runs code as a notebook does: in a `__main__` with no file, each cell under a new name."""
    main = ModuleType("__main__")
    monkeypatch.setitem(sys.modules, "__main__", main)
    names = (f"<cell {number}>" for number in range(99))

    def execute(code):
        exec(compile(code, next(names), "exec"), vars(main))
        return main

    return execute


def config_of(main, **tables):
    feed = {"model": "mine", "subject": "000300"}
    follow = {"kind": main.FollowTheForecast, "feeds": ["IF"], "forecast_feeds": [feed]}
    return plain_config(
        refit="month", models={"mine": {"kind": main.Mine}}, strategies={"follow": follow}, **tables
    )


@pytest.mark.parametrize(
    ("edit", "drift"),
    [
        (MODEL.replace("np.array([", "2 * np.array(["), 2.02),
        ("DRIFT = 1.02", 1.02),
        ("def moved(price):\n    return price * 3", 3),
        ("import functools\n@functools.cache\ndef moved(price):\n    return price * 4", 4),
    ],
)
def test_an_edit_in_any_cell_shows_in_the_next_run(market, cell, edit, drift):
    def forecast(main):
        config = plain_config(models={"mine": {"kind": main.Mine}})
        result = run(config, market, jobs=1)
        rows = result.forecasts.query("model == 'mine'")
        return (rows["forecast"] / rows["last"]).mean()

    assert forecast(cell(MODEL)) == pytest.approx(1.01)
    assert forecast(cell(edit)) == pytest.approx(drift)


def test_a_notebooks_classes_reach_workers_and_an_edited_strategy_is_swept_again(market, cell):
    grid = {"strategies.follow.params.share": [0.2, 0.4]}
    cell(MODEL)
    long = sweep(config_of(cell(STRATEGY), sweep=grid), market, jobs=2).strategy.equity
    edited = STRATEGY.replace("target=self.p.share", "target=-self.p.share").replace("<= 0", "== 0")
    short = sweep(config_of(cell(edited), sweep=grid), market, jobs=2).strategy.equity
    assert long[2].pct_change().corr(short[2].pct_change()) < -0.99


def test_its_run_folder_opens_and_says_how_to_run_it_again(market, cell, tmp_path):
    result = run(config_of(cell(MODEL + STRATEGY)), market, tmp_path / "run", jobs=1)
    assert len(result.fills) > 0
    assert Run.load(tmp_path / "run").config.models["mine"]["kind"] == "__main__:Mine"
    cell("del Mine")
    with pytest.raises(InputError, match=r'kind = "file\.py:'):
        run(tmp_path / "run/config.toml", market)


def test_a_class_of_the_wrong_sort_is_refused(cell):
    main = cell(MODEL + "class Half(Forecaster):\n    def fit(self, history, seed): return {}")
    for kind, message in ((dict, "subclass of Forecaster"), (main.Half, "must define predict")):
        with pytest.raises(InputError, match=message):
            run(plain_config(models={"mine": {"kind": kind}}))
