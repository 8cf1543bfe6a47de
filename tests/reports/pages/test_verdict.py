"""A run's verdict: whether it made money, whether the model helped, and its main risk."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from experiments import plain_config
from message_codes import says
from sample_pages import enhanced, forecasts, hedges, led_by, market, neutral, signalled

from basisline.engine import run
from basisline.reports import returns_tearsheet, tearsheet
from basisline.reports.pages.forecast_verdict import forecast_answer, leak_warnings
from basisline.reports.pages.verdicts import profit_answer, run_profit_answer, strategy_answer
from basisline.reports.rendering.words import Words
from basisline.reports.statistics.summary import between
from basisline.strategies.config import LINEAR_DECAY


def rows_of(table, strategy):
    return table[table["strategy"] == strategy].set_index("date")


@pytest.fixture(scope="module")
def called():
    return tearsheet(led_by(hedges(), "front-month"))


@pytest.fixture(scope="module")
def carry():
    return tearsheet(led_by(hedges(), "carry"))


def test_a_hedges_verdict_has_its_cost_and_its_peak_of_cash(called):
    result, name = hedges(), "front-month"
    profit, margin = rows_of(result.profit, name), rows_of(result.equity, name)["margin"]
    holding = rows_of(result.exposure, name)["holding_value"].shift()
    profit, holding = profit[holding > 0], holding[holding > 0]
    cost = -((profit["basis"] + profit["fees"] + profit["slippage"]) / holding).mean() * 243
    lost, needs = -(profit["index_move"] + profit["basis"]), {}
    for day in holding.index:
        starts = holding[:day].index[-5:]
        needs[day] = max((margin[day] + lost[start:day].sum()) / holding[start] for start in starts)
    worst, (money, model, risk) = max(needs, key=needs.get), called.page.answers
    assert f"{abs(cost):.1%}" in money.lines[0]
    assert f"{needs[worst]:.0%}" in risk.lines[0] and str(worst.date()) in risk.lines[0]
    equity = rows_of(result.equity, name)["equity"]
    assert f"{(1 - equity / equity.cummax()).max():.1%}" in risk.lines[0]
    assert model.codes[0] == "not_used"
    account, hedge = called.page.figures.values()
    assert [hedge[0].value, hedge[-1].value] == [f"{cost:.2%}", f"{needs[worst]:.0%}"]
    assert account[2].context == f"t = {called.findings.strategies['alpha_t'][name]:.1f}"


def test_a_margin_call_is_the_main_risk_and_anothers_is_in_the_table(called, carry):
    events = rows_of(hedges().events, "front-month").query("kind == 'margin call'")
    amounts = events["reason"].str.extract(r"([\d,]+\.\d\d)")[0].str.replace(",", "").astype(float)
    risk = called.page.answers[2]
    assert (risk.outcome, risk.codes[0]) == ("alarm", "margin_call")
    assert Words().money(amounts.max()) in risk.lines[0] and f" {len(events)} " in risk.lines[0]
    assert carry.page.answers[2].codes == ["cash_for_margin", "cash_peak", "no_call"]
    assert carry.summary()["margin_calls"]["front-month"] == len(events)


def test_every_hedge_has_its_mean_ratio_and_its_worst_week(carry):
    for name, row in carry.findings.hedges.iterrows():
        held, profit = rows_of(hedges().exposure, name), rows_of(hedges().profit, name)
        before = held["holding_value"].shift()
        gains = (profit.drop(columns=["strategy", "interest"]).sum(axis=1) / before)[before > 0]
        weeks = [gains[day - pd.Timedelta(days=6) : day].sum() for day in gains.index]
        ratios = (-held["futures_value"] / held["holding_value"])[before > 0]
        assert [row["worst_week"], row["hedge_ratio"]] == pytest.approx([min(weeks), ratios.mean()])
    table = carry.page.sections[0].content[-1].content
    assert {Words().heading(k) for k in ("worst_week", "hedge_ratio")} < {*table.headings}


def test_a_hedges_return_is_set_against_having_no_hedge(carry):
    equity = rows_of(hedges().equity, "unhedged")["equity"]
    cagr = (equity.iloc[-1] / equity.iloc[0]) ** (243 / (len(equity) - 1)) - 1
    theirs = Words()("result_lost" if cagr < 0 else "result_made", size=f"{abs(cagr):.1%}")
    assert Words()("against", benchmark="unhedged", theirs=theirs) in carry.page.answers[0].lines[0]


def test_what_a_choice_of_contract_saved_is_not_called_a_return(carry):
    gains = pd.DataFrame({"strategy": ["carry"], "control": LINEAR_DECAY, "saving": 0.03})
    gains = gains.assign(cost_saved=-0.002, cost_saved_p=0.2)
    (line,) = forecast_answer(replace(carry.findings, forecast_gains=gains), Words()).lines
    assert "-0.20" in line and says(line, "say.base_carry")


@pytest.mark.parametrize("made", [hedges, signalled, enhanced, neutral])
@pytest.mark.parametrize("days", [1, 2, 3])
def test_an_account_has_a_page_from_its_first_day(made, days):
    dates = made().equity["date"].unique()
    report = tearsheet(between(made(), dates[0], dates[days - 1]))
    assert (report.page.answers[0].codes[0] == "no_return") == (days == 1)
    assert report.page.answers[0].headline in report.html
    assert report.page.answers[0].codes[0] != "gain_without_alpha"
    if days > 1:
        assert report.page.words.heading("cagr") not in report.page.brief[0].content.headings


def test_a_universes_model_is_credited_with_its_selection_after_costs():
    report = tearsheet(neutral())
    days = report.findings.ranking.daily_attribution["neutral"]
    gain = (days["selection"] + days["trading_costs"]).mean() * 243
    assert f"{100 * gain:+.1f} " in report.page.answers[1].lines[0]
    assert report.page.answers[2].codes[:2] == ["a_drawdown", "fell"]
    assert '"fill": "tonexty"' in report.html


def test_a_hedge_too_small_for_one_lot_says_that_it_never_hedged():
    config = plain_config(account={"cash": 100_000}, strategies={"hedge": {"holding": "H00300"}})
    first = tearsheet(run(config, market(), jobs=1)).page.answers[0]
    assert (first.outcome, first.codes[0]) == ("alarm", "never_hedged")


@pytest.mark.parametrize(
    ("saved", "p", "clauses"),
    [
        (0.0142, 0.01, ["hedge_cheaper", "significant"]),
        (-0.0142, 0.2, ["hedge_costlier", "not_significant"]),
        (0.0142, np.nan, ["hedge_cheaper", "untested"]),
    ],
)
def test_a_saving_has_its_size_its_side_and_its_test(carry, saved, p, clauses):
    savings = carry.findings.savings.assign(cost_saved=saved, cost_saved_p=p)
    answer = run_profit_answer(replace(carry.findings, savings=savings), "carry", Words())
    assert answer.codes[-2:] == clauses and " 1.4 " in answer.lines[0]


def test_futures_in_place_of_an_index_are_set_against_it_and_the_front_month():
    report = tearsheet(enhanced())
    excess, first = report.metrics["enhancements"]["enhance"]["excess"], report.page.answers[0]
    assert ("beat_index" if excess > 0 else "lagged_index") in first.codes
    assert f" {abs(100 * excess):.1f} " in first.lines[0]
    assert report.metrics["savings"]["enhance"]["against"] == "front-month"


@pytest.mark.parametrize(
    ("share", "codes"),
    [(1.2, ["only_interest", "made", "all_interest"]), (0.6, ["gain", "made", "mostly_interest"])],
)
def test_a_gain_that_is_interest_is_called_so(share, codes):
    found = tearsheet(signalled()).findings
    gained = found.strategies.assign(cagr=0.013, sharpe=0.1, alpha=0.01, alpha_p=0.01)
    profit = found.profit.assign(total=100.0, interest=100 * share)
    answer = run_profit_answer(replace(found, strategies=gained, profit=profit), "signal", Words())
    assert answer.codes[:3] == codes


def test_a_signals_forecasts_are_judged_against_the_same_rule_on_a_random_walk():
    result = signalled()
    report, equity = tearsheet(result), rows_of(result.equity, "signal")["equity"]
    twin = result.controls.query("strategy == 'signal'")["equity"]
    assert twin.tolist() == rows_of(result.equity, "no-change-signal")["equity"].tolist()
    assert twin.tolist() != equity.tolist()

    def trading_return(name):
        profit = rows_of(result.profit, name).drop(columns=["strategy", "interest"]).sum(axis=1)
        return (profit / rows_of(result.equity, name)["equity"].shift()).mean() * 243

    gain = trading_return("signal") - trading_return("no-change-signal")
    assert report.findings.forecast_gains["saving"].tolist() == pytest.approx([gain])
    assert f"{100 * gain:+.2f}" in report.page.answers[1].lines[0]


@pytest.mark.parametrize(
    ("gain", "p", "outcome", "effect"),
    [
        (0.02, 0.04, "better", "effect_better"),
        (0.02, 0.06, "unproven", "effect_unproven"),
        (-0.02, 0.04, "worse", "effect_worse"),
        (1e-6, 0.04, "unproven", "effect_none"),
        (np.nan, np.nan, "unknown", "effect_unmeasured"),
    ],
)
def test_the_model_helped_only_if_it_changed_the_money_significantly(gain, p, outcome, effect):
    found = tearsheet(signalled()).findings
    gains = found.forecast_gains.assign(saving=gain, saving_p=p)
    answer = forecast_answer(replace(found, forecast_gains=gains), Words())
    assert (answer.outcome, answer.codes[-1]) == (outcome, effect)


def test_the_basis_is_predicted_only_if_both_baselines_are_beaten_among_all_tests(carry):
    found = tearsheet(forecasts()).findings
    tested = carry.findings.spot_errors.dropna(subset="p_value")
    assert (tested["family_p"] > tested["p_value"]).all() and len(tested) > 1

    def skill(ratio, p):
        rows = found.pooled_basis.head(1).assign(subject="IF all months", mse_p=0.01)
        rows = rows.assign(mse_ratio=0.5, mse_family_p=0.01)
        rows = rows.assign(linear_decay_ratio=ratio, linear_decay_family_p=p)
        errors = found.errors.assign(family_p=0.5)
        return forecast_answer(replace(found, basis_errors=rows, errors=errors), Words()).codes[1]

    assert skill(0.5, 0.04) == "skill_basis" not in (skill(0.5, 0.06), skill(1.5, 0.04))


def test_a_large_gain_on_real_prices_is_warned_of(carry):
    found = replace(
        carry.findings, errors=carry.findings.errors.assign(mse_ratio=0.8, family_p=0.01)
    )
    for is_synthetic in (True, False):
        manifest = found.run.manifest.model_copy(update={"synthetic": is_synthetic})
        warnings = leak_warnings(replace(found, run=replace(found.run, manifest=manifest)), Words())
        assert bool(warnings) != is_synthetic


@pytest.mark.parametrize(
    ("cagr", "sharpe", "alpha", "p", "headline", "beat_it"),
    [
        (0.09, 1, 0.04, 0.01, "gain", "better"),
        (0.09, 1, 0.04, 0.2, "gain_without_alpha", "unproven"),
        (0.03, 1, 0.01, 0.01, "gain", "unproven"),
        (0.09, 1, -0.04, 0.01, "gain_without_alpha", "worse"),
        (0.01, -0.1, 0.01, 0.2, "gain_below_cash", "unproven"),
        (-0.035, -1, 0.01, 0.01, "loss", "unproven"),
        (-0.01, -1, -0.01, 0.2, "loss", "unproven"),
    ],
)
def test_a_loss_is_called_one_and_beating_a_benchmark_takes_return_and_alpha(
    cagr, sharpe, alpha, p, headline, beat_it
):
    figures = pd.DataFrame({"cagr": [cagr, 0.05], "shared_cagr": [cagr, 0.05]}, ["lead", "hold"])
    figures = figures.assign(alpha=alpha, alpha_p=p, sharpe=sharpe, total_return=cagr)
    figures = figures.assign(alpha_from_dividends=np.nan, years=2)
    codes = profit_answer(figures, "lead", "hold", Words()).codes
    assert (codes[0], "below_cash" in codes) == (headline, cagr > 0 > sharpe)
    if cagr < 0 and p < 0.05:
        worse = figures.assign(cagr=[cagr, -0.05])
        assert profit_answer(worse, "lead", "hold", Words()).codes[0] == "loss_with_alpha"
    assert strategy_answer(figures, "lead", "hold", Words()).outcome == beat_it


def test_a_files_main_risk_is_its_deepest_drawdown():
    values = pd.Series([1, 1.1, 0.99, 1.2, 0.9, 1.0], pd.bdate_range("2023-01-02", periods=6))
    money, risk = returns_tearsheet(values.rename("value")).page.answers
    assert risk.codes == ["a_drawdown", "fell", "still_down"] and money.outcome != "better"
    assert all(text in risk.lines[0] for text in ("25.0%", "2023-01-05", "2023-01-06"))
