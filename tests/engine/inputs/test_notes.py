"""What a run and a paper account tell reaches a Chinese reader in Chinese."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from accounts import HEDGE, changed, step
from experiments import SMALL_COMBINATION, plain_config, quick_tables
from message_codes import says, worded

from basisline.data import Store, build_market
from basisline.data.exchange.calendar import shanghai_calendar
from basisline.data.funds.net_values import read_net_values
from basisline.engine import Run, paper_cash, paper_fill, paper_init, paper_status, run
from basisline.models import MODELS

NAMES = r"book\.csv|book|hedge|combination|[oi]tm-\w+|atm|exchange_calendars|basisline data.*"


class Chatty(MODELS["drift"]):
    def remarks(self, details):
        return ["as {typed}"]


@pytest.fixture(scope="module")
def tables():
    return quick_tables(start="2021-06-01", end="2022-04-29")


def codes_in_chinese(messages):
    for message in messages:
        assert not re.search("[a-z]{2}", re.sub(NAMES, "", message.text("zh"))), message
    return {message.code for message in messages}


def test_a_runs_notes_and_warnings(tables, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    index = tables["spot"].query("symbol == '000300'").set_index("date")["close"]
    (1e4 * index).rename("单位净值").to_csv("book.csv")
    tables = changed(tables, "rates", "date == '2022-04-07'", rate_pct=np.nan)
    tables = changed(tables, "spot", "date >= '2022-04-28' and symbol == '510300'", close=np.nan)
    calendar = replace(shanghai_calendar(), published_through=np.datetime64("2022-04-30"))
    market = build_market(tables | {"distributions": tables["distributions"][:0]}, calendar)
    holdings = {name: {"kind": "hold", "holding": name} for name in ("book", "000300", "510300")}
    models = {"combination": SMALL_COMBINATION}
    config = plain_config(portfolios={"book": "book.csv"}, models=models, strategies=holdings)
    run(config, market, "run", jobs=1)

    manifest = Run.load("run").manifest
    assert codes_in_chinese(manifest.note_messages) == {
        *("inputs.provisional", "funds.with_units", "inputs.carried", "names.about")
    }
    assert codes_in_chinese(manifest.warning_messages) == {
        *("funds.payouts_unknown", "inputs.ends_early"),
        *("inputs.price_index", "inputs.no_distributions"),
    }
    read_as = worded("funds.read_as_value", file="book.csv", column="单位净值")
    assert manifest.notes[1] == worded("funds.with_units", note=read_as, units=10_000_000)


def test_a_plug_ins_remark_stays_as_typed(tables):
    config = plain_config(models={"own": {"kind": Chatty}})
    (note,) = run(config, build_market(tables), jobs=1).manifest.note_messages
    assert (str(note), note.text("zh")) == ("own: as {typed}", "own\uff1aas {typed}")


def test_a_doubt_about_a_fund_that_is_taken_at_its_word(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    days = pd.DatetimeIndex(shanghai_calendar().between("2022-03-01", "2022-04-29"), name="date")
    values = pd.Series(np.resize([1.0, 1.001], len(days)), days, name="净值")
    values.where(days != "2022-03-15", 1.5).to_csv("book.csv")
    told = read_net_values(Path("book.csv"), unit="value")
    assert codes_in_chinese(told.warnings) == {"names.about", "funds.sharp_move"}
    assert says(told.warnings[0], "funds.line", file="book.csv", line=12, day="2022-03-15")
    assert says(told.warnings[0], "funds.spike", column="净值", move=0.499)


def test_all_that_a_paper_account_tells(tables, tmp_path):
    Store(tmp_path / "store").write(tables)
    account = tmp_path / "account"
    paper_init(account, plain_config(strategies={"hedge": HEDGE}), tmp_path / "store", "2022-04-06")
    step(account, "2022-04-08")
    paper_cash(account, 1e6)
    paper_cash(account, 1e6, "2022-04-12")
    paper_fill(account, "2022-04-12", "IF2204", 0)
    revised = changed(tables, "rates", "'2022-04-06' <= date <= '2022-04-07'", rate_pct=2)
    blanks = dict.fromkeys(("open", "high", "low", "close", "settle"), np.nan)
    blanks |= dict.fromkeys(("volume", "open_interest"), np.nan)
    done = step(
        account, "2022-04-11", changed(revised, "futures", "date == '2022-04-11'", **blanks)
    )

    assert codes_in_chinese(done.missing) == {"paper.lacks"}
    status = paper_status(account)
    assert status.notices == done.notices
    assert "2 days from 2022-04-06 to 2022-04-07" in str(done.notices[0])
    assert codes_in_chinese([*status.warnings, *status.run.manifest.note_messages]) == {
        *("paper.waiting_real_fills", "paper.waiting_deposits", "paper.evenings"),
        *("paper.store_revised", "paper.per_first_stake", "chat.lacks"),
    }
