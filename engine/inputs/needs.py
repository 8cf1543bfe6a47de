"""Which series a run needs and reads, and the first day on which it can trade."""

import numpy as np

from ...data import InputError, Market, Source
from ...data.errors import suggest
from ...data.exchange.calendar import to_day
from ...data.exchange.codes import is_continuous, is_known_code
from ...data.market.dividends import Borrowed, borrowed_sources, dividend_sources
from ...data.market.market import MEMBERS
from ...data.market.universe import member_symbols
from ...models.sources import IfAvailable, Pooled
from ...strategies import StrategyConfig
from ..forecasting.walk_forward import stages_of
from ..setup.experiment import Experiment

RATES = Source("rates")


def start_of(experiment: Experiment) -> np.datetime64:
    return to_day(experiment.config.start or experiment.config.forecast_from)


def plans_in(experiment: Experiment, market: Market) -> dict[str, StrategyConfig]:
    """Each strategy's, less the products that it can do without and `market` does not price."""
    start = start_of(experiment)
    return {name: spec.plan.within(market, start) for name, spec in experiment.strategies.items()}


def required_sources(experiment: Experiment, market: Market) -> dict[Source, str]:
    """Each series that the run cannot do without, and who needs it."""
    needs = trading_sources(experiment, market)
    for name, model in reversed(experiment.models.items()):
        sources = [s for s in model.requires if market.has(s) or not isinstance(s, IfAvailable)]
        needs |= dict.fromkeys(sources, f"The model '{name}'")
    return needs


def trading_sources(experiment: Experiment, market: Market) -> dict[Source, str]:
    """Those that its strategies need."""
    needs: dict[Source, str] = {}
    rules, members = experiment.rules, {*member_symbols(market.series)}
    for name, plan in plans_in(experiment, market).items():
        sources = [*plan.requires(rules)]
        # A member may be suspended while it is held.
        held = [code for code in experiment.strategies[name].holds if code not in members]
        for code in (*plan.instruments(), *held):
            if code in rules.products or market.has(Source("main", code)):
                sources += [Source("main", code), Source("spot", rules.product(code).index)]
            elif is_continuous(code):
                raise InputError(
                    f"The strategy '{name}' trades {code}, a continuous series that jumps at each "
                    "roll and that nobody can hold. Import the real contracts and trade the "
                    "product, or only forecast it, with no strategies."
                )
            else:
                _refuse_nameless(experiment, market, name, code)
                sources.append(Source("spot", code))
        # A future's price includes the interest on cash, so its profit means little without that.
        has_futures = any(source.table == "main" for source in sources)
        if experiment.strategies[name].terms.rate_pct is None and (
            has_futures or market.has(RATES)
        ):
            sources.append(RATES)
        needs |= dict.fromkeys(sources, f"The strategy '{name}'")
    return needs


def _refuse_nameless(experiment: Experiment, market: Market, strategy: str, code: str) -> None:
    """A word such as "fund" is more likely a portfolio than a symbol that is yet to be imported."""
    known = [name for table, name in market.series if table == "spot"]
    known += experiment.config.portfolios
    if not (code in known or market.has(Source("spot", code)) or is_known_code(code)):
        raise InputError(
            f"The strategy '{strategy}' holds '{code}', which is neither under [portfolios] nor in "
            f"the data. For a fund or a book of your own, name the file of its values: "
            f"`changes={{'portfolios.{code}': FILE}}`. Or else import it. {suggest(code, known)}"
        )


def sources_read(experiment: Experiment, market: Market) -> list[Source]:
    """The market's series that its models and strategies are known to read."""
    return [source for source in sources_named(experiment, market) if market.has(source)]


def sources_named(experiment: Experiment, market: Market) -> list[Source]:
    """Also those that they would read if the market had them."""
    sources = _named(experiment, market)
    return [*dict.fromkeys([*sources, *(source.stored for source in sources)])]


def pooled_sources(experiment: Experiment, market: Market) -> set[Source]:
    """Those of `sources_named` that are only used for training, and so are never waited for."""
    required = [source for source in _named(experiment, market) if not isinstance(source, Pooled)]
    return {*sources_named(experiment, market)} - {
        *required,
        *(source.stored for source in required),
    }


def _named(experiment: Experiment, market: Market) -> list[Source]:
    required, others = [*required_sources(experiment, market)], []
    for model in experiment.models.values():
        others += [source for stage in stages_of(model) for source in stage.reads]
    for spec in experiment.strategies.values():
        rules, needs = experiment.rules, spec.plan.requires(experiment.rules)
        for code in filter(rules.products.__contains__, spec.plan.instruments()):
            others += [Source("main", code), Source("spot", rules.product(code).index)]
        paying = [source.name for source in needs if source.table == "dividend_yields"]
        others += [source for index in paying for source in dividend_sources(index, market.spec)]
    if market.has(MEMBERS):
        others += [MEMBERS, *(Source("spot", symbol) for symbol in member_symbols(market.series))]
    unused = borrowed_sources(market, experiment.config.spot)
    return required + [s for s in others if not (isinstance(s, Borrowed) and s in unused)]


def first_trading_day(experiment: Experiment, market: Market) -> int:
    """The position in `market.days` of the first decision."""
    first = int(market.days.searchsorted(start_of(experiment)))
    opening = market.as_of(market.days[: first + 1][-1])
    for name, plan in plans_in(experiment, market).items():
        for code in plan.within(opening, opening.today).instruments():
            priced = market.days[first:][np.isfinite(market.bars(code)["last"][first:])]
            if not len(priced) or priced[0] != market.days[first]:
                remedy = f"Start on {priced[0]} or later" if len(priced) else "Import its data"
                raise InputError(
                    f"The strategy '{name}' trades {code}, which has no price on "
                    f"{market.days[first]}. {remedy}."
                )
    return first
