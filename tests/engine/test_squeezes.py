"""The two squeezes of 2024, by hand: on made-up prices of the same shape, and on the real ones."""

import shutil

import pandas as pd
import pytest
from experiments import plain_config
from message_codes import worded
from plain_ledger import assert_reconciles
from scenario import bar, tiny_market, trade

from basisline.data import Store, import_files
from basisline.data.tables import TABLES
from basisline.engine import run
from basisline.strategies import Hedge

HOLDING = "H00905"
MATCH, RAISE = worded("cash.match_call"), worded("cash.raise_cash")


def made_up(start, contract, bars, **settings):
    """100m, with IC at 200 yuan a point and 12% margin. The holding is at the future's close."""
    closes = [one["close"] for one in bars]
    market = tiny_market({HOLDING: [{"close": c} for c in closes], contract: bars}, start, closes)
    plan = Hedge.parse(dict(holding=HOLDING, product="IC", subject="000905", **settings))
    records = trade(plan, market, cash=1e8, kind="hedge")
    fills = [(f"{f.date:%m-%d}", f.phase, f.quantity, f.price, f.fee) for f in records.fills]
    pots = {
        f"{row.date:%m-%d}": tuple(
            round(x, 2) for x in (row.share_cash, row.futures_cash, row.margin)
        )
        for row in records.equity
    }
    return fills, pots, [(f"{e.date:%m-%d}", e.kind, e.quantity) for e in records.events]


def test_february_the_sale_before_the_holiday_arrives_after_it():
    bars = [bar(price) for price in (4000, 4000, 4300, 4600, 4800, 4800)]
    fills, pots, events = made_up(
        "2024-02-02", "IC2403", bars, holding_share=0.76, rebalance_band=0.1
    )
    # With no history, it allows for a limit move: 10% and 12% of 110% are 23.2% of the futures.
    assert fills[:2] == [
        ("02-05", "close", 19_000, 4000, 38_000),
        ("02-05", "close", -95, 4000, 1753),
    ]
    # On the 6th, 95 lots lose 5.7m. They need 23.2% of 81.7m, which is 18.95m, and 18.26m is left.
    assert pots["02-06"] == (0, 23_960_247 - 5_700_000, 9_804_000)
    # So it goes back to 76% of 99,960,247, which is 17,667 units and 88 lots.
    assert fills[2:4] == [
        ("02-07", "close", -1333, 4600, 6131.8),
        ("02-07", "close", 7, 4600, 149.12),
    ]
    assert pots["02-07"] == (6_131_800 - 6131.8, 12_560_097.88, 9_715_200)
    # 88 lots need 18.78m, and it has 18.69m. It sells again, to 16,514 units and 83 lots.
    assert fills[4:] == [
        ("02-08", "close", -1153, 4800, 5534.4),
        ("02-08", "close", 5, 4800, 111.4),
    ]
    # The futures account has the proceeds of the 7th, and has lost 3.52m more.
    assert pots["02-08"] == (5_528_865.6, 15_165_654.68, 9_561_600)
    assert pots["02-19"] == (0, 20_694_520.28, 9_561_600)
    assert events == []


def test_september_the_legs_wait_together_and_the_call_cuts_futures_at_the_limit():
    opened_up = bar(6534, 6300, low=6050)
    bars = [bar(5000), bar(5000), bar(5400), bar(5600, 5940), opened_up]
    fills, pots, events = made_up(
        "2024-09-25", "IC2412", bars, holding_share=0.76, raise_cash=False
    )
    assert fills[:2] == [
        ("09-26", "close", 15_200, 5000, 38_000),
        ("09-26", "close", -76, 5000, 1752),
    ]
    # On the 30th it wants to sell shares and buy 6 lots, but the future closes at its limit.
    assert events[:3] == [
        ("09-30", "refused", -1132),
        ("09-30", "refused", 6),
        ("09-30", "margin call", 0),
    ]
    # 76 lots have lost 940 points, or 14,288,000.
    assert pots["09-30"] == (0, 23_960_248 - 14_288_000, 10_834_560)
    # The call of 1,162,312 and a tenth of the margin are 2,245,768, and a lot frees 142,560.
    # The 16 lots are bought at the limit, which the price then leaves. The shares follow: 16 in 76.
    assert fills[2:] == [
        ("10-08", "open", 16, 6534, 481.9),
        ("10-08", "close", -3200, 6300, 20_160),
    ]
    lost = 200 * (16 * (6534 - 5940) + 60 * (6300 - 5940))
    assert pots["10-08"] == (20_139_840, 9_672_248 - lost - 481.9, 9_072_000)


@pytest.fixture(scope="module")
def store(real_data, real_store, tmp_path_factory):
    store = Store(shutil.copytree(real_store.folder, tmp_path_factory.mktemp("2024") / "store"))
    import_files([real_data / "market-2024"], store.folder)
    return store


class Real:
    """The CSI 1000 hedged with IM, at 200 yuan a point and 14% margin, against the plain ledger."""

    def __init__(self, store, start, end, **settings):
        tables = {name: store.table(name) for name in TABLES if name != "options"}
        config = plain_config(
            **{"spot": "000852", "product": "IM", "forecast_from": "2022-08-01"},
            **{"start": start, "end": end, "account": {"kind": "hedge", "rate_pct": 0}},
            strategies={"hedge": {"holding": "H00852", **settings}},
        )
        self.run = run(config, store.folder, jobs=1)
        assert_reconciles(self.run, tables)
        self.nights = self.run.equity.merge(self.run.exposure).set_index("date")
        self.bars = tables["futures"].set_index(["contract", "date"]).sort_index()

    def on(self, table, day):
        rows = getattr(self.run, table)
        return [*rows[rows.date == day].itertuples()]

    def is_neutral(self):
        """To within the band and the basis, on every night."""
        nights = self.nights.iloc[1:]
        return (-nights.futures_value / nights.holding_value).between(0.96, 1.04).all()


def test_the_real_february_is_ridden_out_on_cash_raised_before_the_holiday(store):
    real = Real(store, "2024-01-22", "2024-02-21")
    assert real.is_neutral() and real.run.events.empty
    decided, eve, after = (real.nights.loc[f"2024-02-{day}"] for day in ("07", "08", "19"))
    assert decided.cash < decided.cash_needed
    sale, purchase = real.on("fills", "2024-02-08")
    assert sale.reason == RAISE
    assert eve.share_cash == pytest.approx(-sale.quantity * sale.price * (1 - 0.001), abs=0.005)
    was, now = real.bars.settle["IM2403"][["2024-02-07", "2024-02-08"]]
    lots = round(-decided.futures_value / was / 200)
    lost = 200 * (lots * (now - was) + purchase.quantity * (purchase.price - now)) + purchase.fee
    assert eve.futures_cash == pytest.approx(decided.cash - lost, abs=0.005)
    assert after.futures_cash > eve.futures_cash + eve.share_cash > eve.futures_cash > eve.margin


def test_the_real_september_cuts_a_thin_hedge_at_the_limit_and_leaves_it_neutral(store):
    real = Real(store, "2024-09-19", "2024-10-11", holding_share=0.8)
    eve, bars = real.nights.loc["2024-09-30"], real.bars.loc["IM2410"]
    assert real.is_neutral() and not real.on("fills", "2024-09-30")
    told = [(event.instrument, event.kind) for event in real.on("events", "2024-09-30")]
    assert told == [("H00852", "refused"), ("IM2410", "refused"), ("", "margin call")]

    settle = bars.settle[pd.Timestamp("2024-09-30")]
    held, lot_margin = round(-eve.futures_value / settle / 200), 200 * settle * 0.14
    cut, sale = real.on("fills", "2024-10-08")
    assert cut.quantity == -((eve.cash - 1.1 * held * lot_margin) // lot_margin)
    assert cut.price == pytest.approx(settle * 1.1 // 0.2 * 0.2)
    assert bars.low[pd.Timestamp("2024-10-08")] < 0.93 * cut.price
    units = real.on("positions", "2024-09-30")[0].quantity
    assert (sale.reason, sale.quantity) == (
        MATCH,
        pytest.approx(-units * cut.quantity / held, abs=1),
    )


def test_the_real_september_forces_no_trade_on_the_usual_reserve(store):
    real = Real(store, "2024-09-19", "2024-10-11")
    assert real.is_neutral() and set(real.run.events.kind) == {"refused"}
    assert (real.nights.cash_overrun > 0).any()
