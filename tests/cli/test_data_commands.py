import json
import re

import pandas as pd
from experiments import quick_tables
from message_codes import worded
from typer.testing import CliRunner

from basisline.cli.data_commands import app
from basisline.data import Store


def test_import_check_and_calendar(tmp_path):
    def data(*arguments):
        return CliRunner().invoke(app, [*map(str, arguments), f"--store={tmp_path / 'store'}"])

    (tmp_path / "prices.txt").write_text("Date;Close;Note\n01/03/2021;1,5;x\n03/03/2021;1,6;y\n")
    imported = data("import", tmp_path / "prices.txt", "--symbol=A", "--dates=dmy").stdout
    assert re.search(f"2 {worded('names.spot', name='A')}.*2021-03-01.*2021-03-03", imported)
    assert "the columns Note" in imported

    checked = data("check", "--json")
    assert checked.exit_code == 1
    assert json.loads(checked.stdout)["findings"][0]["days"] == ["2021-03-02"]

    (tmp_path / "closed.txt").write_text("2021-03-02\n")
    assert "2021-03-02" in data("calendar", "--holidays", tmp_path / "closed.txt").stdout
    checked = data("check")
    assert checked.exit_code == 0
    assert "if-hedge: cannot run" in checked.stdout


def test_a_named_config_that_cannot_run_fails_the_check_until_its_rows_are_vouched_for(tmp_path):
    def data(*arguments):
        return CliRunner().invoke(app, [*map(str, arguments), f"--store={tmp_path / 'store'}"])

    Store(tmp_path / "store").write(quick_tables(start="2022-03-01", end="2022-04-29"))
    (config := tmp_path / "tight.toml").write_text(
        'spot = "000300"\nproduct = "IF"\nforecast_from = 2022-04-01\n'
        "[rules.futures.limit_pct]\n2022-04-01 = 1\n"
    )
    assert data("check").exit_code == 0
    assert data("check", "ic-hedge").exit_code == 1
    checked = data("check", config)
    assert checked.exit_code == 1 and "None" not in checked.stdout
    code, day = re.search(r"(IF\d{4}) on (\S+)", checked.stdout).groups()
    assert data("vouch", code, day).exit_code != 0
    assert data("vouch", code, day, "--config", config).exit_code == 0
    assert f"{code} on {day}" not in data("check", config).stdout


def test_the_check_of_many_shares_is_short_and_shows_the_index(tmp_path):
    days = pd.bdate_range("2022-03-01", "2022-03-04")
    symbols = [*(f"{code:06}.SZ" for code in range(1, 100)), "000300"]
    rows = pd.MultiIndex.from_product([days, symbols], names=["date", "symbol"]).to_frame()
    Store(tmp_path).write({"spot": rows.reset_index(drop=True).assign(close=10.0)})
    shown = CliRunner().invoke(app, ["check", f"--store={tmp_path}"]).stdout
    series = re.findall(r"spot +(\S+) 2022-03-01", shown)
    assert len(series) == 12 and "000300" in series and " 88 more" in shown
