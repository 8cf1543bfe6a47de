"""Encodings, and dates that name only a month. All figures here are made up."""

import pandas as pd
import pytest

from basisline.data import InputError, Store, import_files
from basisline.data.files import decoded
from basisline.data.reading.columns import parse_column, read_table
from basisline.data.tables import TABLES
from basisline.engine import load_config


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "gb18030", "utf-16"])
@pytest.mark.parametrize("title", ["\u03b1策略", "Noë 策略", "沪深300增强"])
def test_a_config_keeps_its_title_in_any_encoding(tmp_path, title, encoding):
    path = tmp_path / "c.toml"
    path.write_text(f'title = "{title}"\nspot = "000300"\nforecast_from = 2023-01-03\n', encoding)
    assert load_config(path).title == title


def test_valid_utf8_is_read_as_utf8_whatever_else_it_could_be():
    for code in range(0x80, 0xD800, 37):
        text = f"No{chr(code)},1"
        assert decoded("f", text.encode()) == text


@pytest.mark.parametrize("raw", [b"", b"\xef\xbb\xbf", b"\xff\xfe"])
def test_an_empty_file_is_empty_text(raw, caplog):
    assert decoded("f", raw) == ""
    assert not caplog.records


@pytest.mark.parametrize(
    "raw", ["Noë,1".encode("cp1252"), "date,close".encode("utf-16le"), bytes(range(256))]
)
def test_no_other_encoding_is_guessed(raw):
    with pytest.raises(InputError, match="Save it as UTF-8"):
        decoded("f", raw)


def dates_of(path, heading, *dates):
    path.write_text(f"{heading},return\n" + "".join(f"{date},0.01\n" for date in dates), "utf-8")
    return parse_column(path, read_table(path).cells("date"), TABLES["spot"]).tolist()


@pytest.mark.parametrize("heading", ["month", "date", "月份"])
@pytest.mark.parametrize(
    "months",
    [
        ("2023-10", "2024-02"),
        ("2023/10", "2024/2"),
        ("2023年10月", "2024年02月份"),
        ("202310", "202402"),
        ("2023M10", "2024M02"),
        ("Oct-23", "Feb-24"),
        ("October 2023", "Feb 2024"),
        ("10/2023", "2/2024"),
    ],
)
def test_a_month_stands_for_its_last_day(tmp_path, heading, months):
    expected = [pd.Timestamp("2023-10-31"), pd.Timestamp("2024-02-29")]
    assert dates_of(tmp_path / "f.csv", heading, *months) == expected


@pytest.mark.parametrize(
    "dates",
    [
        ("2023-01-30", "2023-01"),
        ("2023.1", "2023.11"),
        ("201201", "201202"),
        ("2023-12", "2023-13"),
    ],
)
def test_what_may_not_be_a_month_is_refused(tmp_path, dates):
    with pytest.raises(InputError, match="must be a date"):
        dates_of(tmp_path / "f.csv", "date", *dates)


@pytest.mark.parametrize("measure", ["close", "cash"])
def test_prices_and_payments_need_their_day(tmp_path, measure):
    frame = pd.DataFrame({"date": ["2023-01", "2023-02"], measure: [4.0, 4.1]})
    with pytest.raises(InputError, match=r"'2023-01'.*whole date"):
        import_files(frame, tmp_path, symbol="510300")


def test_a_monthly_yield_is_dated_when_its_month_ends(tmp_path):
    import_files(pd.DataFrame({"month": ["2023-01"], "yield_pct": [2.5]}), tmp_path, "000300")
    assert Store(tmp_path).table("dividend_yields")["date"].tolist() == [pd.Timestamp("2023-01-31")]


def test_a_month_as_a_subheading_is_not_a_row(tmp_path):
    path = tmp_path / "f.csv"
    path.write_text("date,close\n2023年1月\n2023-01-31,40\n2023年2月\n2023-02-01,41\n", "utf-8")
    import_files(path, tmp_path / "store", "000300")
    assert Store(tmp_path / "store").table("spot")["close"].tolist() == [40, 41]
