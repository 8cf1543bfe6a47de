"""The strip of figures at the top of a page."""

import pandas as pd

from ...strategies import TopK
from ..rendering.page import KeyFigure
from ..rendering.words import Words
from ..statistics.returns import Track, headline_return
from ..statistics.summary import Findings


def beside_benchmark(column: str, track: Track, figures: pd.DataFrame, say: Words) -> KeyFigure:
    """The lead's figure, with the benchmark's if `figures` has one."""
    value, *theirs = (
        say.figure(column, figures[column][k]) for k in track.pair if k in figures.index
    )
    key = "its_shared_figure" if track.full_history else "its_figure"
    return KeyFigure(say.heading(column), value, say(key, figure=theirs[0]) if theirs else "")


def return_figures(track: Track, figures: pd.DataFrame, say: Words) -> list[KeyFigure]:
    """Return, Sharpe, alpha with its t, and drawdown."""
    row = figures.to_dict("index")[track.lead]
    test = "" if pd.isna(row["alpha_t"]) else f"t = {say.figure('alpha_t', row['alpha_t'])}"
    if pd.notna(row["alpha_from_dividends"]):
        test = say("may_be_dividends")
    columns = headline_return(row["years"]), "sharpe", "max_drawdown"
    gain, sharpe, drawdown = (beside_benchmark(k, track, figures, say) for k in columns)
    alpha = KeyFigure(say.heading("alpha"), say.figure("alpha", row["alpha"]), test)
    return [gain, sharpe, alpha, drawdown]


def run_figures(found: Findings, track: Track, say: Words) -> dict[str, list[KeyFigure]]:
    """By what they are figures of: the whole account, and a hedge's holding or an index."""
    figures, lead = found.strategies, track.lead
    account = return_figures(track, figures, say)
    if found.purpose == "hedge":
        risks = ("tracking_error", "worst_week")
        # A benchmark that is no hedge has a risk to compare, but no cost and no need for cash.
        hedges = found.hedges[[found.is_hedge(name) for name in found.hedges.index]]
        hedge = [
            beside_benchmark(k, track, found.hedges if k in risks else hedges, say)
            for k in ("yearly_cost", *risks, "cash_weekly")
        ]
        if isinstance(found.run.plans.get(lead), TopK):
            hedge[0] = hedge[0]._replace(context=say("with_share_trades"))
            return {say("whole_account"): account, say("hedged_shares"): hedge}
        return {say("whole_account"): account, say("hedged_holding"): hedge}
    if found.purpose == "enhance":
        columns = ("excess", "tracking_error", "excess_drawdown")
        excess = [beside_benchmark(k, track, found.enhancements, say) for k in columns]
        return {say("whole_account"): account, say("against_index"): excess}
    invested = beside_benchmark("time_in_market", track, figures, say)
    invested = invested._replace(context=say("count_of_fills", count=figures["fills"][lead]))
    return {"": [*account, beside_benchmark("volatility", track, figures, say), invested]}


def forecast_figures(
    found: Findings, model: str, horizon: int, say: Words
) -> dict[str, list[KeyFigure]]:
    """For a run that traded nothing."""
    rows = found.spot_errors.query("model == @model and horizon == @horizon").to_dict("records")
    columns = ("mse_ratio", "mape", "hit_rate", "coverage80", "coverage95", "origins")
    scope = say("model_at_horizon", model=model, spot=found.run.config.spot, days=say.days(horizon))
    if not rows:
        return {}
    return {scope: [KeyFigure(say.heading(k), say.figure(k, rows[0][k])) for k in columns]}
