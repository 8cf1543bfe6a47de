"""What each strategy does, in a sentence that is written from its settings."""

from typing import Any

from ...engine import Run
from ...strategies import BuySignal, Enhance, Hedge, Hold, LongShort, StrategyConfig, TopK
from ..rendering.words import Words
from ..statistics.benchmarks import index_treatment

# A hedge is a kind of holding, and so comes before it.
_KINDS = {
    Hedge: "hedge",
    Enhance: "enhance",
    BuySignal: "buy_signal",
    LongShort: "long_short",
    TopK: "top_k",
    Hold: "hold",
}


def roster(run: Run, say: Words) -> dict[str, str]:
    """By strategy, as the config names it."""
    plans, treated, lines = run.plans, index_treatment(run), {}
    for name in run.equity["strategy"].unique():
        if treated.get(name) == "index":
            index = run.config.spec.total_return_symbol(plans[name].instruments()[0])
            lines[name] = say("is_index", holding=index)
        elif name in plans:
            lines[name] = _described(plans[name], run, say)
            lines[name] += say("with_dividends") if treated.get(name) == "dividends" else ""
        else:
            lines[name] = _plug_in(run, name, say)
    return lines


def introduction(run: Run, description: str | None, say: Words) -> list[str]:
    """A line on the report's strategy, unless the user has a `description`, and its benchmark."""
    lead, benchmark = str(run.config.report.strategy), run.config.report.passive
    lines, plans = roster(run, say), run.plans
    opening = [description or say("lead_does", lead=lead, does=lines[lead])]
    if not benchmark:
        return opening
    does = lines[benchmark]
    ours, theirs = plans.get(lead), plans.get(benchmark)
    if isinstance(ours, Hedge) and isinstance(theirs, Hedge) and _book(ours) == _book(theirs):
        does = say("same_book", **_settings(theirs, run, say))
    if isinstance(ours, Hedge | Enhance) and ours.goes_by_carry:
        is_twin = theirs == ours.model_copy(update={"contract": "front"})
        does = say("same_in_front") if is_twin else does
    return [*opening, say("benchmark_does", benchmark=benchmark, does=does)]


def _book(plan: Hedge) -> tuple[str, float, set[str]]:
    """What it holds, and what it hedges that with."""
    return plan.holding, plan.holding_share, {*plan.traded}


def _described(plan: StrategyConfig, run: Run, say: Words) -> str:
    kind = next(key for kind, key in _KINDS.items() if isinstance(plan, kind))
    is_all_in = type(plan) is Hold and plan.holding_share >= 0.99
    return say("does_hold_all" if is_all_in else f"does_{kind}", **_settings(plan, run, say))


def _settings(plan: StrategyConfig, run: Run, say: Words) -> dict[str, Any]:
    """The plan's settings, and the phrases that a sentence on it is filled with."""
    settings = plan.model_dump()
    for key in {"holding", "instrument", "product"} & {k for k in settings if settings[k]}:
        settings[f"{key}_text"] = _instruments([settings[key]], run, say)
    if isinstance(plan, Hedge | Enhance):
        contract = "carry" if plan.goes_by_carry else plan.contract
        settings["futures"] = _instruments([*plan.traded], run, say)
        settings["contracts"] = say(f"contracts_{contract}")
    if isinstance(plan, BuySignal):
        later = say("sale_later", days=say.days(plan.hold_days))
        settings["sale"] = later if plan.hold_days else say("sale_same_day")
    if isinstance(plan, TopK):
        hedge = plan.hedge and say(
            "topk_hedge", futures=_instruments([*plan.hedge.traded], run, say)
        )
        shorts = say("topk_short", short=plan.short) if plan.short else ""
        count = run.members.groupby("date")["member"].sum().iloc[-1] if len(run.members) else 0
        settings |= {"hedge": hedge or "", "short": shorts, "count": count}
        settings["holding_share"] = (plan.hedge or plan).holding_share
    if isinstance(plan, Hedge):
        settings["share"] = min(max(plan.share, plan.floor), plan.cap)
        settings["size"] = say(f"ratio_{plan.ratio}", **settings)
    return settings


def _instruments(codes: list[str], run: Run, say: Words) -> str:
    """Futures products by their indices, or else one index, portfolio or share."""
    config, code = run.config, codes[0]
    products = config.trading_rules(stored=True).products
    if code in products:
        indices = say.joined(say.name(products[product].index) for product in codes)
        return say("futures_on", indices=indices, products=say.listed(codes))
    if code in config.portfolios:
        return say("a_portfolio")
    return say("the_index", holding=code) if config.spec.is_index(code) else say.name(code)


def _plug_in(run: Run, name: str, say: Words) -> str:
    """Its code may be gone, so this goes by what it held."""
    nights = run.exposure.merge(run.equity[["strategy", "date", "equity"]])
    nights = nights[(nights["strategy"] == name) & (nights["equity"] > 0)]
    shares = nights[["holding_value", "futures_value"]].abs().div(nights["equity"], axis="index")
    return say("does_plug_in", **{str(k): mean for k, mean in shares.mean().fillna(0).items()})
