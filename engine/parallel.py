"""Spreads independent calls over the machine's cores."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import joblib

Result = TypeVar("Result")


def all_cores() -> int:
    return joblib.cpu_count()


def in_parallel(calls: Sequence[Callable[[], Result]], jobs: int) -> Iterator[Result]:
    """Each call's result, as it finishes."""
    options: dict[str, Any] = {"return_as": "generator_unordered", "max_nbytes": None}
    pool: Any = joblib.Parallel(jobs if len(calls) > 1 else 1, **options)
    with warnings.catch_warnings():
        # joblib takes a worker's late import of torch for a leak, and replaces it. Nothing is lost.
        warnings.filterwarnings("ignore", "A worker stopped while some jobs were given")
        yield from pool(joblib.delayed(call)() for call in calls)
