"""The market of each of a sweep's trials, and what a reader must know of them."""

from collections.abc import Sequence
from dataclasses import replace

from ...data import Market
from ...wording import Message
from ..inputs.needs import sources_read
from ..inputs.notes import data_warnings
from ..inputs.opening import Data
from ..inputs.signals import forecast_files, inputs_read, refuse_unserved_strategies
from ..inputs.validation import market_to_run
from ..setup.experiment import Experiment


def markets_of(trials: Sequence[Experiment], store: Data) -> list[Market]:
    """Trials may read different series and files. All are checked, and all end on the same day."""
    first = market_to_run(trials[0], store)
    kinds = [
        (frozenset(sources_read(one, first)), repr((one.config.inputs, forecast_files(one))))
        for one in trials
    ]
    opened = {kinds[0]: first}
    for kind, trial in zip(kinds, trials, strict=True):
        if kind not in opened:
            opened[kind] = market_to_run(trial, store)
        refuse_unserved_strategies(trial, opened[kind])
    shortest = min(opened.values(), key=lambda market: market.today)
    cut = {
        kind: replace(market.as_of(shortest.today), ended_early=shortest.ended_early)
        for kind, market in opened.items()
    }
    return [cut[kind] for kind in kinds]


def warnings_of(trials: Sequence[Experiment], markets: Sequence[Market]) -> list[Message]:
    """Each one once. An input that some trials leave out is not unread."""
    read = {Message.of("signals.unread", name=name) for one in trials for name in inputs_read(one)}
    found = (one for pair in zip(trials, markets, strict=True) for one in data_warnings(*pair))
    return [warning for warning in dict.fromkeys(found) if warning not in read]
