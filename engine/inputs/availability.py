"""Says which of the optional kinds of data a run had: futures, options and interest rates."""

from collections.abc import Iterator

import numpy as np

from ...data import Market, Source
from ...models import Combination
from ...models.sf.transformer import SFTransformer
from ...wording import Message
from ..setup.experiment import Experiment
from .needs import RATES, sources_read


def availability_notes(experiment: Experiment, market: Market) -> Iterator[Message]:
    """For the two models that use whatever there is, where they went without something."""
    if not any(isinstance(m, SFTransformer | Combination) for m in experiment.models.values()):
        return
    spot, read = experiment.underlyings[0], {s.table for s in sources_read(experiment, market)}
    available = {
        "futures": "futures" in read,
        "options": market.has(Source("options", spot)),
        "rates": "rates" in read,
    }
    has_bars = np.isfinite(market.spot(spot)["open"]).any()
    had = [Message.of("available.bars" if has_bars else "available.closes", symbol=spot)]
    had += [Message.of(f"available.{kind}") for kind in available if available[kind]]
    if lacked := [Message.of(f"available.{kind}") for kind in available if not available[kind]]:
        yield Message.of("available.note", had=_listed(had, "and"), lacked=_listed(lacked, "or"))


def _listed(items: list[Message], word: str) -> Message:
    *others, last = items
    return Message.of(f"names.{word}", first=others, second=last) if others else last


def availability_warnings(experiment: Experiment, market: Market) -> Iterator[Message]:
    unpaid = (spec.terms.rate_pct is None for spec in experiment.strategies.values())
    if any(unpaid) and not market.has(RATES):
        yield Message.of("available.zero_rate")
