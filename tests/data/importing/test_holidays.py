"""A user's list of closed days, as people write it."""

import datetime as dt

import pytest

from basisline.data import InputError, Store, set_calendar

DAY = dt.date(2028, 1, 24)


@pytest.fixture
def listed(tmp_path):
    def listed(text):
        (tmp_path / "days.txt").write_text(text, "utf-8")
        set_calendar(tmp_path / "store", holidays=tmp_path / "days.txt")
        settings = Store(tmp_path / "store").calendar_settings()
        return settings.closed, settings.open

    return listed


@pytest.mark.parametrize("separator", [" ", ",", ", ", "\t"])
@pytest.mark.parametrize(
    "remark",
    [
        "Spring Festival",
        "Spring Festival, not open",
        "NOT OPEN",
        "won't be open",
        "春节 不开市",
        "不 开市",
        "休市",
        "春节休市 1月31日 开市",
        "closed (reopens 31 Jan)",
        "closed, open on Monday",
        "Spring Festival, reopens 2028-01-31",
    ],
)
def test_a_remark_that_denies_opening_closes_the_day(listed, separator, remark):
    assert listed(f"2028-01-24{separator}{remark}\n") == ((DAY,), ())


@pytest.mark.parametrize(
    "text",
    [
        "2028-01-24 open",
        "2028-01-24,Open,make-up day",
        "2028-01-24 make-up day, open",
        "2028-01-24 open # not a holiday",
        ",date,state\n0,2028-01-24,open",
        "2028年1月24日 照常开市",
        "2028-01-24 不休市",
    ],
)
def test_a_plain_open_opens_the_day(listed, text):
    assert listed(text) == ((), (DAY,))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no dates"),
        ("\ufeff\r\n", "no dates"),
        ("date,name\n", "no dates"),
        ("# none this year\n", "no dates"),
        ("2028-01-25 open again on Monday", "does not make clear"),
        ("2028-01-25 Festival, banks open late", "does not make clear"),
        ("2028-01-25 open: no", "does not make clear"),
        ("2028-01-25 节后开市", "does not make clear"),
        ("2028-01-25 reopens", "does not make clear"),
        ("2028-01-25 2028-01-26 not open", "own line"),
        ("2028-01-25 open 2028-01-26 open", "own line"),
        ("calendar_date,is_trading_day\n2028-01-25,1", "full calendar"),
        ("2028-01", "whole date"),
    ],
)
def test_an_empty_or_unclear_file_is_refused_and_the_list_kept(listed, tmp_path, text, message):
    listed("2028-01-24")
    with pytest.raises(InputError, match=message):
        listed(text)
    assert Store(tmp_path / "store").calendar_settings().closed == (DAY,)


def test_the_list_is_emptied_only_when_asked(listed, tmp_path):
    listed("2028-01-24\n2028-01-29 open")
    set_calendar(tmp_path / "store", through=dt.date(2028, 12, 31))
    set_calendar(tmp_path / "store", clear_holidays=True)
    settings = Store(tmp_path / "store").calendar_settings()
    assert (settings.closed, settings.open, settings.through) == ((), (), None)
