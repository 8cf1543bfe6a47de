"""What a reader must know of the products that strategies choose among, and of their forecasts."""

from collections.abc import Iterator

import numpy as np

from ...data import Market
from ...data.exchange.calendar import to_day
from ...strategies import ForecastFeed, StrategyConfig
from ...wording import Message
from ..setup.experiment import Experiment, contract_horizons
from .needs import plans_in, start_of


def served(experiment: Experiment, plan: StrategyConfig) -> list[ForecastFeed]:
    """Those of a plan's carry forecasts that the run makes."""
    models = experiment.models
    known = (feed for feed in plan.carry_forecasts() if feed.model in models)
    return [f for f in known if f.horizon in contract_horizons(models[f.model], f.subject)]


def late_products(experiment: Experiment, market: Market) -> dict[str, np.datetime64]:
    """Those that are traded and have no price at the start, each with its first day."""
    days, late = market.days >= start_of(experiment), {}
    for plan in plans_in(experiment, market).values():
        for code in plan.instruments():
            priced = np.isfinite(market.bars(code)["last"][days])
            if code in experiment.rules.products and priced.any() and not priced[0]:
                late[code] = market.days[days][priced.argmax()]
    return late


def replaced_index(
    experiment: Experiment, plan: StrategyConfig, market: Market
) -> np.ndarray | None:
    """The daily level of the index that a plan is held in place of, if the run has all of it."""
    symbol = plan.replaces(experiment.rules)
    if symbol is None or not market.has(market.source_of(symbol)):
        return None
    levels = market.spot(symbol)["last"]
    return levels if np.isfinite(levels[market.days >= start_of(experiment)]).all() else None


def product_notes(experiment: Experiment, market: Market) -> Iterator[Message]:
    for product, day in late_products(experiment, market).items():
        yield Message.of("mix.joins", product=product, day=day)
    for product, has_listed in _unused_products(experiment, market).items():
        if not has_listed:
            yield Message.of("mix.unlisted", product=product)
    for name, plan in plans_in(experiment, market).items():
        lacking = [feed for feed in plan.carry_forecasts() if feed not in served(experiment, plan)]
        if lacking and lacking[0].model in experiment.models:
            asked = lacking[0].model_dump(exclude={"subject"})
            products = [feed.subject for feed in lacking]
            yield Message.of("mix.run_off", strategy=name, products=products, **asked)


def product_warnings(experiment: Experiment, market: Market) -> Iterator[Message]:
    ended, unused = {s.name for s in market.ended_early}, _unused_products(experiment, market)
    found = [Message.of("mix.absent", product=code) for code in filter(unused.get, unused)]
    for name, plan in plans_in(experiment, market).items():
        products = [code for code in plan.instruments() if code in experiment.rules.products]
        if not ended.issuperset(products):
            stopped = (code for code in products if code in ended)
            found += [Message.of("mix.ended", product=code, day=market.today) for code in stopped]
        symbol = plan.replaces(experiment.rules)
        if symbol and replaced_index(experiment, plan, market) is None:
            found.append(Message.of("mix.no_total_return", symbol=symbol, strategy=name))
    yield from dict.fromkeys(found)


def _unused_products(experiment: Experiment, market: Market) -> dict[str, bool]:
    """Those named that the run has no price of, each with whether its rules had begun."""
    return {
        code: bool(to_day(min(experiment.rules.product(code).margins)) < market.today)
        for name, plan in plans_in(experiment, market).items()
        for code in experiment.strategies[name].plan.instruments()
        if code not in plan.instruments()
    }
