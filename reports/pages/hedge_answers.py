"""What a desk asks first of a hedge, of futures held in place of an index, and of margin."""

from typing import Any

import numpy as np
import pandas as pd

from ...strategies.config import RUN_OFF
from ..rendering.page import Answer, Outcome
from ..rendering.words import Words
from ..statistics.hedging import product_ratios
from ..statistics.history import worst_drawdowns
from ..statistics.savings import mixes_differ
from ..statistics.summary import Findings

# A yearly saving under this shows as 0.0%.
_NOTHING = 0.0005


def hedge_answers(found: Findings, lead: str, say: Words) -> list[Answer]:
    return [
        _cost(found, lead, say),
        _tightness(found, lead, say),
        _cash(found, lead, say),
        margin_answer(found, lead, say),
    ]


def enhancement_answers(found: Findings, lead: str, say: Words) -> list[Answer]:
    own = found.enhancements.to_dict("index")[lead]
    texts = say.figures(own, *map(str, own))
    outcome, side = _judged(own["excess"], own["excess_low"], own["excess_high"])
    years = _of(found.enhancement_years, lead)
    lines = [
        say("excess_returned", lead=lead, **texts) + _doubt(own, "excess", say, is_signed=True),
        say("excess_sources", **texts) + _in_years("lagged_in", years[years["excess"] < 0], say),
        *_saving_lines(found, lead, say),
    ]
    size = say.figure("excess", abs(own["excess"]))
    headline = say(f"excess_{'clear' if outcome == 'better' else side}", size=size)
    tracked = [say("worst_fall_behind", **texts)]
    return [
        Answer(say("excess_question", lead=lead), outcome, headline, lines),
        Answer(say("tracking_question"), "fact", say("tightness", **texts), tracked),
        *_stated_cash(found, lead, say),
        margin_answer(found, lead, say),
    ]


def margin_answer(found: Findings, lead: str, say: Words) -> Answer:
    """Of the lead, with a line for each other strategy that was called."""
    rows: dict[Any, Any] = found.margin_calls.to_dict("index")
    lines = []
    called = {name: own for name, own in rows.items() if own["margin_calls"]}
    count = called[lead]["margin_calls"] if lead in called else 0
    if lead in rows:
        own = rows[lead]
        least = {"amount": say.money(abs(own["least_spare"])), "day": own["least_spare_date"]}
        key = "never_called" if not count else "called_once" if count == 1 else "called"
        lines.append(say(key, lead=lead, **own, **least))
    if count and (forced := _forced_days(found, lead)):
        lines.append(say("forced", days=say.days(forced)))
    raised = _of(found.cash_raising, lead)
    cut = raised.assign(size=raised[["holding_sold", "futures_cut"]].max(axis="columns"))
    if len(cut):
        worst = cut.sort_values(["call_avoided", "size"]).iloc[-1]
        key = "sold_holding" if worst["holding_sold"] else "cut_futures"
        lines.append(say("raised_cash", lead=lead, days=say.days(len(cut))))
        lines[-1] += say(key, **worst) + (say("call_avoided") if worst["call_avoided"] else "")
    for name, own in rows.items():
        if name != lead and own["margin_calls"]:
            lines.append(
                say("other_called", strategy=name, days=say.days(own["margin_calls"]), **own)
            )
        elif name != lead and own["cash_raising_days"]:
            lines.append(say("raised_cash", lead=name, days=say.days(own["cash_raising_days"])))
    key = "margin_yes" if count else "margin_others" if called else "margin_no"
    if len(cut) and not called:
        key = "margin_sold"
    headline = say(key, lead=lead, days=say.days(count or len(cut)))
    return Answer(
        say("margin_question"), "alarm" if called or len(cut) else "fact", headline, lines
    )


def _forced_days(found: Findings, lead: str) -> int:
    events = _of(found.run.events, lead)
    return events["date"][events["kind"] == "forced"].nunique()


def _cost(found: Findings, lead: str, say: Words) -> Answer:
    cost, years = found.hedges["yearly_cost"][lead], _of(found.hedge_years, lead)
    side, size = "paid" if cost >= 0 else "earned", say.figure("yearly_cost", abs(cost))
    total = say.money(abs(found.books[lead]["cost"].sum()))
    lines = [say(f"cost_{side}_line", size=size, total=total)]
    if len(years) > 1:
        costs = years.set_index("year")["yearly_cost"]
        ends = {"least": costs.min(), "most": costs.max()}
        texts = {end: say.figure("yearly_cost", value) for end, value in ends.items()}
        lines[0] += say("cost_years", cheap=costs.idxmin(), dear=costs.idxmax(), **texts)
    headline = say(f"cost_{side}", size=size)
    lines += _saving_lines(found, lead, say)
    return Answer(say("cost_question", lead=lead), "fact", headline, lines)


def _saving_lines(found: Findings, lead: str, say: Words) -> list[str]:
    if lead not in found.savings.index:
        return []
    own, years = found.savings.to_dict("index")[lead], _of(found.saving_years, lead)
    if np.isnan(own["cost_saved"]):
        return []
    side = _judged(own["cost_saved"], own["cost_saved_low"], own["cost_saved_high"])[1]
    size = say.figure("cost_saved", abs(own["cost_saved"]))
    against, is_mixed = own["against"], mixes_differ(found.run, lead, own["against"])
    choice = say("products_and_contracts" if is_mixed else "contracts")
    line = say(f"choice_{side}", choice=choice, against=against, size=size)
    line += _doubt(own, "cost_saved", say)
    if side == "more" and len(years) > 1:
        dearer = years[years["cost_saved"] <= -_NOTHING]
        most = say.figure("cost_saved", -dearer["cost_saved"].min())
        key = "cost_more_in" if len(dearer) > 1 else "cost_more_once"
        line += _in_years(key, dearer, say, size=most)
        line += _in_years("saved_nothing", years[years["cost_saved"].abs() < _NOTHING], say)
    return [line, _mixes(found, lead, against, say)] if is_mixed else [line]


def _mixes(found: Findings, lead: str, against: str, say: Words) -> str:
    """What else differs where a saving may come from hedging with other products."""
    values = {}
    for side, name in (("own", lead), ("their", against)):
        ratios = product_ratios(found.run, name).mean().sort_index()
        values[f"{side}_mix"] = say.listed(f"{code} {ratio:.2f}" for code, ratio in ratios.items())
        values[f"{side}_error"] = say.figure("tracking_error", found.hedges["tracking_error"][name])
    return say("mixes_differ", against=against, **values)


def _tightness(found: Findings, lead: str, say: Words) -> Answer:
    days, own = found.books[lead], found.hedges.to_dict("index")[lead]
    texts = say.figures(own, "tracking_error", "holding_volatility")
    ratio = (-days["futures_value"] / days["holding_value"].where(lambda value: value > 0)).mean()
    lines = [say("tightness_line", ratio=ratio, **texts)]
    for fall in _book_falls(found, lead).head(1).to_dict("records"):
        size = say.figure("depth", -fall["depth"])
        ending = say("still_down") if pd.isna(fall["end"]) else say("back_on", day=fall["end"])
        lines.append(say("worst_fall", start=fall["start"], low=fall["low"], size=size) + ending)
    return Answer(say("tightness_question"), "fact", say("tightness", **texts), lines)


def _book_falls(found: Findings, lead: str) -> pd.DataFrame:
    """The worst drawdowns of the holding with its hedge."""
    returns, dates = found.books[lead]["period_return"].dropna(), found.run.equity["date"]
    began = pd.Series(1.0, [dates[dates < found.books[lead].index[0]].max()])
    return worst_drawdowns(pd.concat([began, (1 + returns).cumprod()]))


def _cash(found: Findings, lead: str, say: Words) -> Answer:
    peaks = _of(found.cash_peaks, lead).set_index("top_up").to_dict("index")
    week = peaks["weekly"]
    amounts = {k: say.money(week[k]) for k in ("cash_amount", "margin")}
    others = {
        f"{top_up}_{column}": say.figure(column, peaks[top_up][column])
        for top_up in ("daily", "monthly")
        for column in ("cash_share", "date")
    }
    texts = say.figures(week, "cash_share", "date")
    lines = [say("cash_peak_line", **texts, **amounts), say("cash_other_peaks", **others)]
    # The holding's value changes, so the largest share need not be the most money.
    yuan = found.books[lead]["margin"] + found.books[lead]["losses_weekly"]
    if yuan.idxmax() != week["date"]:
        lines[0] += say("cash_most_yuan", amount=say.money(yuan.max()), day=yuan.idxmax())
    return Answer(say("cash_question"), "fact", say("cash_peak", **texts), lines)


def _stated_cash(found: Findings, lead: str, say: Words) -> list[Answer]:
    if (own := found.cash.to_dict("index").get(lead)) is None:
        return []
    texts = say.figures(own, "mean_cash_needed", "peak_cash_date", "cash_breaches", "cash_nights")
    texts["amount"] = say.money(own["peak_cash_needed"])
    headline, line = say("stated_cash", **texts), say("stated_cash_line", **texts)
    return [Answer(say("cash_question"), "fact", headline, [line])]


def forecasts_worth(found: Findings, lead: str, say: Words) -> Answer:
    question = say("worth_question")
    if verdicts := _control_verdicts(found, lead, say):
        outcome, headline, _ = max(verdicts, key=lambda one: one[0] in ("better", "worse"))
        return Answer(question, outcome, headline, [line for *_, line in verdicts])
    plan, models = found.run.plans[lead], found.run.config.models
    feeds = [*plan.carry_forecasts(), *plan.forecasts()]
    # An older folder has no controls.
    is_unmeasured = plan.controls() and any(feed.model in models for feed in feeds)
    key = "worth_unmeasured" if is_unmeasured else "worth_unread"
    return Answer(question, "unknown", say(key), [say(f"{key}_line", lead=lead)])


def _control_verdicts(found: Findings, strategy: str, say: Words) -> list[tuple[Outcome, str, str]]:
    """Each with a headline and a line. A choice of contract goes by cost, and a ratio by profit."""
    verdicts = []
    for own in _of(found.forecast_gains, strategy).to_dict("records"):
        figure = "cost_saved" if own["control"] == RUN_OFF else "saving"
        if np.isnan(own[figure]):
            continue
        outcome, side = _judged(own[figure], own[f"{figure}_low"], own[f"{figure}_high"])
        size = say.figure(figure, abs(own[figure]))
        line = say(f"{figure}_{side}", size=size) + _doubt(own, figure, say)
        headline = say(f"worth_{'clear' if outcome == 'better' else side}", size=size)
        verdicts.append((outcome, headline, line))
    return verdicts


def _judged(mean: float, low: float, high: float) -> tuple[Outcome, str]:
    side = "same" if round(mean, 4) == 0 else "more" if mean > 0 else "less"
    if low * high > 0 and side != "same":
        return "better" if mean > 0 else "worse", side
    return "unknown" if np.isnan(low) else "unproven", side


def _doubt(own: dict, figure: str, say: Words, is_signed: bool = False) -> str:
    """The interval is of what the sentence before it gave: a size, unless it `is_signed`."""
    low, high = own[f"{figure}_low"], own[f"{figure}_high"]
    side = _judged(own[figure], low, high)[1]
    low, high = (-high, -low) if side == "less" and not is_signed else (low, high)
    if side == "same":
        is_wide = round(high - low, 4) > 0
        return say("gain_even", interval=say.span(figure, low, high)) if is_wide else ""
    key = "unknown" if np.isnan(low) else "clear" if low * high > 0 else "unproven"
    return say(f"gain_{key}", interval=say.span(figure, low, high))


def _in_years(key: str, rows: pd.DataFrame, say: Words, **values: str) -> str:
    return say(key, years=say.joined(rows["year"]), **values) if len(rows) else ""


def _of(rows: pd.DataFrame, strategy: str) -> pd.DataFrame:
    return rows[rows["strategy"] == strategy] if len(rows) else rows
