"""Whether the model predicted anything, and whether that changed the money."""

from typing import Any

import pandas as pd

from ...models import BASELINE
from ...strategies import Hedge
from ...strategies.config import LINEAR_DECAY
from ..rendering.page import Answer, Outcome
from ..rendering.words import Words
from ..statistics.inference import LEVEL
from ..statistics.summary import Findings
from .verdicts import answer, p_text, significance

SUSPICIOUS_RATIO = 0.9
_BEST_FIRST: tuple[Outcome, ...] = ("better", "unproven", "worse", "unknown")


def featured_forecast(found: Findings) -> tuple[str, int]:
    """The model and horizon that the report's strategy reads, or else the most accurate model's."""
    config = found.run.config
    if read := _read_by_lead(found):
        return read[0]

    def rank(model: str) -> tuple[int, float]:
        index, basis = _skill(found, model)
        ratios = found.spot_errors["mse_ratio"][found.spot_errors["model"] == model]
        return min(map(_BEST_FIRST.index, (index, basis or index))), ratios.min()

    models = [name for name in config.models if name != BASELINE]
    model, rows = min(models, key=rank, default=BASELINE), found.run.forecasts
    return model, min(rows["horizon"][rows["model"] == model].unique(), default=1)


def forecast_answer(found: Findings, say: Words, names_model: bool = True) -> Answer:
    """On the `featured_forecast`'s model. Its tests allow for every model and horizon."""
    model, config = featured_forecast(found)[0], found.run.config
    if model == BASELINE:
        return answer("model", "unknown", "not_used", ["no_model"], {}, say)
    index, basis = _skill(found, model)
    ratios = found.spot_errors["mse_ratio"][found.spot_errors["model"] == model]
    ratio = ratios.max() if index == "worse" else ratios.min()
    who = say("named_model" if names_model else "the_model", model=model)
    what = (
        say("the_name", spot=config.spot)
        if config.spec.is_index(config.spot)
        else say.name(config.spot)
    )
    values = {"who": who, "what": what, "ratio": say.figure("basis_error_ratio", ratio)}
    skill = f"skill_{index}"
    if basis == "better":
        skill = "skill_both" if index == "better" else "skill_basis"
    elif basis and index in ("unproven", "worse"):
        skill = "skill_neither"
    if not len(found.strategies):
        outcome = "better" if basis == "better" else index
        headline = "basis_only" if skill == "skill_basis" else f"forecast_{outcome}"
        return answer("accuracy", outcome, headline, [skill], values, say)
    outcome, effect, more = _effect(found, say)
    headline = "not_used" if effect == "unused" else f"helped_{effect}"
    headline = "helped_no" if effect == "unproven" and more["signed"] < 0 else headline
    return answer("model", outcome, headline, [skill, f"effect_{effect}"], values | more, say)


def leak_warnings(found: Findings, say: Words) -> list[str]:
    """For each model that predicts real prices far better than a random walk."""
    errors = found.spot_errors
    wins = errors[(errors["family_p"] < LEVEL) & (errors["mse_ratio"] < SUSPICIOUS_RATIO)]
    least = {} if found.run.manifest.synthetic else wins.groupby("model")["mse_ratio"].min()
    spot = found.run.config.spot
    return [say("leak", model=model, spot=spot, ratio=ratio) for model, ratio in least.items()]


def _read_by_lead(found: Findings) -> list[tuple[str, int]]:
    config = found.run.config
    plan = found.run.plans.get(str(config.report.strategy))
    feeds = [*plan.forecasts(), *plan.carry_forecasts()] if plan else []
    read = [(feed.model, feed.horizon) for feed in feeds if feed.horizon in config.horizons]
    return [pair for pair in read if pair[0] in config.models and pair[0] != BASELINE]


def _skill(found: Findings, model: str) -> tuple[Outcome, Outcome | None]:
    """On the spot against a random walk, and on any basis against that and linear decay."""
    spot, basis = (rows[rows["model"] == model] for rows in (found.spot_errors, found.pooled_basis))
    index = _best(spot["mse_ratio"], spot["family_p"])
    if len(spot) and (spot["mse_ratio"] == 1).all():
        index = "unproven"
    if basis.empty:
        return index, None
    tests: list[Outcome] = [
        _best(basis[f"{k}_ratio"], basis[f"{k}_family_p"]) for k in ("mse", "linear_decay")
    ]
    return index, max(tests, key=_BEST_FIRST.index)


def _best(ratios: pd.Series, p_values: pd.Series) -> Outcome:
    """A significant gain at any horizon comes before a significant loss."""
    found = [significance(1 - ratio, p) for ratio, p in zip(ratios, p_values, strict=True)]
    for outcome in ("better", "worse", "unproven"):
        if outcome in found:
            return outcome
    return "unknown"


def _effect(found: Findings, say: Words) -> tuple[Outcome, str, dict[str, Any]]:
    """Against the same rule without forecasts: by net carry for contracts, and else by return."""
    lead, gaps = found.run.config.report.strategy, []
    whose = "base_holding" if isinstance(found.run.plans.get(str(lead)), Hedge) else "base_account"
    for row in found.forecast_gains.query("strategy == @lead").to_dict("records"):
        is_basis = row["control"] == LINEAR_DECAY
        figure, base = ("cost_saved", "base_carry") if is_basis else ("saving", whose)
        gaps += [(row[figure], row[f"{figure}_p"], base)] if pd.notna(row[figure]) else []
    if not gaps:
        is_unused = lead in found.run.plans and not _read_by_lead(found)
        return "unknown", "unused" if is_unused else "unmeasured", {}
    gain, p_value, base = max(gaps, key=lambda gap: (gap[1] < LEVEL, abs(gap[0])))
    outcome = significance(gain, p_value)
    values = {"points": abs(100 * gain), "signed": 100 * gain, "p": p_text(p_value)}
    values["base"] = say(base)
    return ("unproven", "none", values) if round(gain, 4) == 0 else (outcome, outcome, values)
