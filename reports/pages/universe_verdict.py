"""Whether the model ranked a universe's members, and whether that changed the money."""

from ..rendering.page import Answer
from ..rendering.words import Words
from ..statistics.savings import yearly_mean
from ..statistics.summary import Findings
from .universe_blocks import model_ics
from .verdicts import answer, p_text, significance, significance_clause

# Published models on daily prices reach about half of this.
SUSPICIOUS_IC = 0.1


def universe_answer(found: Findings, say: Words, names_model: bool = True) -> Answer | None:
    """On the model that the report's strategy trades, or else the one with the highest rank IC."""
    if not (ranking := found.ranking) or ranking.ic_horizons.empty:
        return None
    rows, lead = model_ics(ranking).dropna(subset="family_p"), str(found.run.config.report.strategy)
    if rows.empty:
        return answer("ranking", "unknown", "forecast_unknown", ["ranked_unknown"], {}, say)
    plan = found.run.plans.get(lead)
    rows = rows.assign(is_traded=rows["model"].isin(plan.ranked_by() if plan else ()))
    best = rows.sort_values(["is_traded", "rank_ic"]).iloc[-1]
    values = {
        "who": say("named_model" if names_model else "the_model", model=best["model"]),
        "rank_ic": say.figure("rank_ic", best["rank_ic"]),
        "ic_p": p_text(best["family_p"]),
    }
    skill = significance(best["rank_ic"], best["family_p"])
    if (
        max(best["ic_low"], best["rank_ic_low"]) > SUSPICIOUS_IC
        and not found.run.manifest.synthetic
    ):
        skill = "alarm"
    ranked = answer("ranking", skill, f"ranking_{skill}", [f"ranked_{skill}"], values, say)
    if skill == "alarm" or not best["is_traded"] or lead not in ranking.daily_attribution:
        return ranked
    days = ranking.daily_attribution[lead]
    gain = yearly_mean(found.run, days["selection"] + days["trading_costs"])
    outcome = significance(gain.value, gain.p_value)
    headline = "helped_no" if outcome == "unproven" and gain.value < 0 else f"helped_{outcome}"
    clauses = [f"ranked_{skill}", "picks_earned", significance_clause(gain.value, gain.p_value)]
    values |= {"signed": 100 * gain.value, "p": p_text(gain.p_value)}
    return answer("model", outcome, headline, clauses, values, say)
