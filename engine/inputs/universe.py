"""What a reader must know of a run's universe."""

from collections.abc import Iterator

import numpy as np

from ...data import Market
from ...data.market.market import MEMBERS
from ...data.market.universe import membership
from ...wording import Message
from ..setup.experiment import Experiment
from .needs import start_of


def universe_warnings(experiment: Experiment, market: Market) -> Iterator[Message]:
    """Members with no prices are mostly those that failed, and a fixed list has only survivors."""
    if not market.has(MEMBERS):
        return
    symbols, member = membership(market.series[MEMBERS], market.days)
    unpriced = ~np.isin(symbols, market.symbols)
    in_run = member[market.days >= start_of(experiment)]
    if count := int(in_run[:, unpriced].any(axis=0).sum()):
        total, share = int(in_run.any(axis=0).sum()), in_run[:, unpriced].sum() / in_run.sum()
        yield Message.of("universe.unpriced", count=count, total=total, share=float(share))
    if (member == member[0]).all():
        yield Message.of("universe.fixed")
