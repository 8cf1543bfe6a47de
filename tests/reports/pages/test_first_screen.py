"""Each kind of page opens with what its run is for."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from experiments import plain_config
from sample_pages import enhanced, forecasts, hedges, market, swept

from basisline.cli.terminal import print_report, progress_bars
from basisline.engine import run
from basisline.reports import compare, returns_tearsheet, sweep_report, tearsheet
from basisline.reports.pages.verdicts import run_answers
from basisline.reports.rendering.words import Words
from basisline.reports.statistics.episodes import cash_episodes, worst_weeks


def led_by(result, strategy):
    focus = result.config.report.model_copy(update={"strategy": strategy})
    return replace(result, config=result.config.model_copy(update={"report": focus}))


def own(table, strategy):
    return table[table["strategy"] == strategy].set_index("date")


def headlines(report):
    return {answer.question: answer.headline for answer in report.page.answers}


def titles(report):
    return [section.title for section in report.page.sections if section]


@pytest.fixture(scope="module")
def called():
    return tearsheet(led_by(hedges(), "front-month"))


def test_a_hedge_opens_with_its_cost_and_the_day_of_its_peak_of_cash(called):
    result, name = hedges(), "front-month"
    profit, margin = own(result.profit, name), own(result.equity, name)["margin"]
    holding = own(result.exposure, name)["holding_value"].shift()
    profit, holding = profit[holding > 0], holding[holding > 0]
    cost = -((profit["basis"] + profit["fees"] + profit["slippage"]) / holding).mean() * 243
    needs = {}
    for day in holding.index:
        lost = -(profit["index_move"] + profit["basis"])
        starts = holding[:day].index[-5:]
        needs[day] = max((margin[day] + lost[start:day].sum()) / holding[start] for start in starts)
    worst, told = max(needs, key=needs.get), headlines(called)
    assert f"{abs(cost):.2%} a year" in told["What did the hedge (front-month) cost?"]
    peak = f"{needs[worst]:.0%} of the holding, on {worst.date()}"
    assert told["How much cash did it need, and when?"] == peak
    assert told["Did the forecasts save anything?"] == "It used none"
    assert titles(called)[:2] == ["Hedges", "Cash and margin"]


def test_margin_calls_are_on_the_first_screen_whoever_had_them(called):
    events = own(hedges().events, "front-month").query("kind == 'margin call'")
    amounts = events["reason"].str.extract(r"([\d,]+\.\d\d)")[0].str.replace(",", "").astype(float)
    answer = called.page.answers[3]
    assert (answer.outcome, answer.headline) == ("alarm", f"Yes, on {len(events)} days")
    assert f"{Words().money(amounts.max())}, on {amounts.idxmax().date()}" in answer.lines[0]
    for lead in ("carry", "unhedged"):
        told = headlines(tearsheet(led_by(hedges(), lead)))
        assert told["Was margin called?"] == f"Yes, but not from {lead}"
    assert headlines(tearsheet(enhanced()))["Was margin called?"] == "No"


def test_a_hedge_too_small_for_one_lot_says_that_it_never_hedged():
    config = plain_config(account={"cash": 100_000}, strategies={"hedge": {"holding": "H00300"}})
    first = tearsheet(run(config, market(), jobs=1)).page.answers[0]
    assert (first.outcome, first.headline) == ("alarm", "No, it never held a future")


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


def test_the_years_add_up_to_the_whole_and_a_year_with_no_saving_is_named():
    found = tearsheet(led_by(hedges(), "carry")).findings
    costs = found.hedge_years.set_index(["strategy", "year"])["yearly_cost"]
    saved = found.saving_years.set_index("year")["cost_saved"]
    assert saved.to_dict() == pytest.approx((costs["front-month"] - costs["carry"]).to_dict())
    years = found.strategy_years.groupby("strategy")
    for name, rows in years:
        growth = (1 + rows["total_return"]).prod() - 1
        assert growth == pytest.approx(found.strategies["total_return"][name])
        paid = -found.profit.loc[name, ["fees", "slippage"]].sum()
        assert rows["trading_cost"].sum() == pytest.approx(paid)
    uneven = replace(
        found,
        savings=found.savings.assign(cost_saved=0.0142, cost_saved_low=0.01, cost_saved_high=0.02),
        saving_years=found.saving_years.assign(cost_saved=[0.05, -0.001]),
    )
    line = run_answers(uneven, Words())[0].lines[1]
    assert "saved 1.42% a year" in line and line.endswith("0.10% more in 2022.")
    even = replace(uneven, saving_years=found.saving_years.assign(cost_saved=[0.05, -0.0001]))
    assert run_answers(even, Words())[0].lines[1].endswith("nothing in 2022.")


@pytest.mark.parametrize(
    ("reach", "ending"),
    [(0.005, "cancelled out (95% interval: -0.50% to 0.50%)."), (0, "against front-month.")],
)
def test_a_mean_saving_of_nothing_keeps_its_interval(reach, ending):
    found = tearsheet(led_by(hedges(), "carry")).findings
    even = found.savings.assign(cost_saved=-1e-6, cost_saved_low=-reach, cost_saved_high=reach)
    assert run_answers(replace(found, savings=even), Words())[0].lines[1].endswith(ending)


def test_each_strategy_has_a_line_with_its_capital(called):
    assert len(called.page.roster) == 4
    assert called.page.roster[-1] == (
        "unhedged starts with 20 million yuan. It keeps 99% of equity in H00300, "
        "and the rest in cash."
    )


@pytest.mark.parametrize(
    ("yuan", "english", "chinese"),
    [
        (0, "0 yuan", "0 元"),
        (9_500.4, "9,500 yuan", "9,500 元"),
        (123_456, "123,456 yuan", "12.3 万元"),
        (-20_000_000, "-20 million yuan", "-2,000 万元"),
        (100_000_000, "100 million yuan", "1 亿元"),
        (1_234_000_000, "1,234 million yuan", "12.3 亿元"),
    ],
)
def test_money_is_in_each_languages_own_units(yuan, english, chinese):
    assert (Words("en").money(yuan), Words("zh").money(yuan)) == (english, chinese)


def test_futures_in_place_of_an_index_are_set_against_it_and_the_front_month():
    report = tearsheet(enhanced())
    first, excess = report.page.answers[0], report.metrics["enhancements"]["enhance"]["excess"]
    assert "beat the index" in first.question and f"{abs(excess):.2%}" in first.headline
    assert report.metrics["savings"]["enhance"]["against"] == "front-month"
    assert titles(report)[0] == "Futures in place of the index"


def test_a_lag_behind_the_index_has_the_sign_of_its_interval():
    found = tearsheet(enhanced()).findings
    behind = found.enhancements.assign(excess=-0.02, excess_low=-0.03, excess_high=-0.01)
    line = run_answers(replace(found, enhancements=behind), Words())[0].lines[0]
    assert line.endswith("was -2.00%. That is beyond chance (95% interval: -3.00% to -1.00%).")


def test_the_basis_comes_first_and_its_tests_share_the_level():
    report = tearsheet(forecasts())
    found = report.findings
    assert "The basis:" in next(filter(None, report.page.sections[0].content)).title
    tested = tearsheet(hedges()).findings.spot_errors.dropna(subset="p_value")
    assert (tested["family_p"] > tested["p_value"]).all() and len(tested) > 1

    def verdict(ratio, p):
        rows = found.pooled_basis.head(1).assign(subject="IF all months", mse_ratio=ratio)
        rows = rows.assign(mse_p=0.01, mse_family_p=p)
        return run_answers(replace(found, basis_errors=rows), Words())[0].headline.split(".")[0]

    told = [verdict(0.5, 0.04), verdict(0.5, 0.06), verdict(1.5, 0.04)]
    assert told == ["Basis: yes", "Basis: no edge shown", "Basis: worse"]


def test_a_loss_is_not_put_down_to_luck():
    noise = np.random.default_rng(0).normal(0, 0.01, 200)
    days = pd.bdate_range("2023-01-02", periods=200)
    values = pd.Series(np.cumprod(1 + noise - noise.mean() - 0.0002), days, name="value")
    told = [*headlines(returns_tearsheet(values)).values()]
    assert told == ["No, it lost money", "There is no gain to explain"]


def test_a_comparison_finds_the_strategy_that_differs_and_names_the_better_run():
    runs = {"full": hedges(), "half": hedges(carry_share=0.5)}
    report = compare(runs)
    growth = {name: own(one.equity, "carry")["equity"].iloc[-1] for name, one in runs.items()}
    (answer,) = report.page.answers
    assert answer.question == "In which run did carry do better?"
    assert answer.headline.startswith(max(growth, key=growth.get))
    assert [row[0] for row in report.page.brief[0].content.rows][:3] == [
        *("full: carry", "half: carry", "forecast (the same in each run)")
    ]
    assert report.page.sections[1].content[0].content.rows == [
        ["strategies.carry.share", "1", "0.5"]
    ]
    assert [*headlines(compare({"a": hedges(), "b": hedges()})).values()] == ["None"]


def test_runs_that_are_apart_by_less_than_is_shown_tie():
    equity = hedges().equity
    nudged = equity["equity"] + np.random.default_rng(0).normal(0, 20, len(equity))
    other = replace(hedges(), equity=equity.assign(equity=nudged))
    told = headlines(compare({"a": hedges(), "b": other}))
    assert told["In which run did carry do better?"] in ("a and b tie", "b and a tie")


def test_a_strategy_that_one_run_lacks_is_one_row_of_the_settings():
    blocks = compare({"a": hedges(), "b": enhanced()}).page.sections[1].content
    rows = [row for block in blocks for row in block.content.rows]
    assert [row for row in rows if row[0].startswith("strategies.carry")] == [
        ["strategies.carry", "yes", "no"]
    ]


def test_runs_without_trades_are_compared_by_their_forecasts():
    runs = {k: run(plain_config(models={k: {}}), market(), jobs=1) for k in ("drift", "parity")}
    report = compare(runs)
    errors = {k: one.spot_errors.set_index("model")["mse"][k] for k, one in report.findings.items()}
    assert report.page.answers[0].headline.startswith(f"{min(errors, key=errors.get)} had the")


def test_a_sweep_leads_with_its_leaderboard_and_says_when_all_lost():
    sweep = swept(True)
    assert {titles(sweep_report(swept(traded)))[0] for traded in (True, False)} == {"Leaderboard"}
    equity = sweep.strategy.equity
    drained = equity.mul(0.998 ** np.arange(len(equity)), axis="index")
    losing = replace(sweep, strategy=replace(sweep.strategy, equity=drained))
    assert sweep_report(losing).page.answers[0].headline == "No, even the best fell short"


def test_the_terminal_speaks_chinese(capsys, tmp_path):
    with progress_bars("zh") as progress:
        for step in ("parity: forecast", "backtest", "backtests, set 1 of 2"):
            progress(step, 1, 1)
    print_report(tearsheet(hedges(), language="zh"), tmp_path, as_json=False)
    shown = capsys.readouterr()
    text = (shown.out + shown.err).replace(str(tmp_path / "report.html"), "")
    assert "是否被追缴保证金" in text and "共 2 批" in text
    assert re.findall("[a-z]{2,}", text) == []
