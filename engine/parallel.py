"""Spreads independent calls over the machine's cores, or over a cluster's."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import joblib

Result = TypeVar("Result")
Executor = Callable[[Sequence[partial[Any]]], Iterator[Any]]

executor: ContextVar[Executor | None] = ContextVar("executor", default=None)
"""What takes the place of the local cores, if anything does."""


@dataclass(frozen=True)
class Shared:
    """A large argument of many calls.

    A cluster's worker is sent the `whole`, once. A local one is sent it with each call, so a call
    may name the `part` that would serve as well.
    """

    whole: Any
    part: Any = None


def all_cores() -> int:
    return joblib.cpu_count()


def in_parallel(calls: Sequence[partial[Result]], jobs: int) -> Iterator[Result]:
    """Each call's result, as it finishes."""
    if elsewhere := executor.get():
        yield from elsewhere(calls)
        return
    options: dict[str, Any] = {"return_as": "generator_unordered", "max_nbytes": None}
    pool: Any = joblib.Parallel(jobs if len(calls) > 1 else 1, initializer=_start_worker, **options)
    yield from pool(joblib.delayed(call.func)(*map(_local, call.args)) for call in calls)


def _start_worker() -> None:
    """Stops joblib's watch for leaks, for which it has no setting.

    It takes the late import of torch for one and replaces the worker, which costs seconds.
    """
    from joblib.externals.loky import process_executor

    process_executor._MEMORY_LEAK_CHECK_DELAY = math.inf


def _local(argument: Any) -> Any:
    if not isinstance(argument, Shared):
        return argument
    return argument.whole if argument.part is None else argument.part
