"""Spreads independent calls over the machine's cores, or over a cluster's."""

from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import joblib

from ..code.user_modules import user_modules
from .cores import Dealer
from .pickling import portable
from .workers import workers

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


def workers_are_ready() -> bool:
    """Whether a few short calls are worth sending, as no worker has to start for them."""
    return bool(executor.get() or workers.are_ready())


def in_parallel(
    calls: Sequence[partial[Result]], jobs: int, all_ours: bool = False
) -> Iterator[Result]:
    """Each call's result, as it finishes. A user's code belongs in its function, not its data.

    This process takes a share of calls that are `all_ours`. A user's could crash it.
    """
    elsewhere = executor.get()
    here = [partial(call.func, *map(_local, call.args)) for call in calls]
    if not elsewhere and (min(jobs, len(calls)) <= 1 or joblib.effective_n_jobs(jobs) == 1):
        return (call() for call in here)
    code = user_modules.code()

    def sent(call: partial[Result]) -> partial[Result]:
        return partial(portable(call.func, code), *call.args)

    if elsewhere:
        return elsewhere([*map(sent, calls)])
    return Dealer(here, sent, jobs, all_ours).results()


def _local(argument: Any) -> Any:
    if not isinstance(argument, Shared):
        return argument
    return argument.whole if argument.part is None else argument.part
