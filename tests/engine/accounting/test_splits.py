"""A split changes the units, and nothing that they are worth."""

import re

import backtrader as bt
import numpy as np
import pandas as pd
import pytest
from experiments import plain_config, quick_tables

from basisline.data import ImpossibleDataError, Store, build_market, import_files
from basisline.engine import Config, audit, paper_init, paper_status, paper_step, run

DAYS = pd.to_datetime(["2023-03-01", "2023-03-02", "2023-03-03", "2023-03-06", "2023-03-07"])


def prices(*closes):
    bars = {"open": closes, "high": closes, "low": closes, "close": closes}
    return pd.DataFrame({"date": DAYS[: len(closes)], "symbol": "510210", **bars, "volume": 1e8})


def split(ratio):
    return pd.DataFrame({"date": DAYS[3:4], "symbol": "510210", "split": ratio})


def trading(strategy):
    account = {"cash": 1_000_000, "rate_pct": 0, "slippage_ticks": 0}
    settings = {"spot": "510210", "forecast_from": "2023-03-01", "refit": "month"}
    return Config(**settings, account=account, strategies={"own": strategy})


HOLD = trading({"kind": "hold", "holding": "510210"})


def test_a_whole_split_is_read_from_the_prices_and_booked(tmp_path):
    notes = import_files(prices(5, 5, 5, 1, 1.02), tmp_path).notes
    assert any(re.search(r"split\D* 5\b", note) for note in notes)
    result = run(HOLD, tmp_path, jobs=1)
    # 198,000 units at 5, for a fee of 99. Then five times as many gain 0.02.
    assert result.positions.quantity.tolist() == [198_000, 198_000, 990_000, 990_000]
    assert result.equity.equity.tolist() == pytest.approx([1e6, *[999_901] * 3, 1_019_701])
    assert len(result.fills) == 1
    errors = (result.forecasts.actual / result.forecasts.forecast - 1).dropna()
    assert errors.tolist() == pytest.approx([0, 0, 0, 0.02])
    assert result.forecasts["last"].tolist() == pytest.approx([5, 5, 5, 1, 1.02])


def test_importing_the_prices_again_finds_a_split_in_an_older_store(tmp_path):
    Store(tmp_path).write({"spot": prices(5, 5, 5, 1, 1.02)})
    with pytest.raises(ImpossibleDataError, match="510210 on 2023-03-06"):
        run(HOLD, tmp_path, jobs=1)
    import_files(prices(5, 5, 5, 1, 1.02), tmp_path)
    assert Store(tmp_path).table("splits").split.tolist() == [5]


@pytest.mark.parametrize("closes", [(2, 2, 2, 7.135, 7.2), (5, 5, 5, 1), (5, 5, 5, 1, 5)])
def test_a_jump_that_is_not_surely_a_split_is_refused(tmp_path, closes):
    with pytest.raises(ImpossibleDataError, match="510210 split"):
        import_files(prices(*closes), tmp_path)


class SellsAll(bt.Strategy):
    def next(self):
        if len(self) == 1:
            self.buy(size=1000)
        if len(self) == 2:
            self.sell(size=1000, exectype=bt.Order.Limit, price=2.1)

    def notify_trade(self, trade):
        if trade.isclosed:
            self.broker.note("", f"closed for {trade.pnl:.2f} with {self.position.size} left")


def test_odd_units_are_paid_out_and_a_waiting_order_follows_the_split(tmp_path):
    Store(tmp_path).write({"spot": prices(2, 2, 2, 7.135, 7.6), "splits": split(0.28032)})
    result = run(trading({"kind": SellsAll, "feeds": ["510210"]}), tmp_path, jobs=1)
    # 1,000 units become 280.32. The limit of 2.1 becomes 7.49, which the open of 7.6 passes.
    assert result.fills[["quantity", "price"]].to_numpy().tolist() == [[1000, 2], [-280, 7.6]]
    gain = 280 * 7.6 + 0.32 * 2 / 0.28032 - 2000
    assert result.equity.equity.iloc[-1] == pytest.approx(1e6 - 10 + gain)
    assert result.events.reason.iloc[-1] == f"closed for {gain:.2f} with 0 left"


def test_a_split_moves_no_model_strategy_account_or_audit(tmp_path):
    tables, day = quick_tables(start="2021-06-01", end="2022-06-30"), pd.Timestamp("2022-05-10")
    spot = tables["spot"].reset_index(drop=True)
    after = (spot.symbol == "510300") & (spot.date >= day)
    spot.loc[after, ["open", "high", "low", "close"]] *= 2
    merged = tables | {"spot": spot, "splits": split(0.5).assign(date=day, symbol="510300")}
    hedge = {"holding": "510300", "product": "IF", "ratio": "min-variance", "subject": "000300"}
    config = plain_config(
        spot="510300", product=None, models={"ridge": {}}, strategies={"hedge": hedge}
    )
    plain, result = (run(config, build_market(one), jobs=1) for one in (tables, merged))
    assert result.equity.equity.to_numpy() == pytest.approx(plain.equity.equity, rel=1e-5)
    moves = [(r.forecasts.forecast / r.forecasts["last"]).to_numpy() for r in (plain, result)]
    assert np.allclose(*moves)
    Store(tmp_path / "store").write(merged)
    paper_init(tmp_path / "account", config, tmp_path / "store", "2022-04-01")
    for until in ("2022-05-09", "2022-05-10", "2022-06-30"):
        assert not paper_step(tmp_path / "account", until, jobs=1).notices
    pd.testing.assert_frame_equal(paper_status(tmp_path / "account").run.equity, result.equity)
    assert audit(config.model_copy(update={"models": {}}), merged, jobs=1).passed
