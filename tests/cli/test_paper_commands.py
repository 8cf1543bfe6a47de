import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from experiments import quick_tables
from message_codes import says

from basisline.cli import main
from basisline.data import Store

LEAKS = Path(__file__).parents[1] / "support/leaks.py"
CONFIG = """
spot = "000300"
product = "IF"
forecast_from = 2022-04-01

[strategies."[bold]hedge"]
kind = "hedge"
holding = "H00300"
"""


@pytest.fixture
def basisline(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "40")
    tables = quick_tables(start="2022-03-01", end="2022-04-12")
    Store("store").write({name: rows for name, rows in tables.items() if name != "options"})
    Path("own.toml").write_text(CONFIG)

    def call(line, *more):
        monkeypatch.setattr(sys, "argv", ["basisline", *line.split(), *more])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, capsys.readouterr().out

    return call


def test_an_evenings_work(basisline):
    assert basisline("paper status account")[0] == 2
    assert basisline("paper init account own.toml --start 2022-04-06")[0] == 0
    status, printed = basisline("paper step account --until 2022-04-06 --jobs 1 --json")
    holding, future, *_ = json.loads(printed)["orders"]
    assert (status, future["session"], future["side"], future["limit"]) == (
        0,
        "2022-04-07",
        "sell",
        None,
    )

    price = json.loads(basisline("carry --date 20220407 --json")[1])["contracts"][0]["close"]
    fill = f"paper fill account IF2204 -3 {price} --date 2022-04-07"
    assert [basisline(fill)[0] for _ in range(2)] == [0, 2]
    assert "[bold]hedge" in basisline("paper step account --until 2022-04-07 --jobs 1")[1]
    assert basisline("paper cash account -1000000")[0] == 0
    status, printed = basisline("paper status account --out run")
    assert all(text in printed for text in ("-1,000,000", f"{holding['lots']:,}", "Shortfall"))
    found = json.loads(basisline("paper status account --json")[1])
    assert [row["quantity"] for row in found["positions"]] == [holding["lots"], -3]
    assert basisline("report run")[0] == 0

    status, printed = basisline("paper step account --jobs 1")
    assert status == 1 and says(printed, "paper.data_ends", last="2022-04-12")


def test_a_step_loads_no_optimiser_and_no_report_library(basisline):
    basisline("paper init account own.toml")
    script = """
import sys
from basisline.cli.app import app
app("paper step account --until 2022-04-12 --jobs 1".split(), standalone_mode=False)
print([name for name in ("quantstats", "torch", "scipy.optimize") if name in sys.modules])
"""
    printed = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    assert printed.stdout.startswith("Booked 2022-04-12") and printed.stdout.endswith("[]\n")


def test_carry(basisline):
    assert "IF2209" in basisline("carry")[1]
    assert len(json.loads(basisline("carry --date 20220406 --json")[1])["contracts"]) == 4
    assert basisline("carry --product IC")[0] == 2


def test_an_audit_exits_with_1_on_a_fault(basisline):
    status, printed = basisline("audit own.toml --jobs 1 --json --out audit")
    assert (status, json.loads(printed)["passed"]) == (0, True)
    assert json.loads(Path("audit/audit.json").read_bytes()) == json.loads(printed)
    own = f"strategies.own={{kind='{LEAKS}:ReachesForTomorrow', feeds=['000300']}}"
    status, printed = basisline("audit own.toml --jobs 1 --set", own)
    assert status == 1 and "FAULT" in printed


def test_an_account_is_changed_corrected_and_taken_past_its_end(basisline):
    told = basisline("paper init account own.toml --start 2022-04-06 --set end=2022-04-08")[1]
    assert "It ends on 2022-04-08" in told
    status, told = basisline("paper step account --until 2022-04-11 --jobs 1")
    assert status == 1 and "No orders for" in told and "paper set account end=" in told
    assert basisline("paper set account share")[0] == 2
    assert "0.25" in basisline("paper set account end= strategies.[bold]hedge.share=0.25")[1]

    futures = Store("store").table("futures")
    futures.loc[(futures.date == "2022-04-07") & (futures.contract == "IF2204"), "settle"] += 1
    Store("store").write({"futures": futures})
    told = basisline("paper step account --until 2022-04-11 --jobs 1")[1]
    assert "hedge ratio 0.25" in told and "basisline paper revise account" in told
    assert "Booked again from 2022-04-07" in basisline("paper revise account --jobs 1")[1]
    assert json.loads(basisline("paper revise account --jobs 1 --json")[1])["figures"] == []
    (figure,) = json.loads(basisline("paper history account --json")[1])["figures"]
    assert (figure["name"], figure["now"] - figure["was"]) == ("IF2204", pytest.approx(1))
    assert "IF2204" in basisline("paper history account")[1]

    basisline("paper set account report.language=zh title=对冲")
    told = basisline("paper status account")[1]
    assert set(re.findall("[a-z]{3,}", told)) == {
        *("bold", "hedge", "change", "account", "orders", "csv", "briefs", "html")
    }
