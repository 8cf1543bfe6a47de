import csv
import io
from pathlib import Path

import numpy as np
import pytest
from experiments import plain_config, quick_tables
from message_codes import worded

from basisline.data import InputError, build_market
from basisline.engine import load_config, run, sweep
from basisline.engine.backtests.batches import BacktestTask
from basisline.engine.compute.parallel import executor
from basisline.reports import daily_returns, performance, sweep_report

EXAMPLES = Path(__file__).parents[3] / "examples"
MODEL = {"kind": f"{EXAMPLES / 'own_forecaster.py'}:BasisSignal"}
SIGNAL, BAND = "strategies.own.full_signal", "strategies.own.band"


def config_of(grid, forecast_from="2022-09-01", **own):
    strategies = {
        "own": {"kind": "long-short", "model": "basis", "horizon": 1, **own},
        "hold": {"holding": "H00300"},
    }
    settings = {"models": {"basis": MODEL}, "strategies": strategies, "refit": "year"}
    return plain_config(
        **settings,
        horizons=[1, 5],
        forecast_from=forecast_from,
        account={"kind": "hedge"},
        sweep=grid,
    )


@pytest.fixture(scope="module")
def market():
    return build_market(quick_tables(start="2019-01-01"))


@pytest.fixture
def backtested(monkeypatch):
    """The strategies of each batch that is run."""
    batches, run_task = [], BacktestTask.run

    def counted(task, *data):
        batches.append(len(task.accounts))
        return run_task(task, *data)

    monkeypatch.setattr(BacktestTask, "run", counted)
    return batches


def test_a_trial_equals_a_run_with_its_settings_in_parallel_too(market):
    swept = sweep(config_of({SIGNAL: [0.1, 0.5], "window_days": [0, 100]}), market, jobs=2)
    assert swept.settings.loc[4].tolist() == [0.5, 100]
    alone = config_of({}, full_signal=0.5).model_copy(update={"window_days": 100})
    result = run(alone, market, jobs=1)
    equity = result.equity.pivot(index="date", columns="strategy", values="equity")
    assert swept.strategy.equity[4].tolist() == equity["own"].tolist()
    assert swept.benchmark.equity[4].tolist() == equity["hold"].tolist()
    assert swept.strategy.equity.iloc[-1].nunique() == 4
    shared = ["sharpe", "alpha", "cagr", "max_drawdown", "fills"]
    board = sweep_report(swept).findings.leaderboard
    assert board.loc[4, shared].tolist() == pytest.approx(
        performance(result).loc["own", shared].tolist()
    )


def test_a_strategy_from_a_file_gives_the_same_in_workers(market, tmp_path):
    cross = {"kind": f"{EXAMPLES / 'moving_average.py'}:MovingAverageCross", "feeds": ["IF"]}
    config = plain_config(strategies={"own": cross}, sweep={"strategies.own.params.fast": [3, 9]})
    here, there = (sweep(config, market, jobs=n, cache=tmp_path / str(n)) for n in (1, 2))
    assert there.strategy.equity.equals(here.strategy.equity)
    assert there.strategy.counts["fills"].nunique() == 2
    board = sweep_report(there).findings.leaderboard
    assert board["edge"].tolist() == pytest.approx(board["sharpe"].tolist())


def test_a_cluster_gets_small_batches_however_few_cores_this_machine_has(market):
    config = config_of({BAND: [n / 100 for n in range(1, 40)]}, "2022-12-01")
    sent = []

    def pretended_cluster(calls):
        sent.append(len(calls))
        return (call.func(*(shared.whole for shared in call.args)) for call in calls)

    token = executor.set(pretended_cluster)
    try:
        sweep(config, market, jobs=1)
    finally:
        executor.reset(token)
    assert sent[-1] == (39 + 1) / 5


def test_a_stopped_sweep_resumes_and_new_data_runs_it_again(market, backtested):
    config, steps = config_of({BAND: [n / 20 for n in range(8)]}), []

    def stop(step, done, total):
        steps.append(step)
        if step == "backtests" and done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        sweep(config, market, jobs=1, progress=stop)
    assert (backtested, "basis: forecast" in steps) == ([5], True)
    resumed = sweep(config, market, jobs=1)
    assert backtested == [5, 4]
    assert sweep(config, market, jobs=1).strategy.equity.equals(resumed.strategy.equity)
    assert backtested == [5, 4]
    sweep(config, market.as_of("2022-11-30"), jobs=1)
    assert backtested == [5, 4, 5, 4]


def test_with_nothing_planted_the_best_of_200_is_luck():
    grid = {
        "strategies.own.horizon": [1, 5],
        SIGNAL: np.geomspace(0.01, 1, 10).tolist(),
        BAND: np.linspace(0, 0.9, 10).tolist(),
    }
    market = build_market(quick_tables(predictability=0))
    report = sweep_report(sweep(config_of(grid, "2022-06-01"), market, jobs=1))
    assert (report.metrics["trials"], report.metrics["best_is_beyond_luck"]) == (200, False)
    assert worded("say.best_unproven") in report.html
    assert ("<td>0.3</td>" in report.html, "0.300000" in report.html) == (True, False)
    assert {row[BAND] for row in report.metrics["leaderboard"]} > {0.1, 0.9}


def test_a_planted_signal_is_found_and_the_walk_holds_its_choices(market):
    swept = sweep(config_of({SIGNAL: [0.1, 1], BAND: [0.1, 0.5]}, "2020-01-01"), market, jobs=1)
    report = sweep_report(swept, language="zh")
    assert report.metrics["best_is_beyond_luck"]
    walk = report.findings.walk
    assert [str(day.date()) for day in walk.choices.index[:2]] == ["2021-01-04", "2021-04-01"]
    settings = swept.settings.loc[walk.choices.iloc[1]]
    alone = config_of({}, "2020-01-01", full_signal=settings[SIGNAL], band=settings[BAND])
    spring = slice("2021-04-01", "2021-06-30")
    np.testing.assert_allclose(
        walk.track.returns.loc[spring, "walk-forward"],
        daily_returns(run(alone, market, jobs=1)).loc[spring, "own"],
        atol=1e-15,
    )


def test_text_in_the_leaderboard_never_runs_as_a_formula(market, tmp_path):
    config = config_of({"strategies.own.model": ["=1+1", "basis"]})
    config = config.model_copy(update={"models": {"=1+1": {"kind": "parity"}, "basis": MODEL}})
    sweep_report(sweep(config, market, jobs=1), tmp_path)
    rows = [*csv.DictReader(io.StringIO((tmp_path / "leaderboard.csv").read_text("utf-8-sig")))]
    assert {row["strategies.own.model"] for row in rows} == {"'=1+1", "basis"}
    assert min(float(row["max_drawdown"]) for row in rows) < 0


def test_a_grids_keys_may_be_nested_or_quoted_and_its_copy_reads_back(tmp_path):
    config = load_config(EXAMPLES / "sweep.toml", {"sweep.strategies.forecast.horizon": [5]})
    assert config.sweep["strategies.forecast.horizon"] == [5]
    (tmp_path / "copy.toml").write_text(config.to_toml(), "utf-8")
    assert load_config(tmp_path / "copy.toml") == config


@pytest.mark.parametrize(
    ("grid", "message"),
    [
        ({}, r"no \[sweep\] table"),
        ({BAND: [0.1]}, "makes 1 trials"),
        ({BAND: 0.1}, "valid list"),
        ({BAND: [0.1, 0.1]}, "same value twice"),
        ({BAND: [*range(200)], SIGNAL: [*range(1, 200)]}, "39,800 trials"),
        ({BAND: [0.1, -1]}, r"with strategies.own.band = -1"),
        ({"strategies.own.bnad": [1, 2]}, "Did you mean 'band'"),
        ({"strategies.hold.holding_share": [0.5, 1]}, "name it as report.strategy"),
        ({"start": ["2022-10-10", "2022-11-01"]}, "cannot vary 'start'"),
    ],
)
def test_a_bad_grid_is_refused_before_any_data_is_read(grid, message):
    with pytest.raises(InputError, match=message):
        sweep(config_of(grid), "no-such-store")
