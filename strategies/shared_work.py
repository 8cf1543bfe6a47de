"""What depends only on a day's market is worked out once, for all the strategies that see it."""

from collections.abc import Callable
from functools import wraps
from typing import Concatenate, ParamSpec, TypeVar
from weakref import WeakKeyDictionary

from ..data import Market

Terms = ParamSpec("Terms")
Result = TypeVar("Result")
Work = Callable[Concatenate[Market, Terms], Result]


def shared(work: Work[Terms, Result]) -> Work[Terms, Result]:
    """Keeps a result for as long as its market lives. Callers must not change it."""
    kept: WeakKeyDictionary[Market, dict[object, Result]] = WeakKeyDictionary()

    @wraps(work)
    def once(history: Market, *terms: Terms.args, **named: Terms.kwargs) -> Result:
        results, key = kept.setdefault(history, {}), (terms, *named.items())
        if key not in results:
            results[key] = work(history, *terms, **named)
        return results[key]

    return once
