"""What depends only on a day's market is worked out once, for all the strategies that see it."""

from collections.abc import Callable
from functools import wraps
from typing import Concatenate, ParamSpec, TypeVar
from weakref import WeakKeyDictionary

from ..data import Market

Params = ParamSpec("Params")
Result = TypeVar("Result")
Work = Callable[Concatenate[Market, Params], Result]


def cached_per_market(work: Work[Params, Result]) -> Work[Params, Result]:
    """Keeps a result for as long as its market lives. Callers must not change it."""
    kept: WeakKeyDictionary[Market, dict[object, Result]] = WeakKeyDictionary()

    @wraps(work)
    def once(history: Market, *args: Params.args, **named: Params.kwargs) -> Result:
        results, key = kept.setdefault(history, {}), (args, *named.items())
        if key not in results:
            results[key] = work(history, *args, **named)
        return results[key]

    return once
