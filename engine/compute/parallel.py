"""Spreads independent calls over the machine's cores, or over a cluster's."""

import math
import multiprocessing
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, TypeVar

import joblib

from ...data import InputError
from ..code.user_modules import user_modules
from .pickling import portable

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


def workers_are_ready() -> bool:
    """Whether a few short calls are worth sending, as no worker has to start for them."""
    return bool(executor.get() or multiprocessing.active_children())


def in_parallel(calls: Sequence[partial[Result]], jobs: int) -> Iterator[Result]:
    """Each call's result, as it finishes. A user's code belongs in its function, not its data."""
    elsewhere = executor.get()
    if not (elsewhere or min(jobs, len(calls)) > 1):
        yield from (call.func(*map(_local, call.args)) for call in calls)
        return
    code = user_modules.code()
    sent = (partial(portable(call.func, code), *call.args) for call in calls)
    yield from elsewhere(list(sent)) if elsewhere else _on_cores(sent, jobs)


def _on_cores(calls: Iterator[partial[Result]], jobs: int) -> Iterator[Result]:
    options: dict[str, Any] = {"return_as": "generator_unordered", "max_nbytes": None}
    pool: Any = joblib.Parallel(
        jobs, initializer=_start_worker, initargs=_lifeline()[:1], **options
    )
    try:
        yield from pool(joblib.delayed(call.func)(*map(_local, call.args)) for call in calls)
    except BrokenProcessPool:
        raise InputError(
            "A worker died, perhaps for want of memory, or in a crash of a class of your own. "
            "Try fewer --jobs."
        ) from None


@cache
def _lifeline() -> tuple[Any, Any]:
    """A pipe that nobody writes to. Its far end closes when this process ends, however it does."""
    return multiprocessing.Pipe(duplex=False)


def _start_worker(lifeline: Any) -> None:
    """Also stops joblib's watch for leaks, for which it has no setting.

    It takes the late import of torch for one and replaces the worker, which costs seconds.
    """
    from joblib.externals.loky import process_executor

    process_executor._MEMORY_LEAK_CHECK_DELAY = math.inf
    threading.Thread(target=_end_with_parent, args=(lifeline,), daemon=True).start()


def _end_with_parent(lifeline: Any) -> None:
    with suppress(EOFError, OSError):
        lifeline.recv_bytes()
    os._exit(1)


def _local(argument: Any) -> Any:
    if not isinstance(argument, Shared):
        return argument
    return argument.whole if argument.part is None else argument.part
