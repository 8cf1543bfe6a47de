"""Inputs and files of forecasts, as they grow, come late and are rewritten."""

import numpy as np
import pandas as pd
import pytest
from accounts import assert_equals_run, backtest, step
from experiments import cut, plain_config, quick_tables
from own_signals import own_rows, saved, tip_of

from basisline.data import InputError, Store, build_market
from basisline.engine import paper_init, paper_revise, paper_status

ECHO = """
import numpy as np
from basisline.models import Forecaster

class Echo(Forecaster):
    def fit(self, history, seed):
        return {}

    def predict(self, state, history):
        closes = [history.bars(subject)["last"][-1] for subject in self.subjects]
        return np.multiply(closes, 1 + history.input("news")[-1])
"""
EVENINGS = ["2022-04-11", "2022-04-12", "2022-04-13", "2022-04-14"]


class Desk:
    """An account whose model forecasts the return that a file gives."""

    def __init__(self, kind, folder, tables, store):
        self.kind, self.tables, self.account = kind, tables, folder / "account"
        self.file, days = folder / "own.csv", pd.DatetimeIndex(build_market(tables).days)
        self.values = pd.Series(np.sin(np.arange(len(days))) / 100, days.rename("date"))
        self.write(self.values[: EVENINGS[0]])
        (folder / "echo.py").write_text(ECHO)
        model, inputs = {"kind": "file", "path": str(self.file)}, {}
        if kind == "input":
            model = {"kind": f"{folder / 'echo.py'}:Echo", "inputs": ["news"]}
            inputs = {"news": {"path": str(self.file), "lag_days": 0}}
        strategies = {"long-short": {"model": "own", "horizon": 1}}
        self.config = plain_config(
            start=EVENINGS[0], inputs=inputs, models={"own": model}, strategies=strategies
        )
        paper_init(self.account, self.config, store)
        self.evening(EVENINGS[0])

    def write(self, values):
        values.rename("return").to_csv(self.file)

    def evening(self, day, **options):
        return step(self.account, day, cut(self.tables, day), **options)

    def booked(self):
        rows = own_rows(paper_status(self.account).run, "own")
        return (rows.forecast / rows["last"] - 1)[EVENINGS[0] :]


@pytest.fixture(params=["input", "file"])
def desk(request, tmp_path, tables, store):
    return Desk(request.param, tmp_path, tables, store)


@pytest.mark.parametrize("rows_kept", [1000, 1])
def test_a_file_that_grows_each_evening_gives_the_backtest(desk, market, rows_kept):
    for day in EVENINGS[1:]:
        desk.write(desk.values[:day][-rows_kept:])
        done = desk.evening(day)
        assert done.sheet and not done.notices
    desk.write(desk.values)
    assert_equals_run(desk.account, backtest(desk.config, market, EVENINGS[-1]))


def test_a_rewritten_past_is_told_once_and_changes_nothing_booked(desk):
    before = paper_status(desk.account).run.forecasts
    desk.values[:"2022-04-08"] *= -1
    desk.write(desk.values)
    (notice,), again = (desk.evening(day).notices for day in EVENINGS[1:3])
    assert notice.code.endswith("_revised") and "to 2022-04-08" in str(notice) and not again
    after = paper_status(desk.account).run.forecasts.query("origin <= @EVENINGS[0]")
    assert sorted(after.forecast) == sorted(before.forecast)


def test_an_evening_waits_for_a_daily_value_and_takes_it_when_it_comes(desk):
    waiting = desk.evening(EVENINGS[1])
    assert not waiting.booked and "a new value" in str(*waiting.missing)
    desk.write(desk.values)
    assert desk.evening(EVENINGS[1]).sheet
    assert np.allclose(desk.booked(), desk.values[EVENINGS[0] : EVENINGS[1]])


@pytest.mark.parametrize("days_late", [1, 100])
def test_a_value_that_is_always_late_or_never_comes_holds_up_one_evening(desk, days_late):
    sheets = []
    for day in EVENINGS[1:]:
        known = max(pd.Timestamp(day) - pd.Timedelta(days=days_late), pd.Timestamp(EVENINGS[0]))
        desk.write(desk.values[:known])
        sheets.append(bool(desk.evening(day).sheet))
    assert sheets == [False, True, True]


def test_a_value_that_comes_after_its_day_was_booked_serves_only_later_days(desk):
    assert desk.evening(EVENINGS[1], accept_gaps=True).sheet
    desk.write(desk.values[: EVENINGS[1]])
    assert f"first seen, for {EVENINGS[1]}" in str(*desk.evening(EVENINGS[2]).notices)
    first, second = desk.values[EVENINGS[:2]]
    expected = [first, first, second] if desk.kind == "input" else [first]
    assert desk.booked().tolist() == pytest.approx(expected)


def test_a_damaged_file_books_nothing_and_the_status_still_opens(desk):
    desk.file.write_text("date,return\n2022-04-12,soon\n2022-04-13,0")
    with pytest.raises(InputError, match="line 2"):
        desk.evening(EVENINGS[1])
    desk.file.unlink()
    assert len(desk.booked()) == 1


def test_a_tuned_regressor_with_a_weekly_input_gives_the_backtest_across_a_refit(tmp_path):
    Store(tmp_path / "store").write(quick_tables(end="2022-07-31"))
    market = Store(tmp_path / "store").market()
    weekly = saved(tip_of(market).resample("W").last().dropna(), tmp_path / "tip.csv")
    model = {"regressor": "lightgbm:LGBMRegressor", "regressor_settings": {"n_estimators": [2, 5]}}
    config = plain_config(
        start="2022-06-29",
        inputs={"tip": weekly},
        models={"regressor": model | {"inputs": ["tip"]}},
        strategies={"long-short": {"model": "regressor", "horizon": 1}},
    )
    paper_init(tmp_path / "account", config, tmp_path / "store")
    for day in ("2022-06-29", "2022-06-30", "2022-07-01", "2022-07-05"):
        step(tmp_path / "account", day, cache=tmp_path / day)
    assert_equals_run(tmp_path / "account", backtest(config, market, "2022-07-05"))


def test_a_corrected_row_is_taken_up_and_tonights_forecast_follows_it(desk):
    desk.write(desk.values[: EVENINGS[1]].mask(lambda rows: rows.index == EVENINGS[1], 0.03))
    desk.evening(EVENINGS[1])
    desk.write(desk.values[: EVENINGS[1]])
    figures = paper_revise(desk.account, jobs=1).figures
    assert figures.date.astype(str).tolist() == [EVENINGS[1]]
    desk.write(desk.values)
    assert desk.evening(EVENINGS[2]).notices == []
    assert_equals_run(desk.account, backtest(desk.config, build_market(desk.tables), EVENINGS[2]))
