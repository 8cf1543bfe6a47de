"""What the figures come to, in plain words."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...engine import YARDSTICK
from ..rendering.page import Answer, Outcome
from ..rendering.words import Words
from ..statistics.summary import Findings
from .hedge_blocks import control_verdicts

LEVEL = 0.05
_SUSPICIOUS_RATIO = 0.9
_BEST_FIRST: tuple[Outcome, ...] = ("better", "unproven", "worse", "unknown")


class Doubt(NamedTuple):
    what: str
    outcome: Outcome | None
    """None if there is no gain that luck could explain."""
    evidence: list[str]


def run_answers(found: Findings, say: Words) -> list[Answer]:
    """Did the forecast beat no-change, the strategy its alternative, and could either be luck?"""
    config, focus = found.run.config, found.run.config.report
    models = [_model_verdict(name, found, say) for name in config.models if name != YARDSTICK]
    answers, doubts = [], []
    if models:
        outcomes, lines = zip(*models, strict=True)
        outcome = min(outcomes, key=_BEST_FIRST.index)
        winners = outcomes.count("better")
        key = "some" if 0 < winners < len(models) else outcome
        headline = say(f"forecast_{key}", winners=winners, models=len(models))
        answers.append(Answer(say("forecast_question"), outcome, headline, lines))
        doubts.append(_forecast_doubt(found, outcome, say))
    if focus.strategy:
        answer = strategy_answer(found.strategies, focus.strategy, focus.passive, say)
        controls = control_verdicts(found, focus.strategy, say)
        answers.append(replace(answer, lines=[*answer.lines, *controls]))
        doubts.append(strategy_doubt(found.strategies, focus.strategy, say))
    return [*answers, luck_answer(doubts, say)] if answers else []


def strategy_answer(figures: pd.DataFrame, lead: str, benchmark: str | None, say: Words) -> Answer:
    """It goes by alpha, since a strategy that holds less of a rising market need not be worse."""
    rows, passive = figures.to_dict("index"), benchmark or say("cash")
    own, question = rows[lead], say("strategy_question", lead=lead, benchmark=passive)
    is_idle = own.get("fills") == own.get("time_in_market") == 0
    if is_idle or (np.isnan(own["sharpe"]) and own["total_return"] == 0):
        return Answer(question, "unknown", say("idle"), [say("never_traded", lead=lead)])
    values = {"lead": lead, "benchmark": passive, **_texts(own, say, "cagr", "alpha", "alpha_t")}
    # What a file of returns has paid is not known.
    values["costs"] = say("after_costs") if "fills" in own else ""
    outcome, gap = _alpha_outcome(own), own["alpha"]
    lines = [say("returned_alone", **values)]
    if benchmark:
        theirs = rows[benchmark]["cagr"]
        gap = own["cagr"] - theirs
        lines = [say("returned", **values, theirs=say.figure("cagr", theirs))]
    lines.append(say(f"alpha_{outcome}" + ("" if benchmark else "_alone"), **values))
    side = "" if outcome == "unknown" else "_ahead" if gap > 0 else "_behind"
    return Answer(question, outcome, say(f"strategy_{outcome}{side}"), lines)


def strategy_doubt(figures: pd.DataFrame, lead: str, say: Words) -> Doubt:
    own = figures.to_dict("index")[lead]
    outcome, lines = _alpha_outcome(own), []
    if outcome != "unknown":
        texts = _texts(own, say, "alpha_low", "alpha_high")
        lines.append(say("alpha_doubt", p=_p(own["alpha_p"]), **texts))
    if not np.isnan(own["sharpe_low"]):
        lines.append(say("sharpe_doubt", **_texts(own, say, "sharpe_low", "sharpe_high")))
    return Doubt(say("the_strategy"), outcome, lines)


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


def _model_verdict(model: str, found: Findings, say: Words) -> tuple[Outcome, str]:
    rows = found.spot_errors[found.spot_errors["model"] == model]
    names = {"model": model, "spot": found.run.config.spot}
    tested = rows.dropna(subset="p_value")
    if len(rows) and (rows["mse_ratio"] == 1).all():
        return "unproven", say("model_same", **names)
    if tested.empty:
        return "unknown", say("model_unknown", **names)
    low, high = rows["mse_ratio"].min(), rows["mse_ratio"].max()
    least, most = say.figure("mse_ratio", low), say.figure("mse_ratio", high)
    size = {"ratio": least if least == most else say("range", low=least, high=most), **names}
    clear = tested[_corrected(tested) < LEVEL]
    wins = clear[clear["mse_ratio"] < 1]["horizon"].tolist()
    if not wins:
        outcome: Outcome = "worse" if len(clear) else "unproven"
        return outcome, say(f"model_{outcome}", **size)
    days = say("one_day") if wins == [1] else say("days", days=say.listed(wins))
    is_suspect = low < _SUSPICIOUS_RATIO and not found.run.manifest.synthetic
    return "better", say("model_better", days=days, **size) + (say("leak") if is_suspect else "")


def _forecast_doubt(found: Findings, outcome: Outcome, say: Words) -> Doubt:
    tested = found.spot_errors.dropna(subset="p_value")
    gains = tested.assign(p=_corrected(tested))[tested["mse_ratio"] < 1].sort_values("p")
    lines = [
        say("forecast_doubt", model=row["model"], horizon=row["horizon"], p=_p(row["p"]))
        for row in gains.head(1).to_dict("records")
    ]
    if len(tested) and not lines:
        return Doubt(say("the_forecast"), "worse" if outcome == "worse" else None, [say("no_gain")])
    return Doubt(say("the_forecast"), outcome, lines)


def _corrected(tested: pd.DataFrame) -> pd.Series:
    """Each of a model's horizons is another chance to be lucky (Bonferroni)."""
    return (tested["p_value"] * tested.groupby("model")["horizon"].transform("size")).clip(upper=1)


def _alpha_outcome(own: Mapping[Hashable, float]) -> Outcome:
    if np.isnan(own["alpha_p"]):
        return "unknown"
    if own["alpha_p"] >= LEVEL:
        return "unproven"
    return "better" if own["alpha"] > 0 else "worse"


def _p(value: float) -> str:
    return "p < 0.001" if value < 0.001 else f"p = {value:.3f}"


def _texts(own: Mapping[Hashable, float], say: Words, *names: str) -> dict[str, str]:
    return {name: say.figure(name, own[name]) for name in names}
