"""A correction leaves the books as if the figure had been right, and the record as it was."""

import subprocess
import sys

import pytest
from accounts import (
    HEDGE,
    assert_equals_run,
    assert_only_grew,
    backtest,
    changed,
    held,
    journal_rows,
    step,
)
from experiments import plain_config, quick_tables

from basisline.data import ImpossibleDataError, Store, build_market
from basisline.engine import paper_fill, paper_history, paper_init, paper_revise, paper_status

TYPO, LAST = "2022-04-08", "2022-04-12"


def mistyped(tables, symbol="H00300", day=TYPO, factor=1.004):
    where = f"date == '{day}' and symbol == '{symbol}'"
    close = tables["spot"].astype({"date": str}).query(where).close.item()
    bar = dict.fromkeys(("open", "high", "low", "close"), round(close * factor, 2))
    return changed(tables, "spot", where, **bar), close


def test_the_later_days_are_booked_again_and_the_first_figures_stay(
    account, tables, hedge_config, market
):
    wrong, right = mistyped(tables)
    step(account, LAST, wrong)
    (notice,) = step(account, LAST).notices
    before, first = journal_rows(account), paper_status(account)
    done = paper_revise(account, jobs=1)

    close = done.figures.query("name == 'H00300' and field == 'close'").squeeze()
    assert (str(done.first), close.was, close.now) == (TYPO, round(right * 1.004, 2), right)
    assert done.equity.change.tolist() == pytest.approx(
        [held(account)["H00300"] * (right - close.was)]
    )
    assert_equals_run(account, backtest(hedge_config, market, LAST))
    assert_only_grew(before, journal_rows(account))
    assert notice in first.notices and notice not in paper_status(account).notices
    history = paper_history(account)
    assert history.figures.drop(columns="written_at").was.equals(done.figures.was)
    assert history.equity.was.item() == first.run.equity.set_index("date").equity[TYPO]

    after = journal_rows(account)
    assert paper_revise(account, jobs=1).figures.empty and journal_rows(account) == after
    assert step(account, "2022-04-20").notices == []
    assert_equals_run(account, backtest(hedge_config, market, "2022-04-20"))


def test_the_last_evening_is_forecast_and_decided_again(
    store, tables, hedge_config, market, tmp_path
):
    paper_init(tmp_path, hedge_config, store)
    first = step(tmp_path, "2022-04-06", mistyped(tables, day="2022-04-06", factor=1.01)[0])
    now = paper_revise(tmp_path, jobs=1).sheet
    orders = paper_history(tmp_path).orders.groupby("version").lots.agg(list)
    assert orders["first"] == first.sheet.orders.lots.tolist() != orders["now"]
    assert orders["now"] == now.orders.lots.tolist()
    step(tmp_path, LAST)
    assert_equals_run(tmp_path, backtest(hedge_config, market, LAST))


def test_models_forget_a_wrong_price_and_their_forecasts_stay_as_given(tmp_path):
    tables = quick_tables(start="2021-03-01", end="2022-04-15")
    Store(store := tmp_path / "store").write(tables)
    market = build_market(tables)
    dates = {"start": "2022-03-29", "forecast_from": "2022-03-29", "refit": "month"}
    config = plain_config(**dates, models={"ridge": {}}, strategies={"h": HEDGE})
    paper_init(tmp_path, config, store)
    wrong, right = mistyped(tables, "000300", "2022-03-30")
    step(tmp_path, "2022-04-07", wrong)
    given = paper_status(tmp_path).run.forecasts
    paper_revise(tmp_path, jobs=1)
    assert step(tmp_path, LAST).notices == []
    key = ["model", "subject", "horizon", "origin"]
    runs = paper_status(tmp_path).run, backtest(config, market, LAST)
    now, clean, given = (
        rows.set_index(key).sort_index() for rows in (runs[0].forecasts, runs[1].forecasts, given)
    )
    since, earlier = "origin >= '2022-04-07'", "origin < '2022-04-07'"
    assert now.query(since).equals(clean.query(since))
    assert now.query(earlier).forecast.equals(given.query(earlier).forecast)
    assert not now.forecast.equals(clean.forecast)
    assert now.actual.equals(clean.actual) and right in now.actual.values


def test_a_corrected_settlement_keeps_the_real_fills(account, tables):
    where = f"date == '{TYPO}' and contract == 'IF2204'"
    settle = tables["futures"].astype({"date": str}).query(where).settle.item()
    step(account, TYPO, changed(tables, "futures", where, settle=settle + 1))
    paper_fill(account, TYPO, "IF2204", -2, settle, fee=50)
    lots, fills = held(account)["IF2204"], paper_status(account).run.fills
    done = paper_revise(account, jobs=1)
    assert done.figures[["name", "field"]].to_numpy().tolist() == [["IF2204", "settle"]]
    assert done.equity.change.item() == -lots * 300
    assert paper_status(account).run.fills.equals(fills)


def test_a_store_that_lacks_rows_or_has_a_false_one_changes_nothing(account, tables):
    before = journal_rows(account)
    fewer = {name: rows[rows["date"] != "2022-04-06"] for name, rows in tables.items()}
    fewer["dividend_yields"] = tables["dividend_yields"]
    assert paper_revise(account, build_market(fewer), jobs=1).figures.empty
    with pytest.raises(ImpossibleDataError):
        paper_revise(account, build_market(mistyped(tables, day="2022-04-06", factor=10)[0]))
    assert journal_rows(account) == before


@pytest.mark.parametrize("moment", ["Journal.commit", "orders.remove_stale"])
def test_a_killed_revision_is_whole_or_absent(account, tables, hedge_config, market, moment):
    step(account, LAST, mistyped(tables)[0])
    script = f"""
import os
from basisline.engine.paper import orders
from basisline.engine.paper.amending import revise
from basisline.engine.paper.journal.database import Journal
{moment} = lambda *_: os._exit(9)
revise.paper_revise({str(account)!r}, jobs=1)
"""
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 9
    assert paper_revise(account, jobs=1).figures.empty == (moment != "Journal.commit")
    assert not paper_history(account).figures.duplicated(["date", "name", "field"]).any()
    assert_equals_run(account, backtest(hedge_config, market, LAST))
