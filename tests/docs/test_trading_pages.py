"""The pages on strategies, a neutral book, reports and paper trading, run as they are written."""

import json
from pathlib import Path

import pandas as pd
import pytest
from futures_broker import FuturesBroker, save_ctp
from manual import ROOT, basisline, blocks, commands, read_along, run_python
from typer.testing import CliRunner

from basisline.cli.app import app
from basisline.data import Store
from basisline.engine import Run, paper_history, paper_status

NEUTRAL, PAPER = ROOT / "docs/market-neutral.md", ROOT / "docs/paper-trading.md"
UNTRAINED = "--set=models.sf-transformer.steps=0"
SHOWN = ["instrument", "side", "effect", "lots", "type", "price"]


def test_the_first_hedge_is_short_futures_and_its_benchmark_is_not():
    read_along("docs/strategies.md")
    fills = Run.load("runs/first-hedge").fills
    assert {*fills[fills["instrument"].str.startswith("IF")]["strategy"]} == {"hedged"}


def test_the_neutral_book_goes_from_files_to_a_report_and_a_paper_account():
    """The sample files then stand in for the reader's real ones."""
    small = f"{UNTRAINED} --set=models.sf-transformer.ranking.steps=20 --set=window_days=300"
    small += " --set=forecast_from=2023-11-01"
    names = read_along(NEUTRAL, "## With real data", {"run": small})
    held = names["run"].positions.query("strategy == 'neutral' and date == date.max()")
    assert (held["quantity"] > 0).sum() == 20 and (held["quantity"] < 0).any()
    assert len(names["ranking"].attribution)

    Path("sample/market").rename("market")
    Path("sample/members.csv").rename("members.csv")
    pd.read_csv("market/spot.csv", dtype={"symbol": str}).to_parquet("prices.parquet")
    Path("market/spot.csv").unlink()
    for command in commands(NEUTRAL)[-4:]:
        added = small.split() if "csi300-neutral" in command else []
        basisline(*(word.replace("--fetch", "--until=2023-12-29") for word in command), *added)
    assert len(paper_status("my-book").sheet.orders) > 50


def test_the_page_shows_the_config_that_it_runs():
    assert blocks(NEUTRAL, "toml")[0] in (ROOT / "examples/neutral.toml").read_text("utf-8")


def test_the_page_on_reports_runs():
    tiny = " ".join(f"--set=models.combination.{one}" for one in ("trials=1", "steps=0"))
    read_along(
        "docs/reports.md", added={"demo": f"{tiny} {UNTRAINED} --set=forecast_from=2023-10-01"}
    )
    assert 'lang="zh-CN"' in Path("runs/demo/report.html").read_text("utf-8")
    for name in ("against-index", "demo-investor", "fund-report"):
        assert json.loads(Path(f"runs/{name}/metrics.json").read_text("utf-8"))
    assert len(pd.read_csv("runs/grid-sweep/leaderboard.csv")) == 6


def test_the_example_of_a_significance_test_finds_its_mean():
    names = run_python("docs/reference/statistics.md")
    assert names["low"] < 0.05 < names["high"] and names["p"] < 0.05


def test_the_practice_evenings_give_the_orders_that_the_page_shows():
    Path("held.csv").write_text(blocks(PAPER, "csv")[0])
    read_along(PAPER, "## Setting up a real account")
    first, second = (pd.read_csv(f"practice/orders/2023-11-{day}.csv") for day in (14, 15))
    shown = blocks(PAPER, "text")[0].splitlines()[-1].replace(",", "").split()
    assert shown[2:8] == [str(cell) for cell in first[SHOWN].iloc[0]]
    assert second.query("instrument == 'IF2311'")["lots"].sum() == 8
    assert "IF2312" in {*second["instrument"]}
    assert Path("practice/briefs/2023-11-15.en.html").is_file()
    assert Path("runs/practice/report.html").is_file()


def test_the_routine_of_a_real_account_works_from_an_empty_folder(files):
    """The store is written in place of its download, and a made-up broker sends the statement."""
    first, last = (str(day.date()) for day in sorted(set(files["spot"].date))[-2:])
    Store("store").write(files)
    Path("hedge.toml").write_text(blocks(PAPER, "toml")[0].replace("2024-09-01", "2022-12-01"))
    Path("held.csv").write_text(blocks(PAPER, "csv")[1].replace("IF2409,-70", "IF2303,-50"))
    Path("statements").mkdir()
    broker = FuturesBroker(files, first, 20_000_000, {"IF2303": -50})
    save_ctp(Path("statements/today.txt"), broker.settle(last, []))
    added = {"init": ["--start", first], "cash": ["--date", last]}
    routine = [command for command in commands(PAPER) if "my-hedge" in command]
    for command in routine:
        until = ["--until", last if "--fetch" in command else first] * (command[1] == "step")
        words = [word for word in command if word != "--fetch"]
        basisline(*words, *until, *added.get(command[1], []))
    assert "statement" in {command[1] for command in routine}
    status = paper_status("my-hedge")
    assert (str(status.date), status.balances["deposits"].sum()) == (last, -5_000_000)
    assert [*paper_history("my-hedge").settings["key"]] == ["strategies.hedge.cap"]


@pytest.mark.parametrize("arguments", [[], ["a", "--returns=b"], ["a", "b", "--benchmark=c"]])
def test_report_takes_runs_or_a_file_and_not_both(arguments):
    result = CliRunner().invoke(app, ["report", *arguments])
    assert (result.exit_code, "Invalid value" in result.output) == (2, True)
