"""Marks on a `Source` that tell a run how much a model depends on it."""

from collections.abc import Iterable

from ..data import Source


class Pooled(Source):
    """In `reads`: another product's series, trained on if it is there. Nothing waits for it."""


class IfAvailable(Source):
    """In `requires`: required if the data has the series at all, and otherwise done without."""


def if_available(sources: Iterable[Source]) -> tuple[IfAvailable, ...]:
    return tuple(IfAvailable(*source) for source in sources)
