"""Sweeps of a ranker's settings, and of top-k's, on the synthetic universe."""

import numpy as np
import pandas as pd
import pytest
from universes import MARKET, Planted, universe_config

from basisline.data import InputError
from basisline.engine import run, sweep
from basisline.engine.sweeps.results import RankingSweep
from basisline.reports import sweep_report
from basisline.reports.statistics.ranking.findings import ranking_findings
from basisline.reports.statistics.sweep_summary import sweep_findings

TOP_K = {"kind": "top-k", "model": "m", "hold": 5}
NETWORK = {"kind": "sf-transformer", "steps": 0, "ranking": {"steps": 0, "seeds": 1}}


@pytest.mark.parametrize("language", ["en", "zh"])
def test_a_rankers_settings_go_by_the_rank_ic_that_a_run_reports(language):
    config = universe_config({"kind": Planted}, sweep={"models.m.days": [1, 5, 20]})
    report = sweep_report(sweep(config, MARKET, jobs=1), language=language)
    best, alone = report.metrics["leaderboard"][0], ranking_findings(run(config, MARKET, jobs=1)).ic
    assert (report.metrics["ranked_by"], best["models.m.days"]) == ("rank_ic", 5)
    for figure in ("rank_ic", "ic", "rank_icir"):
        assert best[figure] == pytest.approx(alone[figure].item(), abs=1e-6)
    assert report.page.answers[0].outcome == "better" and "<html" in report.html


def test_a_quarters_choice_uses_only_the_ics_that_were_known():
    days, choices = pd.bdate_range("2021-01-04", "2022-06-30"), []
    for back in (2, 1):
        ic = pd.DataFrame({1: 0.02, 2: 0.01}, days) + np.sin(np.arange(len(days)))[:, None] / 9
        ic.iloc[days.get_loc("2022-01-03") - back, 0] = -9
        swept = RankingSweep(None, pd.DataFrame(index=ic.columns), False, [], [], "m", ic, ic)
        choices.append(sweep_findings(swept).walk.choices.tolist())
    assert choices == [[2, 2], [1, 2]]


def test_a_trial_of_top_k_and_of_its_rankers_settings_equals_a_run():
    grid = {"strategies.long.hold": [3, 5], "models.m.penalty": [1e3, 0.1]}
    config = universe_config({"kind": "ridge"}, strategies={"long": TOP_K}, sweep=grid)
    swept = sweep(config, MARKET, jobs=1)
    equity = swept.strategy.equity
    assert equity[4].tolist() == run(config, MARKET, jobs=1).equity["equity"].tolist()
    assert equity.iloc[-1].nunique() == 4
    assert sweep_report(swept).metrics["ranked_by"] == "edge"


def test_a_network_is_judged_as_a_ranker_unless_only_its_forecasts_vary():
    def swept(grid, **tables):
        return sweep(universe_config(NETWORK, sweep=grid, **tables), MARKET, jobs=1)

    widths, blends = {"models.m.ranking.width": [8, 16]}, {"models.m.blend": [True, False]}
    assert swept(widths).rank_ic.mean().nunique() == 2
    assert swept(blends).basis.trials.mean().nunique() == 2
    assert swept(widths, strategies={"long": TOP_K}).strategy.equity.iloc[-1].nunique() == 2
    with pytest.raises(InputError, match="one at a time"):
        swept(widths | blends)
