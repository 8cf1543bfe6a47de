"""What depends only on a day's market is worked out once, for all the strategies that see it."""

from collections.abc import Callable
from functools import wraps
from typing import Concatenate, ParamSpec, TypeVar
from weakref import WeakKeyDictionary

from ..data import Market

AccountConfig = ParamSpec("AccountConfig")
Result = TypeVar("Result")
Work = Callable[Concatenate[Market, AccountConfig], Result]


def shared(work: Work[AccountConfig, Result]) -> Work[AccountConfig, Result]:
    """Keeps a result for as long as its market lives. Callers must not change it."""
    kept: WeakKeyDictionary[Market, dict[object, Result]] = WeakKeyDictionary()

    @wraps(work)
    def once(history: Market, *terms: AccountConfig.args, **named: AccountConfig.kwargs) -> Result:
        results, key = kept.setdefault(history, {}), (terms, *named.items())
        if key not in results:
            results[key] = work(history, *terms, **named)
        return results[key]

    return once
