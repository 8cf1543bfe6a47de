import re
from html import unescape

import numpy as np
import pandas as pd
import pytest
from experiments import SMALL_COMBINATION
from message_codes import says, worded

from basisline.data import InputError
from basisline.engine.reproductions.combination import CAUSAL, WALK, WHOLE, reproduce_combination
from basisline.engine.reproductions.sf import NETWORKS, SFResults, reproduce_sf
from basisline.models.networks.schedule import Schedule
from basisline.reports.pages.reproduce_combination import combination_reproduction
from basisline.reports.pages.reproduce_sf import sf_reproduction
from basisline.wording import Message


def test_the_first_papers_data_and_tables(real_market, tmp_path):
    results = reproduce_sf(real_market, 1, jobs=1, schedule=Schedule(steps=2), products=("IF",))
    page = sf_reproduction(results)
    page.save(tmp_path)
    data, errors = page.findings["table1"], page.findings["table2"]
    for name in ("F", "S", "lnF"):
        printed, measured = (
            data.loc["IF", name, kind].tolist() for kind in ("published", "measured")
        )
        assert measured == pytest.approx(printed, rel=0.005)
    closes = results.series["IF"].F
    moves = (closes.shift() / closes - 1).abs()["2022-01-20":]
    assert errors.loc[("IF", "No-change", "measured"), 1] == pytest.approx(moves.mean(), rel=0.02)
    # On the same days, the paper's own figures lose to no-change at first, and win at the end.
    printed = errors.loc["IF", "SF-Transformer", "published"]
    ratios = printed / errors.loc["IF", "No-change", "measured"]
    assert 1.5 > ratios[1] > 1 > ratios[28] > 0.8
    assert len(pd.read_csv(tmp_path / "table4.csv")) == 2


def test_the_first_papers_page_by_hand(tmp_path):
    """No-change misses by 1% a day ahead. Only the SF-Transformer ever does better, from day 10."""
    days = np.arange(1, 29)
    models = [*NETWORKS, "Arbitrage-free", "Arbitrage-free, in percent and days"]
    mapes = dict.fromkeys(models, days / 25) | {"No-change": days / 100}
    mapes["SF-Transformer"] = np.where(days < 10, days / 50, days / 200)
    errors = pd.concat(
        pd.DataFrame({"model": name, "horizon": days, "mape": own, "rmse": 4000 * own})
        for name, own in mapes.items()
    ).assign(product="IF", seed=0)
    series = pd.DataFrame({name: [1.0, 2, 3, 5] for name in ("F", "S", "q", "rf")})
    results = SFResults({"IF": series}, errors)
    (tmp_path / "metrics.json").write_text("mine")
    report = sf_reproduction(results).save(tmp_path)

    gains = report.findings["table4"].loc["IF", "measured"]
    assert gains.tolist() == pytest.approx(np.log([2] * 4 + [8] * 4))
    averaged = report.findings["table2"].loc["IF", "No-change", "measured over 1 to H"]
    assert averaged[5] == pytest.approx(0.03)
    page = unescape(re.sub("</?dfn.*?>", "", (tmp_path / "reproduction.html").read_text("utf-8")))
    assert says(page, "say.sf_finding", low=0.5, high=2, wins=4, count=8)
    assert f'<td class="number">{np.log(8):.4f}</td>' in page
    # The paper has 1.27% and 5.77%, and is under no-change's 1% a day from the third day on.
    assert says(page, "say.sf_beside", ours_1="2.00%", printed_1="1.27%", ours_28="14.00%")
    assert says(page, "say.sf_printed_wins", wins=7, count=8)
    headlines = [worded(f"say.cases_{how}", wins=4, count=8) for how in ("none", "few", "all")]
    assert [answer.headline for answer in report.page.answers] == headlines
    assert page.count('href="#part-') == 6
    finding = Message.of("say.sf_finding", code="IF", low=0.5, high=2, wins=4, count=8)
    assert finding.text("zh") in re.sub("</?dfn.*?>", "", sf_reproduction(results, "zh").html)
    assert len(list(tmp_path.glob("table?.csv"))) == 4
    assert (tmp_path / "metrics.json").read_text() == "mine"


def test_the_second_papers_gain_is_look_ahead(real_market, tmp_path):
    settings = {**SMALL_COMBINATION, "trials": 5, "steps": 100, "sources": ["atm"]}
    page = combination_reproduction(
        reproduce_combination(real_market, 1, jobs=1, settings=settings)
    )
    page.save(tmp_path)
    final = page.findings["table8"]
    ratios = final.loc["weighted", "MSE"] / final.loc["no-change", "MSE"]
    assert max(ratios[WHOLE], ratios[WALK]) < 0.7
    assert ratios[CAUSAL] > 0.95
    first = page.page.answers[0]
    assert first.headline == worded("say.combination_looks_ahead")
    assert says(first.lines[0], "say.combination_conclusion", printed=383)
    assert len(list(tmp_path.glob("table?.csv"))) == 8


def test_too_short_a_store_is_refused(real_market):
    for reproduce in (reproduce_sf, reproduce_combination):
        with pytest.raises(InputError, match="Import those days"):
            reproduce(real_market.as_of("2021-12-31"))
