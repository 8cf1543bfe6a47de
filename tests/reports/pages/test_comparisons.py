from dataclasses import replace

import numpy as np
from experiments import plain_config
from message_codes import says
from sample_pages import enhanced, hedges, market, swept

from basisline.engine import run
from basisline.reports import compare, sweep_report


def test_a_comparison_finds_the_strategy_that_differs_and_names_the_better_run():
    runs = {"full": hedges(), "half": hedges(carry_share=0.5)}
    report = compare(runs)
    final = {
        k: one.equity.query("strategy == 'carry'")["equity"].iloc[-1] for k, one in runs.items()
    }
    (answer,) = report.page.answers
    assert "carry" in answer.question and answer.headline.startswith(max(final, key=final.get))
    assert report.summary().index[:2].tolist() == ["full: carry", "half: carry"]
    assert says(report.summary().index[2], "say.in_every_run", strategy="forecast")
    assert report.page.tabs[0].content[0].content.rows == [["strategies.carry.share", "1", "0.5"]]
    assert compare({"a": hedges(), "b": hedges()}).page.answers[0].outcome == "unknown"


def test_the_best_run_is_drawn_last_and_further_contests_are_on_a_tab():
    equity = hedges().equity
    gain = 1 + 1e-4 * equity.groupby("strategy").cumcount()
    better = replace(hedges(), equity=equity.assign(equity=equity["equity"] * gain))
    page = compare({"a": hedges(), "b": better}).page
    assert page.chart.content.traces[-1]["of"] == "b: forecast"
    assert (len(page.answers), len(page.tabs[1].content)) == (1, 3)


def test_a_label_from_the_configs_is_used_where_they_agree():
    def labelled(result, name):
        report = result.config.report.model_copy(update={"names": {"carry": name}})
        return replace(result, config=result.config.model_copy(update={"report": report}))

    def first_row(ours, theirs):
        runs = {"a": labelled(hedges(), ours), "b": labelled(hedges(carry_share=0.5), theirs)}
        return compare(runs).summary().index[0]

    assert [first_row("x", "x"), first_row("x", "y")] == ["a: x", "a: carry"]


def test_a_headline_says_when_its_gap_may_be_chance():
    equity = hedges().equity
    days, rng = equity.groupby("strategy").cumcount(), np.random.default_rng(0)

    def first_answer(noise):
        gain = 1 + 1e-4 * days + rng.normal(0, noise, len(days)).cumsum() * (days > 0)
        other = replace(hedges(), equity=equity.assign(equity=equity["equity"] * gain))
        return compare({"a": hedges(), "b": other}).page.answers[0]

    steady, noisy = first_answer(1e-5), first_answer(5e-3)
    assert (steady.outcome, "may_be_chance" in steady.codes) == ("better", False)
    assert (noisy.outcome, says(noisy.headline, "say.may_be_chance")) == ("unproven", True)


def test_runs_that_are_apart_by_less_than_is_shown_tie():
    equity = hedges().equity
    nudged = equity["equity"] + np.random.default_rng(0).normal(0, 20, len(equity))
    other = replace(hedges(), equity=equity.assign(equity=nudged))
    assert says(compare({"a": hedges(), "b": other}).page.answers[0].headline, "say.runs_tie")


def test_a_strategy_that_one_run_lacks_is_one_row_of_the_settings():
    blocks = compare({"a": hedges(), "b": enhanced()}).page.tabs[0].content
    rows = [row for block in blocks for row in block.content.rows]
    assert [row for row in rows if row[0].startswith("strategies.carry")] == [
        ["strategies.carry", "yes", "no"]
    ]


def test_runs_without_trades_are_compared_by_their_forecasts():
    runs = {k: run(plain_config(models={k: {}}), market(), jobs=1) for k in ("drift", "parity")}
    report = compare(runs)
    errors = {k: one.spot_errors.set_index("model")["mse"][k] for k, one in report.findings.items()}
    assert says(
        report.page.answers[0].headline, "say.run_erred_least", run=min(errors, key=errors.get)
    )


def test_a_sweep_says_when_all_lost():
    sweep = swept(True)
    equity = sweep.strategy.equity
    drained = equity.mul(0.998 ** np.arange(len(equity)), axis="index")
    losing = replace(sweep, strategy=replace(sweep.strategy, equity=drained))
    assert says(sweep_report(losing).page.answers[0].headline, "say.no_edge")
