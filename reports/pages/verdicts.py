"""What the figures come to, in plain words."""

from collections.abc import Hashable, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...engine import Run
from ...models import BASELINE
from ...strategies import Hedge
from ..rendering.page import Answer, Outcome
from ..rendering.words import Words
from ..statistics.inference import LEVEL
from ..statistics.summary import Findings
from ..statistics.trading import solvency
from .hedge_answers import enhancement_answers, forecasts_worth, hedge_answers, margin_answer

_SUSPICIOUS_RATIO = 0.9
_BEST_FIRST: tuple[Outcome, ...] = ("better", "unproven", "worse", "unknown")


class Doubt(NamedTuple):
    what: str
    outcome: Outcome | None
    """None if there is no gain that luck could explain."""
    evidence: list[str]


def run_answers(found: Findings, say: Words) -> list[Answer]:
    """What the run is for decides the questions: a hedge, an enhanced index, or a return."""
    lead = found.run.config.report.strategy
    forecast, doubts = _forecast_answer(found, say)
    if lead and found.purpose:
        first = hedge_answers if found.purpose == "hedge" else enhancement_answers
        # A user's class cannot be run without its forecasts, and may be meant to earn.
        last = forecasts_worth if lead in found.run.plans else return_answer
        return [*first(found, lead, say), last(found, lead, say), *forecast]
    answers = [*forecast]
    if lead:
        answers.append(return_answer(found, lead, say))
        doubts.append(strategy_doubt(found.strategies, lead, say))
    answers += [luck_answer(doubts, say)] if answers else []
    if lead and lead in found.books and isinstance(found.run.plans.get(lead), Hedge):
        question, line = (say(f"never_hedged_{key}", lead=lead) for key in ("question", "line"))
        answers.insert(0, Answer(question, "alarm", say("never_hedged"), [line]))
    if lead and found.margin_calls[["margin_calls", "cash_raising_days"]].any(axis=None):
        answers.append(margin_answer(found, lead, say))
    return answers


def return_answer(found: Findings, lead: str, say: Words) -> Answer:
    return strategy_answer(found.strategies, lead, found.run.config.report.passive, say)


def strategy_answer(figures: pd.DataFrame, lead: str, benchmark: str | None, say: Words) -> Answer:
    """It goes by alpha, since a strategy that holds less of a rising market need not be worse."""
    rows, passive = figures.to_dict("index"), benchmark or say("cash")
    own, question = rows[lead], say("strategy_question", lead=lead, benchmark=passive)
    is_idle = own.get("fills") == own.get("time_in_market") == 0
    if is_idle or (np.isnan(own["sharpe"]) and own["total_return"] == 0):
        return Answer(question, "unknown", say("idle"), [say("never_traded", lead=lead)])
    values = {"lead": lead, "benchmark": passive, **say.figures(own, "cagr", "alpha")}
    values["p"] = p_text(own["alpha_p"])
    # What a file of returns has paid is not known.
    values["costs"] = say("after_costs") if "fills" in own else ""
    outcome, gap, theirs = _alpha_outcome(own), own["alpha"], 0
    lines = [say("returned_alone", **values)]
    if benchmark:
        theirs = rows[benchmark]["cagr"]
        gap, shared = _shared_cagr(own) - theirs, say.figure("cagr", _shared_cagr(own))
        key = "returned" if shared == values["cagr"] else "returned_shared"
        lines = [say(key, **values, shared=shared, theirs=say.figure("cagr", theirs))]
    if own.get("total_return") == -1:
        return Answer(question, "alarm", say("strategy_insolvent"), lines)
    side = "ahead" if gap > 0 else "behind"
    did = f"earned_{side}" if _shared_cagr(own) >= 0 else f"lost_{side}" if theirs < 0 else "lost"
    if pd.notna(dividends := own.get("alpha_from_dividends")):
        lines.append(say("alpha_dividends", **values, dividends=say.figure("cagr", dividends)))
        key = "strategy_dividends" if gap * dividends > 0 else f"strategy_unproven_{side}"
        return Answer(question, "unproven", say(key, did=say(did)), lines)
    lines.append(say(f"alpha_{outcome}" + ("" if benchmark else "_alone"), **values))
    if outcome == "unknown":
        return Answer(question, outcome, say("strategy_unknown"), lines)
    return Answer(question, outcome, say(f"strategy_{outcome}_{side}", did=say(did)), lines)


def _shared_cagr(own: Mapping[Hashable, float]) -> float:
    return own.get("shared_cagr", own["cagr"])


def insolvency_warnings(run: Run, say: Words, *strategies: str) -> list[str]:
    """For each of `strategies`, or of all, whose equity fell to zero or below."""
    rows = solvency(run).dropna().to_dict("index") if len(run.equity) else {}
    lines = []
    for name in [k for k in rows if k in strategies or not strategies]:
        own = rows[name]
        start, final = own["starting_equity"], own["final_equity"]
        line = say("insolvent", strategy=name, capital=say.money(start), day=own["insolvent_on"])
        if final < 0:
            line += say("ended_owing", amount=-final, loss=1 - final / start)
        elif own["lowest_equity"] < 0:
            line += say("owed_at_worst", amount=-own["lowest_equity"], final=say.money(final))
        lines.append(line)
    return lines


def strategy_doubt(figures: pd.DataFrame, lead: str, say: Words) -> Doubt:
    own = figures.to_dict("index")[lead]
    outcome, lines = _alpha_outcome(own), []
    if own.get("total_return") == -1:
        return Doubt(say("the_strategy"), None, [])
    if outcome != "unknown":
        texts = say.figures(own, "alpha_low", "alpha_high")
        lines.append(say("alpha_doubt", p=p_text(own["alpha_p"]), **texts))
    if not np.isnan(own["sharpe_low"]):
        lines.append(say("sharpe_doubt", **say.figures(own, "sharpe_low", "sharpe_high")))
    has_no_gain = outcome == "unproven" and own["alpha"] <= 0
    has_no_gain |= pd.notna(own.get("alpha_from_dividends"))
    return Doubt(say("the_strategy"), None if has_no_gain else outcome, lines)


def luck_answer(doubts: list[Doubt], say: Words) -> Answer:
    question = say("luck_question" if len(doubts) == 1 else "luck_question_both")
    lines = [line for doubt in doubts for line in doubt.evidence]
    lucky, worse, better = (
        [doubt.what for doubt in doubts if doubt.outcome == outcome]
        for outcome in ("unproven", "worse", "better")
    )
    if lucky:
        headline = say("luck_yes") if len(lucky) == len(doubts) else say("luck_one", what=lucky[0])
        return Answer(question, "unproven", headline, lines)
    if worse:
        return Answer(question, "worse", say("luck_worse", what=say("and").join(worse)), lines)
    if better:
        headline = say("luck_no") if len(better) == len(doubts) else say("luck_not", what=better[0])
        return Answer(question, "better", headline, [*lines, say("one_trial")])
    no_gain = any(doubt.outcome is None for doubt in doubts)
    return Answer(question, "unknown", say("luck_no_gain" if no_gain else "luck_unknown"), lines)


def _forecast_answer(found: Findings, say: Words) -> tuple[list[Answer], list[Doubt]]:
    """The basis comes first, where a model forecasts it. The doubt is about the spot alone."""
    config = found.run.config
    models = [_model_verdict(name, found, say) for name in config.models if name != BASELINE]
    if not models:
        return [], []
    outcome, headline, lines = _of_models(models, say)
    doubt, question = _forecast_doubt(found, outcome, say), say("forecast_question")
    if len(pooled := found.pooled_basis):
        each = [_basis_verdict(rows, say) for _, rows in pooled.groupby("model", sort=False)]
        on_basis, _, first = _of_models(each, say)
        short = {"basis": say(f"short_{on_basis}"), "price": say(f"short_{outcome}")}
        headline, lines = say("basis_and_spot", spot=config.spot, **short), [*first, *lines]
        outcome = _BEST_FIRST[min(map(_BEST_FIRST.index, (on_basis, outcome)))]
    return [Answer(question, outcome, headline, lines)], [doubt]


def _of_models(verdicts: list[tuple[Outcome, str]], say: Words) -> tuple[Outcome, str, list[str]]:
    outcomes, lines = zip(*verdicts, strict=True)
    outcome, winners = min(outcomes, key=_BEST_FIRST.index), outcomes.count("better")
    key = "some" if 0 < winners < len(verdicts) else outcome
    return outcome, say(f"forecast_{key}", winners=winners, models=len(verdicts)), [*lines]


def _basis_verdict(rows: pd.DataFrame, say: Words) -> tuple[Outcome, str]:
    """One model's products and horizons."""
    values = {"model": rows["model"].iloc[0], "products": say.joined(rows["subject"].unique())}
    if rows["mse_p"].isna().all():
        return "unknown", say("basis_unknown", **values)
    for name in ("mse", "linear_decay"):
        ratios, is_clear = rows[f"{name}_ratio"], rows[f"{name}_family_p"] < LEVEL
        values[f"{name}_ratio"] = say.span("basis_error_ratio", ratios.min(), ratios.max())
        values[f"{name}_wins"] = (is_clear & (ratios < 1)).sum()
    is_worse = (rows["mse_family_p"] < LEVEL).any()
    outcome = "better" if values["mse_wins"] else "worse" if is_worse else "unproven"
    return outcome, say("basis_verdict", count=len(rows), **values)


def _model_verdict(model: str, found: Findings, say: Words) -> tuple[Outcome, str]:
    rows = found.spot_errors[found.spot_errors["model"] == model]
    names = {"model": model, "spot": found.run.config.spot}
    tested = rows.dropna(subset="p_value")
    if len(rows) and (rows["mse_ratio"] == 1).all():
        return "unproven", say("model_same", **names)
    if tested.empty:
        return "unknown", say("model_unknown", **names)
    low = rows["mse_ratio"].min()
    size = {"ratio": say.span("mse_ratio", low, rows["mse_ratio"].max()), **names}
    clear = tested[tested["family_p"] < LEVEL]
    wins = clear[clear["mse_ratio"] < 1]["horizon"].tolist()
    if not wins:
        outcome: Outcome = "worse" if len(clear) else "unproven"
        return outcome, say(f"model_{outcome}", **size)
    days = say("one_day") if wins == [1] else say("days", days=say.joined(wins))
    is_suspect = low < _SUSPICIOUS_RATIO and not found.run.manifest.synthetic
    return "better", say("model_better", days=days, **size) + (say("leak") if is_suspect else "")


def _forecast_doubt(found: Findings, outcome: Outcome, say: Words) -> Doubt:
    tested = found.spot_errors.dropna(subset="p_value")
    what = say("the_forecast", spot=found.run.config.spot)
    gains = tested[tested["mse_ratio"] < 1].sort_values("family_p")
    lines = [
        say("forecast_doubt", model=row["model"], horizon=row["horizon"], p=p_text(row["family_p"]))
        for row in gains.head(1).to_dict("records")
    ]
    if len(tested) and not lines:
        no_gain = say("no_gain", spot=found.run.config.spot)
        return Doubt(what, "worse" if outcome == "worse" else None, [no_gain])
    return Doubt(what, outcome, lines)


def _alpha_outcome(own: Mapping[Hashable, float]) -> Outcome:
    if np.isnan(own["alpha_p"]):
        return "unknown"
    if own["alpha_p"] >= LEVEL:
        return "unproven"
    return "better" if own["alpha"] > 0 else "worse"


def p_text(value: float) -> str:
    return "p < 0.001" if value < 0.001 else f"p = {value:.3f}"
