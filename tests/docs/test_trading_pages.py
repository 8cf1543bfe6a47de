"""The pages on strategies, reports and paper trading, run as they are written."""

from pathlib import Path

import pandas as pd
import pytest
from manual import ROOT, blocks, commands, follow
from typer.testing import CliRunner

from basisline.cli.app import app
from basisline.data import Store


def test_the_commands_for_a_first_run_reports_and_sweeps_work_in_order(files):
    follow("README.md", "docs/configuration.md", "docs/report.md", "docs/sweeps.md")
    assert 'lang="zh-CN"' in Path("runs/hedge/report.html").read_text("utf-8")
    assert "<td>signal: buy-and-hold" in Path("runs/both/report.html").read_text("utf-8")
    assert "<td>index" in Path("runs/fund-report/report.html").read_text("utf-8")
    assert len(pd.read_csv("runs/sweep-sweep/leaderboard.csv")) == 8


def test_the_routine_works_from_an_empty_folder(files):
    """The store is imported in place of its download, and the last day's value is late."""
    page, days = ROOT / "docs/routine.md", sorted(set(files["spot"].date))
    Store("store").write(files)
    pd.read_csv("fund.csv")[:-1].to_csv("fund.csv", index=False)
    Path("hedge.toml").write_text(blocks(page, "toml")[0].replace("2024-09-01", "2022-12-01"))
    Path("held.csv").write_text(blocks(page, "csv")[0].replace("IF2409", "IF2303"))
    added = {"init": ["--start", str(days[-3].date())], "step": ["--until", str(days[-1].date())]}
    for command in commands(page):
        if command[1] not in ("fetch", "statement"):
            words = [word for word in command if word != "--fetch"] + added.get(command[1], [])
            result = CliRunner().invoke(app, words)
            assert result.exit_code == 0, (command, result.exception, result.output)
    told = Path("runs/my-hedge/report.html").read_text("utf-8")
    assert "It is estimated at" in told and "strategies.hedge.cap was 0.5" in told


@pytest.mark.parametrize("arguments", [[], ["a", "--returns=b"], ["a", "b", "--benchmark=c"]])
def test_report_takes_runs_or_a_file_and_not_both(arguments):
    result = CliRunner().invoke(app, ["report", *arguments])
    assert (result.exit_code, "Invalid value" in result.output) == (2, True)
