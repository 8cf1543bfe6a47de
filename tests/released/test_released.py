"""What users stored with a released version opens whole. `make.py` made the archive."""

import json
import re
import sys
import tarfile
from pathlib import Path

import pandas as pd
import pytest
from accounts import TABLES as RUN_TABLES
from accounts import journal_rows
from message_codes import says, worded

from basisline.cli import main
from basisline.data import Store
from basisline.data.tables import TABLES
from basisline.engine import Run
from basisline.wording import LANGUAGES, Message

BOOKED_THROUGH, NEXT, LAST = "2022-04-15", "2022-04-18", "2022-04-29"
STORE = "--store moved-store"
FEES_OF_THEN = (
    "--set rules.futures.order_fee=0 --set rules.spots.basket.stamp_duty_bp=0 "
    "--set rules.spots.basket.fee_bp=10"
)


@pytest.fixture(params=sorted(Path(__file__).parent.glob("*.tar.xz")), ids=lambda path: path.name)
def basisline(request, tmp_path, monkeypatch, capsys):
    """Runs a command among the unpacked files. It must succeed, and its JSON is returned."""
    with tarfile.open(request.param) as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)

    def call(line, status=0):
        monkeypatch.setattr(sys, "argv", ["basisline", *line.split(), "--json"])
        with pytest.raises(SystemExit) as stop:
            main()
        printed = capsys.readouterr()
        assert stop.value.code == status, printed
        return json.loads(printed.out)

    call.is_first_release = request.param.name.startswith("d7ebcf1")
    return call


def saved(folder, table):
    return pd.read_parquet(f"{folder}/{table}.parquet")


def assert_begins_with(rows, released, **tolerance):
    """Later versions may add columns and later days."""
    day = "origin" if "origin" in released else "date"
    keys = [key for key in ("strategy", "model", "subject", "horizon", day) if key in released]
    rows = rows[rows[day] <= BOOKED_THROUGH][released.columns]
    if "actual" in rows:
        rows = rows.assign(actual=rows.actual.where(rows.target_date <= BOOKED_THROUGH))
    pair = [one.sort_values(keys, kind="stable", ignore_index=True) for one in (rows, released)]
    pd.testing.assert_frame_equal(*pair, **tolerance or {"check_exact": True})


def assert_has(found, released):
    """Each released value is still there."""
    if isinstance(released, dict):
        for key, value in released.items():
            assert_has(found[key], value)
    elif isinstance(released, list):
        for pair in zip(found, released, strict=True):
            assert_has(*pair)
    else:
        assert found == released or released is None


def assert_has_notes(run, folder):
    """A note that was stored with its code may since have been reworded."""
    manifest = json.loads(Path(folder, "manifest.json").read_bytes())
    coded = [str(Message.from_json(note)) for note in manifest.get("note_messages", ())]
    assert len(run.manifest.notes) == len(manifest["notes"]) > 0
    assert [*map(str, run.manifest.notes)] == (coded or manifest["notes"])


def replayed(notices):
    """The strategies that would now trade otherwise, and the other notices."""
    found = {text: re.match(r"Replayed, the strategy '(\w+)'", text) for text in notices}
    return [name[1] for name in found.values() if name], [k for k in found if not found[k]]


def hedge_future(status):
    held = {(row["strategy"], row["instrument"]): row for row in status["positions"]}
    return held["hedge", "IF2205"]


def test_a_store_keeps_every_row_and_takes_more(basisline):
    files = json.loads(Path("moved-store/store.json").read_bytes())["tables"]
    released = {name: pd.read_parquet(f"moved-store/{file}") for name, file in files.items()}
    assert len(released) == 6
    store = Store("moved-store")
    for name, rows in released.items():
        assert_begins_with(store.table(name), rows)

    basisline(f"data import later {STORE}")
    for name, rows in released.items():
        assert_begins_with(store.table(name), rows)
    added = sum(len(pd.read_csv(path)) for path in Path("later").iterdir())
    assert sum(len(store.table(name)) for name in TABLES) == added + sum(
        map(len, released.values())
    )
    assert str(store.market().today) == LAST


@pytest.mark.parametrize("folder", ["run", "booked"])
def test_a_run_folder_opens_with_every_table_and_note(basisline, folder):
    run = Run.load(folder)
    for table in (*RUN_TABLES, "risk_free"):
        assert_begins_with(getattr(run, table), saved(folder, table))
    assert_has_notes(run, folder)


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_run_folder_gives_its_report_and_its_figures(basisline, language):
    released = json.loads(Path("run/metrics.json").read_bytes())
    found = basisline(f"report run --lang {language}")
    for strategy, figures in released["strategies"].items():
        for name in ("total_return", "max_drawdown", "sharpe"):
            assert found["strategies"][strategy][name] == pytest.approx(figures[name])
    # The first release kept its notes in English alone.
    if basisline.is_first_release or language == "en":
        assert says(Path("run/report.html").read_text("utf-8").splitlines(), "inputs.carried")


def test_a_runs_config_runs_again_and_is_compared_with_it(basisline):
    fees = FEES_OF_THEN * basisline.is_first_release
    basisline(f"run run/config.toml {STORE} {fees} --out again --jobs 1")
    again = Run.load("again")
    for table in ("fills", "positions"):
        # The buy signal now nets a sale against its bid.
        pair = (
            rows.query("strategy != 'etf'") for rows in (getattr(again, table), saved("run", table))
        )
        assert_begins_with(*pair, rtol=1e-9)
    assert set(again.forecasts.model) >= {"ridge", "sf-transformer", "combination"}
    basisline("report run booked again --out compared")
    assert Path("compared/report.html").is_file()


def test_an_account_stands_where_it_stood(basisline):
    released = json.loads(Path("status.json").read_bytes())
    assert all(released[key] for key in ("orders", "shortfalls", "rolls", "notices"))
    assert_has(basisline("paper status account --out now"), released)
    for table in RUN_TABLES:
        assert_begins_with(saved("now", table), saved("booked", table))
    assert_has_notes(Run.load("now"), "booked")
    basisline("report now --lang zh")


def test_an_account_steps_on_with_its_booked_days_unchanged(basisline):
    before, released = journal_rows(Path("account")), json.loads(Path("status.json").read_bytes())
    basisline(f"data import later {STORE}")
    step = basisline(f"paper step account {STORE} --until {NEXT} --jobs 1")
    assert (step["booked"], step["warnings"]) == ([NEXT], [])
    # Models have changed. So has the buy signal, and since the first release the fees too.
    notices = [text for text in step["notices"] if not text.startswith("The model '")]
    changed = worded("paper.code_changed", day=NEXT)
    departed = ["hedge", "etf", "own"] if basisline.is_first_release else ["etf"]
    assert replayed(notices) == (departed, [changed])
    assert basisline(f"paper step account {STORE} --until {LAST} --jobs 1")["notices"] == []

    status = basisline("paper status account --out now")
    assert status["notices"] == released["notices"] + step["notices"]
    after = journal_rows(Path("account"))
    for table in before.keys() - {"states", "tabulated", "stated_days"}:
        rows = before[table]
        assert [new[: len(old)] for old, new in zip(rows, after[table], strict=False)] == rows
    for table in RUN_TABLES:
        assert_begins_with(saved("now", table), saved("booked", table))

    needed = saved("now", "exposure").query("strategy == 'hedge'").set_index("date").cash_needed
    assert needed[:BOOKED_THROUGH].isna().all() == basisline.is_first_release
    assert (needed[NEXT:] > 0).all()

    bids = [order for order in released["orders"] if order["type"] == "auction"]
    hedging = [order for order in released["orders"] if order not in bids]
    fills = (
        saved("now", "fills").set_index("date").loc[[NEXT]].set_index(["strategy", "instrument"])
    )
    for order in hedging:
        signed = order["lots"] * {"buy": 1, "sell": -1}[order["side"]]
        assert fills.quantity[order["strategy"], order["instrument"]] == signed
    # The fund opened above the bid.
    events = saved("now", "events").query("strategy == 'etf'").set_index("date")
    assert (len(hedging), events.quantity[NEXT]) == (2, sum(bid["lots"] for bid in bids))
    # The portfolio was booked on another scale than its file's, and a hedged book hardly moves.
    assert saved("now", "equity").query("strategy == 'own'").equity.pct_change().abs().max() < 0.01


def test_an_account_takes_a_fill_and_cash_on_a_day_that_it_had_booked(basisline):
    released = json.loads(Path("status.json").read_bytes())
    future = hedge_future(released)
    basisline(f"paper fill account IF2205 -1 {future['price']} --date {BOOKED_THROUGH} --fee 50")
    basisline("paper cash account 1000")
    status = basisline("paper status account")
    told = len(released["notices"])
    assert status["notices"][:told] == released["notices"]
    assert replayed(status["notices"][told:]) == (["hedge"] * basisline.is_first_release, [])
    assert hedge_future(status)["quantity"] == future["quantity"] - 1
    old, new = ([row["equity"] for row in one["balances"]] for one in (released, status))
    assert new == pytest.approx([old[0] - 50 + 1000, *old[1:]], abs=0.005)


def test_an_account_takes_new_settings_and_the_correction_that_it_had_told_of(basisline):
    basisline("paper set account store=moved-store strategies.hedge.share=0")
    revised = basisline("paper revise account --jobs 1")
    assert [(row["kind"], row["date"]) for row in revised["figures"]] == [("rates", "2022-03-15")]
    # That was before its start.
    assert (revised["first"], revised["equity"]) == (None, [])
    basisline(f"data import later {STORE}")
    basisline("paper step account --until 2022-04-19 --jobs 1")
    held = basisline("paper status account")["positions"]
    assert [row["instrument"] for row in held if row["strategy"] == "hedge"] == ["H00300"]


@pytest.mark.parametrize("basisline", [Path(__file__).with_name("cf376c3.tar.xz")], indirect=True)
def test_a_real_book_keeps_its_days_and_its_ids_and_then_follows_its_broker(basisline):
    """It had taken a transfer of 1m for a subscription, and had replaced its last list twice."""
    released = json.loads(Path("desk.json").read_bytes())
    assert released["orders"][0]["order_id"] != "20220418-001"
    basisline("paper statement desk statements")
    del released["warnings"]
    assert_has(basisline("paper status desk"), released)
    assert basisline(f"paper step desk --until {BOOKED_THROUGH}")["orders"] == released["orders"]
    assert "cancel" in {row["action"] for row in basisline("paper history desk")["orders"]}

    basisline(f"data import later {STORE}")
    basisline(f"paper step desk --until {NEXT} --jobs 1", status=1)
    (stated,) = basisline("paper statement desk next-statement.txt")["statements"]
    step = basisline(f"paper step desk --until {NEXT} --jobs 1")
    assert replayed(step["notices"])[0] == []
    status = basisline("paper status desk --out now")
    for table in RUN_TABLES:
        assert_begins_with(saved("now", table), saved("desk-booked", table))
    assert status["cash"][0]["futures_cash"] == stated["equity"]
    assert status["balances"][0]["deposits"] == 1e6 - 15e6
    sale = saved("now", "fills").query("instrument == 'H00300'").iloc[-1]
    assert (str(sale.date.date()), -sale.quantity) == (NEXT, released["orders"][0]["lots"])
