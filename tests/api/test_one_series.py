"""A run, its signals and a paper account from one series, with no store."""

import datetime as dt
import json
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from message_codes import says
from typer.testing import CliRunner

import basisline as bl
from basisline.cli.app import app
from basisline.data import build_market
from basisline.engine import paper_init, paper_status, paper_step

SMALL = {
    "forecast_from": dt.date(2018, 12, 3),
    "refit": "month",
    "models.sf-transformer.steps": 0,
    **{f"models.combination.{k}": v for k, v in {"trials": 1, "window": 32, "steps": 0}.items()},
}
SET_SMALL = ["--jobs=1", *(f"--set={key}={value}" for key, value in SMALL.items())]
# With no forecast and no margin, it bids the last close.
BID = {"kind": "buy-signal", "instrument": "X", "model": "no-change", "errors": 0}
PLAIN = {
    "spot": "X",
    "forecast_from": "2018-08-01",
    "start": "2018-11-01",
    "account": {"cash": 1_000_000},
}


def plain(prices, **settings):
    return bl.run(bl.Config(**PLAIN | settings), prices, jobs=1)


def test_a_file_runs_with_no_config_and_prints_one_that_gives_the_same(
    prices, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    prices.to_csv("SPY.csv")
    output = CliRunner().invoke(app, ["run", "SPY.csv", *SET_SMALL], catch_exceptions=False).stdout
    printed = output[: output.index("\n", output.index("holding = "))]
    assert tomllib.loads(printed)["spot"] == "SPY"
    Path("again.toml").write_text(printed)
    first, again = bl.Run.load("runs/SPY"), bl.run("again.toml", jobs=1)
    pd.testing.assert_frame_equal(first.equity, again.equity)
    assert set(first.forecasts.model) >= {"sf-transformer", "combination"}
    assert says(first.manifest.warnings, "available.zero_rate") and not first.equity.interest.any()
    notes = {note.code: note for note in first.manifest.note_messages}
    assert "futures" in str(notes["available.note"])
    told = json.loads(CliRunner().invoke(app, ["signal", "again.toml", "--json"]).stdout)
    assert (told["date"], told["session"]) == ("2018-12-31", "2019-01-02")


@pytest.mark.parametrize(
    ("sessions", "refit", "first"),
    [(252, "month", "2018-11-01"), (700, "quarter", "2017-10-02"), (5031, "year", "2014-01-02")],
)
def test_the_start_leaves_history_to_learn_from(sessions, refit, first):
    from arch.data import sp500

    config = bl.load_config(sp500.load().Close.tail(sessions))
    assert (config.refit, str(config.forecast_from)) == (refit, first)


def test_too_few_prices_or_several_symbols_are_refused_by_name(prices):
    with pytest.raises(bl.InputError, match="150"):
        bl.load_config(prices.tail(150))
    with pytest.raises(bl.InputError, match="7 days"):
        bl.load_config(prices[::5])
    two = {"AAA": prices, "BBB": prices.Close}
    with pytest.raises(bl.InputError, match="AAA, BBB"):
        bl.load_config(two)
    assert bl.load_config(two, {"spot": "BBB"}).strategies["signal"]["instrument"] == "BBB"


def test_no_row_is_lost_to_another_markets_calendar(prices):
    every_day = pd.Series(
        prices.Close.to_numpy(), pd.date_range(end="2018-12-31", periods=len(prices))
    )
    for closes in (prices.Close, every_day):
        origins = plain(closes).forecasts.origin
        assert [*origins] == [*closes["2018-08":].index]
    rows = pd.DataFrame({"date": prices.index, "symbol": "X", "close": prices.Close.to_numpy()})
    assert len(build_market({"spot": rows}).days) == len(prices)
    with pytest.raises(bl.InputError, match="XSHG"):
        plain(prices, market="XSHG")


def test_a_volume_of_zero_on_days_that_moved_stops_no_trade(prices):
    held = {"hold": {"holding": "X"}}
    pd.testing.assert_frame_equal(
        plain(prices.assign(Volume=0), strategies=held).fills, plain(prices, strategies=held).fills
    )


def test_on_closes_alone_the_buy_signal_buys_a_close_at_or_below_its_bid(prices):
    closes = prices.Close
    fills = plain(closes, strategies={"bid": BID}).fills
    bought = fills[fills.quantity > 0].set_index("date")
    assert len(bought) > 5 and (closes.diff()[bought.index] <= 0).all()
    np.testing.assert_allclose(bought.price, closes[bought.index], atol=0.011)
    assert (fills.quantity < 0).any()


def test_the_signal_is_what_the_backtest_does_on_the_next_session(prices):
    strategies = {"bid": BID, "hold": {"holding": "X"}}
    whole = plain(prices[:"2018-11-12"], strategies=strategies)
    for day, session in (("2018-11-02", "2018-11-05"), ("2018-11-07", "2018-11-08")):
        signals = plain(prices[:day], strategies=strategies).signals()
        assert (str(signals.date), str(signals.session)) == (day, session)
        assert signals.forecasts.forecast.item() == pytest.approx(prices.Close[day])
    # The 8th opened below the close of the 7th, so the bid was filled.
    held = whole.positions[whole.positions.date == session].set_index("strategy").quantity
    assert signals.positions.set_index("strategy").target.to_dict() == held.to_dict()
    assert signals.positions.held[0] == 0 < signals.positions.target[0]


@pytest.mark.parametrize("holiday", [[], ["2018-03-07", "2018-11-07"]], ids=["XNYS", "own dates"])
def test_a_paper_account_follows_a_growing_file_as_the_backtest_does(prices, tmp_path, holiday):
    if holiday:
        prices = prices.set_axis(pd.bdate_range(end="2018-12-31", periods=len(prices))).drop(
            holiday
        )
    file, account = tmp_path / "prices.csv", tmp_path / "account"
    config = bl.Config(**PLAIN, prices=file, strategies={"bid": BID})
    prices[:"2018-11-01"].to_csv(file)
    paper_init(account, config)
    for day in ("2018-11-01", "2018-11-06", "2018-11-13"):
        prices[:day].to_csv(file)
        paper_step(account, until=day, jobs=1)
    fills = paper_status(account).run.fills
    assert len(fills) > 1
    pd.testing.assert_frame_equal(fills, bl.run(config, jobs=1).fills)


def test_the_bundled_sp500_needs_no_store(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = bl.run(bl.load_config("sp500-signal", SMALL | {"window_days": 250}), jobs=1)
    assert result.forecasts["last"].iloc[-1] == pytest.approx(2506.85)
    assert len(repr(result)) < 250 and "buy-and-hold" in result._repr_html_()
    assert {*result.summary().index} == {*result.config.strategies}
    assert result.plot().axes and result.tearsheet("spx") and Path("spx/report.html").is_file()
