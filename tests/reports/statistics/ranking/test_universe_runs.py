"""A run on the synthetic universe: its table of members, its figures and its page."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from experiments import plain_config
from scipy import stats

from basisline.data import Synthetic, synthetic_market
from basisline.engine import Run, run
from basisline.engine.member_table import member_table
from basisline.reports.pages.universe_verdict import universe_answer
from basisline.reports.rendering.words import Words
from basisline.reports.statistics.ranking.attribution import FACTORS, PARTS, attributions
from basisline.reports.statistics.ranking.findings import ranking_findings
from basisline.reports.statistics.ranking.panel import ScorePanel
from basisline.reports.statistics.summary import findings

SYNTHETIC = {"start": "2021-01-01", "end": "2022-08-31", "members": 30}
TOP_K = {"kind": "top-k", "model": "ridge", "hold": 8, "swaps": 1}


@pytest.fixture(scope="module")
def market():
    return synthetic_market(Synthetic(**SYNTHETIC))


@pytest.fixture(scope="module")
def result():
    strategies = {
        "neutral": TOP_K | {"hedge": {"product": "IF"}},
        "long-only": TOP_K,
        "fund": {"kind": "hold", "holding": "510300"},
    }
    tables = {"models": {"ridge": {}}, "strategies": strategies, "account": {"cash": 20_000_000}}
    return run(plain_config(synthetic=SYNTHETIC, horizons=[1], **tables), jobs=1)


def wide(members, column):
    return members.pivot(index="date", columns="symbol", values=column)


def with_scores(result, **by_model):
    """Each model's scores are day by symbol."""
    tables = [
        scores.stack().dropna().rename("score").reset_index().assign(model=name)
        for name, scores in by_model.items()
    ]
    models = {name: {} for name in by_model if "/" not in name}
    config = result.config.model_copy(update={"models": models})
    return replace(result, scores=pd.concat(tables), config=config)


def future_and_noise(result):
    price = wide(result.members, "price").astype(float)
    future = price.shift(-2) / price.shift(-1) - 1
    return future, future * 0 + np.random.default_rng(0).normal(0, 0.02, price.shape)


def test_the_exposures_are_those_of_the_days_before(result, market):
    last = result.members[result.members.date == result.members.date.max()].set_index("symbol")
    column = market.symbols.index(symbol := last.index[3])
    bars = pd.DataFrame(market.universe()[:, column]).astype(float)
    pair = pd.concat([bars.close, pd.Series(market.spot("000300")["close"])], axis=1).pct_change()
    own, index = pair.tail(250).dropna().to_numpy().T
    expected = {
        "beta": stats.linregress(index, own).slope,
        "volatility": pair.close.tail(60).std() * market.calendar.sessions_a_year**0.5,
        "momentum": bars["last"].iloc[-22] / bars["last"].iloc[-251] - 1,
        "liquidity": bars.turnover.tail(60).mean(),
    }
    assert last.loc[symbol, [*expected]].to_dict() == pytest.approx(expected, rel=1e-5)


def test_later_days_change_no_row_of_the_members_table(result, market):
    day, held = "2022-06-01", result.positions
    early = member_table(market.as_of(day), result.config, held[held.date <= day])
    pd.testing.assert_frame_equal(early, result.members[result.members.date <= day])


def test_a_member_that_leaves_is_priced_until_its_last_score_has_matured(result):
    member, price = wide(result.members, "member").eq(True), wide(result.members, "price")
    left = member.columns[member.iloc[0] & ~member.iloc[-23]]
    assert len(left)
    for symbol in left:
        assert price[symbol].iloc[: member[symbol].sum() + 22].notna().all()


def test_a_run_folder_gives_the_same_figures_with_no_market(result, tmp_path):
    result.save(tmp_path)
    assert ranking_findings(Run.load(tmp_path)).as_dict() == ranking_findings(result).as_dict()


def test_the_ic_is_with_the_return_from_the_next_close(result):
    future, noise = future_and_noise(result)
    # Tomorrow's own return is over before an order can be filled.
    scores = {"oracle": future, "too-soon": future.shift(), "noisy": future + noise}
    found = ranking_findings(with_scores(result, **scores))
    ic = found.ic.set_index("model")
    assert ic.loc["oracle", ["ic", "rank_ic"]].tolist() == pytest.approx([1, 1])
    assert abs(ic.ic["too-soon"]) < 0.06
    buyable = wide(result.members, "member").eq(True) & wide(result.members, "traded").shift(-1).eq(
        True
    )
    daily = scores["noisy"].where(buyable).corrwith(future, axis=1, method="spearman")
    assert ic.rank_ic["noisy"] == pytest.approx(daily.mean())
    gap = found.comparisons.set_index(["model", "against"]).loc["oracle", "noisy"]
    assert gap.rank_ic_gap_low < gap.rank_ic_gap == pytest.approx(1 - daily.mean())


def test_a_model_that_leaves_members_out_is_ranked_among_the_rest(result):
    future, _ = future_and_noise(result)
    found = ranking_findings(with_scores(result, some=future.iloc[:, ::2]))
    assert found.ic.rank_ic.item() == pytest.approx(1)


def test_the_break_even_cost_takes_the_top_quintiles_whole_excess_return(result):
    future, noise = future_and_noise(result)
    row = ranking_findings(with_scores(result, noisy=future + noise)).quintiles.iloc[0]
    traded_a_year = 2 * row.replaced * result.manifest.sessions_a_year
    assert row.break_even_bp / 1e4 * traded_a_year == pytest.approx(row.q5, rel=0.02)
    assert row.replaced == pytest.approx(0.8, abs=0.05)


def test_the_parts_add_up_to_the_accounts_return_on_every_day(result):
    found = ranking_findings(result)
    assert [*found.daily_attribution] == ["neutral", "long-only"]
    totals = found.attribution.set_index(["strategy", "part"]).contribution
    for name, days in found.daily_attribution.items():
        equity = result.equity[result.equity.strategy == name].equity
        returns = equity.pct_change().iloc[1:]
        np.testing.assert_allclose(days[[*PARTS]].sum(axis=1), returns, atol=1e-12)
        np.testing.assert_allclose(days[[*FACTORS]].sum(axis=1), days.exposures, atol=1e-12)
        total = equity.iloc[-1] / equity.iloc[0] - 1
        assert totals[name][[*PARTS]].sum() == pytest.approx(total, abs=1e-12)
    net_beta = found.held_exposures.set_index("strategy").net_beta
    assert abs(net_beta["neutral"]) < 0.1 < 0.7 < net_beta["long-only"]
    assert found.daily_attribution["neutral"].basis.any()


def test_a_return_that_is_all_market_and_style_leaves_no_selection(result):
    """Prices are rewritten as beta times the index, plus 10 bp a day for each unit of momentum."""
    panel = ScorePanel.of(result.members)
    moves = panel.beta[:-1] * panel.index_return[1:, None] + 0.001 * panel.loadings[:-1, 3]
    price = np.cumprod(np.vstack([np.ones_like(moves[0]), 1 + moves]), axis=0)
    panel = replace(panel, price=price, traded=np.ones_like(panel.traded))
    held = result.positions[result.positions.strategy == "long-only"]
    values = np.nan_to_num(panel.wide(held.date, held.instrument, held.quantity * held.price))[:-1]
    profit = result.profit[result.profit.strategy == "long-only"]
    profit = profit.assign(holding=np.r_[0, (values * moves).sum(axis=1)], distributions=0.0)
    days = attributions(replace(result, profit=profit, positions=held), panel)["long-only"]
    assert days[["selection", "universe", "beta", "volatility"]].abs().max(axis=None) < 1e-12
    tilt = (values * panel.loadings[:-1, 3]).sum(axis=1)
    np.testing.assert_allclose(days.momentum * days.growth * 20e6, 0.001 * tilt, atol=1e-6)
    assert days.momentum.abs().max() > 1e-4


@pytest.mark.parametrize(
    ("weight", "is_synthetic", "outcome"),
    [(1, True, "better"), (1, False, "alarm"), (-1, True, "worse"), (0, True, "unproven")],
)
def test_the_verdict_follows_the_rank_ic(result, weight, is_synthetic, outcome):
    future, noise = future_and_noise(result)
    found = ranking_findings(changed := with_scores(result, model=weight * future + noise))
    manifest = result.manifest.model_copy(update={"synthetic": is_synthetic})
    whole = replace(findings(result), run=replace(changed, manifest=manifest), ranking=found)
    assert universe_answer(whole, Words()).outcome == outcome
