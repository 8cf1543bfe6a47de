import csv
import io

import numpy as np
import pandas as pd
import pytest

from basisline.cli.terminal import print_table
from basisline.data.exchange.spec import load_spec
from basisline.data.table_formats import as_csv, as_json, as_text, in_time_zone


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@A1", "\t=1", " =1", "\u3000=1"])
def test_no_cell_and_no_heading_runs_as_a_formula(text):
    content = as_csv(pd.DataFrame({text: [text, "对冲", ""], "lots": [-1, 0, 1]}))
    assert content.startswith(b"\xef\xbb\xbf")
    assert [*csv.reader(io.StringIO(content.decode("utf-8-sig")))] == [
        [f"'{text}", "lots"],
        [f"'{text}", "-1"],
        ["对冲", "0"],
        ["", "1"],
    ]


def test_json_has_days_times_and_nulls():
    moment = pd.to_datetime(["2024-01-31 15:20:01"])
    table = pd.DataFrame({"date": moment.normalize(), "written_at": moment, "limit": np.nan})
    for market, offset in (("XSHG", "+08:00"), ("XNYS", "-05:00")):
        assert as_json(in_time_zone(table, load_spec(market))) == [
            {"date": "2024-01-31", "written_at": f"2024-01-31T15:20:01{offset}", "limit": None}
        ]


def test_a_narrow_terminal_cuts_no_figure(monkeypatch, capsys):
    monkeypatch.setenv("COLUMNS", "12")
    table = pd.DataFrame({"name": ["front-month"], "equity": 123_456_789.4, "fee": np.nan})
    columns = {"name": ("Name", ""), "equity": ("Equity", ",.0f"), "fee": ("Fee", ".2f")}
    print_table("Balances", as_text(table, columns, "n/a"))
    assert capsys.readouterr().out.splitlines()[-1].split() == ["front-month", "123,456,789", "n/a"]
