from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from accounts import assert_equals_run, backtest, journal_rows, step
from experiments import cut, plain_config
from message_codes import says

from basisline.data import ImpossibleDataError, InputError
from basisline.data.funds import portfolio
from basisline.engine import paper_fill, paper_history, paper_init, paper_revise, paper_status

BOOKED, LATER = "2022-04-15", "2022-04-29"


@pytest.fixture(scope="module")
def values(tables):
    closes = tables["spot"].query("symbol == '000300'").set_index("date").close
    return (2.5 * closes / closes.iloc[0]).round(4).rename("value")


@pytest.fixture
def config(tmp_path):
    strategies = {"hedge": {"holding": "book"}}
    portfolios = {"book": str(tmp_path / "book.csv")}
    return plain_config(start="2022-04-06", portfolios=portfolios, strategies=strategies)


@pytest.fixture
def export(config, store, tmp_path):
    """Saves the file, and steps the account."""

    def export(rows, until, **options):
        rows.to_csv(tmp_path / "book.csv")
        if not (tmp_path / "account").exists():
            paper_init(tmp_path / "account", config, store)
        return step(tmp_path / "account", until, **options)

    return export


def worth(folder):
    """The holding's value, day by day."""
    return paper_status(folder / "account").run.exposure.set_index("date").holding_value


def assert_follows(folder, values, first=BOOKED, last=LATER):
    held = worth(folder)
    assert held[last] / held[first] == pytest.approx(values[last] / values[first], rel=2e-4)


def test_a_later_starting_export_changes_nothing(export, values, config, market, tmp_path):
    export(values[:BOOKED], BOOKED)
    assert export(values["2022-04-11":], LATER).notices == []
    values.to_csv(tmp_path / "book.csv")
    assert_equals_run(tmp_path / "account", backtest(config, market, LATER))


@pytest.mark.parametrize("scale", [0.4, 1.01, 3e7])
def test_an_export_on_another_scale_books_no_gain_and_is_no_revision(
    export, values, tmp_path, scale
):
    export(values[:BOOKED], BOOKED)
    assert export((scale * values["2022-04-01":]).round(4), LATER).notices == []
    assert_follows(tmp_path, values)


def test_an_account_that_holds_a_rescaled_portfolio_takes_on_the_users_scale(
    export, values, tmp_path, monkeypatch
):
    series = portfolio.Portfolio.series

    def as_once_stored(self, days):
        rows = series(self, days).rows
        names = ["open", "high", "low", "close", "volume", "last", "distribution", "split"]
        return portfolio.Series(days, rows[names].astype([(name, float) for name in names]))

    with monkeypatch.context() as patch:
        patch.setattr(portfolio.Portfolio, "series", as_once_stored)
        export(values / values.iloc[0], BOOKED)
    values.to_csv(tmp_path / "book.csv")
    before = paper_status(tmp_path / "account").balances.equity[0]
    paper_fill(tmp_path / "account", BOOKED, "book", 1_000, values[BOOKED], fee=0)
    assert paper_status(tmp_path / "account").balances.equity[0] == pytest.approx(before, abs=0.01)
    with pytest.raises(InputError, match=r"paper_step.*2022-04-18"):
        paper_fill(tmp_path / "account", "2022-04-18", "book", 100, values["2022-04-18"])
    assert export(values, LATER).notices == []
    assert_follows(tmp_path, values)
    prices = paper_status(tmp_path / "account").positions.set_index("instrument").price
    assert prices["book"] == values[LATER]


@pytest.mark.parametrize(("scale", "quantity"), [(1, 400_000), (4e5, 1)])
def test_a_fill_at_the_users_own_value_books_no_loss(export, values, tmp_path, scale, quantity):
    export(scale * values, BOOKED)
    before, held = paper_status(tmp_path / "account").balances.equity[0], worth(tmp_path)[BOOKED]
    paper_fill(tmp_path / "account", BOOKED, "book", quantity, scale * values[BOOKED], fee=0)
    assert paper_status(tmp_path / "account").balances.equity[0] == pytest.approx(before, abs=0.01)
    assert worth(tmp_path)[BOOKED] - held == pytest.approx(400_000 * values[BOOKED])


def test_a_corrected_value_is_told_and_made_good(export, values, tmp_path):
    export(values[:BOOKED].mask(values[:BOOKED].index == BOOKED, 1.01 * values), BOOKED)
    (notice,) = map(str, export(values, LATER).notices)
    assert says(notice, "paper.portfolio_revised", name="book", days=BOOKED)
    assert_follows(tmp_path, values, first="2022-04-14")


def test_a_payout_is_reinvested(export, values, tmp_path):
    export(values[:BOOKED], BOOKED)
    unit = values.mask(values.index > "2022-04-20", 0.9 * values).round(4)
    assert export(pd.DataFrame({"单位净值": unit, "复权净值": values}), LATER).notices == []
    assert_follows(tmp_path, values)


def test_an_export_with_no_booked_day_or_a_wrong_value_books_nothing(export, values, tmp_path):
    export(values[:BOOKED], BOOKED)
    with pytest.raises(InputError, match=f"{BOOKED} or earlier"):
        export(values["2022-04-18":], LATER)
    with pytest.raises(ImpossibleDataError, match=rf"line \d+ \({LATER}\)"):
        export(values.mask(values.index == LATER, values / 10)[:LATER], LATER)
    assert worth(tmp_path).index[-1] == pd.Timestamp(BOOKED)


def test_a_weekly_portfolio_that_comes_late_holds_up_no_evening(export, values, tmp_path):
    fridays = values[values.index.day_of_week == 4]
    for day in values["2022-04-06":"2022-04-25"].index:
        done = export(fridays[fridays.index < day], day.date())
        assert (done.missing, done.notices) == ([], [])
    held = worth(tmp_path)
    assert held["2022-04-25"] / held["2022-04-18"] == pytest.approx(
        fridays["2022-04-22"] / fridays[BOOKED]
    )
    (lack,) = export(fridays[:"2022-04-22"], "2022-05-31").missing
    assert str(lack) == "the portfolio 'book' (value)"


def test_a_late_value_is_estimated_from_the_books_beta_and_from_nothing_later(
    export, values, tables, tmp_path
):
    index = tables["spot"].query("symbol == '000300'").set_index("date").close
    levered = (1 + 1.5 * index.pct_change().fillna(0)).cumprod().rename("value")
    export(levered[:BOOKED], BOOKED)
    done = export(levered[:BOOKED], "2022-04-18")
    estimate = levered[BOOKED] * (1 + 1.5 * (index["2022-04-18"] / index[BOOKED] - 1))
    assert (done.missing, str(done.sheet.date)) == ([], "2022-04-18")
    status = paper_status(tmp_path / "account")
    assert status.positions.set_index("instrument").price["book"] == pytest.approx(estimate)
    (told,) = done.warnings
    assert says(told, "paper.estimated", day="2022-04-18", value=estimate)
    assert told in status.warnings and str(told) in status.run.manifest.notes
    assert export(levered[:BOOKED], "2022-04-18").warnings == [told]


@pytest.fixture(scope="module")
def noisy(values):
    return (values * np.random.default_rng(0).normal(1, 0.002, len(values)).cumprod()).round(4)


@pytest.mark.parametrize("lag", [1, 2])
def test_values_that_always_come_late_end_as_if_they_had_come_on_time(
    export, noisy, config, market, tmp_path, lag
):
    for day in noisy["2022-04-06":"2022-04-14"].index:
        done = export(noisy[:day][:-lag], day.date())
        assert (done.missing, done.notices, done.booked) == ([], [], [day.date()])
    done = export(noisy, "2022-04-14")
    assert [told.code for told in done.warnings] == ["paper.value_came"] * (1 + lag)
    assert export(noisy, "2022-04-14").warnings == done.warnings
    run = paper_status(tmp_path / "account").run
    prices = run.positions.query("instrument == 'book'").set_index("date").price
    assert prices.tolist() == noisy["2022-04-07":"2022-04-14"].tolist()
    assert run.fills.query("instrument == 'book'").price.iloc[0] == noisy["2022-04-07"]
    on_time = backtest(config, market, "2022-04-14").equity.equity
    assert run.equity.equity.tolist() == pytest.approx(on_time.tolist(), rel=5e-4)
    figures = paper_history(tmp_path / "account").figures
    assert figures.now.tolist() == noisy[:"2022-04-14"][-6 - lag :].tolist()
    assert (figures.was != figures.now).all()


@pytest.mark.parametrize("kind", ["payout", "scale", "short"])
def test_late_values_follow_a_payout_a_new_scale_and_a_short_export(export, noisy, tmp_path, kind):
    export(noisy[:BOOKED], BOOKED)
    unit = noisy.mask(noisy.index > "2022-04-18", 0.9 * noisy).round(4)
    for known, day in pairwise(noisy[BOOKED:"2022-04-22"].index):
        rows = {
            "payout": pd.DataFrame({"单位净值": unit, "复权净值": noisy})[:known],
            "scale": noisy[:known] * (3 if day.day > 19 else 1),
            "short": noisy[:known][-3:],
        }[kind]
        done = export(rows, day.date())
        assert (done.missing, done.notices) == ([], [])
    for day in ("2022-04-19", "2022-04-20", "2022-04-21"):
        assert_follows(tmp_path, noisy, last=day)
    price = paper_status(tmp_path / "account").positions.set_index("instrument").price["book"]
    assert price == pytest.approx(pd.DataFrame(rows).iloc[-1, 0], rel=0.04)


def test_a_late_value_replaces_no_orders_once_their_session_is_over(
    export, noisy, tables, tmp_path
):
    export(noisy[:"2022-04-14"], BOOKED)
    before = journal_rows(tmp_path / "account")
    done = export(noisy[:BOOKED], "2022-04-18", data=cut(tables, BOOKED))
    assert done.missing and journal_rows(tmp_path / "account") == before


def test_a_daily_value_that_is_three_sessions_late_is_waited_for(export, values):
    export(values[:BOOKED], BOOKED)
    done = export(values[:BOOKED], "2022-04-20")
    assert (done.booked, [*map(str, done.missing)]) == ([], ["the portfolio 'book' (value)"])


@pytest.mark.parametrize("scale", [1, 3])
def test_a_corrected_value_is_taken_up(export, values, config, market, tmp_path, scale):
    wrong = values.mask(values.index == "2022-04-12", 1.01 * values)
    export(wrong[:BOOKED], BOOKED)
    (scale * values).to_csv(tmp_path / "book.csv")
    (figure,) = paper_revise(tmp_path / "account", jobs=1).figures.itertuples()
    assert (figure.was, figure.now) == pytest.approx((wrong["2022-04-12"], values["2022-04-12"]))
    assert export(scale * values, "2022-04-18").notices == []
    assert_follows(tmp_path, values, "2022-04-11", "2022-04-12")
