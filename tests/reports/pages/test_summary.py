"""What a run's summary holds, on the page, in a notebook and in a terminal."""

import csv
import io
import re
from dataclasses import replace
from html import unescape

import pandas as pd
import pytest
from message_codes import says
from rich.cells import cell_len
from sample_pages import PAGES, hedges, led_by, signalled

from basisline.cli.terminal import print_report, progress_bars
from basisline.data import Message
from basisline.reports import tearsheet
from basisline.reports.rendering.glossary import Glossary
from basisline.reports.rendering.words import Words
from basisline.reports.statistics.episodes import cash_episodes, worst_weeks
from basisline.wording import LANGUAGES, catalogue


@pytest.fixture(scope="module")
def report():
    return tearsheet(led_by(hedges(), "carry"))


def test_the_leading_strategy_is_drawn_last_and_thickest(report):
    everyone = next(one for one in report.page.tabs[0].content if hasattr(one.content, "traces"))
    for chart, count in ((report.page.chart.content, 2), (everyone.content, 4)):
        *others, last = chart.traces
        assert (last["of"], len(chart.traces)) == ("carry", count)
        assert last["line"]["width"] > max(trace["line"]["width"] for trace in others)


def test_errors_stand_beside_the_returns_of_the_same_year():
    rows = (
        signalled()
        .forecasts.query("model == 'drift' and subject == '000300'")
        .dropna(subset="actual")
    )
    rows = rows[rows["target_date"].dt.year == 2022]
    ratio = ((rows.forecast - rows.actual) ** 2).sum() / ((rows["last"] - rows.actual) ** 2).sum()
    equity = signalled().equity.query("strategy == 'signal'").set_index("date")["equity"]
    fan, table = (one.content for one in tearsheet(signalled()).page.sections[0].content[2:4])
    year, gain, *_, shown = table.rows[-1]
    assert [year, gain, shown] == [
        "2022",
        f"{equity.iloc[-1] / equity['2021'].iloc[-1] - 1:.1%}",
        f"{ratio:.3f}",
    ]
    assert [trace["name"] for trace in fan.traces[-2:]] == [Words().heading("forecast"), "CSI 300"]
    assert sum("fill" in trace for trace in fan.traces) == 2


def test_a_zero_stays_beside_its_interval():
    rows = pd.DataFrame({"model": ["a"], "ic": 0.0, "rank_ic": 0.0})
    rows = rows.assign(rank_ic_low=-0.04, rank_ic_high=0.04)
    table = Words().table(rows, "model", "ic", "rank_ic", "rank_ic_interval", rank_ic_interval="")
    assert table.headings[1:] == [Words().heading("rank_ic"), ""]


def test_a_column_of_zeros_is_left_out_and_a_tiny_p_value_is_not():
    rows = pd.DataFrame(
        {"fees": [0, -0.2], "interest": [0, 5], "alpha_p": 0.0, "beta": None}, ["a", "b"]
    )
    table = Words().table(rows.rename_axis("strategy"), "strategy", *rows.columns)
    assert table.rows == [["a", "0", "<0.001"], ["b", "5", "<0.001"]]


@pytest.mark.parametrize(
    ("amount", "currency", "english", "chinese"),
    [
        (0, "CNY", "0 yuan", "0 元"),
        (9_500.4, "CNY", "9,500 yuan", "9,500 元"),
        (123_456, "CNY", "123,456 yuan", "12.3 万元"),
        (-20_000_000, "USD", "-20 million dollars", "-2,000 万美元"),
        (1_234_000_000, "CNY", "1,234 million yuan", "12.3 亿元"),
        (5e6, "EUR", "5 million EUR", "500 万EUR"),
    ],
)
def test_money_is_in_the_markets_currency_and_the_languages_units(
    amount, currency, english, chinese
):
    assert [Words(k, currency).money(amount) for k in ("en", "zh")] == [english, chinese]


def test_chinese_tables_count_in_ten_thousands_and_name_the_index():
    table = Words("zh").table(pd.DataFrame({"margin": [1_234_567]}), "margin")
    assert table.rows == [["123.5"]] and "万元" in table.headings[0]
    page = tearsheet(hedges(), language="zh").page
    assert "沪深300" in page.description[0] and "00300" not in "".join(
        [*page.description, *page.verdicts]
    )
    headings = [*catalogue("zh")["columns"].values(), *catalogue("zh")["titles"].values()]
    assert [text for text in headings if re.search(r"[^\0-\x7f] [^\0-\x7f]", text)] == []


@pytest.mark.parametrize("language", LANGUAGES)
def test_each_key_figure_and_each_column_of_the_comparison_has_a_definition(language):
    glossary = Glossary(language)
    for kind in ("run", "signal", "enhanced"):
        page = PAGES[kind](language).page
        labels = [figure.label for group in page.figures.values() for figure in group]
        labels += [
            k for one in page.sections[0].content[-2:] if one for k in one.content.headings[1:]
        ]
        assert [k for k in labels if not any(meaning for _, meaning in glossary.split(k))] == []


def test_downloads_follow_the_pages_language():
    def fills(language):
        (file,) = (k for k in PAGES["run"](language).page.downloads if k.name == "fills.csv")
        return [*csv.DictReader(io.StringIO(file.csv.decode("utf-8-sig")))]

    english, chinese = fills("en"), fills("zh")
    first = Message.from_json(hedges().fills["message"].iloc[0])
    assert [*english[0]] == hedges().fills.columns.drop("message").tolist()
    assert not any(heading.isascii() for heading in chinese[0])
    assert (english[0]["reason"], chinese[0]["原因"]) == (first.text(), first.text("zh"))
    assert len(english) == len(chinese) == len(hedges().fills)


def test_a_notebook_gets_the_summary_with_its_charts_and_no_script(report):
    inline = unescape(report._repr_html_())
    assert len(inline) < 200_000 and "<script" not in inline and inline.count("<svg") == 3
    assert report.page.answers[0].headline in unescape(inline)
    growth = report.plot().axes[0].lines[-1].get_ydata()
    assert growth[-1] == pytest.approx(
        report.findings.strategies["total_return"]["carry"], abs=1e-6
    )


@pytest.mark.parametrize("language", LANGUAGES)
def test_the_terminal_takes_thirty_rows_however_many_notes_there_are(
    language, capsys, monkeypatch, tmp_path
):
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.chdir(tmp_path)
    notes = {"note_messages": [Message.given(f"note {n}") for n in range(40)]}
    noted = replace(hedges(), manifest=hedges().manifest.model_copy(update=notes))
    report = tearsheet(noted, language=language)
    print_report(report, tmp_path.relative_to(tmp_path), as_json=False)
    lines = capsys.readouterr().out.splitlines()
    assert 27 < sum(max(-(-cell_len(line) // 80), 1) for line in lines) <= 30
    assert all(
        any(text in line for line in lines) for text in report.page.warnings + report.page.verdicts
    )
    assert any(f"{report.summary()['cagr'].iloc[0]:.1%}" in line for line in lines[-12:])


def test_the_terminal_speaks_chinese(capsys, tmp_path):
    with progress_bars("zh") as progress:
        for step in ("parity: forecast", "backtest", "backtests, set 1 of 2"):
            progress(step, 1, 1)
    print_report(PAGES["run"]("zh"), tmp_path, as_json=False)
    shown = capsys.readouterr()
    text = (shown.out + shown.err).replace(str(tmp_path / "report.html"), "")
    assert Words("zh")("risk_question") in text and "共 2 批" in text
    assert re.findall("[a-z]{2,}", text) == []


def test_each_strategy_is_described_from_its_settings(report):
    roster = report.page.roster
    assert [*roster] == [*hedges().config.strategies]
    assert says(roster["front-month"], "say.does_hedge", holding_share=0.88)
    assert says(roster["carry"], "say.futures_on", indices="CSI 300", products="IF")
    assert tearsheet(hedges(), description=" Ours,\n<b> ").page.description[0] == "Ours, <b>"


def test_the_years_add_up_to_the_whole(report):
    found = report.findings
    costs = found.hedge_years.set_index(["strategy", "year"])["yearly_cost"]
    saved = found.saving_years.set_index("year")["cost_saved"]
    assert saved.to_dict() == pytest.approx((costs["front-month"] - costs["carry"]).to_dict())
    for name, rows in found.strategy_years.groupby("strategy"):
        growth = (1 + rows["total_return"]).prod() - 1
        assert growth == pytest.approx(found.strategies["total_return"][name])
        paid = -found.profit.loc[name, ["fees", "slippage"]].sum()
        assert rows["trading_cost"].sum() == pytest.approx(paid)


def test_an_episode_is_listed_once_however_many_of_its_days_were_bad():
    days = pd.DataFrame({"cash_weekly": 0.0}, pd.date_range("2024-01-01", "2024-12-31"))
    bad = {"2024-09-27": 0.35, "2024-09-30": 0.3, "2024-10-08": 0.33, "2024-02-08": 0.2}
    days.loc[pd.to_datetime([*bad]), "cash_weekly"] = [*bad.values()]
    listed = cash_episodes({"hedge": days.assign(margin=7, losses_weekly=2)})
    assert listed["date"].dt.strftime("%m-%d").tolist() == ["09-27", "02-08"]
    assert listed[["cash_share", "cash_amount"]].to_numpy().tolist() == [[0.35, 9], [0.2, 9]]


def test_the_worst_weeks_may_span_a_weekend():
    days = pd.DataFrame({"period_return": 0.0001}, pd.bdate_range("2024-01-01", "2024-04-03"))
    losses = {"2024-01-12": -0.02, "2024-01-15": -0.01, "2024-04-01": -0.025}
    days.loc["2024-01-16":"2024-01-18"] = 0.0002
    days.loc[pd.to_datetime([*losses]), "period_return"] = [*losses.values()]
    weeks = worst_weeks(days.assign(holding_return=0.0, book_cost=0.0))["week_return"]
    assert weeks.rename(lambda day: f"{day:%m-%d}").to_dict() == pytest.approx(
        {"01-15": -0.0297, "04-01": -0.0246}
    )
