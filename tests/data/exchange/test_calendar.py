import numpy as np
import pytest

from basisline.data import InputError
from basisline.data.exchange.calendar import shanghai_calendar as calendar
from basisline.data.exchange.contracts import contract_code, expiry_of, listed_months, month_of

day = np.datetime64


@pytest.mark.parametrize(
    ("contract", "expiry"),
    [
        ("IF2212", "2022-12-16"),
        ("IF2110", "2021-10-15"),
        ("IF1302", "2013-02-18"),
        ("IF1309", "2013-09-23"),
        ("IF1502", "2015-02-25"),
        ("IC1609", "2016-09-19"),
        ("IH1802", "2018-02-22"),
        ("IM2402", "2024-02-19"),
        ("IF2606", "2026-06-22"),
    ],
)
def test_expiry_is_the_third_friday_or_the_next_session(contract, expiry):
    assert expiry_of(month_of(contract), calendar()) == day(expiry)


@pytest.mark.parametrize(
    ("today", "months"),
    [
        ("2023-08-18", ["2308", "2309", "2312", "2403"]),
        ("2023-08-21", ["2309", "2310", "2312", "2403"]),
        ("2024-01-22", ["2402", "2403", "2406", "2409"]),
    ],
)
def test_four_months_are_listed(today, months):
    assert [contract_code("", month) for month in listed_months(day(today), calendar())] == months


def test_sessions_skip_holidays_and_working_weekends():
    assert calendar().shift(day("2021-09-30"), 1) == day("2021-10-08")
    assert calendar().shift(day("2021-10-08"), 1) == day("2021-10-11")
    assert calendar().count(day("2021-09-30"), day("2021-10-11")) == 2


def test_quarters_start_on_their_first_session():
    starts = calendar().period_starts("quarter")
    in_2021 = starts[starts.astype("datetime64[Y]") == day("2021")]
    assert [str(start) for start in in_2021] == [
        "2021-01-04",
        "2021-04-01",
        "2021-07-01",
        "2021-10-08",
    ]


def test_weekdays_stand_in_past_the_published_calendar_but_not_for_ever():
    assert calendar().shift(calendar().published_through, 243) > calendar().published_through
    with pytest.raises(InputError, match="calendar ends"):
        calendar().shift(day("2099-01-01"), 1)


def test_real_contracts_end_on_their_computed_expiry(real_market):
    for product in ("IF", "IH", "IC"):
        rows = real_market.futures(product)
        expired = rows[rows["expiry"] <= real_market.today]
        last_days = dict(zip(expired["contract"], expired["date"], strict=True))
        assert last_days == dict(zip(expired["contract"], expired["expiry"], strict=True))
