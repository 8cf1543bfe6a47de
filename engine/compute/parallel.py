"""Spreads independent calls over the machine's cores, or over a cluster's."""

import multiprocessing
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import joblib

from ..code.user_modules import user_modules
from .pickling import portable
from .workers import on_workers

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
    return bool(executor.get() or multiprocessing.active_children())


def in_parallel(calls: Sequence[partial[Result]], jobs: int) -> Iterator[Result]:
    """Each call's result, as it finishes. A user's code belongs in its function, not its data."""
    remote = executor.get()
    if not remote:
        calls = [partial(call.func, *map(_local, call.args)) for call in calls]
        if min(jobs, len(calls)) <= 1 or joblib.effective_n_jobs(jobs) == 1:
            return (call() for call in calls)
    code = user_modules.code()
    sent = [partial(portable(call.func, code), *call.args) for call in calls]
    return remote(sent) if remote else on_workers(sent, jobs)


def _local(argument: Any) -> Any:
    if not isinstance(argument, Shared):
        return argument
    return argument.whole if argument.part is None else argument.part
