from pathlib import Path

import backtrader as bt
import numpy as np
import pandas as pd
import pytest
from experiments import plain_config, quick_tables

from basisline.data import InputError, build_market
from basisline.engine import run
from basisline.engine.code.plugins import load_class

CROSS = f"{Path(__file__).parents[3] / 'examples/moving_average.py'}:MovingAverageCross"
ANALYZERS = ["TradeAnalyzer", "DrawDown", "TimeReturn", "PositionsValue", "Transactions", "SQN"]


@pytest.fixture(scope="module")
def tables():
    return quick_tables(start="2019-01-01")


def test_a_moving_average_cross_matches_stock_backtrader_on_a_plain_share(tables):
    share = tables["spot"].query("symbol == '000300'").assign(symbol="SHARE", volume=1e9)
    config = plain_config(
        product=None,
        spot="SHARE",
        forecast_from="2019-01-02",
        account={"cash": 1e6, "rate_pct": 0},
        rules={"spots": {"plain": {"prefixes": ["SHARE"], "fee_bp": 10}}},
        strategies={"cross": {"kind": CROSS, "feeds": ["SHARE"], "analyzers": ANALYZERS}},
    )
    ours = run(config, build_market({"spot": share}), jobs=1)

    cerebro = bt.Cerebro()
    cerebro.adddata(bt.feeds.PandasData(dataname=share.set_index("date")))
    cerebro.broker.setcash(1e6)
    cerebro.broker.setcommission(commission=0.001)
    cerebro.addstrategy(load_class(CROSS, bt.Strategy))
    for name in ANALYZERS:
        cerebro.addanalyzer(getattr(bt.analyzers, name), _name=name)
    theirs = cerebro.run()[0].analyzers

    fills = [row[0][:2] for row in theirs.Transactions.get_analysis().values()]
    assert len(fills) > 20
    assert ours.fills[["quantity", "price"]].to_numpy().tolist() == fills
    # We round each fee to the fen, and backtrader does not.
    equity = 1e6 * np.cumprod(1 + np.array([*theirs.TimeReturn.get_analysis().values()]))
    np.testing.assert_allclose(ours.equity.equity, equity, atol=0.005 * len(fills), rtol=0)
    analyses, trades = ours.manifest.analyses["cross"], theirs.TradeAnalyzer.get_analysis()
    assert analyses["TradeAnalyzer"]["won"]["total"] == trades.won.total
    assert analyses["TradeAnalyzer"]["pnl"]["net"]["total"] == pytest.approx(
        trades.pnl.net.total, abs=0.2
    )
    assert analyses["DrawDown"]["max"]["drawdown"] == pytest.approx(
        theirs.DrawDown.get_analysis().max.drawdown
    )
    assert analyses["SQN"]["sqn"] == pytest.approx(theirs.SQN.get_analysis().sqn, abs=1e-5)


def test_the_same_cross_runs_unchanged_on_futures_and_its_trades_add_up(tables):
    cross = {"kind": CROSS, "feeds": ["IF"], "analyzers": ["TradeAnalyzer"]}
    config = plain_config(
        forecast_from="2019-02-01", account={"rate_pct": 0}, strategies={"cross": cross}
    )
    result = run(config, build_market(tables), jobs=1)
    assert (result.fills.reason == "roll").sum() > 20
    assert set(result.fills.phase) == {"open"}
    last_flat = result.equity[~result.equity.date.isin(result.positions.date)].equity.iloc[-1]
    net = result.manifest.analyses["cross"]["TradeAnalyzer"]["pnl"]["net"]["total"]
    assert net == pytest.approx(last_flat - 1e8, abs=0.01)


def test_forecast_feeds_hold_no_outcomes_and_errors_only_once_they_mature(tables, tmp_path):
    (tmp_path / "reader.py").write_text(
        "import backtrader as bt\n"
        "class Reader(bt.Strategy):\n"
        "    def next(self):\n"
        "        assert 'actual' not in self.data1.getlinealiases()\n"
        "        self.broker.note('', repr(self.data1.error[0] / self.data1.last[0]))\n"
    )
    feed = {"model": "no-change", "subject": "000300", "horizon": 5}
    reader = {"kind": f"{tmp_path / 'reader.py'}:Reader", "feeds": ["IF"], "forecast_feeds": [feed]}
    result = run(
        plain_config(horizons=[5], strategies={"reader": reader}), build_market(tables), jobs=1
    )
    closes = tables["spot"].query("symbol == '000300' and date >= '2022-04-01'").close
    expected = closes.pct_change(5).abs().expanding(20).mean()
    np.testing.assert_allclose(pd.Series(map(float, result.events.reason)), expected)


def test_peeking_before_the_open_and_misspelt_parameters_are_refused(tmp_path):
    (tmp_path / "cheat.py").write_text(
        "import backtrader as bt\nclass Cheat(bt.Strategy):\n    def next_open(self): pass\n"
    )
    for table, message in [
        ({"kind": f"{tmp_path / 'cheat.py'}:Cheat"}, "next_open is not supported"),
        ({"kind": CROSS, "params": {"fasst": 3}}, "Did you mean 'fast'"),
        ({"kind": CROSS + "x"}, "Did you mean 'MovingAverageCross'"),
    ]:
        with pytest.raises(InputError, match=message):
            run(plain_config(strategies={"own": {**table, "feeds": ["IF"]}}))
