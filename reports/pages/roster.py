"""A line on what each strategy does, and with how much money."""

from ...data.market.dividends import total_return_symbol
from ...strategies import BuySignal, Enhance, Hedge, Hold, LongShort, StrategyConfig
from ..rendering.words import Words
from ..statistics.benchmarks import index_treatment
from ..statistics.summary import Findings


def roster(found: Findings, say: Words) -> list[str]:
    run, plans = found.run, found.run.plans
    capital = run.equity.groupby("strategy", sort=False)["equity"].first()
    treated, lines = index_treatment(run), []
    for name, amount in zip(capital.index, capital, strict=True):
        if treated.get(name) == "index":
            index = total_return_symbol(plans[name].instruments()[0])
            lines.append(say("is_index", strategy=name, holding=index))
            continue
        does = _what(plans[name], say) if name in plans else _own(found, name, say)
        does += say("with_dividends") if treated.get(name) == "dividends" else ""
        lines.append(say("roster", strategy=name, capital=say.money(amount), does=does))
    return lines


def _what(plan: StrategyConfig, say: Words) -> str:
    settings = plan.model_dump()
    if isinstance(plan, Hedge | Enhance):
        months = "carry" if plan.goes_by_carry else plan.contract
        settings |= {"products": say.joined(plan.traded), "months": say(f"months_{months}")}
    if isinstance(plan, Hedge):
        settings["share"] = min(max(plan.share, plan.floor), plan.cap)
        return say("does_hedge", **settings, size=say(f"ratio_{plan.ratio}", **settings))
    if isinstance(plan, Hold):
        return say("does_hold" if plan.holding_share < 1 else "does_hold_all", **settings)
    kinds = {Enhance: "enhance", BuySignal: "buy_signal", LongShort: "long_short"}
    return say(f"does_{kinds[type(plan)]}", **settings)


def _own(found: Findings, name: str, say: Words) -> str:
    """Its code may be gone, so this goes by what it held."""
    nights = found.run.exposure.merge(found.run.equity[["strategy", "date", "equity"]])
    nights = nights[(nights["strategy"] == name) & (nights["equity"] > 0)]
    shares = nights[["holding_value", "futures_value"]].abs().div(nights["equity"], axis="index")
    return say("does_own", **{str(k): mean for k, mean in shares.mean().fillna(0).items()})
