"""Whether a strategy made money and what its main risk was, in one sentence each."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from ...engine import Run
from ...strategies import Hedge, Hold, TopK
from ..rendering.page import Answer, Outcome
from ..rendering.words import Words
from ..statistics.history import net_values, worst_drawdowns
from ..statistics.inference import LEVEL, MIN_OBSERVATIONS
from ..statistics.returns import Track, headline_return
from ..statistics.summary import Findings
from ..statistics.trading import solvency

Row = Mapping[Any, Any]


def answer(
    topic: str, outcome: Outcome, headline: str, clauses: Sequence[str], values: Row, say: Words
) -> Answer:
    """One sentence. `headline` and `clauses` are keys of the catalogue, filled from `values`."""
    sentence = "".join(say(key, **values) for key in clauses) + say("full_stop")
    question = say(f"{topic}_question")
    return Answer(question, outcome, say(headline, **values), [sentence], [headline, *clauses])


def significance(estimate: float, p_value: float) -> Outcome:
    if pd.isna(p_value):
        return "unknown"
    return "unproven" if p_value >= LEVEL else "better" if estimate > 0 else "worse"


def p_text(value: float) -> str:
    """With enough digits to show which side of `LEVEL` it is on."""
    digits = 4 if round(value, 3) == LEVEL else 3 if value < 0.1 else 2
    return "p < 0.001" if value < 0.001 else f"p = {value:.{digits}f}"


def profit_answer(
    figures: pd.DataFrame,
    lead: str,
    benchmark: str | None,
    say: Words,
    interest: float = 0,
    tests_alpha: bool = True,
) -> Answer:
    """The return beside the benchmark's. `figures` are `performance_stats`.

    `interest` is the share of the profit that was interest on cash.
    """
    row = figures.to_dict("index")[lead]
    outcome, headline, clauses = _profit(figures, lead, benchmark, interest)
    against, values = _against(figures, lead, benchmark, say)
    alpha = _alpha_outcome(row)
    test = f"alpha_{alpha}" + ("" if benchmark or alpha == "unknown" else "_alone")
    test = "alpha_dividends" if pd.notna(row["alpha_from_dividends"]) else test
    if headline not in ("never_traded", "ruined"):
        clauses += [*against, test] if tests_alpha else against
    return answer("profit", outcome, headline, clauses, values, say)


def interest_share(found: Findings, strategy: str) -> float:
    profit = found.profit.to_dict("index")[strategy]
    return profit["interest"] / profit["total"] if profit["total"] > 0 else 0


def run_profit_answer(found: Findings, lead: str, say: Words) -> Answer:
    """A hedge is explained by its cost, and futures held in place of an index by their excess."""
    figures, benchmark = found.strategies, found.run.config.report.passive
    plan, interest = found.run.plans.get(lead), interest_share(found, lead)
    outcome, headline, clauses = _profit(figures, lead, benchmark, interest)
    against, values = _against(figures, lead, benchmark, say)
    # Shares that a model picks are hedged to earn alpha, and are judged by that.
    is_plain = isinstance(plan, TopK) or found.run.equity["date"].nunique() <= MIN_OBSERVATIONS
    purpose = None if is_plain or headline == "ruined" else found.purpose
    if purpose == "hedge":
        hedge, more = _hedge(found, lead, say)
        # A saving is against another hedge. The return is then set against having none.
        if lead in found.savings.index:
            against, values = _against(figures, lead, unhedged_twin(found.run, lead), say)
        clauses += against + hedge
        if outcome == "worse":
            headline = "loss_hedged" if "hedge_cut" in hedge else "loss"
    elif purpose == "enhance":
        excess, more = _excess(found, lead)
        clauses += excess
    elif isinstance(plan, Hedge) and lead in found.books and not found.is_hedge(lead):
        outcome, headline, clauses, more = "alarm", "never_hedged", [*clauses, "no_future"], {}
    else:
        return profit_answer(figures, lead, benchmark, say, interest)
    return answer("profit", outcome, headline, clauses, values | more, say)


def unhedged_twin(run: Run, hedge: str) -> str | None:
    """The strategy that only holds what `hedge` hedges, if the run has one."""
    holding = getattr(run.plans.get(hedge), "holding", None)
    twins = (k for k, plan in run.plans.items() if type(plan) is Hold and plan.holding == holding)
    return next(twins, None)


def strategy_answer(figures: pd.DataFrame, lead: str, benchmark: str | None, say: Words) -> Answer:
    """`profit_answer`, under a headline that says whether it beat its benchmark."""
    outcome = _contest(figures, lead, benchmark)
    profit = profit_answer(figures, lead, benchmark, say)
    return replace(profit, outcome=outcome, headline=say(f"forecast_{outcome}"))


def _contest(figures: pd.DataFrame, lead: str, benchmark: str | None) -> Outcome:
    """Beating a benchmark takes a significant alpha and a higher return."""
    rows = figures.to_dict("index")
    outcome = _alpha_outcome(rows[lead])
    is_behind = rows[lead]["shared_cagr"] < (rows[benchmark]["cagr"] if benchmark else 0)
    return "unproven" if outcome == "better" and is_behind else outcome


def _profit(
    figures: pd.DataFrame, lead: str, benchmark: str | None, interest: float
) -> tuple[Outcome, str, list[str]]:
    """The outcome, the headline and the first clauses. Only a gain with alpha is "better"."""
    row = figures.to_dict("index")[lead]
    is_idle = row.get("fills") == row.get("time_in_market") == 0
    if row["total_return"] == -1:
        return "alarm", "ruined", ["lost_all"]
    if is_idle or (pd.isna(row["sharpe"]) and row["total_return"] == 0):
        return "unknown", "never_traded", ["held_nothing"]
    if row["cagr"] < 0:
        has_won = _contest(figures, lead, benchmark) == "better"
        return "worse", "loss_with_alpha" if has_won else "loss", ["lost"]
    if interest >= 1:
        return "unproven", "only_interest", ["made", "all_interest"]
    clauses = ["made", "mostly_interest"] if interest > 0.5 else ["made"]
    if row["sharpe"] < 0:
        return "unproven", "gain_below_cash", [*clauses, "below_cash"]
    if _alpha_outcome(row) == "better":
        return "better", "gain", clauses
    is_short = _alpha_outcome(row) == "unknown"
    return "unproven", "gain_so_far" if is_short else "gain_without_alpha", clauses


def _against(
    figures: pd.DataFrame, lead: str, benchmark: str | None, say: Words
) -> tuple[list[str], dict[str, Any]]:
    """The clause on the benchmark's return, and the values for it and for alpha."""
    rows = figures.to_dict("index")
    row, column = rows[lead], headline_return(rows[lead]["years"])
    values = {
        "size": say.figure(column, abs(row[column])),
        "period": say(f"period_{column}"),
        "shared": _result(column, row[f"shared_{column}"], say),
        "alpha": say.figure("alpha", row["alpha"]),
        "p": p_text(row["alpha_p"]),
    }
    if not benchmark:
        return [], values
    values |= {"benchmark": benchmark, "theirs": _result(column, rows[benchmark][column], say)}
    is_whole = values["shared"] == _result(column, row[column], say)
    return ["against" if is_whole else "against_shared"], values


def _result(column: str, value: float, say: Words) -> str:
    """With its own verb, so that a gain that follows a loss is not read as another loss."""
    return say("result_lost" if value < 0 else "result_made", size=say.figure(column, abs(value)))


def _alpha_outcome(row: Row) -> Outcome:
    if pd.notna(row["alpha_from_dividends"]):
        return "unproven"
    return significance(row["alpha"], row["alpha_p"])


def _hedge(found: Findings, lead: str, say: Words) -> tuple[list[str], dict[str, Any]]:
    row = found.hedges.to_dict("index")[lead]
    values: dict[str, Any] = say.figures(row, "holding_volatility", "tracking_error")
    values["cost"] = say.figure("cagr", abs(row["yearly_cost"]))
    effect = "hedge_cut" if row["tracking_error"] < row["holding_volatility"] else "hedge_raised"
    clauses = [effect, "hedge_cost" if row["yearly_cost"] >= 0 else "hedge_earned"]
    saved = found.savings.to_dict("index").get(lead)
    if saved and abs(saved["cost_saved"]) >= 0.0005:
        values |= {"against": saved["against"], "p": p_text(saved["cost_saved_p"])}
        values["points"] = abs(100 * saved["cost_saved"])
        test = significance_clause(saved["cost_saved"], saved["cost_saved_p"])
        clauses += ["hedge_cheaper" if saved["cost_saved"] > 0 else "hedge_costlier", test]
    return clauses, values


def _excess(found: Findings, lead: str) -> tuple[list[str], dict[str, Any]]:
    row = found.enhancements.to_dict("index")[lead]
    values = {"points": abs(100 * row["excess"]), "p": p_text(row["excess_p"])}
    clauses = ["beat_index" if row["excess"] >= 0 else "lagged_index"]
    clauses.append(significance_clause(row["excess"], row["excess_p"]))
    if row["discount_earned"] > row["excess"] / 2 > 0:
        clauses.append("from_discount")
    return clauses, values


def significance_clause(estimate: float, p_value: float) -> str:
    keys = {"unknown": "untested", "unproven": "not_significant"}
    return keys.get(significance(estimate, p_value), "significant")


def drawdown_answer(track: Track, say: Words) -> Answer:
    clauses, values = _drawdown(track, say)
    return answer("risk", "fact", "a_drawdown" if values else "no_drawdown", clauses, values, say)


def run_risk_answer(found: Findings, track: Track, say: Words, weighs_cash: bool = True) -> Answer:
    """The deepest drawdown, or a hedge's need for cash if that was larger; and any margin call.

    A portfolio of a model's picks is held for its return, so its drawdown always comes first.
    """
    lead, (clauses, values) = track.lead, _drawdown(track, say)
    headline, margin = "a_drawdown" if values else "no_drawdown", _margin(found, lead, say)
    peaks = found.cash_peaks.query("strategy == @lead and top_up == 'weekly'").to_dict("records")
    depth = abs(found.strategies["max_drawdown"][lead])
    weighs_cash &= not isinstance(found.run.plans.get(lead), TopK)
    if weighs_cash and peaks and peaks[0]["cash_share"] > depth:
        headline, clauses = "cash_for_margin", ["cash_peak", *([] if margin else ["no_call"])]
        values |= say.figures(peaks[0], "cash_share", "date")
        values["depth"] = say.figure("depth", depth)
    if margin:
        headline = "margin_call" if "was_called" in margin else "forced_selling"
    for key, more in margin.items():
        clauses, values = [*clauses, key], values | more
    return answer("risk", "alarm" if margin else "fact", headline, clauses, values, say)


def _drawdown(track: Track, say: Words) -> tuple[list[str], dict[str, Any]]:
    for fall in worst_drawdowns(net_values(track.whole)[track.lead], 1).to_dict("records"):
        values = say.figures(fall, "start", "low", "end")
        values["depth"] = say.figure("depth", -fall["depth"])
        return ["fell", "still_down" if pd.isna(fall["end"]) else "recovered"], values
    return ["never_fell"], {}


def _margin(found: Findings, lead: str, say: Words) -> dict[str, dict[str, Any]]:
    """The clauses on margin calls and on sales to raise cash, each with its values."""
    clauses, calls = {}, found.margin_calls.to_dict("index").get(lead)
    if calls and calls["margin_calls"]:
        amount, days = say.money(abs(calls["least_spare"])), say.days(calls["margin_calls"])
        clauses["was_called"] = {"amount": amount, "called_days": days}
    if len(sales := found.cash_raising[found.cash_raising["strategy"] == lead]):
        has_sold = sales["holding_sold"].any()
        shares = sales.set_index("date")["holding_sold" if has_sold else "futures_cut"]
        clauses["sold_holding" if has_sold else "cut_futures"] = {
            "share": shares.max(),
            "sold_days": say.days(int((shares > 0).sum())),
            "sold_on": say.figure("date", shares.idxmax()),
        }
    return clauses


def insolvency_warnings(run: Run, say: Words, *strategies: str) -> list[str]:
    """For each of `strategies`, or of all, whose equity fell to zero or below."""
    rows = solvency(run).dropna().to_dict("index") if len(run.equity) else {}
    lines = []
    for name in [k for k in rows if k in strategies or not strategies]:
        row = rows[name]
        start, final = row["starting_equity"], row["final_equity"]
        line = say("insolvent", strategy=name, capital=say.money(start), day=row["insolvent_on"])
        if final < 0:
            line += say("ended_owing", amount=-final, loss=1 - final / start)
        elif row["lowest_equity"] < 0:
            line += say("owed_at_worst", amount=-row["lowest_equity"], final=say.money(final))
        lines.append(line)
    return lines
